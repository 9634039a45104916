"""Thread names that count up, written as ranges: `1.5.1-1.8.1`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

# Splitting a name at this gives text at the even indices, and numbers that fit 64 bits at the odd ones.
_NUMBER = re.compile(r"([0-9]{1,18})")


@dataclass
class _Range:
    first: str
    last: str
    counting_field: int | None = None  # unknown while the range has one name

    def extend(self, name: str) -> bool:
        """Take in the name if it comes next, and say whether it did."""
        field = _incremented_field(self.last, name)
        if field is None or self.counting_field not in (None, field):
            return False
        self.last = name
        self.counting_field = field
        return True


def as_ranges(names: Sequence[str]) -> list[str]:
    """The names in their order, with each stretch in which one number counts up written as a range."""
    ranges: list[_Range] = []
    for name in names:
        if not ranges or not ranges[-1].extend(name):
            ranges.append(_Range(name, name))
    joiner = " to " if any("-" in name for name in names) else "-"
    written = []
    for span in ranges:
        if span.first == span.last:
            written.append(span.first)
        else:
            written.append(span.first + joiner + span.last)
    return written


def _incremented_field(before: str, after: str) -> int | None:
    """If two names differ only in that one number is larger by one, the index of that number."""
    old_fields = _NUMBER.split(before)
    new_fields = _NUMBER.split(after)
    if len(old_fields) != len(new_fields):
        return None
    changed = [field for field, old in enumerate(old_fields) if old != new_fields[field]]
    if len(changed) != 1:
        return None
    field = changed[0]
    is_number = field % 2 == 1
    if is_number and int(new_fields[field]) == int(old_fields[field]) + 1:
        return field
    return None
