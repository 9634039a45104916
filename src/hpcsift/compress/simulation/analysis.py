"""The paper's third step and its evaluation: the table of best codecs, and what a workload gains under each load."""

import itertools
import os
from collections.abc import Iterator, Sequence
from functools import partial

from hpcsift.compress.benchmark.result import BenchResult
from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.cluster.values import doubts_about
from hpcsift.compress.coding.codecs import RAW
from hpcsift.compress.criteria.message_grid import LOADS
from hpcsift.compress.prediction import transfer
from hpcsift.compress.simulation import frames, inputs, notices, wording
from hpcsift.compress.simulation.costs import per_byte
from hpcsift.compress.simulation.result import SimulatedStream, SimulateResult
from hpcsift.compress.simulation.scenario import Outcome, Scenario, play
from hpcsift.compress.simulation.tabulating import tabulate
from hpcsift.compress.simulation.workloads.workload import Workload
from hpcsift.core.compute import workers as pool
from hpcsift.core.compute.seeds import generator
from hpcsift.core.files.opening import PathLike
from hpcsift.core.keywords import Keywords
from hpcsift.core.result import Provenance
from hpcsift.core.units import Quantity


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
    """Simulate a workload on a cluster at every network load, with and without compression.

    Args:
        model: A model's TOML file, a preset ("paper1", "paper2", "cloud" or "infiniband"), or a result's `cluster`.
        metrics: The result of `bench`, its metrics.json, or the folder of that. By default, a quick timing here.
        workload: "finite-element", "halo", "all-to-all", or the folder of a recording.
        ranks: The process counts, such as [4, 8, 16] or "4,8,16". By default, doublings from two nodes on.
        load: The load that the verdict is about, such as "30%" or 0.3. By default none.
        ranks_per_link: The processes on a node, in place of the model's count.
        workers: The number of threads, or a Dask client. By default, the cores that this process may use.
        seed: The seed of the built-in workloads' imbalance, and of the messages of a quick timing.

    Returns:
        The speed-up of the whole run for each process count and load, and the table of best codecs.
    """
    keywords = Keywords(simulate, locals())
    asked_load = inputs.parse_load(load)
    counts = inputs.parse_counts(ranks)
    # A bad count or seed is refused before the codecs are timed.
    pool.count(workers)
    generator(seed)

    cluster = keywords.call(inputs.cluster_for)
    source = inputs.workload_source(workload, counts, cluster, seed)
    timings = inputs.metrics_for(metrics, seed)
    workloads = source.build(timings)

    table = tabulate(cluster, timings, workers)
    loads = sorted({*LOADS, asked_load})
    scenarios = [Scenario(cluster, *case) for case in itertools.product(workloads, loads)]
    outcomes = pool.map(partial(play, table, timings.count_bytes_per_s), scenarios, workers, "Simulating the workload")

    finding = _finding(cluster, os.fspath(workload), workloads[-1], asked_load, outcomes)
    recorded = keywords.recorded(always=("workload",), ranks=",".join(map(str, counts)) or None)
    return SimulateResult(
        verdict="compress" if finding.pays else RAW,
        summary=wording.summary(finding),
        advice=tuple(wording.advice(finding, source.recorded)),
        notes=tuple(wording.notes(finding, source.recorded)),
        warnings=(
            *source.warnings,
            *notices.of_metrics(timings, cluster, timed_here=metrics is None),
            *doubts_about(cluster),
            *notices.of_workloads(workloads, cluster),
        ),
        provenance=Provenance.of((), seed, **recorded),
        cluster=cluster,
        workload=finding.workload,
        processor=timings.processor,
        ranks=finding.ranks,
        load=asked_load,
        speedup=finding.speedups[asked_load],
        pays_from_load=finding.pays_from,
        loads=table.loads,
        streams=finding.streams,
        runs=frames.runs(outcomes),
        phases=frames.phases(outcomes),
        entries=frames.entries(table),
    )


def _finding(
    cluster: Cluster, workload_name: str, largest: Workload, asked_load: float, outcomes: Sequence[Outcome]
) -> wording.Finding:
    """The answer is about the largest number of ranks."""
    by_load = {outcome.load: outcome for outcome in outcomes if outcome.ranks == largest.ranks}
    return wording.Finding(
        cluster=cluster.name,
        workload=workload_name,
        ranks=largest.ranks,
        load=asked_load,
        speedups={load: outcome.speedup for load, outcome in by_load.items()},
        streams=tuple(_streams(largest, by_load[asked_load])),
    )


def _streams(workload: Workload, outcome: Outcome) -> Iterator[SimulatedStream]:
    """Each payload, with the codec that carried most of its bytes."""
    bytes_by_payload: dict[int, dict[str, float]] = {}
    for (number, codec), size in outcome.bytes.items():
        bytes_by_payload.setdefault(number, {})[codec] = size

    for number, payload in enumerate(workload.payloads):
        bytes_by_codec = bytes_by_payload.get(number, {RAW: 0.0})
        main_codec = max(bytes_by_codec, key=bytes_by_codec.__getitem__)
        ratio = 1.0
        if main_codec != RAW:
            ratio = 1 / per_byte(payload.costs[main_codec]).sent_bytes
        limits = [transfer.break_even(costs, payload.bytes) for costs in payload.costs.values()]
        yield SimulatedStream(
            name=payload.name,
            dtype=payload.dtype,
            bytes=round(sum(bytes_by_codec.values())),
            message_bytes=payload.bytes,
            codec=main_codec,
            ratio=ratio,
            break_even_bit_per_s=transfer.highest_break_even(limits),
        )
