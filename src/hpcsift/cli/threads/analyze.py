"""`hpcsift threads RUN`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from hpcsift.cli import options
from hpcsift.cli.answering import answer, working


def analyze(
    run: Path,
    /,
    *,
    counter: Annotated[list[str] | None, Parameter(metavar="NAME")] = None,
    samples: Literal["bursts", "readings"] | None = None,
    tolerance: Annotated[str, Parameter(metavar="SHARE")] = "5%",
    format: options.Format = None,
    column: options.Columns = None,
    decimal: options.Decimal = None,
    common: options.Common = options.DEFAULTS,
) -> None:
    """Which threads behave alike, by their hardware counters?

    Args:
        run: A Paraver trace, or a table with a thread column and a column for each counter.
        counter: A counter to cluster on, a ratio A/B, IPC or all. May repeat. By default instructions, cycles and
            IPC where the run has them, else all.
        samples: Sum a trace's readings over each computation burst, or take each reading. By default bursts, unless
            the trace has hardly any.
        tolerance: Shifts in value up to this are not a difference.
    """
    columns = options.pairs("--column", "ROLE=NAME", column)
    with working(common, "hpcsift.threads", [run]):
        from hpcsift.threads import analyze

        result = analyze(
            run,
            counters=counter or (),
            samples=samples,
            tolerance=tolerance,
            format=format,
            columns=columns,
            decimal=decimal,
            workers=common.workers,
            seed=common.seed,
        )
        answer(result, common)
