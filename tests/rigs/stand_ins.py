"""Running the stand-ins of the kernels, which the tests otherwise leave out."""

import math
from contextlib import contextmanager

import pytest

from hpcsift.core.compute import kernel


@contextmanager
def stand_ins(alone=True):
    """However large the work is. With `alone`, calling a kernel fails the test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernel, "_ALLOWANCE_S", math.inf)
        patch.setattr(kernel, "_spent_s", 0)
        if alone:
            patch.setattr(kernel._Kernel, "compiled", property(lambda called: pytest.fail(f"{called.__name__} ran")))
        yield
