import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp
from sklearn.metrics import silhouette_samples

from hpcsift import Error
from hpcsift.threads import distances
from hpcsift.threads.distance.hellinger import shared_edges
from hpcsift.threads.distance.validity import dunn, silhouettes


def naive(a, b):
    return max(abs(np.mean(np.less_equal(a, x)) - np.mean(np.less_equal(b, x))) for x in [*a, *b])


@given(
    st.lists(
        st.lists(st.floats(allow_nan=False) | st.integers(0, 3).map(float), min_size=1, max_size=25),
        min_size=1,
        max_size=5,
    )
)
def test_ks_equals_its_definition(samples):
    assert distances(samples) == pytest.approx(np.array([[naive(a, b) for b in samples] for a in samples]), abs=1e-12)


@pytest.mark.parametrize("kind", ["smooth", "tied", "rounded", "nearly identical", "long"])
def test_ks_equals_scipy(kind):
    rng = np.random.default_rng(0)
    base = rng.lognormal(size=2000)
    draw = {
        "smooth": lambda: rng.lognormal(size=rng.integers(500, 3000)),
        "tied": lambda: rng.choice([0, 1, 7, *base[:50]], 2000, p=[0.5, 0.2, 0.1, *[0.004] * 50]),
        "rounded": lambda: rng.integers(0, 3000, rng.integers(500, 3000)),
        "nearly identical": lambda: base * (1 + 1e-6 * rng.standard_normal(2000)),
        "long": lambda: rng.normal(size=70_000),
    }[kind]
    samples = [draw() for _ in range(4 if kind == "long" else 36)]
    matrix = distances(samples, workers=2)
    for a, b in itertools.combinations(range(len(samples)), 2):
        assert (
            matrix[a, b]
            == matrix[b, a]
            == pytest.approx(ks_2samp(samples[a], samples[b], method="asymp").statistic, abs=1e-12)
        )


def test_hellinger_equals_its_definition_on_the_shared_bins():
    rng = np.random.default_rng(0)
    samples = [rng.lognormal(shift, 0.3, 900) for shift in (0, 0, 0.3, 9)]
    edges = [-np.inf, *np.nextafter(shared_edges(samples), np.inf), np.inf]
    shares = [np.histogram(sample, edges)[0] / 900 for sample in samples]
    matrix = distances(samples, "hellinger")
    assert matrix == pytest.approx(
        np.sqrt([[max(0, 1 - np.sqrt(p * q).sum()) for q in shares] for p in shares]), abs=1e-7
    )
    assert matrix[0, 1] < 0.1 < 0.25 < matrix[0, 2] < 0.999 < matrix[0, 3]


@pytest.mark.parametrize("samples", [[[1.0], []], [[1.0, np.nan]], [[[1.0]]], [["x"]]])
def test_a_sample_that_is_empty_or_no_numbers_is_refused(samples):
    with pytest.raises(Error, match="sample"):
        distances(samples)


def test_silhouette_equals_scikit_learns_and_dunn_a_case_by_hand():
    places, labels = np.array([0, 1, 2, 10, 14, 30.0]), np.array([0, 0, 0, 1, 1, 2])
    matrix = np.abs(places[:, None] - places)
    assert silhouettes(matrix, labels) == pytest.approx(silhouette_samples(matrix, labels, metric="precomputed"))
    assert dunn(matrix, labels) == 8 / 4
