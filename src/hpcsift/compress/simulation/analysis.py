"""The paper's third step and its evaluation: the table of best codecs, and what a workload gains under each load."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from hpcsift.compress.benchmark.result import BenchResult
from hpcsift.compress.cluster import reading
from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.cluster.keys import BY_NAME
from hpcsift.compress.coding.codecs import RAW
from hpcsift.compress.criteria.heuristics import Heuristics
from hpcsift.compress.criteria.message_grid import LOADS
from hpcsift.compress.prediction import transfer
from hpcsift.compress.simulation import inputs, wording
from hpcsift.compress.simulation.costs import per_byte
from hpcsift.compress.simulation.result import ENTRY_COLUMNS, SimulatedStream, SimulateResult
from hpcsift.compress.simulation.scenario import Outcome, Scenario, play
from hpcsift.compress.simulation.tabulating import tabulate
from hpcsift.compress.simulation.workloads.workload import Workload
from hpcsift.core.compute import workers as pool
from hpcsift.core.compute.seeds import generator
from hpcsift.core.errors import Notice, check_range
from hpcsift.core.files.opening import PathLike
from hpcsift.core.keywords import Keywords
from hpcsift.core.result import Provenance
from hpcsift.core.units import Quantity, parse_share
from hpcsift.core.words import binary, listing

Played = list[tuple[Scenario, Outcome]]


def simulate(
    *,
    model: PathLike | Cluster,
    metrics: PathLike | BenchResult | None = None,
    workload: PathLike = "finite-element",
    ranks: str | int | Sequence[int] | None = None,
    load: Quantity | None = None,
    ranks_per_link: int | None = None,
    workers: pool.Workers = None,
    seed: int = 0,
) -> SimulateResult:
    """Simulate a workload at every load. The keywords are the flags of `hpcsift compress simulate`."""
    keywords = Keywords(simulate, locals())
    asked_load, counts = round(parse_share(load or 0, "--load"), 9), inputs.counts_of(ranks)
    pool.count(workers)
    generator(seed)
    cluster = reading.load(model)
    if ranks_per_link is not None:
        check_range("--ranks-per-link", ranks_per_link, 1, int(BY_NAME["nodes.ranks"].high))
        cluster = replace(cluster, ranks_per_node=ranks_per_link)
    notices: list[Notice] = []
    build = inputs.workloads_for(workload, counts, cluster, seed, notices)
    timings = inputs.metrics_for(metrics, cluster, seed, notices)
    workloads = build(timings)

    table = tabulate(cluster, timings, workers)
    loads = sorted({*LOADS, asked_load})
    scenarios = [Scenario(cluster, one, at) for one in workloads for at in loads]
    outcomes = pool.map(partial(play, table, timings.count_bytes_per_s), scenarios, workers, "Simulating the workload")
    played = list(zip(scenarios, outcomes, strict=True))

    runs, largest = _runs(played), workloads[-1]
    streams = tuple(_streams(largest, outcomes[-len(loads) :][loads.index(asked_load)]))
    speedups = dict(runs.filter(ranks=largest.ranks).select("load", "speedup").rows())
    finding = wording.Finding(cluster.name, os.fspath(workload), largest.ranks, asked_load, speedups, streams)
    recorded = keywords.recorded(always=("workload",), ranks=",".join(map(str, counts)) or None)
    return SimulateResult(
        verdict="compress" if finding.pays else RAW,
        summary=wording.summary(finding),
        advice=tuple(wording.advice(finding)),
        warnings=(*notices, *_notices(cluster, workloads)),
        provenance=Provenance.of((), seed, **recorded),
        cluster=cluster,
        workload=finding.workload,
        processor=timings.processor,
        ranks=largest.ranks,
        load=asked_load,
        speedup=speedups[asked_load],
        pays_from_load=finding.pays_from,
        loads=table.loads,
        streams=streams,
        runs=runs,
        phases=_phases(played),
        entries=_entries(table),
    )


def _runs(played: Played) -> pl.DataFrame:
    rows = []
    for scenario, outcome in played:
        raw_s, compressed_s = sum(outcome.raw_s), sum(outcome.compressed_s)
        coded = sum(size for (_, codec), size in outcome.bytes.items() if codec != RAW)
        share = float(coded / max(1, sum(outcome.bytes.values())))
        rows.append((scenario.workload.ranks, scenario.load, raw_s, compressed_s, raw_s / compressed_s, share))
    return pl.DataFrame(rows, ["ranks", "load", "raw_s", "compressed_s", "speedup", "compressed_share"], orient="row")


def _phases(played: Played) -> pl.DataFrame:
    rows = [
        (scenario.workload.ranks, scenario.load, phase.name, *times)
        for scenario, outcome in played
        for phase, *times in zip(scenario.workload.phases, outcome.raw_s, outcome.compressed_s, strict=True)
    ]
    return pl.DataFrame(rows, ["ranks", "load", "phase", "raw_s", "compressed_s"], orient="row")


def _entries(table: Heuristics) -> pl.DataFrame:
    return pl.DataFrame(
        {column: getattr(entry, column) for column in ENTRY_COLUMNS}
        | {f"{codec}_s": seconds for codec, seconds in entry.times_s.items()}
        for entry in table.entries
    )


def _streams(workload: Workload, outcome: Outcome) -> Iterator[SimulatedStream]:
    sent: dict[int, dict[str, float]] = {}
    for (number, codec), size in outcome.bytes.items():
        sent.setdefault(number, {})[codec] = size
    for number, payload in enumerate(workload.payloads):
        own = sent.get(number, {RAW: 0.0})
        codec = max(own, key=own.__getitem__)
        ratio = 1.0 if codec == RAW else 1 / per_byte(payload.costs[codec])[0]
        limits = (transfer.break_even(cost, payload.bytes) for cost in payload.costs.values())
        limit = max(filter(None, limits), default=None)
        yield SimulatedStream(payload.name, payload.dtype, round(sum(own.values())), payload.bytes, codec, ratio, limit)


def _notices(cluster: Cluster, workloads: Sequence[Workload]) -> Iterator[Notice]:
    if alone := [f"{one.ranks:,}" for one in workloads if one.ranks <= cluster.ranks_per_node]:
        message = f"{listing(alone)} ranks fit on one node, where compression gains nothing."
        yield Notice("one_node", f"{message} Spread them with --ranks-per-link.")
    for one in workloads:
        needed = np.broadcast_to(one.memory_bytes, one.ranks)[: cluster.ranks_per_node].sum()
        if needed > cluster.memory_bytes:
            message = f"with {one.ranks:,} ranks a node needs {binary(needed)} and has {binary(cluster.memory_bytes)}."
            yield Notice("memory", f"{message} The simulation leaves swapping out.")
            break
