import bz2
import gzip
import lzma

import pandas as pd
import polars as pl
import pytest

from hpcsift import Error
from hpcsift.core.tables.columns import Hints, split_title
from hpcsift.core.tables.dates import elapsed_seconds
from hpcsift.core.tables.sources import frame_table, open_table
from hpcsift.core.tables.table import LINE, Kind

ROWS = [("a", 1.5), ("b", 0.25), ("é", 1234.5), ("a", 2.0)] * 3
CLEAN = "name,time_ms\n" + "".join(f"{name},{time}\n" for name, time in ROWS)
LINES = CLEAN.splitlines(keepends=True)
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "blanks": CLEAN.replace(",", "    "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "German thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "CRLF and BOM": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Latin-1": CLEAN.encode("latin-1"),
    "title and comments": "Results of 3 March\n\n# by a script\n" + CLEAN,
    "a form feed above": "\f\n" + CLEAN.replace(",", " ").replace("\n", "\n\f\n", 1),
    "header in capitals": CLEAN.replace("name,time_ms", "NAME,Time [ms]"),
    "units in the cells": "name,time\n" + "".join(f"{name},{time} ms\n" for name, time in ROWS),
    "empty rows": "".join([*LINES[:4], "\n,\n", *LINES[4:]]),
    "repeated header": "".join([*LINES[:5], LINES[0], *LINES[5:]]),
    "footer": CLEAN + "Total,3714.75\n",
    "NUL tail": CLEAN + "\0" * 999,
    "no last line end": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
}


def rows_of(table):
    time = table.require("time", "time")
    frame = table.read({"name": (table.require("name", "name"), Kind.LABEL), "time": (time, Kind.NUMBER)})
    return frame.drop(LINE).rows(), time.unit


@pytest.mark.parametrize("how", SAVED)
def test_a_table_as_people_save_it_reads_as_the_clean_one(saved, how):
    assert rows_of(open_table(saved(SAVED[how]), Hints())) == (ROWS, "ms")


def test_parquet_and_data_frames_read_as_the_text_does(tmp_path):
    frame = pl.DataFrame(ROWS, ["name", "time_ms"], orient="row")
    frame.write_parquet(tmp_path / "a[1].parquet")
    tables = [open_table(tmp_path / "a[1].parquet", Hints()), frame_table(frame, Hints())]
    for table in [*tables, frame_table(pd.DataFrame(ROWS, columns=frame.columns), Hints())]:
        assert rows_of(table) == (ROWS, "ms")


def test_a_log_cut_mid_line_is_read_up_to_there_with_a_warning(saved):
    table = open_table(saved(CLEAN + "b"), Hints())
    assert rows_of(table)[0] == ROWS
    assert [notice.code for notice in table.notices] == ["cut_off"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "b,1.2.3\na,1\n", "line 14: time_ms holds '1.2.3'"),
        (CLEAN + "b,1,2\na,1\n", "line 14: this row has more cells"),
        ('name,time\na,"1,234"\nb,"2,345"\n', "line 2: .*--decimal"),
        ("name,time,Time\na,1,2\n", "more than one column"),
        ("a,1.5\nb,2.5\n", "no header"),
    ],
)
def test_what_is_ambiguous_names_its_line_and_cause(saved, text, message):
    with pytest.raises(Error, match=message):
        rows_of(open_table(saved(text), Hints()))


@pytest.mark.parametrize(
    ("title", "parts"),
    [
        ("time_us", ("time", "us")),
        ("Power (W)", ("Power", "W")),
        ("Load/W", ("Load", "W")),
        ("time_min", ("time_min", None)),
    ],
)
def test_a_title_is_a_label_and_a_unit(title, parts):
    assert split_title(title) == parts


def seconds(saved, cells, dates=None):
    table = open_table(saved("when;w\n" + "".join(f"{cell};1\n" for cell in cells)), Hints(dates=dates))
    frame = table.read({"when": (table.columns[0], Kind.RAW)})
    return elapsed_seconds(table, table.columns[0], frame["when"], frame[LINE]).tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ("2026-03-14T23:59:59Z", "2026-03-15T00:00:01.5Z"),
        ("14.03.2026 23:59:59", "15.03.2026 00:00:01,5"),
        ("3/14/2026 11:59:59 PM", "3/15/2026 12:00:01.5 AM"),
        ("23:59:59", "00:00:01:500"),
    ],
)
def test_dates_in_any_spelling_pass_midnight(saved, cells):
    assert seconds(saved, cells) == [0, 2.5]


def test_day_or_month_is_asked_only_where_it_matters(saved):
    assert seconds(saved, ["01/02/2026 10:00", "01/02/2026 10:01"]) == [0, 60]
    assert seconds(saved, ["01/02/2026 10:00", "02/02/2026 10:00"], "dmy") == [0, 86400]
    with pytest.raises(Error, match="--dates"):
        seconds(saved, ["01/02/2026 10:00", "02/02/2026 10:00"])


@pytest.mark.parametrize(
    ("cells", "labels"),
    [(["2.0", "1e+01", "n/a", "\uff13"], ["2", "10", None, "3"]), (["1.0", "1.1", "1.10"], ["1.0", "1.1", "1.10"])],
)
def test_numbers_that_name_things_lose_their_spelling_only_if_all_are_whole(saved, cells, labels):
    table = open_table(saved("rank;time\n" + "".join(f"{cell};1\n" for cell in cells)), Hints())
    assert table.read({"rank": (table.columns[0], Kind.LABEL)})["rank"].to_list() == labels
