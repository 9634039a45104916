"""mpi4py's ways to name a buffer, such as `array` or `[array, count, type]`, read into one form."""

import functools
import itertools
import operator
from typing import Any, NamedTuple

import numpy as np
from mpi4py import MPI

from hpcsift.core.arrays import Array, Bytes

_BYTE = np.dtype(np.uint8)
# How reading fails on what is no buffer. mpi4py is then left to say so in its own words.
UNREADABLE = (TypeError, ValueError, BufferError, KeyError, IndexError)


class Block(NamedTuple):
    memory: MPI.buffer
    length: int
    datatype: MPI.Datatype
    dtype: np.dtype[Any] | None  # None for a derived type and for a device's memory, which only MPI may touch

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
        """It does not keep the memory alive."""
        offset, memory = start * self.datatype.extent, self.memory
        room = max(len(memory) - offset, 0) if offset >= 0 else 0
        moved = MPI.buffer.fromaddress(memory.address + offset, room, memory.readonly)
        return Block(moved, length, self.datatype, self.dtype)


def bytes_in(owner: Any) -> Bytes:
    memory: Any = MPI.buffer(owner)
    return np.frombuffer(memory, np.uint8)


def block(spec: Any) -> Block:
    if isinstance(spec, Block):
        return spec
    whole, count, displacement = _read(spec)
    if displacement:
        start = operator.index(displacement)
        whole = whole._replace(memory=whole.memory[start * whole.datatype.extent :], length=whole.length - start)
    return whole if count is None else whole._replace(length=operator.index(count))


def equal_blocks(spec: Any, ranks: int) -> list[Block]:
    """One for each rank, as `Allgather` takes them."""
    whole, count, displacement = _read(spec)
    start = displacement or 0
    if count is None:
        count, left = divmod(whole.length - start, ranks)
        if left:
            raise ValueError(f"message: cannot infer count, {whole.length} entries do not divide among {ranks} ranks")
    return [whole.part(start + rank * count, count) for rank in range(ranks)]


def varying_blocks(spec: Any, ranks: int) -> list[Block]:
    """One for each rank, as `Scatterv` takes them."""
    whole, counts, starts = _read(spec)
    if counts is None:
        counts = [whole.length // ranks + (whole.length % ranks > rank) for rank in range(ranks)]
    counts = [operator.index(counts)] * ranks if np.ndim(counts) == 0 else [*map(operator.index, counts)]
    if starts is None:
        starts = [0, *itertools.accumulate(counts[:-1])]
    elif np.ndim(starts) == 0:
        starts = [starts * rank for rank in range(ranks)]
    if (found := len(counts)) != ranks or (found := len(starts)) != ranks:
        raise ValueError(f"expecting {ranks} items, got {found}")
    if min(counts) < 0:
        raise MPI.Exception(MPI.ERR_COUNT)
    return [whole.part(operator.index(start), count) for start, count in zip(starts, counts, strict=True)]


def size_of(spec: Any) -> int | None:
    """A quick answer for the usual lists, and None for the rest."""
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
    """A quick answer again: the array, if the message is simply all of it or its beginning."""
    if type(spec) is np.ndarray:
        return spec
    if (size := size_of(spec)) is None or type(array := spec[0]) is not np.ndarray or size > array.nbytes:
        return None
    return array if spec[-1].is_predefined and _dtype(spec[-1].handle) is not None else None


def capacity(spec: Any) -> Bytes:
    """Of one that has a `plain_array`."""
    return bytes_in(spec) if type(spec) is np.ndarray else bytes_in(spec[0])[: size_of(spec)]


def _read(spec: Any) -> tuple[Block, Any, Any]:
    """All of the buffer, with the counts and displacements as they were given."""
    counts = starts = datatype = None
    if spec is None:
        raise TypeError("message: expecting buffer or list/tuple")
    if not isinstance(spec, list | tuple):
        owner = spec
    elif len(spec) == 4:
        owner, counts, starts, datatype = spec
    elif len(spec) == 3:
        owner, counts, datatype = spec
    else:
        owner, counts = spec
        if isinstance(counts, MPI.Datatype | str):
            counts, datatype = None, counts
    if isinstance(counts, tuple) and starts is None:
        counts, starts = counts
    memory = MPI.buffer() if owner is None or owner is MPI.BOTTOM else MPI.buffer(owner)
    if datatype is None:
        datatype = "B" if owner is None else _code(owner)
    if isinstance(datatype, str):
        datatype = MPI.Datatype.fromcode(datatype)
    if not isinstance(datatype, MPI.Datatype):
        raise TypeError("message: the type must be a Datatype or a type code")
    length, left = divmod(len(memory), datatype.extent) if datatype.extent > 0 else (0, 0)
    if left and counts is None:
        raise ValueError("message: cannot infer count, buffer length is not a multiple of the datatype's extent")
    dtype = _dtype(datatype.handle) if datatype.is_predefined and not _on_device(owner) else None
    if dtype is not None and dtype.itemsize == 1 and isinstance(owner, np.ndarray):
        dtype = owner.dtype  # sent as bytes, it still shuffles best by its own width
    return Block(memory, length, datatype, dtype), counts, starts


def _on_device(owner: Any) -> bool:
    if isinstance(owner, np.ndarray):
        return False
    if hasattr(owner, "__dlpack_device__"):
        return bool(owner.__dlpack_device__()[0] != 1)  # DLPack's number for the host
    return hasattr(owner, "__cuda_array_interface__")


def _code(owner: Any) -> str:
    if _on_device(owner) and hasattr(owner, "__cuda_array_interface__"):
        return str(np.dtype(owner.__cuda_array_interface__["typestr"]).char)
    try:
        view = memoryview(owner)
    except TypeError:
        return np.from_dlpack(owner).dtype.char
    if len(view.format) == 1:
        return view.format
    dtype = np.asarray(view).dtype  # ctypes and unaligned arrays spell out the byte order
    return dtype.char if dtype.isnative and dtype.kind in "biufc" else view.format


@functools.cache
def _dtype(handle: int) -> np.dtype[Any] | None:
    """Of a predefined type. Some pairs, such as DOUBLE_INT, have holes."""
    datatype = MPI.Datatype.fromhandle(handle)
    if datatype.size != datatype.extent:
        return None
    try:
        return np.dtype(datatype.tocode())
    except (ValueError, TypeError):
        return _BYTE
