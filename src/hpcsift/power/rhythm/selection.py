"""Which channels to decompose."""

from collections.abc import Sequence

from hpcsift.core.errors import InputError, Notice, suggestion
from hpcsift.core.tables.columns import key_of, split_title
from hpcsift.core.words import listing, si
from hpcsift.power import notices
from hpcsift.power.energy.breakdown import part_channels
from hpcsift.power.measurements import Channel, Trace
from hpcsift.power.rhythm.settings import Settings

# A job has a few channels on each of its nodes, and nobody reads the rhythms of hundreds.
_MOST_BY_DEFAULT = 16


def choose_channels(trace: Trace, names: Sequence[str], settings: Settings) -> tuple[list[Channel], list[Notice]]:
    """Those that the user named, or else the usual ones, and a warning if those were too many."""
    wanted = _usual_channels(trace)
    if names:
        wanted = [channel for name in names for channel in _channels_called(name, trace)]
    distinct = {channel.name: channel for channel in wanted}
    chosen = [channel for channel in distinct.values() if _has_readings(channel, settings)]
    if not chosen:
        message = f"no reading lies between --start and --end. The run lasts {si(trace.duration_s, 's')}."
        raise InputError(message, trace.origin)
    if names or len(chosen) <= _MOST_BY_DEFAULT:
        return chosen, []
    largest_first = sorted(chosen, key=lambda channel: -channel.joules[-1])
    return largest_first[:_MOST_BY_DEFAULT], [notices.many_channels(len(chosen), _MOST_BY_DEFAULT)]


def _usual_channels(trace: Trace) -> list[Channel]:
    """Those of the total, and the processors inside a board."""
    counted = [channel for channel in trace.channels if channel.counted]
    processors = [channel for channel in part_channels(trace) if channel.part in ("cpu", "gpu")]
    return counted + processors


def _has_readings(channel: Channel, settings: Settings) -> bool:
    start, end = settings.window(channel)
    return start < end


def _channels_called(name: str, trace: Trace) -> list[Channel]:
    """By its whole name, with or without a unit, or else all that have it between colons."""
    name_without_unit = split_title(name)[0]
    keys = {key_of(name), key_of(name_without_unit)}
    found = [channel for channel in trace.channels if key_of(channel.name) in keys]
    if not found:
        found = [channel for channel in trace.channels if keys & _keys_between_colons(channel.name)]
    if not found:
        known = [channel.name for channel in trace.channels]
        message = f"no channel is called {name!r} (found: {listing(known, 12)}).{suggestion(name, known)}"
        raise InputError(message, trace.origin)
    return found


def _keys_between_colons(name: str) -> set[str]:
    return {key_of(piece) for piece in name.split(":")}
