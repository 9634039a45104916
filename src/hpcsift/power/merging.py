"""One warning in place of one for each GPU, host or file."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hpcsift.core.errors import Notice
from hpcsift.core.words import listing
from hpcsift.power.measurements import Channel

# A reader's warning starts with its file, and perhaps a line.
_FILE = r"^.+?(?=(?:, line \d+)?: )"
# A number, and the plural s of the word after it, as in "2 readings".
_AMOUNT = re.compile(r"\d(?:[\d,.]*\d)?(?: ([a-z]+?)s?\b)?")
# With more, the names would bury the warning.
_MOST_NAMED = 8


class _Warning(NamedTuple):
    notice: Notice
    subjects: list[str]  # the files, hosts and sensors that it names


def merge_alike(notices: Iterable[Notice], channels: Sequence[Channel] = ()) -> tuple[Notice, ...]:
    """Of warnings that differ only in their subjects and numbers, the first is kept and names the others' subjects."""
    subject = _subject_pattern(channels)
    groups: dict[tuple[str, str], list[_Warning]] = {}
    for notice in dict.fromkeys(notices):
        wording = _AMOUNT.sub(r"# \1", subject.sub("@", notice.message))
        groups.setdefault((notice.code, wording), []).append(_Warning(notice, subject.findall(notice.message)))
    return tuple(notice for group in groups.values() for notice in _merged(group))


def _subject_pattern(channels: Sequence[Channel]) -> re.Pattern[str]:
    """A name matches with any numbers in it. That finds a GPU that was left out, and keeps the pattern short."""
    names = {name for channel in channels for name in (channel.host, channel.sensor) if name}
    patterns = {re.sub(r"\d+", r"\\d+", re.escape(name)) for name in names}
    longest_first = sorted(patterns, key=lambda pattern: (-len(pattern), pattern))
    if not longest_first:
        return re.compile(_FILE)
    return re.compile(rf"{_FILE}|(?<!\w)(?:{'|'.join(longest_first)})(?!\w)")


def _merged(group: Sequence[_Warning]) -> list[Notice]:
    columns = zip(*(warning.subjects for warning in group), strict=False)
    differing = [column for column in columns if len(set(column)) > 1]
    names = [" ".join(subjects) for subjects in zip(*differing, strict=True)]
    if len(set(names)) < len(group):
        # Several are about one subject, and would be lost.
        return [warning.notice for warning in group]
    first = group[0].notice
    return [Notice(first.code, f"{first.message} Similar warnings apply to {listing(names[1:], _MOST_NAMED)}.")]
