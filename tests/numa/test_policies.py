import heapq
import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import hpcsift
from hpcsift.numa import PageCounts, analyze, read, synthetic
from hpcsift.numa.machine.nodes import Machine
from hpcsift.numa.placing import policies, scoring
from hpcsift.numa.placing.balancing import SLACK, balanced
from hpcsift.numa.placing.demand import Demand
from hpcsift.numa.placing.time_model import Costs, cycles
from hpcsift.numa.plan import read_plan


def counted(counts, **facts):
    counts = np.array(counts, np.int64)
    first = np.zeros(len(counts), np.int64)
    return replace(PageCounts("planted", np.arange(len(counts)), counts, first, 4096, "misses"), **facts)


@given(seed=st.integers(0, 10**6), nodes=st.integers(1, 5), binding=st.sampled_from(["close", "spread"]))
def test_the_sums_equal_numpys(seed, nodes, binding):
    rng = np.random.default_rng(seed)
    counts = rng.integers(0, 9, (20, 7))
    homes = rng.integers(0, nodes, 20)
    demand = Demand.of(counted(counts), Machine.uniform(nodes), binding)
    assert np.array_equal(demand.counts, counts @ np.eye(nodes)[demand.thread_nodes])
    assert np.array_equal(scoring.served(demand, homes), np.eye(nodes)[homes].T @ counts)


@pytest.mark.parametrize("seed", range(4))
def test_balanced_is_even_and_nearly_as_local_as_a_linear_program_allows(seed):
    rng = np.random.default_rng(seed)
    pages = 300
    nodes = 4
    counts = (rng.dirichlet([3, 1, 0.5, 0.5], pages) * rng.integers(10, 1000, (pages, 1))).astype(np.int64)
    totals = counts.sum(axis=1)
    capacity = (1 + SLACK) * totals.sum() / nodes
    each_page_once = np.kron(np.eye(pages), np.ones(nodes))
    node_loads = np.kron(totals, np.eye(nodes))
    most_local = -linprog(-counts.ravel(), node_loads, np.full(nodes, capacity), each_page_once, np.ones(pages)).fun

    homes = balanced(counts, np.arange(nodes))

    assert np.bincount(homes, totals).max() <= capacity < np.bincount(counts.argmax(axis=1), totals).max()
    assert counts[np.arange(pages), homes].sum() > most_local - 0.01 * totals.sum()


@pytest.mark.parametrize(
    ("costs", "on_host", "at_best"),
    [
        # Thread 1 waits for 30 remote misses, or for 30 local ones, and has 70 hits.
        (Costs(remote_cycles=1000, contention="none"), 30_070, 3_070),
        # Both other threads' remote misses pass one at a time.
        (Costs(contention="network"), 50_000, 3_070),
        # The host serves all 60 misses, and at best the busiest node 30.
        (Costs(service_cycles=900), 54_000, 27_000),
    ],
)
def test_times_worked_by_hand(costs, on_host, at_best):
    demand = Demand.of(counted(np.diag([10, 30, 20]), accesses=np.array([10, 100, 20])), Machine.uniform(3), "close")
    scores = scoring.scores(demand, scoring.try_placements(demand, policies.placements, seed=0), costs)
    assert scores["host"].cycles == on_host
    assert scores["best_page"].cycles == at_best
    assert scores["best_page"].speedup == on_host / at_best


def queued(served, costs, rng):
    """Event by event: a miss waits for its memory, holds it for the service time, and takes its latency in all."""
    nodes, threads = served.shape
    homes_to_visit = [list(rng.permutation(np.repeat(np.arange(nodes), misses))) for misses in served.T]
    memory_free_at = np.zeros(nodes)
    ready = [(0.0, thread) for thread in range(threads)]
    now = 0.0
    while ready:
        now, thread = heapq.heappop(ready)
        if not homes_to_visit[thread]:
            continue
        home = homes_to_visit[thread].pop()
        start = max(now, memory_free_at[home])
        memory_free_at[home] = start + costs.service_cycles
        latency = costs.local_cycles if home == thread else costs.remote_cycles
        heapq.heappush(ready, (start + latency, thread))
    return now


@pytest.mark.parametrize("service", [1, 30, 100])
@pytest.mark.parametrize("policy", ["host", "interleave", "best_page"])
def test_the_model_is_a_close_lower_bound_of_real_queues(service, policy):
    rng = np.random.default_rng(0)
    costs = Costs(remote_cycles=200, service_cycles=service)
    demand = Demand.of(counted(rng.poisson(2 + 40 * np.tile(np.eye(8), (8, 1)))), Machine.uniform(8), "close")
    served = scoring.served(demand, policies.placements(demand)[policy])
    assert 1 <= queued(served, costs, rng) / cycles(demand, served, costs) < 1.6


def test_next_touch_on_the_real_fft_is_that_of_a_plain_query(data):
    path = data / "numa/traces/fft_m14_p32.parquet"
    rows = pl.read_parquet(path).with_columns(page=pl.col("address") // 4096, late=(pl.col("thread") > 0).cum_sum() > 0)
    home = pl.coalesce(pl.col("thread").filter("late").first().over("page"), 0)
    remote = rows.select((pl.col("thread") != home).sum()).item()
    assert analyze(path, nodes=32, events="accesses").policies["next_touch"].remote == remote


def test_samples_of_pages_that_all_use_alike_promise_nothing():
    rng = np.random.default_rng(0)
    trace = counted(np.eye(4)[rng.integers(0, 4, 4000)], first=None, events="accesses")
    assert analyze(trace, nodes=4).policies["best_page"].remote == 0
    result = analyze(replace(trace, sampled=True), nodes=4)
    assert result.verdict == "keep"
    assert all(score.remote_share > 0.72 for score in result.policies.values())


def test_samples_of_blocks_still_give_their_rule():
    trace = counted(np.eye(4)[np.arange(4000) // 1000], first=None, sampled=True)
    result = analyze(trace, nodes=4)
    assert result.verdict == "place"
    assert result.policies["rules"].remote_share < 0.01
    assert result.policies["best_page"].remote_share == 0.75


def test_a_site_that_all_use_alike_is_interleaved():
    table = pl.DataFrame({"kind": "heap", "site": ["table.c:9"], "base": 0, "size": 64 * 4096})
    result = analyze(counted(np.full((64, 4), 50), allocations=table), nodes=4)
    assert [(rule.text, rule.interleaved) for rule in result.rules] == [("table.c:9: interleaved over nodes 0-3", True)]
    assert result.policies["first_touch"].imbalance == 4
    assert result.policies["rules"].imbalance == 1
    assert result.verdict == "keep"
    assert "--interleave=all" in result.advice[0]


def test_the_three_granularities():
    # Thread 1 has the first page to itself. Of the second, each thread has one half.
    source = (np.array([0, 0, 1, 1, 1, 1, 0, 0, 1, 1]), np.array([0, 4096, 0, 0, 8, 8, 4096, 4096, 6000, 6000]))
    dataset, page, address = (analyze(source, nodes=2, granularity=name) for name in ("dataset", "page", "address"))
    assert dataset.placement.select("node", "remote").rows() == [(1, 4)]
    assert dataset.policies["rules"].remote == 4
    assert "--preferred=1" in dataset.advice[0]
    assert page.placement.select("address", "node", "remote").rows() == [(0, 1, 1), (4096, 0, 2)]
    assert address.placement.select("address", "node").rows() == [(0, 1), (8, 1), (4096, 0), (6000, 1)]
    assert address.policies["best_address"].remote == 1
    assert address.sites["remote_by_address"].sum() == 1
    assert any("its own pages" in line for line in address.advice)
    assert "<svg" in dataset.page()
    with pytest.raises(hpcsift.Error, match="holds counts"):
        analyze(counted([[1, 2]]), granularity="address")


@pytest.fixture
def stencil():
    planted = synthetic.stencil(np.random.default_rng(0), pages=64)
    return analyze(
        replace(read(planted.accesses, events="accesses"), allocations=planted.allocations), nodes=4, binding="close"
    )


def test_the_saved_plan_reads_back_and_an_edited_one_is_checked(stencil, tmp_path, saved):
    stencil.save(tmp_path / "out")
    plan = read_plan(tmp_path / "out")
    assert plan == hpcsift.load(tmp_path / "out").plan()
    assert plan.rules == stencil.rules
    assert plan.threads == 8
    assert plan.allocations == dict.fromkeys(synthetic.SITES, 1)
    document = json.loads(plan.to_json())
    for change, message in [({"nodes": 2}, "rule 1: nodes must"), ({"format_version": 2}, "version 2")]:
        with pytest.raises(hpcsift.Error, match=message):
            read_plan(saved(json.dumps(document | change), "plan.json"))


def test_a_validation_counts_the_same_events_or_says_that_it_cannot():
    full = synthetic.stencil(np.random.default_rng(0), pages=16).accesses
    counts = read(full, events="accesses")
    assert analyze(counts, nodes=2, validate=[full]).validation[0].events == full.height
    assert "other_events" in {warning.code for warning in analyze(full, nodes=2, validate=[counts]).warnings}


def test_a_plan_that_the_model_finds_slower_says_so():
    # Thread 0 touches each page 20 times, and its owner 30 times.
    counts = np.repeat(30 * np.eye(8), 8, axis=0) + 20 * np.eye(8)[0]
    result = analyze(counted(counts), nodes=8)
    assert result.verdict == "place"
    # Thread 0's 1,280 extra misses take 128,000 cycles, or 251,200 if 1,120 are remote. The rest: 50,400 or 24,000.
    (slower,) = (line for line in result.notes if "--phase parallel" in line)
    assert "1.54 times as long" in slower


@pytest.mark.parametrize("nodes", [2, 4, 8])
def test_on_the_real_stream_first_touch_beats_one_node(data, nodes):
    result = analyze(data / "numa/traces/stream_200k_t8.parquet", nodes=nodes)
    assert result.verdict == "keep"
    assert result.policies["host"].speedup < result.policies["interleave"].speedup < 0.8


@pytest.mark.parametrize("threads", [2, 4, 16])
@pytest.mark.parametrize("checks", [1, 5, 100])
def test_a_serial_check_does_not_make_the_main_threads_node_the_best(threads, checks):
    """Each thread misses its own page 3 times, and thread 0 then reads all pages."""
    counts = 3 * np.eye(threads) + checks * np.eye(threads)[0]
    trace = counted(counts, first=np.arange(threads))
    scores = analyze(trace, nodes=2, contention="none").policies
    assert scores["first_touch"].cycles == 3 * 100
    assert scores["host"].cycles == 3 * 210
    assert scores["host"].serial_cycles == checks * threads * 100


@pytest.mark.parametrize(
    ("far", "options", "speedup"),
    [
        (21, {}, 2.1),
        (32, {}, 3.2),
        (10, {}, 1),
        (32, {"local_cycles": 250}, 3.2),
        (32, {"remote_cycles": 150}, 1.5),
    ],
)
def test_a_remote_miss_costs_what_the_distances_say(saved, far, options, speedup):
    text = f"node 0 cpus: 0\nnode 1 cpus: 1\nnode distances:\nnode 0 1\n0: 10 {far}\n1: {far} 10\n"
    result = analyze(counted(np.repeat(50 * np.eye(4), 4, axis=0)), topology=saved(text, "nodes.txt"), **options)
    on_four_nodes = result.scaling.filter(nodes=4, policy="best_page")
    assert result.policies["rules"].speedup == pytest.approx(speedup)
    assert on_four_nodes["speedup"].item() == pytest.approx(speedup)
    used = result.provenance.options
    assert used["remote_cycles"] / used["local_cycles"] == pytest.approx(speedup)


@pytest.mark.parametrize(("contention", "speedup"), [("node", 2.1), ("network", 10)])
def test_with_no_distances_only_the_publications_machine_is_ten_times_as_slow(contention, speedup):
    result = analyze(counted(np.repeat(50 * np.eye(2), 4, axis=0)), nodes=2, contention=contention)
    assert result.policies["rules"].speedup == pytest.approx(speedup)


def test_the_plan_of_a_rule_for_the_whole_data_set_is_json():
    result = analyze(counted([[1, 3]]), nodes=2, granularity="dataset")
    (rule,) = json.loads(result.plan().to_json())["rules"]
    assert rule["nodes"] == [1]
    assert rule["gain_share"] == 0.5


def test_next_touch_is_advised_where_it_gains_and_rules_cannot():
    owners = np.random.default_rng(0).integers(0, 4, 4000)
    result = analyze(counted(np.eye(4)[owners], next=owners, sampled=True), nodes=4)
    assert result.verdict == "keep"
    assert any("once the threads run, 0% of the misses would be remote" in line for line in result.advice)


def test_the_provenance_has_the_defaults_and_names_the_other_runs():
    trace = counted([[1, 3]], by_node=True)
    result = analyze(trace, validate=[replace(trace, origin="rerun")], hit_cycles=2, workers=1, seed=5)
    options = result.provenance.options
    assert options.items() >= {"nodes": 2, "validate": ["rerun"], "hit_cycles": 2, "l1": "16KiB"}.items()
    assert options.keys().isdisjoint({"workers", "seed", "topology"})
    assert result.provenance.seed == 5


def test_another_run_is_validated_with_its_own_allocations(saved):
    def run(name, base):
        saved(f"base,size,site\n{base * 4096},8192,grid.c:1\n", f"{name}.alloc.csv")
        return saved(f"page,first,T0,T1\n{base},0,9,0\n{base + 1},0,1,9\n", f"{name}.pages.csv")

    first = run("first", 100)
    second = run("second", 500)
    result = analyze(first, nodes=2, allocations=first.with_name("first.alloc.csv"), validate=[second])
    assert result.validation[0].policies["rules"].remote == 1
