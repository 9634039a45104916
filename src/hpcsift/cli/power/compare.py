"""`hpcsift power compare RUN...`."""

from typing import Annotated, Literal

from cyclopts import Parameter

from hpcsift.cli import options
from hpcsift.cli.answering import answer, working


def compare(
    runs: list[str],
    /,
    *,
    objective: Literal["energy", "time", "edp"] = "energy",
    baseline: Annotated[str | None, Parameter(metavar="NAME")] = None,
    max_slowdown: Annotated[str | None, Parameter(metavar="SHARE")] = None,
    interval: Annotated[str | None, Parameter(metavar="TIME", group=options.INPUT)] = None,
    format: options.Format = None,
    column: options.Columns = None,
    unit: options.Units = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    common: options.Common = options.DEFAULTS,
) -> None:
    """Say which configuration to use.

    Args:
        runs: Each a RUN or NAME=RUN; runs of one name are repeats. A recording or sacct's table brings its own names.
        objective: What to make least. edp is energy times time.
        baseline: What the others are set against. By default the fastest.
        max_slowdown: Choose nothing that is slower than the baseline by more than this, such as 10%.
        interval: The sampling period of logs with no clock.
    """
    columns, units = options.pairs("--column", "ROLE=NAME", column), options.pairs("--unit", "COLUMN=UNIT", unit)
    with working(common, "hpcsift.power.compare", [*runs, *(run.partition("=")[2] or None for run in runs)]) as workers:
        from hpcsift.power import compare

        result = compare(
            runs,
            objective=objective,
            baseline=baseline,
            max_slowdown=max_slowdown,
            interval=interval,
            format=format,
            columns=columns,
            units=units,
            decimal=decimal,
            dates=dates,
            workers=workers,
            seed=common.seed,
        )
        answer(result, common)
