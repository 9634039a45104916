"""JSON files, checked against the shape that a reader expects."""

import json
import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.decoding import read_text
from hpcsift.core.files.formats import check_name

Shape = TypeVar("Shape")

MAX_JSON_BYTES = 512 * 2**20

# Group 1 is an escaped backslash or a whole surrogate pair, which both stay. Any other match is half of a pair.
_SURROGATE = re.compile(r"(?i)(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}")


def read_json(path: Path, shape: type[Shape], notices: list[Notice], encoding: str | None = None) -> Shape:
    check_name(path)
    text = read_text(path, MAX_JSON_BYTES, notices, encoding)
    return converted(parse_json(text, path), shape, path)


def parse_json(text: str, path: Path) -> Any:
    try:
        return json.loads(_without_half_characters(text))
    except json.JSONDecodeError as error:
        raise InputError(f"this is not valid JSON ({error.msg}: column {error.colno}).", path, error.lineno) from error
    except (RecursionError, ValueError) as error:
        raise InputError("the JSON is nested too deeply, or holds a number of thousands of digits.", path) from error


def converted(document: Any, shape: type[Shape], path: Path) -> Shape:
    """A number in quotes is a number."""
    try:
        return msgspec.convert(document, shape, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"the JSON is not as its tool writes it: {error}.", path) from error


def _without_half_characters(text: str) -> str:
    """Python escapes a byte that is no UTF-8 as half of a surrogate pair, which no later step could write."""
    if "\\ud" not in text and "\\uD" not in text:
        return text
    return _SURROGATE.sub(lambda match: match[1] or "\\ufffd", text)
