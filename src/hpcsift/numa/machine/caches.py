"""Two levels of private cache for each thread, with least-recently-used sets and invalidation on writes."""

from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Bools, Ints
from hpcsift.core.compute import memory
from hpcsift.core.compute.kernel import inlined, kernel
from hpcsift.core.errors import InputError, UsageError, check_range
from hpcsift.core.units import Quantity, parse_size

_EMPTY = -1
# Lines in the caches of all threads together: 1 GiB.
MAX_LINES = 2**27
# Recently written lines that no other thread holds. Writing one again needs no search of the others' caches.
_OWNERS = 2**16


@dataclass(frozen=True)
class Geometry:
    """By default the publication's."""

    l1_sets: int = 128
    l1_ways: int = 2
    l2_sets: int = 2048
    l2_ways: int = 4
    line: int = 64

    @classmethod
    def of(cls, l1: Quantity, l1_ways: int, l2: Quantity, l2_ways: int, line_size: Quantity) -> "Geometry":
        line = power_of_two(parse_size(line_size, "--line-size"), "--line-size", 4)
        sets = []
        for flag, size, ways in (("--l1", l1, l1_ways), ("--l2", l2, l2_ways)):
            check_range(f"{flag}-ways", ways, 1, 64)
            sets.append(
                power_of_two(parse_size(size, flag) / (ways * line), f"{flag} over its ways and the line size", 1)
            )
        return cls(sets[0], l1_ways, sets[1], l2_ways, line)

    @property
    def l2_bytes(self) -> int:
        return self.l2_sets * self.l2_ways * self.line


def power_of_two(value: float, what: str, least: int) -> int:
    if not least <= value <= 2**40 or value != 2 ** (int(value).bit_length() - 1):
        raise UsageError(f"{what} must be a power of two from {least:,}, not {value:,g}.")
    return int(value)


class Caches:
    """They start empty, stay warm from one batch of accesses to the next, and grow as threads appear."""

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        # [set, thread, way], the most recent way first: what a write has to search lies together.
        self._l1 = np.empty((geometry.l1_sets, 0, geometry.l1_ways), np.int64)
        self._l2 = np.empty((geometry.l2_sets, 0, geometry.l2_ways), np.int64)
        self._owners = np.full((_OWNERS, 2), _EMPTY, np.int64)
        self.l1_misses = 0

    def misses(self, threads: Ints, writes: Bools, addresses: Ints) -> Bools:
        """Which of these accesses miss both levels. Threads are uint16, and addresses int64 from 0."""
        missed = np.zeros(len(threads), np.bool_)
        if (added := int(threads.max(initial=0)) + 1 - self._l1.shape[1]) > 0:
            each = sum(len(level) * level.shape[2] for level in (self._l1, self._l2))
            lines = each * (int(threads.max()) + 1)
            if lines - each > MAX_LINES or each > MAX_LINES:
                raise InputError(
                    f"the caches would hold over {MAX_LINES:,} lines. Lower --l2, or use --events accesses."
                )
            # Growing copies them.
            memory.check(16 * lines, f"{lines:,} lines of cache", remedy="Lower --l2")
            grown = (
                np.pad(level, ((0, 0), (0, added), (0, 0)), constant_values=_EMPTY) for level in (self._l1, self._l2)
            )
            self._l1, self._l2 = grown
        shift = self._geometry.line.bit_length() - 1
        self.l1_misses += _simulate(threads, writes, addresses, shift, self._l1, self._l2, self._owners, missed)
        return missed


@kernel
def _simulate(
    threads: Ints, writes: Bools, addresses: Ints, shift: int, l1: Ints, l2: Ints, owners: Ints, missed: Bools
) -> int:
    """L2 is looked up only on a miss in L1, and what it evicts stays in L1. Returns the misses in L1."""
    l1_misses = 0
    for row in range(len(addresses)):
        line, thread = addresses[row] >> shift, threads[row]
        slot = np.uint64(line & (_OWNERS - 1))
        if writes[row] & ((owners[slot, 0] != line) | (owners[slot, 1] != thread)):
            for level in (l1, l2):
                if owners[slot, 0] == line:
                    _remove(level, line, owners[slot, 1])
                else:
                    _invalidate(level, line, thread)
            owners[slot, 0], owners[slot, 1] = line, thread
        if not _touch(l1, line, thread):
            l1_misses += 1
            missed[row] = not _touch(l2, line, thread)
            if owners[slot, 0] == line and owners[slot, 1] != thread:
                owners[slot, 0] = _EMPTY
    return l1_misses


@inlined
def _touch(level: Ints, line: int, thread: int) -> bool:
    """Move the line to the front of its set, and say whether it was there."""
    index = np.uint64(line & (len(level) - 1))
    moving, way = line, 0
    held = level[index, thread, 0]
    while held != line and way < level.shape[2] - 1:
        level[index, thread, np.uint64(way)], moving = moving, held
        way += 1
        held = level[index, thread, np.uint64(way)]
    level[index, thread, np.uint64(way)] = moving
    return bool(held == line)


@kernel
def _invalidate(level: Ints, line: int, writer: int) -> None:
    """Take the line from all other threads. Counting its copies first is done in SIMD, and mostly finds none."""
    ways = level.shape[2]
    cells = level[line & (len(level) - 1)].reshape(-1)
    copies = 0
    for at in range(len(cells)):
        copies += cells[at] == line
    for at in range(writer * ways, (writer + 1) * ways):
        copies -= cells[at] == line
    thread = 0
    while copies:
        copies -= thread != writer and _remove(level, line, thread)
        thread += 1


@inlined
def _remove(level: Ints, line: int, thread: int) -> bool:
    """The ways behind the line move up, so the empty one is the next to be used."""
    index, own, last = np.uint64(line & (len(level) - 1)), np.uint64(thread), level.shape[2] - 1
    for way in range(last + 1):
        if level[index, own, way] == line:
            for behind in range(way, last):
                level[index, own, behind] = level[index, own, behind + 1]
            level[index, own, last] = _EMPTY
            return True
    return False
