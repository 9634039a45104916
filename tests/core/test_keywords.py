from hpcsift.core.keywords import Keywords


def analyze(source, *, bins=10, unit=None, method="auto", other=None, workers=None, seed=0):
    return Keywords(analyze, locals())


def read(source, *, unit="s", bins=3, strict=False):
    return source, unit, bins, strict


def test_a_function_gets_the_keywords_that_it_takes_and_its_own_default_for_none():
    assert analyze("a", bins=7, method="mean").call(read, "b") == ("b", "s", 7, False)


def test_a_value_can_be_replaced_or_given_by_place():
    keywords = analyze("a", unit="ms")
    assert keywords.call(read, "b", unit="us", strict=True) == ("b", "us", 10, True)
    assert keywords.call(lambda bins, unit: (bins, unit), 5) == (5, "ms")


def test_only_the_options_that_were_changed_or_are_always_wanted_are_recorded():
    keywords = analyze("a", bins=7, other=[1.0, 2.0], workers=4, seed=3)
    assert keywords.recorded(always=["method"], other="run2") == {"bins": 7, "method": "auto", "other": "run2"}


def test_a_bound_function_holds_only_the_keywords_that_it_takes():
    bound = analyze("a", unit="ms", workers=object()).bind(read)
    assert bound.keywords == {"unit": "ms", "bins": 10}
    assert bound("b", bins=2) == ("b", "ms", 2, False)
