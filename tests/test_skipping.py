"""What a user's machine may lack, CI must have."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

LACKING = """
import pytest
from tests.rigs.programs import program

def test_data(data): ...
def test_program(): program("no-such-program")
def test_package(): pytest.importorskip("no_such_package")
"""


@pytest.mark.parametrize(("required", "outcome"), [("", "3 skipped"), ("1", "2 failed, 1 error")])
def test_a_test_that_lacks_something_is_skipped_for_a_user_and_fails_in_ci(saved, tmp_path, required, outcome):
    variables = {"HPCSIFT_REQUIRE_PROGRAMS": required, "HPCSIFT_DATA": str(tmp_path / "absent")}
    ran = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "-p",
            "no:cacheprovider",
            "-p",
            "tests.conftest",
            saved(LACKING, "test_lacking.py"),
        ],
        cwd=Path(__file__).parents[1],
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert ran.stdout.splitlines()[-1].startswith(outcome), ran.stdout
