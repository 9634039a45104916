"""From a model's values as they are written, by dotted key, to a checked Cluster."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.cluster.keys import BY_NAME, EXAMPLES, KEYS, Key, Kind, Value
from hpcsift.core.errors import Notice, UsageError, suggestion
from hpcsift.core.units import parse_duration, parse_rate, parse_size
from hpcsift.core.words import shorten

_NUMBER = r"(\+?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)"
_PREFIXES = ("", "k", "m", "g", "t")
_UNIT_PARSERS = {"rate": parse_rate, "time": parse_duration, "size": parse_size}
# A longer list of likely keys helps no more than its first.
_MOST_SUGGESTIONS = 3
# Vendors write the same narrow uplink as 4:1 and as 1:4. The form refuses 1:4, but a saved model may hold it.
AMBIGUOUS_RATIO = "If the link to the core is the narrower, write it like 4:1. If it is the wider, write it like 0.25."


class BadKeyError(Exception):
    """Its message starts with the key."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{shorten(key, 60)} {problem}")
        self.key = key


def completed(values: Mapping[str, Any]) -> dict[str, Value]:
    """Every key, with defaults for those left out."""
    for name in values:
        if name != "name" and name not in BY_NAME:
            raise BadKeyError(name, f"is not a key of a model.{_suggest_key(name)}")
    if not isinstance(values.get("name", ""), str):
        raise BadKeyError("name", "must be text in quotes.")
    whole: dict[str, Value] = {"name": values.get("name") or "the cluster"}
    for key in KEYS:
        if key.name in values:
            whole[key.name] = values[key.name]
        elif key.default is None:
            raise BadKeyError(key.name, f"is missing. Write it like {EXAMPLES[key.kind]}.")
        else:
            # A default may name an earlier key.
            whole[key.name] = whole.get(str(key.default), key.default)
    return whole


def cluster_of(values: Mapping[str, Any]) -> Cluster:
    whole = completed(values)
    fields: dict[str, Any] = {key.field: _checked(key, whole[key.name]) for key in KEYS}
    return Cluster(name=str(whole["name"]), **fields)


def doubts_about(cluster: Cluster | None) -> Iterator[Notice]:
    if cluster is not None and cluster.oversubscription < 1:
        yield Notice(
            "wide_uplink",
            f"in the model, a switch's link to the core is {1 / cluster.oversubscription:.3g} times as wide as its "
            "nodes' links together. If it is the narrower, write switches.oversubscription like 4:1, and not 1:4.",
        )


def _suggest_key(name: str) -> str:
    """A key in the wrong section is likelier than a misspelt one."""
    section, _, last = name.lower().rpartition(".")
    elsewhere = [known for known in BY_NAME if last in known.split(".")]
    if len(elsewhere) > _MOST_SUGGESTIONS:
        elsewhere = elsewhere[:1]
    if elsewhere:
        return f" Did you mean {' or '.join(elsewhere)}?"
    in_section = [known for known in BY_NAME if known.startswith(f"{section}.")]
    return suggestion(name, BY_NAME) or f" The keys are {', '.join(in_section or BY_NAME)}."


def _checked(key: Key, value: Any) -> float:
    # TOML writes true and false in lower case.
    written = str(value).lower() if isinstance(value, bool) else repr(value)
    shown = shorten(written)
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
    is_bare = re.fullmatch(_NUMBER, text.lower()) is not None
    if kind == "count" and is_bare and float(text).is_integer():
        return int(float(text))
    if kind in ("factor", "ratio") and is_bare:
        return float(text)
    if kind == "ratio":
        return _parse_ratio(text)
    if kind == "flops":
        return _parse_flops(text)
    # Zero is the same in every unit.
    lacks_unit = is_bare and float(text) != 0
    if kind in _UNIT_PARSERS and not lacks_unit:
        return _UNIT_PARSERS[kind](text, kind)
    raise ValueError(text)


def _parse_ratio(text: str) -> float:
    """Such as 4:1."""
    parts = re.fullmatch(rf"{_NUMBER}\s*:\s*{_NUMBER}", text.lower())
    if parts is None or float(parts[2]) == 0:
        raise ValueError(text)
    return float(parts[1]) / float(parts[2])


def _parse_flops(text: str) -> float:
    """Such as 4Gflop/s."""
    parts = re.fullmatch(rf"{_NUMBER}\s*([kmgt]?)flops?(?:/s)?", text.lower())
    if parts is None:
        raise ValueError(text)
    number, prefix = parts.groups()
    return float(number) * 1000.0 ** _PREFIXES.index(prefix)
