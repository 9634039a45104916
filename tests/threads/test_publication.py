import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ks_2samp

from hpcsift import Error
from hpcsift.threads import analyze, read, synthetic
from hpcsift.threads.distance import validity
from hpcsift.threads.paper import medoids
from hpcsift.threads.paper.clarans import clarans
from hpcsift.threads.paper.leader import leader
from hpcsift.threads.paper.reruns import rerun_threshold
from hpcsift.threads.rule.partition import by_size


def on_a_line(*places):
    return np.abs(np.subtract.outer(places, places)).astype(float)


@pytest.mark.parametrize(("fit", "labels"), [("first", [0, 1, 0]), ("best", [0, 1, 1])])
def test_a_thread_joins_the_first_leader_or_the_nearest(fit, labels):
    assert leader(on_a_line(0, 10, 6), 7, fit, np.random.default_rng(0)).tolist() == labels


def test_three_members_outvote_their_leader():
    matrix = on_a_line(0, 4, 4, 8)
    assert [leader(matrix, 5, fit, np.random.default_rng(0))[-1] for fit in ("best", "three")] == [1, 0]


def test_swaps_end_where_no_swap_helps_and_clarans_near_the_optimum():
    excess = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        points = rng.random((22, 2))
        matrix, start = np.linalg.norm(points[:, None] - points, axis=2), np.arange(3)
        found = medoids.swapped(matrix, medoids.park_jun(matrix, start))
        neighbours = [np.where(start == place, thread, found) for place in range(3) for thread in range(22)]
        assert min(medoids.cost(matrix, other) for other in neighbours) == pytest.approx(medoids.cost(matrix, found))
        best = min(medoids.cost(matrix, list(three)) for three in itertools.combinations(range(22), 3))
        searched = clarans(matrix, start, 3, None, "medoids", rng)
        excess.append([medoids.cost(matrix, own) / best - 1 for own in (found, searched)])
    assert (np.median(excess, axis=0) < 0.02).all()


@pytest.mark.parametrize(
    ("within", "pattern", "value"),
    [
        (np.linspace(0.02, 0.105, 200), "alike", 0.105),
        (np.append(np.linspace(0.02, 0.1, 100), np.linspace(0.3, 0.4, 100)), "shifted", 0.2),
        (np.linspace(0.02, 0.4, 200), "shifted", 0.1),
        (np.append(np.linspace(0.02, 0.1, 195), [0.5] * 5), "tail", 0.3),
    ],
)
def test_the_threshold_follows_the_three_patterns(within, pattern, value):
    found = rerun_threshold(within, np.linspace(0.02, 0.1, 50))
    assert (found.pattern, found.value) == (pattern, pytest.approx(value))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "leader", "fit": "first"},
        {"method": "leader", "fit": "three"},
        {"method": "kmedoids", "start": "random"},
        {"method": "kmedoids", "finish": "none"},
        {"method": "clarans", "start": "random"},
        {"method": "clarans", "cost": "dunn"},
        {"method": "clarans", "cost": "silhouette"},
        {"distance": "hellinger"},
    ],
)
def test_each_method_recovers_four_groups_with_a_rerun(options):
    planted, rerun = synthetic.groups(32, 1400), synthetic.groups(32, 1400, seed=1).run
    result = analyze(planted.run, reruns=[rerun], **options)
    assert np.array_equal(result.threads["cluster"], by_size(planted.labels))
    assert (result.threshold.source, result.threshold.pattern) == ("rerun", "shifted")


def test_threads_beyond_the_sample_go_to_the_nearest_medoid(monkeypatch):
    monkeypatch.setattr(validity, "MOST_COMPARED", 40)
    planted = synthetic.groups(200, 700)
    result = analyze(planted.run, clusters=4)
    assert len(result.compared) == 40
    assert np.array_equal(result.threads["cluster"], by_size(planted.labels))


def test_a_rerun_of_alike_threads_gives_no_clusters_and_the_three_spreads():
    run, rerun, other = (
        synthetic.alike(process, 32, 600, seed).run for seed, process in enumerate(["independent"] * 2 + ["tied"])
    )
    result = analyze(run, reruns=[rerun], other=other)
    medians = dict(result.spreads.group_by("kind").median().select("kind", "distance").rows())
    assert result.verdict == "uniform"
    assert medians["within"] == pytest.approx(medians["between"], rel=0.2)
    assert medians["other"] > 3 * medians["within"]
    assert {"spreads", "quantiles", "correlations"} <= set(result.figures())


@pytest.mark.parametrize(
    ("rerun_names", "pairs", "warning"),
    [
        ("dcba", [(0, 3), (1, 2), (2, 1), (3, 0)], None),
        ("bxcy", [(1, 0), (2, 2)], "not_in_rerun"),
        ("wxyz", [(0, 0), (1, 1), (2, 2), (3, 3)], "matched_by_order"),
    ],
)
def test_threads_of_a_rerun_are_matched_by_name_or_else_in_order(rerun_names, pairs, warning):
    first, second = np.random.default_rng(0).normal([[10], [11], [12], [13]], 1, (2, 4, 200))
    run = replace(read(first), threads=list("abcd"))
    rerun = replace(read(second), threads=list(rerun_names))
    result = analyze(run, reruns=[rerun])
    between = result.spreads.filter(kind="between")["distance"].to_list()
    expected = [ks_2samp(first[thread], second[match]).statistic for thread, match in pairs]
    assert between == pytest.approx(sorted(expected))
    codes = {notice.code for notice in result.warnings} & {"not_in_rerun", "matched_by_order"}
    assert codes == ({warning} if warning else set())


def test_the_recorded_options_give_the_result_again_where_a_rerun_does_not_set_the_threshold():
    run, rerun = np.random.default_rng(0).normal(10, 1, (2, 6, 200))
    result = analyze(run, reruns=[rerun], threshold="auto")
    again = analyze(run, **(result.provenance.options | {"reruns": [rerun]}))
    assert (again.method, again.threshold.source) == ("auto", "auto")


def test_a_volatile_program_is_not_judged():
    rng = np.random.default_rng(0)
    result = analyze(rng.normal(10, 1, (8, 200)), reruns=[rng.normal(14, 1, (8, 200))])
    assert (result.verdict, "volatile" in result.summary) == ("inconclusive", True)


def test_clusters_that_were_asked_for_come_with_a_warning_if_they_are_noise():
    result = analyze(synthetic.alike("independent", 16, 300).run, clusters=3)
    assert (result.clusters.height, result.warnings[0].code) == (3, "default_disagrees")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": "rerun"}, "--rerun"),
        ({"threshold": "2"}, "between 0 and 1"),
        ({"clusters": 9}, "too few"),
        ({"cost": "dunn"}, "clarans"),
    ],
)
def test_options_that_make_no_sense_are_refused(options, message):
    with pytest.raises(Error, match=message):
        analyze(synthetic.alike("independent", 4, 50).run, **options)


@pytest.mark.parametrize("options", [{"clusters": 2}, {"threshold": 0.5}, {"method": "leader"}])
@pytest.mark.parametrize("samples", [1, 11])
def test_too_few_samples_are_inconclusive_by_any_method(samples, options):
    result = analyze(np.random.default_rng(0).normal([[100], [100], [200]], 1, (3, samples)), **options)
    assert (result.verdict, result.clusters.height) == ("inconclusive", 1)
    assert "few_samples" in {warning.code for warning in result.warnings}


@pytest.mark.parametrize("distance", ["ks", "hellinger"])
def test_a_rerun_that_is_the_run_sets_no_threshold(distance):
    run, rerun = np.random.default_rng(0).normal(10, 1, (2, 6, 200))
    with pytest.raises(Error, match="identical to the run"):
        analyze(run, reruns=[run.copy()], distance=distance)
    result = analyze(run, reruns=[run.copy(), rerun], distance=distance)
    assert "identical_rerun" in {warning.code for warning in result.warnings}


@pytest.mark.parametrize(("levels", "labels"), [([5, 5, 5, 5], [0, 0, 0, 0]), ([5, 5, 5, 9], [0, 0, 0, 1])])
def test_equal_threads_are_not_parted_to_make_up_the_number(levels, labels):
    result = analyze(np.outer(levels, np.ones(50)), clusters=3)
    assert result.threads["cluster"].to_list() == labels
    assert "fewer_clusters" in {warning.code for warning in result.warnings}


@pytest.mark.parametrize(("levels", "amount"), [([0, 0, 0, 5, 5], "nonzero"), ([5, 5, 5, 0, 0], "no")])
def test_threads_that_count_nothing_are_told_from_the_others_in_plain_words(levels, amount):
    result = analyze(np.outer(levels, np.ones(50)))
    assert result.summary == f"Threads 3-4 have {amount} {result.counters[0]}, unlike the other 3."
