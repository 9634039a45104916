"""Each benchmark's new time over its old, and how far chance alone may have moved that ratio.

Samples show only their own noise. Two runs also differ by a shift that more samples do not average out: another load,
clock speed or memory layout. Repeated runs measure it. With one run a side it is extrapolated from the samples.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from hpcsift.core.arrays import Floats
from hpcsift.pick.comparison.levels import TRIMMED_SHARE, Level, level
from hpcsift.pick.comparison.measurements import Pair
from hpcsift.pick.estimates.shifts import SHIFT_FREEDOM, shifts

# Two values cannot tell noise from a delay.
LEAST_SAMPLES = 3
# Most shifts between runs are smaller than `shifts` says, which is fitted to the rare large ones. A t distribution of
# this relative scale and these degrees of freedom has the same tail at 0.1%, and fits the middle as well. Both were
# chosen on hyperfine's timings of one command under two names.
_SHIFT_SCALE = 0.65
_SHIFT_FREEDOM = 6
# Without samples, a tool's mean is taken to vary this much from run to run, and a single timing this much.
ASSUMED_FOR_MEAN = 0.03
ASSUMED_FOR_TIMING = 0.12
# A single timing may be delayed by any amount, so its noise has the heavy tails of this few degrees of freedom.
_TIMING_FREEDOM = 2
# A first call is a warm-up if it is the slowest, and takes this many times as long as the median of the rest.
_WARM_UP_FACTOR = 1.5
# One degree of freedom would leave the spread of the runs all but unknown.
_LEAST_RUN_FREEDOM = 2
# A few runs may agree by luck, so what was expected of them counts as this many further degrees of freedom.
_PRIOR_FREEDOM = 4
# Fewer benchmarks say little about each other.
_LEAST_SUITE = 8
# Changes that scatter more than this, though their samples are steady, are taken to be real.
_MOST_SCATTER = 0.06
# Without samples nothing shows that a machine is steady, so more is put down to chance.
_MOST_BARE_SCATTER = 0.17
# Single timings need less than the assumed noise in a steady suite, but keep this multiple of its scatter, for delays.
_SCATTER_MARGIN = 3.0
# The scatter counts one degree of freedom for two benchmarks, up to this many, as some scatter more than others.
_MOST_SCATTER_FREEDOM = 15
# The first quartile of the distances between normal values, times this, is their standard deviation (the Qn scale).
_QN_TO_SIGMA = 2.22
# A larger suite is thinned, since the distances between its changes grow as the square.
_MOST_FOR_SCATTER = 1000
# Delays come and go with the machine's load, so the logarithm of their cost varies this much between runs.
_LOAD_SHIFT = 0.5
# Added delays count once they stand this many standard errors above chance.
_DELAY_ERRORS = 2.0


@dataclass(frozen=True)
class Ratio:
    """New over old. The variances are of its logarithm, and `common` is the part that all benchmarks may share."""

    old_s: float
    new_s: float
    variance: float
    common: float
    freedom: float
    basis: str

    @property
    def log(self) -> float:
        return math.log(self.new_s / self.old_s)


@dataclass(frozen=True)
class _Spread:
    """The variance of the logarithms of one benchmark's runs, each side about its own mean."""

    variance: float
    freedom: int


def ratios(pairs: Sequence[Pair], interleaved: bool) -> list[Ratio]:
    """Of the trimmed means. Every pair has runs on both sides, none of which is 0 once trimmed."""
    levels = [_levels(pair) for pair in pairs]
    spreads = [_spread(old, new) for old, new in levels]
    usual_variance = _usual_variance(spreads)
    found = []
    for pair, (old, new), spread in zip(pairs, levels, spreads, strict=True):
        ratio = _from_samples(pair, old, new, interleaved)
        found.append(_with_runs(ratio, pair, spread, usual_variance))
    return found if interleaved else _with_scatter(found)


def with_delays(pair: Pair, trimmed: Ratio, least_log: float) -> Ratio | None:
    """The ratio of the plain means, if delays that trimming hides add more than `least_log` to the new side."""
    if not _has_samples(pair):
        return None
    old = level(np.concatenate(pair.old), 0)
    new = level(np.concatenate(pair.new), 0)
    added = math.log(new.seconds / old.seconds) - trimmed.log
    noise = old.variance + new.variance
    if added <= max(least_log, _DELAY_ERRORS * math.sqrt(noise)):
        return None
    parts = [(trimmed.variance, trimmed.freedom), (old.variance, old.freedom), (new.variance, new.freedom)]
    if trimmed.basis != "interleaved":
        delayed_share = 1 - math.exp(-added)
        parts.append(((_LOAD_SHIFT * delayed_share) ** 2 / len(pair.new), SHIFT_FREEDOM))
    variance, freedom = _sum(parts)
    return replace(trimmed, old_s=old.seconds, new_s=new.seconds, variance=variance, freedom=freedom)


def mean_ratio(found: Sequence[Ratio]) -> Ratio:
    """The geometric mean. Noise averages out over the benchmarks, and a shift that they share does not."""
    common = float(np.mean([math.sqrt(ratio.common) for ratio in found])) ** 2
    own_parts = [((ratio.variance - ratio.common) / len(found) ** 2, ratio.freedom) for ratio in found]
    variance, freedom = _sum([(common, min(ratio.freedom for ratio in found)), *own_parts])
    old_s = _geometric_mean([ratio.old_s for ratio in found])
    new_s = _geometric_mean([ratio.new_s for ratio in found])
    return Ratio(old_s, new_s, variance, common, freedom, "suite")


def _levels(pair: Pair) -> tuple[list[Level], list[Level]]:
    """A tool's mean is not trimmed, so the samples that it is compared with must not be either."""
    trimmed_share = TRIMMED_SHARE if _has_samples(pair) or not pair.are_means else 0
    return [level(run, trimmed_share) for run in pair.old], [level(run, trimmed_share) for run in pair.new]


def _has_samples(pair: Pair) -> bool:
    return min(len(run) for run in (*pair.old, *pair.new)) >= LEAST_SAMPLES


def _geometric_mean(seconds: Sequence[float]) -> float:
    return seconds[0] if len(seconds) == 1 else float(np.exp(np.log(seconds).mean()))


def _sum(parts: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """The sum of variances, each given with its degrees of freedom, and Satterthwaite's degrees of that sum."""
    total = sum(variance for variance, _ in parts)
    if not total:
        return 0.0, 1.0
    return total, 1 / sum((variance / total) ** 2 / freedom for variance, freedom in parts)


def _from_samples(pair: Pair, old: Sequence[Level], new: Sequence[Level], interleaved: bool) -> Ratio:
    """What each run says by itself: its noise, and the shift that such a run may have."""
    noises: list[tuple[float, float]] = []
    common = 0.0
    for runs, levels in ((pair.old, old), (pair.new, new)):
        for times, run_level in zip(runs, levels, strict=True):
            noise, shift = _run_variances(times, run_level, pair.are_means)
            noises.append((noise[0] / len(runs) ** 2, noise[1]))
            if not interleaved:
                common += shift / len(runs) ** 2
    variance, freedom = _sum([(common, _SHIFT_FREEDOM), *noises])
    basis = "interleaved" if interleaved else "model"
    old_s = _geometric_mean([run.seconds for run in old])
    new_s = _geometric_mean([run.seconds for run in new])
    return Ratio(old_s, new_s, variance, common, freedom, basis if _has_samples(pair) else "assumed")


def _run_variances(times: Floats, run_level: Level, is_mean: bool) -> tuple[tuple[float, float], float]:
    """The variance of a run's noise with its degrees of freedom, and the variance of its shift."""
    if len(times) >= LEAST_SAMPLES:
        shift = _SHIFT_SCALE * float(shifts([_without_warm_up(times)])[0])
        return (run_level.variance, run_level.freedom), shift**2
    assumed = 0.0 if is_mean else ASSUMED_FOR_TIMING**2 / len(times)
    return (max(assumed, run_level.variance), _TIMING_FREEDOM), ASSUMED_FOR_MEAN**2


def _without_warm_up(times: Floats) -> Floats:
    """A slow first call says nothing of how the machine's speed wanders."""
    first, rest = times[0], times[1:]
    is_warm_up = first > max(rest.max(), _WARM_UP_FACTOR * np.median(rest))
    return rest if is_warm_up and len(rest) >= LEAST_SAMPLES else times


def _spread(old: Sequence[Level], new: Sequence[Level]) -> _Spread:
    freedom = len(old) + len(new) - 2
    if not freedom:
        return _Spread(0.0, 0)
    squares = sum(len(side) * np.log([run.seconds for run in side]).var() for side in (old, new))
    return _Spread(float(squares) / freedom, freedom)


def _usual_variance(spreads: Sequence[_Spread]) -> float | None:
    """The variance between the runs of the suite's median benchmark. Each is scaled so that its median is unbiased."""
    scaled = [spread.variance * spread.freedom / chdtri(spread.freedom, 0.5) for spread in spreads if spread.freedom]
    return float(np.median(scaled)) if len(scaled) >= _LEAST_SUITE else None


def _with_runs(ratio: Ratio, pair: Pair, spread: _Spread, usual_variance: float | None) -> Ratio:
    """The measured spread of the runs takes the place of the extrapolated one, as far as they are many."""
    weight = 1 / len(pair.old) + 1 / len(pair.new)
    measured = weight * spread.variance
    if spread.freedom < _LEAST_RUN_FREEDOM:
        return replace(ratio, variance=max(ratio.variance, measured))

    expectations = [] if ratio.basis == "assumed" else [ratio.variance]
    if usual_variance is not None:
        expectations.append(weight * usual_variance)
    prior_freedom = _PRIOR_FREEDOM if expectations else 0
    freedom = prior_freedom + spread.freedom
    variance = (prior_freedom * max(expectations, default=0.0) + spread.freedom * measured) / freedom
    # Runs that disagree are believed at once.
    variance = max(variance, measured)
    return replace(ratio, variance=variance, common=variance, freedom=freedom, basis="runs")


def _with_scatter(found: Sequence[Ratio]) -> list[Ratio]:
    """Most benchmarks of a suite are untouched by one change, so if theirs scatter widely, so may any other's."""
    if len(found) < _LEAST_SUITE:
        return list(found)
    scatter = _scatter(np.array([ratio.log for ratio in found]))
    widened = []
    for ratio in found:
        if ratio.basis == "assumed":
            generous = max(ratio.common, (_SCATTER_MARGIN * scatter) ** 2)
            ratio = replace(ratio, variance=max(min(ratio.variance, generous), min(scatter, _MOST_BARE_SCATTER) ** 2))
        elif ratio.basis == "model" and ratio.variance < (variance := min(scatter, _MOST_SCATTER) ** 2):
            ratio = replace(ratio, variance=variance, freedom=min(len(found) / 2, _MOST_SCATTER_FREEDOM), basis="suite")
        widened.append(ratio)
    return widened


def _scatter(logs: Floats) -> float:
    """A standard deviation from the distances between the changes. A change of all, or of half, hardly moves it."""
    thinned = np.sort(logs)[:: len(logs) // _MOST_FOR_SCATTER + 1]
    lower, upper = np.triu_indices(len(thinned), 1)
    return _QN_TO_SIGMA * float(np.quantile(thinned[upper] - thinned[lower], 0.25))
