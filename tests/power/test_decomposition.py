import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PyEMD import EMD
from scipy.interpolate import CubicSpline
from scipy.signal import chirp, find_peaks

from hpcsift import Error
from hpcsift.power import eemd, emd, synthetic
from hpcsift.power.rhythm.hilbert import Bins, instantaneous

TIMES = np.arange(4000) * 0.005


def naive_envelope(values):
    """Through the maxima, the two at each end mirrored there, and an end that sticks out."""
    last = len(values) - 1
    _, plateaus = find_peaks(values, plateau_size=1)
    maxima = np.round((plateaus["left_edges"] + plateaus["right_edges"]) / 2).astype(int)
    knots = {place: values[place] for place in maxima}
    for place in maxima[:2]:
        knots[-place] = values[place]
    for place in maxima[-2:]:
        knots[2 * last - place] = values[place]
    for end, nearest in ((0, maxima[0]), (last, maxima[-1])):
        if values[end] > values[nearest]:
            knots[end] = values[end]
    places = sorted(knots)
    spline = CubicSpline(places, [knots[place] for place in places], bc_type="natural")
    return spline(np.arange(len(values)))


def naive_sift(values):
    upper = naive_envelope(values)
    lower = -naive_envelope(-values)
    return values - (upper + lower) / 2


@given(
    seed=st.integers(0, 10**6), samples=st.integers(12, 400), held=st.sampled_from([1, 2, 3, 40]), slow=st.booleans()
)
def test_a_sift_equals_one_with_scipys_splines(seed, samples, held, slow):
    rng = np.random.default_rng(seed)
    values = np.repeat(rng.normal(size=samples) + np.resize([3, -3], samples) * (samples < 40), held)
    values = CubicSpline(np.arange(samples), values[::held])(np.arange(samples * held) / held) if slow else values
    assert emd(values, sifts=1, max_modes=1)[0] == pytest.approx(naive_sift(values), abs=1e-9)


def test_the_first_modes_equal_pyemds_away_from_the_ends():
    watts = synthetic.solver(np.random.default_rng(0), 30, idle_s=0).watts
    assert emd(watts, 10, 3)[:3, 1000:-1000] == pytest.approx(
        EMD(FIXE=10).emd(watts, max_imf=3)[:3, 1000:-1000], abs=1e-9
    )


@given(st.lists(st.floats(-1e6, 1e6) | st.integers(0, 2).map(float), min_size=1, max_size=200), st.integers(1, 4))
def test_the_rows_sum_to_the_input(values, held):
    values = np.repeat(values, held)
    for rows in (emd(values), emd(values, sd=0.2), eemd(values, members=3, workers=1)):
        assert np.abs(rows.sum(axis=0) - values).max() <= 1e-9 * max(np.ptp(values), 1e-6 * np.abs(values).max())


def test_a_flat_signal_or_a_ramp_has_no_modes():
    assert [len(emd(values)) for values in (np.full(500, 0.1), np.linspace(0, 1, 500))] == [1, 1]
    assert len(eemd(np.full(500, 0.1), 4)) == 1


def test_one_seed_gives_one_ensemble_for_any_number_of_workers():
    values = np.random.default_rng(0).normal(size=600)
    assert np.array_equal(eemd(values, 12, 5, workers=1), eemd(values, 12, 5, workers=3))
    assert not np.allclose(eemd(values, 12, 5)[0], eemd(values, 12, 6)[0])


def test_the_ensemble_keeps_an_intermittent_tone_out_of_the_slow_mode():
    slow = np.sin(2 * np.pi * TIMES)
    values = slow + 0.2 * np.sin(2 * np.pi * 30 * TIMES) * (TIMES % 5 < 1)
    best = [max(np.corrcoef(row, slow)[0, 1] for row in rows[:-1]) for rows in (emd(values), eemd(values, 40))]
    assert best[0] < 0.95 < 0.98 < best[1]


def test_a_sine_reads_its_frequency_and_a_chirp_follows_its_line():
    amplitude, frequency = instantaneous(emd(100 + 3 * np.sin(2 * np.pi * 10 * TIMES))[0], 0.005)
    assert frequency[200:-200] == pytest.approx(10, rel=0.01)
    assert amplitude[200:-200] == pytest.approx(3, rel=0.01)
    frequency = instantaneous(emd(chirp(TIMES, 2, 20, 22))[0], 0.005)[1]
    assert frequency[400:-400] == pytest.approx(2 + TIMES[400:-400], rel=0.03)


def test_the_histogram_equals_numpys_with_the_publications_bins():
    rng = np.random.default_rng(0)
    amplitude, frequency, bins = rng.random(4000), rng.uniform(-5, 60, 4000), Bins.of(4000, 0.005, None, None)
    wanted = np.histogram2d(TIMES + 0.0025, frequency, [200, 20], [[0, 20], [0, 40]], weights=amplitude)[0]
    assert (bins.time_s, bins.frequency_hz) == (0.1, 2)
    assert bins.intensity(amplitude, frequency) == pytest.approx(wanted)


@pytest.mark.parametrize("values", [[], [[1, 2]], [1, np.nan], ["x"]])
def test_a_signal_that_is_none_is_refused(values):
    with pytest.raises(Error, match="signal"):
        emd(values)
