"""`hpcsift compress run -- mpirun ... PROGRAM`."""

import os
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hpcsift.cli.remarks import tell, warn
from hpcsift.compress.apply.settings import DEFAULT_MEMORY, DEFAULT_MIN_SIZE, Settings, settings_of
from hpcsift.core.errors import MissingToolError, OutputError
from hpcsift.core.words import printable


def run_command(
    *command: str,
    link: Annotated[str | None, Parameter(metavar="RATE")] = None,
    heuristics: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    codec: Annotated[str | None, Parameter(metavar="NAME")] = None,
    memory: Annotated[str, Parameter(metavar="SIZE")] = DEFAULT_MEMORY,
    min_size: Annotated[str, Parameter(metavar="SIZE")] = DEFAULT_MIN_SIZE,
    mpicc: Annotated[str | None, Parameter(metavar="PATH")] = None,
    stats: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    export: Annotated[Path | None, Parameter(metavar="DIR")] = None,
) -> int:
    """Run an unmodified MPI program, whose command follows --, with its messages compressed without loss.

    With no option it measures the link as the program runs, and compresses only while that is faster.

    Args:
        command: The launcher, the program and their arguments. Output, signals and exit code are passed on.
        link: The speed that a rank gets, such as 100Mb/s, in place of measuring it.
        heuristics: Choose each codec from the heuristics.json of `hpcsift compress simulate`, or its folder.
        codec: Always take this one: lz4, zstd, shuffle-lz4, shuffle-zstd or raw.
        memory: The most that compressing may take in a rank, from 16MiB to 8GiB.
        min_size: Shorter messages go raw. At least 256 bytes.
        mpicc: The compiler of the program's own MPI. By default, the one beside the launcher or on the PATH.
        stats: Write what was saved as JSON, summed over all ranks.
        export: Run nothing, but write a folder whose script `run` does the same with no Python. It needs no command.
    """
    from hpcsift.recording import running

    settings = settings_of(link, heuristics, codec, memory, min_size)
    if mpicc is not None and shutil.which(mpicc) is None:
        raise MissingToolError(f"--mpicc {mpicc}: no such program.")
    if stats is not None:
        _check_stats_path(stats, [*command, heuristics])
    if export is None:
        running.check_command(command)
        return _run(command, settings, mpicc, stats)

    from hpcsift.compress.apply.export import export as write_export

    script = write_export(export, command, settings, mpicc, stats)
    tell(f"Exported. Next: {shlex.join([str(script), *(command or ['mpirun', '-n', '4', './app'])])}")
    return 0


def _check_stats_path(stats_path: Path, inputs: Sequence[str | Path | None]) -> None:
    if stats_path.is_dir():
        raise OutputError(f"cannot write to {stats_path}: it is a folder. Name a file with --stats.")
    real_inputs = {os.path.realpath(word) for word in inputs if word}
    if os.path.realpath(stats_path) in real_inputs and stats_path.is_file():
        raise OutputError(f"{stats_path} is an input of this run. Choose another file with --stats.")


def _run(command: Sequence[str], settings: Settings, mpicc: str | None, stats_path: Path | None) -> int:
    from hpcsift.compress.apply import launching, stats
    from hpcsift.recording.launchers import task

    if stats_path is not None and not task.rank():
        # This tries the path before the work, and leaves no earlier run's file if we are killed.
        stats.write(stats_path, stats.inactive(stats.UNFINISHED))
    code, report, reason = launching.launch(command, settings, mpicc, stats_path)
    if reason is not None:
        tell(stats.NOTHING_COMPRESSED + printable(reason))
        report = stats.inactive(reason)
    if stats_path is not None and report is not None:
        try:
            stats.write(stats_path, report)
        except OutputError as error:
            warn(str(error))
    return code
