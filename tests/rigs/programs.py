"""System programs that some tests need."""

import os
import shutil
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(sys.executable).parent


def program(name):
    """Its path. Where it is missing a user's test is skipped, and CI's fails."""
    if path := shutil.which(name, path=f"{SCRIPTS}{os.pathsep}{os.environ.get('PATH', '')}"):
        return path
    if os.environ.get("HPCSIFT_REQUIRE_PROGRAMS"):
        pytest.fail(f"{name} is not installed")
    pytest.skip(f"{name} is not installed")
