"""Which threads behave alike?"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hpcsift.core.arrays import Floats
from hpcsift.core.compute.seeds import generator
from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import Notice, UsageError
from hpcsift.core.files.opening import PathLike, checked
from hpcsift.core.keywords import Keywords
from hpcsift.core.result import Provenance
from hpcsift.core.tables.sources import is_path
from hpcsift.core.units import Quantity, parse_share
from hpcsift.threads import frames, representatives, wording
from hpcsift.threads.clustering import cluster
from hpcsift.threads.counters import Threads, select
from hpcsift.threads.distance.metric import Metric
from hpcsift.threads.findings.explanation import Findings, explain, verdict_of
from hpcsift.threads.findings.onset import changes_of
from hpcsift.threads.findings.timesplit import split_time
from hpcsift.threads.measurements import Run
from hpcsift.threads.notices import gather_notices
from hpcsift.threads.paper.methods import ClusterOptions
from hpcsift.threads.paper.reruns import distances_to_other
from hpcsift.threads.readers.request import SAMPLE_MEMORY
from hpcsift.threads.reading import read
from hpcsift.threads.result import Baseline, ThreadsResult
from hpcsift.threads.rule.evidence import gather_evidence
from hpcsift.threads.rule.partition import partition
from hpcsift.threads.sentences.advice import advice, notes


def analyze(
    source: Any,
    *,
    counters: Sequence[str] = (),
    samples: str | None = None,
    sample_memory: Quantity = SAMPLE_MEMORY,
    tolerance: Quantity = "5%",
    distance: str = "ks",
    bins: int | None = None,
    threshold: Quantity | None = None,
    reruns: Sequence[Any] = (),
    other: Any = None,
    method: str = "auto",
    clusters: int | None = None,
    fit: str = "best",
    start: str = "leader",
    finish: str = "swaps",
    numlocal: int = 3,
    maxneighbor: int | None = None,
    cost: str = "medoids",
    baseline: Any = None,
    representatives: PathLike | None = None,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    workers: Workers = None,
    seed: int = 0,
) -> ThreadsResult:
    """Cluster the threads of a run by their hardware counters, and say what sets each cluster apart.

    The default rule needs no option. `threshold`, `reruns`, `method` or `clusters` select the publication's method.

    Args:
        source: A path, a data frame or arrays, as for `read`, or the `Run` that `read` returned.
        counters: What to cluster on: counter names, ratios such as "A/B", "IPC" or "all". By default instructions,
            cycles and IPC where the run has them, else all.
        samples: "bursts" sums a trace's readings over each computation burst, and "readings" takes each reading. By
            default bursts, unless the trace has hardly any.
        sample_memory: A size such as "1GB", or bytes. A Paraver trace whose samples take more keeps a random part of
            them. Totals and times stay exact.
        tolerance: A share such as "5%" or 0.05. A shift in value up to this is not a difference.
        distance: The distance between two threads: "ks" (Kolmogorov-Smirnov) or "hellinger".
        bins: The number of bins of the Hellinger distance. By default the square root of a thread's samples.
        threshold: The distance up to which threads are alike: a number from 0 to 1, "auto" to take it from the
            default rule, or "rerun" to take it from `reruns`. By default "rerun" if there are reruns, else "auto".
        reruns: Other runs of the same program, each given like `source`.
        other: A run of another program, whose distances are drawn for scale.
        method: "leader", "kmedoids" or "clarans". "auto" is the default rule, or kmedoids where there is a threshold
            or a number of clusters.
        clusters: Make exactly this many clusters.
        fit: Which cluster a thread joins in the leader algorithm: the "first" that is near enough, the "best", or
            the one for which two of "three" random members vote.
        start: The first medoids of kmedoids and clarans: those of "leader", or "random" ones.
        finish: Whether kmedoids ends with "swaps" of medoids. "none" is Park and Jun's method alone.
        numlocal: The number of local searches of clarans.
        maxneighbor: The failed swaps in a row that end a search of clarans. By default from 250 to 2,500, or 100 for
            the costs "dunn" and "silhouette".
        cost: What clarans improves: the sum of distances to the "medoids", "dunn" or "silhouette".
        baseline: An earlier run, given like `source`, to show whether a change helped.
        representatives: A path that ends in .prv, at which to write a Paraver trace with one thread of each cluster.
        format: "paraver", "otf2", "perf" or "table". By default the file's content decides.
        columns: Which column of a table has a role, as in `{"thread": "rank"}`.
        decimal: A table's decimal mark, "point" or "comma", where it is in doubt.
        encoding: The encoding of text files, such as "cp1251" or "shift_jis". By default UTF-8, UTF-16 and UTF-32 are
            recognised, and anything else is read as cp1252, with a warning.
        workers: A number of threads, or a Dask client. By default, the cores that this process may use.
        seed: The seed of all random numbers.

    Returns:
        The verdict, the clusters, where the run's time goes, and the evidence for them.
    """
    keywords = Keywords(analyze, locals())
    if isinstance(counters, str):
        counters = [counters]
    if not isinstance(reruns, list | tuple):
        reruns = [reruns]
    options = keywords.call(ClusterOptions, threshold=_threshold_option(threshold, reruns))
    metric = keywords.call(Metric)
    tolerated = parse_share(tolerance, "--tolerance")
    rng = generator(seed)
    _check_representatives(source, representatives)

    # The earlier run goes first, so that only one is in memory at a time.
    before = None
    if baseline is not None:
        before = _baseline(select(keywords.call(read, baseline), counters), tolerated, seed, workers)
    threads = select(keywords.call(read, source), counters)
    repeats = [_read_like(threads.run, rerun, keywords) for rerun in reruns]
    other_run = None if other is None else _read_like(threads.run, other, keywords)

    evidence = gather_evidence(threads, tolerated, rng, workers)
    clustering = cluster(threads, evidence, options, metric, repeats, rng)
    to_other = distances_to_other(threads, other_run, metric, rng)
    findings = explain(threads, evidence, clustering, tolerated)

    recorded = keywords.recorded(
        always=("tolerance", "distance"),
        counters=counters,
        # Without reruns, "auto" is the default and goes without saying.
        threshold=None if options.threshold == "auto" and not reruns else options.threshold,
        reruns=[run.origin for run in repeats],
        other=other_run and other_run.origin,
        baseline=before and before.run,
    )
    provenance = Provenance.of([threads.run.origin], seed, **recorded)
    warnings = gather_notices(findings, repeats, other_run)
    result = _result(findings, before, to_other, representatives, warnings, provenance, rng)
    _write_representatives(source, representatives, findings, encoding)
    return result


def _threshold_option(threshold: Quantity | None, reruns: Sequence[Any]) -> Quantity:
    if threshold is None:
        return "rerun" if reruns else "auto"
    if threshold == "rerun" and not reruns:
        raise UsageError("--threshold rerun needs another run of the same program. Give it with --rerun.")
    return threshold


def _read_like(run: Run, source: Any, keywords: Keywords) -> Run:
    """Read another run with the same kind of samples, whichever it would take by itself."""
    if run.sample_kind in ("bursts", "readings"):
        return keywords.call(read, source, samples=run.sample_kind)
    return keywords.call(read, source, samples=None)


def _baseline(threads: Threads, tolerance: float, seed: int, workers: Workers) -> Baseline:
    """An earlier run's verdict by the default rule, and where its time went."""
    evidence = gather_evidence(threads, tolerance, generator(seed), workers)
    labels = partition(evidence)
    return Baseline(
        run=threads.run.origin,
        verdict=verdict_of(labels, evidence.underpowered),
        threads=len(labels),
        clusters=int(labels.max()) + 1,
        time=split_time(threads.run),
    )


def _check_representatives(source: Any, target: PathLike | None) -> None:
    if target is None:
        return
    is_file = is_path(source) and not Path(source).is_dir()
    representatives.check(checked(source) if is_file else None, Path(target))


def _write_representatives(source: Any, target: PathLike | None, findings: Findings, encoding: str | None) -> None:
    if target is None:
        return
    kept = []
    for found in findings.clusters:
        kept += [found.medoid, *findings.run.streams.get(found.medoid, ())]
    representatives.write(Path(source), Path(target), kept, encoding)


def _result(
    findings: Findings,
    baseline: Baseline | None,
    to_other_program: Floats,
    medoids_trace: PathLike | None,
    warnings: tuple[Notice, ...],
    provenance: Provenance,
    rng: np.random.Generator,
) -> ThreadsResult:
    clustering = findings.clustering
    descriptions = [wording.description(findings, found) for found in findings.clusters]
    changes = changes_of(findings)
    return ThreadsResult(
        verdict=findings.verdict,
        summary=wording.summary(findings, changes, baseline),
        advice=advice(findings, medoids_trace),
        notes=notes(findings),
        warnings=warnings,
        provenance=provenance,
        counters=tuple(measure.name for measure in findings.threads.measures),
        sample_kind=findings.run.sample_kind,
        noun=findings.noun,
        numbering=findings.naming.numbering,
        distance=clustering.distance,
        method=clustering.method,
        threshold=clustering.threshold,
        silhouette=findings.validity.silhouette,
        dunn=findings.validity.dunn,
        time=findings.time,
        baseline=baseline,
        changes=changes,
        gradient=findings.gradient,
        clusters=frames.clusters(findings, descriptions),
        threads=frames.threads(findings),
        evidence=frames.evidence(findings),
        ecdfs=frames.ecdfs(findings),
        distances=clustering.matrix,
        compared=clustering.compared,
        spreads=frames.spreads(findings, to_other_program),
        quantiles=frames.quantiles(findings),
        correlations=frames.correlations(findings.run, rng),
    )
