"""What `power` found."""

from dataclasses import dataclass, field

import polars as pl

from hpcsift.power.tariff import Tariff
from hpcsift.report.shown import ShownResult

# In the table of modes, the residual has this in place of a mode's number.
RESIDUAL = 0


@dataclass(frozen=True)
class Phase:
    """A stretch of the run at one level of power. Its label is idle, startup, compute, wait or teardown."""

    label: str
    start_s: float
    end_s: float
    energy_j: float
    mean_w: float


@dataclass(frozen=True)
class Mode:
    """One intrinsic mode function.

    Attributes:
        number: From 1, the fastest first.
        frequency_hz: The mean instantaneous frequency, weighted by power. None if it is too fast for the sensor.
        rms_w: Its root mean square.
        dropped: Whether it was left out of the histogram.
    """

    number: int
    frequency_hz: float | None
    rms_w: float
    dropped: bool


@dataclass(frozen=True)
class Band:
    """A range of frequencies whose power persists beyond the noise.

    Attributes:
        low_hz: Its lower edge.
        high_hz: Its upper edge.
        peak_hz: Its strongest frequency.
        amplitude_w: That of a sine with the band's persistent power above the noise.
    """

    low_hz: float
    high_hz: float
    peak_hz: float
    amplitude_w: float


@dataclass(frozen=True)
class Trend:
    """The residual as constant + slope t + curve t², with t counted from the start of the decomposed part."""

    constant_w: float
    slope_w_per_s: float
    curve_w_per_s2: float


@dataclass(frozen=True)
class Decomposed:
    """The part of a channel that was decomposed.

    Attributes:
        start_s: Where it starts.
        end_s: Where it ends.
        time_bin_s: The width of the histogram's cells.
        frequency_bin_hz: Their height.
        min_frequency_hz: The slowest rhythm that was tested for.
        lost_amplitude_share: The share of the modes' amplitude that lies below 0 Hz or above the sensor's limit.
        trend: A quadratic fit to the residual.
    """

    start_s: float
    end_s: float
    time_bin_s: float
    frequency_bin_hz: float
    min_frequency_hz: float
    lost_amplitude_share: float
    trend: Trend


@dataclass(frozen=True)
class ChannelResult:
    """One sensor.

    Attributes:
        name: Where there are several hosts, it starts with the host's.
        in_total: Whether it is one of the channels that add up to the total energy.
        energy_j: Its energy.
        mean_w: Its mean power.
        poll_s: The usual time between its samples.
        update_s: The usual time between new readings of the sensor.
        max_frequency_hz: The fastest rhythm that it can show.
        analysed: If so it has phases, and either `decomposed` or a `reason`.
        phases: The stretches of the run, in order.
        modes: The modes of the decomposed part.
        bands: Its rhythms.
        decomposed: The part that was decomposed.
        reason: Why it could not be decomposed.
        beat_hz: The frequency of a swing that is no band, because the ticks of a counter can make it by beating with
            the polling.
        peak_w: Its highest mean power over a second, or over `update_s` if that is longer.
    """

    name: str
    in_total: bool
    energy_j: float
    mean_w: float
    poll_s: float
    update_s: float
    max_frequency_hz: float
    analysed: bool = False
    phases: tuple[Phase, ...] = ()
    modes: tuple[Mode, ...] = ()
    bands: tuple[Band, ...] = ()
    decomposed: Decomposed | None = None
    reason: str | None = None
    beat_hz: float | None = None
    peak_w: float | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PowerResult(ShownResult):
    """The energy, phases and rhythm of one run. Times count from the first sample.

    Attributes:
        verdict: "bands" if a rhythm persists beyond the noise, "no_bands" if none does, and "inconclusive" if no
            channel could be decomposed.
        summary: The answer, in a sentence or two.
        advice: What to do next.
        notes: What the total and the peak mean, and what the search for a rhythm found.
        warnings: Each has a `code` and a `message`.
        provenance: The inputs, options, seed and version that give this result.
        total_energy_j: The run's energy, with each joule counted once.
        duration_s: The run's duration, between `start` and `end` if those were given.
        hosts: How many hosts were measured.
        job_hosts: How many the job had, where a recording knows.
        channels: Each sensor's energy, and for those that were analysed their phases, modes and bands.
        power: A frame of the analysed channels' power, thinned to its range in stretches of time if it is long.
        modes: A frame of their modes, thinned likewise. Mode 0 is the residual.
        histogram: A frame of the modes' summed amplitude in each cell of time and frequency.
        spectrum: A frame of the persistent power at each frequency, with the noise and the threshold for a band.
        total_energy_kwh: The total in kilowatt-hours.
        start_s: Where `duration_s` begins.
        mean_w: The total's mean power.
        peak_w: Its highest mean over `peak_window_s`. None if the run is shorter than two such windows.
        peak_start_s: When that window starts.
        peak_window_s: A second, or the period of the total's slowest sensor if that is longer.
        part_energy_j: The energy of each kind of device: "gpu", "cpu", "memory", and "other" for the rest of the total.
        device_energy_j: The energy of each device's channel, the largest first.
        tariff: The price and the carbon intensity that were given.
        cost: The total's cost, in the tariff's currency. None without `price`.
        co2_g: The grams of CO2 that it emits. None without `carbon`.
        total_power: A frame like `power` for the total, if that is the sum of several channels.
    """

    format = "hpcsift.power"

    total_energy_j: float
    duration_s: float
    hosts: int
    job_hosts: int | None
    channels: tuple[ChannelResult, ...]
    power: pl.DataFrame
    modes: pl.DataFrame
    histogram: pl.DataFrame
    spectrum: pl.DataFrame
    total_energy_kwh: float | None = None
    start_s: float = 0.0
    mean_w: float | None = None
    peak_w: float | None = None
    peak_start_s: float | None = None
    peak_window_s: float | None = None
    part_energy_j: dict[str, float] = field(default_factory=dict)
    device_energy_j: dict[str, float] = field(default_factory=dict)
    tariff: Tariff = field(default_factory=Tariff)
    cost: float | None = None
    co2_g: float | None = None
    total_power: pl.DataFrame = field(default_factory=pl.DataFrame)
