"""Placing programs that use signals, unwinding and plug-ins."""

import shutil
from pathlib import Path

import pytest

from hpcsift import numa as analysis
from hpcsift.numa.apply.launching import export
from hpcsift.numa.apply.placement import mapped
from hpcsift.numa.record.recorder import record
from tests.rigs.native import (
    WITHIN_A_MINUTE,
    accesses_to,
    build,
    call,
    checked,
    plan_of,
    rule,
    saved_plan,
    site,
    succeeded,
)
from tests.rigs.programs import program

PROGRAMS = Path(__file__).parent / "programs"
AWKWARD = PROGRAMS.parents[1] / "record" / "programs" / "awkward.c"
RESULT = site(AWKWARD, "site: result")
IN_PLUG_IN = site(PROGRAMS / "plug_in.c", "aligned_alloc")


@pytest.fixture(scope="module")
def placed(tmp_path_factory):
    """The command that runs awkward.c placed."""
    folder = tmp_path_factory.mktemp("awkward")
    awkward = build(AWKWARD, folder / "awkward")
    plan = plan_of(*(rule(site(AWKWARD, f"site: {name}"), [0]) for name in ("result", "churn", "map")))
    return [export(mapped(plan, [str(awkward)]).text, folder / "placed"), awkward]


@pytest.mark.parametrize("scene", ["jump", "cancel", "fork in handler", "register frames", "inherit masks"])
def test_the_program_ends_and_its_later_allocations_are_placed(one_node, placed, scene):
    done = call(*WITHIN_A_MINUTE, *one_node, *placed, scene, HPCSIFT_PLACE_CHECK=1)
    assert (done.returncode, done.stdout) == (0, "done\n")
    assert checked(done)[RESULT] == (1, 1)


def other_library(folder, padded=False):
    """The same code under another name, so that it has other sites and another build id. It never calls a hook.

    If `padded`, the hooks are linked in all the same, so that it fills the place of a plug-in that has them.
    """
    source = shutil.copy(PROGRAMS / "plug_in.c", folder / "other.c")
    compiled = build(source, folder / "other.o", "-c", "-fPIC")
    linker = [program("hpcsift"), "numa", "cc"] if padded else [program("gcc")]
    succeeded(call(*linker, "-shared", compiled, "-o", folder / "other.so"))
    return folder / "other.so"


@pytest.mark.parametrize("moves", [False, True], ids=["same address", "other address"])
def test_a_plug_in_is_placed_and_checked_each_time_it_is_loaded(run, tmp_path, moves):
    host = build(PROGRAMS / "reload.c", tmp_path / "reload", "-ldl")
    plug_in = build(PROGRAMS / "plug_in.c", tmp_path / "plug_in.so", "-shared", "-fPIC")
    # The shell keeps the other library from being searched for sites.
    script = f"{host} {plug_in} {other_library(tmp_path)}" if moves else f"{host} {plug_in}"
    plan = saved_plan(tmp_path, rule(IN_PLUG_IN, [0]), rule("in_plug_in", [0]))
    done = run(plan, "--check", "--program", plug_in, "--", "sh", "-c", script)
    assert checked(done) == {IN_PLUG_IN: (1024, 1024), "in_plug_in": (64, 64)}


def test_a_library_that_takes_an_unloaded_ones_place_does_not_get_its_sites(tmp_path):
    host = build(PROGRAMS / "reload.c", tmp_path / "reload", "-ldl", hooks=True)
    plug_in = build(PROGRAMS / "plug_in.c", tmp_path / "plug_in.so", "-shared", "-fPIC", hooks=True)
    record([str(host), str(plug_in), str(other_library(tmp_path, padded=True))], tmp_path / "trace")
    assert accesses_to(IN_PLUG_IN, tmp_path / "trace") == [1024]
    large = analysis.read(tmp_path / "trace").allocations.filter(size=256 * 4096)
    assert set(large["site"]) == {IN_PLUG_IN, site(PROGRAMS / "reload.c", "    use();")}
