"""The page recorder's library, and the hooks that call it from a program."""

import platform
from pathlib import Path

from hpcsift.recording.building import NATIVE, built, plain_compiler, plain_library, sources_in

INSTRUMENT_SPECS = NATIVE / "hooks" / "instrument.specs"


def recorder() -> Path:
    return plain_library("libhpcsift-record.so", [*sources_in("memory", "pages"), NATIVE / "hooks" / "hooks.h"])


def hooks() -> Path:
    flags = ["-c", "-g0", "-fvisibility=hidden"]
    if platform.machine() == "x86_64":
        flags.append("-mcx16")
    return built("hooks.o", sources_in("hooks"), plain_compiler(), flags)
