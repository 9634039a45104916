"""Generated suites of benchmarks, each with its true changes."""

import numpy as np

from hpcsift.core.arrays import Floats
from hpcsift.pick.comparison.measurements import Pair

# The benchmarks take from a microsecond to a second.
_LOG_TIMES = (np.log(1e-6), 0.0)


def suite(
    rng: np.random.Generator,
    changes: Floats,
    *,
    samples: int = 10,
    runs: int = 1,
    noise: float = 0.02,
    common_shift: float = 0.0,
    own_shift: float = 0.01,
) -> list[Pair]:
    """A benchmark for each of the true `changes`. Each run shifts them all alike, and then each by itself."""
    count = len(changes)
    # The axes are side, run, benchmark and sample.
    logs = rng.normal(0, noise, (2, runs, count, samples))
    logs += rng.normal(0, own_shift, (2, runs, count, 1))
    logs += rng.normal(0, common_shift, (2, runs, 1, 1))
    logs += rng.uniform(*_LOG_TIMES, (count, 1))
    logs[1] += np.log1p(changes)[:, None]
    old, new = np.exp(logs)
    return [Pair(f"benchmark {index}", list(old[:, index]), list(new[:, index])) for index in range(count)]
