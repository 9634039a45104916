import itertools

import pytest

from hpcsift.compress.benchmark import metrics
from hpcsift.compress.benchmark.metrics import Case, Metrics
from hpcsift.compress.criteria.message_grid import SIZES, TYPES, ZERO_SHARES


@pytest.fixture(scope="session")
def timings():
    """Two codecs with round costs, so that no test depends on this machine's speed. They shrink only the zeros."""
    cases = [
        Case(codec, kind, size, share, 1 / (1 - shrinks * share), speed, 2 * speed)
        for kind, size, share in itertools.product(TYPES, SIZES, ZERO_SHARES)
        for codec, shrinks, speed in (("lz4", 0.8, 1e9), ("zstd", 0.99, 1e8))
    ]
    return Metrics(processor="a made-up one", quick=False, count_bytes_per_s=1e10, cases=tuple(cases))


@pytest.fixture(scope="session")
def metrics_file(timings, tmp_path_factory):
    path = tmp_path_factory.mktemp("metrics") / "metrics.json"
    metrics.write(path, timings)
    return path
