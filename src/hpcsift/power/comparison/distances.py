"""How alike two runs are, in level, duration and shape. A histogram alone is too noisy to tell."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from hpcsift.core.arrays import Floats
from hpcsift.power.comparison.result import Distance
from hpcsift.power.comparison.runs import Run
from hpcsift.power.result import Band
from hpcsift.power.rhythm.channel import Settings, Studied, study
from hpcsift.power.rhythm.hilbert import Bins

_QUANTILES = np.arange(1, 20) / 20


@dataclass(frozen=True)
class Portrait:
    run: Run
    levels: Floats | None  # None where only the total is known
    studied: Studied


def portrait(run: Run, bins: Bins) -> Portrait:
    watts = run.total.watts(run.total.times)
    settings = Settings(time_bin=bins.time_s, frequency_bin=bins.frequency_hz)
    return Portrait(
        run, np.quantile(watts, _QUANTILES) if len(watts) >= len(_QUANTILES) else None, study(run.total, settings)
    )


def _log_ratio(first: Sequence[float] | Floats, second: Sequence[float] | Floats) -> float | None:
    pairs = np.array([pair for pair in zip(first, second, strict=True) if min(pair) > 0])
    return float(np.abs(np.log2(pairs[:, 0] / pairs[:, 1])).mean()) if len(pairs) else None


def level(a: Portrait, b: Portrait) -> float | None:
    if a.levels is None or b.levels is None:
        return _log_ratio([a.run.energy_j / a.run.time_s], [b.run.energy_j / b.run.time_s])
    return _log_ratio(a.levels, b.levels)


def duration(a: Portrait, b: Portrait) -> float | None:
    return _log_ratio([a.run.time_s], [b.run.time_s])


def shape(a: Portrait, b: Portrait) -> float | None:
    shared = sorted(a.studied.octaves.keys() & b.studied.octaves.keys())
    return _log_ratio([a.studied.octaves[at] for at in shared], [b.studied.octaves[at] for at in shared])


def distance(
    measure: Callable[[Portrait, Portrait], float | None], own: Sequence[Portrait], base: Sequence[Portrait]
) -> Distance:
    def mean(pairs: Sequence[tuple[Portrait, Portrait]]) -> float | None:
        known = [value for pair in pairs if (value := measure(*pair)) is not None]
        return float(np.mean(known)) if known else None

    return Distance(0.0 if own is base else mean(list(product(own, base))), mean(list(combinations(own, 2))))


def recurring(repeats: Sequence[Portrait]) -> tuple[Band, ...]:
    each, kept = [one.studied.channel.bands for one in repeats], list[Band]()

    def has(bands: Sequence[Band], band: Band) -> bool:
        return any(one.low_hz <= band.peak_hz <= one.high_hz for one in bands)

    for band in (band for own in each for band in own):
        if not has(kept, band) and 2 * sum(has(own, band) for own in each) > len(each):
            kept.append(band)
    return tuple(kept)
