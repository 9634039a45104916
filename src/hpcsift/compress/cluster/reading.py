"""A cluster from a preset's name or a TOML file."""

import re
import tomllib
from pathlib import Path
from typing import Any

from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.cluster.keys import FORMAT_VERSION, Value
from hpcsift.compress.cluster.presets import PRESETS
from hpcsift.compress.cluster.values import BadKeyError, cluster_of, completed
from hpcsift.core.errors import InputError, suggestion
from hpcsift.core.files.decoding import read_text
from hpcsift.core.files.opening import PathLike, checked
from hpcsift.core.words import shorten

MAX_MODEL_BYTES = 2**20


def load(model: PathLike | Cluster) -> Cluster:
    """A file wins over a preset of the same name."""
    return model if isinstance(model, Cluster) else cluster_of(values_of(model))


def values_of(model: PathLike) -> dict[str, Value]:
    """Every key's value as it is written, checked."""
    path = Path(model)
    if not path.is_file() and str(model).lower() in PRESETS:
        return completed({"name": str(model).lower(), **PRESETS[str(model).lower()].values})
    if not path.exists():
        close = suggestion(str(model), PRESETS)
        raise InputError(f"no such file or preset.{close} The presets are {', '.join(PRESETS)}.", path)
    text = read_text(checked(path), MAX_MODEL_BYTES, [])
    values = {"name": path.stem, **_flat(_parsed(text, path))}
    try:
        _check_version(values.pop("format_version", FORMAT_VERSION))
        cluster_of(values)
    except BadKeyError as error:
        raise InputError(str(error), path, _line_of(error.key, text)) from None
    return completed(values)


def _parsed(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        problem, _, place = str(error).partition(" (at ")
        lines = text.split("\n")
        number = int(found[1]) if (found := re.match(r"line (\d+)", place)) else len(lines)
        line = shorten(lines[number - 1].strip(), 60)
        unquoted = re.fullmatch(r"""[\w. ]+=\s*[^"'\s].*""", line)
        hint = ' A value with a unit needs straight quotes, as in "1Gb/s".' if unquoted else ""
        raise InputError(f"{line!r} is not valid TOML ({problem}).{hint}", path, number) from error
    except (RecursionError, ValueError) as error:
        raise InputError("the TOML is nested too deeply, or holds a number of thousands of digits.", path) from error


def _flat(document: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in document.items():
        flat |= {f"{name}.{key}": inner for key, inner in value.items()} if isinstance(value, dict) else {name: value}
    return flat


def _check_version(version: Any) -> None:
    if type(version) is not int or version < 1:
        raise BadKeyError("format_version", f"must be {FORMAT_VERSION}.")
    if version > FORMAT_VERSION:
        raise BadKeyError(
            "format_version", f"is {version}, and this hpcsift reads up to {FORMAT_VERSION}. Install a newer hpcsift."
        )


def _line_of(key: str, text: str) -> int | None:
    """tomllib keeps no positions."""
    section = ""
    for number, line in enumerate(text.split("\n"), 1):
        if header := re.match(r"\s*\[+\s*([\w.-]+)\s*\]", line):
            section = f"{header[1]}."
        elif section + line.partition("=")[0].strip(" \t\"'") == key:
            return number
    return None
