"""Reading a rate that a command prints, or any other figure of which more is better."""

import re

from hpcsift.core.tables.durations import leading_duration
from hpcsift.core.units import seconds_per
from hpcsift.core.words import shorten
from hpcsift.pick.quantities import Measure
from hpcsift.pick.readers.rates import is_rate_word, with_slashes
from hpcsift.pick.record.printed import Failed, last_match, number_of_match
from hpcsift.pick.record.printed_units import NoTime, Surroundings, is_called_a_time, stated_seconds

_PREFIXES = {"": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15}
_BINARY_PREFIXES = {"Ki": 2.0**10, "Mi": 2.0**20, "Gi": 2.0**30, "Ti": 2.0**40}
# A word right after a score, unless it is the label of the next number.
_OWN_WORD = re.compile(r"[ \t]?(%|[^\W\d_]+\b)(?![ \t]*[:=]|[ \t]+\d)")


def printed_rate(pattern: re.Pattern[str], text: str) -> tuple[float, str]:
    """The last match's number and its unit, which is empty if none stands near it. A time is refused."""
    found = last_match(pattern, text, "--rate-from")
    rate, around = number_of_match(found, "--rate-from")
    unit = None if leading_duration(found.rest) else _unit(around)
    if unit is None:
        line = shorten((found.before + found.rest).strip(), 60)
        raise Failed(f"--rate-from finds a time in {line!r}, so the slowest could win. Use --time-from")
    if not 0 < rate < float("inf"):
        raise Failed(f"--rate-from finds {around.number}, and a rate must be above 0")
    return rate, unit


def _unit(around: Surroundings) -> str | None:
    """None for a time."""
    try:
        if stated_seconds(around) is not None or is_called_a_time(around):
            return None
    except NoTime as shown_by:
        return _unit_within(str(shown_by))
    word = _OWN_WORD.match(around.after)
    return word[1] if word else ""


def _unit_within(text: str) -> str:
    """`Mop/s` of `Mop/s total`. A label such as `Performance` or `score` is no unit."""
    words = with_slashes(text).replace("(", " ").replace(")", " ").split()
    for place, word in enumerate(words):
        if "/" in word or Measure(word).work:
            # The words before it may scale it, as in `million steps/s`.
            return " ".join([*filter(_is_a_multiple, words[:place]), word])
    return next((word for word in words if is_rate_word(word) and word.isupper()), "")


def _is_a_multiple(word: str) -> bool:
    return word.lower() in ("thousand", "million", "billion") or word in _PREFIXES


def factor_between(unit: str, wanted: str) -> float | None:
    """What turns a rate in `unit` into one in `wanted`, if they differ at most in a prefix.

    LAMMPS goes from katom-step/s to Matom-step/s as it gets faster, and dd from MB/s to GB/s.
    """
    if unit == wanted:
        return 1.0
    wanted_sizes = _sizes(wanted)
    for base, size in _sizes(unit).items():
        if base in wanted_sizes:
            return size / wanted_sizes[base]
    return None


def _sizes(unit: str) -> dict[str, float]:
    """Each way to read the unit as a multiple of a smaller one."""
    amount, _, period = unit.partition("/")
    if (simulated_s := seconds_per(amount)) is not None:
        return {f"s/{period}": simulated_s}
    prefixes = _PREFIXES | _BINARY_PREFIXES
    return {unit.removeprefix(prefix).strip(): size for prefix, size in prefixes.items() if unit.startswith(prefix)}
