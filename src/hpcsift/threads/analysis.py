"""Which threads behave alike?"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hpcsift.core.compute.seeds import generator
from hpcsift.core.result import Provenance
from hpcsift.core.units import Quantity, parse_share
from hpcsift.threads.counters import choose
from hpcsift.threads.describe import describe
from hpcsift.threads.one_run import weigh
from hpcsift.threads.partition import by_size, partition
from hpcsift.threads.reading import read
from hpcsift.threads.result import ThreadsResult
from hpcsift.threads.validity import joint_distances, threads_to_compare


def analyze(
    source: Any,
    *,
    counters: Sequence[str] = (),
    samples: str | None = None,
    tolerance: Quantity = "5%",
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    decimal: str | None = None,
    workers: int | None = None,
    seed: int = 0,
) -> ThreadsResult:
    """Cluster the threads of a run, given as for `read`. The keywords are the flags of `hpcsift threads`."""
    counters = [counters] if isinstance(counters, str) else counters
    forgiven, rng = parse_share(tolerance, "--tolerance"), generator(seed)
    reading: dict[str, Any] = {"samples": samples, "format": format, "columns": columns, "decimal": decimal}
    run, measures, notices = choose(read(source, workers=workers, **reading), counters)
    evidence = weigh(run, measures, forgiven, rng, workers)
    labels = by_size(partition(evidence.views)) if evidence.differs else np.zeros(len(run.threads), np.int64)
    compared = threads_to_compare(run, labels, rng)
    matrix = joint_distances(run, measures, compared, "ks", workers)
    provenance = Provenance.of([run.origin], seed, counters=counters, tolerance=tolerance, **reading)
    return describe(run, measures, evidence, labels, compared, matrix, forgiven, notices, provenance)
