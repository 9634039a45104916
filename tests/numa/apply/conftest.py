import os
from pathlib import Path

import pytest

from tests.rigs.native import build, call, succeeded
from tests.rigs.programs import lacking, program


@pytest.fixture(scope="session")
def one_node(tmp_path_factory):
    """The start of a command that runs on one node of this machine, so that a plan for one node fits.

    Whether the system can place pages is asked of the kernel, so that no fault of the shim's can cause a skip.
    """
    probe = build(Path(__file__).parent / "programs" / "probe.c", tmp_path_factory.mktemp("probe") / "probe")
    refusals = succeeded(call(probe)).stderr
    if refusals:
        lacking(f"this system cannot place pages: {refusals}")
    return [program("taskset"), "-c", min(os.sched_getaffinity(0))]


@pytest.fixture(scope="session")
def run(one_node):
    """`numa run` there."""

    def run_on_one_node(plan, *arguments, **variables):
        return call(*one_node, program("hpcsift"), "numa", "run", plan, *arguments, **variables)

    return run_on_one_node
