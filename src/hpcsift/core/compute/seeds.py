"""Random numbers that depend on `--seed` and on the task, never on the worker that runs it."""

import numpy as np

from hpcsift.core.errors import check_range


def generator(seed: int, *task: int) -> np.random.Generator:
    check_range("--seed", seed, 0, 2**63 - 1)
    return np.random.default_rng([seed, *task])
