import subprocess
import sys

import numpy as np
import pytest

from hpcsift.compress import CODECS, analyze


@pytest.mark.parametrize(
    ("words", "view"),
    [
        ("ramp.npy --link 1Gb/s", "hpcsift.compress.view"),
        ("bench --quick", "hpcsift.compress.benchmark.view"),
        ("simulate --model paper1 --ranks 4 --metrics metrics.json", "hpcsift.compress.simulation.view"),
    ],
)
def test_an_answer_on_the_terminal_does_not_import_matplotlib(tmp_path, metrics_file, words, view):
    np.save(tmp_path / "ramp.npy", np.arange(9000))
    (tmp_path / "metrics.json").write_bytes(metrics_file.read_bytes())
    script = "import sys; from hpcsift.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "compress", *words.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert view in done.stdout.split()
    assert "matplotlib" not in done.stdout.split()


def test_every_codec_has_a_colour_and_a_marker_of_its_own():
    (axes,) = analyze(np.arange(9000), link="1Gb/s").figures()["tradeoff"].axes
    codec_points = axes.lines[: len(CODECS)]
    assert len({points.get_color() for points in codec_points}) == len(CODECS)
    assert len({points.get_marker() for points in codec_points}) == len(CODECS)
