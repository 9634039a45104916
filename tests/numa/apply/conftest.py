import os

import pytest

from tests.rigs.native import call, require_placing
from tests.rigs.programs import program


@pytest.fixture(scope="session")
def one_node(tmp_path_factory):
    """The start of a command that runs on one node of this machine, so that a plan for one node fits."""
    require_placing(tmp_path_factory.mktemp("probe"))
    return [program("taskset"), "-c", min(os.sched_getaffinity(0))]


@pytest.fixture(scope="session")
def run(one_node):
    """`numa run` there."""

    def run_on_one_node(plan, *arguments, **variables):
        return call(*one_node, program("hpcsift"), "numa", "run", plan, *arguments, **variables)

    return run_on_one_node
