import pytest

from hpcsift.threads.findings.ranges import as_ranges


@pytest.mark.parametrize(
    ("names", "ranges"),
    [
        (["1.5.1", "1.6.1", "1.7.1", "1.9.1"], ["1.5.1-1.7.1", "1.9.1"]),
        (["1.1.1", "1.1.2", "1.2.2"], ["1.1.1-1.1.2", "1.2.2"]),
        (["app-9", "app-10"], ["app-9 to app-10"]),
        (["cpu", "cpu1", "gpu1", "gpu0"], ["cpu", "cpu1", "gpu1", "gpu0"]),
    ],
    ids=["a gap", "another number counts", "names with a dash", "nothing counts up"],
)
def test_names_in_which_one_number_counts_up_become_a_range(names, ranges):
    assert as_ranges(names) == ranges
