"""Samples give a plan only for a gain that chance does not explain."""

from dataclasses import replace

import numpy as np
import pytest

from hpcsift.numa import analyze, read, synthetic


@pytest.mark.parametrize(
    ("samples", "pages", "threads", "nodes", "others"),
    [
        (60, 4, 2, 2, {}),
        (300, 200, 8, 4, {"first_touch": "random"}),
        (1000, 32, 32, 8, {"first_touch": "unknown", "skew": 2}),
        (5000, 16, 4, 2, {"period_sigma": 2}),
    ],
)
def test_samples_of_shared_pages_seldom_give_a_plan(samples, pages, threads, nodes, others):
    traces = [synthetic.sampled(np.random.default_rng(seed), samples, pages, threads, **others) for seed in range(20)]
    verdicts = [analyze(trace, nodes=nodes, workers=1).verdict for trace in traces]
    assert verdicts.count("place") <= 1


@pytest.mark.parametrize(("nodes", "period_sigma"), [(2, 0), (4, 0), (8, 1)])
def test_a_thousand_samples_give_the_stencil_its_plan(nodes, period_sigma):
    trace = synthetic.sampled(np.random.default_rng(nodes), 1000, own_share=1, period_sigma=period_sigma)
    result = analyze(trace, nodes=nodes)
    assert result.verdict == "place"
    assert sorted((rule.site, rule.start, rule.end, rule.nodes) for rule in result.rules) == [
        (site, 0, 1, tuple(range(nodes))) for site in synthetic.SITES
    ]


def test_a_shared_array_beside_the_stencils_gets_no_rule_by_luck():
    shared, stencil = (synthetic.sampled(np.random.default_rng(0), 1000, 64, own_share=share) for share in (0, 1))
    in_first_grid = np.arange(128)[:, None] < 64
    result = analyze(replace(stencil, counts=np.where(in_first_grid, stencil.counts, shared.counts)), nodes=4)
    assert [rule.site for rule in result.rules if not rule.interleaved] == [synthetic.SITES[0]]


@pytest.mark.parametrize("period_sigma", [0, 1])
def test_the_standard_error_is_the_spread_of_the_gain_over_recordings(period_sigma):
    gains = []
    errors = []
    for seed in range(40):
        trace = synthetic.sampled(np.random.default_rng(seed), 400, 50, period_sigma=period_sigma)
        scores = analyze(trace, nodes=8, granularity="dataset", workers=1).policies
        gains.append(scores["first_touch"].remote_share - scores["interleave"].remote_share)
        errors.append(scores["interleave"].gain_error)
    assert np.mean(errors) == pytest.approx(np.std(gains), rel=0.3)


def test_faults_that_perf_lost_do_not_look_like_misplaced_pages(saved):
    """Four threads each touch and use their own block, and every twelfth fault is missing."""
    lines = [f"7/{7 + page // 300} page-faults/period=1/: {2**40 + 4096 * page:x}" for page in range(1200) if page % 12]
    lines += [f"7/{7 + page // 300} mem-loads/period=9/: {2**40 + 4096 * page:x}" for page in range(1200)]
    result = analyze(saved("\n".join(lines) + "\n"), nodes=4)
    assert result.verdict == "keep"
    assert result.policies["first_touch"].remote_share < 0.01


def test_keep_from_few_samples_says_what_it_cannot_rule_out():
    few, many = (analyze(synthetic.sampled(np.random.default_rng(0), count, 200), nodes=4) for count in (300, 10**5))
    assert "300 samples show no better placement" in few.summary
    assert any("more samples" in line for line in few.advice)
    assert not any("more samples" in line or "Fix the source" in line for line in many.advice)


@pytest.mark.parametrize(("shuffled", "verdict"), [(False, "place"), (True, "keep")])
def test_samples_of_the_real_fft(data, shuffled, verdict):
    trace = read(data / "numa/counts/fft_train.pages.csv.zst")
    samples = synthetic.sampled_from(np.random.default_rng(0), trace, 1000, shuffled)
    assert analyze(samples, nodes=4).verdict == verdict
