"""The paper's first step: what the codecs cost on a node."""

import polars as pl

from hpcsift.compress.benchmark import notices, wording
from hpcsift.compress.benchmark.grid_timing import time_codecs
from hpcsift.compress.benchmark.link_timing import time_link, world
from hpcsift.compress.benchmark.result import BenchResult
from hpcsift.core.compute import workers as pool
from hpcsift.core.compute.seeds import generator
from hpcsift.core.keywords import Keywords
from hpcsift.core.result import Provenance


def bench(
    *, quick: bool = False, network: bool = False, workers: pool.Workers = None, seed: int = 0
) -> BenchResult | None:
    """Time every codec on this node, over five types, four sizes and five shares of zeros.

    Args:
        quick: Take seconds: time the smallest size, and let it stand for all.
        network: Time the link too. Every rank of an MPI job must then call this, with a rank on each of two nodes.
        workers: Accepted as in every analysis. The codecs are timed on one thread, so that no timing disturbs another.
        seed: The seed of the generated messages.

    Returns:
        The timings, which `simulate` takes as `metrics`. With `network`, every rank but rank 0 gets None.
    """
    keywords = Keywords(bench, locals())
    # A bad count or seed is refused before the long timings.
    pool.count(workers)
    generator(seed)

    link = None
    if network:
        link = time_link(world())
        if link is None:
            return None
    metrics = time_codecs(quick, seed)
    cases = pl.DataFrame(metrics.cases)
    return BenchResult(
        verdict="measured",
        summary=wording.summary(cases, link),
        advice=tuple(wording.advice(link)),
        warnings=tuple(notices.of_link(link)),
        provenance=Provenance.of((), seed, **keywords.recorded(always=("quick", "network"))),
        processor=metrics.processor,
        quick=quick,
        count_bytes_per_s=metrics.count_bytes_per_s,
        network=link,
        cases=cases,
    )
