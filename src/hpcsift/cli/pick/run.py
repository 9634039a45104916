"""`hpcsift pick run COMMAND...`."""

from typing import Annotated

from cyclopts import Parameter

from hpcsift.cli import options
from hpcsift.cli.answering import answer, working
from hpcsift.cli.pick.analyze import Method
from hpcsift.core.keywords import Keywords


def run_command(
    commands: list[str],
    /,
    *,
    names: Annotated[list[str] | None, Parameter("--name", metavar="NAME")] = None,
    rounds: Annotated[int | None, Parameter(metavar="N")] = None,
    budget: Annotated[str | None, Parameter(metavar="TIME")] = None,
    sweep: Annotated[list[str] | None, Parameter(metavar="NAME=A,B")] = None,
    time_from: Annotated[str | None, Parameter(metavar="REGEX")] = None,
    rate_from: Annotated[str | None, Parameter(metavar="REGEX")] = None,
    prepare: Annotated[str | None, Parameter(metavar="COMMAND")] = None,
    check: Annotated[str | None, Parameter(metavar="COMMAND")] = None,
    baseline: Annotated[str | None, Parameter(metavar="NAME")] = None,
    threshold: Annotated[str | None, Parameter(metavar="SHARE")] = None,
    method: Method = "auto",
    candidates: Annotated[list[str] | None, Parameter("--candidate", metavar="FIELD")] = None,
    group_by: Annotated[list[str] | None, Parameter(metavar="FIELD")] = None,
    common: options.Common = options.DEFAULTS,
) -> int:
    """Time shell commands in shuffled rounds, and say which is fastest.

    Args:
        commands: Each in quotes. Ctrl-C ends the timing, and the answer is from the times so far.
        names: What to call a command. Give one for each, in their order.
        rounds: Time each command at most this often, after one warm-up. By default until one wins, 100 rounds or 60s.
        budget: Stop after this time, such as 10min. With --rounds, whichever comes first.
        sweep: Run each command with each value in place of {NAME}. May repeat. `ranks:threads=1:4,2:2` pairs values,
            and `\\,` is a comma within one.
        time_from: Take the time from the output: the first parentheses of the last match, in seconds unless a unit
            stands near it. A rate, such as ns/day, is refused.
        rate_from: Take a rate from the output, or any figure of which more is better. The answer keeps its unit.
        prepare: Run this before each timing.
        check: Run this after each timing. If it fails, the candidate is set aside.
        baseline: Check the others against the candidate of this name, and exit with 3 if one is slower or fails.
        threshold: The least change from the baseline that counts. By default 5%.
        method: How a command's times become one estimate.
        candidates: A sweep, or command, that tells rivals apart. May repeat.
        group_by: A sweep whose values are different jobs, which never compete. May repeat.
    """
    keywords = Keywords(run_command, locals())
    sweeps = options.sweeps(sweep)
    with working(common, "hpcsift.pick.run") as workers:
        from hpcsift.pick import run
        from hpcsift.pick.comparison.changes import REGRESSION_EXIT_CODE

        result = keywords.call(run, commands, sweeps=sweeps, workers=workers, seed=common.seed)
        answer(result, common)
    return REGRESSION_EXIT_CODE if result.verdict == "regression" else 0
