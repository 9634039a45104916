"""The report of `compress simulate`."""

import polars as pl

from hpcsift.compress.coding.codecs import RAW
from hpcsift.compress.criteria.thresholds import SMALLEST_BYTES
from hpcsift.compress.simulation.result import SimulateResult
from hpcsift.compress.simulation.wording import brief, effect, under
from hpcsift.compress.simulation.workloads.built_in import PROGRAMS
from hpcsift.core.words import percent, plural, si
from hpcsift.report.model import Cell, Listing, Number, Plot, Report, drawn_by

MOST_STREAMS = 25
METHOD = (
    "The model is {cluster.name}: {cluster.nodes:,} nodes of {cores} and {ranks}, with links of {link}. Flows share "
    "links max-min fairly, and computing, coding and storage occupy cores and the store. Load is "
    "{cluster.competing_flows} competing flows on each node's link, which together ask for that share of it. The "
    "codecs were timed on {processor}, and a core of the model runs them {cluster.codec_speed:g} times as fast. Each "
    "run is simulated raw, and again with each message between nodes {choice}, at the speed that its ranks saw in the "
    "raw run. Chunks of 128 KiB are encoded, sent and decoded in a pipeline. After Núñez, Filgueira and Merayo, "
    "SANComSim."
)
_CHOICES = {
    True: "coded as the table says for its type, size and share of zeros",
    False: "coded as is best for the samples of its stream",
}


def report(result: SimulateResult) -> Report:
    cluster = result.cluster
    method = METHOD.format(
        cluster=cluster,
        cores=plural(cluster.cores, "core"),
        ranks=plural(cluster.ranks_per_node, "rank"),
        link=si(cluster.link_bit_per_s, "b/s"),
        processor=result.processor,
        choice=_CHOICES[result.workload in PROGRAMS],
    )
    question = "Does compression pay on this cluster, and under what load?"
    return Report(question, result.summary, result.advice, _table(result), lambda: _plots(result), method)


def _table(result: SimulateResult) -> Listing:
    counts = result.runs["ranks"].unique().sort()
    rows: list[list[Cell]] = [
        [Number(percent(load), load), *(Number(f"{speedup:.2f}x", speedup) for speedup in runs["speedup"])]
        for (load,), runs in result.runs.partition_by("load", as_dict=True).items()
    ]
    if len(counts) > 1:
        return Listing("Speed-up of the whole run", ["load", *(f"{count:,} ranks" for count in counts)], rows)
    for row, times in zip(rows, result.runs.select("raw_s", "compressed_s").rows(), strict=True):
        row[1:1] = [Number(si(seconds, "s"), seconds) for seconds in times]
    return Listing(f"The whole run with {result.ranks:,} ranks", ["load", "raw", "compressed", "speed-up"], rows)


def _plots(result: SimulateResult) -> list[Plot]:
    draw = drawn_by("hpcsift.compress.simulation.figures", result)
    best = result.runs.sort("speedup", maintain_order=True).row(-1, named=True)
    gain = f"At best the run is {effect(best['speedup'])}, with {best['ranks']:,} ranks {under(best['load'])}"
    streams = sorted(result.streams, key=lambda one: (-one.bytes, -one.message_bytes))
    streams = [one for one in streams if one.message_bytes >= SMALLEST_BYTES][:MOST_STREAMS] or streams[:1]
    limit = max(filter(None, (one.break_even_bit_per_s for one in streams)), default=None)
    return [
        Plot(
            "speedups",
            gain if best["speedup"] >= 1.005 else "Compression gains nothing at any load",
            "The time of the whole run without compression, over its time with it. Load is other jobs' traffic.",
            draw("speedups"),
            4.2,
        ),
        Plot(
            "phases",
            _longest_phase(result),
            "At each load, the left bar is the run without compression, and the right one with it.",
            draw("phases"),
            3.8,
        ),
        Plot(
            "codecs",
            _most_chosen(result),
            "The table in heuristics.json: the fastest way for one message alone between two nodes.",
            draw("codecs"),
            5.6,
        ),
        Plot(
            "break_even",
            f"No stream pays beyond {si(limit, 'b/s', 2)} for a rank" if limit else "No stream pays on any link",
            f"A bar covers the link speeds at which some codec pays, with {result.ranks:,} ranks. The lines are what "
            "a rank gets when all ranks of its node send.",
            draw("break_even", streams),
            1.4 + 0.27 * len(streams),
        ),
    ]


def _longest_phase(result: SimulateResult) -> str:
    phases = result.phases.filter(ranks=result.ranks, load=result.load)
    longest = phases.sort("raw_s", maintain_order=True).row(-1, named=True)
    share = percent(longest["raw_s"] / phases["raw_s"].sum())
    whole = f"With {result.ranks:,} ranks {under(result.load)} the run takes {si(float(phases['raw_s'].sum()), 's')}"
    return whole if phases.height == 1 else f'{whole}, {share} of it in "{brief(longest["phase"])}"'


def _most_chosen(result: SimulateResult) -> str:
    """Messages of nothing but zeros are left out: they take a short cut that is the same for every codec."""
    cases = result.entries.filter(pl.col("redundancy") < 1)
    counts = cases.filter(pl.col("codec") != RAW).group_by("codec").len().sort("len", "codec")
    if counts.is_empty():
        return "Only messages of nothing but zeros are ever worth coding"
    share = percent(int(counts["len"].sum()) / cases.height)
    return f"Compression wins {share} of the cases that hold any data, most often by {counts['codec'][-1]}"
