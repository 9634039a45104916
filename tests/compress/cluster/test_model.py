import itertools

import numpy as np
import pytest

import hpcsift
from hpcsift.compress.cluster.presets import PRESETS
from hpcsift.compress.cluster.reading import read_cluster
from hpcsift.compress.cluster.sharing import rank_link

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
        (SMALL + 'latency = "+5"', "network.latency cannot be '+5'"),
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


def test_a_saved_ratio_of_one_to_four_still_opens_with_a_warning(saved):
    model = saved(SMALL + '[switches]\noversubscription = "1:4"', "m.toml")
    assert read_cluster(model).oversubscription == 0.25
    result = hpcsift.compress.analyze({"zeros": np.zeros(9000)}, model=model)
    (warning,) = (warning for warning in result.warnings if warning.code == "wide_uplink")
    assert "is 4 times as wide" in warning.message


def test_only_files_that_nobody_edited_are_replaced(cli, tmp_path):
    path, page = tmp_path / "model.toml", tmp_path / "form.html"
    for name in ("cloud", "paper1"):
        assert cli("compress", "model", name, "-o", path, "--form", page).code == 0
    path.write_text(edited := path.read_text().replace("256", "300"))
    page.unlink()
    for flags in (["-o", path, "--form", page], ["--form", path], ["-o", tmp_path], ["-o", path / "inner.toml"]):
        assert cli("compress", "model", *flags).code == 1
    assert (path.read_text(), list(tmp_path.iterdir())) == (edited, [path])
