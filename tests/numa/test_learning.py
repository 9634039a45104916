"""The steps by which rules are learned, each on its own."""

from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcsift.numa import analyze
from hpcsift.numa.measurements import PageCounts
from hpcsift.numa.placing import patterns
from hpcsift.numa.placing.budget import LEAST_RULE_GAIN, best_offers
from hpcsift.numa.placing.rules import in_words
from hpcsift.numa.plan import Rule


def rule(site, gain_share, nodes=(0,)):
    return Rule("", site, "offset", 0.0, 1.0, nodes, None, 1, 1, gain_share, bindable=True)


def worth(offers):
    return sum(rule.gain_share - LEAST_RULE_GAIN for offer in offers for rule in offer)


def size(offers):
    return sum(len(offer) for offer in offers)


@given(seed=st.integers(0, 10**6), budget=st.integers(1, 7))
def test_the_budget_is_spent_as_well_as_by_trying_every_choice(seed, budget):
    rng = np.random.default_rng(seed)
    offers_by_site = []
    for site in "abc":
        offers = []
        for rules in rng.integers(1, 4, size=4):
            offers.append([rule(site, gain) for gain in rng.uniform(-0.01, 0.05, rules)])
        offers_by_site.append(offers)
    choices = product(*([[], *offers] for offers in offers_by_site))
    best_worth = max(worth(choice) for choice in choices if size(choice) <= budget)

    taken = best_offers(offers_by_site, budget)

    assert worth(taken) == pytest.approx(best_worth)
    assert size(taken) <= budget
    assert len({offer[0].site for offer in taken}) == len(taken)


@pytest.mark.parametrize(("shuffled_gain", "winner"), [(0.31, (0, 1, 2)), (0.4, (2, 0, 1))])
def test_blocks_in_order_win_a_near_tie(shuffled_gain, winner):
    offers = [[rule("a", shuffled_gain, (2, 0, 1))], [rule("a", 0.3, (0, 1, 2))]]
    [[taken]] = best_offers([offers], 1)
    assert taken.nodes == winner


def places_of(pages):
    return (np.arange(pages) + 0.5) / pages


def counts_of(best_nodes):
    return 10 * np.eye(4, dtype=np.int64)[best_nodes]


def test_the_busy_range_leaves_out_the_idle_ends_and_spans_a_short_gap():
    events = np.repeat([1, 100, 1, 100, 1], [20, 25, 5, 25, 25])
    assert patterns.busy_range(places_of(100), events[:, None]) == (0.2, 0.75)


def test_the_tree_cuts_where_the_best_node_changes():
    counts = counts_of(np.repeat([3, 0, 2], [50, 30, 20]))
    trees = list(patterns.growing_tree(places_of(100), counts, most_leaves=8))
    assert [[leaf.node for leaf in leaves] for leaves in trees] == [[3], [3, 0], [3, 0, 2]]
    assert [leaf.end for leaf in trees[-1]] == pytest.approx([0.5, 0.8, 1], abs=0.001)


@pytest.mark.parametrize(
    ("best_nodes", "period"),
    [
        (np.arange(200) // 5 % 4, 20 * 4096),
        (np.arange(200) // 50, None),
        (np.random.default_rng(0).integers(4, size=200), None),
    ],
    ids=["cyclic", "blocks", "random"],
)
def test_only_a_cyclic_pattern_has_a_period(best_nodes, period):
    pages = pl.DataFrame({"order": 0, "byte": 4096 * (np.arange(200) + 0.5)})
    assert patterns.period_bytes(pages, counts_of(best_nodes), 4096) == period


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("offset", 0, 1, [2], None, 1), "all on node 2"),
        (("offset", 0, 1, [0, 2, 1], None, 1), "3 equal blocks on nodes 0, 2, 1"),
        (("offset", 0, 1, [0, 1], None, 3), "each allocation in 2 equal blocks on nodes 0-1"),
        (("offset", 0.5, 0.5125, [1], None, 1), "the part from 50% to 51.25% on node 1"),
        (
            ("position", 0.25, 0.5, [1], None, 3),
            "the part from 25% to 50% of its allocations, in the order made, on node 1",
        ),
        (("cycle", 0, 1, [0, 1], 8192, 1), "every 8 KiB in 2 equal blocks on nodes 0-1"),
    ],
)
def test_a_rule_is_said_as_a_person_would(arguments, words):
    assert in_words(*arguments) == words


def wrapped_arrays(owners_by_caller):
    """A trace of arrays that thread 0 filled, all from one wrapper. Each page is then used by one of two threads."""
    owners = np.concatenate(owners_by_caller)
    counts = np.zeros((len(owners), 2), np.int64)
    counts[np.arange(len(owners)), owners] = 1000
    sizes = np.array([len(own) for own in owners_by_caller]) * 4096
    names = [f"util.c:8 from grid.c:{line}" for line in range(1, len(sizes) + 1)]
    table = pl.DataFrame({"kind": "heap", "site": names, "base": np.cumsum(sizes) - sizes, "size": sizes})
    first = np.zeros(len(owners), np.int64)
    return PageCounts("", np.arange(len(owners)), counts, first, 4096, "accesses", allocations=table)


def test_one_rule_serves_a_wrappers_callers_that_are_alike():
    result = analyze(wrapped_arrays([np.repeat([0, 1], 50)] * 30), nodes=2, max_rules=4)
    assert [(rule.site, rule.nodes, rule.gain) for rule in result.rules] == [("util.c:8", (0, 1), 30 * 50 * 1000)]
    assert "1 rule brings that to 0%" in result.summary


def test_a_wrappers_callers_that_differ_get_rules_of_their_own():
    result = analyze(wrapped_arrays([np.repeat([0, 1], 50), np.repeat([1, 0], 50)]), nodes=2)
    assert {rule.site for rule in result.rules} == {"util.c:8 from grid.c:1", "util.c:8 from grid.c:2"}


def test_a_run_that_does_not_name_the_wrappers_callers_validates_nothing():
    trace = wrapped_arrays([np.repeat([0, 1], 50), np.repeat([1, 0], 50)])
    other = wrapped_arrays([np.repeat([0, 1], 60), np.repeat([1, 0], 60)])
    other = replace(other, allocations=other.allocations.with_columns(site=pl.lit("util.c:8")))
    result = analyze(trace, nodes=2, validate=[other])
    assert [run.independent for run in result.validation] == [False]
    assert "callers_differ" in [warning.code for warning in result.warnings]
