"""One channel from its phases to its modes, histogram and bands."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from hpcsift.core.arrays import Floats
from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import Notice
from hpcsift.core.words import plural, si
from hpcsift.power import frames
from hpcsift.power.measurements import Channel
from hpcsift.power.result import ChannelResult, Decomposed, Mode, Phase, Trend
from hpcsift.power.rhythm.bands import LEAST_CYCLES, LEAST_SAMPLES, spectrum
from hpcsift.power.rhythm.decomposition import MAX_SAMPLES, eemd, emd
from hpcsift.power.rhythm.hilbert import Bins, highest_frequency, instantaneous, octave_powers, octaves_of
from hpcsift.power.rhythm.phases import phases

# Nothing is decomposed across a stretch of this many periods with no reading.
_GAP_PERIODS = 20
# A range below this share of the mean is rounding.
_FLAT = 1e-6


@dataclass(frozen=True)
class Settings:
    start: float = 0.0
    end: float = math.inf
    whole: bool = False
    sifts: int = 10
    sd: float | None = None
    members: int | None = None
    dropped: Sequence[int] = ()
    time_bin: float | None = None
    frequency_bin: float | None = None
    seed: int = 0
    workers: Workers = None

    def window(self, channel: Channel) -> tuple[float, float]:
        return max(self.start, float(channel.times[0])), min(self.end, float(channel.times[-1]))


@dataclass(frozen=True)
class Studied:
    channel: ChannelResult
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    notices: Sequence[Notice] = ()
    octaves: dict[int, float] = field(default_factory=dict)  # the modes' RMS from 2**k to 2**(k + 1) Hz


def totals(channel: Channel, settings: Settings) -> ChannelResult:
    start, end = settings.window(channel)
    energy = channel.energy(start, end) if end > start else 0.0
    mean = energy / (end - start) if end > start else 0.0
    periods = channel.poll_s, channel.update_s
    return ChannelResult(channel.name, channel.counted, energy, mean, *periods, highest_frequency(channel.update_s))


def study(channel: Channel, settings: Settings) -> Studied:
    start, end = settings.window(channel)
    found = phases(channel, start, end)
    result = replace(totals(channel, settings), analysed=True, phases=tuple(found))
    tables = {"power": frames.power(channel, start, end)}
    start, end, notices = _without_gaps(channel, *((start, end) if settings.whole else _active(channel, found)))
    # On the channel's own edges, an evenly sampled log comes back exactly.
    start = float(channel.times[min(max(1, int(np.searchsorted(channel.times, start))), len(channel.times) - 1)])
    samples = max(0, int((end - start) / channel.update_s + 1e-6))
    if not LEAST_SAMPLES <= samples <= MAX_SAMPLES:
        return Studied(replace(result, reason=_wrong_length(samples, settings.whole)), tables, notices)
    watts = channel.watts(start + channel.update_s * np.arange(samples + 1))
    if np.ptp(watts) <= _FLAT * watts.mean():
        return Studied(replace(result, reason=f"the power is flat at {si(float(watts.mean()), 'W')}"), tables, notices)
    studied = _decomposed(result, watts, start, settings)
    return replace(studied, tables=tables | studied.tables, notices=notices)


def _active(channel: Channel, found: Sequence[Phase]) -> tuple[float, float]:
    """From the first computing to the last, less the steps themselves, whose place is known only to a cell."""
    computing = [phase for phase in found if phase.label == "compute"]
    margin = max(2 * channel.update_s, (found[-1].end_s - found[0].start_s) / 1000)
    first, last = computing[0], computing[-1]
    return first.start_s + margin * (first is not found[0]), last.end_s - margin * (last is not found[-1])


def _without_gaps(channel: Channel, start: float, end: float) -> tuple[float, float, list[Notice]]:
    widths = np.diff(channel.times)
    gaps = np.flatnonzero(widths > _GAP_PERIODS * channel.update_s / 2)
    if not len(gaps):
        return start, end, []
    begins = np.maximum(np.append(start, channel.times[gaps + 1]), start)
    ends = np.minimum(np.append(channel.times[gaps], end), end)
    longest = np.argmax(ends - begins)
    message = (
        f"{channel.name} has no readings for {si(float(widths[gaps].sum()), 's')} in all, first at "
        f"{si(float(channel.times[gaps[0]]), 's')}. The energy there is interpolated, and no gap is decomposed."
    )
    return float(begins[longest]), float(ends[longest]), [Notice("gap", message)]


def _wrong_length(samples: int, whole: bool) -> str:
    has = f"{'it' if whole else 'its active part'} has {plural(samples, 'reading')}"
    if samples > MAX_SAMPLES:
        return f"{has}, and the limit is {MAX_SAMPLES:,}; choose a part with --start and --end"
    return f"{has}, and a rhythm needs {LEAST_SAMPLES}"


def _decomposed(result: ChannelResult, watts: Floats, start: float, settings: Settings) -> Studied:
    period, name = result.update_s, result.name
    bins = Bins.of(len(watts), period, settings.time_bin, settings.frequency_bin)
    if settings.members is None:
        rows = emd(watts, settings.sifts, sd=settings.sd)
    else:
        rows = eemd(
            watts, settings.members, settings.seed, sifts=settings.sifts, sd=settings.sd, workers=settings.workers
        )
    modes, thinned, intensity, amplitudes = [], [], np.zeros((bins.columns, bins.rows)), 0.0
    octaves = octaves_of(len(watts), period)
    powers = np.zeros(len(octaves))
    for number, row in enumerate(rows[:-1], 1):
        amplitude, frequency = instantaneous(row, period)
        mean = float(np.average(frequency, weights=amplitude**2 + 1e-300))
        dropped = number in settings.dropped
        modes.append(Mode(number, mean if 0 < mean <= result.max_frequency_hz else None, float(row.std()), dropped))
        seen = np.where((frequency > 0) & (frequency <= result.max_frequency_hz), frequency, np.nan)
        thinned.append(frames.mode(name, number, start, period, row, seen))
        powers += octave_powers(amplitude, frequency, octaves)
        if not dropped:
            intensity += bins.intensity(amplitude, frequency)
            amplitudes += float(amplitude.sum())
    thinned.append(frames.mode(name, frames.RESIDUAL, start, period, rows[-1], np.full(len(watts), np.nan)))
    tested = spectrum(watts, period, settings.seed)
    duration = len(watts) * period
    fit = np.polynomial.polynomial.polyfit((np.arange(len(watts)) + 0.5) / len(watts), rows[-1], 2)
    trend = Trend(*(fit / duration ** np.arange(3)).tolist())
    lost = max(0.0, 1 - float(intensity.sum()) / amplitudes) if amplitudes else 0.0
    span = Decomposed(start, start + duration, bins.time_s, bins.frequency_hz, LEAST_CYCLES / duration, lost, trend)
    tables = {
        "modes": pl.concat(thinned),
        "histogram": frames.histogram(name, start, bins, intensity),
        "spectrum": frames.spectrum(name, tested),
    }
    result = replace(result, modes=tuple(modes), bands=tuple(tested.bands), decomposed=span)
    return Studied(result, tables, octaves=dict(zip(octaves, np.sqrt(powers).tolist(), strict=True)))
