"""The warnings of `power compare`."""

from hpcsift.core.errors import Notice
from hpcsift.power.comparison.measurements import Runs


def warnings(measured: Runs) -> tuple[Notice, ...]:
    """Those from reading the runs, each once, and then the comparison's own."""
    found = list(dict.fromkeys(measured.notices))
    if len(set(measured.coverages)) > 1:
        message = "the runs' totals cover different parts of the machine, so they compare badly."
        found.append(Notice("unlike_totals", message))
    return tuple(found)
