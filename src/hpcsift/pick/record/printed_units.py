"""The unit of a number that a command prints. It may follow the number, end its label, or head its column."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hpcsift.core.tables.columns import split_title, words_of
from hpcsift.core.units import seconds_per
from hpcsift.pick.readers.rates import is_rate_word, per_time, with_slashes

_WORD = r"[^\W\d_]+"
_BRACKETED = r"[\[(][ \t]*(?:in )?([^()\[\]]+?)\.?[ \t]*[\])]"
_BRACKETS_AT_START = re.compile(rf"\.?[ \t]*{_BRACKETED}")
_BRACKETS_AT_END = re.compile(rf"{_BRACKETED}[ \t:=]*$")
# Up to three words, as in `million atom-steps/s`.
_WORDS_AT_START = re.compile(rf"\.?[ \t]*((?:1?/)?{_WORD}(?:[-/_.*]{_WORD})*(?: {_WORD}(?:[-/_]{_WORD})*){{0,2}})")
# What ends the previous item on a line, so that only the rest is this number's label.
_END_OF_ITEM = re.compile(r"[,;|]|[:=][ \t]*[-+]?[\d.]+|\d[ \t]*(?:[mun]?s|sec|seconds)[ \t]")
_TIME_WORDS = frozenset({"time", "took", "elapsed", "runtime", "walltime", "duration", "latency", "t"})
# With no unit anywhere, a number under one of these labels is a rate.
_RATE_LABELS = frozenset({"performance", "perf", "speed", "fom", "merit"})
_FREQUENCY = re.compile(r"[kmg]?hz")


class NoTime(Exception):
    """The number is a rate or another ratio. The message is the text that shows it."""


class Surroundings(NamedTuple):
    """The text around a number: on its line, and on the lines above, the nearest first."""

    before: str
    number: str
    after: str
    above: Sequence[str]


def is_called_a_time(around: Surroundings) -> bool:
    return not _TIME_WORDS.isdisjoint(words_of(_label(around)))


def _label(around: Surroundings) -> str:
    return _END_OF_ITEM.split(around.before)[-1].strip(" \t:=")


def stated_seconds(around: Surroundings) -> float | None:
    """The seconds of the number's unit, by the nearest text that names one. None if no text does."""
    label = _label(around)
    is_time = is_called_a_time(around)
    has_a_maximum = "max" in words_of(around.before + around.after)

    units = [_unit_after(around.after, is_time), _unit_before(label, is_time)]
    if not is_time:
        units.append(_heading(around))
    for unit in units:
        first_word = re.split("[/ ]", with_slashes(unit))[0].rstrip(".")
        if has_a_maximum and first_word.lower() == "min":
            continue
        scale = seconds_per(first_word)
        if scale is None and _names_a_rate(unit):
            raise NoTime(unit)
        if scale is not None:
            # Words that follow a whole unit belong to the next item, as in `3 s at GB/s`.
            _check_is_no_rate(with_slashes(unit).partition(" ")[0])
            return scale

    is_called_a_rate = _names_a_rate(label) or not _RATE_LABELS.isdisjoint(words_of(label))
    if is_called_a_rate and not is_time:
        raise NoTime(label)
    return None


def _check_is_no_rate(unit: str) -> None:
    if per_time(unit) is not None:
        raise NoTime(unit)


def _names_a_rate(unit: str) -> bool:
    if per_time(unit) is not None:
        return True
    return any(is_rate_word(word) or _FREQUENCY.fullmatch(word) for word in words_of(unit))


def _unit_after(after: str, is_time: bool) -> str:
    after = with_slashes(after)
    if bracketed := _BRACKETS_AT_START.match(after):
        # Brackets that start with a number hold another quantity, as in `3.2 (41 GFLOPS)`.
        return "" if re.match(r"[\d.]+[^\d./]", bracketed[1]) else bracketed[1]
    words = _WORDS_AT_START.match(after)
    if words is None:
        return ""
    first_word = words[1].partition(" ")[0]
    amount, slash, _ = first_word.partition("/")
    if seconds_per(amount) is not None:
        return first_word
    if is_time:
        # In `time 3.2 GFLOPS 41` the word is the next number's label.
        is_a_label = re.match(r"[ \t:=]+[\d.]", after[words.end() :])
        return "" if is_a_label else first_word
    if re.match(r"[ \t]*[:=][ \t]*[\d.]", after[words.end() :]):
        return ""
    if amount and slash:
        raise NoTime(first_word)
    return words[1]


def _unit_before(label: str, is_time: bool) -> str:
    """In brackets, or as the label's last word: `solve [ms]`, `time_ms`, `ms/step`, `steps per second`."""
    if bracketed := _BRACKETS_AT_END.search(label):
        return bracketed[1]
    last_word = with_slashes(label).rpartition(" ")[2]
    amount = per_time(last_word)
    if amount is not None and amount not in _TIME_WORDS:
        return last_word
    if amount is None and "/" in last_word:
        last_word = last_word.partition("/")[0]
    _, unit = split_title(last_word)
    if unit is not None and (is_time or "/" in with_slashes(label)):
        return unit
    return ""


def _heading(around: Surroundings) -> str:
    """What stands over the number in the nearest line of words only. GROMACS prints `(ns/day)` there."""
    start = len(around.before.expandtabs())
    end = start + len(around.number)
    for line in around.above:
        if re.search(r"\d", line) or not re.search(_WORD, line):
            continue
        # Titles stand apart by wide gaps, which a sentence has not.
        if not re.search(r"  |\t", line):
            return ""
        # STREAM heads one column with `Best Rate MB/s`.
        for title in re.finditer(r"(?:Rate (?=\S+/))?\S+", line.expandtabs()):
            if title.start() < end and start < title.end() and _is_a_heading_unit(title[0]):
                return title[0].strip("()[]")
        return ""
    return ""


def _is_a_heading_unit(title: str) -> bool:
    """A bare `min` or `s` over a column is seldom its unit, and `time/s` is no rate."""
    if per_time(title) in _TIME_WORDS:
        return False
    return title[0] in "([" or _names_a_rate(title)
