"""Durations in several parts, as `time` and Slurm print them: `1m10.1s`, `1 min 10 s`, `1:09.99`, `2-01:02:03`."""

import re

_COUNT = "[0-9]{1,9}"
_SECONDS = r"(?P<seconds>[0-9]{1,9}(?:[.,][0-9]+)?)"
_HOURS = rf"(?P<hours>{_COUNT}) ?h(?:ours?)? ?"
_MINUTES = rf"(?P<minutes>{_COUNT}) ?m(?:in(?:ute)?s?)? ?"
_LAST = rf"{_SECONDS} ?s(?:ec(?:ond)?s?)?"
_SPELLINGS = tuple(
    re.compile(spelling)
    for spelling in (
        rf"(?:{_HOURS})?{_MINUTES}{_LAST}",
        rf"{_HOURS}{_MINUTES}",
        rf"(?:(?P<days>{_COUNT})-)?(?P<hours>{_COUNT}):(?P<minutes>[0-5][0-9]):(?=[0-5][0-9](?![0-9])){_SECONDS}",
        rf"(?P<minutes>{_COUNT}):(?=[0-5][0-9][.,][0-9]){_SECONDS}",
    )
)
# With no fraction, two parts are minutes and seconds to Slurm, and hours and minutes to a spreadsheet.
TWO_PARTS = re.compile(rf"({_COUNT}):([0-5][0-9])")
_LENGTHS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}


def leading_duration(text: str) -> tuple[float, int] | None:
    """The seconds of the duration that starts the text, and how many characters it takes."""
    match = next(filter(None, (spelling.match(text) for spelling in _SPELLINGS)), None)
    if match is None:
        return None
    parts = (_LENGTHS[name] * float(part.replace(",", ".")) for name, part in match.groupdict().items() if part)
    return sum(parts), len(match[0].rstrip())


def duration_in(cell: str, last_part_s: float | None = None) -> float | None:
    """Seconds. `last_part_s` is the unit of the 09 in `1:09`, which is else not read."""
    if last_part_s in (1, 60) and (match := TWO_PARTS.fullmatch(cell)):
        return (60 * int(match[1]) + int(match[2])) * last_part_s
    found = leading_duration(cell)
    return found[0] if found and found[1] == len(cell) else None
