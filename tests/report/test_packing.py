"""Thinning a series for the page."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hpcsift.report.packing import extremes, thinned
from hpcsift.report.series import Curve, Points


@given(st.integers(0, 1000), st.integers(4, 60), st.booleans())
def test_each_point_of_a_thinned_curve_is_the_mean_and_range_of_its_stretch(seed, most, has_ranges):
    rng = np.random.default_rng(seed)
    x = np.cumsum(rng.exponential(1, 300) ** 3)
    y = rng.normal(100, 20, 300)
    low, high = (y - rng.random(300), y + rng.random(300)) if has_ranges else (y, y)
    kept = thinned(Curve("", x, y, low, high) if has_ranges else Curve("", x, y), most)

    stretch = np.minimum((x - x[0]) / (x[-1] - x[0]) * most, most - 1).astype(int)
    groups = [stretch == number for number in np.unique(stretch)]
    expected = [(x[group].mean(), y[group].mean(), low[group].min(), high[group].max()) for group in groups]
    np.testing.assert_allclose(np.column_stack([kept.x, kept.y, kept.low, kept.high]), expected)


def test_a_gap_in_a_thinned_curve_stays_a_gap():
    x = np.concatenate([np.arange(1000.0), np.arange(5000.0, 6000)])
    y = np.where(x == 999, np.nan, x)
    kept = thinned(Curve("", x, y), 100)
    (gap,) = np.flatnonzero(np.isnan(kept.y))
    assert (kept.high[gap - 1], kept.low[gap + 1]) == (998, 5000)
    assert np.all(np.diff(kept.x) > 0)


def test_a_curve_that_is_mostly_gaps_still_fits():
    x = np.arange(10_000.0)
    assert len(thinned(Curve("", x, np.where(x % 2, np.nan, 1)), 100).x) <= 100
    assert np.isnan(thinned(Curve("", x, x * np.nan), 100).y).all()


def test_thinned_points_are_real_ones_and_include_each_outlier():
    rng = np.random.default_rng(0)
    y = rng.normal(1, 0.01, 10_000)
    y[[17, 5000, 9999]] = 3, 0.2, 4
    kept = extremes(Points("", np.arange(10_000.0), y, y > 2, "delayed"), 100)
    assert len(kept.x) == 100
    assert np.array_equal(kept.y, y[kept.x.astype(int)])
    assert 5000 in kept.x
    assert kept.x[kept.marked].tolist() == [17, 9999]
