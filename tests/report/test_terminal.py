import pytest

from hpcsift.report import terminal
from hpcsift.report.model import Listing, Report

LONG = "OMPI_MCA_btl_tcp_eager_limit=1048576 mpirun -n 64 ./solver --input a_long_name.in"


@pytest.mark.parametrize("action", [f"Use the first: `{LONG}`.", f"Put this line first:\nexport {LONG}"])
def test_a_command_is_not_broken_over_the_lines_of_a_narrow_terminal(monkeypatch, action):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "40")
    prose = "Then look at `one` and at `another` of the names in this rather long line."
    text = terminal.text(Report("", "Answer.", [action, prose], Listing("", [], []), list, ""))
    assert LONG in text
    assert prose not in text
