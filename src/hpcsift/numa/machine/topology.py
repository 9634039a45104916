"""A machine's nodes: which have processors, whose memory each uses, and how far apart they are."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

# Linux's own limit is 8,192.
MAX_CPUS = 2**16
_SPAN = re.compile(r"(\d{1,9})(?:-(\d{1,9})(?::(\d{1,9}))?)?", re.ASCII)


@dataclass(frozen=True)
class Node:
    id: int
    cpus: tuple[int, ...]
    memory: int  # the id of the nearest node that has some: its own, as a rule


@dataclass(frozen=True)
class Topology:
    nodes: tuple[Node, ...]  # those with processors, by id
    distances: Mapping[tuple[int, int], int] = field(default_factory=dict)  # between ids, where they are known

    @classmethod
    def of(
        cls, cpus: Mapping[int, Sequence[int]], memory: Collection[int], distances: Mapping[tuple[int, int], int]
    ) -> "Topology":
        """From each node's processors and the nodes that have memory, of which there must be one."""

        def nearest(node: int) -> int:
            return min(memory, key=lambda other: (other != node, distances.get((node, other), 0), other))

        return cls(
            tuple(Node(node, tuple(cpus[node]), nearest(node)) for node in sorted(cpus) if cpus[node]), distances
        )


def here(sysfs: Path = Path("/sys")) -> Topology:
    """This machine's. A kernel that shows no nodes has one."""
    root = sysfs / "devices/system/node"
    ids = sorted(int(path.name[4:]) for path in root.glob("node[0-9]*"))
    try:
        cpus = {node: cpu_list((root / f"node{node}/cpulist").read_text()) for node in ids}
        rows = {node: (root / f"node{node}/distance").read_text().split() for node in ids}
        distances = {(node, other): int(far) for node in ids for other, far in zip(ids, rows[node], strict=False)}
        memory = cpu_list((root / "has_memory").read_text())
    except (OSError, ValueError):
        cpus, distances, memory = {}, {}, []
    if not memory or not any(cpus.values()):
        return Topology((Node(0, _allowed(), 0),))
    return Topology.of(cpus, memory, distances)


def cpu_list(text: str) -> list[int]:
    """`0-3,8` or `0-62:2` or `0 1 2`. Anything else is a ValueError."""
    numbers: list[int] = []
    for word in text.replace(",", " ").split():
        span = _SPAN.fullmatch(word)
        if span is None:
            raise ValueError(f"{word[:40]!r} is no number or range")
        first, last, step = int(span[1]), int(span[2] or span[1]), int(span[3] or 1)
        if last < first or not step:
            raise ValueError(f"the range {word} is empty")
        if last >= MAX_CPUS or len(numbers) > MAX_CPUS:
            raise ValueError(f"the limit is {MAX_CPUS:,} processors")
        numbers += range(first, last + 1, step)
    return numbers


def _allowed() -> tuple[int, ...]:
    return tuple(sorted(os.sched_getaffinity(0)))
