"""The layer's table chooses as `Heuristics` does."""

import ctypes
import itertools
import math
import random

import pytest

from hpcsift.compress.apply.table import LAYER_CODECS, flattened
from hpcsift.compress.criteria.heuristics import Entry, Heuristics, Level
from hpcsift.compress.criteria.message_grid import DTYPES, SIZES, TYPES, ZERO_SHARES
from hpcsift.recording.building import NATIVE, built, plain_compiler, sources_in

# Two loads share a speed, and 2e8 is as far from 1e8 as from 4e8.
LEVELS = (Level(0.9, 1e8), Level(0.0, 9.4e8), Level(0.5, 4e8), Level(0.7, 4e8))


@pytest.fixture(scope="module")
def layer():
    startup = [source for source in sources_in("compress/startup") if source.name not in ("start.c", "ending.c")]
    flags = ["-shared", "-ldl", "-lm"]
    library = ctypes.CDLL(built("table.so", [NATIVE / "base/support.c", *startup], plain_compiler(), flags))
    library.table_codec.argtypes = [ctypes.c_int, ctypes.c_size_t, ctypes.c_double, ctypes.c_double]
    return library


def load(layer, path, text):
    """Returns the reason for refusing the file."""
    path.write_text(text)
    reason = ctypes.create_string_buffer(4096)
    layer.read_table(bytes(path), reason)
    return reason.value.decode()


def drawn_table(sizes=SIZES, shares=ZERO_SHARES):
    draw = random.Random(0)
    grid = itertools.product(LEVELS, TYPES, sizes, shares)
    entries = [Entry(level.load, kind, size, share, draw.choice(LAYER_CODECS)) for level, kind, size, share in grid]
    draw.shuffle(entries)
    return Heuristics(9.4e8, LEVELS, tuple(entries))


@pytest.mark.parametrize(("sizes", "shares"), [(SIZES, ZERO_SHARES), ((5000,), (1.0,)), (SIZES, (0.1, 0.3))])
def test_both_choose_alike(layer, tmp_path, sizes, shares):
    table = drawn_table(sizes, shares)
    assert load(layer, tmp_path / "table", flattened(table)) == ""
    messages = itertools.product(
        enumerate(TYPES),
        (256, 4095, 4096, 100_000, 300_000, 300_001, 650_000, 1_150_001, 2**40),
        (0, 0.125, 0.126, 0.2, 0.6, 0.875, 0.999, 1),
        (0, 1e8, 1.99e8, 2e8, 2.01e8, 4e8, 7e8, math.inf),
    )
    for (number, kind), size, share, speed in messages:
        expected = table.choose(DTYPES[kind], size, share, table.load_at(speed))
        assert LAYER_CODECS[layer.table_codec(number, size, share, speed)] == expected, (kind, size, share, speed)


@pytest.mark.parametrize(("times_s", "expected"), [({"fpc": 1, "raw": 4, "lz4": 3, "zstd": 2}, "zstd"), ({}, "raw")])
def test_the_fastest_of_ours_stands_in_for_a_codec_that_the_layer_lacks(layer, tmp_path, times_s, expected):
    entries = tuple(Entry(0, kind, 5000, 0, "fpc", times_s) for kind in TYPES)
    assert load(layer, tmp_path / "table", flattened(Heuristics(1e9, (Level(0, 1e9),), entries))) == ""
    assert LAYER_CODECS[layer.table_codec(0, 5000, 0, 1e9)] == expected


@pytest.mark.parametrize(
    ("number", "line"),
    [
        (1, "hpcsift-compress-table 2"),
        (2, "1e9 1e9"),
        (3, "0"),
        (3, "nan"),
        (4, "5 4"),
        (5, "0,5"),
        (6, "0 0 0 0 5"),
        (7, "0 0"),
        (8, ""),
    ],
)
def test_a_damaged_line_is_named(layer, tmp_path, number, line):
    lines = flattened(drawn_table()).splitlines()
    lines[number - 1] = line
    assert f"table, line {number}, " in load(layer, tmp_path / "table", "\n".join(lines) + "\n")


def test_a_file_that_is_cut_anywhere_or_goes_on_is_refused(layer, tmp_path):
    text = flattened(drawn_table(sizes=(5000,)))
    for damaged in [*(text[:length] for length in range(len(text))), text + "0\n"]:
        assert "is not part of a table" in load(layer, tmp_path / "table", damaged)
