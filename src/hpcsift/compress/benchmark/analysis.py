"""The paper's first step: what the codecs cost on a node."""

import polars as pl

from hpcsift.compress.benchmark import view
from hpcsift.compress.benchmark.grid_timing import time_codecs
from hpcsift.compress.benchmark.link_timing import time_link, world
from hpcsift.compress.benchmark.metrics import MeasuredLink
from hpcsift.compress.benchmark.result import BenchResult
from hpcsift.core.compute import workers as pool
from hpcsift.core.compute.seeds import generator
from hpcsift.core.errors import Notice
from hpcsift.core.keywords import Keywords
from hpcsift.core.result import Provenance


def bench(
    *, quick: bool = False, network: bool = False, workers: pool.Workers = None, seed: int = 0
) -> BenchResult | None:
    """Time the codecs over the paper's grid. The keywords are the flags of `hpcsift compress bench`.

    With `network`, every rank of an MPI job calls this, the link is timed first, and all but rank 0 get None.
    """
    keywords = Keywords(bench, locals())
    pool.count(workers)
    generator(seed)
    link = time_link(world()) if network else None
    if network and link is None:
        return None
    metrics = time_codecs(quick, seed)
    cases = pl.DataFrame(metrics.cases)
    return BenchResult(
        verdict="measured",
        summary=view.summary(cases, link),
        advice=tuple(view.advice(link)),
        warnings=tuple(_notices(link)),
        provenance=Provenance.of((), seed, **keywords.recorded(always=("quick", "network"))),
        processor=metrics.processor,
        quick=quick,
        count_bytes_per_s=metrics.count_bytes_per_s,
        network=link,
        cases=cases,
    )


def _notices(link: MeasuredLink | None) -> list[Notice]:
    if link is None or link.hosts[0] != link.hosts[1]:
        return []
    message = f"all ranks ran on {link.hosts[0]}, so the link may be its memory. Start one rank on each of two nodes."
    return [Notice("one_host", message)]
