"""What can be raced. An attribute, in ADCL's sense, is one question, such as the algorithm of MPI_Bcast."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from hpcsift.core.words import binary

# Each algorithm is first tried with this size. Without segments, a pipeline would lose before its size had a turn.
FIRST_SEGMENT_BYTES = 16 * 1024
_OTHER_SEGMENT_BYTES = (4 * 1024, 64 * 1024, 256 * 1024, 0)
# Eager limits are tried at these multiples of the present one. A higher limit costs memory for every early message.
_EAGER_FACTORS = (0.25, 4, 16, 64)
# These are tried where the library chooses its limit in a way that it does not tell.
_EAGER_BYTES = (16 * 1024, 64 * 1024, 256 * 1024, 1024 * 1024)


@dataclass(frozen=True)
class Option:
    """One answer to an attribute's question.

    Attributes:
        label: The answer in words, such as "pipeline" or "256 KiB".
        settings: The environment variables that give it.
        follow_up: The question that arises only if this option wins.
    """

    label: str
    settings: Mapping[str, str]
    follow_up: "Attribute | None" = None


@dataclass(frozen=True)
class Attribute:
    """`variable` is the library's own name for what the options set."""

    name: str
    variable: str
    options: Sequence[Option]


@dataclass(frozen=True)
class Layout:
    ranks: int
    hosts: int

    @property
    def ranks_share_a_host(self) -> bool:
        return self.ranks > self.hosts


@dataclass(frozen=True)
class Library:
    """The MPI of one job.

    Attributes:
        name: With its version.
        transports: What carries the job's messages.
        eager_limits: An attribute for each of those transports that has such a limit.
        algorithms_of: The attribute of an MPI call, such as MPI_Bcast, or None if it has no choice of algorithms.
        remarks: Why some of its settings cannot be raced, or may have no effect.
    """

    name: str
    transports: Sequence[str]
    eager_limits: Sequence[Attribute]
    algorithms_of: Callable[[str], Attribute | None]
    remarks: Sequence[str]


def eager_limit(transport: str, variable: str, present_bytes: int | None, prefix: str = "") -> Attribute:
    sizes: Sequence[int] = _EAGER_BYTES
    if present_bytes is not None and present_bytes > 0:
        sizes = [int(factor * present_bytes) for factor in _EAGER_FACTORS]
    options = [Option(binary(size), {prefix + variable: str(size)}) for size in sizes]
    return Attribute(f"the eager limit of {transport}", variable, options)


def ucx_eager_limit() -> Attribute:
    """UCX's settings are its own, and not among MPI's."""
    return eager_limit("UCX", "UCX_RNDV_THRESH", None)


def algorithms(call: str, variable: str, options: Sequence[Option]) -> Attribute | None:
    return Attribute(f"the algorithm of {call}", variable, options) if options else None


def with_segments(option: Option, call: str, variable: str, prefix: str = "") -> Option:
    """An algorithm that cuts its messages into segments, whose size is raced if it wins."""
    sizes = [
        Option(binary(size) if size else "no segments", {prefix + variable: str(size)}) for size in _OTHER_SEGMENT_BYTES
    ]
    settings = {**option.settings, prefix + variable: str(FIRST_SEGMENT_BYTES)}
    return Option(option.label, settings, Attribute(f"the segment size of {call}", variable, sizes))
