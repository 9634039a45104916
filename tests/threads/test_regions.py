import numpy as np
import pytest

from hpcsift.threads.findings.timesplit import _outermost


@pytest.mark.parametrize(
    ("opens", "closes", "regions"),
    [
        ([1, 3, 5], [2, 3, 6], [(1, 2), (5, 6)]),
        ([1, 2], [2, 3], [(1, 2), (2, 3)]),
        ([3, 5], [2, 3], [(0, 2), (5, 9)]),
    ],
    ids=["one of no length", "back to back", "cut at both ends"],
)
def test_marks_at_the_same_moment_make_no_region_of_the_whole_run(opens, closes, regions):
    found = _outermost(np.array(opens, float), np.array(closes, float), elapsed_s=9.0)
    assert list(zip(*found, strict=True)) == regions
