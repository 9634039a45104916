import re
from pathlib import Path

from hpcsift.compress.cluster.keys import KEYS
from hpcsift.compress.cluster.reading import read_cluster

MANUAL = (Path(__file__).parents[3] / "docs" / "simulation.md").read_text()


def test_the_model_loads_and_every_key_is_described(saved):
    assert read_cluster(saved(re.search(r"(?s)```toml\n(.*?)```", MANUAL)[1])).ranks_per_node == 16
    assert [key.name for key in KEYS if f"`{key.name}`" not in MANUAL] == []
