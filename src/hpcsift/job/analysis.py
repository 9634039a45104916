"""Why is this job slow?"""

from functools import partial

from hpcsift.core.compute.workers import Workers
from hpcsift.core.files.opening import PathLike
from hpcsift.core.result import Provenance
from hpcsift.job import frames, functions, wording
from hpcsift.job.clusters import cluster_ranks, cluster_threads
from hpcsift.job.companions.joining import with_companions
from hpcsift.job.comparison.baseline import with_baseline
from hpcsift.job.comparison.reading import read_run
from hpcsift.job.findings.ranking import find_all
from hpcsift.job.losses.activity import rank_of_rows
from hpcsift.job.losses.ledger import book, efficiency_of
from hpcsift.job.losses.teams import TeamSteps
from hpcsift.job.notices import gather_notices
from hpcsift.job.reading import read
from hpcsift.job.result import JobResult
from hpcsift.recording.job.contents import Recording


def analyze(
    source: PathLike | Recording,
    *,
    baseline: PathLike | Recording | JobResult | None = None,
    workers: Workers = None,
    seed: int = 0,
) -> JobResult:
    """Say where a recorded job's time went, what to change first, and what that would gain.

    Args:
        source: The folder that `hpcsift job run` wrote, or what `read` returned.
        baseline: An earlier run, to say what has changed since: its recording or its result, saved or not.
        workers: A number of threads, or a Dask client. By default, the cores that this process may use.
        seed: The seed of all random numbers.

    Returns:
        The findings with their gains, the efficiencies, and the ranks, functions and calls behind them.
    """
    # The earlier run goes first, so that only one recording is in memory at a time.
    earlier = None if baseline is None else read_run(baseline, partial(answer, seed=seed, workers=workers))
    recording = read(source)
    result = with_companions(answer(recording, seed, workers), recording, seed, workers)
    return result if earlier is None else with_baseline(result, earlier.result, earlier.origin)


def answer(source: PathLike | Recording, seed: int, workers: Workers) -> JobResult:
    """The result without what the other analyses add to it."""
    recording = read(source)
    team_steps = TeamSteps(recording)
    ledger = book(recording, team_steps)
    efficiency = efficiency_of(ledger)
    findings = find_all(ledger)
    rank_clusters = cluster_ranks(ledger, seed, workers)
    thread_clusters = cluster_threads(recording, team_steps, rank_clusters, seed, workers)
    largest = functions.largest(recording, rank_clusters[rank_of_rows(recording)], thread_clusters)
    edges, lines, shares = frames.timeline(recording)
    return JobResult(
        verdict=findings[0].code if findings else "fine",
        summary=wording.summary(ledger, findings, efficiency, largest),
        advice=wording.advice(ledger, findings, largest),
        notes=wording.notes(ledger),
        warnings=gather_notices(ledger, largest),
        provenance=Provenance.of([recording.origin], seed),
        command=tuple(recording.command),
        duration_s=recording.duration_s,
        run_s=ledger.run_s,
        finished=wording.is_finished(recording),
        efficiency=efficiency,
        findings=findings,
        split_s=frames.split(recording),
        functions=largest,
        not_measured=dict(recording.not_measured),
        ranks=frames.ranks(recording, rank_clusters),
        calls=frames.calls(recording),
        threads=frames.threads(recording, thread_clusters),
        timeline_edges_s=edges,
        timeline_rows=lines,
        timeline=shares,
        exit_code=recording.exit_code,
    )
