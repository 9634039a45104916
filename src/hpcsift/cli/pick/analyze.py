"""`hpcsift pick FILE...`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from hpcsift.cli import options
from hpcsift.cli.answering import answer, working
from hpcsift.core.keywords import Keywords

Method = Literal["auto", "mean", "iqr", "heuristic", "cluster", "robust", "median", "min"]
_FILTERS = Group("The publication's methods", sort_key=0)


def analyze_command(
    files: list[Path],
    /,
    *,
    method: Method = "auto",
    candidates: Annotated[list[str] | None, Parameter("--candidate", metavar="FIELD")] = None,
    group_by: Annotated[list[str] | None, Parameter(metavar="FIELD")] = None,
    order: Literal["auto", "interleaved", "blocks"] = "auto",
    validate: Annotated[list[Path] | None, Parameter(metavar="LONG_RUN")] = None,
    bound: Annotated[float, Parameter(metavar="B", group=_FILTERS)] = 3.0,
    max_outliers: Annotated[str, Parameter(metavar="SHARE", group=_FILTERS)] = "20%",
    iqr_factor: Annotated[float, Parameter(metavar="K", group=_FILTERS)] = 1.5,
    freedom: Annotated[str, Parameter(metavar="N|estimate", group=_FILTERS)] = "4",
    format: options.Format = None,
    column: options.Columns = None,
    unit: options.Units = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    common: options.Common = options.DEFAULTS,
) -> None:
    """Which implementation is fastest, from noisy timings?

    Args:
        files: Tables of times, or the output of hyperfine, Google Benchmark, pytest-benchmark, pyperf, Kernel Tuner,
            the OSU or Intel MPI benchmarks, nccl-tests, ReproMPI or ADCL. A folder stands for its files.
        method: How a candidate's times become one estimate. auto counts a candidate's own delays, and cancels those
            that all suffer.
        candidates: A field or column that tells rivals apart. May repeat.
        group_by: A field or column whose values are different jobs, which never compete. May repeat.
        order: Whether the candidates were measured in turn, or each in one block, which needs a wider lead. auto
            takes blocks, unless a table's sequence column or its rows alternate between the candidates.
        validate: Timings or total times of long runs, in which each method's pick is ranked. May repeat.
        bound: heuristic keeps the times below B times the shortest.
        max_outliers: The most that heuristic and cluster may drop.
        iqr_factor: iqr keeps the times within K interquartile ranges of the quartiles.
        freedom: The degrees of freedom of robust's t distribution.
    """
    keywords = Keywords(analyze_command, locals())
    columns = options.pairs("--column", "ROLE=NAME", column)
    units = options.pairs("--unit", "COLUMN=UNIT", unit)
    options.check_verbs("pick", ["mpi", "run", "compare"], files)
    long_runs = validate or []
    with working(common, "hpcsift.pick", [*files, *long_runs]) as workers:
        from hpcsift.pick import analyze

        result = keywords.call(analyze, files, columns=columns, units=units, workers=workers, seed=common.seed)
        answer(result, common)
