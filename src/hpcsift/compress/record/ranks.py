"""One rank's folder, as native/messages writes it. A file that a kill cut short is read up to there."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hpcsift.compress.coding.chunks import CHUNK_BYTES
from hpcsift.compress.record.callers import Caller, read_callers
from hpcsift.compress.record.layout import FORMAT, VERSION, damaged, size_of
from hpcsift.core.arrays import Array
from hpcsift.core.errors import check_version

# Several times the ranks of the largest jobs.
MAX_RANKS = 1_000_000
# Keeps every sum within 64 bits.
_MAX_COUNT = 2**56
_CORE_WAIT_PREFIX = "core-wait-"

MAGIC = b"HSFR"
UNKNOWN_PEER = -1
# The head of `totals`.
STATE = np.dtype(
    [
        ("magic", "S4"),
        ("version", "<u4"),
        ("rank", "<u4"),
        ("ranks", "<u4"),
        ("finished", "<u8"),
        ("elapsed_ns", "<u8"),
        ("in_mpi_ns", "<u8"),
        ("one_sided", "<u8"),
        ("lost", "<u8"),
    ]
)
_STREAM = [("site", "<u2"), ("value_type", "u1"), ("size_class", "u1")]
# The records of `totals`, and the head of each slot of `samples`.
TOTAL = np.dtype([("bytes", "<u8"), ("peer", "<i4"), *_STREAM, ("messages", "<u8")])
SLOT = np.dtype([("message_bytes", "<u8"), ("length", "<u4"), *_STREAM])
# The records of `messages`.
MESSAGE = np.dtype(
    [
        ("time_ns", "<u8"),
        ("in_mpi_ns", "<u8"),
        ("bytes", "<u8"),
        ("peer", "<i4"),
        ("value_type", "<u2"),
        ("site", "<u2"),
    ]
)

# A value type is its kind times 32 plus its width in bytes.
_KINDS = {"u": 0, "i": 1, "f": 2, "c": 3}
_VALUES = [np.dtype(name) for name in ("u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f4", "f8", "c8", "c16")]
DTYPES: dict[int, np.dtype[Any]] = {32 * _KINDS[dtype.kind] + dtype.itemsize: dtype for dtype in _VALUES}


class Slot(NamedTuple):
    """Where a sample lies in the file, and what it was taken from."""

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

    def core_wait_share(self) -> float:
        """How much of its time the rank waited for a core. native/messages/core_wait.c notes that in percent."""
        endings = [note.name.removeprefix(_CORE_WAIT_PREFIX) for note in self.folder.glob(f"{_CORE_WAIT_PREFIX}*")]
        percents = [int(ending) for ending in endings if ending.isdecimal()]
        return min(max(percents, default=0) / 100, 1.0)

    def totals(self) -> Array:
        records = self._records("totals", TOTAL, STATE.itemsize, last_written="messages")
        # A kill between the two updates leaves one message's bytes too many.
        most_bytes = (records["messages"] + 1.0) * 2.0 ** records["size_class"]
        if (records["messages"] > _MAX_COUNT).any() or (records["bytes"] > most_bytes).any():
            raise damaged(self.folder / "totals")
        return records

    def messages(self) -> Array:
        """In the order in which their calls began. Those of several threads are written as the calls end."""
        records = self._records("messages", MESSAGE, 0, last_written="site")
        return records.take(np.argsort(records["time_ns"], kind="stable"))

    def slots(self) -> Iterator[Slot]:
        path = self.folder / "samples"
        size = size_of(path)
        offset = 0
        with path.open("rb") as file:
            while offset + SLOT.itemsize <= size:
                file.seek(offset)
                head = np.frombuffer(file.read(SLOT.itemsize), SLOT)
                message_bytes, length, site, value_type, size_class = head.item()
                offset += SLOT.itemsize
                if not length or offset + length > size:
                    return
                room = min(2**size_class, CHUNK_BYTES)
                if value_type not in DTYPES or length % DTYPES[value_type].itemsize:
                    raise damaged(path)
                if length > room or length > message_bytes:
                    raise damaged(path)
                yield Slot(site, value_type, size_class, message_bytes, offset, length)
                offset += room

    def _records(self, name: str, dtype: np.dtype[Any], offset: int, last_written: str) -> Array:
        """A record whose field `last_written` is still 0 does not count."""
        path = self.folder / name
        count = (size_of(path) - offset) // dtype.itemsize
        records = np.fromfile(path, dtype, count, offset=offset)
        records = records.compress(records[last_written] != 0)
        has_peer = (records["peer"] >= UNKNOWN_PEER) & (records["peer"] < int(self.state["ranks"]))
        has_type = np.isin(records["value_type"], list(DTYPES))
        if not (has_peer & has_type & (records["bytes"] < _MAX_COUNT)).all():
            raise damaged(path)
        return records


def opened(folder: Path, rank: int) -> RankFiles | None:
    """None for a rank that ended before it had begun its files, or that found no room for them."""
    path = folder / "totals"
    if not path.is_file() or size_of(path) < STATE.itemsize:
        return None
    state = np.fromfile(path, STATE, 1)[0]
    if not state["magic"]:
        return None
    if state["magic"] != MAGIC:
        raise damaged(path)
    check_version(int(state["version"]), FORMAT, VERSION, path)
    if not rank == state["rank"] < state["ranks"] <= MAX_RANKS:
        raise damaged(path)
    host, callers = read_callers(folder)
    return RankFiles(folder, state, host, callers)
