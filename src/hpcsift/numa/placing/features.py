"""Describing a page by what stays the same from run to run: its allocation site, and its place there."""

import numpy as np
import polars as pl

from hpcsift.core.arrays import Ints
from hpcsift.numa.measurements import PageCounts

# Kinds that hold other allocations, or that no rule can name: pages in them stay with first touch.
_UNNAMED = ("segment", "stack")
# With no table of allocations, pages this close together are one region.
REGION_GAP = 16


def features(trace: PageCounts) -> pl.DataFrame:
    """A row for each page that has a site, with its `row` in the trace.

    `byte` is the middle of the page's part of its allocation, `offset` that over the allocation's size, and `position`
    its share of the way through all of the site's allocations. A page goes to the site that fills most of it.
    """
    size = trace.page_size
    table = regions(trace.pages, size) if trace.allocations is None else trace.allocations
    table = table.filter(~pl.col("kind").is_in(_UNNAMED)).with_columns(
        order=pl.int_range(pl.len()).over("site"), allocations=pl.len().over("site"), bytes=pl.sum("size").over("site")
    )
    base, end = table["base"].to_numpy(), (table["base"] + table["size"]).to_numpy()
    low, high = np.searchsorted(trace.pages, base // size), np.searchsorted(trace.pages, (end - 1) // size, "right")
    start = pl.max_horizontal(pl.col("page") * size, "base") - pl.col("base")
    stop = pl.min_horizontal((pl.col("page") + 1) * size - pl.col("base"), "size")
    pieces = table.with_columns(row=pl.int_ranges(pl.Series(low), pl.Series(high))).filter(low < high).explode("row")
    pieces = pieces.with_columns(page=trace.pages[pieces["row"].to_numpy()])
    pieces = pieces.with_columns(filled=stop - start, byte=(start + stop) / 2).with_columns(
        offset=pl.col("byte") / pl.col("size")
    )
    return (
        pieces.with_columns(
            position=(pl.col("order") + pl.col("offset")) / pl.col("allocations"),
            share=pl.sum("filled").over("row", "site"),
        )
        .sort("row", "share", "site", "filled", "order")
        .unique("row", keep="last", maintain_order=True)
        .select("row", "site", "byte", "offset", "position", "size", "order", "allocations", "bytes")
    )


def regions(pages: Ints, size: int) -> pl.DataFrame:
    breaks = np.flatnonzero(np.diff(pages) > REGION_GAP)
    first, last = pages[np.append(0, breaks + 1)], pages[np.append(breaks, -1)]
    names = [f"region {page * size:#x}" for page in first.tolist()]
    return pl.DataFrame({"kind": "region", "site": names, "base": first * size, "size": (last - first + 1) * size})
