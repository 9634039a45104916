"""JSON files, checked against the shape that a reader expects."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.formats import JSON_START, check_name
from hpcsift.core.files.opening import read_text

Shape = TypeVar("Shape")
MAX_JSON_BYTES = 512 * 2**20
_HALF_CHARACTER = re.compile(r"(?i)(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}")


def read_json(path: Path, shape: type[Shape], notices: list[Notice], mend: Callable[[str], str] | None = None) -> Shape:
    """`mend` may close a text that its tool leaves open. A number in quotes is a number."""
    check_name(path)
    text = whole_characters(read_text(path, MAX_JSON_BYTES, notices))
    try:
        return converted(_parsed(text, mend), shape, path)
    except json.JSONDecodeError as error:
        raise InputError(_problem(text, error), path, error.lineno) from error
    except (RecursionError, ValueError) as error:
        raise InputError("the JSON is nested too deeply, or holds a number of thousands of digits.", path) from error


def whole_characters(text: str) -> str:
    """Python escapes a byte that is no UTF-8 as half of a surrogate pair, which no later step could write."""
    if "\\ud" not in text and "\\uD" not in text:
        return text
    return _HALF_CHARACTER.sub(lambda match: match[1] or "\N{REPLACEMENT CHARACTER}", text)


def converted(document: Any, shape: type[Shape], path: Path) -> Shape:
    try:
        return msgspec.convert(document, shape, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"the JSON is not as its tool writes it: {error}.", path) from error


def _problem(text: str, error: json.JSONDecodeError) -> str:
    if error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated"):
        return "the JSON stops short, as if its tool was killed."
    if (start := JSON_START.search(text)) and error.pos < start.start():
        line = text.count("\n", 0, start.start()) + 1
        return f"other text stands before the JSON, which starts at line {line}. Remove it."
    if error.msg == "Extra data":
        return "more follows the end of the JSON. Remove it, or give each run a file of its own."
    # Python points at the comma from 3.13 on, and before that at the bracket.
    comma = re.compile(r",\s*([]}])").match(text, max(0, text.rfind(",", 0, error.pos + 1)))
    if comma and error.pos < comma.end():
        return f"JSON allows no comma before {comma[1]}. Remove it."
    return f"this is not valid JSON ({error.msg})."


def _parsed(text: str, mend: Callable[[str], str] | None) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if mend is None:
            raise
        try:
            return json.loads(mend(text))
        except json.JSONDecodeError:
            raise error from None
