"""`hpcsift compress record -o DIR -- mpiexec ... PROGRAM`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hpcsift.cli import options


def record(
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
    from hpcsift.compress.record import layout, recorder
    from hpcsift.recording import children

    code = recorder.record(command, output, mpicc=mpicc)
    if children.rank():
        return code
    if recorder.discard_if_empty(output):
        cause = f"the command ended with code {code} before any rank had started MPI." if code else layout.NOTHING_SEEN
        print(f"warning: nothing was recorded: {cause}", file=sys.stderr)
    elif not quiet:
        spread = " --ranks-per-link 1" * recorder.ran_on_one_host(output)
        print(f"Recorded. Next: hpcsift compress {shlex.quote(str(output))} --link 1Gb/s{spread}", file=sys.stderr)
    return code
