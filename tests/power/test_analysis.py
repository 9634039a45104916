"""How `analyze` and `compare` pass their options on, record them, and show their answers."""

import subprocess
import sys

import pytest

from hpcsift.power import analyze, compare

# With no clock, it can be read only if `interval` reaches the reader.
WATTS = "power_w\n" + "100\n" * 11


def test_only_the_options_that_were_given_are_recorded_beside_whole(cli, saved):
    path = saved(WATTS)
    assert analyze(path, interval="2s").provenance.options == {"whole": False, "interval": "2s"}

    options = {"whole": False, "interval": "2s", "channels": ["power"], "drop_modes": "1,2"}
    from_python = analyze(path, interval="2s", channels="power", drop_modes=[1, 2])
    from_flags = cli("power", path, "--interval", "2s", "--channel", "power", "--drop-modes", "1, 2", "--json").json
    assert from_python.provenance.options == from_flags["provenance"]["options"] == options
    assert from_python.total_energy_j == from_flags["total_energy_j"] == 2000


def test_a_comparison_passes_its_options_to_the_reader_of_each_run(saved):
    runs = {"a": saved(WATTS, "a.csv"), "b": saved(WATTS + "100\n", "b.csv")}
    result = compare(runs, interval="2s", units={"power_w": "kW"})
    assert result.runs["energy_j"].to_list() == [2_000_000, 2_200_000]
    assert result.provenance.options == {"objective": "energy", "interval": "2s", "units": {"power_w": "kW"}}


@pytest.mark.parametrize(
    ("words", "view"),
    [(["a.csv"], "hpcsift.power.view"), (["compare", "a.csv", "b.csv"], "hpcsift.power.comparison.view")],
)
def test_an_answer_on_the_terminal_does_not_import_matplotlib(saved, tmp_path, words, view):
    saved(WATTS, "a.csv")
    saved(WATTS, "b.csv")
    script = "import sys; from hpcsift.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "power", *words, "--interval", "1s"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert view in done.stdout.split()
    assert "matplotlib" not in done.stdout.split()
