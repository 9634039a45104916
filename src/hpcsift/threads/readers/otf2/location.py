"""The events of one location, kept as they come and then turned into samples."""

from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hpcsift.core.arrays import Bools, Floats, Ints
from hpcsift.threads.measurements import segment_sums

NOWHERE = 0  # the site of a location that is in no region


@dataclass(frozen=True)
class Region:
    site: int
    waits: bool  # an MPI call or an OpenMP barrier: not the program's own work
    parallel: bool


@dataclass(frozen=True)
class Member:
    """One counter of a metric."""

    name: str
    field: str  # of the value's union
    accumulated: bool


@dataclass(frozen=True)
class Samples:
    counters: dict[str, Floats]
    sites: Ints


class Location:
    """Its methods are the library's callbacks. A metric comes before the enter or leave of its time."""

    def __init__(self, regions: Mapping[int, Region], metrics: Mapping[int, Sequence[Member]], world: set[int]) -> None:
        self._regions, self._metrics, self._world = regions, metrics, world
        self._stack: list[Region] = []
        self._waiting = 0
        self._last: dict[str, float] = {}
        self._read_at = self._entered = -1
        # For each time at which metrics were read: the site and the burst (or -1) before it.
        self._sites, self._bursts, self._times = array("q"), array("q"), array("q")
        self._values: dict[str, tuple[array[int], array[float]]] = {}
        self.edges, self.opens, self.closes, self.collectives = array("q"), array("q"), array("q"), array("q")
        self.resets = 0

    def metric(self, _: int, time: int, *arguments: Any) -> None:
        metric, values = arguments[-3], arguments[-1]
        if time != self._read_at:
            self._read_at = time
            self._times.append(time)
            self._sites.append(self._stack[-1].site if self._stack else NOWHERE)
            self._bursts.append(len(self.edges) // 2 if len(self.edges) % 2 else -1)
        for member, union in zip(self._metrics.get(metric, ()), values, strict=False):
            value = getattr(union, member.field)
            if member.accumulated:
                before, self._last[member.name] = self._last.get(member.name), value
                self.resets += before is not None and value < before
                if before is None or value < before:
                    continue
                value -= before
            rows, amounts = self._values.setdefault(member.name, (array("q"), array("d")))
            rows.append(len(self._sites) - 1)
            amounts.append(value)

    def enter(self, _: int, time: int, *arguments: Any) -> None:
        region = self._regions.get(arguments[-1], Region(NOWHERE, False, False))
        self._stack.append(region)
        self._waiting += region.waits
        self._entered = time
        self.opens.extend([time] * region.parallel)
        self._mark(time)

    def leave(self, _: int, time: int, *arguments: Any) -> None:
        if self._stack:
            region = self._stack.pop()
            self._waiting -= region.waits
            self.closes.extend([time] * region.parallel)
            self._mark(time)

    def collective_end(self, _: int, time: int, *arguments: Any) -> None:
        communicator = arguments[-4]  # then come the root, and the bytes sent and received
        self.collectives.extend([self._entered] * (communicator in self._world))

    def _mark(self, time: int) -> None:
        """`edges` alternate between the start and the end of a burst."""
        if (bool(self._stack) and not self._waiting) != len(self.edges) % 2:
            self.edges.append(time)

    def readings(self) -> Samples:
        filled = self._filled()
        return Samples(
            {name: values[filled] for name, values in self._columns().items()}, np.array(self._sites)[filled]
        )

    def bursts(self) -> Samples:
        """A burst's site is that of its longest reading."""
        inside = self._filled() & (np.array(self._bursts) >= 0)
        burst = np.array(self._bursts)[inside]
        offsets = np.append(np.flatnonzero(np.diff(burst, prepend=-1)), len(burst))
        counters = {}
        for name, values in self._columns().items():
            sums = segment_sums(np.nan_to_num(values[inside]), offsets)
            counters[name] = np.where(segment_sums(~np.isnan(values[inside]), offsets) > 0, sums, np.nan)
        longest = np.lexsort((np.diff(self._times, prepend=self._times[:1])[inside], burst))[offsets[1:] - 1]
        return Samples(counters, np.array(self._sites)[inside][longest])

    def _columns(self) -> dict[str, Floats]:
        columns: dict[str, Floats] = {}
        for name, (rows, amounts) in self._values.items():
            seen = np.bincount(rows, minlength=len(self._sites)) > 0
            columns[name] = np.where(seen, np.bincount(rows, amounts, len(self._sites)), np.nan)
        return columns

    def _filled(self) -> Bools:
        filled = np.zeros(len(self._sites), bool)
        for rows, _ in self._values.values():
            filled[np.array(rows)] = True
        return filled
