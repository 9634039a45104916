import tomllib

import pytest

from hpcsift.compress.cluster.keys import BY_NAME
from hpcsift.compress.cluster.presets import PRESETS
from hpcsift.compress.cluster.reading import read_cluster
from hpcsift.compress.cluster.values import BadKeyError, cluster_of
from hpcsift.core import units
from tests.compress.cluster.test_model import SMALL
from tests.rigs.browser import LAPTOP, PHONE, chromium, firefox

on_both_screens = pytest.mark.parametrize("form", [LAPTOP, PHONE], ids=["laptop", "phone"], indirect=True)


@pytest.fixture(scope="module")
def visit():
    with chromium() as opened:
        yield opened


@pytest.fixture
def form(request, cli, visit, tmp_path):
    assert cli("compress", "model", "paper1", "--form", tmp_path / "form.html").code == 0
    seen = visit(tmp_path / "form.html", **getattr(request, "param", LAPTOP))
    yield seen.page
    assert (seen.requests, seen.errors) == ([], [])
    seen.page.close()


def field(page, key):
    return page.locator(f"[id='{key}']")


def download(page, folder):
    with page.expect_download() as started:
        page.click("#save")
    started.value.save_as(folder / started.value.suggested_filename)
    return folder / started.value.suggested_filename


@on_both_screens
def test_the_form_draws_the_cluster_as_it_is_edited_and_saves_it(form, tmp_path):
    def drawn():
        return [form.locator(f"#drawing .{part}").count() for part in ("core", "switch", "node", "processor")]

    assert "256 nodes of 2 cores under 8 switches" in form.inner_text("#facts")
    edits = {"nodes.count": "5", "nodes.cores": "4", "switches.nodes_per_switch": "2", "network.bandwidth": "25 Gb/s"}
    for key, value in {**edits, "switches.oversubscription": "4:1", "name": "Our lab"}.items():
        field(form, key).fill(value)
    # A phone shows only the first switch and the last.
    assert drawn() == ([1, 3, 5, 20] if form.viewport_size == LAPTOP["viewport"] else [1, 2, 3, 12])
    assert "12.5 Gb/s" in form.text_content("#drawing")
    cluster = read_cluster(download(form, tmp_path))
    assert (cluster.name, cluster.nodes, cluster.cores, cluster.uplink_bit_per_s) == ("Our lab", 5, 4, 12.5e9)
    field(form, "switches.nodes_per_switch").fill("48")
    assert drawn() == [0, 1, 5, 20]
    field(form, "nodes.count").fill("100000")
    assert "switch 2,084" in form.text_content("#drawing")
    assert drawn()[1] == (4 if form.viewport_size == LAPTOP["viewport"] else 2)


def test_the_form_saves_a_preset_exactly_as_the_command_writes_it(cli, form, tmp_path):
    for name in PRESETS:
        form.select_option("#preset", name)
        assert download(form, tmp_path).read_text() == cli("compress", "model", name).out


def test_the_form_accepts_the_values_that_the_command_accepts(form):
    trials = {
        "nodes.count": ["", "1", "16", "16.0", "2.5", "1e3", "-4", "100001", "16 nodes", "0x10"],
        "network.bandwidth": ["10", "10G", "10Gbit", "1.25 GB/s", "100mbps", "0Gb/s", "1,5Gb/s", "1e999Gb/s"],
        "network.latency": ["0", "50", "2 µs", "1.5ms", "11s", "5 constructor", "50usec", "+5", "+5us"],
        "nodes.memory": ["64", "64G", "0.5 TiB", "64GB", "1kB", "lots"],
        "nodes.core_speed": ["4", "4 GFLOPS", "3GHz", "500Mflop/s"],
        "switches.oversubscription": ["3 : 2", "1:0", "0", "2:", "0.25"],
    }
    for key, texts in trials.items():
        good = field(form, key).input_value()
        for text in texts:
            field(form, key).fill(text)
            try:
                number = getattr(cluster_of(PRESETS["paper1"].values | {key: text}), BY_NAME[key].field)
            except BadKeyError:
                assert form.is_disabled("#save"), (key, text)
                assert field(form, f"{key}-problem").inner_text()
            else:
                assert form.is_enabled("#save"), (key, text)
                assert form.evaluate("([kind, text]) => numberOf(kind, text)", [BY_NAME[key].kind, text]) == (
                    pytest.approx(number)
                )
        field(form, key).fill(good)


def test_a_name_stays_text_in_the_form_and_in_the_file(cli, visit, saved, tmp_path):
    name = '</script><b id="bold">"é\\'
    model = saved(f"name = '{name}'\n{SMALL}", "odd.toml")
    assert tomllib.loads(cli("compress", "model", model).out)["name"] == name
    assert cli("compress", "model", model, "--form", tmp_path / "form.html").code == 0
    seen = visit(tmp_path / "form.html")
    assert (seen.page.locator("#bold").count(), seen.errors) == (0, [])
    assert read_cluster(download(seen.page, tmp_path)) == read_cluster(model)


def test_the_form_knows_every_spelling_of_a_time_that_the_command_knows(form):
    spellings = [name for name, unit in units._UNITS.items() if unit.dimension == "time"]
    found = form.evaluate("names => names.map(name => numberOf('time', `2${name}`))", spellings)
    assert found == pytest.approx([units.parse_duration(f"2{name}", "") for name in spellings], rel=1e-9, abs=0)


@on_both_screens
def test_edits_outlive_a_reload_and_another_start_until_they_are_discarded(form):
    def shown():
        return [field(form, key).input_value() for key in ("preset", "nodes.count", "network.bandwidth")]

    field(form, "nodes.count").fill("77")
    form.select_option("#preset", "cloud")
    assert shown() == ["cloud", "77", "10Gb/s"]
    form.reload()
    assert shown() == ["cloud", "77", "10Gb/s"]
    form.click("#discard")
    form.reload()
    assert shown() == ["cloud", "128", "10Gb/s"]


@pytest.mark.parametrize(("preset", "ranks"), [("paper1", "16"), ("paper2", "32")])
def test_the_ranks_follow_the_cores_until_they_are_edited(form, preset, ranks):
    form.select_option("#preset", preset)
    field(form, "nodes.cores").fill("16")
    assert field(form, "nodes.ranks").input_value() == ranks
    field(form, "nodes.ranks").fill("4")
    field(form, "nodes.cores").fill("64")
    assert field(form, "nodes.ranks").input_value() == "4"


@on_both_screens
def test_a_message_names_its_field_and_the_grey_button_leads_to_it(form):
    assert not form.is_visible("#blocked")
    field(form, "nodes.count").fill("1")
    field(form, "switches.oversubscription").fill("1:4")
    assert field(form, "nodes.count-problem").inner_text() == "nodes.count must be between 2 and 100000."
    assert "write it like 4:1" in field(form, "switches.oversubscription-problem").inner_text()
    assert form.is_disabled("#save")
    assert form.inner_text("#blocked") == "To save, first mend nodes.count, switches.oversubscription."
    form.click("#blocked a")
    form.wait_for_function("() => document.activeElement.id === 'nodes.count'")


@on_both_screens
def test_the_form_fits_the_screen_and_its_drawing_can_be_read(form):
    for preset in PRESETS:
        form.select_option("#preset", preset)
        assert form.evaluate("document.documentElement.scrollWidth") == form.viewport_size["width"]
        drawing = form.locator("#drawing").bounding_box()
        for text in form.locator("#drawing text").evaluate_all("all => all.map(one => one.getBoundingClientRect())"):
            assert text["height"] >= 12
            assert drawing["x"] <= text["left"] < text["right"] <= drawing["x"] + drawing["width"]


def test_the_form_is_edited_reloaded_and_saved_in_firefox(cli, saved, tmp_path):
    assert cli("compress", "model", "paper1", "--form", tmp_path / "form.html").code == 0
    with firefox() as visit_in_firefox:
        seen = visit_in_firefox(tmp_path / "form.html")
        seen.page.fill("[id='nodes.cores']", "16")
        seen.page.fill("[id='network.latency']", "20usec")
        seen.page.reload()
        assert "hold 4,096 ranks" in seen.page.text_content("#facts")
        cluster = read_cluster(saved(seen.page.download("#save"), "saved.toml"))
    assert (cluster.ranks_per_node, cluster.latency_s, seen.errors) == (16, pytest.approx(20e-6), [])
