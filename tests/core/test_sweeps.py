from hpcsift.core.sweeps import filled


def test_a_value_replaces_its_name_with_the_dollar_and_leaves_the_rest_to_the_shell():
    assert filled("{B} ${B}x ${HOME} {C} $B $${B}", {"B": "16"}) == "16 16x ${HOME} {C} $B $$16"
