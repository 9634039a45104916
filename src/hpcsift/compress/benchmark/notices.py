"""What limits the answer of `compress bench`."""

from collections.abc import Iterator

from hpcsift.compress.benchmark.metrics import MeasuredLink
from hpcsift.core.errors import Notice


def of_link(link: MeasuredLink | None) -> Iterator[Notice]:
    if link is None:
        return
    host, other_host = link.hosts
    if host == other_host:
        message = f"all ranks ran on {host}, so the link may be its memory. Start one rank on each of two nodes."
        yield Notice("one_host", message)
