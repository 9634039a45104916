"""The tables of a result, small enough to draw whatever the input."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from hpcsift.core.arrays import Ints
from hpcsift.numa import policies
from hpcsift.numa.counts import MAX_CELLS, PageCounts
from hpcsift.numa.policies import Demand

_MOST_SITES, _MOST_MAPS, _MOST_STRETCHES = 50, 4, 400


def sites(trace: PageCounts, pages: pl.DataFrame, need: Demand, homes: Ints) -> pl.DataFrame:
    """`serial_share` is of the events on pages that the site's main first toucher touched first."""
    rows, events = pages["row"].to_numpy(), need.counts.sum(axis=1)
    toucher = np.zeros_like(events) if trace.first is None else trace.first
    facts = pages.with_columns(
        events=events[rows],
        remote_before=(events - need.local(need.unplaced))[rows],
        remote_by_rules=(events - need.local(homes))[rows],
        remote_at_best=(events - need.counts.max(axis=1))[rows],
        toucher=toucher[rows],
    ).with_columns(touched=pl.sum("events").over("site", "toucher"))
    table = facts.group_by("site").agg(
        pl.first("allocations", "bytes"),
        pl.len().alias("pages"),
        pl.sum("events", "remote_before", "remote_by_rules", "remote_at_best"),
        first_toucher=pl.col("toucher").sort_by("touched", "toucher").last(),
        serial_share=pl.max("touched") / pl.sum("events"),
    )
    if trace.first is None:
        table = table.with_columns(first_toucher=pl.lit(None, pl.Int64), serial_share=pl.lit(None, pl.Float64))
    return table.sort("events", "site", descending=[True, False]).head(_MOST_SITES)


def scaling(trace: PageCounts, nodes: int, binding: str) -> pl.DataFrame:
    counts = {nodes} | {
        2**power for power in range(1, 8) if 2**power <= min(trace.threads, MAX_CELLS // len(trace.pages))
    }
    rows = []
    for count in sorted(counts):
        need = policies.demand(trace, count, binding)
        rows += [
            (count, name, policies.score(need, homes).remote_share) for name, homes in policies.placements(need).items()
        ]
    return pl.DataFrame(rows, ["nodes", "policy", "remote_share"], orient="row")


def traffic(need: Demand, placed: dict[str, Ints]) -> pl.DataFrame:
    parts = []
    for name, homes in placed.items():
        events = policies.traffic(need, homes)
        source, home = np.nonzero(events)
        parts.append(pl.DataFrame({"policy": name, "source": source, "home": home, "events": events[source, home]}))
    return pl.concat(parts)


def maps(names: Sequence[str], pages: pl.DataFrame, need: Demand, homes: Ints) -> pl.DataFrame:
    rows: list[tuple[object, ...]] = []
    for name in names[:_MOST_MAPS]:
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
