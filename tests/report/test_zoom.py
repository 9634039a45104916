"""Zooming into a series and reading it off, with the mouse, the keyboard and fingers."""

import re
from dataclasses import replace

import numpy as np
import pytest

import hpcsift
from hpcsift.job.synthetic import simulate
from hpcsift.report import drawing, page, style
from hpcsift.report.model import Listing, Plot, Report, Section
from hpcsift.report.series import Curve, Points, Series, Span
from tests.rigs.browser import LAPTOP, PHONE, firefox

NAME = "</script><b id=bold>\"'&amp;"
WHOLE = (0, 100)
# The scale and its labels take this many pixels on the left of a curve, and the margin that many on its right.
LEFT, RIGHT = 62, 8


def power(samples):
    """100 s at 100 W, with a single sample of 400 W at 70 s, and no measurement from 20 s to 30 s."""
    x = np.linspace(*WHOLE, samples)
    y = np.where((x > 20) & (x < 30), np.nan, 100.0)
    y[np.searchsorted(x, 70 - 1e-9)] = 400
    return Curve(NAME, x, y, spans=[Span(60, 80, NAME, style.SKY)])


def write(folder, *series):
    """A page with each series, long enough to scroll. All but the first are folded away."""
    result = hpcsift.pick.analyze({"a": [1, 2, 3], "b": [4, 5, 6]})
    plot = Plot("", "Title", "Caption", lambda figure: figure.subplots())
    plots = [replace(plot, name=f"s{number}", series=one, found_nothing=True) for number, one in enumerate(series)]
    filler = Section("filler", "Filler", ["line"] * 80)
    report = Report("Why?", "Because.", (), Listing("", [], []), lambda: plots, "", [filler])
    svgs = {plot.name: drawing.svg(plot, style.WIDTH) for plot in plots}
    (folder / "page.html").write_text(page.page(result, report, svgs, page.Surroundings()), encoding="utf-8")
    return folder / "page.html"


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    rounds = np.arange(1.0, 51)
    points = Points("a", rounds, np.where(rounds == 50, 0.03, 0.002), rounds == 50, "delayed")
    curves = Series([power(10_001)], y_unit="W")
    return write(tmp_path_factory.mktemp("zoom"), curves, Series([points], "round", "", "s", logarithmic=True))


class Chart:
    def __init__(self, seen, name="s0"):
        self.page = seen.page
        self.root = seen.page.locator(f"#figure-{name} .zoom")
        self.canvas = self.root.locator("canvas").first

    def shown(self):
        return tuple(float(number) for number in re.findall(r"[\d.]+", self.root.locator(".range").text_content()))

    def reading(self):
        return self.root.locator("output").first.text_content()

    def at(self, seconds, height=0.5):
        """The pixel of a time, at a share of the panel's height from its top."""
        box = self.canvas.bounding_box()
        start, end = self.shown()
        left = LEFT + (box["width"] - LEFT - RIGHT) * (seconds - start) / (end - start)
        return box["x"] + left, box["y"] + height * box["height"]

    def drag(self, start_s, end_s):
        start, end = self.at(start_s), self.at(end_s)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=2)
        self.page.mouse.up()

    def swipe(self, *fingers):
        """Each finger is its first and its last pixel."""
        session = self.page.context.new_cdp_session(self.page)
        for step, places in enumerate(np.linspace(*np.swapaxes(fingers, 0, 1), 8).tolist()):
            points = [{"id": number, "x": x, "y": y} for number, (x, y) in enumerate(places)]
            kind = "touchMove" if step else "touchStart"
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        # Lifted in mid-move, a finger would fling the page, and the next tap would only stop that.
        self.page.wait_for_timeout(150)
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    def press(self, *keys):
        for key in keys:
            self.root.locator(".panels").press(key)

    def inked_height(self, seconds):
        """How many pixels lie between the highest and the lowest dark one near a time."""
        left = self.at(seconds)[0] - self.canvas.bounding_box()["x"]
        script = "(canvas, x) => [...canvas.getContext('2d').getImageData(x - 2, 0, 5, canvas.height).data]"
        pixels = np.reshape(self.canvas.evaluate(script, left), (-1, 5, 4))
        rows = np.flatnonzero(((pixels[:, :, 2] < 200) & (pixels[:, :, 3] > 100)).any(axis=1))
        return np.ptp(rows) + 1 if len(rows) else 0


@pytest.fixture(params=[LAPTOP, PHONE], ids=["laptop", "phone"])
def chart(request, visit, file):
    seen = visit(file, **(request.param | {"has_touch": True}))
    yield Chart(seen)
    assert (seen.requests, seen.errors) == ([], [])
    seen.page.close()


def test_the_mouse_reads_off_zooms_moves_and_resets(chart):
    mouse, keyboard = chart.page.mouse, chart.page.keyboard
    mouse.move(*chart.at(70, 0.05))
    assert chart.reading() == f"at 70.00 s: 400 W ({NAME})"
    mouse.move(*chart.at(25))
    assert chart.reading() == "no measurement here"
    assert chart.page.locator("#bold").count() == 0

    chart.drag(60, 40)
    assert chart.shown() == pytest.approx((40, 60), abs=0.5)
    keyboard.down("Shift")
    chart.drag(55, 45)
    keyboard.up("Shift")
    assert chart.shown() == pytest.approx((50, 70), abs=0.7)
    mouse.dblclick(*chart.at(60))
    assert chart.shown() == WHOLE

    mouse.move(*chart.at(80))
    keyboard.down("Control")
    mouse.wheel(0, -150)
    chart.root.locator(".range", has_not_text="100").wait_for()
    keyboard.up("Control")
    assert chart.shown() == pytest.approx((40, 90), abs=0.5)
    mouse.wheel(0, 200)
    chart.page.wait_for_function("() => scrollY > 0")
    assert chart.shown() == pytest.approx((40, 90), abs=0.5)


def test_the_keyboard_zooms_down_to_single_samples_and_steps_through_them(chart):
    chart.press("+")
    assert chart.shown() == (25, 75)
    chart.press(*["Shift+ArrowRight"] * 3)
    assert chart.shown() == (50, 100)
    chart.press("0", *["+"] * 14)
    assert chart.shown() == (49.98, 50.02)
    chart.press(*["ArrowRight"] * 4, "ArrowLeft")
    assert chart.reading() == "at 50.03 s: 100 W"
    chart.press(*["-"] * 14, "ArrowDown")
    assert chart.shown() == WHOLE
    chart.page.wait_for_function("() => scrollY > 0")


def test_fingers_read_off_pinch_and_move_and_still_scroll_the_page(chart):
    chart.page.touchscreen.tap(*chart.at(70, 0.05))
    assert "400 W" in chart.reading()
    chart.swipe((chart.at(40), chart.at(30)), (chart.at(60), chart.at(70)))
    assert chart.shown() == pytest.approx((25, 75), abs=1)
    chart.swipe((chart.at(60), chart.at(40)))
    assert chart.shown() == pytest.approx((45, 95), abs=1.5)
    chart.root.get_by_role("button", name="Reset").tap()
    assert chart.shown() == WHOLE
    chart.swipe((chart.at(50, 0.9), chart.at(50, 0.1)))
    chart.page.wait_for_function("() => scrollY > 0")


def test_points_are_read_off_once_their_fold_is_open(chart):
    chart.page.click("#found-nothing summary")
    points = Chart(chart, "s1")
    points.press("ArrowRight")
    assert points.reading() == "round 26: 2 ms"
    points.press(*["ArrowRight"] * 26)
    assert points.reading() == "round 50: 30 ms (delayed)"


def test_millions_of_samples_fit_the_page_with_their_peak_and_are_read_off_as_stretches(tmp_path, visit):
    many_spans = [Span(at, at + 1e-4, "brief", style.RED) for at in np.linspace(0, 10, 30_000)]
    curves = [power(2_000_001), *[replace(power(200_001), spans=many_spans)] * 7]
    file = write(tmp_path, Series(curves, y_unit="W"))
    assert file.stat().st_size < 3e6
    chart = Chart(visit(file))
    assert chart.inked_height(70) > 60
    assert 0 < chart.inked_height(50) < 4
    assert chart.inked_height(25) == 0
    chart.page.mouse.move(*chart.at(70, 0.1))
    assert re.match(r"around (70.0|69.9)\d s: mean 10[01][.\d]* W, from 100 W to 400 W", chart.reading())


def test_a_jobs_timeline_reads_off_each_rank(tmp_path, visit):
    """Rank 3 computes half as long again as the others, which wait for it."""
    result = hpcsift.job.analyze(simulate("imbalance", ranks=4, threads=1, steps=2000)[0])
    (tmp_path / "page.html").write_text(result.page(), encoding="utf-8")
    chart = Chart(visit(tmp_path / "page.html"), "timeline")
    percents = {}
    for keys in (["+", "ArrowRight"], ["Shift+ArrowDown"] * 3):
        chart.press(*keys)
        rank, percent = re.match(r"rank (\d), [\d.]+ s to [\d.]+ s: (\d+)% computing", chart.reading()).groups()
        percents[rank] = int(percent)
    assert percents == pytest.approx({"0": 66, "3": 99}, abs=5)


def test_print_and_a_browser_without_scripts_show_the_figure(visit, file):
    plain = visit(file, java_script_enabled=False).page
    printed = visit(file).page
    assert not printed.locator("#figure-s0 svg").is_visible()
    printed.emulate_media(media="print")
    for shown in (plain, printed):
        assert shown.locator("#figure-s0 svg").is_visible()
        assert not shown.locator("#figure-s0 .zoom").is_visible()


def test_what_found_nothing_is_folded_but_printed(visit, file):
    shown = visit(file).page
    assert not shown.locator("#figure-s1").is_visible()
    shown.evaluate("addEventListener('beforeprint', () => (printed = document.querySelector('details').open))")
    shown.pdf()
    assert shown.evaluate("printed")
    assert not shown.locator("#figure-s1").is_visible()


def test_firefox_zooms_and_reads_off(file):
    with firefox() as visit:
        seen = visit(file)
        seen.page.click("[data-action=in]")
        seen.page.press(".panels", "\ue014")  # WebDriver's code of the right arrow
        assert seen.page.text_content(".range") == "25.0 s to 75.0 s"
        assert seen.page.text_content("output") == "at 50.50 s: 100 W"
        assert seen.errors == []
