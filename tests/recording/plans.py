"""A plan that fits this machine."""

from pathlib import Path

from tests.rigs import native


def plan_for(source, folder):
    """It puts the allocation on the source's line that is marked "the site" on the first node."""
    nodes = len(list(Path("/sys/devices/system/node").glob("node[0-9]*"))) or 1
    return native.saved_plan(folder, native.rule(native.site(source, "the site"), [0]), nodes=nodes)
