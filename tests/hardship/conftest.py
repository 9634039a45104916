import numpy as np
import pytest


@pytest.fixture
def timings(saved):
    """For `pick`, which is the cheapest analysis that has kernels. `fast` wins."""
    times = np.random.default_rng(0).uniform(1, 1.1, (40, 2)) * [1, 2]
    return saved("name,time_ms\n" + "".join(f"fast,{a:.4f}\nslow,{b:.4f}\n" for a, b in times), "timings.csv")
