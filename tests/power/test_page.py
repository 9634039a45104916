"""What the pages of `power` and `power compare` say, fold away and let one zoom."""

import numpy as np
import polars as pl
import pytest

import hpcsift
from hpcsift.power import analyze, compare, synthetic

ACTIONS = ("Look ", "Try ", "Record ", "Use ", "Run ", "Add ", "Raise ")


def plots_of(result):
    return {plot.name: plot for plot in result.report().plots}


def legend_of(result, name):
    return [text.get_text().strip() for text in result.figures()[name].legends[0].get_texts()]


def gpu_log(cell, gpus=8):
    """`cell` gives the text of a GPU's reading at a poll."""
    rows = [
        f"2024/05/01 12:00:{poll / 10:06.3f}, {gpu}, {cell(gpu, poll)}\n" for poll in range(100) for gpu in range(gpus)
    ]
    return "timestamp, index, power.draw [W]\n" + "".join(rows)


def runs(**configurations):
    rows = [(name, *run) for name, repeats in configurations.items() for run in repeats]
    return pl.DataFrame(rows, ["name", "duration_s", "energy_j"], orient="row")


@pytest.fixture(scope="module")
def rhythmic_gpu():
    """Its CPU has only noise."""
    rng = np.random.default_rng(0)
    times, watts, _, _ = synthetic.solver(rng, seconds=6, idle_s=2)
    return analyze(pl.DataFrame({"time_s": times, "gpu_power_w": watts, "cpu_power_w": rng.normal(50, 2, len(times))}))


def test_a_run_that_is_too_short_to_test_rules_out_no_rhythm(data):
    result = analyze(data / "power/smi/a100_square.csv")
    assert "rhythm" not in result.summary
    assert result.notes[-2].startswith("No rhythm can be confirmed or ruled out")
    # The trace has three humps, 3.3 s apart.
    assert "rises and falls about every 3 s" in result.notes[-1]
    plots = plots_of(result)
    assert not any(plot.title.startswith("No ") for plot in plots.values())
    assert "Swings below 1.6 Hz come too few times" in plots["histogram"].caption


def test_the_search_that_found_nothing_is_folded_and_mentions_nothing_that_is_not_drawn():
    result = analyze(np.random.default_rng(0).normal(100, 2, 600), interval="100ms")
    assert result.notes[-1] == "No rhythm was found with a period from 500 ms to 5 s."
    assert result.report().badge == "0.00166 kWh used"
    plots = plots_of(result)
    assert [name for name, plot in plots.items() if not plot.found_nothing] == ["trace"]
    captions = " ".join(plot.caption for plot in plots.values())
    assert not [word for word in ("Dashes", "diamond", "dotted", "total", "<0.1%") if word in captions]
    assert "rhythm" not in legend_of(result, "spectrum")


def test_only_the_channel_with_a_rhythm_shows_its_spectrum(rhythmic_gpu):
    plots = plots_of(rhythmic_gpu)
    assert [name for name, plot in plots.items() if plot.found_nothing] == ["other_spectra"]
    assert plots["spectrum"].title == "A rhythm stands out of the noise in gpu_power"
    assert plots["other_spectra"].title == "No rhythm stands out of the noise in cpu_power"
    assert "Dashes" in plots["histogram"].caption


def test_the_advice_has_only_actions(rhythmic_gpu):
    tie = compare(runs(a=[(10, 1000), (11, 1100)], b=[(12, 990), (13, 1080)]))
    for result, information in ((rhythmic_gpu, "The total is the sum of"), (tie, "may be noise")):
        assert len(result.advice) > 1
        assert all(line.startswith(ACTIONS) for line in result.advice)
        assert information in result.report().notes[0]


def test_the_series_has_the_total_and_each_channel_with_its_phases(rhythmic_gpu):
    total, gpu, cpu = plots_of(rhythmic_gpu)["trace"].series.panels
    assert (total.name, gpu.name, cpu.name) == ("total", "gpu_power", "cpu_power")
    assert total.y == pytest.approx(gpu.y + cpu.y)
    assert [span.name for span in gpu.spans] == ["idle", "compute", "idle"]
    assert (len(gpu.x), gpu.low) == (2000, None)


def test_a_saved_trace_of_a_day_can_be_zoomed_to_seconds_and_keeps_its_spike(tmp_path):
    watts = np.full(86_400, 100.0)
    watts[50_000] = 180
    analyze(watts, interval="1s", sifts=1).save(tmp_path / "out")
    (curve,) = plots_of(hpcsift.load(tmp_path / "out"))["trace"].series.panels
    assert np.diff(curve.x).max() <= 3.5
    assert (curve.high.max(), curve.x[curve.high.argmax()]) == pytest.approx((180, 50_000), abs=2)
    assert (tmp_path / "out/report.html").stat().st_size < 3e6


@pytest.mark.parametrize(
    ("fault", "code"), [("[N/A]", "missing_values"), ("4294967.29 W", "impossible_reading"), ("-5.00 W", "wrap")]
)
def test_eight_gpus_with_one_fault_get_one_warning(saved, fault, code):
    log = saved(gpu_log(lambda gpu, poll: fault if poll == 20 + gpu else f"{200 + gpu}.00 W"))
    for result in (analyze(log), compare({"a": log, "b": log})):
        (warning,) = result.warnings
        assert warning.code == code
        assert all(f"gpu{gpu}:power.draw" in warning.message for gpu in range(8))


def test_idle_gpus_get_one_warning_and_another_reason_gets_its_own(saved):
    def cell(gpu, poll):
        busy_polls = {0: 100, 1: 30}.get(gpu, 0)
        return f"{200 + poll * 7 % 11 if poll < busy_polls else 60 + gpu}.00 W"

    short, flat = (warning.message for warning in analyze(saved(gpu_log(cell))).warnings)
    assert short.startswith("gpu1:power.draw was not searched for a rhythm, since its active part lasts")
    assert "flat at 62 W. Similar warnings apply to gpu3:power.draw, gpu4" in flat


def test_the_hosts_of_a_folder_and_the_files_of_a_comparison_share_a_warning(saved):
    log = gpu_log(lambda gpu, poll: "[N/A]" if poll == 20 else "200.00 W", gpus=1)
    first, second = (saved(log, f"run/{host}.csv") for host in ("ash", "birch"))
    for result in (analyze(first.parent), compare([first, second])):
        (warning,) = result.warnings
        assert warning.message.startswith(str(first))
        assert warning.message.endswith(f"Similar warnings apply to {second}.")


@pytest.mark.parametrize(
    ("configurations", "verdict", "badge"),
    [
        ({"fast": [(10, 1000)], "slow": [(11, 900)], "slower": [(13, 890)]}, "tie", "Use slow"),
        ({"fast": [(10, 1000)], "slow": [(11, 1200)]}, "winner", "Stay with fast"),
        ({"fast": [(10, 1000)], "slow": [(10.1, 970)]}, "tie", "No clear difference in energy"),
        ({"fast": [(10, 1000), (11, 1050)]}, "winner", "Nothing to compare"),
    ],
)
def test_the_badge_of_a_comparison_agrees_with_its_summary(configurations, verdict, badge):
    result = compare(runs(**configurations))
    assert (result.verdict, result.report().badge) == (verdict, badge)


@pytest.mark.parametrize("repeats", [1, 2])
def test_the_captions_of_a_comparison_mention_repeats_only_if_there_are_any(repeats):
    result = compare(runs(a=[(10, 1000), (10.1, 1010)][:repeats], b=[(12, 1500), (12.1, 1490)][:repeats]))
    plots = plots_of(result)
    assert ("small ones" in plots["pareto"].caption) == ("repeats" in plots["distances"].caption) == (repeats > 1)
    # One configuration is best in both, and totals have no shape.
    assert "line" not in plots["pareto"].caption
    assert "Pareto front" not in legend_of(result, "pareto")
    assert [axes.get_title("left") for axes in result.figures()["distances"].axes] == ["level", "duration"]
    assert "shape" not in plots["distances"].caption
