"""`hpcsift pick mpi -- COMMAND`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hpcsift.cli import options
from hpcsift.cli.answering import answer, working
from hpcsift.core.keywords import Keywords


def mpi_command(
    *command: str,
    budget: Annotated[str, Parameter(metavar="TIME")] = "10min",
    max_runs: Annotated[int, Parameter(metavar="N")] = 60,
    time_from: Annotated[str | None, Parameter(metavar="REGEX")] = None,
    from_job: Annotated[Path | None, Parameter("--from", metavar="JOB_DIR")] = None,
    reductions: Annotated[bool, Parameter(show_default=False)] = False,
    prepare: Annotated[str | None, Parameter(metavar="COMMAND")] = None,
    check: Annotated[str | None, Parameter(metavar="COMMAND")] = None,
    common: options.Common = options.DEFAULTS,
) -> None:
    """Find the settings of Open MPI or MPICH that make a program faster. Its command follows --.

    Args:
        command: The launcher, the program and their arguments, with a short input. Ctrl-C keeps what was measured.
        budget: The most time that all runs may take.
        max_runs: The most runs of the program.
        time_from: Take the time from the output: the first parentheses of the last match. By default the whole command
            is timed.
        from_job: Take the calls that cost the time from this recording of `job run`, and not from the first run.
        reductions: Also race the algorithms of reductions, which changes the last bits of their results.
        prepare: A shell command to run before each run.
        check: A shell command to run after each. Settings under which it fails are set aside.
    """
    keywords = Keywords(mpi_command, locals())
    with working(common, "hpcsift.pick.mpi", [from_job]) as workers:
        from hpcsift.pick import mpi

        answer(keywords.call(mpi, command, workers=workers, seed=common.seed), common)
