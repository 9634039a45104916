"""How alike two runs are, in level, duration and shape. A histogram alone is too noisy to tell."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, combinations, product

import numpy as np

from hpcsift.core.arrays import Floats
from hpcsift.power.comparison.result import Distance
from hpcsift.power.comparison.signatures import Signature
from hpcsift.power.result import Band

# Gives None if the two runs have nothing to compare.
Metric = Callable[[Signature, Signature], float | None]


def level(first: Signature, second: Signature) -> float | None:
    """Between the quantiles of the power, or between its means if a run has too few samples."""
    if first.levels is not None and second.levels is not None:
        return _mean_log_ratio(first.levels, second.levels)
    first_mean = first.run.energy_j / first.run.time_s
    second_mean = second.run.energy_j / second.run.time_s
    return _mean_log_ratio([first_mean], [second_mean])


def duration(first: Signature, second: Signature) -> float | None:
    return _mean_log_ratio([first.run.time_s], [second.run.time_s])


def shape(first: Signature, second: Signature) -> float | None:
    """Between the modes' RMS, in the octaves that both runs resolve."""
    shared_octaves = sorted(first.study.octave_rms.keys() & second.study.octave_rms.keys())
    first_rms = [first.study.octave_rms[octave] for octave in shared_octaves]
    second_rms = [second.study.octave_rms[octave] for octave in shared_octaves]
    return _mean_log_ratio(first_rms, second_rms)


def _mean_log_ratio(first: Sequence[float] | Floats, second: Sequence[float] | Floats) -> float | None:
    """The mean absolute log2 ratio of the pairs in which both are positive."""
    pairs = np.array([pair for pair in zip(first, second, strict=True) if min(pair) > 0])
    if not len(pairs):
        return None
    ratios = pairs[:, 0] / pairs[:, 1]
    return float(np.abs(np.log2(ratios)).mean())


def distance(metric: Metric, repeats: Sequence[Signature], baseline: Sequence[Signature]) -> Distance:
    among_repeats = _mean_distance(metric, combinations(repeats, 2))
    if repeats is baseline:
        return Distance(0.0, among_repeats)
    return Distance(_mean_distance(metric, product(repeats, baseline)), among_repeats)


def _mean_distance(metric: Metric, pairs: Iterable[tuple[Signature, Signature]]) -> float | None:
    values = [metric(first, second) for first, second in pairs]
    known = [value for value in values if value is not None]
    if not known:
        return None
    return float(np.mean(known))


def recurring_bands(repeats: Sequence[Signature]) -> tuple[Band, ...]:
    """The bands that more than half of the runs have, each as in the first run that has it."""
    bands_by_run = [signature.study.channel.bands for signature in repeats]
    recurring: list[Band] = []
    for band in chain.from_iterable(bands_by_run):
        if _covers(recurring, band.peak_hz):
            continue
        runs_with_band = sum(_covers(bands, band.peak_hz) for bands in bands_by_run)
        if 2 * runs_with_band > len(repeats):
            recurring.append(band)
    return tuple(recurring)


def _covers(bands: Sequence[Band], frequency_hz: float) -> bool:
    return any(band.low_hz <= frequency_hz <= band.high_hz for band in bands)
