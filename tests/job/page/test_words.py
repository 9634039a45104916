"""What the pages of job and job compare call an action, a note, and a check that found nothing."""

import re
import shlex
from dataclasses import replace

import pytest

from hpcsift.job import analyze, compare
from hpcsift.job.comparison.factors import FACTOR_NAMES
from hpcsift.job.synthetic import FAULTS, simulate

# An action is in the imperative, perhaps after a clause that says when or why.
ACTION = re.compile(
    r"((To|If|For) [^,]*, |At [^:]*: )?"
    r"(add|ask|do|find|give|let|look|move|parallelise|rebalance|run|set|speed|stay|try)\b",
    re.IGNORECASE,
)


def job(fault, ranks=4, steps=40):
    threads = 2 if fault in ("thread_imbalance", "serial", "placement") else 1
    return simulate(fault, ranks=ranks, threads=threads, steps=steps)[0]


def folded(result):
    return {plot.name for plot in result.report().plots[1:] if plot.found_nothing}


@pytest.mark.parametrize("fault", FAULTS)
def test_every_line_of_advice_starts_with_an_action(fault):
    result = analyze(job(fault))
    assert result.advice
    assert [line for line in result.advice if not ACTION.match(line)] == []


@pytest.mark.parametrize(
    ("fault", "names"),
    [
        ("none", {"ranks", "hosts"}),
        ("communication", {"ranks", "hosts"}),
        ("imbalance", set()),
        ("pinning", set()),
        ("thread_imbalance", {"ranks", "hosts"}),
    ],
)
def test_figures_of_even_ranks_are_folded_unless_a_finding_is_about_them(fault, names):
    assert folded(analyze(job(fault))) == names


def test_a_caption_mentions_rows_and_marks_only_where_they_are_drawn():
    def caption(recording):
        return next(plot.caption for plot in analyze(recording).report().plots if plot.name == "hosts")

    assert caption(job("none")) == "A cell is a rank, shaded by its time computing."
    assert caption(job("contention", 32)).endswith("for a core. A row is a host. Those at fault are marked.")


@pytest.mark.parametrize(
    ("recorded", "advised"),
    [
        (["mpirun", "-n", "4", "./app", "a b"], ["mpirun", "-n", "4", "./app", "a b"]),
        (["sh", "-c", "srun ./app > log"], ["sh", "-c", "srun ./app > log"]),
        (["./app", "a b"], ["LAUNCHER", "./app", "a b"]),
    ],
    ids=["before the launcher", "in a shell", "after the launcher"],
)
def test_slow_communication_leads_to_pick_mpi_with_the_jobs_own_command(recorded, advised):
    (action,) = analyze(replace(job("communication"), command=recorded)).advice
    assert shlex.split(action.split("`")[1]) == ["hpcsift", "pick", "mpi", "--", *advised]
    assert ("Replace LAUNCHER by" in action) == ("LAUNCHER" in advised)


def test_compare_gives_the_cause_as_a_note_and_its_remedy_as_advice():
    larger = analyze(job("imbalance", 8))
    report = compare([job("none", 2, 160), larger]).report()
    (finding,) = larger.findings
    assert report.badge == "Limited by uneven work"
    assert report.advice[0] == f"At 8 ranks: {finding.action}"
    assert report.notes == (f"What was seen at 8 ranks: {finding.summary}",)
    assert all(map(ACTION.match, report.advice))


def test_every_verdict_of_compare_has_a_badge_of_its_own():
    result = compare([job("none", 2, 80), job("none", 4)])
    verdicts = {"scales", *FACTOR_NAMES, "pinning", "contention", "blocked"}
    assert len({replace(result, verdict=verdict).report().badge for verdict in verdicts} - {""}) == len(verdicts)


def test_a_job_that_scales_has_its_factors_folded_and_bars_only_for_repeats():
    runs = [analyze(job("none", 2, 80)), analyze(job("none", 4))]
    single = compare(runs)
    assert folded(single) == {"factors"}
    assert "repeat" not in single.report().plots[0].caption
    assert "repeat" in compare([*runs, runs[0]]).report().plots[0].caption
