"""A last line with no line end: kept where it is whole, and dropped with a warning where it was cut."""

import pytest

import hpcsift
from hpcsift.core.tables import lines, text
from hpcsift.core.tables.columns import Hints
from hpcsift.core.tables.last_line import LOG, RECORDS, is_cut
from hpcsift.core.tables.sources import open_table
from hpcsift.core.tables.table import Kind

WATTS = "# time watts\n1 101.25\n2 99.50\n"
ADDRESSES = "700/701 7f3a2b1c8040\n700/702 7f3a2b1c9000\n"


def read(path, rows=LOG):
    notices = []
    kept = lines.Lines(path, notices, None, rows).series().to_list()
    return kept, [notice.message for notice in notices]


@pytest.mark.parametrize("block_bytes", [1, 2**20])
@pytest.mark.parametrize(
    ("above", "last"), [(WATTS, "3 100.75"), (WATTS, "3 9.75"), (ADDRESSES, "700/701 7f3a2b1c80c0")]
)
def test_a_logs_last_line_is_dropped_wherever_it_is_cut_and_kept_if_whole(saved, monkeypatch, above, last, block_bytes):
    monkeypatch.setattr(lines, "BLOCK_BYTES", block_bytes)
    expected = above.splitlines()
    for length in range(1, len(last)):
        kept, (message,) = read(saved(above + last[:length]))
        assert kept == expected
        assert f"line {len(expected) + 1}: the last line is cut off" in message
    assert read(saved(above + last)) == ([*expected, last], [])


@pytest.mark.parametrize("remark", ["Done", "# 2 s", "  "])
def test_a_remark_at_the_end_of_a_log_is_no_cut_line(saved, remark):
    assert read(saved(WATTS + remark)) == ([*WATTS.splitlines(), remark], [])


def test_a_programs_record_without_its_end_is_always_cut(saved):
    kept, warnings = read(saved(WATTS + "3 100.75"), RECORDS)
    assert (kept, len(warnings)) == (WATTS.splitlines(), 1)


def times_and_codes(path):
    table = open_table(path, Hints())
    times = table.read({"time": (table.named("time"), Kind.NUMBER)})["time"]
    return times.to_list(), [notice.code for notice in table.notices]


@pytest.mark.parametrize(
    ("above", "last", "is_kept"),
    [
        ([10, 12, 11, 13, 15], 9, True),
        ([100, 120, 110, 130, 150], 9, False),
        ([1.25, 1.75], 1.5, True),
        ([1.25, 1.75, 2.25, 2.75, 3.25], 1.5, False),
    ],
)
def test_a_table_may_be_typed_so_a_short_last_number_takes_more_evidence(saved, above, last, is_kept):
    path = saved("name,time\n" + "".join(f"a,{time}\n" for time in above) + f"a,{last}")
    assert times_and_codes(path) == (([*above, last], []) if is_kept else (above, ["cut_off"]))


def test_a_footer_is_found_though_it_is_a_block_of_its_own(saved, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 1)
    assert times_and_codes(saved("name,time\na,1\nb,2\nTotal,3")) == ([1, 2], ["skipped_lines"])


def test_a_last_line_that_ends_in_a_missing_value_is_whole():
    above = ["00:00:01, 0, 150.00 W, 400.00 W"] * 6
    assert not is_cut("00:00:02, 1, 20.00 W, [N/A]", above, LOG)
    assert is_cut("00:00:02, 1, 20.00 W, [N/", above, LOG)


def test_a_table_whose_last_cell_is_missing_keeps_its_last_row(saved):
    rows = [f"{second}, 150.00 W, 400.00 W" for second in range(9)]
    trace = hpcsift.power.read(
        saved("\n".join(["time_s, power.draw [W], power.limit [W]", *rows, "9, 150.00 W, [N/A]"]))
    )
    assert "cut_off" not in [notice.code for notice in trace.notices]


def test_a_remark_below_a_table_is_no_cut_row(saved):
    timings = hpcsift.pick.read(saved("name,size,time_s\n" + "a,1,1.5\nb,1,2.5\n" * 5 + "# Took 12s"))
    assert [notice.code for notice in timings.notices] == ["skipped_lines"]
