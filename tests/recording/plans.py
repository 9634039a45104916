"""A plan that fits this machine."""

import os
from pathlib import Path

from tests.rigs import native


def plan_for(source, folder):
    """It puts the allocation on the source's line that is marked "the site" on the first node."""
    native.require_placing(folder)
    cpus = Path("/sys/devices/system/cpu")
    allowed_nodes = {node.name for cpu in os.sched_getaffinity(0) for node in cpus.glob(f"cpu{cpu}/node[0-9]*")}
    nodes = len(allowed_nodes) or 1
    return native.saved_plan(folder, native.rule(native.site(source, "the site"), [0]), nodes=nodes)
