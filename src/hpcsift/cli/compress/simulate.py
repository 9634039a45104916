"""`hpcsift compress simulate --model MODEL`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hpcsift.cli import options
from hpcsift.cli.answering import answer, working
from hpcsift.core.keywords import Keywords


def simulate_command(
    *,
    model: Annotated[str, Parameter(metavar="MODEL")],
    metrics: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    workload: Annotated[str, Parameter(metavar="NAME")] = "finite-element",
    ranks: Annotated[str | None, Parameter(metavar="N,N")] = None,
    load: Annotated[str | None, Parameter(metavar="SHARE")] = None,
    ranks_per_link: Annotated[int | None, Parameter(metavar="N")] = None,
    common: options.Common = options.DEFAULTS,
) -> None:
    """Simulate a workload on a cluster at every network load, with and without compression.

    With -o it also writes heuristics.json, the best codec for each load, type, size and redundancy.

    Args:
        model: A file from `hpcsift compress model`, or a preset: paper1, paper2, cloud or infiniband.
        metrics: The metrics.json of `hpcsift compress bench`, or its folder. By default, a quick timing here.
        workload: finite-element, halo, all-to-all, or the folder of a recording.
        ranks: The process counts, such as 4,8,16. By default, doublings from two nodes on.
        load: The load that the verdict is about, such as 30%. By default none.
        ranks_per_link: Processes on a node, in place of the model's.
    """
    keywords = Keywords(simulate_command, locals())
    with working(common, "hpcsift.compress.simulate", [model, metrics, workload]) as workers:
        from hpcsift.compress.simulation import analysis

        result = keywords.call(analysis.simulate, workers=workers, seed=common.seed)
        answer(result, common)
