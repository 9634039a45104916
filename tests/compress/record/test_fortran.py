from pathlib import Path

import pytest

from hpcsift.compress.record.recording import read
from tests.compress.record import jobs
from tests.compress.record.counts import by_place, place_of, samples_at, sent, worked_by_hand
from tests.compress.record.jobs import DEBIAN_MPICH, OPEN_MPI
from tests.rigs.programs import program

SOURCE = Path(__file__).with_name("bindings.F90")


def built(folder, binding, mpi):
    program("gfortran")
    # Without a module, one routine is called with buffers of several types.
    flags = [f"-D{binding}", "-fallow-argument-mismatch"]
    return jobs.build(SOURCE, folder / "job", *flags, mpi=mpi, compiler="mpif90")


@pytest.mark.parametrize("mpi", [OPEN_MPI, DEBIAN_MPICH])
@pytest.mark.parametrize("binding", ["MPIF_H", "USE_MPI", "USE_MPI_F08"])
def test_each_binding_is_counted_exactly_at_the_programs_own_lines(tmp_path, binding, mpi):
    command = jobs.launch(2, built(tmp_path, binding, mpi), mpi=mpi)
    printed = jobs.record(tmp_path / "recording", *command).stdout
    assert printed == jobs.run(*command).stdout != ""
    recording = read(tmp_path / "recording")
    assert sent(recording) == worked_by_hand(SOURCE)
    assert recording.warnings == ()

    def values(comment):
        return [sample.tolist() for sample in samples_at(recording, place_of(SOURCE, comment))]

    assert values("strided") == [list(range(1, 20, 2))] * 2
    assert values("in place") == [[1, 2, 3, 4]] * 2
    assert set(by_place(recording).filter(place=place_of(SOURCE, "waves"))["dtype"]) == {"complex128"}


def test_a_job_that_ends_early_keeps_its_messages_and_is_not_said_to_lack_mpi(tmp_path):
    command = jobs.launch(2, built(tmp_path, "USE_MPI", OPEN_MPI), "early", mpi=OPEN_MPI)
    done = jobs.run(*jobs.recorder(tmp_path / "recording", *command))
    assert done.returncode == 3
    assert "nothing was recorded" not in done.stderr
    recording = read(tmp_path / "recording")
    assert sent(recording) == {place_of(SOURCE, "ramp"): (2, 16_000)}
    assert "ranks 0-1 did not reach MPI_Finalize" in recording.warnings[0].message
