"""The base of every result. Its JSON, saving and loading all follow from the dataclass fields."""

import dataclasses
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar, Literal, get_origin, get_type_hints

import msgspec
import numpy as np
import polars as pl

from hpcsift.core.errors import Notice

# Field metadata for a frame whose rows also stand in result.json.
IN_JSON = {"in_json": True}
# Field metadata for what is neither in result.json nor in data/. Such a field needs a default.
NOT_STORED = {"not_stored": True}

Storage = Literal["json", "frame", "array"]


@dataclass(frozen=True)
class Provenance:
    """What it takes to get the same result again."""

    inputs: tuple[str, ...]
    options: dict[str, Any]
    seed: int
    version: str

    @classmethod
    def of(cls, inputs: Iterable[str], seed: int, **options: Any) -> "Provenance":
        """`options` are the analysis' keywords; those that were left unset are not recorded."""
        given = {name: value for name, value in plain(options).items() if value not in (None, [], {})}
        return cls(tuple(inputs), given, seed, version("hpcsift"))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """An answer with its evidence.

    Fields typed as polars frames or numpy arrays are saved under `data/`; all others go into `result.json`.

    Attributes:
        verdict: The answer as a code, such as "inconclusive".
        summary: The answer in a sentence or two.
        advice: What to do next. It holds only actions.
        notes: Sentences that inform, and ask for no action.
        warnings: What limits the answer, each with a `code` and a `message`.
        provenance: The inputs, options, seed and version that gave this result.
    """

    format: ClassVar[str]
    format_version: ClassVar[int] = 1
    _loaded_from: ClassVar[Path | None] = None

    verdict: str
    summary: str
    advice: tuple[str, ...]
    notes: tuple[str, ...] = ()
    warnings: tuple[Notice, ...]
    provenance: Provenance

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.verdict}: {self.summary}>"

    def _note_loaded(self, folder: Path) -> None:
        object.__setattr__(self, "_loaded_from", folder)

    @classmethod
    def layout(cls) -> Iterator[tuple[dataclasses.Field[Any], Any, Storage]]:
        """Each field that is stored, with its type and the way it is stored."""
        hints = get_type_hints(cls)
        for field in dataclasses.fields(cls):
            if field.metadata.get("not_stored"):
                continue
            hint = hints[field.name]
            is_array = (get_origin(hint) or hint) is np.ndarray or "NDArray" in str(hint)
            yield field, hint, "frame" if hint is pl.DataFrame else "array" if is_array else "json"

    def to_json(self) -> str:
        """The text of `result.json`: strict JSON, in which a value that is not finite is null."""
        document: dict[str, Any] = {"format": self.format, "format_version": self.format_version}
        for field, _, storage in self.layout():
            value = getattr(self, field.name)
            if storage == "json":
                document[field.name] = value
            elif field.metadata.get("in_json"):
                document[field.name] = value.to_dicts()
        document["provenance"] = document.pop("provenance")
        return msgspec.json.format(msgspec.json.encode(document, enc_hook=_builtin), indent=2).decode()

    def to_dict(self) -> dict[str, Any]:
        """`result.json` as dictionaries and lists."""
        return msgspec.json.decode(self.to_json(), type=dict[str, Any])


def plain(value: Any) -> Any:
    """The value as it would come back from JSON."""
    return msgspec.json.decode(msgspec.json.encode(value, enc_hook=_builtin))


def _builtin(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return f"<{type(value).__name__}>"
