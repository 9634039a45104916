"""The figures with which the report leads: energy, peak power, devices, cost and CO2."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hpcsift
from hpcsift.power import analyze, compare, read
from hpcsift.power.energy import peak_power
from hpcsift.power.measurements import Channel
from hpcsift.power.readers.log import Stretch
from hpcsift.power.tariff import Tariff

# An hour at 2 kW.
TWO_KWH = "time_s,power_w\n0,2000\n3600,2000\n"


def node(seconds, gpu_w, cpu_w):
    """Its board draws 100 W more than its GPU and CPU."""
    times = np.arange(seconds + 1.0)
    watts = {"board_power_w": gpu_w + cpu_w + 100, "gpu_power_w": gpu_w, "cpu_power_w": cpu_w}
    return pl.DataFrame({"time_s": times} | {name: np.full(len(times), value) for name, value in watts.items()})


def test_the_summary_leads_with_energy_and_has_the_cost_and_the_co2(cli, saved):
    found = cli("power", saved(TWO_KWH), "--price", "$120/MWh", "--carbon", "0.6kg/kWh", "--json").json
    assert found["summary"] == (
        "The run used 7.2 MJ (2 kWh) in 3,600 s, at a mean of 2 kW. "
        "The energy costs $0.24 at $0.12/kWh, and emits 1.2 kg of CO2 at 600 g/kWh."
    )
    assert [found[key] for key in ("total_energy_kwh", "mean_w", "cost", "co2_g")] == pytest.approx(
        [2, 2000, 0.24, 1200]
    )
    assert found["peak_w"] is None


@pytest.mark.parametrize(
    ("price", "cost"),
    [
        (0.3, "0.60"),
        ("0.30/kWh", "0.60"),
        ("0,30 \N{EURO SIGN}/kWh", "\N{EURO SIGN}0.60"),
        ("\N{POUND SIGN}0.245 per kwh", "\N{POUND SIGN}0.49"),
        ("USD 120/MWh", "0.24 USD"),
        ("0.30EUR", "0.60 EUR"),
        ("30ct/kWh", "60.00 ct"),
        ("0", "0.00"),
    ],
)
def test_a_price_is_read_as_people_type_it(price, cost):
    tariff = Tariff.of(price, None)
    assert tariff.money(tariff.cost(7.2e6)) == cost


@pytest.mark.parametrize(
    "carbon",
    [400, "400g", "400 gCO2e/kWh", "400 g CO\N{SUBSCRIPT TWO}eq / kWh", "0.4kg/kWh", "0.4t/MWh", "881.8lb/MWh"],
)
def test_a_carbon_intensity_is_read_as_people_type_it(carbon):
    assert Tariff.of(None, carbon).co2_g(3.6e6) == pytest.approx(400, rel=1e-4)


@pytest.mark.parametrize(
    "words",
    # The first two are what a shell makes of $0.30 and $1.20.
    [f"--price={price}" for price in ("zsh.30", ".20", "-0.3", "0.3kWh", "0.3/kW", "1,200/MWh", "$3EUR", "30%", "nan")]
    + [f"--carbon={carbon}" for carbon in ("0.4", "400W", "400g/km", "")],
)
def test_a_doubtful_price_or_intensity_is_refused(cli, saved, words):
    refused = cli("power", saved(TWO_KWH), words)
    assert (refused.code, f"{words.partition('=')[0]} cannot be" in refused.err) == (2, True)


def test_the_split_has_what_the_board_draws_beyond_its_devices():
    result = analyze(node(10, 700, 200))
    assert result.part_energy_j == pytest.approx({"gpu": 7000, "cpu": 2000, "other": 1000})
    assert result.summary.endswith("Energy by device: GPU 70%, CPU 20%, other 10%.")
    assert not any("whole node" in note for note in result.notes)
    (axes,) = result.figures()["devices"].axes
    assert [bar.get_width() for bar in axes.patches] == pytest.approx([7000, 2000, 1000])


def test_the_peak_of_a_total_is_not_the_sum_of_its_devices_peaks():
    """Each GPU has its own clock, and draws 300 W while the other draws 100 W."""
    rows = [(time, "gpu0", 300 if 2 <= time < 5 else 100) for time in np.arange(0, 12, 0.1)]
    rows += [(time, "gpu1", 300 if 7 <= time < 10 else 100) for time in np.arange(0.03, 12, 0.25)]
    table = pl.DataFrame(sorted(rows), ["time_s", "device", "power_w"], orient="row")
    result = analyze(table, columns={"channel": "device"})
    assert [channel.peak_w for channel in result.channels] == pytest.approx([300, 300])
    assert (result.peak_w, result.peak_window_s) == pytest.approx((400, 1))
    assert result.total_power["low_w"].min() == pytest.approx(200)
    assert "It does not cover the whole node." in result.notes[0]
    assert "interpolated to the same times" in result.notes[1]


def test_the_ticks_of_a_counter_are_no_peak(data):
    result = analyze(data / "power/rapl5ms/compute_a.txt", channels=["N0:package"])
    (package,) = [channel for channel in result.channels if channel.analysed]
    assert result.power["high_w"].max() > 1.25 * package.mean_w
    assert package.peak_w == pytest.approx(package.mean_w, rel=0.02)


def test_the_peak_of_a_slow_meter_is_its_highest_reading():
    result = analyze([100, 100, 250, 100, 120], interval="60s")
    assert (result.peak_w, result.peak_start_s, result.peak_window_s) == pytest.approx((250, 90, 60))


@given(st.lists(st.tuples(st.integers(0, 500), st.integers(0, 500)), min_size=12, max_size=40))
def test_the_peak_is_that_of_a_moving_average_of_the_sum(readings):
    watts = np.array(readings, float).T
    times = 0.25 * np.arange(len(readings) + 1)
    channels = [Channel("", "gpu", True, times, np.append(0, 0.25 * own.cumsum()), 0.25, 0.25) for own in watts]
    total = watts.sum(axis=0)
    expected = max(np.convolve(total, np.full(4, 0.25), "valid").max(), total.mean())
    assert peak_power.find_peak(peak_power.summed(channels), 0, times[-1]).watts == pytest.approx(expected, abs=1e-6)


def test_a_sum_that_is_thinned_keeps_its_energy_and_widens_the_window(monkeypatch):
    monkeypatch.setattr(peak_power, "_MOST_INTERPOLATIONS", 50)
    times = np.arange(101.0)
    total = peak_power.summed([Channel("", "gpu", True, times, 100 * times, 1, 1)] * 2)
    assert total.energy(0, 100) == pytest.approx(20_000)
    assert peak_power.find_peak(total, 0, 100).window_s == pytest.approx(5)


@pytest.mark.parametrize(
    ("window", "words"),
    [
        ({"start": "5s", "end": "6s"}, "From 5 s to 6 s, the run used 100 J"),
        ({"start": 1000.5, "end": 1001}, "From 1,000.5 s to 1,001 s, the run used 50 J"),
        ({"start": "30min", "end": "5h"}, "From 1,800 s to 2,000 s, the run used 20 kJ"),
        ({"end": "5h"}, "The run used 200 kJ"),
    ],
)
def test_a_window_is_not_called_the_run(window, words):
    assert analyze(np.full(21, 100), interval="100s", **window).summary.startswith(words)


def test_a_window_has_its_own_peak_and_no_warning_of_a_gap_outside_it():
    times = np.append(np.arange(50.0), np.arange(500.0, 550))
    trace = (times, np.where(times < 100, 100, 300))
    before = analyze(trace, end=40)
    assert (before.peak_w, before.warnings) == (pytest.approx(100), ())
    assert [warning.code for warning in analyze(trace, end=510).warnings] == ["gap"]


def test_the_recorders_idle_time_is_named_and_is_nothing_to_mend():
    times = np.linspace(0, 20, 201)
    trace = read((times, np.where((times > 5) & (times < 15), 200, 100)))
    assert analyze(trace).advice[0].startswith("Look at the idle phase")
    recorded = analyze(replace(trace, stretches=[Stretch("", 5, 15)]))
    assert recorded.advice == ()
    assert "The command itself ran from 5 s to 15 s, and used 1.99 kJ." in " ".join(recorded.notes)


def test_a_comparison_has_mean_power_the_split_and_the_cost(tmp_path):
    runs = {"fast": node(36, 700, 200), "capped": [node(40, 400, 200), node(40, 400, 200)]}
    compare(runs, price="100ct/kWh", carbon=500).save(tmp_path / "out")
    result = hpcsift.load(tmp_path / "out")
    capped, fast = result.configurations
    assert (fast.mean_w, fast.energy_kwh, fast.cost, fast.co2_g) == pytest.approx((1000, 0.01, 1, 5))
    assert capped.part_energy_j == pytest.approx({"gpu": 16_000, "cpu": 8000, "other": 4000})
    assert "The largest saving is in GPU energy, which falls from 25.2 kJ to 16 kJ." in result.notes
    assert "It costs 1.00 ct and emits 5 g of CO2." in result.notes[1]
    table = result.report().table
    cells = dict(zip(table.headers, table.rows[0], strict=True))
    assert [cells[header].text for header in ("mean power", "GPU", "CPU")] == ["700 W", "57%", "29%"]


def test_a_table_of_runs_has_its_split_too(cli, saved):
    table = saved("name,duration_s,cpu_energy_j,gpu_energy_j\na,10,1000,3000\nb,12,1100,2000\na,11,1200,3400\n")
    b, a = cli("power", "compare", table, "--price", "0.36", "--json").json["configurations"]
    assert a["part_energy_j"] == pytest.approx({"gpu": 3200, "cpu": 1100})
    assert (b["mean_w"], b["cost"]) == pytest.approx((3100 / 12, 0.00031))


def test_the_split_of_a_real_run_is_that_of_geopms_report(data):
    folder = data / "power/geopm"
    totals = (folder / "weather_cap3200_report.yaml").read_text().partition("Application Totals")[2]
    reported = {"cpu": "package-energy (J): ", "gpu": "gpu-energy (J): ", "memory": "dram-energy (J): "}
    parts = analyze(folder / "weather_cap3200_trace.csv", channels=["DRAM_ENERGY"]).part_energy_j
    for part, key in reported.items():
        assert parts[part] == pytest.approx(float(totals.partition(key)[2].split()[0]), rel=0.005)
