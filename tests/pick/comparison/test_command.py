"""`hpcsift pick compare` on files."""

import json
import shlex
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest
from markdown_it import MarkdownIt

import hpcsift
from hpcsift.pick import compare
from hpcsift.report.page import command_line
from tests.untidy import samples

WOBBLE = 1 + 0.004 * np.array([0, 1, -1, 2, 0, -2, 1, -1, 0, 0])


def hyperfine(seconds_by_command, parameters=None):
    """A command with no time failed."""
    results = [
        {"command": command, "times": list((seconds or 0.001) * WOBBLE), "exit_codes": [int(not seconds)] * 10}
        for command, seconds in seconds_by_command.items()
    ]
    for result, setting in zip(results, parameters or (), strict=False):
        result["parameters"] = setting
    return json.dumps({"results": results})


def table(seconds_by_name, header="name,time_s"):
    rows = [f"{name},{time}" for name, seconds in seconds_by_name.items() for time in seconds * WOBBLE]
    return "\n".join([header, *rows]) + "\n"


@pytest.fixture
def sides(saved):
    return lambda old, new: (saved(old, "old"), saved(new, "new"))


def found(result):
    return [(change.name, None if change.change is None else round(change.change, 2)) for change in result.changes]


def test_a_regression_exits_3_and_stands_first(cli, sides):
    outcome = cli(
        "pick", "compare", *sides(table({"a": 1, "b": 2, "c": 3}), table({"a": 0.5, "b": 2, "c": 3.9})), "--json"
    )
    document = json.loads(outcome.out)
    assert (outcome.code, document["format"], document["verdict"]) == (3, "hpcsift.pick.compare", "regression")
    assert [(change["name"], change["change"], change["verdict"]) for change in document["changes"]] == [
        ("c", pytest.approx(0.3), "regression"),
        ("b", 0, "no_change"),
        ("a", pytest.approx(-0.5), "improvement"),
    ]
    assert document["geometric_mean"]["change"] == pytest.approx(0.65 ** (1 / 3) - 1)


def test_the_page_offers_the_changes_as_a_table_in_which_names_stay_text(cli, sides, tmp_path):
    cli("pick", "compare", *sides(table({"=a": 1, "gone": 2}), table({"=a": 1.5})), "-o", tmp_path / "out")
    written = pl.read_csv(tmp_path / "out/tables/benchmarks.csv").sort("name")
    assert written.select("name", "change", "status").rows() == [
        ("'=a", pytest.approx(0.5), "compared"),
        ("gone", None, "missing"),
    ]
    assert 'href="tables/benchmarks.csv"' in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize("command", ["pick", "threads", "power", "numa", "compress --link 1Gb/s"])
def test_a_saved_check_that_is_given_to_an_analysis_is_sent_to_report(cli, sides, tmp_path, command):
    cli("pick", "compare", *sides(table({"a": 1}), table({"a": 1})), "-o", tmp_path / "out")
    outcome = cli(*command.split(), tmp_path / "out")
    assert (outcome.code, "`hpcsift report`" in outcome.err) == (1, True)


@pytest.mark.parametrize(("factor", "words"), [(1, "within the threshold"), (1.06, "may be under"), (0.5, "50% less")])
def test_any_other_answer_exits_0(cli, sides, factor, words):
    outcome = cli("pick", "compare", *sides(table({"a": 1}), table({"a": factor})))
    assert (outcome.code, words in outcome.out) == (0, True)


@pytest.mark.parametrize(
    "arguments",
    ["", "a", "a b c", "--old a", "a b --new c", "a b --threshold 5", "a b --threshold=-1%", "a b --json --markdown"],
)
def test_a_usage_error_exits_2(cli, arguments):
    assert cli("pick", "compare", *arguments.split()).code == 2


def test_failed_and_missing_are_regressions_unless_they_failed_before(sides):
    old = hyperfine({"same": 1, "breaks": 1, "goes": 1, "broken": None, "mended": None, "dropped": None})
    new = hyperfine({"same": 1, "breaks": None, "broken": None, "mended": 1, "comes": 1})
    result = compare(*sides(old, new))
    assert [(change.name, change.status, change.verdict) for change in result.changes] == [
        ("breaks", "failed", "regression"),
        ("goes", "missing", "regression"),
        ("same", "compared", "no_change"),
    ]
    assert (result.added, result.failed_before) == (("comes",), ("broken", "mended", "dropped"))
    assert result.summary == "breaks now fails. goes is missing from the new results."
    assert compare(*sides(new, new)).verdict == "no_change"


def test_a_new_side_that_only_fails_is_a_regression_with_a_page(cli, sides, tmp_path):
    outcome = cli("pick", "compare", *sides(hyperfine({"a": 1}), hyperfine({"a": None})), "-o", tmp_path / "out")
    assert (outcome.code, "a now fails" in (tmp_path / "out/report.html").read_text()) == (3, True)


def test_one_failed_run_is_a_regression_unless_an_old_run_failed_too(saved):
    works, fails = saved(hyperfine({"a": 1}), "works"), saved(hyperfine({"a": None}), "fails")
    assert compare(works, [works, fails]).verdict == "regression"
    flaky = compare([works, fails], [works, fails])
    assert (flaky.verdict, [warning.code for warning in flaky.warnings]) == ("no_change", ["failed"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (table({"a": 1}), table({"b": 1}), "no benchmark in common. The old has a, and the new has b"),
        (hyperfine({"a": None}), hyperfine({"a": 1}), "every benchmark of the old side failed"),
        (table({"a": 1}, "name,ns/day"), table({"a": 2}, "name,ns/day"), "ns/day"),
    ],
    ids=["unrelated", "no old time", "rates"],
)
def test_what_cannot_be_compared_exits_1(cli, sides, old, new, message):
    outcome = cli("pick", "compare", *sides(old, new))
    assert (outcome.code, message in outcome.err) == (1, True)


def test_two_different_commands_are_the_old_and_the_new_version(sides):
    result = compare(*sides(hyperfine({"./old": 1}), hyperfine({"./new": 1.3})))
    assert (found(result), result.warnings[0].code) == ([("./new", 0.3)], "renamed")

    sizes = [{"n": "1"}, {"n": "2"}]
    old, new = hyperfine({"./old 1": 1, "./old 2": 2}, sizes), hyperfine({"./new 1": 1, "./new 2": 3}, sizes)
    assert found(compare(*sides(old, new))) == [("./new 2", 0.5), ("./new 1", 0)]


def test_a_command_that_ran_twice_is_two_benchmarks(sides):
    old, new = (hyperfine({"a": 1, "b": seconds}).replace('"b"', '"a"') for seconds in (1, 2))
    assert found(compare(*sides(old, new))) == [("a #2", 1), ("a", 0)]


def test_a_column_that_names_the_version_is_no_part_of_a_name(sides):
    header = "version,case,time_s"
    result = compare(*sides(table({"v1,x": 1, "v1,y": 1}, header), table({"v2,x": 1, "v2,y": 2}, header)))
    assert found(result) == [("y", 1), ("x", 0)]


def test_the_sides_may_differ_in_format_and_unit(sides):
    result = compare(*sides(hyperfine({"a": 1, "b": 2}), table({"b": 2000, "a": 1300}, "name,time_ms")))
    assert found(result) == [("a", 0.3), ("b", 0)]


def test_a_unit_that_was_not_stated_is_suspected(sides):
    result = compare(*sides(table({"a": 1, "b": 2}), table({"a": 1000, "b": 2100})))
    assert [warning.code for warning in result.warnings] == ["other_unit"]


def test_a_size_that_goes_is_missing_though_one_is_left(sides):
    header = "name,size,time_s"
    result = compare(*sides(table({"a,1": 1, "a,2": 2}, header), table({"a,1": 1}, header)))
    assert found(result) == [("a/size=2", None), ("a/size=1", 0)]


def test_times_of_zero_give_no_ratio(sides):
    result = compare(*sides(table({"a": 0}), table({"a": 1})))
    assert (result.verdict, found(result), result.warnings[0].code) == (
        "inconclusive",
        [("a", None)],
        "below_resolution",
    )


def test_folders_and_lists_hold_several_runs(cli, saved, tmp_path):
    old = [saved(table({"a": seconds}), f"old/{seconds}.csv") for seconds in (1.0, 1.01, 1.02)]
    new = [saved(table({"a": seconds}), f"new/{seconds}.csv") for seconds in (1.01, 1.03)]
    by_folder = cli("pick", "compare", tmp_path / "old", tmp_path / "new", "--json").json
    by_list = cli("pick", "compare", "--old", *old, "--new", new[0], "--new", new[1], "--json").json
    (change,) = by_list["changes"]
    assert (by_folder["changes"], change["basis"], change["old_samples"]) == ([change], "runs", 30)
    for result in (compare(old, new, threshold="10%"), compare(tmp_path / "old", tmp_path / "new")):
        assert cli(*shlex.split(command_line(result))[1:], "--json").json == result.to_dict()


def test_files_of_different_ranks_are_one_run_at_the_pace_of_the_slowest(saved):
    def ranks(side, *seconds):
        return [saved(table({f"a,{at}": one}, "name,rank,time_s"), f"{side}{at}") for at, one in enumerate(seconds)]

    (change,) = compare(ranks("old", 1, 2), ranks("new", 3, 1)).changes
    assert (change.change, change.basis, change.new_samples) == (pytest.approx(0.5), "model", 10)


def test_a_rate_that_falls_is_a_regression_and_keeps_its_unit(tmp_path):
    def kept(name, rate):
        commands = [f"echo {rate}", "echo 10 ns/day"]
        result = hpcsift.pick.run(commands, names=["md", "other"], rounds=3, rate_from=r"(\d+) ")
        return result.save(tmp_path / name).parent

    old = kept("old", "48 ns/day")
    result = compare(old, kept("new", "24 ns/day"))
    assert (result.verdict, found(result)) == ("regression", [("md", 1), ("other", 0)])
    assert "| 48 ns/day | 24 ns/day |" in result.markdown()
    with pytest.raises(hpcsift.Error, match=r"holds times, and .* holds rates in ns/day"):
        compare(old, {"md": WOBBLE})


def test_frames_and_mappings_are_sides_too():
    frame = pl.DataFrame({"name": "a", "time_s": WOBBLE})
    assert found(compare(frame, [{"a": 2 * WOBBLE}, {"a": 2 * WOBBLE}])) == [("a", 1)]
    with pytest.raises(hpcsift.Error, match="the old side must be"):
        compare(WOBBLE, WOBBLE)


def test_a_slower_python_is_found_in_pyperfs_files(data):
    result = compare(data / "pick/pyperf/mult_list_py36.json", data / "pick/pyperf/mult_list_py37.json")
    assert [(change.name, change.verdict) for change in result.changes] == [
        ("[1,2]*1000", "regression"),
        ("[1,2,3]*1000", "regression"),
        ("[1]*1000", "no_change"),
    ]


def test_less_bandwidth_is_a_regression(data):
    folder = data / "pick/mpi_benchmarks/osu_bw"
    fast, slow = folder / "ib-intel.out", folder / "roce-intel.out"
    bandwidths = [dict(np.loadtxt(path)) for path in (fast, slow)]
    worst = compare(fast, slow).changes[0]
    assert (worst.name, worst.verdict) == ("Bandwidth/size=1048576", "regression")
    assert worst.change == pytest.approx(bandwidths[0][2**20] / bandwidths[1][2**20] - 1)


@pytest.mark.parametrize("name", [name for name in samples.INPUTS if name.startswith("pick/")])
def test_every_format_matches_itself(name, tmp_path):
    path = samples.lay_out(samples.INPUTS[name].files(), tmp_path)
    assert {change.change for change in compare(path, path).changes} == {0}


@pytest.mark.parametrize(
    "name",
    [
        "gbench/own_sorts_mixed_units.csv",
        "hyperfine/own_scan_with_failures.json",
        "kernel_tuner/vector_add_a4000.json",
        "mpi_benchmarks/imb_pingpong/ib-intel.out",
        "pytest_benchmark/own_saved_no_data.json",
        "reprompi/own_allreduce_per_process.txt",
    ],
)
def test_a_real_file_matches_itself_under_distinct_names(data, name):
    result = compare(data / "pick" / name, data / "pick" / name)
    assert {change.change for change in result.changes} == {0}
    assert len({change.name for change in result.changes}) == len(result.changes) > 1


class Rendered(HTMLParser):
    """The tags of a comment, and the text of its code."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.code, self.in_code = [], [], False
        self.feed(MarkdownIt().enable("table").render(markdown))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.in_code = tag == "code"

    def handle_endtag(self, tag):
        self.in_code = False

    def handle_data(self, data):
        self.code += [data] * self.in_code


@pytest.mark.parametrize("name", ["a|b", "a\\|b", "`a``", "<img src=x>", "[a](b)", "*a*", "@octocat #1", "a\n# b"])
def test_a_name_stays_text_in_markdown(name):
    rendered = Rendered(compare({name: WOBBLE}, {name: 2 * WOBBLE, f"{name}2": WOBBLE}).markdown())
    shown = name.replace("\n", " ")
    assert (rendered.code, rendered.tags.count("td")) == ([shown, shown, f"{shown}2"], 6)
    assert set(rendered.tags) == {"h3", "p", "code", "table", "thead", "tbody", "tr", "th", "td"}


def test_a_comment_folds_the_quiet_rows_and_fits_githubs_limit(cli, sides, tmp_path):
    old = {f"{'x' * 200}{index}": 1 for index in range(300)}
    new = {name: 2 if index < 150 else 1 for index, name in enumerate(old)}
    outcome = cli("pick", "compare", *sides(table(old), table(new)), "--markdown", "-o", tmp_path / "out")
    visible, _, folded = outcome.out.partition("<details>")
    assert (outcome.code, visible.count("SLOWER"), "50 more rows" in visible, "SLOWER" in folded) == (
        3,
        100,
        True,
        False,
    )
    assert len(outcome.out) < 65_536
    assert hpcsift.load(tmp_path / "out").markdown() == outcome.out
