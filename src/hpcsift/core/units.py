"""Quantities as people type them, turned into seconds, hertz, bytes, bits per second, watts and joules."""

import math
import re
import unicodedata
from collections.abc import Mapping
from typing import Literal, NamedTuple

from hpcsift.core.errors import UsageError

Quantity = str | float
Dimension = Literal["time", "power", "energy"]


class Unit(NamedTuple):
    dimension: Dimension
    scale: float


def _spellings(dimension: Dimension, scales: Mapping[str, float]) -> dict[str, Unit]:
    return {name: Unit(dimension, scale) for names, scale in scales.items() for name in names.split()}


_UNITS = {
    **_spellings(
        "time",
        {
            "ns nsec nsecs nanos nanosecond nanoseconds": 1e-9,
            "us usec usecs micros microsecond microseconds": 1e-6,
            "ms msec msecs millis millisecond milliseconds": 1e-3,
            "s sec secs second seconds": 1.0,
            "min minute minutes": 60.0,
            "h hour hours": 3600.0,
            "d day days": 86400.0,
        },
    ),
    **_spellings(
        "power",
        {
            "uw microwatts": 1e-6,
            "mw mwatts milliwatts": 1e-3,
            "w watt watts": 1.0,
            "kw kilowatts": 1e3,
            "megawatts": 1e6,
        },
    ),
    **_spellings(
        "energy",
        {
            "uj microjoules": 1e-6,
            "mj millijoules": 1e-3,
            "j joule joules": 1.0,
            "kj kilojoules": 1e3,
            "megajoules": 1e6,
            "mwh": 3.6,
            "wh": 3.6e3,
            "kwh": 3.6e6,
        },
    ),
}
# In a header that a spreadsheet may have put in capitals, these can be milli as well as mega.
_AMBIGUOUS = frozenset({"MW", "MJ", "MWh", "MWH"})
_DECIMAL = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}
_BINARY = {"ki": 2.0**10, "mi": 2.0**20, "gi": 2.0**30, "ti": 2.0**40}
_QUANTITY = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(.*?)\s*")


def unit(spelling: str) -> Unit | None:
    """The unit of time, power or energy with this spelling, if there is exactly one."""
    spelling = unicodedata.normalize("NFKC", spelling).strip()
    return None if spelling in _AMBIGUOUS else _UNITS.get(spelling.lower().replace("\N{GREEK SMALL LETTER MU}", "u"))


def seconds_per(spelling: str) -> float | None:
    """The length of the unit with this spelling, if it is one of time."""
    found = unit(spelling)
    return found.scale if found and found.dimension == "time" else None


def is_unit(spelling: str) -> bool:
    return spelling in _AMBIGUOUS or unit(spelling) is not None


def parse_duration(value: Quantity, flag: str) -> float:
    """Seconds, from `5ms`, `2 min` or a bare number of seconds."""
    number, suffix = _split(value, flag, "5ms or 60s")
    scale = seconds_per(suffix or "s")
    if scale is None:
        raise _unreadable(value, flag, "5ms or 60s")
    return number * scale


def parse_frequency(value: Quantity, flag: str) -> float:
    """Hertz, from `2Hz`, `50mHz` or a bare number of hertz."""
    number, suffix = _split(value, flag, "2Hz")
    scale = 1e-3 if suffix in ("mHz", "mhz") else {"": 1.0, "hz": 1.0, "khz": 1e3}.get(suffix.lower())
    if scale is None:
        raise _unreadable(value, flag, "2Hz")
    return number * scale


def parse_share(value: Quantity, flag: str) -> float:
    """A share from 0 to 1, from `30%` or `0.3`."""
    number, suffix = _split(value, flag, "5% or 0.05")
    share = number / 100 if suffix == "%" else number
    if suffix not in ("", "%") or share > 1:
        raise _unreadable(value, flag, "5% or 0.05, up to 100%")
    return share


def parse_size(value: Quantity, flag: str) -> int:
    """Bytes, from `64KiB`, `2MB` or a bare number of bytes. A bare `4K` is binary, as in `lscpu`."""
    number, suffix = _split(value, flag, "64KiB")
    suffix = suffix.lower()
    scale = _BINARY.get(suffix + "i") or {**_DECIMAL, **_BINARY}.get(suffix.removesuffix("b"))
    if scale is None:
        raise _unreadable(value, flag, "64KiB")
    return round(number * scale)


def parse_rate(value: Quantity, flag: str) -> float:
    """Bits per second, from `1Gb/s`, `10Gbit`, `100Mbps` or `125MB/s`. Text must say whether bits or bytes."""
    example = "1Gb/s (bits) or 125MB/s (bytes)"
    number, suffix = _split(value, flag, example)
    if not isinstance(value, str):
        return number
    match = re.fullmatch(r"(?i)([kmgt]i?)?(bits?|bytes?|b)(/s|/sec|ps)?", suffix)
    if match is None:
        raise _unreadable(value, flag, example)
    in_bytes = match[2] == "B" or match[2].lower().startswith("byte")
    return number * {**_DECIMAL, **_BINARY}[(match[1] or "").lower()] * (8 if in_bytes else 1)


def _split(value: Quantity, flag: str, example: str) -> tuple[float, str]:
    match = _QUANTITY.fullmatch(str(value))
    if match is None or not 0 <= float(match[1]) < math.inf:
        raise _unreadable(value, flag, example)
    return float(match[1]), match[2]


def _unreadable(value: Quantity, flag: str, example: str) -> UsageError:
    return UsageError(f"{flag} cannot be {value!r}. Write it like {example}.")
