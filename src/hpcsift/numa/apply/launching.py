"""Starting a command with the shim preloaded, from here or from a folder that needs no Python."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from hpcsift.core.errors import OutputError
from hpcsift.numa.apply.library import NAME, library
from hpcsift.recording import children
from hpcsift.recording.preloading import preloading

_SHIM, _PLACEMENT = NAME, "placement.txt"
_SCRIPT = f"""#!/bin/sh
# Usage: run PROGRAM [ARGUMENTS...]. With HPCSIFT_PLACE_CHECK=1 it reports where the pages were.
here=$(cd "$(dirname "$0")" && pwd)
export HPCSIFT_PLACE="$here/{_PLACEMENT}"
export LD_LIBRARY_PATH="$here${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"
export LD_PRELOAD="{_SHIM}${{LD_PRELOAD:+:$LD_PRELOAD}}"
exec "$@"
"""


class Launched(NamedTuple):
    code: int
    time_s: float
    applied: bool  # the shim found its program, and the plan fitted the machine


def launch(placement: str, command: Sequence[str], check: bool = False, policy: str = "plan") -> Launched:
    shim = library()
    # Beside the shim, since ranks on other hosts must see both.
    with tempfile.TemporaryDirectory(dir=shim.parent) as scratch:
        Path(scratch, _PLACEMENT).write_bytes(os.fsencode(placement))
        variables = preloading(shim) | {
            "HPCSIFT_PLACE": f"{scratch}/{_PLACEMENT}",
            "HPCSIFT_PLACE_CHECK": str(int(check)),
            "HPCSIFT_PLACE_POLICY": policy,
            "HPCSIFT_PLACE_STATUS": f"{scratch}/applied",
        }
        started = perf_counter()
        code = children.run(command, variables)
        return Launched(code, perf_counter() - started, Path(scratch, "applied").exists())


def export(placement: str, folder: Path) -> Path:
    """All or nothing. It replaces an earlier export, and gives the script's path."""
    shim, ours = library(), {_SHIM, _PLACEMENT, "run"}
    try:
        if folder.exists() and (found := {entry.name for entry in folder.iterdir()}) and found != ours:
            raise OutputError(f"{folder} holds other files. Choose a new folder with --export.")
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            shutil.copy(shim, scratch)
            Path(scratch, _PLACEMENT).write_bytes(os.fsencode(placement))
            Path(scratch, "run").write_text(_SCRIPT)
            Path(scratch, "run").chmod(0o755)
            for name in ours:
                Path(scratch, name).replace(folder / name)
    except OSError as error:
        raise OutputError(f"{folder} cannot be written: {error.strerror}.") from error
    return folder / "run"
