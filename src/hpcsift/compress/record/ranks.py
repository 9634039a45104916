"""One rank's folder. A file that a kill cut short is read up to there."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hpcsift.compress.coding.chunks import CHUNK_BYTES
from hpcsift.compress.record.callers import Caller, read_callers
from hpcsift.compress.record.layout import VERSION, damaged, newer, size_of
from hpcsift.core.arrays import Array

MAX_RANKS = 1_000_000
# Keeps every sum within 64 bits.
_MAX_COUNT = 2**56

# As the C library in native/ writes them.
MAGIC = b"HSFR"
UNKNOWN_PEER = -1
STATE = np.dtype(
    [("magic", "S4"), ("version", "<u4"), ("rank", "<u4"), ("ranks", "<u4")]
    + [(name, "<u8") for name in ("finished", "elapsed_ns", "in_mpi_ns", "one_sided", "lost")]
)
_STREAM = [("site", "<u2"), ("value_type", "u1"), ("size_class", "u1")]
TOTAL = np.dtype([("bytes", "<u8"), ("peer", "<i4"), *_STREAM, ("messages", "<u8")])
SLOT = np.dtype([("message_bytes", "<u8"), ("length", "<u4"), *_STREAM])
MESSAGE = np.dtype(
    [(name, "<u8") for name in ("time_ns", "in_mpi_ns", "bytes")]
    + [("peer", "<i4"), ("value_type", "<u2"), ("site", "<u2")]
)

_WIDTHS = {"u": (1, 2, 4, 8), "i": (1, 2, 4, 8), "f": (4, 8), "c": (8, 16)}
DTYPES: dict[int, np.dtype[Any]] = {
    32 * number + width: np.dtype(f"{kind}{width}")
    for number, (kind, widths) in enumerate(_WIDTHS.items())
    for width in widths
}


class Slot(NamedTuple):
    site: int
    value_type: int
    size_class: int
    message_bytes: int
    offset: int
    length: int


@dataclass(frozen=True)
class RankFiles:
    folder: Path
    state: np.void
    host: str
    callers: dict[int, Caller]

    def totals(self) -> Array:
        records = self._records("totals", TOTAL, STATE.itemsize, "messages")
        # A kill between the two updates leaves one message's bytes too many.
        most = (records["messages"] + 1.0) * 2.0 ** records["size_class"]
        if (records["messages"] > _MAX_COUNT).any() or (records["bytes"] > most).any():
            raise damaged(self.folder / "totals")
        return records

    def messages(self) -> Array:
        return self._records("messages", MESSAGE, 0, "site")

    def slots(self) -> Iterator[Slot]:
        path = self.folder / "samples"
        size, start = size_of(path), 0
        with path.open("rb") as file:
            while start + SLOT.itemsize <= size:
                file.seek(start)
                total, length, site, kind, power = np.frombuffer(file.read(SLOT.itemsize), SLOT).item()
                start += SLOT.itemsize
                if not length or start + length > size:
                    return
                room = min(2**power, CHUNK_BYTES)
                if kind not in DTYPES or length > min(room, total) or length % DTYPES[kind].itemsize:
                    raise damaged(path)
                yield Slot(site, kind, power, total, start, length)
                start += room

    def _records(self, name: str, dtype: np.dtype[Any], start: int, last_written: str) -> Array:
        path = self.folder / name
        records = np.fromfile(path, dtype, (size_of(path) - start) // dtype.itemsize, offset=start)
        records = records.compress(records[last_written] != 0)
        known = (records["peer"] >= UNKNOWN_PEER) & (records["peer"] < int(self.state["ranks"]))
        if not (known & np.isin(records["value_type"], list(DTYPES)) & (records["bytes"] < _MAX_COUNT)).all():
            raise damaged(path)
        return records


def opened(folder: Path, rank: int) -> RankFiles | None:
    """None for a rank that ended before it had begun its files."""
    path = folder / "totals"
    if not path.is_file() or size_of(path) < STATE.itemsize or not (state := np.fromfile(path, STATE, 1)[0])["magic"]:
        return None
    if state["magic"] == MAGIC and state["version"] > VERSION:
        raise newer(int(state["version"]), path)
    if state["magic"] != MAGIC or not rank == state["rank"] < state["ranks"] <= MAX_RANKS:
        raise damaged(path)
    return RankFiles(folder, state, *read_callers(folder))
