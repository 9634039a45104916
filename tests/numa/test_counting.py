import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcsift import Error
from hpcsift.core.tables import dataframes
from hpcsift.numa import analyze, read
from hpcsift.numa.machine.caches import Caches, Geometry
from hpcsift.numa.machine.nodes import Machine
from hpcsift.numa.placing import policies, scoring
from hpcsift.numa.placing.demand import Demand
from hpcsift.numa.placing.time_model import Costs

POLICIES = {
    "host": "host",
    "best_node": "best_single_node",
    "first_touch": "first_touch",
    "interleave": "interleave",
    "best_page": "best_per_page",
}
VIEWS = {"all": {"events": "accesses"}, "misses": {}, "misses_parallel": {"phase": "parallel"}}


def naive_misses(accesses, geometry):
    levels = [(1, geometry.l1_sets, geometry.l1_ways), (2, geometry.l2_sets, geometry.l2_ways)]
    cache_sets = {}
    missed = []
    for thread, write, address in accesses:
        line = address // geometry.line
        for (holder, _level, _index), lines in cache_sets.items():
            if write and holder != thread and line in lines:
                lines.remove(line)
        for level, sets, ways in levels:
            lines = cache_sets.setdefault((thread, level, line % sets), [])
            hit = line in lines
            if hit:
                lines.remove(line)
            lines.insert(0, line)
            del lines[ways:]
            if hit:
                break
        missed.append(not hit)
    return missed


@given(seed=st.integers(0, 10**6), l1_ways=st.integers(1, 3), l2_ways=st.integers(1, 4), write_share=st.floats(0, 1))
def test_the_caches_equal_a_naive_twin_across_batches(seed, l1_ways, l2_ways, write_share):
    rng = np.random.default_rng(seed)
    geometry = Geometry(2, l1_ways, 4, l2_ways, 64)
    # A further thread appears every 150 accesses, so the caches must grow.
    threads = np.repeat(rng.integers(0, 1 + np.arange(200) // 50), 3).astype(np.uint16)
    writes = rng.random(600) < write_share
    # Lines that are 2**16 apart share a slot in the table of owners.
    addresses = rng.integers(0, 14 * 64, 600) + 2**22 * rng.integers(0, 2, 600)

    caches = Caches(geometry)
    missed = []
    for batch in (np.s_[:170], np.s_[170:]):
        missed += caches.misses(threads[batch], writes[batch], addresses[batch]).tolist()

    assert missed == naive_misses(zip(threads, writes, addresses, strict=True), geometry)


def counts_of(trace, machine_name):
    """The facts that expected.json lists for a machine such as "nodes=4"."""
    nodes = int(machine_name.removeprefix("nodes="))
    demand = Demand.of(trace, Machine.uniform(nodes), "close")
    outcomes = scoring.try_placements(demand, policies.placements, seed=0)
    scores = scoring.scores(demand, outcomes, Costs())
    remote = {f"remote_{theirs}": scores[ours].remote for ours, theirs in POLICIES.items()}
    classes = {f"pages_{name}": count for name, count in vars(demand.page_classes()).items()}
    return {"pages": len(demand.pages), "events": demand.total, **remote, **classes}


@pytest.mark.parametrize("view", VIEWS)
def test_real_traces_have_exactly_the_expected_counts(data, expected, view):
    for name, facts in expected("numa")["traces"].items():
        trace = read(data / "numa/traces" / name, **VIEWS[view])
        assert {machine: counts_of(trace, machine) for machine in facts[view]} == facts[view]


def test_real_tables_of_pages_have_exactly_the_expected_counts(data, expected):
    for name, facts in expected("numa")["counts"].items():
        trace = read(data / "numa/counts" / name)
        assert {machine: counts_of(trace, machine) for machine in facts["all"]} == facts["all"]
        assert trace.allocations is not None


@pytest.mark.parametrize(
    "text",
    [
        "thread,address\n0,4096\n1,4100\n1,4104\n1,45056\n",
        "tid;addr\n700;0x1000\n703;0x1004\n703;0x1008\n703;0xB000\n",
        "thread address\nmain 00001000\nworker 00001004\nworker 00001008\nworker 0000b000\n",
        "page,first_thread,T0,T1\n11,1,0,1\n1,0,1,2\n",
        "source,destination,type,address\n0,0,R,4096\n1,0,W,4100\n1,0,R,4104\n1,1,R,45056\n",
    ],
)
def test_every_kind_of_table_gives_the_same_counts(saved, text):
    trace = read(saved(text))
    assert trace.pages.tolist() == [1, 11]
    assert trace.counts.tolist() == [[1, 2], [0, 1]]
    assert trace.first.tolist() == [0, 1]


def test_counts_do_not_depend_on_the_batches(monkeypatch):
    rng = np.random.default_rng(0)
    threads = np.append([0] * 120, rng.integers(0, 5, 880))
    addresses = rng.integers(0, 10**5, 1000)
    writes = rng.random(1000) < 0.3
    source = (threads, addresses, writes)
    whole = read(source, phase="parallel")
    monkeypatch.setattr(dataframes, "_BATCH_ROWS", 37)
    parts = read(source, phase="parallel")
    assert np.array_equal(whole.counts, parts.counts)
    for name in ("first", "next", "accesses"):
        assert np.array_equal(getattr(whole, name), getattr(parts, name))


@pytest.mark.parametrize(("options", "remote"), [({}, 0), ({"binding": "spread"}, 2), ({"page_size": "2MiB"}, 2)])
def test_binding_and_page_size_change_who_shares_a_page(options, remote):
    source = (np.arange(4), 4096 * np.array([0, 0, 1, 1]))
    assert analyze(source, nodes=2, **options).policies["best_page"].remote == remote


def test_a_trace_of_remote_accesses_only_justifies_no_plan():
    frame = pl.DataFrame({"source": [1, 1, 2], "destination": 0, "type": "R", "address": [0, 64, 9000]})
    result = analyze(frame, nodes=4)
    assert result.verdict == "keep"
    assert result.warnings[0].code == "remote_only"
    assert "first_touch" not in result.policies


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("thread,address\n0,4096\n1,9.47E+13\n", {}, "line 3: .*rounded away"),
        ("thread,op,address\n0,R,4096\n1,X,64\n", {}, "line 3: the operation 'X'"),
        ("op,address\nR,4096\n", {}, "no column holds the thread"),
        ("page,T0,T1\n1,2,3\n", {"events": "misses"}, "needs every access"),
        ("page,T0,T1\n1,2,-3\n", {}, "line 2: T1 holds -3"),
        ("thread,address\n0,4096\n", {"phase": "parallel"}, "no parallel phase"),
    ],
)
def test_a_table_that_cannot_answer_says_why(saved, text, options, message):
    with pytest.raises(Error, match=message):
        read(saved(text), **options)
