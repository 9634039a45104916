"""The warnings of `power`: what was mended or left out, and what the sensors cannot show."""

from collections.abc import Iterator, Sequence

from hpcsift.core.errors import Notice
from hpcsift.core.words import listing, si, significant
from hpcsift.power.energy.breakdown import Breakdown
from hpcsift.power.measurements import Channel, Trace
from hpcsift.power.merging import merge_alike
from hpcsift.power.result import ChannelResult
from hpcsift.power.rhythm.sentences import not_searched


def no_readings(origin: str, names: Sequence[str]) -> Notice:
    return Notice("no_readings", f"{origin}: left out {listing(names)}, with fewer than two readings.")


def some_nodes(measured: int, job_hosts: int) -> Notice:
    message = f"{measured:,} of the job's {job_hosts:,} nodes were measured, and the energy is of those alone."
    return Notice("some_nodes", message)


def total_unsure(origin: str, doubt: str) -> Notice:
    return Notice("total_unsure", f"{origin}: {doubt}. Name each channel of the total with --total NAME.")


def many_channels(count: int, analysed: int) -> Notice:
    message = (
        f"only {analysed} of {count:,} channels were searched for a rhythm: those with the most energy. "
        "Choose others with --channel."
    )
    return Notice("many_channels", message)


def warnings(
    trace: Trace, of_choice: Sequence[Notice], channels: Sequence[ChannelResult], breakdown: Breakdown
) -> tuple[Notice, ...]:
    """Those from reading and from choosing the channels, and then those that follow from the analysis."""
    found = [*trace.notices, *of_choice]
    if breakdown.is_window and all(_has_no_gap(channel, breakdown) for channel in trace.channels):
        found = [notice for notice in found if notice.code != "gap"]
    analysed = [channel for channel in channels if channel.analysed]
    found += [*_slow_sensor(analysed), *_not_decomposed(analysed), *_board_too_low(trace)]
    return merge_alike(found, trace.channels)


def _has_no_gap(channel: Channel, window: Breakdown) -> bool:
    """Sensors are read one after another, so each may miss a poll at either end."""
    missed_s = max(channel.times[0] - window.start_s, window.end_s - channel.times[-1])
    if missed_s > channel.poll_s:
        return False
    return not any(gap.start < window.end_s and gap.end > window.start_s for gap in channel.gaps)


def _slow_sensor(analysed: Sequence[ChannelResult]) -> Iterator[Notice]:
    slow = [channel for channel in analysed if channel.update_s > channel.poll_s]
    if not slow:
        return
    names = listing([channel.name for channel in slow], 3)
    update = si(slow[0].update_s, "s", 2)
    poll = si(slow[0].poll_s, "s", 2)
    limit = significant(slow[0].max_frequency_hz, 2)
    changes, was = ("changes", "was") if len(slow) == 1 else ("change", "were")
    yield Notice(
        "slow_sensor",
        f"{names} {changes} every {update} but {was} polled every {poll}. Nothing above {limit} Hz can be seen, and a "
        "faster rhythm may show as a slow one.",
    )


def _not_decomposed(analysed: Sequence[ChannelResult]) -> Iterator[Notice]:
    # If no channel was decomposed, a note says why.
    if not any(channel.decomposed for channel in analysed):
        return
    for channel in analysed:
        if channel.reason:
            yield Notice("not_decomposed", not_searched(channel))


def _board_too_low(trace: Trace) -> Iterator[Notice]:
    boards = [channel for channel in trace.channels if channel.part == "board" and not channel.is_inner]
    if boards and not any(board.counted for board in boards):
        message = f"{boards[0].name} reads less than the devices on that board, so the total is their sum."
        yield Notice("board_too_low", message)
