import shlex

import pytest

import hpcsift
from hpcsift.numa import analyze
from hpcsift.report import drawing, style


@pytest.fixture
def counts(saved):
    """Thread 0 makes 42 of 100 accesses, and thread 1 makes 39 to pages of its own and 19 to one of thread 0's."""

    def write(first_of_the_second):
        saved("base,size,site\n409600,16384,a.c:1\n", "run.alloc.csv")
        first = first_of_the_second
        return saved(f"page,T0,T1,first\n100,22,19,0\n101,20,0,0\n102,0,20,{first}\n103,0,19,{first}\n", "run.csv")

    return write


def test_the_first_figure_gives_the_local_share_before_and_after(counts):
    result = analyze(counts(0), nodes=2)
    report = result.report()
    assert report.badge == "Place the pages"
    assert report.plots[0].title == "Local accesses rise from 42% to 81% with the rules"
    (axes,) = result.figures()["policies"].axes
    drawn = {name.get_text(): bar.get_width() for name, bar in zip(axes.get_yticklabels(), axes.patches, strict=True)}
    assert (drawn["first touch"], drawn["the rules"]) == pytest.approx((0.42, 0.81))


def test_on_a_phone_a_rules_text_stays_within_its_figure(data):
    result = analyze(data / "numa/counts/lu_train.pages.csv.zst", nodes=4)
    (plot,) = (plot for plot in result.report().plots if plot.name == "rules")
    (axes,) = drawing.finished(plot, style.NARROW_WIDTH).axes
    assert max(text.get_window_extent().x1 for text in axes.texts) <= axes.get_window_extent().x1


def test_a_good_placement_gets_no_advice_and_its_empty_checks_are_folded(counts):
    report = analyze(counts(1), nodes=2).report()
    assert (report.badge, report.advice) == ("Keep the placement", ())
    assert report.plots[0].title.startswith("81% of the accesses are local")
    (classes,) = (plot for plot in report.plots if plot.name == "classes")
    assert (classes.found_nothing, "shared" in classes.caption) == (True, False)


def test_the_advice_names_the_plan_that_was_written_and_leaves_the_rest_to_the_notes(cli, counts, tmp_path):
    folder = tmp_path / "my result"
    found = cli("numa", counts(0), "--nodes", 2, "-o", folder, "--json").json
    assert shlex.split(found["advice"][0].split("`")[1])[:4] == ["hpcsift", "numa", "run", str(folder / "plan.json")]
    assert list(hpcsift.load(folder).advice) == found["advice"]
    assert [line.split()[0] for line in found["advice"]] == ["Apply", "Or,", "Check"]
    assert found["notes"][0].startswith("A rule places `a.c:1`")
