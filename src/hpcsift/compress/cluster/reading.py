"""A cluster from a preset's name or a TOML file."""

import re
import tomllib
from pathlib import Path
from typing import Any

from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.cluster.keys import FORMAT_VERSION, Value
from hpcsift.compress.cluster.presets import PRESETS
from hpcsift.compress.cluster.values import BadKeyError, cluster_of, completed
from hpcsift.core.errors import InputError, check_version, suggestion
from hpcsift.core.files.decoding import read_text
from hpcsift.core.files.opening import PathLike, checked
from hpcsift.core.words import shorten

# A model with every key and comment has under 2 kB.
MAX_MODEL_BYTES = 2**20


def read_cluster(model: PathLike | Cluster) -> Cluster:
    """A file wins over a preset of the same name."""
    if isinstance(model, Cluster):
        return model
    return cluster_of(values_of(model))


def values_of(model: PathLike) -> dict[str, Value]:
    """Every key's value as it is written, checked."""
    path = Path(model)
    preset_name = str(model).lower()
    if preset_name in PRESETS and not path.is_file():
        return completed({"name": preset_name, **PRESETS[preset_name].values})
    if not path.exists():
        close = suggestion(str(model), PRESETS)
        raise InputError(f"no such file or preset.{close} The presets are {', '.join(PRESETS)}.", path)
    text = read_text(checked(path), MAX_MODEL_BYTES, [])
    values = {"name": path.stem, **_flat(_parsed(text, path))}
    version = values.pop("format_version", FORMAT_VERSION)
    check_version(version, "the model format", FORMAT_VERSION, path, _line_of("format_version", text))
    try:
        cluster_of(values)
    except BadKeyError as error:
        raise InputError(str(error), path, _line_of(error.key, text)) from None
    return completed(values)


def _parsed(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise _syntax_error(error, text, path) from error
    except (RecursionError, ValueError) as error:
        raise InputError("the TOML is nested too deeply, or holds a number of thousands of digits.", path) from error


def _syntax_error(error: tomllib.TOMLDecodeError, text: str, path: Path) -> InputError:
    """tomllib's message ends in "(at line 3, column 7)" or "(at end of document)"."""
    problem, _, place = str(error).partition(" (at ")
    lines = text.split("\n")
    named_line = re.match(r"line (\d+)", place)
    number = int(named_line[1]) if named_line else len(lines)
    line = shorten(lines[number - 1].strip(), 60)
    message = f"{line!r} is not valid TOML ({problem})."
    has_unquoted_value = re.fullmatch(r"""[\w. ]+=\s*[^"'\s].*""", line)
    if has_unquoted_value:
        message += ' A value with a unit needs straight quotes, as in "1Gb/s".'
    return InputError(message, path, number)


def _flat(document: dict[str, Any]) -> dict[str, Any]:
    """The values by dotted key, such as `nodes.count`."""
    flat: dict[str, Any] = {}
    for name, value in document.items():
        if isinstance(value, dict):
            for key, inner_value in value.items():
                flat[f"{name}.{key}"] = inner_value
        else:
            flat[name] = value
    return flat


def _line_of(key: str, text: str) -> int | None:
    """tomllib keeps no positions."""
    section = ""
    for number, line in enumerate(text.split("\n"), 1):
        header = re.match(r"\s*\[+\s*([\w.-]+)\s*\]", line)
        name = line.partition("=")[0].strip(" \t\"'")
        if header:
            section = f"{header[1]}."
        elif section + name == key:
            return number
    return None
