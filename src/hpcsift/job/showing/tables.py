"""The tables of the report."""

from dataclasses import asdict

import polars as pl

from hpcsift.core.words import binary, percent, si
from hpcsift.job.result import JobResult
from hpcsift.job.showing.terms import MEASURES, PART_NAMES, named, process_noun, process_nouns, shares_by_cluster
from hpcsift.report.model import Cell, Listing, Number

# A table on a terminal should fit beside the answer.
_MOST_OVERVIEW_FUNCTIONS = 5
# The page shows the first rows, and tables/ has all.
_MOST_ROWS = 16


def overview(result: JobResult) -> Listing:
    """The efficiencies. A single thread has none to speak of, and those of a job that hangs are beside the point."""
    if result.verdict == "stuck" and result.ranks["in_call"].is_not_null().any():
        rows = [(call, Number.whole(len(ranks)), named(result, ranks)) for call, ranks in by_open_call(result)]
        return Listing("Where the ranks were last seen", ["call", "ranks", "which"], rows)
    if result.threads.height > 1:
        return efficiencies(result)
    if result.functions:
        largest = functions(result)
        return Listing("The largest functions", largest.headers, largest.rows[:_MOST_OVERVIEW_FUNCTIONS])
    parts = [(PART_NAMES[part], _seconds(time_s)) for part, time_s in result.split_s.items() if time_s]
    return Listing("The split of time", ["part", "time"], parts)


def by_open_call(result: JobResult) -> list[tuple[str, pl.Series]]:
    """Each call in which ranks were last seen, with those ranks. The largest group comes first."""
    groups = result.ranks.group_by(pl.col("in_call").fill_null("no MPI call"), maintain_order=True).agg("rank")
    groups = groups.sort(pl.col("rank").list.len(), descending=True, maintain_order=True)
    return list(zip(groups["in_call"], groups["rank"], strict=True))


def efficiencies(result: JobResult) -> Listing:
    rows = []
    for key, value in asdict(result.efficiency).items():
        if value is None:
            continue
        row: list[Cell] = [MEASURES[key].name, Number.of(value, percent)]
        if result.baseline is not None:
            row.append(Number.of(getattr(result.baseline.efficiency, key), percent))
        rows.append([*row, MEASURES[key].meaning])
    runs = ["value"] if result.baseline is None else ["now", "baseline"]
    return Listing("Efficiencies", ["measure", *runs, "meaning"], rows)


def functions(result: JobResult) -> Listing:
    clusters = shares_by_cluster(result)
    rows: list[list[Cell]] = []
    for function in result.functions[:_MOST_ROWS]:
        shares = [function.share, *(own[function.name] for own in clusters.values())]
        rows.append([function.name, _seconds(function.time_s), *(Number.of(share, percent) for share in shares)])
    title = _title("Functions", len(result.functions), "result.json")
    return Listing(title, ["function", "CPU time", "share", *(f"in {name}" for name in clusters)], rows)


def calls(result: JobResult) -> Listing:
    rows = []
    for name, site, count, time_s in result.calls.select("name", "site", "count", "time_s").head(_MOST_ROWS).rows():
        each_s = time_s / count if count else None
        per_rank_s = time_s / result.ranks.height
        rows.append((name, site or "", _seconds(per_rank_s), Number.whole(count), _seconds(each_s)))
    title = _title("MPI calls by site", result.calls.height, "tables/calls.csv")
    return Listing(title, ["call", "site", "time per rank", "calls of all ranks", "time per call"], rows)


def ranks(result: JobResult) -> Listing:
    """Of a large job, those at fault and then the busiest."""
    frame = result.ranks
    title = process_nouns(result).capitalize()
    if frame.height > _MOST_ROWS:
        at_fault = pl.col("rank").is_in(result.findings[0].ranks if result.findings else ())
        frame = frame.sort(at_fault, pl.sum_horizontal("compute_s", "queue_s", "blocked_s"), descending=True)
        title = f"The {_MOST_ROWS} {process_nouns(result)} at fault or busiest, of {frame.height:,} in tables/ranks.csv"
    parts = [part for part in ("compute", "mpi", "queue", "blocked") if frame[f"{part}_s"].sum()]
    rows: list[list[Cell]] = []
    for rank in frame.head(_MOST_ROWS).iter_rows(named=True):
        times = [_seconds(rank[f"{part}_s"]) for part in parts]
        memory = Number.of(rank["peak_memory_bytes"], binary)
        rows.append([Number(str(rank["rank"]), rank["rank"]), rank["host"], rank["cpus"] or "", *times, memory])
    return Listing(title, [process_noun(result), "host", "CPUs", *(PART_NAMES[part] for part in parts), "memory"], rows)


def _title(title: str, count: int, file: str) -> str:
    return title if count <= _MOST_ROWS else f"{title}: the largest {_MOST_ROWS} of the {count:,} in {file}"


def _seconds(time_s: float | None) -> Number:
    return Number.of(time_s, lambda value: si(value, "s"))
