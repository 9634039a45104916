import itertools
import tomllib

import pytest

import hpcsift
from hpcsift.compress.cluster.keys import BY_NAME
from hpcsift.compress.cluster.presets import PRESETS
from hpcsift.compress.cluster.reading import read_cluster
from hpcsift.compress.cluster.sharing import rank_link
from hpcsift.compress.cluster.values import BadKeyError, cluster_of
from tests.rigs.browser import chromium

SMALL = '[nodes]\ncount = 8\ncores = 4\n\n[network]\nbandwidth = "125MB/s"\n'


def test_the_presets_are_the_papers_clusters_a_cloud_and_a_fat_tree():
    clusters = [read_cluster(name) for name in ("paper1", "paper2", "cloud", "InfiniBand")]
    of_the_paper = [(cluster.nodes, cluster.cores, cluster.memory_bytes) for cluster in clusters[:2]]
    assert of_the_paper == [(256, 2, 2**32), (512, 1, 2**32)]
    assert [cluster.link_bit_per_s for cluster in clusters] == [1e9, 1e9, 10e9, 200e9]
    assert clusters[3].oversubscription == 1


@pytest.mark.parametrize("name", PRESETS)
def test_a_written_preset_has_a_comment_on_every_key_and_reads_back_the_same(cli, tmp_path, name):
    path = tmp_path / "model.toml"
    assert cli("compress", "model", name, "-o", path).code == 0
    assert read_cluster(path) == read_cluster(name)
    lines = cli("compress", "model", path).out.splitlines()
    assert lines == path.read_text().splitlines()
    assert sum(" = " in line and above.startswith("#") for above, line in itertools.pairwise(lines)) == 16


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_two_keys_are_enough_however_the_file_is_saved(saved, encoding):
    cluster = read_cluster(saved((SMALL + 'latency = "20 µs"').replace("\n", "\r\n").encode(encoding), "ours.toml"))
    assert (cluster.name, cluster.ranks_per_node, cluster.switches, cluster.link_bit_per_s) == ("ours", 4, 1, 1e9)
    assert rank_link(cluster, 0.2) == pytest.approx((200e6, 20e-6))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (SMALL.replace("count = 8\n", ""), "m.toml: nodes.count is missing"),
        (SMALL.replace("8", "8.5"), "line 2: nodes.count cannot be 8.5"),
        (SMALL.replace("8", "true"), "line 2: nodes.count cannot be true"),
        (SMALL.replace("8", "[8]"), "line 2: nodes.count cannot be [8]"),
        (SMALL.replace("8", "1_000_000_000"), "nodes.count must be between 2 and 100000"),
        (SMALL.replace("cores", "coers"), "line 3: nodes.coers is not a key of a model. Did you mean nodes.cores?"),
        (SMALL.replace("[network]", "[netwrok]"), "Did you mean network.bandwidth"),
        (SMALL + "oversubscription = 2", "Did you mean switches.oversubscription?"),
        (SMALL.replace('"125MB/s"', "10"), "line 6: network.bandwidth cannot be 10. Write it like"),
        (SMALL.replace('"125MB/s"', "10Gb/s"), "line 6: 'bandwidth = 10Gb/s' is not valid TOML"),
        (SMALL.replace("125", "0"), "network.bandwidth must be between 1kb/s and"),
        (SMALL + "latency = 50", 'line 7: network.latency cannot be 50. Write it like "50us"'),
        (SMALL + "[switches]\noversubscription = nan", "switches.oversubscription cannot be nan"),
        ("nodes = 8\n", "line 1: nodes is not a key of a model. Did you mean nodes.count?"),
        ("name = 3\n" + SMALL, "name must be text"),
        ("format_version = 2\nnew = 1\n" + SMALL, "line 1: this is version 2 of the model format"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
)
def test_a_mistake_is_named_by_its_key_and_line(saved, text, words):
    with pytest.raises(hpcsift.Error) as caught:
        read_cluster(saved(text, "m.toml"))
    assert words in str(caught.value)


def test_only_files_that_nobody_edited_are_replaced(cli, tmp_path):
    path, page = tmp_path / "model.toml", tmp_path / "form.html"
    for name in ("cloud", "paper1"):
        assert cli("compress", "model", name, "-o", path, "--form", page).code == 0
    path.write_text(edited := path.read_text().replace("256", "300"))
    page.unlink()
    for flags in (["-o", path, "--form", page], ["--form", path], ["-o", tmp_path], ["-o", path / "inner.toml"]):
        assert cli("compress", "model", *flags).code == 1
    assert (path.read_text(), list(tmp_path.iterdir())) == (edited, [path])


@pytest.fixture(scope="module")
def visit():
    with chromium() as opened:
        yield opened


@pytest.fixture
def form(cli, visit, tmp_path):
    assert cli("compress", "model", "paper1", "--form", tmp_path / "form.html").code == 0
    seen = visit(tmp_path / "form.html")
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


def test_the_form_draws_the_cluster_as_it_is_edited_and_saves_it(form, tmp_path):
    def drawn():
        return [form.locator(f"#drawing .{part}").count() for part in ("core", "switch", "node", "processor")]

    assert "256 nodes of 2 cores under 8 switches" in form.inner_text("#facts")
    edits = {"nodes.count": "5", "nodes.cores": "4", "switches.nodes_per_switch": "2", "network.bandwidth": "25 Gb/s"}
    for key, value in {**edits, "switches.oversubscription": "4:1", "name": "Our lab"}.items():
        field(form, key).fill(value)
    assert drawn() == [1, 3, 5, 20]
    assert "12.5 Gb/s" in form.text_content("#drawing")
    cluster = read_cluster(download(form, tmp_path))
    assert (cluster.name, cluster.nodes, cluster.cores, cluster.uplink_bit_per_s) == ("Our lab", 5, 4, 12.5e9)
    field(form, "switches.nodes_per_switch").fill("48")
    assert drawn() == [0, 1, 5, 20]
    field(form, "nodes.count").fill("100000")
    assert "switch 2,084" in form.text_content("#drawing")
    assert drawn()[1] == 4


def test_the_form_saves_a_preset_exactly_as_the_command_writes_it(cli, form, tmp_path):
    for name in PRESETS:
        form.select_option("#preset", name)
        assert download(form, tmp_path).read_text() == cli("compress", "model", name).out


def test_the_form_accepts_the_values_that_the_command_accepts(form):
    trials = {
        "nodes.count": ["", "1", "16", "16.0", "2.5", "1e3", "-4", "100001", "16 nodes", "0x10"],
        "network.bandwidth": ["10", "10G", "10Gbit", "1.25 GB/s", "100mbps", "0Gb/s", "1,5Gb/s", "1e999Gb/s"],
        "network.latency": ["0", "50", "2 µs", "1.5ms", "11s", "5 constructor"],
        "nodes.memory": ["64", "64G", "0.5 TiB", "64GB", "1kB", "lots"],
        "nodes.core_speed": ["4", "4 GFLOPS", "3GHz", "500Mflop/s"],
        "switches.oversubscription": ["3 : 2", "1:0", "0", "2:"],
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
