"""Reading the time that a command prints."""

import re

from hpcsift.core.units import seconds_per
from hpcsift.core.words import shorten

_SPACERS = "'\u2019_\u00a0\u202f"
_WORD = r"[^\W\d_]+"
_EXPONENT = r"(?:[eEdD][-+]?\d+)?"
_PLAIN = re.compile(rf"\d+\.[eEdD][-+]?\d+|\d*[.,]?\d+{_EXPONENT}")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(
    rf"[1-9]\d{{0,2}}(?P<by>[,. {_SPACERS}])\d{{3}}(?:(?P=by)\d{{3}})*(?:(?!(?P=by))[.,]\d+)?{_EXPONENT}(?!\d)"
)
_BRACKETED = rf"[\[(][ \t]*(?:in )?({_WORD})(?:/\w+)?\.?[ \t]*[\])]"
_AFTER = re.compile(rf"\.?[ \t]*(?:({_WORD})|{_BRACKETED})")
_BEFORE = re.compile(rf"{_BRACKETED}[ \t:=]*$")
# As in 1:23.5, 1m23.5s and 1 min 23 s.
_SECOND_PART = re.compile(rf":\d|{_WORD}\d|[ \t]*(?:h|hours?|m|min|minutes?)[ \t]+[\d.]+[ \t]*(?:s|sec\w*|m|min\w*)\b")
_LABEL_CHARACTERS = 80


class Failed(Exception):
    """The command gave no time. The message says why."""


def printed_time(pattern: re.Pattern[str], text: str) -> float:
    """From the last match. A unit may follow the number, or precede it in brackets; without one it is seconds."""
    matches = list(pattern.finditer(text))
    if not matches or matches[-1][1] is None:
        raise Failed("its output does not match --time-from")
    match = matches[-1]
    # The parentheses may hold only the start of the number, or its unit too.
    held = match[1].lstrip()
    rest = text[match.end(1) - len(held) :].lstrip()
    before = text[: len(text) - len(rest)].rpartition("\n")[2][-_LABEL_CHARACTERS:]
    rest = rest.partition("\n")[0]
    number, end = _number(rest, held)
    after = rest[end:]
    glued = re.match(_WORD, after)
    if _SECOND_PART.match(after) or (glued and seconds_per(glued[0]) is None):
        raise Failed(f"--time-from finds {shorten(rest)!r}, which is not one number with a known unit of time")
    words = [
        word for found in (_AFTER.match(after), _BEFORE.search(before)) if found for word in found.groups() if word
    ]
    if re.search(r"\bmax\b", before + after, re.IGNORECASE):
        words = [word for word in words if word.lower() != "min"]
    return number * next(filter(None, map(seconds_per, words)), 1.0)


def _number(text: str, held: str) -> tuple[float, int]:
    """The number that starts the text, and its length. `held` is what the pattern's parentheses hold of it."""
    found = _PLAIN.match(text)
    if found is None:
        raise Failed(f"--time-from finds {shorten(held)!r}, which is no time")
    digits, end, grouped = found[0], found.end(), _GROUPED.match(text)
    # Beyond the parentheses, a blank or a comma after a fraction may start the next number.
    if grouped and grouped.end() > end and (grouped["by"] not in ". " or grouped.end() <= len(held)):
        digits, end = grouped[0].replace(grouped["by"], ""), grouped.end()
    elif _AMBIGUOUS.fullmatch(digits):
        raise Failed(
            f"--time-from finds {digits!r}, and cannot tell whether it has a decimal mark or a thousands separator. "
            "Print it with a decimal point, perhaps by LC_ALL=C"
        )
    return float(re.sub("[dD]", "e", digits).replace(",", ".")), end
