"""A program as the simulator sees it: phases, between which all ranks wait for each other."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hpcsift.compress.prediction.codec_speeds import ChunkCosts
from hpcsift.core.arrays import Floats, Ints

# More ranks would make a run at every load take too long to wait for.
MAX_RANKS = 8192
# The limit of one phase. A compressed message is eight tasks, so this many take about half a gigabyte.
MAX_MESSAGES = 300_000


class Messages(NamedTuple):
    """`payload` is an index into the workload's payloads."""

    source: Ints
    target: Ints
    bytes: Floats
    payload: Ints


NO_MESSAGES = Messages(np.empty(0, int), np.empty(0, int), np.empty(0), np.empty(0, int))


@dataclass(frozen=True)
class Payload:
    """What a stream of messages holds, and what each codec costs on a typical one, of `bytes` bytes.

    It has a `zero_share` if it is a message of the grid, whose codec the paper's table chooses.
    """

    name: str
    dtype: str
    bytes: int
    costs: dict[str, ChunkCosts] = field(default_factory=dict)
    zero_share: float | None = None


@dataclass(frozen=True)
class Phase:
    """Rank 0 reads, each rank computes and then sends, rank 0 writes, and all take part in some small reductions."""

    name: str
    repeats: int = 1
    read_bytes: float = 0.0
    compute_s: Floats | float = 0.0
    messages: Messages = NO_MESSAGES
    write_bytes: float = 0.0
    reductions: int = 0
    # A rank starts a message only when its last has arrived, as MPI's collectives do with long ones. Else all at once.
    one_by_one: bool = False


@dataclass(frozen=True)
class Workload:
    ranks: int
    payloads: tuple[Payload, ...]
    phases: tuple[Phase, ...]
    # The memory that each rank needs.
    memory_bytes: Floats | float = 0.0
