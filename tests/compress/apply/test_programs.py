"""Programs in other languages than C, other tools, and a real application."""

import sys
from pathlib import Path

import pytest

from tests.compress.apply.trials import NO_OPTION, PROGRAMS, STATED_LINK
from tests.compress.record import jobs
from tests.rigs.programs import program

TOOL = Path(jobs.__file__).with_name("tool.c")
STEPS = 4


@pytest.mark.parametrize("mpi", ["openmpi", "mpich4"])
@pytest.mark.parametrize("binding", ["MPIF_H", "USE_MPI", "USE_MPI_F08"])
def test_each_fortran_binding_has_all_its_messages_coded(trials_for, mpi, binding):
    program("gfortran")
    trials = trials_for(mpi)
    # Without a module, one routine is called with buffers of several types.
    built = trials.build("bindings.F90", f"-D{binding}", "-fallow-argument-mismatch", compiler="mpif90")
    assert trials.compressed(built).stats["coded_messages"] == 2 * 7 * STEPS


@pytest.mark.parametrize(("mpi", "library"), [("openmpi", {"MPI4PY_LIBMPI": "libmpi.so.40"}), ("mpich5", {})])
@pytest.mark.parametrize("kind", ["buffers", "pickles"])
def test_mpi4py_has_all_its_messages_coded(trials_for, mpi, library, kind):
    pytest.importorskip("mpi4py")
    command = [sys.executable, PROGRAMS / "with_mpi4py.py", kind]
    outcome = trials_for(mpi).compressed(*command, MPI4PY_RC_THREAD_LEVEL="serialized", **library)
    assert outcome.stats["coded_messages"] == 2 * 5 * STEPS


@pytest.mark.parametrize("is_preloaded", [False, True], ids=["linked", "preloaded"])
def test_another_tool_sees_the_programs_calls_and_has_its_own_coded(trials, tmp_path, is_preloaded):
    if is_preloaded:
        tool = jobs.build(TOOL, tmp_path / "tool.so", "-shared", "-fPIC", mpi=trials.mpi)
        # The launcher is spared the tool, which the rank's shell puts before the layer.
        command = ["sh", "-c", f'LD_PRELOAD="{tool}:$LD_PRELOAD" exec "$0"', trials.build("swapping.c")]
    else:
        command = [trials.build("swapping.c", str(TOOL))]
    outcome = trials.compressed(*command)
    assert outcome.printed == "the tool saw 3\n" * 2
    assert outcome.stats["coded_messages"] == 2 * 5


@pytest.mark.parametrize(("ranks", "options", "rate"), [(4, STATED_LINK, None), (2, NO_OPTION, "20Mb/s")])
def test_lammps_ends_in_the_same_state_bit_for_bit(trials_for, tmp_path, ranks, options, rate):
    trials = trials_for("openmpi")
    lammps = [program("lmp"), "-in", PROGRAMS / "in.liquid", "-log", "none", "-var", "final"]
    trials.plain(*lammps, tmp_path / "plain", ranks=ranks, OMP_NUM_THREADS="1")
    trials.compressed(*lammps, tmp_path / "coded", ranks=ranks, options=options, rate=rate, OMP_NUM_THREADS="1")
    assert (tmp_path / "coded").read_bytes() == (tmp_path / "plain").read_bytes()
