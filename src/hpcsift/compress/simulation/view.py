"""The report of `compress simulate`."""

from functools import partial

import polars as pl

from hpcsift.compress.coding.codecs import RAW
from hpcsift.compress.criteria.thresholds import SMALLEST_BYTES
from hpcsift.compress.prediction.transfer import highest_break_even
from hpcsift.compress.simulation.result import SimulatedStream, SimulateResult
from hpcsift.compress.simulation.wording import VISIBLE_GAIN, badge, brief, effect, under
from hpcsift.compress.simulation.workloads.built_in import PROGRAMS
from hpcsift.compress.view import ROW_INCHES
from hpcsift.core.words import percent, plural, si
from hpcsift.report.model import Cell, Listing, Number, Plot, Report

# A figure with more rows no longer fits a page.
_MOST_STREAMS = 25

_METHOD = (
    "The model is {cluster.name}: {cluster.nodes:,} nodes of {cores} and {ranks}, with links of {link}. Flows share "
    "links max-min fairly, and computing, coding and storage occupy cores and the store. Load is "
    "{cluster.competing_flows} competing flows on each node's link, which together ask for that share of it. The "
    "codecs were timed on {processor}, and a core of the model runs them {cluster.codec_speed:g} times as fast. Each "
    "run is simulated raw, and again with each message between nodes {choice}, at the speed that its ranks saw in the "
    "raw run. Chunks of 128 KiB are encoded, sent and decoded in a pipeline. After Núñez, Filgueira and Merayo, "
    "SANComSim."
)


def report(result: SimulateResult) -> Report:
    return Report(
        question="Does compression pay on this cluster, and under what load?",
        summary=result.summary,
        advice=result.advice,
        table=_table(result),
        make_plots=partial(_plots, result),
        method=_method(result),
        badge=badge(result.verdict != RAW, result.pays_from_load),
        notes=result.notes,
    )


def _method(result: SimulateResult) -> str:
    if result.workload in PROGRAMS:
        choice = "coded as the table says for its type, size and share of zeros"
    else:
        choice = "coded as is best for the samples of its stream"
    cluster = result.cluster
    return _METHOD.format(
        cluster=cluster,
        cores=plural(cluster.cores, "core"),
        ranks=plural(cluster.ranks_per_node, "rank"),
        link=si(cluster.link_bit_per_s, "b/s"),
        processor=result.processor,
        choice=choice,
    )


def _table(result: SimulateResult) -> Listing:
    """A row for each load. With one process count there is room for the times beside the speed-up."""
    counts = result.runs["ranks"].unique().sort()
    rows: list[list[Cell]] = []
    for (load,), runs in result.runs.partition_by("load", as_dict=True).items():
        row: list[Cell] = [Number(percent(load), load)]
        if len(counts) == 1:
            row += [Number(si(seconds, "s"), seconds) for seconds in runs.select("raw_s", "compressed_s").row(0)]
        row += [Number(f"{speedup:.2f}x", speedup) for speedup in runs["speedup"]]
        rows.append(row)
    if len(counts) == 1:
        headers = ["network load", "uncompressed", "compressed", "speed-up"]
        return Listing(f"The whole run with {result.ranks:,} ranks", headers, rows)
    count_headers = [f"{count:,} ranks" for count in counts]
    return Listing("Speed-up of the whole run", ["network load", *count_headers], rows)


def _plots(result: SimulateResult) -> list[Plot]:
    from hpcsift.compress.simulation import figures

    streams = _largest_streams(result)
    limit = highest_break_even(stream.break_even_bit_per_s for stream in streams)
    bars = f"A bar covers the link speeds at which some codec pays, with {result.ranks:,} ranks. " if limit else ""
    return [
        Plot(
            "speedups",
            _best_run(result),
            "The whole run's time without compression, over its time with it. The load is other jobs' traffic.",
            partial(figures.speedups, result=result),
            4.2,
        ),
        Plot(
            "phases",
            _longest_phase(result),
            "At each load, the left bar is the run without compression, and the right one with it.",
            partial(figures.phases, result=result),
            3.8,
        ),
        Plot(
            "codecs",
            _most_chosen(result),
            "The fastest codec for one message between two nodes, by its type, size and share of zeros. Raw means "
            "uncompressed. heuristics.json holds this table.",
            partial(figures.codecs, result=result),
            5.6,
            found_nothing=_winning_codecs(result).is_empty(),
        ),
        Plot(
            "break_even",
            f"No message gains beyond {si(limit, 'b/s', 2)} per rank" if limit else "No message gains on any link",
            f"{bars}The lines mark what a rank gets when all ranks of its node send.",
            partial(figures.break_even, result=result, streams=streams),
            1.4 + ROW_INCHES * len(streams),
            found_nothing=not limit,
        ),
    ]


def _largest_streams(result: SimulateResult) -> list[SimulatedStream]:
    """Those whose messages are long enough to be compressed, or else the largest alone."""
    streams = sorted(result.streams, key=lambda stream: (-stream.bytes, -stream.message_bytes))
    long_enough = [stream for stream in streams if stream.message_bytes >= SMALLEST_BYTES]
    return long_enough[:_MOST_STREAMS] or streams[:1]


def _best_run(result: SimulateResult) -> str:
    best = result.runs.sort("speedup", maintain_order=True).row(-1, named=True)
    if best["speedup"] < 1 + VISIBLE_GAIN:
        return "Compression gains nothing at any load"
    return f"At best the run is {effect(best['speedup'])}, with {best['ranks']:,} ranks {under(best['load'])}"


def _longest_phase(result: SimulateResult) -> str:
    phases = result.phases.filter(ranks=result.ranks, load=result.load)
    total_s = float(phases["raw_s"].sum())
    title = f"With {result.ranks:,} ranks {under(result.load)} the run takes {si(total_s, 's')}"
    if phases.height == 1:
        return title
    longest = phases.sort("raw_s", maintain_order=True).row(-1, named=True)
    share = percent(longest["raw_s"] / total_s)
    return f'{title}, {share} of it in "{brief(longest["phase"])}"'


def _winning_codecs(result: SimulateResult) -> pl.Series:
    """Messages of nothing but zeros are left out: they take a short cut that is the same for every codec."""
    return result.entries.filter(pl.col("redundancy") < 1, pl.col("codec") != RAW)["codec"]


def _most_chosen(result: SimulateResult) -> str:
    winners = _winning_codecs(result)
    if winners.is_empty():
        return "Only messages of nothing but zeros are ever worth compressing"
    cases = result.entries.filter(pl.col("redundancy") < 1).height
    commonest = winners.mode().sort()[-1]
    return f"Compression wins for {percent(len(winners) / cases)} of the messages with data, most often by {commonest}"
