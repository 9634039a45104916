"""`hpcsift compress record -o DIR -- mpiexec ... PROGRAM`."""

import shlex
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hpcsift.cli import options
from hpcsift.cli.remarks import tell, warn


def record_command(
    *command: str,
    output: Annotated[Path, Parameter(["--output", "-o"], metavar="DIR")],
    mpicc: Annotated[str | None, Parameter(metavar="PATH")] = None,
    quiet: options.Quiet = False,
) -> int:
    """Record the messages of an unmodified MPI program, whose command follows --.

    Args:
        command: The launcher, the program and their arguments. Output, signals and exit code are passed on.
        output: A new folder that all hosts share. It gets samples of the program's data, so only you can read it.
        mpicc: The compiler of the program's own MPI. By default, the one beside the launcher or on the PATH.
    """
    from hpcsift.compress.record import causes, recorder
    from hpcsift.recording.launchers import task

    code = recorder.record(command, output, mpicc=mpicc)
    if task.rank():
        return code
    if not causes.started_ranks(output):
        warn(f"nothing was recorded: {causes.why_nothing_was_recorded(output, code)}")
        recorder.discard_if_empty(output)
        return code
    for notice in causes.failure_notices(output):
        warn(notice.message)
    if not quiet:
        words = ["hpcsift", "compress", str(output), "--link", "1Gb/s"]
        if recorder.ran_on_one_host(output):
            words += ["--ranks-per-link", "1"]
        tell(f"Recorded. Next: {shlex.join(words)}")
    return code
