"""`hpcsift numa record -o DIR -- PROGRAM`."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from hpcsift.cli import options
from hpcsift.cli.remarks import tell, warn
from hpcsift.core.errors import InputError

_NO_HOOKS = "nothing was recorded. Compile and link the program with `hpcsift numa cc`, `c++` or `fortran`."


def record(
    *command: str,
    output: Annotated[Path, Parameter(["--output", "-o"], metavar="DIR")],
    mode: Literal["counts", "sample", "full"] = "counts",
    every: Annotated[int | None, Parameter(metavar="N")] = None,
    quiet: options.Quiet = False,
) -> int:
    """Record which thread uses which page, in a program built with `numa cc`, which follows --.

    Args:
        command: The program and its arguments. Its output, signals and exit code are passed on.
        output: A new folder, which gets a part for each process.
        mode: Count every access for each page and thread, count a random few, or also keep them all in order, at 12
            bytes each, for the caches to be simulated.
        every: In the mode sample, take one access in so many. By default 100.
    """
    from hpcsift.numa.record import recorder
    from hpcsift.recording.launchers import task
    from hpcsift.recording.launchers.forwarding import IF_ON_OTHER_HOSTS

    code, parts, notices, failure = recorder.record(command, output, mode=mode, every=every)
    warnings = [notice.message for notice in notices]
    if not parts:
        message = f"nothing was recorded in {output}. {failure}" if failure else f"{_NO_HOOKS} {IF_ON_OTHER_HOSTS}"
        if not code:
            raise InputError(message)
        warnings.append(message)
    elif failure:
        warnings.insert(0, f"the recording in {output} stops early. {failure}")
    if not quiet:
        for warning in warnings:
            warn(warning)
    if parts and not quiet and not task.rank():
        tell(f"Recorded. Next: hpcsift numa {shlex.quote(str(output))} --nodes N -o RESULT")
    return code
