"""`hpcsift compress DATA...`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hpcsift.cli import options
from hpcsift.cli.answering import answer, working
from hpcsift.core.keywords import Keywords


def analyze_command(
    data: list[Path],
    /,
    *,
    link: Annotated[str | None, Parameter(metavar="RATE")] = None,
    model: Annotated[str | None, Parameter(metavar="MODEL")] = None,
    load: Annotated[str | None, Parameter(metavar="SHARE")] = None,
    ranks_per_link: Annotated[int | None, Parameter(metavar="N")] = None,
    dtype: Annotated[str | None, Parameter(metavar="TYPE", group=options.INPUT)] = None,
    format: options.Format = None,
    common: options.Common = options.DEFAULTS,
) -> None:
    """When does compressing a message pay, and with what?

    Args:
        data: A recording, or arrays like those that the program sends: .npy, .npz, or raw bytes with --dtype.
        link: The speed of a node's link, such as 1Gb/s or 125MB/s.
        model: In place of --link, a cluster's TOML file or the name of a preset, such as cloud or infiniband.
        load: How much of the link other jobs ask for, such as 30%.
        ranks_per_link: The ranks that share a link. By default the model's count, else one, or as recorded. The ranks
            of a recording are spread over hosts, this many to each.
        dtype: The type of raw bytes, such as float64.
    """
    keywords = Keywords(analyze_command, locals())
    options.check_verbs("compress", ["record", "run", "bench", "model", "simulate"], data)
    with working(common, "hpcsift.compress", [*data, model]) as workers:
        from hpcsift.compress import analysis

        result = keywords.call(analysis.analyze, data, workers=workers, seed=common.seed)
        answer(result, common)
