"""The page recorder's library, and the hooks that call it from a program."""

import platform
from pathlib import Path

from hpcsift.recording.building import NATIVE, built, plain_compiler, plain_library, sources_in

INSTRUMENT_SPECS = NATIVE / "hooks" / "instrument.specs"


def recorder() -> Path:
    sources = [*sources_in("base", "memory", "pages"), NATIVE / "hooks" / "hooks.h"]
    return plain_library("libhpcsift-record.so", sources)


def hooks() -> Path:
    """One object file, which the linker adds to each program and shared library."""
    # With no debug information, the hooks' own lines are never taken for the user's.
    flags = ["-r", "-nostdlib", "-g0", "-fvisibility=hidden"]
    if platform.machine() == "x86_64":
        # Atomics of 16 bytes need this instruction.
        flags.append("-mcx16")
    return built("hooks.o", sources_in("hooks"), plain_compiler(), flags)
