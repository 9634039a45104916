"""`hpcsift compress DATA...`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hpcsift.cli import options
from hpcsift.cli.answering import answer, working


def analyze(
    data: list[Path],
    /,
    *,
    link: Annotated[str, Parameter(metavar="RATE")],
    dtype: Annotated[str | None, Parameter(metavar="TYPE", group=options.INPUT)] = None,
    format: options.Format = None,
    common: options.Common = options.DEFAULTS,
) -> None:
    """When does compressing a message pay, and with what?

    Args:
        data: Arrays like those that the program sends, as .npy or .npz files, or as raw bytes with --dtype.
        link: The speed that one rank gets, such as 1Gb/s or 125MB/s.
        dtype: The type of raw bytes, such as float64.
    """
    with working(common, "hpcsift.compress", data):
        from hpcsift.compress import analyze

        answer(analyze(data, link=link, dtype=dtype, format=format, workers=common.workers, seed=common.seed), common)
