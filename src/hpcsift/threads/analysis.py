"""Which threads behave alike?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hpcsift.core.compute.seeds import generator
from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import UsageError
from hpcsift.core.files.opening import PathLike, checked
from hpcsift.core.keywords import Keywords
from hpcsift.core.result import Provenance
from hpcsift.core.tables.sources import is_path
from hpcsift.core.units import Quantity, parse_share
from hpcsift.threads import representatives as cut
from hpcsift.threads.clustering import Method, cluster
from hpcsift.threads.counters import choose
from hpcsift.threads.distance.pairs import Metric, Threads
from hpcsift.threads.findings.baseline import baseline_of, compared
from hpcsift.threads.findings.describe import describe
from hpcsift.threads.measurements import Run
from hpcsift.threads.paper.two_runs import against_other
from hpcsift.threads.readers.request import SAMPLE_MEMORY
from hpcsift.threads.reading import read
from hpcsift.threads.result import ThreadsResult
from hpcsift.threads.rule.one_run import weigh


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
    counters = [counters] if isinstance(counters, str) else counters
    reruns = reruns if isinstance(reruns, list | tuple) else [reruns]
    threshold = ("rerun" if reruns else "auto") if threshold is None else threshold
    if threshold == "rerun" and not reruns:
        raise UsageError("--threshold rerun needs another run of the same program. Give it with --rerun.")
    how = keywords.call(Method, threshold=threshold)
    metric, forgiven, rng = Metric(distance, bins, workers), parse_share(tolerance, "--tolerance"), generator(seed)
    if representatives is not None:
        cut.check(checked(source) if is_path(source) and not Path(source).is_dir() else None, Path(representatives))
    # The earlier run goes first, so that only one is in memory at a time.
    before = None
    if baseline is not None:
        before = baseline_of(
            analyze(keywords.call(read, baseline), counters=counters, tolerance=tolerance, workers=workers, seed=seed)
        )

    run, measures, notices = choose(keywords.call(read, source), counters)
    threads = Threads(run, measures, np.arange(len(run.threads)))
    again = [_read_like(run, rerun, keywords) for rerun in reruns]
    stranger = None if other is None else _read_like(run, other, keywords)
    evidence = weigh(run, measures, forgiven, rng, workers)
    clustering = cluster(threads, evidence, how, metric, again, rng)
    foreign = against_other(threads, stranger, metric, rng) if stranger else np.empty(0)

    options = keywords.recorded(
        always=("tolerance", "distance"),
        counters=counters,
        threshold=None if threshold == "auto" else threshold,
        reruns=[rerun.origin for rerun in again],
        other=stranger and stranger.origin,
        baseline=before and before.run,
    )
    provenance = Provenance.of([run.origin], seed, **options)
    notices += [notice for one in (*again, stranger) if one for notice in one.notices]
    result = describe(threads, evidence, clustering, foreign, distance, forgiven, notices, provenance, rng)
    if before:
        result = replace(result, baseline=before, summary=result.summary + compared(before, result))
    if representatives is not None:
        cut.write(Path(source), Path(representatives), result.clusters["medoid"].to_list(), encoding)
        result = replace(
            result, advice=(*result.advice, f"Open `{representatives}` in Paraver: it holds only the medoids.")
        )
    return result


def _read_like(run: Run, source: Any, keywords: Keywords) -> Run:
    """Read another run with the same kind of samples, whichever it would take by itself."""
    if run.sample_kind in ("bursts", "readings"):
        return keywords.call(read, source, samples=run.sample_kind)
    return keywords.call(read, source, samples=None)
