"""A recording's large files, as arrays. They are read in batches, so memory follows the pages."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hpcsift.core.arrays import Bools, Ints
from hpcsift.core.compute import progress
from hpcsift.core.errors import InputError
from hpcsift.numa.measurements import MAX_CELLS
from hpcsift.numa.plan import MAX_THREADS
from hpcsift.numa.record.layout import ADDRESS_BITS, PAGE_BITS, Header

_BLOCK_PAGES = 64
_BLOCK = np.dtype([("column", "i8"), ("", "V8"), ("first_page", "i8"), ("", "V40"), ("cells", "i8", _BLOCK_PAGES)])
_ALLOCATION = np.dtype(
    [("ready", "u8"), ("", "V8"), ("base", "u8"), ("size", "u8"), ("stack", "u4"), ("layer", "u2"), ("thread", "u2")]
)
_ACCESS = np.dtype([("address", "i8"), ("ready", "u4")])
_TOUCHES, _SERIAL, _FIRST_THREAD = 1, 2, 3
_NEXT_SHIFT, _ORDER_SHIFT, _THREAD_MASK = 13, 27, 0x1FFF
# Of one thread to one page: days of doing nothing else.
_MOST_ACCESSES = 2**48
_BATCH_BYTES = 24 * 2**20


def _batches(path: Path, record: np.dtype[Any], mark: str) -> Iterator[Any]:
    """The records whose `mark` was written. A kill may leave some between them that were only begun."""
    if path.is_file():
        with path.open("rb") as file:
            while len(batch := np.fromfile(file, record, _BATCH_BYTES // record.itemsize)):
                yield batch if batch[mark].all() else batch[batch[mark] != 0]


def _damaged(path: Path) -> InputError:
    return InputError("is damaged, or its program is still running. Record again, or wait.", path)


def _blocks(part: Path, header: Header) -> Iterator[Any]:
    if header.threads > MAX_THREADS:
        raise _damaged(part / "header")
    for blocks in _batches(part / "counts", _BLOCK, "column"):
        columns, pages = blocks["column"], blocks["first_page"]
        wrong = (columns < 0) | (columns >= _FIRST_THREAD + header.threads) | (pages >> (63 - PAGE_BITS) != 0)
        counted = blocks["cells"][columns != _TOUCHES]
        if wrong.any() or (blocks["cells"] < 0).any() or counted.max(initial=0) > _MOST_ACCESSES:
            raise _damaged(part / "counts")
        yield blocks


def _cells(blocks: Any, page_size: int) -> tuple[Ints, Ints, Ints]:
    """Page, thread and value of those that are not zero."""
    block, place = np.nonzero(blocks["cells"])
    pages = (blocks["first_page"][block] + place) // max(1, page_size >> PAGE_BITS)
    return pages, np.maximum(blocks["column"][block] - _FIRST_THREAD, 0), blocks["cells"][block, place]


def totals(part: Path, header: Header) -> Ints:
    """Each thread's accesses."""
    found = np.zeros(min(header.threads, MAX_THREADS), np.int64)
    for blocks in _blocks(part, header):
        counted = blocks[blocks["column"] != _TOUCHES]
        np.add.at(found, np.maximum(counted["column"] - _FIRST_THREAD, 0), counted["cells"].sum(axis=1))
    return found


def counts(part: Path, header: Header, page_size: int, parallel_only: bool) -> tuple[Ints, Ints]:
    """The pages, and their accesses as [page, thread]."""

    def batches() -> Iterator[tuple[Ints, Ints, Ints]]:
        least = _FIRST_THREAD if parallel_only else _SERIAL
        return (_cells(blocks[blocks["column"] >= least], page_size) for blocks in _blocks(part, header))

    seen = pl.Series(dtype=pl.Int64)
    for own, _, _ in batches():
        seen = pl.concat([seen, pl.Series(own)]).unique()
        if len(seen) * header.threads > MAX_CELLS:
            raise InputError(f"has over {MAX_CELLS:,} pages times threads, the limit. Raise --page-size.", part)
    pages = seen.sort().to_numpy()
    table = np.zeros((len(pages), header.threads), np.int64)
    for own, threads, values in batches():
        # A program that is still running has touched more pages since the first pass.
        rows = np.minimum(np.searchsorted(pages, own), len(pages) - 1)
        np.add.at(table, (rows, threads), values * (pages[rows] == own))
    return pages, table


def touchers(part: Path, header: Header, pages: Ints, page_size: int) -> tuple[Ints, Ints]:
    """The thread that touched each page first, and the first once the threads had started."""
    found = [_cells(blocks[blocks["column"] == _TOUCHES], page_size) for blocks in _blocks(part, header)]
    cell = pl.col("cell")
    first, later = cell & _THREAD_MASK, cell // 2**_NEXT_SHIFT & _THREAD_MASK
    touches = (
        pl.concat(pl.DataFrame({"page": own, "cell": cells}) for own, _, cells in found)
        .sort(cell // 2**_ORDER_SHIFT)
        .select("page", first=first, later=pl.when(later > 0).then(later))
        .group_by("page")
        .agg(pl.first("first"), pl.col("later").drop_nulls().first())
    )
    wanted = pl.DataFrame({"page": pages // max(1, 2**PAGE_BITS // page_size)})
    rows = wanted.join(touches, "page", "left", maintain_order="left").with_columns(pl.col("first").fill_null(1))
    threads = rows.select("first", pl.col("later").fill_null(pl.col("first"))).to_numpy() - 1
    if ((threads < 0) | (threads >= header.threads)).any():
        raise _damaged(part / "counts")
    return threads[:, 0].copy(), threads[:, 1].copy()


def accesses(part: Path, header: Header) -> Iterator[tuple[Ints, Ints, Bools]]:
    """Threads, addresses and writes, in the order in which they happened."""
    path, done = part / "accesses", 0
    with progress.task("Replaying accesses", path.stat().st_size if path.is_file() else 0) as reach:
        for batch in filter(len, _batches(path, _ACCESS, "ready")):
            if batch["ready"].max() > header.threads:
                raise _damaged(path)
            yield batch["ready"].astype(np.int64) - 1, batch["address"] & (2**63 - 1), batch["address"] < 0
            reach(done := done + batch.nbytes)


def allocations(part: Path) -> Any:
    """In the order in which they were made."""
    made = np.concatenate([np.zeros(0, _ALLOCATION), *_batches(part / "allocations", _ALLOCATION, "ready")])
    if ((made["base"] | made["size"]) >> np.uint64(ADDRESS_BITS)).any() or (made["layer"] >= 2**15 - 1).any():
        raise _damaged(part / "allocations")
    return made
