"""Reading the time that a command prints."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from hpcsift.core.tables.cells import digits_of, marks_that_fit, number_of
from hpcsift.core.tables.durations import leading_duration
from hpcsift.core.units import seconds_per
from hpcsift.core.words import shorten
from hpcsift.pick.record.printed_units import NoTime, Surroundings, stated_seconds

_WORD = r"[^\W\d_]+"
# Fortran may write an exponent with D, and Python groups digits with underscores.
_DIGITS = re.compile(r"\d+(?:\.?[eEdD][-+]?\d+)?")
_AS_IN_TABLES = str.maketrans("dD_", "ee'")
_MOST_GROUPS = 12
# As in 1:23, which may be minutes or hours, and 1.5m23s.
_SECOND_PART = re.compile(rf":\d|{_WORD}\d|[ \t]*(?:h|hours?|m|min|minutes?)[ \t]+[\d.]+[ \t]*(?:s|sec\w*|m|min\w*)\b")
# A label and the titles of columns are sought no further back than this.
_CHARACTERS_BEFORE = 1000


class Failed(Exception):
    """The command gave no time. The message says why."""


class Found(NamedTuple):
    """A pattern's last match. `held` is in its parentheses: the number, only its start, or its unit too."""

    above: Sequence[str]  # the lines, the nearest first
    before: str
    held: str
    rest: str  # of the line, from the start of `held`


def last_match(pattern: re.Pattern[str], text: str, flag: str) -> Found:
    matches = list(pattern.finditer(text))
    if not matches or matches[-1][1] is None:
        raise Failed(f"its output does not match {flag}")
    match = matches[-1]
    held = match[1].lstrip()
    rest = text[match.end(1) - len(held) :].lstrip()
    *above, before = text[: len(text) - len(rest)][-_CHARACTERS_BEFORE:].split("\n")
    return Found(above[::-1], before, held, rest.partition("\n")[0])


def printed_time(pattern: re.Pattern[str], text: str) -> float:
    """From the last match. The number is in seconds unless a unit stands near it, and a rate is refused."""
    found = last_match(pattern, text, "--time-from")
    if duration := leading_duration(found.rest):
        return duration[0]
    number, around = number_of_match(found, "--time-from")
    try:
        scale = stated_seconds(around) or 1.0
    except NoTime as shown_by:
        raise Failed(
            f"--time-from finds {around.number} with {shorten(str(shown_by))!r}, which is a rate or a score, "
            "so the slowest could win. Use --rate-from for it"
        ) from None
    glued = re.match(_WORD, around.after)
    if _SECOND_PART.match(around.after) or (glued and seconds_per(glued[0]) is None):
        raise Failed(f"--time-from finds {shorten(found.rest)!r}, which is not one number with a known unit of time")
    return number * scale


def number_of_match(found: Found, flag: str) -> tuple[float, Surroundings]:
    """The whole number that the match starts with, and the text around it."""
    text = found.rest
    ends = [group.end() for group in itertools.islice(_DIGITS.finditer(text), _MOST_GROUPS)]
    for end in reversed(ends):
        digits = text[:end].translate(_AS_IN_TABLES)
        # Beyond the parentheses, a blank or a comma after a fraction may start the next number.
        runs_on = end > len(found.held) and re.search(r" |\..*[.,]", digits)
        if runs_on or not re.match(r"[.,]?\d", digits) or digits_of(digits) != digits:
            continue
        marks = marks_that_fit(digits)
        if len(marks) > 1 and "," in digits:
            raise Failed(
                f"{flag} finds {digits!r}, and cannot tell whether it has a decimal mark or a thousands "
                "separator. Print it with a decimal point, perhaps by LC_ALL=C"
            )
        number = number_of(digits, "point" if "point" in marks else "comma")
        return number, Surroundings(found.before, text[:end], text[end:], found.above)
    raise Failed(f"{flag} finds {shorten(found.held)!r}, which is no number that it can use")
