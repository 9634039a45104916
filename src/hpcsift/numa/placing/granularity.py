"""The best node of the whole data set, of each page, or of each address."""

import numpy as np
import polars as pl

from hpcsift.core.arrays import Ints
from hpcsift.numa.placing.policies import Demand
from hpcsift.numa.plan import Rule

GRANULARITIES = ("dataset", "page", "address")
EVERYTHING = "*"


def one_rule(need: Demand) -> tuple[Rule, ...]:
    """All on the node with the most events, if that beats leaving them."""
    by_node = need.counts.sum(axis=0)
    node = int(by_node.argmax())
    gain = int(by_node[node] - need.local(need.unplaced).sum())
    text = f"everything on node {need.machine.ids[node]}"
    rule = Rule(text, EVERYTHING, "offset", 0.0, 1.0, (node,), None, len(need.pages), gain, gain / by_node.sum(), True)
    return (rule,) if gain > 0 else ()


def of_dataset(need: Demand) -> pl.DataFrame:
    counts = need.counts.sum(axis=0, keepdims=True)
    return _table(need, need.pages[:1], counts).with_columns(site=pl.lit(EVERYTHING))


def of_units(need: Demand, units: pl.DataFrame) -> pl.DataFrame:
    """Pages or addresses, whichever the trace counts. `units` are their features."""
    table = _table(need, need.pages, need.counts)
    sites = pl.repeat(None, table.height, dtype=pl.UInt32, eager=True).scatter(units["row"], np.arange(units.height))
    return table.with_columns(site=units["site"].gather(sites))


def _table(need: Demand, units: Ints, counts: Ints) -> pl.DataFrame:
    events = counts.sum(axis=1)
    return pl.DataFrame(
        {
            "address": units * need.trace.page_size,
            "node": np.array(need.machine.ids)[counts.argmax(axis=1)],
            "events": events,
            "remote": events - counts.max(axis=1),
        }
    )
