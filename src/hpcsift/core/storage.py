"""A result's folder: `result.json`, `data/` for programs and `tables/` for people."""

import dataclasses
import io
import re
import tokenize
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import polars as pl

from hpcsift.core.arrays import Array
from hpcsift.core.errors import InputError, check_version
from hpcsift.core.files.decoding import read_text
from hpcsift.core.files.documents import MAX_JSON_BYTES, parse_json
from hpcsift.core.result import Result
from hpcsift.core.words import shorten

R = TypeVar("R", bound=Result)

# A spreadsheet shows about a million rows; longer frames are only in data/.
MAX_CSV_ROWS = 1_000_000
# A spreadsheet takes a cell that starts with one of these for a formula.
_FORMULA_START = r"^([=+\-@\t\r])"
# What numpy, polars and msgspec raise for a file that is damaged.
_DAMAGE = (
    ArithmeticError,
    EOFError,
    OSError,
    SyntaxError,
    TypeError,
    ValueError,
    msgspec.MsgspecError,
    pl.exceptions.PanicException,
    pl.exceptions.PolarsError,
    tokenize.TokenError,
)


def write_result(result: Result, folder: Path) -> None:
    (folder / "data").mkdir()
    (folder / "tables").mkdir()
    for field, _, storage in result.layout():
        value = getattr(result, field.name)
        if storage == "array":
            np.save(folder / "data" / f"{field.name}.npy", value, allow_pickle=False)
        elif storage == "frame":
            _write_parquet(value, folder / "data" / f"{field.name}.parquet")
            if 0 < value.height <= MAX_CSV_ROWS:
                write_csv(value, folder / "tables" / f"{field.name}.csv")
    (folder / "result.json").write_text(result.to_json() + "\n", encoding="utf-8")


def write_csv(frame: pl.DataFrame, path: Path) -> None:
    """Write a flat table in which no name of the user's can act as a spreadsheet formula."""
    columns: list[pl.Series] = []
    for column in frame:
        columns += _flattened(column)
    flat = pl.DataFrame(columns)
    flat = flat.with_columns(pl.col(pl.String).str.replace(_FORMULA_START, "'${1}"))
    flat = flat.rename(lambda title: re.sub(_FORMULA_START, r"'\1", title))
    flat.write_csv(path)


def read_document(folder: Path) -> dict[str, Any]:
    """The contents of a folder's `result.json`."""
    path = folder / "result.json"
    if not path.is_file():
        raise InputError(f"{folder} {_why_no_result(folder)}. Give the folder that an analysis wrote with -o.")
    document = parse_json(read_text(path, MAX_JSON_BYTES, []), path)
    if not isinstance(document, dict) or not isinstance(document.get("format"), str):
        raise InputError("is not an hpcsift result: it has no format.", path)
    return document


def read_result(kind: type[R], document: dict[str, Any], folder: Path) -> R:
    check_version(document.get("format_version"), kind.format, kind.format_version, folder / "result.json")
    values: dict[str, Any] = {}
    for field, hint, storage in kind.layout():
        try:
            if storage == "array":
                values[field.name] = _read_array(folder / "data" / f"{field.name}.npy")
            elif storage == "frame":
                values[field.name] = pl.read_parquet(folder / "data" / f"{field.name}.parquet", glob=False)
            else:
                values[field.name] = msgspec.convert(document[field.name], hint)
        except (KeyError, FileNotFoundError) as error:
            # A field with a default is one that earlier results may lack.
            if field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING:
                raise InputError(f"the result's {field.name!r} is missing. Run the analysis again.", folder) from error
        except _DAMAGE as error:
            problem = f"the result's {field.name!r} is damaged ({shorten(str(error), 160)})."
            raise InputError(f"{problem} Run the analysis again.", folder) from error
    result = kind(**values)
    result._note_loaded(folder)
    return result


def _write_parquet(frame: pl.DataFrame, path: Path) -> None:
    """By way of memory, since polars would report a full disk as a fault of the format."""
    packed = io.BytesIO()
    frame.write_parquet(packed)
    path.write_bytes(packed.getvalue())


def _flattened(column: pl.Series) -> list[pl.Series]:
    """A struct becomes a column for each field, and a list becomes words."""
    if column.dtype == pl.Struct:
        return [part.alias(f"{column.name}.{part.name}") for part in column.struct.unnest()]
    if isinstance(column.dtype, pl.List) and column.dtype.inner == pl.Struct:
        return [column.list.eval(pl.element().struct.json_encode()).list.join(" ")]
    if column.dtype == pl.List:
        return [column.cast(pl.List(pl.String)).list.join(" ")]
    return [column]


def _why_no_result(folder: Path) -> str:
    if folder.is_dir():
        return "holds no result.json"
    if folder.exists():
        return "is not a folder"
    return "is missing"


def _read_array(path: Path) -> Array:
    """Mapping it first checks the size that its header declares, before any memory is taken."""
    with np.errstate(over="raise"):
        return np.array(np.lib.format.open_memmap(path, "r"))
