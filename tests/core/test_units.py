import pytest

from hpcsift import Error
from hpcsift.core import units, words


@pytest.mark.parametrize(
    ("parse", "typed", "value"),
    [
        (units.parse_rate, "1Gb/s", 1e9),
        (units.parse_rate, "10Gbit", 1e10),
        (units.parse_rate, "125MB/s", 1e9),
        (units.parse_size, "64KiB", 65536),
        (units.parse_size, "2MB", 2e6),
        (units.parse_duration, "5ms", 0.005),
        (units.parse_duration, "2 min", 120),
        (units.parse_share, "30%", 0.3),
        (units.parse_frequency, "50mHz", 0.05),
    ],
)
def test_quantities_are_read_as_people_type_them(parse, typed, value):
    assert parse(typed, "--flag") == pytest.approx(value)


@pytest.mark.parametrize(
    ("parse", "typed"),
    [(units.parse_rate, "100"), (units.parse_share, "5"), (units.parse_duration, "-1s"), (units.parse_duration, "5W")],
)
def test_an_unclear_quantity_names_its_flag(parse, typed):
    with pytest.raises(Error, match="--flag cannot be"):
        parse(typed, "--flag")


def test_numbers_are_written_as_in_a_sentence():
    assert [words.si(198879, "J"), words.si(0.99996, "s"), words.si(4000, "s")] == ["199 kJ", "1 s", "4,000 s"]
    assert [words.percent(share) for share in (0, 0.0001, 0.042, 0.72)] == ["0%", "<0.1%", "4.2%", "72%"]
    assert words.listing(list("abcde"), 3) == "a, b and 3 more"
