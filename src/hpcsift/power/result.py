"""What `power` found."""

from dataclasses import dataclass

import polars as pl

from hpcsift.report.shown import ShownResult


@dataclass(frozen=True)
class Phase:
    label: str  # idle, startup, compute, wait or teardown
    start_s: float
    end_s: float
    energy_j: float
    mean_w: float


@dataclass(frozen=True)
class Mode:
    """The frequency is the mean weighted by power; it is None where the mode is too fast for the sensor."""

    number: int  # from 1, the fastest first
    frequency_hz: float | None
    rms_w: float
    dropped: bool


@dataclass(frozen=True)
class Band:
    low_hz: float
    high_hz: float
    peak_hz: float
    amplitude_w: float  # of a sine with the band's persistent power above the noise


@dataclass(frozen=True)
class Trend:
    """The residual as constant + slope t + curve t², with t counted from the start of the decomposed part."""

    constant_w: float
    slope_w_per_s: float
    curve_w_per_s2: float


@dataclass(frozen=True)
class Decomposed:
    start_s: float
    end_s: float
    time_bin_s: float
    frequency_bin_hz: float
    min_frequency_hz: float  # the slowest rhythm that was tested for
    lost_amplitude_share: float  # below 0 Hz and above the sensor's limit
    trend: Trend


@dataclass(frozen=True)
class ChannelResult:
    """A channel that was analysed has phases, and either `decomposed` or the `reason` why not."""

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


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PowerResult(ShownResult):
    """The verdict is `bands`, `no_bands`, or `inconclusive` where no channel could be decomposed."""

    format = "hpcsift.power"

    total_energy_j: float
    duration_s: float
    hosts: int  # that were measured
    job_hosts: int | None  # that the job had, where a recording knows
    channels: tuple[ChannelResult, ...]
    # Of the analysed channels. The power and each mode are thinned to their range in stretches of time.
    power: pl.DataFrame
    modes: pl.DataFrame
    histogram: pl.DataFrame
    spectrum: pl.DataFrame
