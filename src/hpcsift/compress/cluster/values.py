"""From a model's values as they are written, by dotted key, to a checked Cluster."""

import re
from collections.abc import Mapping
from typing import Any

from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.cluster.keys import BY_NAME, EXAMPLES, KEYS, Key, Kind, Value
from hpcsift.core.errors import UsageError, suggestion
from hpcsift.core.units import parse_duration, parse_rate, parse_size
from hpcsift.core.words import shorten

_NUMBER = r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)"
_PREFIXES = ("", "k", "m", "g", "t")


class BadKeyError(Exception):
    """Its message starts with the key."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{shorten(key, 60)} {problem}")
        self.key = key


def completed(values: Mapping[str, Any]) -> dict[str, Value]:
    """Every key, with defaults for those left out."""
    for name in values:
        if name != "name" and name not in BY_NAME:
            raise BadKeyError(name, f"is not a key of a model.{_nearest(name)}")
    if not isinstance(values.get("name", ""), str):
        raise BadKeyError("name", "must be text in quotes.")
    whole: dict[str, Value] = {"name": values.get("name") or "the cluster"}
    for key in KEYS:
        if key.name in values:
            whole[key.name] = values[key.name]
        elif key.default is None:
            raise BadKeyError(key.name, f"is missing. Write it like {EXAMPLES[key.kind]}.")
        else:
            whole[key.name] = whole.get(str(key.default), key.default)
    return whole


def cluster_of(values: Mapping[str, Any]) -> Cluster:
    whole = completed(values)
    fields: dict[str, Any] = {key.field: _checked(key, whole[key.name]) for key in KEYS}
    return Cluster(name=str(whole["name"]), **fields)


def _nearest(name: str) -> str:
    """A key in the wrong section is likelier than a misspelt one."""
    section, _, last = name.lower().rpartition(".")
    if moved := [known for known in BY_NAME if last in known.split(".") or known.startswith(f"{last}.")]:
        return f" Did you mean {' or '.join(moved if len(moved) < 4 else moved[:1])}?"
    beside = [known for known in BY_NAME if known.startswith(f"{section}.")]
    return suggestion(name, BY_NAME) or f" The keys are {', '.join(beside or BY_NAME)}."


def _checked(key: Key, value: Any) -> float:
    shown = shorten(str(value).lower() if isinstance(value, bool) else repr(value))
    try:
        number = number_of(key.kind, value)
    except (UsageError, ValueError, OverflowError):
        raise BadKeyError(key.name, f"cannot be {shown}. Write it like {EXAMPLES[key.kind]}.") from None
    if not number_of(key.kind, key.low) <= number <= number_of(key.kind, key.high):
        raise BadKeyError(key.name, f"must be between {key.low} and {key.high}, not {shown}.")
    return number


def number_of(kind: Kind, value: Any) -> float:
    """A quantity needs its unit: a bare latency of 50 would else be 50 seconds, and a bandwidth of 10, 10 bits."""
    text = str(value).strip()
    bare = re.fullmatch(_NUMBER, text.lower())
    if kind == "count" and bare and float(text).is_integer():
        return int(float(text))
    if kind in ("factor", "ratio") and bare:
        return float(text)
    if kind == "ratio" and (parts := re.fullmatch(rf"{_NUMBER}\s*:\s*{_NUMBER}", text.lower())) and float(parts[2]):
        return float(parts[1]) / float(parts[2])
    if kind == "flops" and (parts := re.fullmatch(rf"{_NUMBER}\s*([kmgt]?)flops?(?:/s)?", text.lower())):
        return float(parts[1]) * 1000.0 ** _PREFIXES.index(parts[2])
    if kind in ("rate", "time", "size") and not (bare and float(text)):
        return {"rate": parse_rate, "time": parse_duration, "size": parse_size}[kind](text, kind)
    raise ValueError(text)
