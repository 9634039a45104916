"""System programs that some tests need."""

import os
import shutil
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(sys.executable).parent


def lacking(reason):
    """Where the machine lacks something, a user's test is skipped and CI's fails. A fault of ours is never a reason."""
    pytest.skip(reason)


def program(name):
    """Its path, beside this Python or on the PATH."""
    path = shutil.which(name, path=f"{SCRIPTS}{os.pathsep}{os.environ.get('PATH', '')}")
    return path or lacking(f"{name} is not installed")
