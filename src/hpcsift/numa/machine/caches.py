"""Two levels of private cache for each thread, with least-recently-used sets and invalidation on writes.

A level is an array [set, thread, way] of line numbers, with the most recently used way first. So the sets of all
threads that a write must search lie together. The kernels index with np.uint64, which spares numba's test for a
negative index.
"""

from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Bools, Ints
from hpcsift.core.compute import memory
from hpcsift.core.compute.kernel import inlined, kernel
from hpcsift.core.errors import InputError, UsageError, check_range
from hpcsift.core.units import Quantity, parse_size

# Lines in the caches of all threads together: 1 GiB.
MAX_LINES = 2**27
# Far above any real cache or page.
_MOST_WAYS = 64
_MOST_BYTES = 2**40

_EMPTY = -1

# The table of owners remembers recently written lines that no other thread holds. Writing one again needs no search
# of the other threads' caches. It is direct-mapped, and each slot has a line and its owner.
_OWNER_SLOTS = 2**16
_LINE = 0
_OWNER = 1


@dataclass(frozen=True)
class Geometry:
    """The shape of each thread's caches, by default the publication's."""

    l1_sets: int = 128
    l1_ways: int = 2
    l2_sets: int = 2048
    l2_ways: int = 4
    line: int = 64

    @classmethod
    def of(cls, l1: Quantity, l1_ways: int, l2: Quantity, l2_ways: int, line_size: Quantity) -> "Geometry":
        line = power_of_two(parse_size(line_size, "--line-size"), "--line-size", 4)
        l1_sets = _sets("--l1", l1, l1_ways, line)
        l2_sets = _sets("--l2", l2, l2_ways, line)
        return cls(l1_sets, l1_ways, l2_sets, l2_ways, line)

    @property
    def lines(self) -> int:
        """How many both levels of one thread hold."""
        return self.l1_sets * self.l1_ways + self.l2_sets * self.l2_ways


def _sets(flag: str, size: Quantity, ways: int, line: int) -> int:
    check_range(f"{flag}-ways", ways, 1, _MOST_WAYS)
    sets = parse_size(size, flag) / (ways * line)
    return power_of_two(sets, f"{flag} over its ways and the line size", 1)


def power_of_two(value: float, what: str, least: int) -> int:
    """The value as an int, or a usage error that calls it `what`."""
    if not least <= value <= _MOST_BYTES or value != 2 ** (int(value).bit_length() - 1):
        raise UsageError(f"{what} must be a power of two from {least:,}, not {value:,g}.")
    return int(value)


class Caches:
    """They start empty, stay warm from one batch of accesses to the next, and grow as threads appear."""

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        self._l1 = np.empty((geometry.l1_sets, 0, geometry.l1_ways), np.int64)
        self._l2 = np.empty((geometry.l2_sets, 0, geometry.l2_ways), np.int64)
        self._owners = np.full((_OWNER_SLOTS, 2), _EMPTY, np.int64)

    def misses(self, threads: Ints, writes: Bools, addresses: Ints) -> Bools:
        """Which of these accesses miss both levels. Threads are uint16, and addresses int64 from 0."""
        self._grow_to(int(threads.max(initial=0)) + 1)
        line_bits = self._geometry.line.bit_length() - 1
        missed = np.zeros(len(threads), np.bool_)
        _simulate(threads, writes, addresses, line_bits, self._l1, self._l2, self._owners, missed)
        return missed

    def _grow_to(self, threads: int) -> None:
        added = threads - self._l1.shape[1]
        if added <= 0:
            return
        lines_each = self._geometry.lines
        lines = threads * lines_each
        # The last thread may pass the limit, unless it does so alone.
        if lines - lines_each > MAX_LINES or lines_each > MAX_LINES:
            raise InputError(f"the caches would hold over {MAX_LINES:,} lines. Lower --l2, or use --events accesses.")
        # A line takes 8 bytes, and growing copies them all.
        memory.check(2 * 8 * lines, f"{lines:,} lines of cache", remedy="Lower --l2")

        padding = ((0, 0), (0, added), (0, 0))
        self._l1 = np.pad(self._l1, padding, constant_values=_EMPTY)
        self._l2 = np.pad(self._l2, padding, constant_values=_EMPTY)


@kernel
def _simulate(
    threads: Ints, writes: Bools, addresses: Ints, line_bits: int, l1: Ints, l2: Ints, owners: Ints, missed: Bools
) -> None:
    """Run the accesses through the caches, and mark in `missed` those that miss both levels.

    L2 is looked up only on a miss in L1, and what it evicts stays in L1. A line that stands in the table of owners is
    in no other thread's caches.
    """
    for access in range(len(addresses)):
        line = addresses[access] >> line_bits
        thread = threads[access]
        slot = np.uint64(line & (_OWNER_SLOTS - 1))

        # `&` and `|` make one branch of the three, which is mostly not taken.
        lacks_ownership = (owners[slot, _LINE] != line) | (owners[slot, _OWNER] != thread)
        if writes[access] & lacks_ownership:
            for level in (l1, l2):
                if owners[slot, _LINE] == line:
                    _remove(level, line, owners[slot, _OWNER])
                else:
                    _invalidate(level, line, thread)
            owners[slot, _LINE] = line
            owners[slot, _OWNER] = thread

        if not _touch(l1, line, thread):
            missed[access] = not _touch(l2, line, thread)
            if owners[slot, _LINE] == line and owners[slot, _OWNER] != thread:
                # A second thread now holds the line.
                owners[slot, _LINE] = _EMPTY


@inlined
def _touch(level: Ints, line: int, thread: int) -> bool:
    """Move the line to the front of its set, and say whether it was there.

    Each way hands its line to the next, until the line's own old way is overwritten or the last line drops out.
    """
    cache_set = np.uint64(line & (len(level) - 1))
    last_way = level.shape[2] - 1
    incoming = line
    way = 0
    held = level[cache_set, thread, 0]
    while held != line and way < last_way:
        level[cache_set, thread, np.uint64(way)] = incoming
        incoming = held
        way += 1
        held = level[cache_set, thread, np.uint64(way)]
    level[cache_set, thread, np.uint64(way)] = incoming
    return bool(held == line)


@kernel
def _invalidate(level: Ints, line: int, writer: int) -> None:
    """Take the line from all other threads. Counting its copies first is vectorised, and mostly finds none."""
    ways = level.shape[2]
    all_ways = level[line & (len(level) - 1)].reshape(-1)
    copies = 0
    for way in range(len(all_ways)):
        copies += all_ways[way] == line
    for way in range(writer * ways, (writer + 1) * ways):
        copies -= all_ways[way] == line

    thread = 0
    while copies > 0:
        if thread != writer and _remove(level, line, thread):
            copies -= 1
        thread += 1


@inlined
def _remove(level: Ints, line: int, thread: int) -> bool:
    """Take the line from one thread, and say whether it had it. Older lines move up, so empty ways stay last."""
    cache_set = np.uint64(line & (len(level) - 1))
    holder = np.uint64(thread)
    last_way = level.shape[2] - 1
    for way in range(last_way + 1):
        if level[cache_set, holder, way] == line:
            for later in range(way, last_way):
                level[cache_set, holder, later] = level[cache_set, holder, later + 1]
            level[cache_set, holder, last_way] = _EMPTY
            return True
    return False
