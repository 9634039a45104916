import numpy as np
import polars as pl
import pytest

from hpcsift import Error
from hpcsift.power import analyze, read
from hpcsift.power.accounting import counted


def energies(source, **options):
    return {channel.name: pytest.approx(channel.joules[-1]) for channel in read(source, **options).channels}


def test_geopm_traces_give_the_energies_of_geopms_own_reports(data, expected):
    names = {"CPU_ENERGY": "package-energy (J)", "DRAM_ENERGY": "dram-energy (J)", "GPU_ENERGY": "gpu-energy (J)"}
    for path in data.glob("power/geopm/*_trace.csv"):
        report = expected("power")[f"geopm/{path.name}"]["report_totals"]
        result = analyze(path)
        found = {channel.name: channel.energy_j for channel in result.channels}
        assert {name: found[name] for name in names} == pytest.approx(
            {n: report[key] for n, key in names.items()}, rel=0.001
        )
        assert {one.name for one in result.channels if one.modes} == {"BOARD_ENERGY", "CPU_ENERGY", "GPU_ENERGY"}


def test_watts_counters_and_intervals_give_their_energy():
    times = np.array([0, 1, 2.5, 3, 4, 6.0])
    frame = pl.DataFrame(
        {
            "time_ms": 1000 * times,
            "a_mW": [1e3, 3e3, 2e3, 5e3, 1e3, 4e3],
            "b (J)": 900 + times**2,
            "c [Wh]": [9, 1, 3, 1, 2, 1],
        }
    )
    assert energies(frame) == {"a": np.trapezoid(frame["a_mW"] / 1000, times), "b": 36, "c": 8 * 3600}
    assert energies(frame.reverse()) == energies(frame)


def test_a_long_table_has_a_channel_for_each_label(saved):
    rows = "".join(f"{time},{gpu},{100 + gpu}\n" for time in range(3) for gpu in range(2))
    assert energies(saved("time_s,gpu,power_w\n" + rows)) == {"gpu0": 200, "gpu1": 202}


@pytest.mark.parametrize(
    "column", [{"energy_j": [10, 20, 30, 40, 50, 3, 13, 23]}, {"power_w": [10, 10, 10, -900_000, 10, 10, 10, 10]}]
)
def test_a_wrap_is_bridged_with_a_warning(column):
    result = analyze(pl.DataFrame({"time_s": range(8), **column}))
    assert (result.total_energy_j, result.warnings[0].code) == (70, "wrap")


@pytest.mark.parametrize(
    ("names", "total"),
    [
        (["package-0", "core", "uncore", "dram"], ["package-0", "dram"]),
        (["package-0", "package-1", "intel-rapl-mmio package-0"], ["package-0", "package-1"]),
        (["psys", "package-0", "dram"], ["psys"]),
        (
            ["gpu0:power.draw", "gpu0:power.draw.instant", "gpu1:power.draw"],
            ["gpu0:power.draw.instant", "gpu1:power.draw"],
        ),
        (["GPU_ENERGY", "GPU_ENERGY-gpu-0", "GPU_CORE_ENERGY", "CPU_ENERGY"], ["GPU_ENERGY", "CPU_ENERGY"]),
        (["core0", "core1"], ["core0", "core1"]),
        (["outlet 1", "outlet 2"], ["outlet 1", "outlet 2"]),
    ],
)
def test_each_joule_counts_once(names, total):
    assert counted({name: 100.0 if name == names[0] else 10.0 for name in names}) == total


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,temp\n0,50\n1,51\n", "no column holds power or energy"),
        ("power_w\n50\n51\n", "--interval"),
        ("time,power_w\n0,50\n100,51\n200,50\n", "time has no unit"),
        ("time_s,power\n0,50000\n1,51000\n", "--unit 'power=W'"),
        ("time_s,power_w\n0,5\n1,5\n2,5\n3,5\n4,5\n0,5\n1,5\n", "line 7: the time goes back"),
    ],
)
def test_what_would_be_a_guess_is_an_error_with_the_flag(saved, text, message):
    with pytest.raises(Error, match=message):
        read(saved(text))
