"""mpi4py's ways to name a buffer, such as `array` or `[array, count, type]`, read into one form.

Such a name is called a spec here.
"""

import functools
import itertools
import operator
from typing import Any, NamedTuple

import numpy as np
from mpi4py import MPI

from hpcsift.core.arrays import Array, Bytes

_BYTE = np.dtype(np.uint8)
# DLPack's number for the host's memory.
_DLPACK_HOST = 1
# How reading fails on what is no buffer. mpi4py is then left to say so in its own words.
UNREADABLE = (TypeError, ValueError, BufferError, KeyError, IndexError)


class Block(NamedTuple):
    """So many values of a type, from the start of some memory."""

    memory: MPI.buffer
    length: int
    datatype: MPI.Datatype
    # None for a derived type and for a device's memory, which only MPI may touch.
    dtype: np.dtype[Any] | None

    @property
    def spec(self) -> list[Any]:
        return [self.memory, self.length, self.datatype]

    @property
    def size(self) -> int:
        return self.length * self.datatype.size

    @property
    def data(self) -> Bytes | None:
        """The message's bytes, if they lie in one piece in this process' memory."""
        size = self.size
        if self.dtype is None or not 0 <= size <= len(self.memory):
            return None
        return bytes_in(self.memory)[:size]

    def part(self, start: int, length: int) -> "Block":
        """So many values from `start` on. The part does not keep the memory alive."""
        memory = self.memory
        offset = start * self.datatype.extent
        room = len(memory) - offset if 0 <= offset < len(memory) else 0
        moved = MPI.buffer.fromaddress(memory.address + offset, room, memory.readonly)
        return Block(moved, length, self.datatype, self.dtype)


def bytes_in(owner: Any) -> Bytes:
    memory: Any = MPI.buffer(owner)
    return np.frombuffer(memory, np.uint8)


def block(spec: Any) -> Block:
    """The one message that the spec names."""
    if isinstance(spec, Block):
        return spec
    whole, count, displacement = _read(spec)
    if displacement:
        start = operator.index(displacement)
        rest = whole.memory[start * whole.datatype.extent :]
        whole = whole._replace(memory=rest, length=whole.length - start)
    if count is None:
        return whole
    return whole._replace(length=operator.index(count))


def equal_blocks(spec: Any, ranks: int) -> list[Block]:
    """One block for each rank, as `Allgather` takes them."""
    whole, count, displacement = _read(spec)
    start = displacement or 0
    if count is None:
        count, left_over = divmod(whole.length - start, ranks)
        if left_over:
            raise ValueError(f"message: cannot infer count, {whole.length} entries do not divide among {ranks} ranks")
    return [whole.part(start + rank * count, count) for rank in range(ranks)]


def varying_blocks(spec: Any, ranks: int) -> list[Block]:
    """One block for each rank, as `Scatterv` takes them."""
    whole, counts, starts = _read(spec)
    if counts is None:
        each, left_over = divmod(whole.length, ranks)
        counts = [each + 1] * left_over + [each] * (ranks - left_over)
    elif np.ndim(counts) == 0:
        counts = [operator.index(counts)] * ranks
    else:
        counts = list(map(operator.index, counts))

    if starts is None:
        starts = list(itertools.accumulate(counts[:-1], initial=0))
    elif np.ndim(starts) == 0:
        starts = [starts * rank for rank in range(ranks)]

    if len(counts) != ranks:
        raise ValueError(f"expecting {ranks} items, got {len(counts)}")
    if len(starts) != ranks:
        raise ValueError(f"expecting {ranks} items, got {len(starts)}")
    if min(counts) < 0:
        raise MPI.Exception(MPI.ERR_COUNT)
    return [whole.part(operator.index(start), count) for start, count in zip(starts, counts, strict=True)]


def size_of(spec: Any) -> int | None:
    """The bytes of `[buffer, count, type]` or `[array, type]`, found quickly. It is None for all other forms."""
    try:
        if type(spec) is list or type(spec) is tuple:
            if len(spec) == 3:
                return operator.index(spec[1]) * operator.index(spec[2].size)
            if type(spec[1]) is MPI.Datatype and len(spec) == 2:
                return operator.index(spec[0].nbytes)
    except (AttributeError, *UNREADABLE):
        pass
    return None


def plain_array(spec: Any) -> Array | None:
    """The array, found quickly, if the message is simply all of it or its beginning."""
    if type(spec) is np.ndarray:
        return spec
    size = size_of(spec)
    if size is None:
        return None
    array = spec[0]
    if type(array) is not np.ndarray or size > array.nbytes:
        return None
    datatype = spec[-1]
    if not datatype.is_predefined or _dtype(datatype.handle) is None:
        return None
    return array


def capacity(spec: Any) -> Bytes:
    """The bytes that a receive may fill, for a spec that has a `plain_array`."""
    if type(spec) is np.ndarray:
        return bytes_in(spec)
    return bytes_in(spec[0])[: size_of(spec)]


def _read(spec: Any) -> tuple[Block, Any, Any]:
    """All of the buffer, with the counts and displacements as they were given."""
    if spec is None:
        raise TypeError("message: expecting buffer or list/tuple")
    counts = starts = datatype = None
    if not isinstance(spec, list | tuple):
        owner = spec
    elif len(spec) == 4:
        owner, counts, starts, datatype = spec
    elif len(spec) == 3:
        owner, counts, datatype = spec
    elif len(spec) == 2 and isinstance(spec[1], MPI.Datatype | str):
        owner, datatype = spec
    else:
        owner, counts = spec
    if isinstance(counts, tuple) and starts is None:
        counts, starts = counts

    memory = MPI.buffer() if owner is None or owner is MPI.BOTTOM else MPI.buffer(owner)
    if datatype is None:
        datatype = "B" if owner is None else _type_code(owner)
    if isinstance(datatype, str):
        datatype = MPI.Datatype.fromcode(datatype)
    elif not isinstance(datatype, MPI.Datatype):
        raise TypeError("message: the type must be a Datatype or a type code")

    length = 0
    if datatype.extent > 0:
        length, left_over = divmod(len(memory), datatype.extent)
        if left_over and counts is None:
            raise ValueError("message: cannot infer count, buffer length is not a multiple of the datatype's extent")

    dtype = None
    if datatype.is_predefined and not _is_on_device(owner):
        dtype = _dtype(datatype.handle)
        if dtype is not None and dtype.itemsize == 1 and isinstance(owner, np.ndarray):
            dtype = owner.dtype  # an array that is sent as bytes still shuffles best by its own width
    return Block(memory, length, datatype, dtype), counts, starts


def _is_on_device(owner: Any) -> bool:
    if isinstance(owner, np.ndarray):
        return False
    if hasattr(owner, "__dlpack_device__"):
        device_type, _ = owner.__dlpack_device__()
        return bool(device_type != _DLPACK_HOST)
    return hasattr(owner, "__cuda_array_interface__")


def _type_code(owner: Any) -> str:
    """The letter for the type of the buffer's values, as mpi4py would find it."""
    if _is_on_device(owner) and hasattr(owner, "__cuda_array_interface__"):
        return str(np.dtype(owner.__cuda_array_interface__["typestr"]).char)
    try:
        view = memoryview(owner)
    except TypeError:
        return np.from_dlpack(owner).dtype.char
    if len(view.format) == 1:
        return view.format
    # ctypes and unaligned arrays spell out the byte order, even where it is the native one.
    dtype = np.asarray(view).dtype
    if dtype.isnative and dtype.kind in "biufc":
        return dtype.char
    return view.format


@functools.cache
def _dtype(handle: int) -> np.dtype[Any] | None:
    """numpy's form of a predefined type, or None for one with holes, such as DOUBLE_INT."""
    datatype = MPI.Datatype.fromhandle(handle)
    if datatype.size != datatype.extent:
        return None
    try:
        return np.dtype(datatype.tocode())
    except (ValueError, TypeError):
        return _BYTE
