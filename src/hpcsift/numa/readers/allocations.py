"""The table of allocations: where each lies and which line of the source made it."""

from pathlib import Path

import polars as pl

from hpcsift.core.errors import Notice
from hpcsift.core.files.opening import beside, uncompressed_name
from hpcsift.core.tables.columns import Hints
from hpcsift.core.tables.sources import open_table
from hpcsift.core.tables.table import LINE, Kind
from hpcsift.numa.readers.integers import Integers


def table_beside(trace: Path) -> Path | None:
    """`X.alloc.csv` for `X.parquet`, `X.csv` or `X.pages.csv`, compressed or not."""
    plain = uncompressed_name(trace)
    return beside(plain.with_name(plain.stem.removesuffix(".pages") + plain.suffix), ".alloc.csv")


def read(path: Path, decimal: str | None, encoding: str | None) -> tuple[pl.DataFrame, list[Notice]]:
    table = open_table(path, Hints(decimal=decimal, encoding=encoding))
    roles = {"base": "base address addr start", "size": "size bytes length", "site": "site location name symbol"}
    found = {role: table.find(role, synonyms) for role, synonyms in roles.items()}
    base, size, site = found.values()
    if base is None or size is None or site is None:
        raise table.error(f"a table of allocations needs the columns base, size and site (found: {table.titles()}).")
    wanted = {"base": (base, Kind.RAW), "size": (size, Kind.NUMBER), "site": (site, Kind.LABEL)}
    kind = table.find("kind", "kind type")
    rows = table.read(wanted | ({"kind": (kind, Kind.LABEL)} if kind else {}))
    rows = table.complete(rows.with_columns(base=Integers(table, base).of(rows["base"], rows[LINE])), list(wanted))
    if (wrong := rows.filter((pl.col("size") < 0) | (pl.col("base") + pl.col("size") >= 2.0**63))).height:
        raise table.error("this allocation has a negative size, or ends outside the address space.", wrong[LINE][0])
    kinds = pl.col("kind").fill_null("heap").str.to_lowercase() if kind else pl.lit("heap")
    frame = rows.select(kinds.alias("kind"), "site", pl.col("base", "size").cast(pl.Int64))
    return frame.filter(pl.col("size") > 0), table.notices
