import numpy as np
import pytest

from hpcsift import Error
from hpcsift.power import analyze, compare, read
from hpcsift.power.readers.tools.nvidia import gpu_of_rows


def total(source, **options):
    return analyze(source, **options).total_energy_j


def test_every_real_log_gives_the_expected_energies(data, expected):
    for name, facts in list(expected("power").items())[1:]:
        channels = read(data / "power" / name, interval="2s" if "arguments" in facts else None).channels
        assert sum(one.joules[-1] for one in channels if one.counted) == pytest.approx(
            facts["total_energy_j"], rel=1e-4
        ), name
        if "channels" in facts:
            wanted = {channel: own["energy_j"] for channel, own in facts["channels"].items()}
            assert {one.name: one.joules[-1] for one in channels} == pytest.approx(wanted, rel=1e-4)


def polls(gpus, count=60):
    return (0.1 * np.arange(count)[:, None] + 0.002 * np.arange(gpus)).ravel(), np.tile(np.arange(gpus), count)


@pytest.mark.parametrize("gpus", [1, 2, 8])
def test_gpus_with_no_index_are_told_apart_despite_a_stall(gpus):
    times, truth = polls(gpus)
    times[10 * gpus + 1 :] += 3
    assert np.array_equal(gpu_of_rows(times, np.full(len(times), 100.0)), truth)


def test_a_lost_row_costs_its_poll_and_does_not_shift_the_gpus():
    times, truth = (np.delete(values, [41, 102]) for values in polls(4))
    found = gpu_of_rows(times, np.full(len(times), 100.0))
    assert (found < 0).sum() == 6
    assert np.array_equal(found[found >= 0], truth[found >= 0])


def test_without_pauses_gpus_are_told_by_their_levels():
    times, truth = 0.01 * np.arange(300), np.tile(np.arange(3), 100)
    assert np.array_equal(gpu_of_rows(times, 100.0 + 50 * truth + np.random.default_rng(0).normal(size=300)), truth)
    assert not gpu_of_rows(times // 1, np.random.default_rng(0).normal(200, 20, 300)).any()


LOGS = {
    "smi with no header, a limit first": (
        "".join(f"2026/03/14 10:00:0{t}.000, 400.00 W, {100 + t}.00 W\n" for t in range(3)),
        202,
    ),
    "smi by uuid": (
        "timestamp, uuid, power.draw\n"
        + "".join(f"2026/03/14 10:00:0{t}.5, GPU-{g}, 50\n" for t in range(3) for g in "ab"),
        200,
    ),
    "dmon with a repeated header": ("# gpu pwr gtemp\n# Idx W C\n 0 100 40\n 0 100 -\n" * 2, 300),
    "perf for people": (
        "#  time  counts unit events\n"
        + "".join(f"  {t}.000000000 S{s} 1  1,000.50 Joules power/energy-pkg/\n" for t in (1, 2) for s in "01"),
        4002,
    ),
    "perf with graphics": (
        "".join(
            f"  {t}.000000000,{j}.00,Joules,power/energy-{e}/,1,100.00,,\n"
            for t in (1, 2)
            for e, j in (("pkg", 9), ("gpu", 4))
        ),
        18,
    ),
    "turbostat --Summary": ("Busy%\tPkgWatt\tGFXWatt\tRAMWatt\n" + "9\t20.0\t5.0\t2.0\n" * 3, 66),
    "turbostat of a command": ("2.500000 sec\nCore\tCPU\tPkg_J\n-\t-\t75.0\n0\t0\t75.0\n", 75),
    "turbostat with a clock": (
        "".join(
            f"Time_Of_Day_Seconds\tCPU\tPkgWatt\n177353279{t}.0\t-\t10\n177353279{t}.0\t0\t10\n" for t in (0, 2, 4)
        ),
        60,
    ),
    "PCM by socket": (
        "System;;Proc Energy (Joules);;\nDate;Time;SKT0;SKT1;\n"
        + "".join(f"2026-03-14;10:00:0{t}.000;{t + 1};5;\n" for t in range(3)),
        15,
    ),
    "EnergiBridge with a GPU": (
        "Delta,Time,PACKAGE_ENERGY (J),PP0_ENERGY (J),GPU0_POWER (mWatts)\n"
        + "".join(f"1000,177353279{t}000,{20 * t},7,50000\n" for t in range(3)),
        140,
    ),
    "sh5util up to 14.11, with two steps": (
        "Job,Step,Node,Series,ElapsedTime,EpochTime,Power,CPUFrequency\n"
        + "".join(
            f"7,{s},{n},Energy,{t},177353279{t},100,2\n"
            for s in ("batch", "0")
            for n in ("gpu1", "node2")
            for t in range(3)
        ),
        400,
    ),
    "hosts in one table": (
        "time_s,host,package_w\n" + "".join(f"{t},{n},10\n" for t in range(3) for n in ("node1", "gpu2")),
        40,
    ),
}


@pytest.mark.parametrize("name", LOGS)
def test_logs_as_other_machines_write_them(saved, name):
    text, joules = LOGS[name]
    assert total(saved(text), interval="1s" if "dmon" in name or "Summary" in name else None) == pytest.approx(joules)


def test_a_folder_of_hosts_is_summed_unless_they_ran_at_other_times(saved, tmp_path):
    for host, start in (("a", 0), ("b", 1)):
        saved(
            "time_s,psys_w,package_w\n" + "".join(f"177353279{start + t},100,60\n" for t in range(3)), f"run/{host}.csv"
        )
    result = analyze(tmp_path / "run")
    assert (result.total_energy_j, result.duration_s, result.hosts) == (400, 3, 2)
    saved("time_s,psys_w\n1773532890,1\n1773532891,1\n", "run/c.csv")
    with pytest.raises(Error, match="do not overlap"):
        read(tmp_path / "run")


def test_slurms_jobs_are_compared_without_their_steps(saved):
    jobs = ["1|fast|COMPLETED|100|50000", "1.batch|batch|COMPLETED|100|20000", "1.0|a.out|COMPLETED|99|49000"]
    jobs += [
        "2|slow|COMPLETED|110|40000",
        "3|slow|COMPLETED|112|41000",
        "4|slow|FAILED|3|900",
        "5|odd|COMPLETED|9|18446744073709551614",
    ]
    result = compare(saved("JobID|JobName|State|ElapsedRaw|ConsumedEnergyRaw\n" + "\n".join(jobs) + "\n"))
    assert [(one.name, one.energy_j, one.time_s) for one in result.configurations] == [
        ("slow", 40500, 111),
        ("fast", 50000, 100),
    ]
    assert result.summary == "slow uses 19% less energy than fast, and takes 11% more time."
    assert "2 jobs that did not complete or have no energy" in result.warnings[0].message
    assert "<svg" in result.page()


@pytest.mark.parametrize(("module", "channels", "joules"), [("300.00 W", 6, 1200), ("[N/A]", 2, 400)])
def test_a_superchips_module_holds_its_gpu(saved, module, channels, joules):
    titles = "timestamp, index, power.draw [W], module.power.draw.average [W], module.power.draw.instant [W]\n"
    rows = [f"2026/03/14 10:00:0{t}.000, {g}, 100.00 W, {module}, {module}\n" for t in range(3) for g in range(2)]
    result = analyze(saved(titles + "".join(rows)))
    assert (len(result.channels), result.total_energy_j) == (channels, joules)


SACCT = """\
JobID           JobName      State ElapsedRaw ConsumedEnergyRaw
------------ ---------- ---------- ---------- -----------------
1            lulesh_fr+  COMPLETED        100             10000
1.batch           batch  COMPLETED        100             10000
2            lulesh_fr+  COMPLETED        120              5000
3                   c++  COMPLETED        100             20000
4                   c++  COMPLETED        100             20000
"""


def test_saccts_default_layout_has_a_rule_and_cuts_names(saved):
    result = compare(saved(SACCT))
    assert {one.name: one.runs for one in result.configurations} == {"lulesh_fr+ (1)": 1, "lulesh_fr+ (2)": 1, "c++": 2}
    assert [one.code for one in result.warnings] == ["names_cut"]
    with pytest.raises(Error, match="line 4: the JobID is cut off"):
        read(saved(SACCT.replace("1.batch     ", "12345678_10+")))
