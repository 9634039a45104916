"""What a rule does to pages, and how a person would say it."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.words import binary, percent
from hpcsift.numa.placing.granularity import EVERYTHING
from hpcsift.numa.placing.policies import Demand
from hpcsift.numa.plan import Rule


def coordinate(pages: pl.DataFrame, along: str, period_bytes: int | None) -> Floats:
    """From 0 to 1."""
    return (pages["byte"] % period_bytes / period_bytes if period_bytes else pages[along]).to_numpy()


def blocks(places: Floats, start: float, end: float, count: int) -> Ints:
    """Which of `count` equal blocks of the range each place is in, or -1 outside it."""
    inside = (places >= start) & ((places < end) | (end >= 1))
    return np.where(inside, np.minimum(((places - start) / (end - start) * count).astype(int), count - 1), -1)


def apply(rules: Sequence[Rule], pages: pl.DataFrame, need: Demand) -> Ints:
    """Each page's node. A page that no rule covers stays where it would be."""
    homes = need.unplaced.copy()
    for rule in rules:
        if rule.site == EVERYTHING:
            homes[:] = rule.nodes[0]
            continue
        own = pages.filter(pl.col("site") == rule.site)
        block = blocks(coordinate(own, rule.along, rule.period_bytes), rule.start, rule.end, len(rule.nodes))
        rows = own["row"].to_numpy()[block >= 0]
        turns = need.pages[rows] % len(rule.nodes) if rule.interleaved else block[block >= 0]
        homes[rows] = np.array(rule.nodes)[turns]
    return homes


def named(nodes: Sequence[int]) -> str:
    in_a_row = list(nodes) == list(range(nodes[0], nodes[0] + len(nodes)))
    return f"{nodes[0]}-{nodes[-1]}" if in_a_row else ", ".join(map(str, nodes))


def in_words(
    along: str, start: float, end: float, nodes: Sequence[int], period_bytes: int | None, several: bool
) -> str:
    """`nodes` are as Linux numbers them."""
    where = f"on node {nodes[0]}" if len(nodes) == 1 else f"in {len(nodes)} equal blocks on nodes {named(nodes)}"
    whole = (
        f"every {binary(period_bytes)}"
        if period_bytes
        else "its allocations, in the order made,"
        if along == "position"
        else ""
    )
    whole = whole or ("each allocation" if several else "")
    if (start, end) == (0, 1):
        return f"{whole or 'all'} {where}" if whole or len(nodes) == 1 else where.removeprefix("in ")
    ends = [percent(share) if end - start > 0.03 else f"{round(100 * share, 2):g}%" for share in (start, end)]
    return f"{ends[0]} to {ends[1]} {f'of {whole} ' * bool(whole)}{where}"
