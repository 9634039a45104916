import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcsift import Error
from hpcsift.core.tables import frames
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
    sets, missed = {}, []
    levels = [(1, geometry.l1_sets, geometry.l1_ways), (2, geometry.l2_sets, geometry.l2_ways)]
    for thread, write, address in accesses:
        line = address // geometry.line
        for (owner, *_), lines in sets.items():
            if write and owner != thread and line in lines:
                lines.remove(line)
        for level, count, ways in levels:
            lines = sets.setdefault((thread, level, line % count), [])
            hit = line in lines
            lines[:] = [line, *(other for other in lines if other != line)][:ways]
            if hit:
                break
        missed.append(not hit)
    return missed


@given(seed=st.integers(0, 10**6), ways=st.tuples(st.integers(1, 3), st.integers(1, 4)), writing=st.floats(0, 1))
def test_the_caches_equal_a_naive_twin_across_batches(seed, ways, writing):
    rng, geometry = np.random.default_rng(seed), Geometry(2, ways[0], 4, ways[1], 64)
    threads = np.repeat(rng.integers(0, 1 + np.arange(200) // 50), 3).astype(np.uint16)
    # Lines that are 2**16 apart share a place in the table of owners.
    writes, addresses = rng.random(600) < writing, rng.integers(0, 14 * 64, 600) + 2**22 * rng.integers(0, 2, 600)
    caches = Caches(geometry)
    found = [caches.misses(threads[part], writes[part], addresses[part]) for part in (np.s_[:170], np.s_[170:])]
    assert np.concatenate(found).tolist() == naive_misses(zip(threads, writes, addresses, strict=True), geometry)


def counts_of(trace, nodes):
    demand = Demand.of(trace, Machine.uniform(nodes), "close")
    scores = scoring.scores(demand, scoring.try_placements(demand, policies.placements, seed=0), Costs())
    remote = {f"remote_{theirs}": scores[ours].remote for ours, theirs in POLICIES.items()}
    classes = {f"pages_{name}": count for name, count in vars(demand.page_classes()).items()}
    return {"pages": len(demand.pages), "events": demand.counts.sum(), **remote, **classes}


@pytest.mark.parametrize("view", VIEWS)
def test_real_traces_have_exactly_the_expected_counts(data, expected, view):
    for name, facts in expected("numa")["traces"].items():
        trace = read(data / "numa/traces" / name, **VIEWS[view])
        assert {nodes: counts_of(trace, int(nodes[6:])) for nodes in facts[view]} == facts[view]


def test_real_tables_of_pages_have_exactly_the_expected_counts(data, expected):
    for name, facts in expected("numa")["counts"].items():
        trace = read(data / "numa/counts" / name)
        assert {nodes: counts_of(trace, int(nodes[6:])) for nodes in facts["all"]} == facts["all"]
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
    assert (trace.pages.tolist(), trace.counts.tolist(), trace.first.tolist()) == ([1, 11], [[1, 2], [0, 1]], [0, 1])


def test_counts_do_not_depend_on_the_batches(monkeypatch):
    rng = np.random.default_rng(0)
    source = (np.append([0] * 120, rng.integers(0, 5, 880)), rng.integers(0, 10**5, 1000), rng.random(1000) < 0.3)
    whole = read(source, phase="parallel")
    monkeypatch.setattr(frames, "_BATCH_ROWS", 37)
    parts = read(source, phase="parallel")
    assert np.array_equal(whole.counts, parts.counts)
    for name in ("first", "next", "accesses"):
        assert np.array_equal(getattr(whole, name), getattr(parts, name))


def test_binding_and_page_size_change_who_shares_a_page():
    source = (np.arange(4), 4096 * np.array([0, 0, 1, 1]))
    remote = [
        analyze(source, nodes=2, **options).policies["best_page"].remote
        for options in ({}, {"binding": "spread"}, {"page_size": "2MiB"})
    ]
    assert remote == [0, 2, 2]


def test_a_trace_of_remote_accesses_only_justifies_no_plan():
    frame = pl.DataFrame({"source": [1, 1, 2], "destination": 0, "type": "R", "address": [0, 64, 9000]})
    result = analyze(frame, nodes=4)
    assert (result.verdict, result.warnings[0].code, "first_touch" in result.policies) == ("keep", "remote_only", False)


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
