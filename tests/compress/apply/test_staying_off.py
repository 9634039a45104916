"""Each reason for which all ranks run plain."""

import re
import shutil

import pytest

from hpcsift.compress.apply.library import LAYER
from tests.compress.apply.starting.launches import (
    MPIS,
    assert_compressed,
    assert_plain,
    front,
    launch,
    library,
    mpi_library,
    named,
    patched,
)
from tests.compress.record import jobs
from tests.compress.record.jobs import MPICH, OPEN_MPI

TOOL = "../../record/tool.c"


def layer(mpi=MPICH):
    return front(mpi).with_name(LAYER)


@pytest.mark.parametrize(("mpi", "built_for"), [(MPICH, OPEN_MPI), (OPEN_MPI, MPICH)], ids=MPIS)
def test_another_mpi(tmp_path, mpi, built_for):
    outcome = launch(tmp_path, mpi=mpi, everywhere={"LD_PRELOAD": front(built_for)})
    assert_plain(outcome, f"{mpi_library(mpi).name}, but the layer was built for {mpi_library(built_for).name}")


def test_another_version_of_the_standard(tmp_path):
    source = tmp_path / "older.c"
    source.write_text("int PMPI_Get_version(int *major, int *minor) { *major = 2; *minor = 2; return 0; }")
    outcome = launch(tmp_path, everywhere={"LD_PRELOAD": f"{library(source, 'gcc')}:{front()}"})
    assert_plain(outcome, "has MPI 2.2, but the layer was built for")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("MPIX_Newrecv", "has MPIX_Newrecv, which the layer does not know"),
        ("MPI_Waitmost", "has MPI_Waitmost, which the layer does not know"),
        ("mpi_recv_", "holds its own Fortran bindings"),
    ],
)
def test_an_mpi_with_a_call_that_would_get_past(tmp_path, name, reason):
    changed = patched(mpi_library(OPEN_MPI), tmp_path / "mpi", b"MPI_Pcontrol", name.encode())
    assert_plain(launch(tmp_path, mpi=OPEN_MPI, by_rank=[{}, {"LD_LIBRARY_PATH": changed.parent}]), reason)


def test_a_call_that_the_layer_lacks(tmp_path):
    patched(layer(), tmp_path, b"hpcsift_Mrecv_c", b"hpcsift_Other")
    outcome = launch(tmp_path, everywhere={"LD_PRELOAD": shutil.copy(front(), tmp_path)})
    assert_plain(outcome, "has MPI_Mrecv_c, which the layer was built without")


def test_a_front_without_its_layer(tmp_path):
    outcome = launch(tmp_path, by_rank=[{}, {"LD_PRELOAD": shutil.copy(front(), tmp_path)}])
    assert_plain(outcome, f"The layer cannot be loaded: {tmp_path / LAYER}")


@pytest.mark.parametrize(("both", "reason"), [(True, "layers of different versions"), (False, "from another version")])
def test_another_version_of_hpcsift(tmp_path, both, reason):
    (version,) = set(re.findall(rb"\0([0-9a-f]{16})\0", front().read_bytes()))
    patched(layer(), tmp_path, version, b"other")
    other = patched(front(), tmp_path, version, b"other" if both else version)
    assert_plain(launch(tmp_path, by_rank=[{}, {"LD_PRELOAD": other}]), reason)


def test_a_tool_behind_the_layer(tmp_path):
    outcome = launch(tmp_path, by_rank=[{}, {"LD_PRELOAD": f"{front()}:{library(TOOL)}"}])
    assert_plain(outcome, "tool.so wraps MPI_Sendrecv between the layer and MPI")
    assert "the tool saw 1" in outcome.printed


def test_a_tool_before_the_layer_is_no_reason(tmp_path):
    outcome = launch(tmp_path, everywhere={"LD_PRELOAD": f"{library(TOOL)}:{front()}"})
    assert_compressed(outcome)
    assert outcome.printed.count("the tool saw 1") == 2


def test_a_program_that_imports_an_unsupported_call(tmp_path):
    outcome = launch(tmp_path, by_rank=[{}, {"LD_PRELOAD": f"{library('streams.c')}:{front()}"}])
    assert_plain(outcome, "streams.so calls MPIX_Stream_progress, which the layer does not support")


def test_a_fortran_program_that_imports_one(tmp_path):
    source = tmp_path / "streams.f90"
    source.write_text("subroutine drive\ncall mpix_stream_progress(0, ierror)\nend\n")
    bindings = jobs.build(source, tmp_path / "streams.so", "-shared", "-fPIC", compiler="gfortran")
    assert_plain(launch(tmp_path, everywhere={"LD_PRELOAD": f"{bindings}:{front()}"}), "calls mpix_stream_progress_")


def test_an_unsupported_call_that_comes_later_ends_the_job(tmp_path):
    (tmp_path / "stats.json").write_text('{"of": "an earlier launch"}')
    outcome = launch(tmp_path, "loading", library("streams.c"))
    assert (outcome.code, outcome.stats) == (1, None)
    assert outcome.lines[0].startswith("hpcsift: error: the program called MPIX_Stream_progress")
    assert not {"right", "wrong"} & set(outcome.printed)


def test_that_call_is_passed_on_while_the_layer_is_off(tmp_path):
    assert_plain(launch(tmp_path, "loading", library("streams.c"), everywhere=named(LINK="fast")), "LINK is 'fast'")


@pytest.mark.parametrize("mpi", MPIS.values(), ids=MPIS)
def test_many_threads(tmp_path, mpi):
    assert_plain(launch(tmp_path, "multiple", mpi=mpi), "MPI_THREAD_MULTIPLE")


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"ZSTD": "libm.so.6"}, "Rank 1 cannot load libzstd."),
        ({"CODEC": "lz4"}, "Ranks 0 and 1 have different settings."),
        ({"MIN_SIZE": 512}, "Ranks 0 and 1 have different settings."),
        ({"CODEC": 'g"z\\ip'}, "HPCSIFT_COMPRESS_CODEC is 'g\"z\\ip', and must be lz4, zstd,"),
        ({"LINK": "1Gb/s"}, "HPCSIFT_COMPRESS_LINK is '1Gb/s', and must be a whole number"),
        ({"MIN_SIZE": 255}, "HPCSIFT_COMPRESS_MIN_SIZE is '255', and must be a whole number of at least 256."),
        ({"MEMORY": 2**33 + 1}, "must be at most 8589934592."),
        ({"ON_ALL_RANKS": "yes"}, "HPCSIFT_COMPRESS_ON_ALL_RANKS is 'yes', and must be 0 or 1."),
        ({"TABLE": "table"}, "both say how to choose"),
        ({"CODEC": "", "TABLE": "table"}, "The table table cannot be read: No such file or directory."),
        ({"CODEC": "", "TABLE": "/dev/null"}, "/dev/null, line 1, is not part of a table"),
    ],
)
def test_one_rank_with_a_bad_setting(tmp_path, settings, reason):
    assert_plain(launch(tmp_path, by_rank=[{}, named(**settings)]), reason)


def test_ranks_with_different_tables(tmp_path):
    for codec in (1, 2):
        (tmp_path / f"table{codec}").write_text("hpcsift-compress-table 1\n1e9\n1e9\n4096\n0\n" + f"{codec}\n" * 5)
    by_rank = [named(CODEC="", TABLE="table1"), named(CODEC="", TABLE="table2")]
    assert_plain(launch(tmp_path, by_rank=by_rank), "Ranks 0 and 1 have different settings.")


@pytest.mark.parametrize("mpi", MPIS.values(), ids=MPIS)
def test_a_spawned_job_runs_plain_and_says_nothing(tmp_path, mpi):
    # The spawned ranks get the launcher's variables.
    variables = {"LD_PRELOAD": front(mpi), **named(CODEC="zstd", ROLL="roll", STATS="stats.json")}
    before = ["env", *(f"{name}={value}" for name, value in variables.items())]
    assert_compressed(launch(tmp_path, "spawning", mpi=mpi, before=before), rights=4)
