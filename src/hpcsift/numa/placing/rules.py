"""What a rule does to pages, and how a person would say it."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.words import binary, percent
from hpcsift.numa.placing.demand import Demand
from hpcsift.numa.placing.granularity import EVERYTHING
from hpcsift.numa.plan import CALLED_FROM, Rule

# The ends of a range up to this wide are given to a hundredth of a percent, or they might read the same.
_NARROW_RANGE = 0.03


def coordinate(pages: pl.DataFrame, along: str, period_bytes: int | None) -> Floats:
    """Each page's place on a rule's coordinate, from 0 to 1."""
    if period_bytes:
        return (pages["byte"] % period_bytes / period_bytes).to_numpy()
    return pages[along].to_numpy()


def blocks(places: Floats, start: float, end: float, count: int) -> Ints:
    """Which of `count` equal blocks of the range each place is in, or -1 outside it."""
    inside = (places >= start) & ((places < end) | (end >= 1))
    share_of_range = (places - start) / (end - start)
    block = np.minimum((share_of_range * count).astype(int), count - 1)
    return np.where(inside, block, -1)


def is_under(rule: Rule) -> pl.Expr:
    """Whether the column `site` is the rule's, or one of its callers if that is a wrapper."""
    site = pl.col("site")
    # The positions of a caller's pages run through its own allocations only.
    if rule.along == "position":
        return site == rule.site
    return (site == rule.site) | site.str.starts_with(rule.site + CALLED_FROM)


def ruled_sites(rules: Sequence[Rule], sites: pl.Series) -> list[str]:
    """Those of `sites` that are under a rule, in the order of the rules."""
    distinct = pl.DataFrame({"site": sites.unique(maintain_order=True)})
    found: list[str] = []
    for rule in rules:
        found += distinct.filter(is_under(rule))["site"].to_list()
    return list(dict.fromkeys(found))


def apply(rules: Sequence[Rule], pages: pl.DataFrame, demand: Demand) -> Ints:
    """Each page's node. A page that no rule covers stays where it would be."""
    homes = demand.unplaced.copy()
    for rule in rules:
        if rule.site == EVERYTHING:
            homes[:] = rule.nodes[0]
            continue
        site_pages = pages.filter(is_under(rule))
        places = coordinate(site_pages, rule.along, rule.period_bytes)
        block = blocks(places, rule.start, rule.end, len(rule.nodes))
        covered = block >= 0
        rows = site_pages["row"].to_numpy()[covered]

        nodes = np.array(rule.nodes)
        if rule.interleaved:
            homes[rows] = nodes[demand.pages[rows] % len(nodes)]
        else:
            homes[rows] = nodes[block[covered]]
    return homes


def node_list(ids: Sequence[int]) -> str:
    """As `0-3`, or as `0, 2, 1`."""
    consecutive = range(ids[0], ids[0] + len(ids))
    if list(ids) == list(consecutive):
        return f"{ids[0]}-{ids[-1]}"
    return ", ".join(map(str, ids))


def in_words(
    along: str, start: float, end: float, ids: Sequence[int], period_bytes: int | None, allocations: int
) -> str:
    """A rule without its site. `ids` are its nodes as Linux numbers them, and the site made `allocations`."""
    whole = _whole_in_words(along, period_bytes, allocations)
    in_blocks = f"{len(ids)} equal blocks on nodes {node_list(ids)}"
    where = f"on node {ids[0]}" if len(ids) == 1 else f"in {in_blocks}"

    if (start, end) != (0, 1):
        part = _range_in_words(start, end)
        if whole:
            return f"{part} of {whole} {where}"
        return f"{part} {where}"
    if whole:
        return f"{whole} {where}"
    if len(ids) == 1:
        return f"all {where}"
    return in_blocks


def _whole_in_words(along: str, period_bytes: int | None, allocations: int) -> str:
    """What the coordinate runs through. A site's only allocation needs no words."""
    if period_bytes:
        return f"every {binary(period_bytes)}"
    if along == "position":
        return "its allocations, in the order made,"
    if allocations > 1:
        return "each allocation"
    return ""


def _range_in_words(start: float, end: float) -> str:
    if end - start > _NARROW_RANGE:
        return f"{percent(start)} to {percent(end)}"
    return f"{round(100 * start, 2):g}% to {round(100 * end, 2):g}%"
