"""Small inputs go without the kernels, and must give the same to the last bit."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcsift import Error
from hpcsift.threads import analyze, distances, read, synthetic
from hpcsift.threads.counters import select
from hpcsift.threads.readers.paraver import records
from hpcsift.threads.readers.paraver.collector import Collector
from hpcsift.threads.readers.paraver.header import parse_header
from hpcsift.threads.readers.paraver.tokens import Tokenizer
from hpcsift.threads.rule.evidence import gather_evidence
from tests.rigs.stand_ins import stand_ins

HEADER = "#Paraver (01/01/26 at 10:00):1000_ns:1(2):1:2(2:1,1:1)"
THREADS = ["1:1:1", "1:1:2", "1:2:1"]
# The third shares a slot of the hash table with the first, and the fourth is no counter.
COUNTERS = [42000050, 42000059, 42000050 + records.SLOTS, 43000050]
OTHER_TYPES = [
    records.SET_CHANGE,
    records.COLLECTIVE,
    records.COMMUNICATOR,
    records.PARALLEL_REGION,
    records.REGION_LINE,
    records.CALLER_LINE,
    records.GPU_EVENTS_START,
]


def with_holes():
    run = synthetic.groups(8, 200).run
    rng = np.random.default_rng(0)
    for values in run.counters.values():
        values[rng.random(len(values)) < 0.1] = np.nan
        values[rng.random(len(values)) < 0.1] = 0
    return run


RUNS = {
    "groups": lambda: synthetic.groups(12, 300).run,
    "tied": lambda: synthetic.alike("tied", 6, 100).run,
    "ragged": lambda: synthetic.ragged([1, 30, 0.2, 5, 0.01]).run,
    "heavy tails": lambda: synthetic.heavy_tailed(3).run,
    "a late change": lambda: synthetic.changed_late(synthetic.alike("periodic", 8, 200).run).run,
    "short": lambda: synthetic.one_long_burst(np.ones(8)).run,
    "holes": with_holes,
    "negative": lambda: list(np.random.default_rng(0).normal(size=(5, 50))),
}


def answer(source):
    result = analyze(source, workers=1)
    frames = [getattr(result, field.name) for field, _, storage in result.layout() if storage == "frame"]
    return result.to_json(), result.distances.tobytes(), [frame.write_json() for frame in frames]


def noise(run):
    evidence = gather_evidence(select(run, ()), 0.05, np.random.default_rng(0), 1)
    tables = [(band.profile.table, band.profile.residuals, band.profile.weight_error) for band in evidence.bands]
    return [array.tobytes() for arrays in tables for array in arrays], [
        band.half_width.tolist() for band in evidence.bands
    ]


@pytest.mark.parametrize("name", RUNS)
def test_a_generated_run_has_the_same_noise_and_answer(name):
    run = read(RUNS[name]())
    with stand_ins():
        found = noise(run), answer(run)
    assert found == (noise(run), answer(run))


@pytest.mark.parametrize("pattern", ["epoch/*_4proc*", "lulesh/*4+4*", "lulesh/*7+1*"])
def test_a_real_trace_has_the_same_noise_and_answer(data, pattern):
    (path,) = (data / "threads").glob(pattern + ".prv*")
    with stand_ins():
        found = noise(read(path)), answer(path)
    assert found == (noise(read(path)), answer(path))


@given(st.lists(st.lists(st.sampled_from([-np.inf, -1.5, -0.0, 0, 1, 2, 7, np.inf]), min_size=1), min_size=1))
def test_distances_are_the_same(samples):
    with stand_ins():
        found = distances(samples)
    assert np.array_equal(found, distances(samples))


def random_lines(rng, count):
    """In order of time, with many ties."""
    lines = []
    for time in np.cumsum(rng.integers(0, 2, count)):
        thread = rng.choice(THREADS)
        if rng.random() < 0.05:
            lines.append("3:1:1:1:1:5:5:2:1:2:1:6:6:8:0")
        elif rng.random() < 0.25:
            lines.append(f"1:0:{thread}:{time}:{time + rng.integers(0, 6)}:{rng.choice([1, 1, 1, 5])}")
        else:
            types = rng.choice(COUNTERS * 2 + OTHER_TYPES, rng.integers(1, 6))
            pairs = [f"{event_type}:{rng.choice([0, 0, 1, 9, 160, 180])}" for event_type in types]
            lines.append(f"2:0:{thread}:{time}:{':'.join(pairs)}")
    return lines


def stored(lines, block_lines):
    """All that the collector holds after these lines, or its error."""
    collector = Collector(parse_header(HEADER, "a.prv"), "a.prv", False, 1e9, None, np.full(len(THREADS), -1))
    lines = [HEADER, "c:1:1:2:1:2", *lines]
    try:
        for first in range(0, len(lines), block_lines):
            collector.add(Tokenizer()("\n".join([*lines[first : first + block_lines], ""]).encode()))
    except Error as error:
        return str(error)
    store = collector.store
    bursts, marks = store.used[[records.BURSTS, records.MARKS]]
    parts = store.bursts[:bursts], store.values[:bursts], store.marks[:marks], store.threads, store.used
    return [part.tobytes() for part in parts], store.impossible.tolist(), collector.types, collector.next_line


@pytest.mark.parametrize("block_lines", [3, 20, 1000])
def test_ordinary_records_are_stored_alike(block_lines):
    compared = 0
    for seed in range(60):
        lines = random_lines(np.random.default_rng(seed), 40)
        wanted = stored(lines, block_lines)
        # Two bursts of a thread that begin at once can put a reading out of order.
        is_ordinary = not isinstance(wanted, str)
        with stand_ins(alone=is_ordinary):
            assert stored(lines, block_lines) == wanted
        compared += is_ordinary
    assert compared > 30


@settings(max_examples=300)
@given(st.integers(0, 999), st.sampled_from(["", "0", "3", "5", "-1", "+1", " 1", "1:1", "9" * 16, "9" * 19, "9" * 20]))
def test_a_damaged_record_is_stored_or_refused_alike(seed, damage):
    rng = np.random.default_rng(seed)
    lines = random_lines(rng, 20)
    line = rng.integers(len(lines))
    fields = lines[line].split(":")
    fields[rng.integers(len(fields))] = damage
    lines[line] = ":".join(fields)
    with stand_ins(alone=False):
        found = stored(lines, 8)
    assert found == stored(lines, 8)
