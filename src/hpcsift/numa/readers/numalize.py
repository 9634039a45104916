"""Numalize's `page.csv`: a table of counts in which each page also names its allocation."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from hpcsift.core.files.formats import Head
from hpcsift.core.tables.sources import open_table
from hpcsift.core.tables.table import LINE, Kind
from hpcsift.numa.measurements import PageCounts
from hpcsift.numa.placing.features import REGION_GAP
from hpcsift.numa.readers import table as counts_table
from hpcsift.numa.readers.integers import Integers
from hpcsift.numa.readers.request import Request

_PAGE_BYTES = 4096


def sniff(head: Head) -> bool:
    return all(name in head.text[:100_000].lower() for name in ("alloc.location", "structure.name"))


def read(path: Path, request: Request) -> PageCounts:
    """The table tells no sizes, so an allocation is a run of pages with the same site."""
    trace = counts_table.read(path, request)
    table = open_table(path, request.hints)
    page = table.named("page.address")
    labels = {"place": (table.named("alloc.location"), Kind.LABEL), "name": (table.named("structure.name"), Kind.LABEL)}
    rows = table.read({"page": (page, Kind.RAW), **labels})
    rows = rows.with_columns(page=Integers(table, page).of(rows["page"], rows[LINE]))
    place, name = pl.col("place"), pl.col("name")
    site = pl.when(place.str.contains(r":[1-9]\d*$")).then(place.str.extract(r"([^/]*)$")).otherwise(name)
    rows = rows.filter(pl.col("page") < 2**51, site != "unknown.name", ~name.fill_null("").str.starts_with("Stack"))
    rows = rows.select(pl.col("page").cast(pl.Int64), site=site).sort("page")
    starts = (pl.col("page").diff() > REGION_GAP) | (pl.col("site") != pl.col("site").shift())
    runs = rows.group_by(starts.fill_null(True).cum_sum().alias("run"), maintain_order=True).agg(
        pl.first("site"),
        base=pl.min("page") * _PAGE_BYTES,
        size=(pl.max("page") - pl.min("page") + 1) * _PAGE_BYTES,
    )
    if runs.is_empty():
        return trace
    return replace(trace, allocations=runs.select(pl.lit("heap").alias("kind"), "site", "base", "size"))
