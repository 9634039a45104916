"""One run of one benchmark as a single time, with the error that its own samples show."""

import math
from typing import NamedTuple

import numpy as np

from hpcsift.core.arrays import Floats

# Cut from each end. It drops a warm-up or two among ten samples, and costs little on normal noise.
TRIMMED_SHARE = 0.2


class Level(NamedTuple):
    seconds: float
    variance: float  # of the logarithm of `seconds`
    freedom: int  # the degrees of freedom of that variance


def level(times: Floats, trimmed_share: float) -> Level:
    """The trimmed mean, with Yuen's variance from the winsorised times. A share of 0 gives the plain mean."""
    ordered = np.sort(times)
    cut = math.floor(trimmed_share * len(ordered))
    kept = ordered[cut : len(ordered) - cut]
    seconds = float(kept.mean())
    if len(kept) < 2 or not seconds:
        return Level(seconds, variance=0.0, freedom=1)
    winsorised = np.clip(ordered, kept[0], kept[-1]) / seconds
    squares = len(ordered) * float(winsorised.var())
    return Level(seconds, squares / (len(kept) * (len(kept) - 1)), len(kept) - 1)
