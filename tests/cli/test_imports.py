"""A small answer does not wait for libraries that it can do without."""

import os
import subprocess
import sys

import pytest

HEAVY = {"numpy", "polars", "numba", "llvmlite", "scipy", "sklearn", "matplotlib", "jinja2", "pandas", "imagecodecs"}
SCRIPT = """
import sys
from hpcsift.cli.main import main
assert main(sys.argv[1:]) == 0
print(*sys.modules)
"""


def heavy_imports(tmp_path, *arguments):
    environment = {**os.environ, "HPCSIFT_CACHE": str(tmp_path / "cache")}
    ran = subprocess.run([sys.executable, "-c", SCRIPT, *arguments], env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return HEAVY.intersection(ran.stdout.splitlines()[-1].split())


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("pick", "hyperfine/1brc_two.json"),
        ("power", "smi/rtx3090_step.csv"),
        ("threads", "epoch/epoch_16proc.prv.gz"),
    ],
)
def test_a_small_file_takes_only_numpy_and_polars(data, tmp_path, command, name):
    assert heavy_imports(tmp_path, command, data / command / name) == {"numpy", "polars"}


def test_a_page_adds_only_what_draws_and_writes_it(data, tmp_path):
    loaded = heavy_imports(tmp_path, "threads", data / "threads/epoch/epoch_16proc.prv.gz", "-o", tmp_path / "out")
    assert loaded <= {"numpy", "polars", "matplotlib", "jinja2"}
