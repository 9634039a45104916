"""The input of the analysis: messages, each with a sample of its chunks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from hpcsift.compress.coding.chunks import CHUNK_BYTES, bytes_of, check_plain, is_fortran, whole_items
from hpcsift.core.arrays import Array, Bytes

if TYPE_CHECKING:
    from hpcsift.compress.record.recording import Recording

# Each stream keeps up to 4 MiB of samples, and takes about a second to time.
MAX_STREAMS = 1000
# Of a message with more chunks, this many are measured: 4 MiB, which pin down a ratio to a few percent.
MOST_CHUNKS = 32
# Timing the codecs takes a third of a second or more for each site of a recording.
MOST_MEASURED_SITES = 200


@dataclass(frozen=True)
class Stream:
    """An array, or all messages of one call site and type, with the sample on which the codecs are timed.

    Attributes:
        name: What the answer calls it.
        origin: The file or recording that it came from.
        dtype: The type of its values.
        bytes: Its whole size, of which the sample may be a small part.
        chunks: The sample, as arrays of up to 128 KiB of bytes.
    """

    name: str
    origin: str
    dtype: np.dtype[Any]
    bytes: int
    chunks: Sequence[Bytes]

    @classmethod
    def of(cls, name: str, array: Array) -> "Stream":
        """Sample an array.

        Args:
            name: What the answer calls it.
            array: Any array that holds no Python objects. Only the sample is copied.

        Returns:
            A stream with all of the array's chunks, or with 32 from all over it.
        """
        check_plain(array.dtype)
        sample = [_chunk_at(array, start) for start in sampled_starts(array.nbytes)]
        return cls(name, "the arrays", array.dtype, array.nbytes, sample)


@dataclass(frozen=True)
class SiteStream(Stream):
    """`bytes` are those of all its messages, and `size_classes` says of each chunk which messages it stands for."""

    recording: "Recording"
    site: int
    messages: int
    size_classes: Sequence[int]


def _chunk_at(array: Array, start: int) -> Bytes:
    """Only the chunk's own items are copied, so a strided view may be larger than memory."""
    in_memory_order = array.T if is_fortran(array) else array
    first_item, skipped_bytes = divmod(start, array.itemsize)
    last_item = (start + CHUNK_BYTES - 1) // array.itemsize
    items = whole_items(in_memory_order).flat[first_item : last_item + 1]
    return bytes_of(items)[skipped_bytes : skipped_bytes + CHUNK_BYTES].copy()


def sampled_starts(size: int) -> list[int]:
    """Where the sampled chunks start: all chunks, or else one from each of `MOST_CHUNKS` equal stretches.

    Its place in the stretch is random, since a fixed stride could fall in step with the array's rows.
    """
    if size <= MOST_CHUNKS * CHUNK_BYTES:
        return list(range(0, size, CHUNK_BYTES))
    whole_chunks = size // CHUNK_BYTES
    edges = [whole_chunks * stretch // MOST_CHUNKS for stretch in range(MOST_CHUNKS + 1)]
    chosen = np.random.default_rng(0).integers(edges[:-1], edges[1:])
    return [int(chunk) * CHUNK_BYTES for chunk in chosen]
