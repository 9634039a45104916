from dataclasses import replace

import numpy as np
import pytest

from hpcsift.numa import analyze, read, synthetic


def trace(program, seed, **options):
    planted = program(np.random.default_rng(seed), **options)
    return replace(read(planted.accesses, events="accesses", phase="parallel"), allocations=planted.allocations)


def test_blocks_are_learned_and_said_as_a_person_would():
    result = analyze(trace(synthetic.stencil, 0, pages=256), nodes=4)
    assert sorted(rule.text for rule in result.rules) == [
        f"{site}: 4 equal blocks on nodes 0-3" for site in synthetic.SITES
    ]
    assert result.verdict == "place"
    assert result.policies["rules"].remote == 0
    assert any("in parallel" in line for line in result.advice)


def test_a_program_that_initialises_in_parallel_keeps_its_placement():
    result = analyze(trace(synthetic.stencil, 0, pages=256, parallel_start=True), nodes=4)
    assert result.verdict == "keep"
    assert result.rules == ()
    assert "<svg" in result.page()


def test_a_cyclic_pattern_is_learned_and_holds_at_another_size():
    result = analyze(trace(synthetic.cyclic, 0, pages=240), nodes=4, validate=[trace(synthetic.cyclic, 1, pages=500)])
    assert {rule.period_bytes for rule in result.rules} == {24 * 4096}
    assert result.validation[0].policies["rules"].remote == 0


def test_the_tree_finds_uneven_ranges_within_the_budget():
    owners = np.repeat([0, 2, 1, 3], [10, 50, 25, 15])
    source = (np.append(np.zeros(100, int), np.tile(owners, 9)), 2**46 + 4096 * np.tile(np.arange(100), 10))
    result = analyze(source, nodes=4)
    assert [rule.nodes for rule in result.rules] == [(2,), (1,), (3,)]
    assert [rule.start for rule in result.rules] == pytest.approx([0.1, 0.6, 0.85], abs=0.005)
    assert result.policies["rules"] == result.policies["best_page"]
    assert "no_allocations" in {warning.code for warning in result.warnings}
    (only,) = analyze(source, nodes=4, max_rules=1).rules
    assert only.gain >= 50 * 8


def counts(data, name):
    return data / f"numa/counts/{name}.pages.csv.zst"


@pytest.mark.parametrize("program", ["cg", "mg"])
def test_rules_carry_over_to_other_runs_of_real_programs(data, program):
    others = [counts(data, f"{program}_{run}") for run in ("rerun", "threads", "bigger")]
    result = analyze(counts(data, f"{program}_train"), nodes=4, validate=others)
    assert result.verdict == "place"
    assert len(result.rules) <= 16
    assert (
        sum(rule.gain for rule in result.rules)
        == result.policies["first_touch"].remote - result.policies["rules"].remote
    )
    for other, slack in zip(result.validation, (0.05, 0.05, 0.08), strict=True):
        shares = {name: score.remote_share for name, score in other.policies.items()}
        assert shares["rules"] <= min(shares["best_page"] + slack, shares["first_touch"] - 0.02)


def test_stream_is_kept_and_a_plan_that_loses_on_a_rerun_is_refused(data):
    assert analyze(counts(data, "stream_train"), nodes=4).verdict == "keep"
    result = analyze(counts(data, "fft_train"), nodes=4, validate=[counts(data, "fft_rerun")])
    assert result.verdict == "keep"
    assert "fft_rerun" in result.summary
    assert "roles" in result.advice[0]


def test_the_command_gives_the_expected_counts_and_rules(cli, data, expected):
    found = cli("numa", data / "numa/traces/fft_m14_p32.parquet", "--nodes", 32, "--phase", "parallel", "--json").json
    facts = expected("numa")["traces"]["fft_m14_p32.parquet"]["misses_parallel"]["nodes=32"]
    assert found["events"] == facts["events"]
    assert found["policies"]["first_touch"]["remote"] == facts["remote_first_touch"]
    assert {rule["site"] for rule in found["rules"]} == {"fft.c:254", "fft.c:257"}


def test_neither_the_trace_itself_nor_another_program_validates_it():
    own = trace(synthetic.stencil, 0, pages=64)
    stranger = trace(synthetic.stencil, 1, pages=64)
    stranger = replace(stranger, allocations=stranger.allocations.with_columns(site=stranger.allocations["site"] + "0"))
    result = analyze(own, nodes=4, validate=[own, stranger])
    assert {"same_trace", "no_site_matches"} <= {warning.code for warning in result.warnings}
    assert "other run" not in result.summary
    assert any("--validate" in line for line in result.advice)


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("available: 1 nodes (0)\nnode 0 cpus: 0 1\n", "--topology"),
        ("base,size,site\n4096,64,a.c:1\n", "--allocations"),
    ],
)
def test_a_file_that_belongs_to_a_flag_names_that_flag(cli, saved, text, flag):
    assert flag in cli("numa", saved(text)).err
