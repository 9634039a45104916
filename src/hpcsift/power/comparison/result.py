"""What `power compare` found."""

from dataclasses import dataclass, field

import polars as pl

from hpcsift.power.result import Band
from hpcsift.power.tariff import Tariff
from hpcsift.report.shown import ShownResult


@dataclass(frozen=True)
class Distance:
    """A mean absolute log2 ratio to the baseline's runs, and the same among repeats. None where it cannot be had."""

    to_baseline: float | None
    among_repeats: float | None


@dataclass(frozen=True)
class Configuration:
    """The runs of one name.

    Attributes:
        name: Their name.
        runs: How many there are.
        energy_j: Their mean energy.
        time_s: Their mean duration.
        energy_spread_j: The standard deviation of their energy. None for a single run.
        time_spread_s: That of their duration.
        pareto: Whether no other configuration is as good in both energy and time, and clearly better in one.
        allowed: Whether it is within `max_slowdown` of the baseline, or over it by no more than the noise.
        level: The distance to the baseline in the quantiles of the power.
        duration: The distance in time.
        shape: The distance in the modes' RMS in each octave.
        bands: The rhythms of the total power that recur in more than half of the runs.
        energy_margin: Its error bar, as a natural log ratio on each side of the mean. Its energy differs clearly from
            the winner's if their bars do not overlap.
        time_margin: The same for its duration.
        energy_kwh: `energy_j` in kilowatt-hours.
        mean_w: Their energy over their time.
        part_energy_j: The mean energy of each kind of device: "gpu", "cpu", "memory", and "other" for the rest of the
            total. Empty if the runs differ in what was measured.
        cost: The mean cost of a run, in the tariff's currency. None without `price`.
        co2_g: The grams of CO2 that a run emits. None without `carbon`.
    """

    name: str
    runs: int
    energy_j: float
    time_s: float
    energy_spread_j: float | None
    time_spread_s: float | None
    pareto: bool
    allowed: bool
    level: Distance
    duration: Distance
    shape: Distance
    bands: tuple[Band, ...]
    energy_margin: float | None = None
    time_margin: float | None = None
    energy_kwh: float | None = None
    mean_w: float | None = None
    part_energy_j: dict[str, float] = field(default_factory=dict)
    cost: float | None = None
    co2_g: float | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CompareResult(ShownResult):
    """Which configuration to use.

    Attributes:
        verdict: "winner", or "tie" if the shortlist has several names.
        summary: The answer, in a sentence or two.
        advice: What to do next.
        notes: The power, the split by device and the cost of the winner, beside the baseline's.
        warnings: Each has a `code` and a `message`.
        provenance: The inputs, options, seed and version that give this result.
        objective: What was made least: "energy", "time" or "edp".
        baseline: The name of the configuration that the others are set against.
        winner: The name of the one to use. A tie goes to the fastest of the shortlist, or, among those whose times
            tie too, to the one with the least objective times time.
        shortlist: The names of the allowed configurations that no other clearly beats: the winner, and then by time.
        configurations: Each one's energy, time, distances and bands, the best in the objective first.
        runs: A frame of every run's name, origin, energy and time.
        histograms: A frame of the Hilbert histograms of the leading configurations' first runs, all with one cell size.
        tariff: The price and the carbon intensity that were given.
    """

    format = "hpcsift.power.compare"

    objective: str
    baseline: str
    winner: str
    shortlist: tuple[str, ...]
    configurations: tuple[Configuration, ...]
    runs: pl.DataFrame
    histograms: pl.DataFrame
    tariff: Tariff = field(default_factory=Tariff)
