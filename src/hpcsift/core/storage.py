"""A result's folder: `result.json`, `data/` for programs and `tables/` for people."""

import dataclasses
import io
import tokenize
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import polars as pl

from hpcsift.core.arrays import Array
from hpcsift.core.errors import InputError, newer_version
from hpcsift.core.result import Result
from hpcsift.core.words import shorten

R = TypeVar("R", bound=Result)

# A spreadsheet shows about a million rows; longer frames are only in data/.
MAX_CSV_ROWS = 1_000_000
# What numpy, polars and msgspec raise for a file that is damaged.
_DAMAGE = (
    *(KeyError, OSError, ValueError, TypeError, EOFError, ArithmeticError, SyntaxError, tokenize.TokenError),
    *(msgspec.MsgspecError, pl.exceptions.PolarsError, pl.exceptions.PanicException),
)


def write_result(result: Result, folder: Path) -> None:
    for name in ("data", "tables"):
        (folder / name).mkdir()
    for field, _, storage in result.layout():
        value = getattr(result, field.name)
        if storage == "array":
            np.save(folder / "data" / f"{field.name}.npy", value, allow_pickle=False)
        elif storage == "frame":
            # Polars would report a full disk as a fault of the format.
            value.write_parquet(packed := io.BytesIO())
            (folder / "data" / f"{field.name}.parquet").write_bytes(packed.getvalue())
            if 0 < value.height <= MAX_CSV_ROWS:
                write_csv(value, folder / "tables" / f"{field.name}.csv")
    (folder / "result.json").write_text(result.to_json() + "\n", encoding="utf-8")


def write_csv(frame: pl.DataFrame, path: Path) -> None:
    """Write a flat table in which no name of the user's can act as a spreadsheet formula."""
    columns: list[pl.Series] = []
    for column in frame:
        if column.dtype == pl.Struct:
            columns += [part.alias(f"{column.name}.{part.name}") for part in column.struct.unnest()]
        elif isinstance(column.dtype, pl.List) and column.dtype.inner == pl.Struct:
            columns.append(column.list.eval(pl.element().struct.json_encode()).list.join(" "))
        elif column.dtype == pl.List:
            columns.append(column.cast(pl.List(pl.String)).list.join(" "))
        else:
            columns.append(column)
    flat = pl.DataFrame(columns).with_columns(pl.col(pl.String).str.replace(r"^([=+\-@\t\r])", "'${1}"))
    flat.rename({name: f"'{name}" for name in flat.columns if name.startswith(tuple("=+-@"))}).write_csv(path)


def read_document(folder: Path) -> dict[str, Any]:
    """The contents of a folder's `result.json`."""
    path = folder / "result.json"
    if not path.is_file():
        problem = "holds no result.json" if folder.is_dir() else "is not a folder" if folder.exists() else "is missing"
        raise InputError(f"{folder} {problem}. Give the folder that an analysis wrote with -o.")
    try:
        document = msgspec.json.decode(path.read_bytes().removeprefix(b"\xef\xbb\xbf"), type=dict[str, Any])
    except (OSError, ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise InputError(f"cannot be read as a result ({error}).", path) from error
    if not isinstance(document.get("format"), str) or not isinstance(document.get("format_version"), int):
        raise InputError("is not an hpcsift result: it has no format and format_version.", path)
    return document


def read_result(kind: type[R], document: dict[str, Any], folder: Path) -> R:
    if document["format_version"] > kind.format_version:
        raise newer_version(kind.format, document["format_version"], kind.format_version, folder / "result.json")
    values: dict[str, Any] = {}
    for field, hint, storage in kind.layout():
        try:
            if storage == "array":
                values[field.name] = _array(folder / "data" / f"{field.name}.npy")
            elif storage == "frame":
                values[field.name] = pl.read_parquet(folder / "data" / f"{field.name}.parquet", glob=False)
            else:
                values[field.name] = msgspec.convert(document[field.name], hint)
        except _DAMAGE as error:
            # A field with a default is one that earlier results may lack.
            absent = isinstance(error, KeyError | FileNotFoundError)
            if not absent or (field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING):
                problem = "is missing" if absent else f"is damaged ({shorten(str(error), 160)})"
                raise InputError(f"the result's {field.name!r} {problem}. Run the analysis again.", folder) from error
    result = kind(**values)
    result._note_loaded(folder)
    return result


def _array(path: Path) -> Array:
    """Mapping it first checks the size that its header declares, before any memory is taken."""
    with np.errstate(over="raise"):
        return np.array(np.lib.format.open_memmap(path, "r"))
