"""The report of `job compare`."""

from collections.abc import Iterator
from functools import partial

from hpcsift.core.words import percent, sentence, si, significant
from hpcsift.job.comparison.factors import FACTOR_NAMES
from hpcsift.job.comparison.likeness import NOISE
from hpcsift.job.comparison.result import CompareResult
from hpcsift.report.model import Cell, Listing, Number, Plot, Report

METHOD = (
    "Each size is judged by its median run, without MPI's start and end. Its scaling efficiency is its speed-up over "
    "the first size, divided by the growth in threads. That efficiency is split into factors, each of which falls for "
    "one cause: load balance and communication among the ranks, balance among a rank's threads, serial work as in "
    "Amdahl's law, computation that needs more CPU time for the same work, and the rest. Their product, over that at "
    "the first size, is the scaling efficiency. The model is that of the POP centre of excellence."
)
# By the verdict.
_BADGES = {
    "scales": "The job scales",
    "load_balance": "Limited by uneven work",
    "communication": "Limited by communication",
    "openmp_balance": "Limited by uneven threads",
    "serial": "Limited by serial work",
    "computation": "The same work takes more CPU time",
    "other": "Limited by sleep or overhead",
    "pinning": "Bound to too few cores",
    "contention": "Waiting for busy cores",
    "blocked": "Limited by sleep or I/O",
}
# The table must fit a terminal.
_HEADERS = {
    "load_balance": "balance",
    "communication": "comm.",
    "openmp_balance": "OpenMP",
    "serial": "serial",
    "computation": "comp.",
    "other": "rest",
}


def report(result: CompareResult) -> Report:
    return Report(
        question="Which efficiency falls as the job grows?",
        summary=result.summary,
        advice=result.advice,
        table=_table(result),
        make_plots=partial(_plots, result),
        method=METHOD,
        badge=_BADGES[result.verdict],
        notes=result.notes,
    )


def _factors(result: CompareResult) -> list[str]:
    return [factor for factor in FACTOR_NAMES if result.sizes[factor].is_not_null().any()]


def _table(result: CompareResult) -> Listing:
    factors = _factors(result)
    rows = []
    for size in result.sizes.iter_rows(named=True):
        row: list[Cell] = [
            size["size"],
            Number.whole(size["repeats"]),
            Number(si(size["run_s"], "s"), size["run_s"]),
            Number.of(size["speedup"], significant),
            Number.of(size["scaling_efficiency"], percent),
        ]
        rows.append(row + [Number.of(size[factor], percent) for factor in factors])
    headers = ["size", "runs", "time", "speed-up", "scaling", *(_HEADERS[factor] for factor in factors)]
    return Listing("Each size's scaling efficiency, and its factors", headers, rows)


def _plots(result: CompareResult) -> Iterator[Plot]:
    from hpcsift.job.comparison import figures

    factors = _factors(result)
    first = result.sizes.row(0, named=True)
    judged = result.sizes.filter(size=result.judged).row(0, named=True)
    kept = {factor: (judged[factor] or 1) / (first[factor] or 1) for factor in factors}
    falling = min(factors, key=lambda factor: kept[factor])
    title = f"At {result.judged}, no factor has fallen by more than {percent(NOISE)}"
    has_fallen = kept[falling] <= 1 - NOISE
    if has_fallen:
        title = sentence(f"the {FACTOR_NAMES[falling]} falls most, to {percent(judged[falling])} at {result.judged}")
    by_factor = Plot(
        "factors",
        title,
        "Each factor falls for one cause, and the scaling efficiency falls as their product does. The rest is sleep, "
        "waiting for a core, and OpenMP's own time.",
        partial(figures.factors, sizes=result.sizes, shown=factors),
        4.2,
        found_nothing=not has_fallen,
    )
    times = f"{significant(judged['speedup'])} times"
    gain = f"does {times} as much work a second" if result.scaling == "weak" else f"runs {times} as fast"
    caption = "The speed-up of each size's run."
    if result.sizes["repeats"].gt(1).any():
        caption = "The speed-up of each size's median run. A bar reaches from its slowest repeat to its fastest."
    speedup = Plot(
        "speedup",
        f"At {result.judged} the job {gain} as at {first['size']}",
        caption,
        partial(figures.speedup, sizes=result.sizes),
    )
    yield from (speedup, by_factor) if result.verdict == "scales" else (by_factor, speedup)
