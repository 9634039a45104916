"""The JSON files that are made on one machine and used on another."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from hpcsift.core.errors import InputError, check_version
from hpcsift.core.files.documents import converted, read_json
from hpcsift.core.files.opening import PathLike, checked
from hpcsift.core.files.staging import replacing_files

Shape = TypeVar("Shape")


def read_versioned(source: PathLike, name: str, kind: str, version: int, shape: type[Shape]) -> tuple[Shape, Path]:
    """The file, or the one called `name` in a folder, and its path."""
    path = Path(source)
    if path.is_dir():
        path /= name
    document: Any = read_json(checked(path), object, [])
    if not isinstance(document, dict) or document.get("format") != kind:
        raise InputError(f"is not a {name} of hpcsift: its format is not {kind!r}.", path)
    check_version(document.get("format_version"), kind, version, path)
    return converted(document, shape, path), path


def write_versioned(path: PathLike, kind: str, version: int, content: object) -> None:
    document = {"format": kind, "format_version": version, **msgspec.to_builtins(content)}
    text = msgspec.json.format(msgspec.json.encode(document), indent=1)
    with replacing_files(Path(path)) as (draft,):
        draft.write_bytes(text + b"\n")
