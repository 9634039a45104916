"""From any source to streams."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hpcsift.compress.coding.chunks import as_array
from hpcsift.compress.measurements import MAX_STREAMS, Stream
from hpcsift.compress.readers import numpy_files
from hpcsift.compress.readers.recorded import SiteStream, streams_of
from hpcsift.compress.record import recording
from hpcsift.compress.record.layout import HEADER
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
_ALONE = "a recording is analysed by itself, without arrays or other recordings."


def read(source: Any, *, dtype: str | None = None, format: str | None = None) -> list[Stream]:
    """Read one path or several, an array, a list of arrays, a mapping of arrays by name, or a frame's columns.

    The folder of a recording gives a stream for each of its call sites.
    """
    kind, paths = None if dtype is None else _dtype(dtype), paths_in(source)
    if len(paths) == 1 and recording.is_recording(paths[0]):
        return streams_of(recording.read(paths[0]))
    if paths:
        streams = [stream for path in paths[: MAX_STREAMS + 1] for stream in _file(_checked(path), kind, format)]
    else:
        streams = [one if isinstance(one, Stream) else Stream.of(name, as_array(one)) for name, one in _named(source)]
    if runs := {one.recording for one in streams if isinstance(one, SiteStream)}:
        if len(runs) > 1 or not all(isinstance(one, SiteStream) for one in streams):
            raise UsageError(_ALONE)
        return streams
    if not 0 < len(streams) <= MAX_STREAMS:
        raise InputError(f"there must be from 1 to {MAX_STREAMS:,} arrays.")
    names = Counter(stream.name for stream in streams)
    return [replace(one, name=f"{one.origin}:{one.name}") if names[one.name] > 1 else one for one in streams]


def _checked(path: Path) -> Path:
    if recording.is_recording(path):
        raise UsageError(f"{path}: {_ALONE}")
    if recording.is_recording(path.parent) and path.name == HEADER:
        raise InputError("is part of a recording. Give its folder.", path)
    if path.is_dir():
        raise InputError("is a folder, but no recording from `hpcsift compress record`. Name the arrays in it.", path)
    return checked(path)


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
