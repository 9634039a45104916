import numpy as np
import polars as pl
import pytest

import hpcsift
from tests.rigs.browser import chromium

ANALYSES = ("job", "threads", "pick", "power", "numa", "compress")
HOSTILE = ["<script>alert(1)</script>", "=1+1", "$x^2$", "[red]_x\x1b[2J"]


@pytest.fixture(scope="module")
def visit():
    with chromium() as opener:
        yield opener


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


def test_a_table_sorts_by_value_on_a_click(demo, visit):
    page = visit(demo / "pick" / "report.html").page
    page.get_by_text("undelayed", exact=True).click()
    names = page.locator("tbody tr td:first-child").all_text_contents()
    assert names in (order := ["eager", "packed", "pairwise", "blocking", "one_sided"], order[::-1])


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
