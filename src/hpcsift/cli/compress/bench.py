"""`hpcsift compress bench`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from hpcsift.cli import options
from hpcsift.cli.answering import answer, working
from hpcsift.core.compute import libraries
from hpcsift.core.errors import Error
from hpcsift.core.files.output import check_destination
from hpcsift.core.keywords import Keywords

_KIND = "hpcsift.compress.bench"


def bench_command(
    *,
    quick: Annotated[bool, Parameter(show_default=False)] = False,
    network: Annotated[bool, Parameter(show_default=False)] = False,
    common: options.Common = options.DEFAULTS,
) -> int:
    """Time every codec on this node, over five types, four sizes and five shares of zeros.

    With -o it writes metrics.json, which `hpcsift compress simulate` reads on any machine.

    Args:
        quick: Take seconds: time the smallest size, and let it stand for all.
        network: Time the link too. Start it with mpiexec, with one rank on each of two nodes.
    """
    keywords = Keywords(bench_command, locals())
    if not network:
        _run(keywords, common)
        return 0

    libraries.prepare(common.workers)
    from hpcsift.compress.benchmark.link_timing import wait_for_all, world

    comm = world()
    # Rank 0 alone writes and speaks.
    if comm.Get_rank() != 0:
        common = replace(common, output=None, quiet=True)
    if not _all_may_start(comm, common.output):
        return 1
    try:
        _run(keywords, common)
    finally:
        wait_for_all(comm)
    return 0


def _all_may_start(comm: Any, output: Path | None) -> bool:
    """Rank 0 raises if its folder is refused. The others must learn of that, or they would wait for it for ever."""
    try:
        if output is not None:
            check_destination(output, _KIND)
    except Error:
        comm.bcast(False)
        raise
    return bool(comm.bcast(True))


def _run(keywords: Keywords, common: options.Common) -> None:
    # Timings must be this node's, so no scheduler has a part in them.
    with working(replace(common, scheduler=None), _KIND):
        from hpcsift.compress.benchmark import analysis, wording

        result = keywords.call(analysis.bench, workers=common.workers, seed=common.seed)
        if result is not None:
            advice = tuple(wording.advice(result.network, common.output))
            answer(replace(result, advice=advice), common)
