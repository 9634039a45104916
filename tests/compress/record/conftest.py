import sys
from pathlib import Path

import pytest

from tests.compress.record import jobs


@pytest.fixture(scope="session")
def exchange(tmp_path_factory):
    """The recording of exchange.py, and what it printed."""
    folder = tmp_path_factory.mktemp("exchange") / "recording"
    return folder, jobs.record(folder, *jobs.launch(2, sys.executable, Path(__file__).with_name("exchange.py"))).stdout
