"""`hpcsift power compare RUN...`."""

from typing import Annotated, Literal

from cyclopts import Parameter

from hpcsift.cli import options
from hpcsift.cli.answering import answer, working
from hpcsift.cli.power.tariff import Carbon, Price
from hpcsift.core.keywords import Keywords


def compare_command(
    runs: list[str],
    /,
    *,
    objective: Literal["energy", "time", "edp"] = "energy",
    baseline: Annotated[str | None, Parameter(metavar="NAME")] = None,
    max_slowdown: Annotated[str | None, Parameter(metavar="SHARE")] = None,
    price: Price = None,
    carbon: Carbon = None,
    totals: Annotated[list[str] | None, Parameter("--total", metavar="NAME")] = None,
    interval: Annotated[str | None, Parameter(metavar="TIME", group=options.INPUT)] = None,
    format: options.Format = None,
    column: options.Columns = None,
    unit: options.Units = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    encoding: options.Encoding = None,
    common: options.Common = options.DEFAULTS,
) -> None:
    """Say which configuration to use.

    Args:
        runs: Each a RUN or NAME=RUN; runs of one name are repeats. A recording, or a table with a row for each
            run, such as sacct's, brings its own names; --column name=COLUMN chooses others.
        objective: What to minimise. edp is energy times time.
        baseline: The configuration that the others are compared with. By default the fastest.
        max_slowdown: Choose nothing that is slower than the baseline by more than this, such as 10%.
        totals: A channel that counts in a run's total. May repeat. By default the names and the readings decide.
        interval: The sampling period of logs with no clock.
    """
    keywords = Keywords(compare_command, locals())
    columns = options.pairs("--column", "ROLE=NAME", column)
    units = options.pairs("--unit", "COLUMN=UNIT", unit)
    # A word with an equals sign may be NAME=RUN or a path, and -o must overwrite neither.
    named_paths = [run.partition("=")[2] or None for run in runs]
    with working(common, "hpcsift.power.compare", [*runs, *named_paths]) as workers:
        from hpcsift.power import compare

        result = keywords.call(compare, runs, columns=columns, units=units, workers=workers, seed=common.seed)
        answer(result, common)
