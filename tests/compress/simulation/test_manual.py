import re
import shlex
from pathlib import Path

from hpcsift.compress.cluster.keys import KEYS
from hpcsift.compress.cluster.reading import read_cluster

MANUAL = (Path(__file__).parents[3] / "docs" / "simulation.md").read_text()


def test_the_three_steps_run_as_they_are_written(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"(?m)^    hpcsift (.*)", MANUAL)
    assert [cli(*shlex.split(command)).code for command in commands] == [0, 0, 0]
    assert (tmp_path / "out" / "heuristics.json").exists()


def test_the_model_loads_and_every_key_is_described(saved):
    assert read_cluster(saved(re.search(r"(?s)```toml\n(.*?)```", MANUAL)[1])).ranks_per_node == 16
    assert [key.name for key in KEYS if f"`{key.name}`" not in MANUAL] == []
