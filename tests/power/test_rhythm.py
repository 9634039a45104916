import numpy as np
import pytest

from hpcsift import Error
from hpcsift.power import analyze, read, synthetic
from hpcsift.power.rhythm.phases import change_points


def has_band(channel, hertz):
    return any(band.low_hz <= hertz <= band.high_hz for band in channel.bands)


@pytest.mark.parametrize("correlation", [0, 0.9, -0.5])
def test_noise_seldom_has_a_band(correlation):
    rng = np.random.default_rng(0)
    verdicts = [analyze(100 + 5 * synthetic.noise(rng, 2000, correlation), interval="5ms").verdict for _ in range(40)]
    assert verdicts.count("no_bands") >= 37


@pytest.mark.parametrize("name", ["compute_a", "compute_b", "matmul_a", "matmul_b"])
def test_a_weak_tone_in_a_real_trace_is_a_band_only_if_it_lasts(data, name):
    channel = read(data / f"power/rapl5ms/{name}.txt").channels[0]
    times, watts = channel.times[1:], channel.watts(channel.times)
    tone = 4 * np.sin(2 * np.pi * 28 * times)
    lasting, brief = (analyze((times, watts + tone * on)).channels[0] for on in (1, (times > 4) & (times < 6)))
    assert (has_band(lasting, 28), has_band(brief, 28), has_band(lasting, 1.95)) == (True, False, False)


@pytest.mark.parametrize("repeat", "abc")
def test_stream_has_its_rhythm_in_every_repeat(data, repeat):
    assert has_band(
        analyze(data / f"power/rapl5ms/stream_combined_{repeat}.txt", channels=["N0:package"]).channels[0], 1.95
    )


def test_change_points_equal_ruptures():
    ruptures = pytest.importorskip("ruptures")
    rng = np.random.default_rng(0)
    values = np.repeat(rng.normal(0, 3, 8), rng.integers(3, 40, 8))
    values += rng.normal(size=len(values))
    assert change_points(values, 9)[1:] == ruptures.Pelt("l2", min_size=1, jump=1).fit_predict(values, pen=9)


def test_phases_are_labelled_by_level_and_place_and_share_out_the_energy():
    watts = np.repeat([50, 110, 200, 70, 200, 110, 50], 400) + np.random.default_rng(0).normal(0, 2, 2800)
    (channel,) = analyze(watts, interval="10ms").channels
    assert [phase.label for phase in channel.phases] == [
        "idle",
        "startup",
        "compute",
        "wait",
        "compute",
        "teardown",
        "idle",
    ]
    assert [phase.end_s for phase in channel.phases] == pytest.approx(range(4, 29, 4), abs=0.03)
    assert sum(phase.energy_j for phase in channel.phases) == pytest.approx(channel.energy_j)
    assert (channel.decomposed.start_s, channel.decomposed.end_s) == pytest.approx((8, 20), abs=0.06)
    assert analyze(watts, interval="10ms", whole=True).channels[0].decomposed.start_s < 0.02


def test_a_slow_sensor_is_found_and_nothing_is_claimed_above_its_limit(data):
    result = analyze(data / "power/smi/rtx3090_step.csv", channels=["power.draw.instant"])
    (channel,) = [channel for channel in result.channels if channel.analysed]
    (compute,) = [phase for phase in channel.phases if phase.label == "compute"]
    assert (compute.start_s, compute.end_s) == pytest.approx((1.24, 7.17), abs=0.3)
    assert (channel.update_s, channel.max_frequency_hz) == pytest.approx((0.1, 2), rel=0.02)
    assert all((mode.frequency_hz or 0) <= 2.04 for mode in channel.modes)
    assert "slow_sensor" in {warning.code for warning in result.warnings}


@pytest.mark.parametrize(
    ("watts", "reason"), [([90, 110] * 5, "a rhythm needs"), ([100] * 500, "flat"), ([0] * 500, "flat")]
)
def test_a_short_or_flat_trace_gets_its_energy_and_a_reason(watts, reason):
    result = analyze(watts, interval="1s")
    assert (result.verdict, result.total_energy_j) == ("inconclusive", pytest.approx(np.trapezoid(watts)))
    assert reason in result.notes[-1]
    assert "<svg" in result.page()


def test_no_gap_is_decomposed():
    times, watts, *_ = synthetic.solver(np.random.default_rng(0), 10, idle_s=0)
    result = analyze((times + 60 * (times > 3), watts))
    assert (result.warnings[0].code, result.channels[0].decomposed.start_s > 63) == ("gap", True)


def test_the_trend_a_window_and_dropped_modes():
    times = np.arange(6000) * 0.005
    source = (times, 100 + 2 * times + 5 * np.sin(2 * np.pi * 10 * times))
    result, dropped = analyze(source, start="10s", end="20s"), analyze(source, start=10, end=20, drop_modes="1")
    assert (result.total_energy_j, result.duration_s) == pytest.approx((1300, 10), rel=1e-3)
    trend = result.channels[0].decomposed.trend
    assert (trend.constant_w, trend.slope_w_per_s, trend.curve_w_per_s2) == pytest.approx((120, 2, 0), abs=0.1)
    assert dropped.histogram["intensity_w"].sum() < 0.05 * result.histogram["intensity_w"].sum()


@pytest.mark.parametrize(
    ("options", "message"),
    [({"time_bin": "1ns"}, "cells"), ({"start": "9min"}, "no reading"), ({"channels": ["gpu"]}, "no channel")],
)
def test_options_that_do_not_fit_the_trace_are_refused(options, message):
    with pytest.raises(Error, match=message):
        analyze(np.random.default_rng(0).normal(100, 1, 500), interval="5ms", **options)
