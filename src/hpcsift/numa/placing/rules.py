"""What a rule does to pages, and how a person would say it."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from hpcsift.core.arrays import Bools, Floats, Ints
from hpcsift.core.words import binary, listing, percent, shorten
from hpcsift.numa.machine.settings import HUGE_PAGE_BYTES
from hpcsift.numa.placing.demand import Demand
from hpcsift.numa.placing.granularity import EVERYTHING
from hpcsift.numa.plan import CALLED_FROM, Rule

# The ends of a range up to this wide are given to a hundredth of a percent, or they might read the same.
_NARROW_RANGE = 0.03
# A sentence should fit a screen.
_MOST_SITES_NAMED = 4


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
    """Each page's node. A page that no rule covers stays where it would be, as a small one if they split it."""
    homes = demand.first_touch(demand.huge.used & ~split_by(rules, pages, demand))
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
            homes[rows] = demand.interleaved(nodes)[rows]
        else:
            homes[rows] = nodes[block[covered]]
    return homes


def split_by(rules: Sequence[Rule], pages: pl.DataFrame, demand: Demand) -> Bools:
    """For each page of the trace, whether it lies in a huge page that the rules split."""
    huge = demand.huge
    split = np.zeros_like(huge.used)
    if not huge.used.any():
        return split
    for rule in rules:
        site_pages = pages.filter(is_under(rule))
        rows = site_pages["row"].to_numpy()
        split[rows] |= splits(rule, site_pages, demand)
    # Several sites may share a huge page.
    return np.isin(huge.numbers, huge.numbers[split])


def splits(rule: Rule, site_pages: pl.DataFrame, demand: Demand) -> Bools:
    """For each of a site's pages, whether an edge of the rule's blocks falls inside its huge page.

    Linux keeps each block as a mapping of its own, and a huge page must lie within one mapping.
    """
    rows = site_pages["row"].to_numpy()
    page_size = demand.trace.page_size
    into_huge_page = demand.pages[rows] * page_size % HUGE_PAGE_BYTES
    first_byte = site_pages["byte"].to_numpy() - into_huge_page
    last_byte = first_byte + HUGE_PAGE_BYTES - page_size
    has_edge = _edges_before(first_byte, rule, site_pages) != _edges_before(last_byte, rule, site_pages)
    is_split: Bools = has_edge & demand.huge.used[rows]
    return is_split


def _edges_before(byte: Floats, rule: Rule, site_pages: pl.DataFrame) -> Floats:
    """How many edges of blocks lie before a byte of each page's allocation. The coordinate repeats past its ends."""
    places = byte / (rule.period_bytes or site_pages["size"].to_numpy())
    if rule.along == "position":
        places = (site_pages["order"].to_numpy() + places) / site_pages["allocations"].to_numpy()
    block_count = 1 if rule.interleaved else len(rule.nodes)
    edges = np.linspace(rule.start, rule.end, block_count + 1)
    repeats, within = np.divmod(places, 1)
    before: Floats = repeats * len(edges) + np.searchsorted(edges, within, "right")
    return before


def site_names(sites: Iterable[str]) -> str:
    return listing([f"`{shorten(site)}`" for site in sites], _MOST_SITES_NAMED)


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
        part = f"the part from {_range_in_words(start, end)}"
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
