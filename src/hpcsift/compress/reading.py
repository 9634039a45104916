"""From any source to streams."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hpcsift.compress.readers import numpy_files
from hpcsift.compress.streams import MAX_STREAMS, Stream
from hpcsift.core.errors import InputError, UsageError
from hpcsift.core.files.formats import Format, detect
from hpcsift.core.files.opening import checked
from hpcsift.core.tables.frames import is_frame
from hpcsift.core.tables.sources import paths_in

FORMATS: tuple[Format[Callable[[Path, np.dtype[Any] | None], list[Stream]]], ...] = (
    Format("npy", numpy_files.is_npy, numpy_files.read_npy),
    Format("npz", numpy_files.is_npz, numpy_files.read_npz),
    Format("raw", lambda _: False, numpy_files.read_raw),
)


def read(source: Any, *, dtype: str | None = None, format: str | None = None) -> list[Stream]:
    """Read one path or several, an array, a list of arrays, a mapping of arrays by name, or a frame's columns."""
    kind = None if dtype is None else _dtype(dtype)
    if paths := paths_in(source):
        streams = [stream for path in paths[: MAX_STREAMS + 1] for stream in _file(checked(path), kind, format)]
    else:
        streams = [one if isinstance(one, Stream) else Stream.of(name, np.asarray(one)) for name, one in _named(source)]
    if not 0 < len(streams) <= MAX_STREAMS:
        raise InputError(f"there must be from 1 to {MAX_STREAMS:,} arrays.")
    names = Counter(stream.name for stream in streams)
    return [replace(one, name=f"{one.origin}:{one.name}") if names[one.name] > 1 else one for one in streams]


def _named(source: Any) -> list[tuple[str, Any]]:
    if is_frame(source):
        return [(str(name), source[name].to_numpy()) for name in source.columns]
    if isinstance(source, Mapping):
        return [(str(name), array) for name, array in source.items()]
    if isinstance(source, list | tuple) and all(isinstance(one, np.ndarray | Stream) for one in source):
        return [(f"array {number}", array) for number, array in enumerate(source)]
    return [("array", source)]


def _file(path: Path, dtype: np.dtype[Any] | None, name: str | None) -> list[Stream]:
    try:
        found = detect(path, FORMATS, name)
    except InputError as error:
        if dtype is None:
            raise InputError(f"{error}{' For raw bytes, give --dtype.' * ('formats' in str(error))}") from error
        found = FORMATS[-1]
    return found.read(path, dtype)


def _dtype(spelling: str) -> np.dtype[Any]:
    """C's `float` and `int` are 4 bytes, and numpy's are 8, so neither word is taken."""
    try:
        dtype = None if spelling in ("float", "int") else np.dtype(spelling)
    except (TypeError, ValueError, SyntaxError):
        dtype = None
    if dtype is None or dtype.hasobject or not dtype.itemsize:
        raise UsageError(f"--dtype cannot be {spelling!r}. Write it like float64, float32, int32 or uint8.")
    return dtype
