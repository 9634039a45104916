"""`hpcsift compress bench`."""

from dataclasses import replace
from typing import Annotated

from cyclopts import Parameter

from hpcsift.cli import options
from hpcsift.cli.answering import answer, working
from hpcsift.core.compute import libraries
from hpcsift.core.errors import Error
from hpcsift.core.files.output import check_destination

_KIND = "hpcsift.compress.bench"


def bench(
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
    if not network:
        _run(quick, network, common)
        return 0
    libraries.prepare(common.workers)
    from hpcsift.compress.benchmark.link_timing import wait_for_all, world

    comm = world()
    first = comm.Get_rank() == 0
    # Rank 0 alone writes and speaks. The others must learn of its refusal, or they would wait for it for ever.
    refusal = None
    try:
        if first and common.output is not None:
            check_destination(common.output, _KIND)
    except Error as error:
        refusal = error
    if comm.bcast(refusal is not None):
        if refusal:
            raise refusal
        return 1
    try:
        _run(quick, network, common if first else replace(common, output=None, quiet=True))
    finally:
        wait_for_all(comm)
    return 0


def _run(quick: bool, network: bool, common: options.Common) -> None:
    # Timings must be this node's, so no scheduler has a part in them.
    with working(replace(common, scheduler=None), _KIND):
        from hpcsift.compress.benchmark.analysis import bench

        if result := bench(quick=quick, network=network, workers=common.workers, seed=common.seed):
            answer(result, common)
