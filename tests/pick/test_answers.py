"""What the answer leads with, and what it calls things."""

import numpy as np
import polars as pl
import pytest

from hpcsift.pick import analyze
from hpcsift.pick.labels import shortened

STEADY = np.linspace(1, 1.01, 10)


def test_several_groups_lead_with_the_largest_difference():
    slowdowns = {"fft": 1.0, "solve": 1.3, "write": 1.1}
    sides = [(job, side, factor) for job, new in slowdowns.items() for side, factor in (("old", 1), ("new", new))]
    rows = [(job, side, factor * time) for time in STEADY for job, side, factor in sides]
    result = analyze(pl.DataFrame(rows, ["problem", "candidate", "time_s"], orient="row"))
    assert result.summary.startswith("The largest lead is at solve: old takes 1.01 s, and new takes 30% longer.")
    assert (result.focus, [row[0] for row in result.report().table.rows]) == ("solve", ["solve", "write", "fft"])
    assert result.report().badge == "Clear winner in 2 of 3 groups"


def test_times_that_scatter_widely_are_warned_of_and_not_called_undelayed():
    result = analyze({"a": [0.2, 3.1, 7.5, 0.9, 5.2, 1.8], "b": [2.9, 3.0, 3.1, 3.0, 2.8, 3.2]})
    (warning,) = result.warnings
    assert (warning.code, "from 200 ms to 7.5 s" in warning.message) == ("noisy", True)
    plot = next(plot for plot in result.report().plots if plot.name == "distributions")
    assert (plot.title, plot.found_nothing) == ("The rounds scatter widely", False)


def test_steady_times_fold_their_checks_and_their_captions_name_only_what_is_drawn():
    result = analyze({"a": STEADY, "b": 2 * STEADY})
    plots = {plot.name: plot for plot in result.report().plots}
    assert [name for name, plot in plots.items() if plot.found_nothing] == ["distributions", "methods"]
    assert not any(word in plot.caption.lower() for plot in plots.values() for word in ("rank", "delay", "thinned"))
    assert np.array_equal(plots["order"].series.panels[1].y, 2 * STEADY)
    assert (result.warnings, result.advice) == ((), ("Use `a`.",))


def test_a_tuners_winner_is_given_with_the_names_of_its_parameters(data):
    assert "`block_size_x=896`" in analyze(data / "pick/kernel_tuner/vector_add_a4000.json").advice[0]
    result = analyze(data / "pick/kernel_tuner/gemm_a100_unclosed.json")
    values = [setting.partition("=")[2] for setting in result.advice[0].split("`")[1].split(", ")]
    assert ",".join(values) == result.groups[0].winner


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["./a", "./b"], ["./a", "./b"]),
        (["run --all -n 2 -t 4 a.in", "run --all -n 4 -t 2 a.in"], ["run … -n 2 -t 4", "run … -n 4 -t 2"]),
        (["/home/me/gcc/bin/solver x", "/home/me/icc/bin/solver x"], ["/… gcc/", "/… icc/"]),
        (["solve the big problem", "solve the big problem twice"], ["solve", "solve … twice"]),
        ([f"{'a' * 20}{digit}{'z' * 20}" for digit in "12"], [f"{'a' * 9}…{'z' * 9} #{place}" for place in "12"]),
    ],
)
def test_long_names_are_shortened_to_what_tells_them_apart(names, expected):
    assert shortened(names, 20) == expected
