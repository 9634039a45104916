"""From accesses in the order in which they happened to counts per page and thread. Memory follows the pages."""

import numpy as np
import polars as pl

from hpcsift.core.arrays import Bools, Ints
from hpcsift.core.errors import InputError, Notice
from hpcsift.numa.caches import Caches
from hpcsift.numa.counts import MAX_CELLS, MAX_THREADS, PageCounts
from hpcsift.numa.readers.request import Request

_MOST_PARTS = 16


class Tally:
    def __init__(self, origin: str, request: Request, simulate: bool) -> None:
        self._origin, self._request = origin, request
        self._caches = Caches(request.geometry) if simulate else None
        self._started = request.phase == "all"
        self._counts: list[pl.DataFrame] = []
        self._firsts: list[pl.DataFrame] = []
        self.names = pl.Series(dtype=pl.String)  # of the threads, as they appeared

    def add(self, names: pl.Series, addresses: Ints, writes: Bools, weights: Ints | None = None) -> None:
        threads = self._numbered(names)
        pages = addresses >> (self._request.page_size.bit_length() - 1)
        rows = pl.DataFrame({"page": pages, "thread": threads})
        self._firsts.append(rows.unique("page", keep="first"))
        kept = self._caches.misses(threads, writes, addresses) if self._caches else np.ones(len(pages), bool)
        if not self._started:
            self._started = bool(threads.any())
            kept[: np.argmax(threads > 0) if self._started else None] = False
        rows = rows.with_columns(count=pl.lit(1, pl.Int64) if weights is None else weights).filter(kept)
        self._counts.append(rows.group_by("page", "thread").sum())
        if len(self._counts) > _MOST_PARTS:
            self._compact()

    def _numbered(self, names: pl.Series) -> Ints:
        seen = names.unique(maintain_order=True)
        labels = seen.cast(pl.String)
        self.names = pl.concat([self.names, labels]).unique(maintain_order=True)
        if len(self.names) > MAX_THREADS:
            raise InputError(f"has more than {MAX_THREADS:,} threads, which is the limit.", self._origin)
        numbers = labels.cast(pl.Enum(self.names)).to_physical().cast(pl.UInt16)
        return names.replace_strict(seen, numbers).to_numpy()

    def _compact(self) -> None:
        self._counts = [pl.concat(self._counts).group_by("page", "thread").sum()]
        self._firsts = [pl.concat(self._firsts).unique("page", keep="first")]
        if self._firsts[0].height * len(self.names) > MAX_CELLS:
            raise InputError(f"has over {MAX_CELLS:,} pages times threads, the limit. Raise --page-size.", self._origin)

    def finish(self, notices: list[Notice], knows_first: bool = True, by_node: bool = False) -> PageCounts:
        if not self._counts:
            raise InputError("holds no accesses.", self._origin)
        if not self._started:
            raise InputError("only one thread ever runs, so there is no parallel phase.", self._origin)
        self._compact()
        rows, place = self._counts[0].filter(pl.col("count") > 0), thread_order(self.names)
        if rows.is_empty():
            raise InputError("holds no events. Try --events accesses or --phase all.", self._origin)
        pages, index = np.unique(rows["page"].to_numpy(), return_inverse=True)
        counts = np.zeros((len(pages), place.max() + 1), np.int64)
        np.add.at(counts, (index, place[rows["thread"].to_numpy()]), rows["count"].to_numpy())
        firsts = self._firsts[0].sort("page")
        first = place[firsts["thread"].to_numpy()[np.searchsorted(firsts["page"].to_numpy(), pages)]]
        events = "misses" if self._caches else "accesses"
        size = self._request.page_size
        return PageCounts(
            self._origin, pages, counts, first if knows_first else None, size, events, by_node, None, notices
        )


def thread_order(names: pl.Series) -> Ints:
    """Each thread's number. Numbers that count from 0 are kept; other ids go by size, and words by appearance."""
    numbers = names.str.extract(r"^\D*([0-9]{1,18})(?:[.,]0+)?$").cast(pl.Int64)
    if numbers.null_count() or numbers.n_unique() < len(names):
        return np.arange(len(names))
    values = numbers.to_numpy()
    dense = values.min() == 0 and values.max() < min(MAX_THREADS, 2 * len(values))
    return values if dense else np.argsort(np.argsort(values))
