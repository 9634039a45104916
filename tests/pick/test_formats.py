import json

import pytest

from hpcsift import Error
from hpcsift.pick import analyze, read

# Each entry of expected.json that has groups, with what it takes to get them.
GROUPED = {
    **{
        f"hyperfine/{name}.json": {}
        for name in ("1brc_two", "own_scan_with_failures", "own_single_run", "own_zero_times")
    },
    **{
        f"gbench/{name}.json": {}
        for name in ("cxxgraph_0.4.0", "upstream_test1_run1", "upstream_test3_run0", "upstream_test3_run1")
    },
    **{f"gbench/own_sorts_mixed_units.{kind}": {"candidates": ["name"]} for kind in ("csv", "json")},
    "pytest_benchmark/own_with_data.json": {},
    " + ".join(f"pyperf/mult_list_py3{minor}.json" for minor in (6, 7, 8)): {},
    "pyperf/telco.json": {},
    "pyperf/outliers.json.gz": {},
    "kernel_tuner/gemm_a100_unclosed.json": {},
    "kernel_tuner/vector_add_a4000.json": {},
    "reprompi/own_allreduce.txt": {},
    "reprompi/own_allreduce_per_process.txt": {},
}


def contests(result):
    return {
        group.name: [(one.name, pytest.approx(one.estimate_s)) for one in group.candidates] for group in result.groups
    }


@pytest.mark.parametrize("name", GROUPED)
@pytest.mark.parametrize("method", ["mean", "median"])
def test_real_files_give_the_expected_groups_and_winners(data, expected, name, method):
    facts = expected("pick")[name]
    result = analyze([data / "pick" / part for part in name.split(" + ")], method=method, **GROUPED[name])
    groups = {group.name.removeprefix("size="): group for group in result.groups if group.candidates}
    assert set(groups) == set(facts["groups"])
    for title, wanted in facts["groups"].items():
        rows = groups[title].candidates
        assert (len(rows), sum(row.samples for row in rows)) == (wanted["candidates"], sum(wanted["samples"].values()))
        assert rows[0].estimate_s == pytest.approx(wanted[f"{method}_s"], rel=1e-6)
        tied = [row.name for row in rows if row.estimate_s == rows[0].estimate_s]
        assert wanted[f"{method}_winner"].removesuffix(".gz").removesuffix(".json") in tied
    assert [name for group in result.groups for name in group.failed] == list(facts.get("failed", ()))


def test_the_mpi_recordings_have_the_expected_means(data, expected):
    for path in (data / "pick/mpi").iterdir():
        (group,) = analyze(path, method="mean").groups
        assert {row.name: row.estimate_s for row in group.candidates} == pytest.approx(
            expected("pick")[f"mpi/{path.name}"]["mean_s"]
        )


def test_the_quiet_recording_has_a_winner(cli, data):
    (group,) = cli("pick", data / "pick/mpi/halo_ompi_4ranks_quiet_interleaved_barrier.csv.gz", "--json").json["groups"]
    assert (group["verdict"], group["winner"], group["shortlist"]) == ("winner", "IsIr_aao", ["IsIr_aao"])


@pytest.mark.parametrize("folder", ["osu_allreduce", "osu_bw", "imb_pingpong"])
def test_mpi_benchmarks_have_the_expected_winner_at_each_size(data, expected, folder):
    result = analyze(data / "pick/mpi_benchmarks" / folder)
    assert {group.name[5:]: group.winner for group in result.groups} == expected("pick")[f"mpi_benchmarks/{folder}/"][
        "winner_by_size"
    ]
    assert result.verdict == "inconclusive"


@pytest.mark.parametrize("name", ["bencher_four", "own_saved_no_data", "upstream_0001"])
@pytest.mark.parametrize("method", ["mean", "median"])
def test_summaries_are_ranked_and_called_so(data, expected, name, method):
    result = analyze(data / f"pick/pytest_benchmark/{name}.json", method=method)
    wanted = {
        test: facts[method] for test, facts in expected("pick")[f"pytest_benchmark/{name}.json"]["summary"].items()
    }
    assert dict(result.candidates.select("name", "estimate_s").rows()) == pytest.approx(wanted)
    assert result.warnings[0].code == "summary_only"


def test_a_reprompi_summary_is_read_and_a_memory_benchmark_refused(data):
    assert analyze(data / "pick/reprompi/own_allreduce_summary.txt").candidates.height == 6
    with pytest.raises(Error, match="the unit is byte"):
        read(data / "pick/pyperf/track_memory.json")


def test_hundreds_of_settings_get_a_short_answer_in_words(cli, data, tmp_path):
    out = cli("pick", data / "pick/kernel_tuner/gemm_a100_unclosed.json", "-o", tmp_path / "out").out
    assert out.startswith("The best of 763 settings is NWG=64, MDIMC=8")
    assert out.count("\n") < 30
    assert (tmp_path / "out/report.html").stat().st_size < 1e6


def hyperfine(*results):
    return json.dumps(
        {"results": [dict(zip(("command", "times", "exit_codes"), result, strict=True)) for result in results]}
    )


def test_a_command_that_fails_quickly_does_not_win(saved):
    text = hyperfine(
        ("a", [2] * 3, [0] * 3), ("b", [1] * 3, [0, 1, 0]), ("c", [1] * 3, [0, 0, None]), ("d", [3] * 3, [0] * 3)
    )
    (group,) = analyze(saved(text)).groups
    assert (group.winner, group.failed) == ("a", ("b", "c"))


def test_files_with_the_same_commands_compete_and_other_commands_do(saved):
    old, new, other = (
        saved(hyperfine((c, [t], [0])), f"{f}/run.json")
        for f, c, t in (("old", "x", 2), ("new", "x", 1), ("z", "y", 3))
    )
    assert contests(analyze([old, new])) == {"all": [("new", 1), ("old", 2)]}
    assert contests(analyze([old, other])) == {"all": [("x", 2), ("y", 3)]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"results": [{"command": "a",\n"times": [1, 2', "line 2: this is not valid JSON"),
        (hyperfine(("a", ["x"], [0])), r"results\[0\]\.times\[0\]"),
        (hyperfine(("a", [-1], [0])), "negative"),
        (hyperfine(("a", [1], [1])), "every candidate failed"),
        ('{"results": [], "command": ' + "[" * 100_000, "nested too deeply"),
    ],
    ids=range(5),
)
def test_damaged_json_names_the_cause(saved, text, message):
    with pytest.raises(Error, match=message):
        read(saved(text))


def test_old_google_benchmark_aggregates_are_told_by_their_suffix(saved):
    rows = [("BM_a/8", 4), ("BM_a/8", 6), ("BM_a/8_mean", 5), ("BM_a/8_stddev", 1), ("BM_running_mean", 7)]
    path = saved(json.dumps({"benchmarks": [{"name": name, "real_time": time} for name, time in rows]}))
    assert [group.name for group in read(path).groups] == ["BM_a/8", "BM_running_mean"]
    assert read(path).groups[0].candidates[0].samples == 2


def test_an_open_kernel_tuner_cache_with_a_failure_and_half_a_line(saved):
    entries = '"1": {"b": 1, "time": 2, "times": [2, 2]},\n"2": {"b": 2, "time": "Invalid"},\n"3": {"b": 3, "ti'
    result = analyze(saved('{"tune_params_keys": ["b"],\n"cache": {\n' + entries))
    assert (contests(result), result.groups[0].failed, result.warnings[0].code) == (
        {"all": [("1", 0.002)]},
        ("2",),
        "cut_off",
    )


def test_intels_benchmarks_keep_process_counts_apart_and_take_the_slowest_process(saved):
    section = (
        "# Benchmarking Bcast\n# #processes = {}\n  #bytes #repetitions t_min[usec] t_max[usec]\n 8 9 1.0 {:.2f}\n"
    )
    noise = "srun: job 12 queued\n 16 time-out.; Time limit\n"
    files = [saved(noise.join(section.format(n, n * slow) for n in (2, 4)), f"{slow}/imb.out") for slow in (3, 5)]
    assert contests(analyze(files)) == {
        "processes=2": [("3", 6e-6), ("5", 10e-6)],
        "processes=4": [("3", 12e-6), ("5", 20e-6)],
    }


def test_adcls_files_are_the_ranks_of_one_run(saved, tmp_path):
    for rank in range(2):
        lines = [
            f"{rank}: emethod 0 method {m} ({name}) {10.0 * (m + 1) + rank}\n" for m, name in enumerate(["aao", "pair"])
        ]
        saved("".join(lines * 3) + "winner is 0\n", f"{rank}.out")
    assert contests(analyze(tmp_path)) == {"all": [("aao", 11e-6), ("pair", 21e-6)]}
