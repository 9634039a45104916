import pytest

from hpcsift import Error
from hpcsift.pick import analyze, run
from hpcsift.pick.record.printed import Failed
from hpcsift.pick.record.printed_rates import printed_rate
from tests.pick.test_rates import GROMACS, HPL, NUMBER, STREAM


@pytest.mark.parametrize(
    ("printed", "unit"),
    [
        ("Performance: 20.5 tau/day, 50.6 timesteps/s", "tau/day"),
        ("Performance: 9 tau/day, 20.5 timesteps/s", "timesteps/s"),
        ("Performance: 20.5 ns/day, 1.17 hours/ns", "ns/day"),
        (GROMACS.format(20.5, 1.17), "ns/day"),
        (STREAM.format(20.5, 0.16), "MB/s"),
        (HPL.format(3.1, 20.5), "Gflops"),
        ("Mop/s total = 20.5", "Mop/s"),
        ("20.5 million steps per second", "million steps/second"),
        ("score: 20.5", ""),
        ("accuracy 20.5% after training", "%"),
    ],
)
def test_a_rate_is_read_with_its_unit(printed, unit):
    assert printed_rate(NUMBER, printed) == (20.5, unit)


@pytest.mark.parametrize("printed", ["20.5 hours/ns", "20.5 ms", "Loop time of 20.5", GROMACS.format(1.17, 20.5)])
def test_a_time_is_no_rate(printed):
    with pytest.raises(Failed, match="finds a time"):
        printed_rate(NUMBER, printed)


def test_the_highest_rate_wins_and_keeps_its_unit_everywhere(tmp_path):
    result = run(["echo {r} ns/day"], sweeps={"r": [12, 48]}, rate_from=r"(\d+)", rounds=3)
    assert result.summary == "r=48 is the fastest of 2, at 48 ns/day. Next, r=12 reaches 75% less (12 ns/day)."
    best = result.to_dict()["groups"][0]["candidates"][0]
    assert (result.to_dict()["rate_unit"], best["rate"], best["estimate_s"]) == ("ns/day", 48, 86_400 / 48)
    assert best["rate_low"] < 48 < best["rate_high"]
    assert sorted(result.timings.select("rate", "rate_unit").unique().rows()) == [(12, "ns/day"), (48, "ns/day")]
    page = result.save(tmp_path / "out").read_text()
    assert "ns/day (more is better)" in page
    assert "1,800" not in page
    assert analyze(tmp_path / "out").summary == result.summary


def test_core_hours_are_per_unit_of_a_rates_work():
    result = run(["echo {ranks}2 ns/day"], sweeps={"ranks": [1, 2]}, rate_from=r"(\d+)", rounds=1)
    assert [row.core_hours for row in result.scaling] == pytest.approx([24 / 12, 2 * 24 / 22])
    assert "core-hours/ns" in result.report().table.headers


@pytest.mark.parametrize("units", [("MB/s", "GB/s"), ("katom-step/s", "Matom-step/s"), ("ns/day", "us/day")])
def test_rates_whose_prefixes_differ_are_converted(units):
    result = run([f"echo 900 {units[0]}", f"echo 1.8 {units[1]}"], rate_from=r"([\d.]+)", rounds=1)
    best, second = result.groups[0].candidates
    assert (best.name, best.rate / second.rate) == (f"echo 1.8 {units[1]}", pytest.approx(2))


def test_rates_of_different_kinds_and_a_rate_of_zero_are_not_ranked():
    with pytest.raises(Error, match="'MB/s' and 'Mb/s', which cannot be compared"):
        run(["echo 1 MB/s", "echo 2 Mb/s"], rate_from=r"(\d)")
    assert run(["echo 0 it/s", "echo 1 it/s"], rate_from=r"(\d)", rounds=1).groups[0].failed == ("echo 0 it/s",)
