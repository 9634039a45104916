import numpy as np
import pytest

from hpcsift.core.compute.bits import bytes_between, load_word
from hpcsift.core.compute.kernel import kernel
from tests.fuzz import checked_bits

TEXT = np.random.default_rng(0).integers(0, 256, 100, dtype=np.uint8)


@kernel
def both(text, at):
    return load_word(text, at + 56), bytes_between(text, at, 48, 157)


def test_the_twins_agree_with_the_intrinsics_up_to_the_last_byte():
    for at in (0, 3, 36):
        twins = checked_bits.load_word.py_func(TEXT, at + 56), checked_bits.bytes_between.py_func(TEXT, at, 48, 157)
        assert both(TEXT, at) == twins


@pytest.mark.parametrize("at", [-1, 93])
def test_a_read_outside_the_array_is_caught(at):
    with pytest.raises(IndexError):
        checked_bits.load_word.py_func(TEXT, at)
