"""The table of calls, what the program may notice of the front, and the report."""

import errno
import re
import sys

import pytest

from hpcsift.compress.apply.library import LAYER, libraries
from hpcsift.compress.record.recording import read
from hpcsift.core.errors import MissingToolError
from hpcsift.recording.building import NATIVE, sources_in
from hpcsift.recording.job.library import library as job_library
from tests.compress.apply.starting.launches import (
    HERE,
    MPIS,
    RING_BYTES,
    assert_compressed,
    assert_plain,
    assert_ran,
    front,
    launch,
    library,
    mpi_library,
    named,
    ring,
)
from tests.compress.record import jobs
from tests.compress.record.jobs import DEBIAN_MPICH, MPICH, OPEN_MPI
from tests.rigs.programs import program

ALL_MPIS = {**MPIS, "debian-mpich": DEBIAN_MPICH}
ROWS = re.findall(r"^CALL\((\w+), +(\w+), +(\d+), +(\w+)\)", (NATIVE / "compress/front/calls.h").read_text(), re.M)
ROLES = {name: role for name, role, _, _ in ROWS}


def symbols(binary, kind):
    lines = jobs.run(program("nm"), "--dynamic", f"--{kind}-only", binary).stdout.splitlines()
    return {line.split()[-1].partition("@")[0] for line in lines}


def declarations(mpi):
    """The number of parameters of each function in this MPI's header."""
    text = jobs.run(program(f"mpicc{mpi}"), "-E", "-P", HERE / "ring.c").stdout
    found = re.findall(r"\bint (MPIX?_\w+)\s*\(([^()]*)\)", text)
    return {name: 0 if parameters == "void" else parameters.count(",") + 1 for name, parameters in found}


def by_mpi4py(folder, mpi, **variables):
    command = [sys.executable, HERE / "broadcast.py", library("serial_solver.c", "gcc")]
    return launch(folder, mpi=mpi, command=command, everywhere={"MPI4PY_LIBMPI": mpi_library(mpi), **variables})


@pytest.mark.parametrize("mpi", ALL_MPIS.values(), ids=ALL_MPIS)
def test_the_table_agrees_with_the_mpi(mpi):
    exported = symbols(mpi_library(mpi), "defined")
    wrapped = symbols(front(), "defined")
    declared = declarations(mpi)
    assert {"MPI_Recv", "MPI_File_open"} <= declared.keys()
    for name, role, words, _ in ROWS:
        for form in {name, f"{name}_c"} & exported:
            assert declared[form] == int(words), form
            assert role == "HARMLESS" or {form, f"P{form}"} <= wrapped, form
    receiving = [name for name in exported if re.match(r"(?i)MPIX?_.*(recv|probe|wait|test|request_get)", name)]
    assert "MPI_Imrecv" in receiving
    assert [name for name in receiving if name.removesuffix("_c") not in ROLES] == []


@pytest.mark.parametrize("mpi", MPIS.values(), ids=MPIS)
def test_the_front_and_the_start_compile_without_a_warning(mpi):
    sources = [source for source in sources_in("compress/front", "compress/startup") if source.suffix == ".c"]
    definitions = [f'-DLAYER_{name}="any"' for name in ("FILE", "MPI", "VERSION")]
    done = jobs.run(program(f"mpicc{mpi}"), "-fsyntax-only", "-Wall", "-Wextra", f"-I{NATIVE}", *definitions, *sources)
    assert (done.returncode, done.stderr) == (0, "")


def test_an_absent_mpicc_is_named():
    with pytest.raises(MissingToolError, match="--mpicc absent-mpicc: no such program"):
        libraries("absent-mpicc")


def test_the_table_has_no_name_that_mpi_lacks():
    assert sorted(ROLES.keys() - symbols(mpi_library(MPICH), "defined")) == []


@pytest.mark.parametrize("mpi", MPIS.values(), ids=MPIS)
def test_the_layer_calls_no_wrapper_and_the_front_no_mpi(mpi):
    imported = symbols(front(mpi).with_name(LAYER), "undefined")
    assert "PMPI_Comm_rank" in imported
    assert [name for name in imported & symbols(front(mpi), "defined") if "MPI" in name] == []
    # A tool before the layer must see only the program's calls.
    assert [name for name in imported if re.match(r"MPI_[A-Z][a-z]", name)] == []
    assert "libmpi" not in jobs.run("ldd", front(mpi)).stdout


@pytest.mark.parametrize("mpi", MPIS.values(), ids=MPIS)
def test_mpi4py_is_compressed_once_it_takes_the_advice(tmp_path, mpi):
    outcome = by_mpi4py(tmp_path, mpi)
    assert_plain(outcome, "MPI_THREAD_MULTIPLE")
    name, value = re.search(r"set (\w+)=(\w+)", outcome.stats["reason"]).groups()
    assert_compressed(by_mpi4py(tmp_path, mpi, **{name: value}), coded_bytes=RING_BYTES)


@pytest.mark.parametrize("is_job_first", [True, False])
def test_mpi4py_on_open_mpi_runs_beside_the_library_of_job_run(tmp_path, is_job_first):
    """mpi4py asks by weak references for the calls of MPI 4, which both libraries wrap and Open MPI lacks."""
    both = [job_library(), front(OPEN_MPI)]
    preloaded = ":".join(map(str, both if is_job_first else reversed(both)))
    script = "from mpi4py import MPI; import os; MPI.COMM_WORLD.Bcast(bytearray(8000)); os.write(1, b'right\\n')"
    variables = {"LD_PRELOAD": preloaded, "MPI4PY_LIBMPI": mpi_library(OPEN_MPI), "MPI4PY_RC_THREAD_LEVEL": "single"}
    outcome = launch(tmp_path, mpi=OPEN_MPI, command=[sys.executable, "-c", script], everywhere=variables)
    if is_job_first:
        assert_compressed(outcome, coded_bytes=8000)
    else:
        assert_plain(outcome, "libhpcsift-job.so wraps MPI_Send")


def test_the_message_recorder_works_before_the_layer(tmp_path):
    compressing = [program("hpcsift"), "compress", "run", "--codec", "zstd", "--", *jobs.launch(2, ring())]
    done = jobs.record(tmp_path / "recording", *compressing)
    assert done.stdout.split() == ["right", "right"]
    assert "times fewer bytes" in done.stderr
    assert read(tmp_path / "recording").totals["bytes"].sum() == 2 * RING_BYTES


def test_the_program_sees_mpis_errno_and_no_dlerror(tmp_path):
    preloaded = f"{front()}:{library('slow_start.c', 'gcc')}"
    outcome = launch(tmp_path, "errors", everywhere={"LD_PRELOAD": preloaded, "DELAY_MS": 0})
    assert_compressed(outcome)
    assert outcome.printed.count(f"errno {errno.EDOM}, no dlerror") == 2


@pytest.mark.parametrize("mpi", MPIS.values(), ids=MPIS)
def test_the_programs_last_callback_is_compressed_too(tmp_path, mpi):
    assert_compressed(launch(tmp_path, "callback", mpi=mpi), rights=4, coded_bytes=4 * RING_BYTES)


def test_a_forked_child_does_not_report(tmp_path):
    assert_compressed(launch(tmp_path, "forking"))


def test_relative_paths_hold_after_the_program_changes_its_folder(tmp_path):
    (tmp_path / "libraries").symlink_to(front().parent)
    assert_compressed(launch(tmp_path, "moving", everywhere={"LD_PRELOAD": f"libraries/{front().name}"}))


def test_the_report_has_points_in_a_locale_with_commas(tmp_path):
    source = tmp_path / "commas.txt"
    source.write_text('LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n')
    jobs.run(program("localedef"), "--force", "--inputfile", source, tmp_path / "commas")
    (tmp_path / "table").write_text("hpcsift-compress-table 1\n1.5e9\n1.5e9\n4096\n0.0\n" + "2\n" * 5)
    variables = {"LOCPATH": tmp_path, "LC_ALL": "", "LC_NUMERIC": "commas"} | named(CODEC="", TABLE="table", LINK=10**9)
    outcome = launch(tmp_path, "locale", everywhere=variables)
    assert_compressed(outcome)
    assert "0,5" in outcome.printed
    stats = outcome.stats
    assert stats["ratio"] == pytest.approx(stats["bytes"] / stats["sent_bytes"])
    assert (stats["messages"], stats["bytes"], stats["ranks"], stats["reason"]) == (2, 2 * RING_BYTES, 2, None)
    sent = f"{stats['sent_bytes'] / 1000:.3g} kB"
    assert outcome.lines == [f"hpcsift: sent {sent} in place of 1.6 MB, {stats['ratio']:.2f} times fewer bytes."]


@pytest.mark.parametrize(
    ("variant", "settings", "reason"),
    [
        ("", {"CODEC": "raw"}, "--codec raw"),
        ("", {"CODEC": "", "LINK": 10**12}, "too fast for any codec"),
        ("", {"CODEC": ""}, "State it with --link."),
        ("", {"MIN_SIZE": RING_BYTES + 1}, "shorter than 800001 bytes"),
        ("synchronous", {}, "sent synchronously"),
        ("inner-session", {}, "MPI session"),
        ("outer-session", {}, "MPI session"),
    ],
)
def test_a_layer_that_coded_nothing_says_why(tmp_path, variant, settings, reason):
    outcome = launch(tmp_path, variant, everywhere=named(**settings))
    assert_plain(outcome, reason, is_active=True)
    assert outcome.stats["bytes"] == 2 * RING_BYTES


def test_one_rank_needs_no_folder(tmp_path):
    assert_plain(launch(tmp_path, "silent", by_rank=[named(ROLL="")]), "No rank sent", is_active=True, rights=0)


@pytest.mark.parametrize(("path", "cause"), [("absent/stats", "No such file or directory"), ("roll", "it is a folder")])
def test_stats_that_cannot_be_written_give_a_warning(tmp_path, path, cause):
    outcome = launch(tmp_path, everywhere=named(STATS=path))
    assert_ran(outcome)
    assert outcome.lines[1].startswith(f"hpcsift: warning: cannot write {tmp_path / path}: {cause}")
