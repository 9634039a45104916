"""A wrapper such as `xmalloc` has a site for each line that calls it, when recorded and when placed."""

from pathlib import Path

import polars as pl
import pytest

from hpcsift import numa as analysis
from hpcsift.numa.apply.launching import export
from hpcsift.numa.apply.placement import mapped
from hpcsift.numa.record.recorder import record
from hpcsift.numa.record.sites import chain_of, shortest_chains
from tests.rigs.native import build, call, checked, plan_of, rule, saved_plan, site, succeeded

PROGRAMS = Path(__file__).parent / "programs"
CALLERS = PROGRAMS / "callers.cpp"


def inside(wrapper):
    return site(CALLERS, f"// in {wrapper}")


def called(array, *wrappers):
    return " from ".join([*map(inside, wrappers), site(CALLERS, f'"{array}"')])


# Each array's name, as the program prints it, and its site.
SITES = {
    "template a": called("template a", "template"),
    "template b": called("template b", "template"),
    "jumping a": called("jumping a", "jumping"),
    "jumping b": called("jumping b", "jumping"),
    "checked a": called("checked a", "checked"),
    "doubles a": called("doubles a", "checked", "doubles"),
    "doubles b": called("doubles b", "checked", "doubles"),
    "parameter a": called("parameter a", "parameter"),
    "parameter b": called("parameter b", "parameter"),
    "constructor a": called("constructor a", "constructor"),
    "constructor b": called("constructor b", "constructor"),
    "once": inside("once"),
    "temporary": inside("temporary"),
    "recursive": inside("recursive"),
}


def large_sites(program, folder):
    assert record([str(program)], folder).code == 0
    return set(analysis.read(folder).allocations.filter(pl.col("size") >= 64 * 4096)["site"])


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_each_caller_of_a_wrapper_is_a_site_and_other_lines_keep_their_names(tmp_path, flags):
    hooked = build(CALLERS, tmp_path / "hooked", flags, hooks=True)
    assert large_sites(hooked, tmp_path / "trace") == set(SITES.values())


@pytest.fixture(scope="module", params=["-O0", "-O2", "-O3 -flto", "-O2 -fno-inline -gdwarf-4"])
def bound_by(request, tmp_path_factory, one_node):
    """For a build: the arrays that the kernel has a policy for, under a plan with rules for these sites."""
    folder = tmp_path_factory.mktemp("callers")
    plain = build(CALLERS, folder / "plain", *request.param.split())

    def place(*sites):
        placement = mapped(plan_of(*(rule(name, [0]) for name in sites)), [str(plain)])
        done = succeeded(call(*one_node, export(placement.text, folder / "placed"), plain))
        assert (placement.warnings, done.stderr) == ([], "")
        return set(done.stdout.splitlines())

    return place


@pytest.mark.parametrize("ending", [" a", " b"])
def test_a_rule_for_one_caller_binds_its_array_and_no_other(bound_by, ending):
    arrays = {array for array in SITES if array.endswith(ending)}
    assert bound_by(*(SITES[array] for array in arrays)) == arrays


def test_a_rule_for_the_wrappers_own_line_binds_the_arrays_of_all_callers(bound_by):
    """Plans that were learned before callers were told apart have such rules."""
    wrappers = ["template", "jumping", "checked", "parameter", "constructor", "once", "temporary", "recursive"]
    assert bound_by(*map(inside, wrappers)) == set(SITES)


def test_a_callers_rule_comes_before_the_wrappers(run, tmp_path):
    plain = build(CALLERS, tmp_path / "plain")
    plan = saved_plan(tmp_path, rule(inside("checked"), [0]), rule(SITES["doubles b"], [0]))
    pages = {name: total for name, (total, _) in checked(run(plan, "--check", "--", plain)).items()}
    assert pages == {inside("checked"): 128, SITES["doubles b"]: 64}


def test_a_fortran_subroutine_that_allocates_its_argument_is_a_wrapper(run, tmp_path):
    source = PROGRAMS / "callers.f90"
    first, second = (f"{site(source, '! in make')} from {site(source, f'make({name}')}" for name in ("first", "second"))
    # GCC warns in error of the bounds of an array that is not yet allocated.
    flags = ["-Wno-uninitialized", "-Wno-maybe-uninitialized"]
    assert large_sites(build(source, tmp_path / "hooked", *flags, hooks=True), tmp_path / "trace") == {first, second}
    plain = build(source, tmp_path / "plain", *flags)
    assert checked(run(saved_plan(tmp_path, rule(second, [0])), "--check", "--", plain)) == {second: (128, 128)}


def test_no_site_is_the_start_of_another():
    """A thread's first function has no caller of the user's, and the main thread may call it too."""
    chains = [("a:1",), ("a:1", "b:1"), ("a:1", "b:2")]
    assert set(shortest_chains(chains).values()) == {("a:1",)}


@pytest.mark.parametrize(
    ("name", "chain"),
    [
        ("a.c:1 from b.c:2", ("a.c:1", "b.c:2")),
        ("taken from x.c:3", ("taken from x.c:3",)),
        ("v2 from x.c:3", ("v2 from x.c:3",)),
        ("grids::global", ()),
    ],
)
def test_a_sites_name_gives_its_lines(name, chain):
    assert chain_of(name) == chain
