"""What a rule does to pages, and how a person would say it."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.words import binary, percent
from hpcsift.numa.policies import Demand
from hpcsift.numa.result import Rule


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
        own = pages.filter(pl.col("site") == rule.site)
        block = blocks(coordinate(own, rule.along, rule.period_bytes), rule.start, rule.end, len(rule.nodes))
        homes[own["row"].to_numpy()[block >= 0]] = np.array(rule.nodes)[block[block >= 0]]
    return homes


def in_words(
    along: str, start: float, end: float, nodes: Sequence[int], period_bytes: int | None, several: bool
) -> str:
    if len(nodes) == 1:
        where = f"on node {nodes[0]}"
    elif list(nodes) == list(range(nodes[0], nodes[0] + len(nodes))):
        where = f"in {len(nodes)} equal blocks on nodes {nodes[0]}-{nodes[-1]}"
    else:
        where = f"in {len(nodes)} equal blocks on nodes {', '.join(map(str, nodes))}"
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
    return f"{percent(start)} to {percent(end)} {f'of {whole} ' * bool(whole)}{where}"
