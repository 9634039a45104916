"""The page of each kind of result, on a phone and in Firefox."""

import base64
import re
from xml.etree import ElementTree

import pytest

import hpcsift
from hpcsift.core.storage import read_document
from tests.promises.results import SAVED
from tests.rigs.browser import PHONE, firefox

# One saved result of each format.
KINDS = {read_document(folder)["format"]: folder for folder in sorted((SAVED / "results").iterdir(), reverse=True)}
# In pixels. The page's own smallest text has 13.
SMALLEST_TEXT = 8.5


@pytest.fixture(scope="module")
def visit_in_firefox():
    with firefox() as opener:
        yield opener


def smallest_text(drawing):
    """In pixels, of the version of a figure that is shown."""
    shown = drawing.locator("img, svg").first
    source = shown.get_attribute("src")
    svg = base64.b64decode(source.partition(",")[2]).decode() if source else shown.evaluate("svg => svg.outerHTML")
    units = float(ElementTree.fromstring(svg).get("viewBox").split()[2])
    sizes = [float(size) for size in re.findall(r"font(?:-size)?: [^;\"]*?([\d.]+)px", svg)]
    return min(sizes) * shown.bounding_box()["width"] / units


@pytest.mark.parametrize("kind", KINDS)
def test_a_page_fits_a_phone_and_its_scripts_run_in_firefox(kind, tmp_path, visit, visit_in_firefox):
    file = hpcsift.load(KINDS[kind]).save(tmp_path / "out")
    seen = visit(file, **PHONE)
    seen.page.evaluate("dispatchEvent(new Event('beforeprint'))")
    for part in seen.page.locator("html, .scroll, .drawing").all():
        assert part.evaluate("part => part.scrollWidth - part.clientWidth") <= 0
    assert min(map(smallest_text, seen.page.locator(".drawing").all())) >= SMALLEST_TEXT
    addresses = seen.page.locator("a").evaluate_all("links => links.map(link => link.getAttribute('href'))")
    assert [address for address in addresses if not (file.parent / address).is_file()] == []
    assert {f"tables/{table.name}" for table in file.parent.glob("tables/*")} < set(addresses)
    assert (seen.requests, seen.errors) == ([], [])
    seen.page.close()

    seen = visit_in_firefox(file)
    seen.page.click("th")
    assert seen.page.evaluate("document.querySelector('th').ariaSort") == "ascending"
    assert seen.page.evaluate("document.querySelectorAll('.zoom[hidden]').length") == 0
    assert seen.errors == []


def test_the_index_fits_a_phone_and_opens_in_firefox(demo, visit, visit_in_firefox):
    page = visit(demo / "index.html", **PHONE).page
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert min(map(smallest_text, page.locator(".drawing").all())) >= SMALLEST_TEXT
    seen = visit_in_firefox(demo / "index.html")
    assert "planted" in seen.page.text_content("#summary")
    assert seen.errors == []


def test_an_error_in_a_script_is_noted_in_firefox(saved, visit_in_firefox):
    assert "missing" in visit_in_firefox(saved("<script>missing()</script>", "page.html")).errors[0]
