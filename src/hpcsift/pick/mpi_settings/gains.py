"""How much faster one setting is than another, from rounds in each of which both ran."""

import math
from collections.abc import Sequence

import numpy as np

# A smaller gain is not worth a setting that must be kept in every job script.
LEAST_GAIN = 0.02
_CONFIDENCE = 0.95


def speedup(ratios: Sequence[float]) -> float:
    """The geometric mean of the rounds' ratios, each the old time over the new."""
    return math.exp(np.log(ratios).mean())


def is_worthwhile(ratios: Sequence[float]) -> bool:
    return speedup(ratios) >= 1 + LEAST_GAIN


def p_value(ratios: Sequence[float]) -> float:
    """Of the paired t test on the logarithms, one-sided, that the new setting is faster."""
    from scipy.special import stdtr

    mean, error = _mean_and_error(ratios)
    if not error:
        return 0.0 if mean > 0 else 1.0
    return float(stdtr(len(ratios) - 1, -mean / error))


def interval(ratios: Sequence[float]) -> tuple[float, float]:
    from scipy.special import stdtrit

    mean, error = _mean_and_error(ratios)
    reach = float(stdtrit(len(ratios) - 1, (1 + _CONFIDENCE) / 2)) * error
    return math.exp(mean - reach), math.exp(mean + reach)


def _mean_and_error(ratios: Sequence[float]) -> tuple[float, float]:
    logarithms = np.log(ratios)
    return float(logarithms.mean()), float(logarithms.std(ddof=1)) / math.sqrt(len(ratios))
