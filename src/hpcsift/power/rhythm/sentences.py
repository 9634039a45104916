"""What the search for a rhythm found, in sentences."""

from collections.abc import Iterator, Sequence

from hpcsift.core.words import listing, si, significant
from hpcsift.power.result import Band, ChannelResult, Decomposed

# The multiples of a rhythm's frequency that count as its overtones. Bands are so wide that any would hold a higher one.
_OVERTONES = range(2, 9)
# The overtones of short pulses are as strong as their fundamental, and noise may leave that with this share of one.
_FUNDAMENTAL_SHARE = 0.7
# A test of less than an octave rules out nothing that anyone would ask about.
_LEAST_TESTED_RATIO = 2
# A swing whose RMS is this share of the mean power is plain to see in the trace, and needs a word.
_VISIBLE_SHARE = 0.1
# A rise and fall that comes fewer times is a phase.
_LEAST_SWINGS = 2


def hertz(frequency: float) -> str:
    return f"{significant(frequency)} Hz"


def strongest_band(channels: Sequence[ChannelResult]) -> tuple[ChannelResult, Band] | None:
    """The band with the largest amplitude, or the fundamental whose overtone it is, and its channel."""
    bands = [(channel, band) for channel in channels for band in channel.bands]
    if not bands:
        return None
    channel, largest = max(bands, key=lambda pair: pair[1].amplitude_w)
    for band in channel.bands:
        if _is_overtone(largest, band.peak_hz) and band.amplitude_w >= _FUNDAMENTAL_SHARE * largest.amplitude_w:
            return channel, band
    return channel, largest


def is_too_short(channel: ChannelResult) -> bool:
    """Whether the run's length and the sensor's period leave hardly any frequency to test."""
    part = channel.decomposed
    return part is not None and channel.max_frequency_hz < _LEAST_TESTED_RATIO * part.min_frequency_hz


def finding(channel: ChannelResult, strongest: Band) -> str:
    overtones = [band for band in channel.bands if _is_overtone(band, strongest.peak_hz)]
    others = [hertz(band.peak_hz) for band in channel.bands if band is not strongest and band not in overtones]
    amplitude = si(strongest.amplitude_w, "W", 2)
    period = si(1 / strongest.peak_hz, "s")
    frequency = hertz(strongest.peak_hz)
    if overtones:
        frequency += ", with overtones"
    text = f"{channel.name} swings by \N{PLUS-MINUS SIGN}{amplitude} every {period} ({frequency})"
    if others:
        text += f", and more weakly at {listing(others, 4)}"
    return f"{text}."


def advice(analysed: Sequence[ChannelResult]) -> Iterator[str]:
    if strongest := strongest_band(analysed):
        _, band = strongest
        yield f"Look for what repeats every {si(1 / band.peak_hz, 's')}: a time step, an exchange or a write."
    for channel in analysed:
        if channel.beat_hz:
            yield (
                f"Record again at another interval, to see whether the swing of {channel.name} every "
                f"{si(1 / channel.beat_hz, 's')} is real. Polling a counter can cause such a swing, whose period then "
                "changes with the interval."
            )
            return


def notes(analysed: Sequence[ChannelResult]) -> Iterator[str]:
    """Where no rhythm was found: what that rules out. `analysed` has the channel with the most energy first."""
    if strongest_band(analysed):
        return
    for channel in analysed:
        if channel.decomposed:
            yield _what_was_tested(channel, channel.decomposed)
            yield from _slow_swing(channel, channel.decomposed)
            return
    yield not_searched(analysed[0])


def not_searched(channel: ChannelResult) -> str:
    return f"{channel.name} was not searched for a rhythm, since {channel.reason}."


def _what_was_tested(channel: ChannelResult, part: Decomposed) -> str:
    if is_too_short(channel):
        return (
            f"No rhythm can be confirmed or ruled out: {si(part.end_s - part.start_s, 's', 2)} of activity is too "
            f"short for a sensor that changes every {si(channel.update_s, 's', 2)}."
        )
    shortest = si(1 / channel.max_frequency_hz, "s", 2)
    longest = si(1 / part.min_frequency_hz, "s", 2)
    return f"No rhythm was found with a period from {shortest} to {longest}."


def _slow_swing(channel: ChannelResult, part: Decomposed) -> Iterator[str]:
    """A large swing that comes too few times to be tested."""
    largest = max(channel.modes, key=lambda mode: mode.rms_w, default=None)
    if largest is None or not largest.frequency_hz:
        return
    duration = part.end_s - part.start_s
    is_untested = _LEAST_SWINGS / duration <= largest.frequency_hz < part.min_frequency_hz
    if is_untested and largest.rms_w >= _VISIBLE_SHARE * channel.mean_w:
        needed_s = duration * part.min_frequency_hz / largest.frequency_hz
        yield (
            f"{channel.name} rises and falls about every {si(1 / largest.frequency_hz, 's', 2)}, but too few times to "
            f"rule out chance. That would take {si(needed_s, 's', 2)} of this work."
        )


def _is_overtone(band: Band, fundamental_hz: float) -> bool:
    return any(band.low_hz <= multiple * fundamental_hz <= band.high_hz for multiple in _OVERTONES)
