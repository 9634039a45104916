"""The tables of a result, small enough to draw whatever the input."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from hpcsift.core.arrays import Ints
from hpcsift.core.compute import memory
from hpcsift.core.compute import workers as pool
from hpcsift.core.compute.workers import Workers
from hpcsift.numa.machine.time_model import Costs
from hpcsift.numa.measurements import PageCounts, bytes_to_place
from hpcsift.numa.placing import policies, scoring
from hpcsift.numa.placing.granularity import EVERYTHING
from hpcsift.numa.placing.policies import Demand
from hpcsift.numa.plan import MAX_NODES
from hpcsift.numa.result import Score

_MOST_SITES, _MOST_MAPS, _MOST_STRETCHES = 50, 4, 400
# Pages times nodes of a machine that nobody asked for: 256 MiB.
_MOST_SCALED_CELLS = 2**25


def sites(pages: pl.DataFrame, need: Demand, homes: Ints, addresses: pl.DataFrame | None) -> pl.DataFrame:
    """`serial_share` is of the events on pages that the site's main first toucher touched first.

    With the best node of each of the `addresses`, `remote_by_address` is what that leaves remote on the same pages.
    """
    trace, rows, events = need.trace, pages["row"].to_numpy(), need.counts.sum(axis=1)
    toucher = np.zeros_like(events) if trace.first is None else trace.first
    facts = pages.with_columns(
        events=events[rows],
        remote_before=(events - need.local(need.unplaced))[rows],
        remote_by_rules=(events - need.local(homes))[rows],
        remote_at_best=(events - need.counts.max(axis=1))[rows],
        toucher=toucher[rows],
    ).with_columns(touched=pl.sum("events").over("site", "toucher"))
    if addresses is not None:
        page_of = np.searchsorted(need.pages, addresses["address"].to_numpy() // trace.page_size)
        finest = np.bincount(page_of, addresses["remote"].to_numpy(), len(events)).astype(np.int64)
        facts = facts.with_columns(remote_by_address=finest[rows])
    table = facts.group_by("site").agg(
        pl.first("allocations", "bytes"),
        pl.len().alias("pages"),
        pl.sum("events", "^remote_.*$"),
        first_toucher=pl.col("toucher").sort_by("touched", "toucher").last(),
        serial_share=pl.max("touched") / pl.sum("events"),
    )
    if trace.first is None:
        table = table.with_columns(first_toucher=pl.lit(None, pl.Int64), serial_share=pl.lit(None, pl.Float64))
    return table.sort("events", "site", descending=[True, False]).head(_MOST_SITES)


def scaling(
    need: Demand, scores: Mapping[str, Score], binding: str, costs: Costs, seed: int, workers: Workers
) -> pl.DataFrame:
    """The same threads on even machines of 2, 4, 8 and so on nodes. As in the publication, each is beside `host`."""
    most = min(need.trace.threads, MAX_NODES, _MOST_SCALED_CELLS // len(need.pages))
    counts = sorted({need.nodes} | {2**power for power in range(1, most.bit_length())})
    others = [count for count in counts if count != need.nodes]
    scaled = partial(_scaled, trace=need.trace, binding=binding, costs=costs, seed=seed)
    each = bytes_to_place(len(need.pages), need.trace.threads, counts[-1], need.trace.sampled)
    theirs = pool.map(scaled, others, memory.fitting(workers, each), "Other numbers of nodes")
    own = {name: score for name, score in scores.items() if name not in ("rules", "best_address")}
    by_count = {need.nodes: own, **dict(zip(others, theirs, strict=True))}
    return pl.concat(_beside_host(count, by_count[count]) for count in counts)


def _scaled(nodes: int, trace: PageCounts, binding: str, costs: Costs, seed: int) -> dict[str, Score]:
    need = policies.demand(trace, nodes, binding)
    return scoring.scores(need, scoring.tried(need, policies.placements, binding, seed), costs)


def _beside_host(nodes: int, scores: Mapping[str, Score]) -> pl.DataFrame:
    host = scores["host"]
    return pl.DataFrame(
        {
            "nodes": nodes,
            "policy": name,
            "remote_share": score.remote_share,
            "reduction": 1 - score.remote / host.remote if host.remote else 0.0,
            "speedup": (score.speedup or 1.0) / (host.speedup or 1.0),
        }
        for name, score in scores.items()
    )


def traffic(need: Demand, outcomes: Mapping[str, Ints]) -> pl.DataFrame:
    parts = []
    for name, served in outcomes.items():
        events = scoring.traffic(need, served)
        source, home = np.nonzero(events)
        parts.append(pl.DataFrame({"policy": name, "source": source, "home": home, "events": events[source, home]}))
    return pl.concat(parts)


def maps(names: Sequence[str], pages: pl.DataFrame, need: Demand, homes: Ints) -> pl.DataFrame:
    rows: list[tuple[object, ...]] = []
    for name in [name for name in dict.fromkeys(names) if name != EVERYTHING][:_MOST_MAPS]:
        own = pages.filter(pl.col("site") == name).sort("position")["row"].to_numpy()
        starts = np.arange(0, len(own), (len(own) - 1) // _MOST_STRETCHES + 1)
        middles = own[(starts + np.append(starts[1:], len(own))) // 2]
        events = np.add.reduceat(need.counts[own], starts).tolist()
        rows += zip([name] * len(starts), starts, events, need.unplaced[middles], homes[middles], strict=True)
    schema = {
        "site": pl.String,
        "page": pl.Int64,
        "events": pl.List(pl.Int64),
        "before": pl.Int64,
        "by_rules": pl.Int64,
    }
    return pl.DataFrame(rows, schema, orient="row")  # type: ignore[arg-type]
