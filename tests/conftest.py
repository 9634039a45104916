import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from hpcsift.core.compute import kernel
from tests.rigs.programs import lacking

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
# Else the order of the tests would decide which of them reach the kernels. rigs/stand_ins.py brings them back.
kernel.retire_stand_ins()

DATA = Path(os.environ.get("HPCSIFT_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _refuse_a_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _refuse_a_skip((yield))


def _refuse_a_skip(report):
    """CI has every program, package and file, so a test that is skipped there has checked nothing."""
    if report.skipped and os.environ.get("HPCSIFT_REQUIRE_PROGRAMS"):
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped here: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def data():
    """Other people's real files, which are no part of the project."""
    if not DATA.is_dir():
        lacking("the real files are absent; HPCSIFT_DATA names their folder")
    return DATA


@pytest.fixture(scope="session")
def expected(data):
    return lambda analysis: json.loads((data / analysis / "expected.json").read_text())


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a file, and gives its path."""

    def save(content, name="input.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    from hpcsift.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The folder of `hpcsift demo`."""
    from hpcsift.demo import index

    folder = tmp_path_factory.mktemp("demo") / "out"
    index.write(folder, "svg", seed=0, workers=None)
    return folder
