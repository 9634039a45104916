"""Compiling a C part with the user's compiler, once."""

import hashlib
import platform
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from hpcsift.core.errors import MissingToolError, OutputError
from hpcsift.core.files.cache import cache_folder
from hpcsift.core.files.staging import scratch_in

_FLAGS = ("-O2", "-g", "-fPIC", "-Wall", "-Wextra")


def built(name: str, sources: Sequence[Path], compiler: Sequence[str], flags: Sequence[str]) -> Path:
    """The file `name`, made from the `.c` files among `sources`. The others are headers, whose changes count too.

    Processes that start at once each build their own, and the last to finish replaces an equal file.
    """
    program = shutil.which(compiler[0])
    if program is None:
        raise MissingToolError(f"{name} must be compiled, and there is no {compiler[0]}. Install or load a C compiler.")
    version = _call([program, *compiler[1:], "--version"]).stdout
    facts = repr([program, compiler, flags, version, platform.machine(), platform.libc_ver()]).encode()
    key = hashlib.sha256(b"\0".join([facts, *(source.read_bytes() for source in sources)])).hexdigest()[:16]
    folder = cache_folder(f"native-{key}")
    if folder is None:
        raise OutputError(f"there is no place to keep {name}. Set HPCSIFT_CACHE to a folder of your own.")
    if not (folder / name).exists():
        with scratch_in(folder) as scratch:
            units = [str(source) for source in sources if source.suffix == ".c"]
            outcome = _call([program, *compiler[1:], *_FLAGS, "-o", f"{scratch}/{name}", *units, *flags])
            if outcome.returncode:
                lines = outcome.stderr.strip().splitlines() or ["it gave no reason"]
                cause = next((line for line in lines if "error" in line), lines[-1])
                raise MissingToolError(f"{compiler[0]} cannot compile {name}: {cause}")
            Path(scratch, name).replace(folder / name)
    return folder / name


def _call(command: Sequence[str]) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise MissingToolError(f"{command[0]} cannot be started: {error.strerror}.") from error
