"""NumPy's .npy and .npz, and bare bytes. Only the sampled chunks are kept, so an array may be larger than memory."""

import io
import math
import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np

from hpcsift.compress.coding.chunks import CHUNK_BYTES, check_plain
from hpcsift.compress.measurements import MAX_STREAMS, Stream, sampled_starts
from hpcsift.core.errors import InputError
from hpcsift.core.files.formats import Head
from hpcsift.core.files.opening import open_bytes, uncompressed_name

_MAX_BYTES, _MOST_HEADER_BYTES = 2**50, 2**16


def is_npy(head: Head) -> bool:
    return head.data.startswith(b"\x93NUMPY")


def is_npz(head: Head) -> bool:
    return head.data.startswith(b"PK\x03\x04") and b".npy" in head.data[:1024]


def read_npy(path: Path, dtype: np.dtype[Any] | None) -> list[Stream]:
    with open_bytes(path) as file:
        return [_array(file, uncompressed_name(path).name.removesuffix(".npy"), path, str(path))]


def read_npz(path: Path, dtype: np.dtype[Any] | None) -> list[Stream]:
    streams = []
    try:
        with zipfile.ZipFile(path) as archive:
            members = [name for name in archive.namelist() if name.endswith(".npy")]
            if not 0 < len(members) <= MAX_STREAMS:
                raise InputError(f"holds {len(members):,} arrays. From 1 to {MAX_STREAMS:,} can be measured.", path)
            for member in members:
                with archive.open(member) as file:
                    streams.append(_array(file, f"{path.stem}:{member[:-4]}", path, f"{path}, {member}"))
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, NotImplementedError, RuntimeError, ValueError) as error:
        raise InputError(f"cannot be read as an .npz archive ({error}).", path) from error
    return streams


def read_raw(path: Path, dtype: np.dtype[Any] | None) -> list[Stream]:
    """The bytes are taken as they are: numbers may start like a compressed file."""
    if dtype is None:
        raise InputError("bare bytes need their type. Give it with --dtype, such as float64.", path)
    if (size := path.stat().st_size) % dtype.itemsize:
        raise InputError(f"has {size:,} bytes, which is no whole number of {dtype}. Check --dtype.", path)
    with path.open("rb") as file:
        return [_sampled(file, path.stem, path, str(path), dtype, size)]


def _array(file: IO[bytes], name: str, path: Path, place: str) -> Stream:
    try:
        major, _ = np.lib.format.read_magic(file)
        header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
        # NumPy reads as much as the header's length says before it checks that length.
        declared = file.read(2 if major == 1 else 4)
        text = file.read(min(int.from_bytes(declared, "little"), _MOST_HEADER_BYTES))
        shape, _, dtype = header(io.BytesIO(declared + text))
    except (ValueError, TypeError, SyntaxError, RecursionError, tokenize.TokenError) as error:
        raise InputError(f"its NumPy header cannot be read ({str(error).splitlines()[0][:100]}).", place) from error
    check_plain(dtype, place)
    if min(shape, default=0) < 0 or (size := math.prod(shape) * dtype.itemsize) > _MAX_BYTES:
        raise InputError(f"its header declares the impossible shape {shape}.", place)
    return _sampled(file, name, path, place, dtype, size)


def _sampled(file: IO[bytes], name: str, path: Path, place: str, dtype: np.dtype[Any], size: int) -> Stream:
    base, sample = file.tell(), []
    spans = [(start, min(CHUNK_BYTES, size - start)) for start in sampled_starts(size)]
    for start, length in [*spans, (size, 0)] if size else ():
        # The empty span at the end is read from a byte earlier, to see that the file goes that far.
        file.seek(base + start - (not length))
        data = file.read(length or 1)
        if len(data) < (length or 1):
            raise InputError(f"is cut off: its header declares {size:,} bytes.", place)
        sample.append(np.frombuffer(data, np.uint8).copy())
    return Stream(name, str(path), dtype, size, sample[:-1])
