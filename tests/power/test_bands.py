import numpy as np
import polars as pl
import pytest

from hpcsift.power import analyze, read, synthetic
from hpcsift.power.rhythm.evidence.lobes import log_lobes
from hpcsift.power.rhythm.evidence.pulses import _chance_of_regularity
from hpcsift.power.rhythm.evidence.ticks import Jumps
from tests.power import rhythms


@pytest.mark.parametrize("name", rhythms.KINDS)
def test_a_look_alike_seldom_has_a_band_and_a_rhythm_in_it_is_found(name):
    assert rhythms.false_share(rhythms.KINDS[name], trials=10, seed=0) <= 0.1
    assert rhythms.found_share(rhythms.KINDS[name], trials=4, seed=0) >= 0.75


def test_real_noise_under_an_average_seldom_has_a_band_and_a_rhythm_in_it_is_found(data):
    for name, kind in rhythms.real_kinds(data).items():
        assert rhythms.false_share(kind, trials=10, seed=0) <= 0.1, name
        assert rhythms.found_share(kind, trials=4, seed=0) >= 0.75, name


@pytest.mark.parametrize("jitter", [0, 0.2])
@pytest.mark.parametrize("name", rhythms.WAVES)
def test_square_waves_and_dips_get_their_own_period(name, jitter):
    assert rhythms.right_share(rhythms.WAVES[name], jitter, trials=5, seed=0) >= 0.8


def test_a_slow_wave_whose_levels_wander_is_found_by_its_overtone():
    times = 0.1 * np.arange(1200)
    wave = 10 * np.sign(np.sin(2 * np.pi * (times + 0.05) / 15))
    watts = 200 + wave + 12 * np.sin(2 * np.pi * times / 55) + np.random.default_rng(0).normal(0, 1, len(times))
    assert rhythms.leads_with(analyze((times, watts), whole=True), 1 / 15)


def test_pulses_do_not_hide_a_second_rhythm():
    rng = np.random.default_rng(0)
    watts = synthetic.dips(rng, 2400, 100, 0.1).watts + 12 * np.sin(2 * np.pi * np.arange(2400) / 6.9)
    peaks_hz = [band.peak_hz for band in analyze(watts, interval="100ms").channels[0].bands]
    assert (peaks_hz[0], peaks_hz[-1]) == pytest.approx((0.1, 10 / 6.9), rel=0.02)


def test_pulses_in_half_of_the_run_are_no_band():
    rng = np.random.default_rng(0)
    watts = np.append(synthetic.dips(rng, 600, 50, 0.1).watts, rng.normal(200, 5, 600))
    assert analyze(watts, interval="100ms").verdict == "no_bands"


def _counter_log(watts):
    times, joules = synthetic.counter(np.random.default_rng(0), watts, poll_s=0.005, tick_s=1 / 1024, jitter_s=1e-5)
    return pl.DataFrame({"time_s": times, "energy_j": joules})


def test_a_beat_is_no_band_and_the_advice_says_how_to_check():
    result = analyze(_counter_log(np.full(1200, 200.0)))
    assert (result.verdict, result.channels[0].beat_hz) == ("no_bands", pytest.approx(1024 - 5 * 200, rel=0.01))
    assert "at another interval" in " ".join(result.advice)
    assert "may come from polling" in result.page()


def test_a_sine_that_is_smaller_than_a_beat_could_be_is_told_by_its_shape():
    watts = 200 + 2.5 * np.sin(2 * np.pi * 7 * 0.005 * np.arange(2000))
    (band,) = analyze(_counter_log(watts)).channels[0].bands
    assert (band.peak_hz, band.amplitude_w) == pytest.approx((7, 2.5), rel=0.1)


@pytest.mark.parametrize("rows", [200, 201])
@pytest.mark.parametrize("jitter_s", [0, 0.02])
@pytest.mark.parametrize("column", ["power_w", "energy_j"])
def test_a_counter_is_told_from_a_log_of_watts(column, jitter_s, rows):
    rng = np.random.default_rng(0)
    times = 0.1 * np.arange(rows) + rng.uniform(0, jitter_s, rows)
    (channel,) = read(pl.DataFrame({"time_s": times, column: 50 + np.cumsum(rng.uniform(1, 2, rows))})).channels
    assert Jumps.of(channel, 1, 19).is_counter == (column == "energy_j")


def test_the_fitted_lobes_have_their_nulls_where_the_average_has():
    watts = synthetic.moving_average(np.random.default_rng(0).normal(size=2009), 10)
    logs = log_lobes(np.abs(np.fft.rfft(watts * np.hanning(2000))) ** 2, centre=100)
    assert (100 + logs[100:300].argmin(), 300 + logs[300:].argmin()) == pytest.approx((200, 400), abs=4)


def test_the_chance_of_regular_waits_is_that_of_a_simulation():
    waits = np.array([800.0, 1300, 1000, 700, 1200])
    random_waits = np.random.default_rng(0).exponential(size=(200_000, len(waits)))
    as_regular = random_waits.std(axis=1) / random_waits.mean(axis=1) <= waits.std() / waits.mean()
    assert _chance_of_regularity(waits) == pytest.approx(as_regular.mean(), rel=0.1)


def test_a_single_total_is_called_one():
    result = analyze(pl.DataFrame({"time_s": [0.0, 12.0], "energy_j": [0.0, 600.0]}))
    assert "it has one total for the whole run" in result.notes[-1]
