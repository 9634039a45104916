"""A folder that compresses a job's messages with no Python."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from hpcsift.compress.apply import stats
from hpcsift.compress.apply.library import FRONT, LAYER, libraries
from hpcsift.compress.apply.settings import ON_ALL_RANKS, PREFIX, Settings, codec_libraries
from hpcsift.recording import exporting
from hpcsift.recording.launchers import task
from hpcsift.recording.launchers.finding import MPI_LAUNCHERS, compiler_for, launcher_for, position_of

_SETUP = Path(__file__).with_name("export.sh")
_TABLE = "table"
_ROLL = "roll"
_CODEC_FILES = {f"{PREFIX}LZ4": "liblz4.so", f"{PREFIX}ZSTD": "libzstd.so"}
_OPTIONAL = (_TABLE, _ROLL, *_CODEC_FILES.values())


def export(
    folder: Path, command: Sequence[str], settings: Settings, mpicc: str | None, stats_path: Path | None
) -> Path:
    """It replaces an earlier export, and returns the script's path. `command` is an example, and may be empty."""
    exporting.check_folder(folder, [FRONT, LAYER], _OPTIONAL)
    compiler = mpicc or compiler_for(command)
    built = libraries(compiler)
    files = {LAYER: built.layer.read_bytes()}
    if settings.table is not None:
        files[_TABLE] = settings.table
    file_variables = {}
    for variable, path in codec_libraries().items():
        file_variables[variable] = _CODEC_FILES[variable]
        files[_CODEC_FILES[variable]] = path.read_bytes()

    defaults = settings.variables | {f"{PREFIX}STATS": str(stats_path or "")}
    # The launcher alone, since later runs need not have the example's options, and there may be no example.
    position = position_of(MPI_LAUNCHERS, command)
    launcher = launcher_for(compiler) if position is None else command[position]
    return exporting.export(
        folder,
        built.front,
        files,
        file_variables=file_variables,
        user_variables=[*defaults, f"{PREFIX}TABLE", f"{PREFIX}ROLL", f"{PREFIX}RUN", ON_ALL_RANKS],
        command=[launcher] if launcher else command,
        usage=f"It compresses MPI messages. With {PREFIX}STATS=FILE it writes what that saved.",
        setup=_setup(defaults),
        preload_first=False,
        optional=_OPTIONAL,
    )


def _setup(defaults: dict[str, str]) -> str:
    assignments = [f'[ "${{{name}+set}}" ] || {name}={shlex.quote(value)}' for name, value in defaults.items()]
    parts = {
        "DEFAULTS": "\n".join(assignments),
        "TABLE": _TABLE,
        "ROLL": _ROLL,
        "MPI_RANKS": "".join(f"${name}" for name in task.RANK_VARIABLES if name != "SLURM_PROCID"),
        "RANK": _first_set(task.RANK_VARIABLES),
        "STATS": shlex.quote(stats.inactive("%s").decode()),
        "UNFINISHED": shlex.quote(stats.UNFINISHED),
        "NOTHING_COMPRESSED": stats.NOTHING_COMPRESSED,
        "STATIC": stats.STATIC,
    }
    script = _SETUP.read_text()
    # The user's own text goes in last, since it may hold anything.
    for name, text in reversed(parts.items()):
        script = script.replace(f"@{name}@", text)
    return script


def _first_set(variables: Sequence[str]) -> str:
    """The shell's expression for the first of these that is set, or 0."""
    expression = "0"
    for name in reversed(variables):
        expression = f"${{{name}:-{expression}}}"
    return expression
