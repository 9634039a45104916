import numpy as np
import pytest

import hpcsift
from hpcsift.power import compare


def run(watts, seconds, tone=0.0, seed=0):
    times = np.linspace(0, seconds, round(100 * seconds) + 1)
    return times, watts + tone * np.sin(2 * np.pi * 5 * times) + np.random.default_rng(seed).normal(0, 0.5, len(times))


def test_the_two_clock_limits_tie_and_the_faster_wins(cli, data, tmp_path):
    traces = sorted(data.glob("power/geopm/*_trace.csv"))
    found = cli("power", "compare", *traces, "--json", "-o", tmp_path / "out").json
    assert (found["verdict"], found["shortlist"]) == ("tie", ["gpufreq1200000000", "gpufreq800000000"])
    assert {row["name"] for row in found["configurations"] if row["pareto"]} == {*found["shortlist"], "cap3200"}
    assert hpcsift.load(tmp_path / "out").winner == found["winner"] == "gpufreq1200000000"
    assert compare(traces, max_slowdown="2%").shortlist == ("cap3200", "cap3500")


@pytest.mark.parametrize(("objective", "winner"), [("energy", "slow"), ("time", "fast"), ("edp", "middle")])
def test_each_objective_has_its_winner(objective, winner):
    assert (
        compare({"fast": run(300, 10), "middle": run(180, 11), "slow": run(100, 16)}, objective=objective).winner
        == winner
    )


@pytest.mark.parametrize(("spread", "verdict"), [(0.1, "winner"), (4, "tie")])
def test_a_gap_of_two_percent_counts_only_beyond_the_spread_of_repeats(spread, verdict):
    repeats = {
        name: [run(watts + step * spread, 10) for step in (-1, 0, 1)] for name, watts in (("a", 100), ("b", 102))
    }
    assert compare(repeats).verdict == verdict


def test_the_distances_tell_level_duration_and_shape_apart_and_a_band_must_recur():
    runs = {
        "base": [run(100, 10, 2, seed) for seed in range(3)],
        "higher": run(200, 10, 2, 4),
        "longer": run(100, 20, 2, 5),
        "once rhythmic": [run(100, 10, tone, 6) for tone in (2, 0, 0)],
    }
    found = {row.name: row for row in compare(runs, baseline="base").configurations}
    assert (found["higher"].level.to_baseline, found["higher"].duration.to_baseline) == pytest.approx((1, 0), abs=0.01)
    assert (found["longer"].level.to_baseline, found["longer"].duration.to_baseline) == pytest.approx((0, 1), abs=0.01)
    assert found["once rhythmic"].shape.to_baseline > found["base"].shape.among_repeats
    assert [[round(band.peak_hz) for band in found[name].bands] for name in ("base", "once rhythmic")] == [[5], []]


def test_names_on_the_command_line_make_repeats(cli, saved):
    files = [saved(f"time_s,power_w\n0,{watts}\n9,{watts}\n", f"f=1/{watts}.csv") for watts in (100, 101, 150)]
    found = cli("power", "compare", f"a={files[0]}", f"a={files[1]}", files[2], "--json").json
    assert [(row["name"], row["runs"]) for row in found["configurations"]] == [("a", 2), ("150", 1)]
    assert cli("power", "compare", *files, "--baseline", "x").code == 2
    assert cli("power", "compare", files[0]).code == 1


@pytest.mark.parametrize(
    ("others", "words"),
    [
        ({"b": (101, 10)}, "It ties with b in energy, and takes the same time."),
        ({"b": (101, 10), "c": (50.5, 20)}, "It ties with b and c in energy, and is no slower."),
        ({"b": (50, 20)}, "It ties with b in energy, and is faster."),
        ({"b": (50, 20)}, "a uses the same energy as b, and takes 50% less time."),
        ({"b": (200, 10)}, "a uses 50% less energy than b, and takes the same time."),
    ],
)
def test_what_is_equal_is_called_the_same(others, words):
    runs = {name: ([0, seconds], [watts, watts]) for name, (watts, seconds) in ({"a": (100, 10)} | others).items()}
    assert words in compare(runs, baseline="b").summary
