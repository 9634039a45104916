"""Which efficiency falls as the job grows?"""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import polars as pl

from hpcsift.core.compute import progress
from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import InputError, UsageError, check_choice
from hpcsift.core.keywords import Keywords
from hpcsift.core.result import Provenance
from hpcsift.job.analysis import answer
from hpcsift.job.comparison import notices, wording
from hpcsift.job.comparison.factors import FACTOR_NAMES, GOOD, Point, Repeats, by_size, is_plainly_weak, point_of
from hpcsift.job.comparison.likeness import are_of_one_program, is_complete
from hpcsift.job.comparison.reading import Run, read_run
from hpcsift.job.comparison.result import CompareResult

# These columns of the sizes are null throughout for some jobs, and must still hold numbers.
_MAY_BE_NULL = dict.fromkeys(["parallel", "serial_share", *FACTOR_NAMES], pl.Float64)


def compare(runs: Sequence[Any], *, scaling: str = "auto", workers: Workers = None, seed: int = 0) -> CompareResult:
    """Say how a job scales, and which of its efficiencies falls as it grows.

    Args:
        runs: One program at two or more sizes. Each is a recording's folder, a saved result's, or a JobResult. Runs
            with the same numbers of ranks and threads are repeats.
        scaling: "strong" if all solve the same problem, or "weak" if it grows with the threads. With "auto" it is
            weak only if each thread does about the same work at all sizes.
        workers: A number of threads, or a Dask client. By default, the cores that this process may use.
        seed: The seed of all random numbers.

    Returns:
        Each size's speed-up and scaling efficiency, and the factors of which that is the product.
    """
    keywords = Keywords(compare, locals())
    check_choice("--scaling", scaling, ("auto", "strong", "weak"))
    given = _read_all(runs, seed, workers)
    sizes = by_size([run for run in given if is_complete(run.result)])
    _check_comparable(given, sizes)

    was_detected = scaling == "auto" and is_plainly_weak(sizes)
    kind = "weak" if scaling == "weak" or was_detected else "strong"
    points = [point_of(repeats, sizes[0], kind) for repeats in sizes]
    first, judged = points[0], _judged(points)
    falling = min(FACTOR_NAMES, key=lambda factor: judged.kept(factor, first))
    return CompareResult(
        verdict="scales" if judged.efficiency >= GOOD else wording.blamed(judged, falling),
        summary=wording.summary(first, judged, falling, kind),
        advice=tuple(wording.advice(points, judged, falling, kind)),
        notes=wording.notes(first, judged, falling),
        warnings=tuple(notices.gather(given, sizes, kind, was_detected)),
        provenance=Provenance.of([run.origin for run in given], seed, **keywords.recorded()),
        scaling=kind,
        judged=str(judged.repeats.size),
        sizes=pl.DataFrame([_row(point) for point in points], schema_overrides=_MAY_BE_NULL),
        runs=pl.DataFrame([_run_row(run, repeats) for repeats in sizes for run in repeats.runs]),
    )


def _read_all(sources: Sequence[Any], seed: int, workers: Workers) -> list[Run]:
    if isinstance(sources, str | os.PathLike) or len(sources) < 2:
        raise UsageError("give at least two runs, with different numbers of ranks or threads.")
    folders = [os.path.realpath(source) for source in sources if isinstance(source, str | os.PathLike)]
    if len(set(folders)) < len(folders):
        raise UsageError(f"{max(folders, key=folders.count)} is given twice. A repeat must be a run of its own.")
    runs = []
    with progress.task("Reading the runs", len(sources)) as reach:
        for source in sources:
            runs.append(read_run(source, partial(answer, seed=seed, workers=workers)))
            reach(len(runs))
    return runs


def _check_comparable(given: Sequence[Run], sizes: Sequence[Repeats]) -> None:
    if len(sizes) < 2:
        for run in given:
            if not is_complete(run.result):
                raise InputError("it failed or did not finish, and without it there are no two sizes.", run.origin)
        remedy = "To see what changed between two of one size, use `hpcsift job DIR --baseline EARLIER`."
        raise InputError(f"all runs have {sizes[0].size}, so they show no scaling. {remedy}")
    first = sizes[0].median
    for repeats in sizes:
        for run in repeats.runs:
            if not are_of_one_program(first.result, run.result):
                problem = (
                    f"it spends its time in other functions than {first.origin}, so it is another program or build."
                )
                raise InputError(f"{problem} Give runs of one program.", run.origin)


def _judged(points: Sequence[Point]) -> Point:
    """The best way to use the most threads. Where all sizes have as many as the first, the worst."""
    most = points[-1].repeats.size.threads
    largest = [point for point in points if point.repeats.size.threads == most]
    return points[-1] if len(largest) == len(points) else largest[0]


def _row(point: Point) -> dict[str, object]:
    repeats = point.repeats
    result = repeats.median.result
    return {
        "size": str(repeats.size),
        "ranks": repeats.size.ranks,
        "threads": repeats.size.threads,
        "repeats": len(repeats.runs),
        "fastest_s": repeats.runs[0].result.run_s,
        "slowest_s": repeats.runs[-1].result.run_s,
        "run": repeats.median.origin,
        "verdict": result.verdict,
        "duration_s": result.duration_s,
        "run_s": repeats.run_s,
        "cpu_s": repeats.cpu_s,
        "speedup": point.speedup,
        "scaling_efficiency": point.efficiency,
        "parallel": result.efficiency.parallel,
        "serial_share": result.efficiency.serial_share,
        **point.factors,
    }


def _run_row(run: Run, repeats: Repeats) -> dict[str, object]:
    return {
        "run": run.origin,
        "size": str(repeats.size),
        "duration_s": run.result.duration_s,
        "run_s": run.result.run_s,
    }
