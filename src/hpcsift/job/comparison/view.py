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
    "the first size, divided by how many times as many threads it has. That is the product of these factors, over "
    "their product at the first size: load balance and communication efficiency among the ranks; balance among a "
    "rank's threads, weighted by the share of time in parallel regions; serial efficiency, which is what Amdahl's law "
    "leaves; computation scalability, which is the first size's CPU time for the same work over this one's; and the "
    "rest, which is any sleep, waiting for a core or time in OpenMP that the others do not hold. The model is that of "
    "the POP centre of excellence."
)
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
    if kept[falling] <= 1 - NOISE:
        title = sentence(f"the {FACTOR_NAMES[falling]} falls most, to {percent(judged[falling])} at {result.judged}")
    by_factor = Plot(
        "factors",
        title,
        "Each factor at each size. The scaling efficiency falls as their product does. The rest is sleep, "
        "waiting for a core, and OpenMP's own time.",
        partial(figures.factors, sizes=result.sizes, shown=factors),
        4.2,
    )
    work = "work in a second" if result.scaling == "weak" else "speed"
    speedup = Plot(
        "speedup",
        f"At {result.judged} the job has {significant(judged['speedup'])} times the {work} of {first['size']}",
        "Each size's median run. Where there are repeats, a bar reaches from the slowest to the fastest.",
        partial(figures.speedup, sizes=result.sizes),
    )
    yield from (speedup, by_factor) if result.verdict == "scales" else (by_factor, speedup)
