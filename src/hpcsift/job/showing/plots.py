"""Which figures a job gets, what each is titled, and which comes first."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import polars as pl

from hpcsift.core.words import percent, plural, sentence, shorten, si
from hpcsift.job import figures
from hpcsift.job.result import Finding, JobResult
from hpcsift.job.showing import tables
from hpcsift.job.showing.terms import MEASURES, PART_NAMES, named, process_noun, process_nouns, shares_by_cluster
from hpcsift.recording.job.contents import WINDOW_PARTS
from hpcsift.report.model import Plot

# A figure of named bars is read at a glance up to this many.
_MOST_BARS = 8
# A difference under this share of the run is not worth a title.
_NOTABLE = 0.05
# In a short run, the shares of a function's samples differ by nearly this much by chance.
_NOTABLE_IN_SAMPLES = 0.15
# A function with a smaller share has no bar to speak of.
_LEAST_DRAWN = 0.01
# A smaller share has no digit to show.
_LEAST_SHOWN = 0.001
# The share of computing must move by this much, or halve, for the run to have phases.
_NOTABLE_SWING = 0.25
# The parts of a rank's or thread's time, as its table has them.
_ROW_PARTS = ("compute", "queue", "blocked", "mpi", "waiting")
# The part in which a finding's ranks stand out.
_TELLING_PARTS = {"pinning": "queue", "contention": "queue", "blocked": "blocked"}
# Inches for each bar or row, and for a figure's legend and axis at the width of a phone.
_ROW_HEIGHT = 0.27
_FRAME_HEIGHT = 1.3


def plots(result: JobResult) -> list[Plot]:
    makers = (
        _split,
        _efficiency,
        _changes,
        _ranks,
        _threads,
        _open_calls,
        _hosts,
        _timeline,
        _functions,
        _calls,
        _pages,
    )
    made = [plot for make in makers if (plot := make(result)) is not None]
    names = [plot.name for plot in made]
    proof = next((name for name in _proofs(result) if name in names), "split")
    # The efficiencies have their table, and need a figure only as the proof.
    return sorted(
        (plot for plot in made if plot.name != "efficiency" or proof == "efficiency"),
        key=lambda plot: plot.name != proof,
    )


def _proofs(result: JobResult) -> Sequence[str]:
    """The figures that can show the first finding, the best first."""
    if not result.findings:
        return ()
    finding = result.findings[0]
    if finding.code == "imbalance":
        # Where the busiest rotates, the totals are even.
        least_s = max(finding.gain_share or 0, _NOTABLE) * result.duration_s / 2
        excess_s = {"ranks": _excess_s(result.ranks), "threads": _excess_s(_busiest_team(result))}
        name = max(excess_s, key=lambda name: excess_s[name])
        return (name,) if excess_s[name] >= least_s else ("efficiency",)
    if finding.code == "serial":
        has_teams = _excess_s(_busiest_team(result)) >= _NOTABLE * result.duration_s
        return ("threads",) if has_teams else ("ranks", "efficiency")
    by_code = {"communication": ("calls",), "placement": ("pages",), "stuck": ("open_calls",)}
    return by_code.get(finding.code, ("ranks", "threads"))


def _excess_s(rows: pl.DataFrame) -> float:
    compute_s = rows["compute_s"].to_numpy()
    return float(compute_s.max() - compute_s.mean())


def _busiest_team(result: JobResult) -> pl.DataFrame:
    """The threads of the rank in which they differ most."""
    excess_s = (pl.col("compute_s").max() - pl.col("compute_s").mean()).over("rank")
    return result.threads.filter(pl.col("rank") == pl.col("rank").get(excess_s.arg_max()))


def _height(rows: float) -> float:
    return _FRAME_HEIGHT + _ROW_HEIGHT * rows


def _seconds_by_part(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(pl.col(f"{part}_s").alias(part) for part in _ROW_PARTS)


def _split(result: JobResult) -> Plot:
    whole_s = sum(result.split_s.values()) or 1.0
    name = "the thread" if result.threads.height == 1 else "the mean thread"
    title = f"{sentence(name)} computes for {percent(result.split_s['compute'] / whole_s)} of its time"
    lost = max((part for part in result.split_s if part != "compute"), key=lambda part: result.split_s[part])
    if result.split_s[lost] >= _NOTABLE * whole_s:
        title += f", and spends {percent(result.split_s[lost] / whole_s)} {PART_NAMES[lost]}"
    size = plural(result.threads.height, "thread")
    if result.ranks.height > 1:
        processes = f"{result.ranks.height:,} {process_nouns(result)}"
        size = processes if result.threads.height == result.ranks.height else f"{processes} with {size} in all"
    ending = "ran for" if result.finished else "had not finished after"
    caption = (
        f"{shorten(' '.join(result.command), 200)} {ending} {si(result.duration_s, 's')}: "
        f"{size}, on {plural(result.ranks['host'].n_unique(), 'host')}."
    )
    draw = partial(figures.split, names=[name], seconds=pl.DataFrame(result.split_s))
    table = tables.efficiencies(result) if result.verdict == "stuck" else None
    return Plot("split", title, caption, draw, _height(1), table)


def _efficiency(result: JobResult) -> Plot | None:
    values = {key: value for key, value in asdict(result.efficiency).items() if value is not None}
    factors = {key: values[key] for key in ("load_balance", "openmp_balance") if key in values}
    if not factors:
        return None
    worst = min(factors, key=lambda key: factors[key])
    values.pop("serial_share", None)
    return Plot(
        "efficiency",
        f"Within each step the {MEASURES[worst].name} is {percent(values[worst])}, which the totals do not show",
        "In each step, all wait for the busiest. If that is another one each time, the totals still look even.",
        partial(
            figures.shares,
            names=[MEASURES[key].name for key in values],
            values=list(values.values()),
            marked=MEASURES[worst].name,
        ),
        _height(len(values) - 1),
    )


def _changes(result: JobResult) -> Plot | None:
    if result.baseline is None or not result.baseline.changes:
        return None
    changes = result.baseline.changes[:_MOST_BARS]
    largest = changes[0]
    difference = si(abs(largest.after_s - largest.before_s), "s", 2)
    more = "more" if largest.after_s > largest.before_s else "less"
    series = {"now": [change.after_s for change in changes], "baseline": [change.before_s for change in changes]}
    return Plot(
        "changes",
        f"{shorten(largest.name, 80)} takes {difference} {more} than in the baseline",
        "What changed by 5% of the run or more. Of each two bars, the lower is the baseline's.",
        partial(figures.amounts, names=[change.name for change in changes], series=series, unit="s", label="time"),
        _height(1.5 * len(changes)),
    )


def _ranks(result: JobResult) -> Plot | None:
    if result.ranks.height == 1:
        return None
    noun = process_noun(result)
    title = _rows_title(result, result.ranks, "rank", noun)
    caption = f"The time of each {noun}'s main thread"
    caption += ", between MPI's start and end." if noun == "rank" else "."
    plot = _rows_plot("ranks", title, caption, result.ranks, "rank", noun)
    return replace(plot, found_nothing=_shows_nothing(result, result.ranks))


def _threads(result: JobResult) -> Plot | None:
    team = _busiest_team(result)
    if team.height == 1:
        return None
    title = _rows_title(result, team, "thread", "thread")
    caption = "The time of each thread."
    if result.ranks.height > 1:
        owner = named(result, team["rank"].head(1))
        title = f"In {owner}, {title[0].lower()}{title[1:]}"
        caption = f"The time of each thread of {owner}, whose threads differ most."
    plot = _rows_plot("threads", title, caption, team, "thread", "thread")
    return replace(plot, found_nothing=_shows_nothing(result, team))


def _rows_plot(name: str, title: str, caption: str, rows: pl.DataFrame, column: str, noun: str) -> Plot:
    seconds = _seconds_by_part(rows)
    if rows.height <= figures.MOST_NAMED_ROWS:
        names = [f"{noun} {number}" for number in rows[column]]
        return Plot(
            name, title, caption, partial(figures.split, names=names, seconds=seconds), _height(rows.height + 1)
        )
    if rows.height > figures.MOST_COLUMNS:
        caption += f" A column stands for several {noun}s, and shows the one that waits least for others."
    draw = partial(figures.split_of_many, noun=noun, numbers=rows[column].to_numpy(), seconds=seconds)
    return Plot(name, title, caption, draw, 4.4)


def _telling_part(result: JobResult) -> str:
    return _TELLING_PARTS.get(result.verdict, "compute")


def _is_uneven(result: JobResult, rows: pl.DataFrame) -> bool:
    seconds = rows[f"{_telling_part(result)}_s"].to_numpy()
    return bool(seconds.max() - seconds.mean() >= _NOTABLE * result.duration_s / 2)


def _shows_nothing(result: JobResult, rows: pl.DataFrame) -> bool:
    """Whether these ranks or threads all compute about as long, and no finding is about their other time."""
    has_other_time = any(finding.code in _TELLING_PARTS for finding in result.findings)
    return not has_other_time and not _is_uneven(result, rows)


def _rows_title(result: JobResult, rows: pl.DataFrame, column: str, noun: str) -> str:
    """What the ranks, or one rank's threads, show of the first finding, or else how even their work is."""
    part = _telling_part(result)
    seconds = rows[f"{part}_s"].to_numpy()
    largest = f"{sentence(noun)} {rows[column][int(seconds.argmax())]}"
    verb = "computes" if part == "compute" else f"is {PART_NAMES[part]}"
    if _is_uneven(result, rows):
        others = "the other" if len(seconds) == 2 else "the median of the others"
        other_s = float(np.median(np.delete(seconds, seconds.argmax())))
        return f"{largest} {verb} for {si(seconds.max(), 's', 2)}, and {others} for {si(other_s, 's', 2)}"
    title = f"Each {noun} {verb} for about {si(seconds.mean(), 's', 2)}"
    if result.verdict == "serial":
        title += f" of the run's {si(result.duration_s, 's', 2)}"
    return title


def _open_calls(result: JobResult) -> Plot | None:
    if result.finished or result.ranks["in_call"].is_null().all():
        return None
    calls, members = zip(*tables.by_open_call(result), strict=True)
    where = []
    for index in sorted({0, len(calls) - 1}, reverse=True):
        verb = "was" if len(members[index]) == 1 else "were"
        where.append(f"{named(result, members[index])} {verb} in {calls[index]}")
    counts = {"ranks": [len(ranks) for ranks in members[:_MOST_BARS]]}
    return Plot(
        "open_calls",
        f"When last seen, {', and '.join(where)}",
        "How many ranks were in each call. Where a job hangs, start with the smallest group.",
        partial(figures.amounts, names=calls[:_MOST_BARS], series=counts, unit="", label="ranks"),
        _height(len(counts["ranks"])),
    )


def _hosts(result: JobResult) -> Plot | None:
    if result.ranks.height == 1:
        return None
    finding = result.findings[0] if result.findings else None
    part = _telling_part(result)
    at_fault = _singled_out(finding, result.ranks.height)
    host_count = result.ranks["host"].n_unique()
    caption = f"A cell is a {process_noun(result)}, shaded by its time {PART_NAMES[part]}."
    if host_count > 1:
        caption += " A row is a host."
    if 0 < len(at_fault) <= figures.MOST_NAMED_ROWS:
        caption += " Those at fault are marked."
    return Plot(
        "hosts",
        _hosts_title(result, part),
        caption,
        partial(figures.hosts, ranks=result.ranks, part=part, at_fault=at_fault),
        _height(min(host_count, 0.6 * figures.MOST_NAMED_ROWS) + 1),
        tables.ranks(result),
        found_nothing=not at_fault and _shows_nothing(result, result.ranks),
    )


def _singled_out(finding: Finding | None, rank_count: int) -> Sequence[int]:
    return finding.ranks if finding is not None and len(finding.ranks) < rank_count else ()


def _hosts_title(result: JobResult, part: str) -> str:
    by_host = result.ranks.group_by("host", maintain_order=True).agg(pl.max(f"{part}_s"))
    largest_s = by_host[f"{part}_s"].to_numpy()
    nouns = process_nouns(result)
    if by_host.height == 1:
        return f"All {nouns} ran on one host, {shorten(by_host['host'][0])}"
    # A host stands out if its worst rank is nearer to the worst of all than to the best host's.
    stands_out = largest_s > (largest_s.max() + largest_s.min()) / 2
    if np.ptp(largest_s) < _NOTABLE * result.duration_s:
        return f"None of the {by_host.height:,} hosts stands out in its time {PART_NAMES[part]}"
    where = f"{stands_out.sum():,} of the {by_host.height:,} hosts"
    if stands_out.sum() == 1:
        where = shorten(by_host["host"][int(largest_s.argmax())])
    return f"The {nouns} with most time {PART_NAMES[part]} are on {where}"


def _timeline(result: JobResult) -> Plot | None:
    if not result.timeline.size:
        return None
    width = si(float(np.diff(result.timeline_edges_s).mean()), "s", 2)
    row_count = len(result.timeline)
    if row_count <= figures.MOST_NAMED_ROWS:
        caption = f"The colours in a row show how its time divides, in windows of {width}."
        draw, height = figures.timeline, _height(row_count + 2)
    else:
        caption = f"How the time divides, in windows of {width}: above for the whole job, and below for its parts."
        draw, height = figures.timeline_of_many, 5.4
    series = figures.timeline_series(result)
    return Plot("timeline", _timeline_title(result), caption, partial(draw, result=result), height, series=series)


def _timeline_title(result: JobResult) -> str:
    """By quarters of the run, which single windows do not sway."""
    computing = result.timeline[:, :, WINDOW_PARTS.index("compute")].mean(axis=0)
    quarters = np.array([part.mean() for part in np.array_split(computing, min(4, len(computing)))])
    has_phases = np.ptp(quarters) >= _NOTABLE_SWING or quarters.min() < quarters.max() / 2
    if not has_phases or len(quarters) < 4:
        is_even = np.ptp(quarters) <= _NOTABLE * quarters.max()
        evenly = "in each quarter of the run" if is_even else "over the whole run"
        mean = float(computing.mean())
        share = f"about {percent(mean)}" if mean >= _LEAST_SHOWN else "next to none"
        return f"Computing takes {share} of the time {evenly}"
    names = ("first", "second", "third", "last")
    best, worst = int(quarters.argmax()), int(quarters.argmin())
    return (
        f"Computing takes {percent(float(quarters[best]))} of the run's {names[best]} quarter, "
        f"but {percent(float(quarters[worst]))} of its {names[worst]}"
    )


def _functions(result: JobResult) -> Plot | None:
    if not result.functions:
        return None
    telling = [name for finding in result.findings for name in finding.functions[:1]]
    visible = [function for function in result.functions if function.share >= _LEAST_DRAWN or function.name in telling]
    chosen = sorted(visible or result.functions, key=lambda function: function.name not in telling)[:_MOST_BARS]
    shown = sorted(chosen, key=lambda function: -function.share)
    largest = shown[0]
    title = f"{shorten(largest.name, 80)} takes {percent(largest.share)} of the computing"
    caption = "Each function's own share of the CPU time, without its callees and without spinning in MPI or OpenMP."
    series = {"all": [function.share for function in shown]}

    if by_cluster := shares_by_cluster(result):
        clusters = list(by_cluster)
        series = {name: [own[function.name] for function in shown] for name, own in by_cluster.items()}
        shares = np.array(list(series.values())).T
        caption += " Each group that behaves alike has a bar, in the legend's order."
        row = int(np.ptp(shares, axis=1).argmax())
        if np.ptp(shares[row]) >= _NOTABLE_IN_SAMPLES:
            most, least = int(shares[row].argmax()), int(shares[row].argmin())
            title = (
                f"{shorten(shown[row].name, 80)} takes {percent(shares[row, most])} of the computing in "
                f"{clusters[most]}, and {percent(shares[row, least])} in {clusters[least]}"
            )
    names = [function.name for function in shown]
    draw = partial(figures.amounts, names=names, series=series, unit="%", label="share of the computing")
    height = _height(len(shown) * max(1, 0.65 * len(series)))
    return Plot("functions", title, caption, draw, height, tables.functions(result))


def _calls(result: JobResult) -> Plot | None:
    if result.calls.is_empty():
        return None
    shown = result.calls.head(_MOST_BARS)
    names = [f"{name} at {site}" if site else name for name, site in shown.select("name", "site").rows()]
    rank_s = (shown["time_s"] / result.ranks.height).to_list()
    return Plot(
        "calls",
        f"{shorten(names[0], 120)} takes {si(rank_s[0], 's')} of the job's {si(result.duration_s, 's')}",
        "The mean rank's time in each call. It includes waiting for a rank that comes late.",
        partial(figures.amounts, names=names, series={"all": rank_s}, unit="s", label="time of the mean rank"),
        _height(len(names)),
        tables.calls(result),
    )


def _pages(result: JobResult) -> Plot | None:
    if result.pages.is_empty():
        return None
    surplus = pl.col("page_share") - pl.col("cpu_share")
    worst_first = result.pages.sort(-surplus.max().over("rank"), "rank", -surplus)
    shown = worst_first["rank"].unique(maintain_order=True).head(_MOST_BARS // 2)
    worst = worst_first.row(0, named=True)
    title = "The pages lie on the NUMA nodes where their threads run"
    is_lopsided = worst["page_share"] - worst["cpu_share"] >= _NOTABLE
    if is_lopsided:
        title = (
            f"{sentence(named(result, shown.head(1)))} has {percent(worst['page_share'])} of its pages on node "
            f"{worst['node']}, but spends {percent(worst['cpu_share'])} of its CPU time there"
        )
    return Plot(
        "pages",
        title,
        "Where the threads ran, and where a sample of their pages lay, the worst match first. Even shares do not prove "
        "that each thread's own pages are near it: hpcsift numa record shows that.",
        partial(figures.pages, noun=process_noun(result), shares=worst_first.filter(pl.col("rank").is_in(list(shown)))),
        _height(2 * len(shown) + 1),
        found_nothing=not is_lopsided,
    )
