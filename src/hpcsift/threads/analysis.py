"""Which threads behave alike?"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from hpcsift.core.compute.seeds import generator
from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import UsageError
from hpcsift.core.files.opening import PathLike, checked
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
    workers: Workers = None,
    seed: int = 0,
) -> ThreadsResult:
    """Cluster the threads of a run, given as for `read`. The keywords are the flags of `hpcsift threads`."""
    counters = [counters] if isinstance(counters, str) else counters
    reruns = reruns if isinstance(reruns, list | tuple) else [reruns]
    threshold = ("rerun" if reruns else "auto") if threshold is None else threshold
    if threshold == "rerun" and not reruns:
        raise UsageError("--threshold rerun needs another run of the same program. Give it with --rerun.")
    how = Method(threshold, method, clusters, fit, start, finish, numlocal, maxneighbor, cost)
    metric, forgiven, rng = Metric(distance, bins, workers), parse_share(tolerance, "--tolerance"), generator(seed)
    if representatives is not None:
        cut.check(checked(source) if is_path(source) and not Path(source).is_dir() else None, Path(representatives))
    reading: dict[str, Any] = {"samples": samples, "format": format, "columns": columns, "decimal": decimal}
    reading |= {} if sample_memory == SAMPLE_MEMORY else {"sample_memory": sample_memory}
    # The earlier run goes first, so that only one is in memory at a time.
    same: dict[str, Any] = {"counters": counters, "tolerance": tolerance, "workers": workers, "seed": seed, **reading}
    before = None if baseline is None else baseline_of(analyze(baseline, **same))

    run, measures, notices = choose(read(source, workers=workers, **reading), counters)
    threads = Threads(run, measures, np.arange(len(run.threads)))
    again = [_read_like(run, one, reading, workers) for one in reruns]
    stranger = None if other is None else _read_like(run, other, reading, workers)
    evidence = weigh(run, measures, forgiven, rng, workers)
    clustering = cluster(threads, evidence, how, metric, again, rng)
    foreign = against_other(threads, stranger, metric, rng) if stranger else np.empty(0)

    options = {name: value for name, value in asdict(how).items() if value != getattr(Method, name)}
    options |= {"distance": distance, "bins": bins, "reruns": [one.origin for one in again]}
    options |= {
        "other": stranger and stranger.origin,
        "baseline": before and before.run,
        "representatives": representatives,
    }
    provenance = Provenance.of([run.origin], seed, counters=counters, tolerance=tolerance, **options, **reading)
    notices += [notice for one in (*again, stranger) if one for notice in one.notices]
    result = describe(threads, evidence, clustering, foreign, distance, forgiven, notices, provenance, rng)
    if before:
        result = replace(result, baseline=before, summary=result.summary + compared(before, result))
    if representatives is not None:
        cut.write(Path(source), Path(representatives), result.clusters["medoid"].to_list())
        result = replace(
            result, advice=(*result.advice, f"Open `{representatives}` in Paraver: it holds only the medoids.")
        )
    return result


def _read_like(run: Run, source: Any, reading: dict[str, Any], workers: Workers) -> Run:
    """With the same kind of samples, whichever it would take by itself."""
    kind = run.sample_kind if run.sample_kind in ("bursts", "readings") else None
    options: dict[str, Any] = {**reading, "samples": kind}
    return read(source, workers=workers, **options)
