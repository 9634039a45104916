"""Interleaving a site that all nodes use alike: no placement makes it local, but this one spreads its load."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from hpcsift.numa.placing.policies import Demand
from hpcsift.numa.placing.rules import apply, named
from hpcsift.numa.plan import Rule

# The busiest node must be relieved of this share of its load,
_LEAST_RELIEF = 0.1
# and no more than this share of all events may become remote for it.
_MOST_LOSS = 0.005
# With fewer pages for each node, where the busy ones fall is chance.
_LEAST_TURNS = 4


def interleaved(rules: Sequence[Rule], pages: pl.DataFrame, need: Demand, most: int) -> Iterator[Rule]:
    """Up to `most` more rules, for sites that have none."""
    homes, totals, memories = apply(rules, pages, need), need.counts.sum(axis=1), need.machine.memories
    events, loads = int(totals.sum()), np.bincount(homes, totals, need.nodes)
    free = pages.filter(~pl.col("site").is_in([rule.site for rule in rules]), pl.col("size") >= need.trace.page_size)
    sites = free.with_columns(events=totals[free["row"].to_numpy()]).group_by("site").agg("row", pl.sum("events"))
    sites = sites.filter(pl.col("events") >= _LEAST_RELIEF * events / len(memories))
    for site, listed, _ in sites.sort("events", "site", descending=True).iter_rows():
        rows = np.array(listed)
        turns = memories[need.pages[rows] % len(memories)]
        gain = int(need.counts[rows, turns].sum() - need.counts[rows, homes[rows]].sum())
        after = (
            loads + np.bincount(turns, totals[rows], need.nodes) - np.bincount(homes[rows], totals[rows], need.nodes)
        )
        relieves = after.max() <= (1 - _LEAST_RELIEF) * loads.max() and gain >= -_MOST_LOSS * events
        if most > 0 and relieves and len(rows) >= _LEAST_TURNS * len(memories):
            text = f"{site}: interleaved over nodes {named([need.machine.ids[node] for node in memories])}"
            facts = len(rows), gain, gain / events
            yield Rule(text, site, "offset", 0.0, 1.0, tuple(memories.tolist()), None, *facts, True, interleaved=True)
            loads, most = after, most - 1
