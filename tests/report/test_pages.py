import itertools
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import hpcsift
from hpcsift.report import drawing, style
from hpcsift.report.model import Plot
from hpcsift.report.page import command_line
from tests.rigs.browser import LAPTOP, PHONE

ANALYSES = ("job", "threads", "pick", "power", "numa", "compress")
HOSTILE = ["<script>alert(1)</script>", "=1+1", "$x^2$", "[red]_x\x1b[2J"]


@pytest.mark.parametrize("analysis", ANALYSES)
def test_a_page_shows_its_verdict_and_figures_and_asks_for_nothing(demo, visit, analysis):
    result, seen = hpcsift.load(demo / analysis), visit(demo / analysis / "report.html")
    assert seen.page.get_attribute("#verdict", "data-verdict") == result.verdict
    assert seen.page.text_content("#summary").strip() == result.summary
    assert len(result.report().plots) >= 4
    seen.page.evaluate("dispatchEvent(new Event('beforeprint'))")
    for plot in result.report().plots:
        assert seen.page.locator(f"#figure-{plot.name} svg").bounding_box()["height"] > 80
    assert (seen.requests, seen.errors) == ([], [])
    assert (demo / analysis / "report.html").stat().st_size < 3e6


def test_the_index_says_that_the_data_is_generated_and_leads_to_each_page(demo, visit):
    seen = visit(demo / "index.html")
    assert "generated" in seen.page.text_content("#summary")
    links = seen.page.locator("h2 a").evaluate_all("links => links.map(link => link.getAttribute('href'))")
    assert all((demo / link).is_file() for link in links)
    assert [link for link in links if "recorded" not in link] == [f"{analysis}/report.html" for analysis in ANALYSES]
    assert (seen.requests, seen.errors) == ([], [])


def test_a_page_links_to_the_one_above_it_and_in_a_notebook_to_none(demo, visit):
    for folder, above in (("pick", "index.html"), ("job", "index.html"), ("job/threads", "job/report.html")):
        page = visit(demo / folder / "report.html").page
        page.click("nav a")
        page.wait_for_url((demo / above).as_uri())
    assert "<a " not in hpcsift.load(demo / "pick").page()


@pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_a_table_shows_that_it_sorts_and_sorts_by_value(tmp_path, visit, screen):
    """As text, 900 ms would come after 1.2 s and 30 s."""
    times = {"b": 0.9, "c": 1.2, "a": 30}
    result = hpcsift.pick.analyze({name: time * np.linspace(1, 1.01, 20) for name, time in times.items()})
    table = visit(result.save(tmp_path / "out"), **screen).page.locator("table").first
    by_name, by_time = table.locator("th button").first, table.locator("th.number button").first

    def names():
        return "".join(table.locator("td:first-child").all_text_contents())

    def sign():
        return by_time.evaluate("button => getComputedStyle(button, '::after').content")

    assert "\N{UP DOWN ARROW}" in sign()
    (by_name.tap if screen is PHONE else by_name.click)()
    assert names() == "abc"
    by_time.click()
    assert (names(), "\N{UPWARDS ARROW}" in sign()) == ("bca", True)
    by_time.press("Enter")
    assert (names(), "\N{DOWNWARDS ARROW}" in sign()) == ("acb", True)


def test_notes_stand_apart_from_the_actions_and_lines_to_paste_stay_lines(tmp_path, visit, monkeypatch):
    result = hpcsift.pick.analyze({"a": [1, 2, 3], "b": [4, 5, 6]})
    words = {"advice": ["Add:\nexport A=1\nexport B=2"], "notes": ["It was `cold`."], "badge": "Keep it"}
    report = replace(result.report(), **words)
    monkeypatch.setattr(type(result), "report", lambda _: report)
    page = visit(result.save(tmp_path / "out")).page
    assert page.inner_text("#advice pre") == "export A=1\nexport B=2"
    assert page.text_content("#notes code") == "cold"
    assert (page.text_content("#verdict"), page.title()) == ("Keep it", "Keep it \N{MIDDLE DOT} hpcsift pick")


def test_the_command_ends_in_the_users_program_and_takes_no_value_for_a_flag():
    result = hpcsift.pick.analyze({"a": [1, 2, 3], "b": [4, 5, 6]})
    provenance = replace(result.provenance, inputs=(), options={"command": ["./app", "a b"], "from_job": "-j"})
    assert command_line(replace(result, provenance=provenance)) == "hpcsift pick --from=-j --seed 0 -- ./app 'a b'"


def test_on_a_phone_no_labels_collide_no_name_is_dropped_and_no_title_is_cut_off():
    names = [f"codec number {number}" for number in range(8)]

    def draw(figure):
        named, scaled = figure.subplots(2)
        named.set_xticks(range(8), names)
        scaled.set_xticks(np.arange(20) * 1000)
        scaled.set_title(" ".join(names))

    figure = drawing.finished(Plot("", "", "", draw), style.NARROW_WIDTH)
    named, scaled = figure.axes
    assert figure.get_tightbbox().x1 <= style.NARROW_WIDTH
    assert [label.get_text() for label in named.get_xticklabels()] == names
    for axes in (named, scaled):
        boxes = [label.get_window_extent() for label in axes.get_xticklabels()]
        assert len(boxes) > 4
        assert not any(left.overlaps(right) for left, right in itertools.pairwise(boxes))


def test_names_stay_text_in_the_page_the_tables_and_the_terminal(tmp_path, visit, cli):
    rng = np.random.default_rng(0)
    result = hpcsift.pick.analyze({name: rng.normal(1 + at, 0.01, 20) for at, name in enumerate(HOSTILE)})
    seen = visit(result.save(tmp_path / "out"))
    assert seen.page.locator("tbody tr td:first-child").all_text_contents()[:3] == HOSTILE[:3]
    assert "$x^2$" in seen.page.text_content("#figure-estimates")
    assert seen.page.locator("script").count() == 1
    assert "'=1+1" in pl.read_csv(tmp_path / "out/tables/candidates.csv")["name"]
    shown = cli("report", tmp_path / "out").out
    assert "[red]_x" in shown
    assert "\x1b" not in shown
