import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import hpcsift
from hpcsift.compress.record import library
from hpcsift.compress.record.recording import read
from hpcsift.recording.building import NATIVE
from tests.compress.record import jobs
from tests.compress.record.counts import by_place, place_of, samples_at, sent, worked_by_hand
from tests.compress.record.jobs import DEBIAN_MPICH, MPICH, OPEN_MPI
from tests.rigs.programs import program

HERE = Path(__file__).parent
MELT = Path("/usr/share/lammps/examples/melt/in.melt")


def c_program(folder, body, *flags, mpi=MPICH):
    """`body` runs between MPI_Init and MPI_Finalize."""
    headers = "".join(
        f"#include <{name}.h>\n" for name in ["mpi", "pthread", "signal", "stdio", "stdlib", "sys/resource", "unistd"]
    )
    start = "int rank; MPI_Init_thread(0, 0, MPI_THREAD_MULTIPLE, &rank); MPI_Comm_rank(MPI_COMM_WORLD, &rank);"
    (folder / "job.c").write_text(f"{headers}int main(void) {{ {start}\n{body}\nreturn MPI_Finalize(); }}\n")
    return jobs.build(folder / "job.c", folder / "job", *flags, mpi=mpi)


def to_self(buffer, count):
    return (
        f"MPI_Sendrecv({buffer}, {count}, MPI_INT, 0, 0, in, {count}, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);"
    )


@pytest.mark.parametrize("mpi", [MPICH, DEBIAN_MPICH, OPEN_MPI])
def test_the_library_compiles_without_a_warning(mpi):
    sources = [source for source in library.SOURCES if source.suffix == ".c"]
    done = jobs.run(program("mpicc" + mpi), "-fsyntax-only", "-Wall", "-Wextra", "-Werror", f"-I{NATIVE}", *sources)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("mpi", "flags"), [(MPICH, []), (MPICH, ["-DLARGE"]), (OPEN_MPI, ["-no-pie"])], ids=["mpich", "large", "openmpi"]
)
def test_every_call_of_a_c_program_is_counted_exactly_and_its_result_is_unchanged(tmp_path, mpi, flags):
    source = HERE / "every_call.c"
    command = jobs.launch(3, jobs.build(source, tmp_path / "program", *flags, mpi=mpi), mpi=mpi)
    printed = jobs.record(tmp_path / "recording", *command).stdout
    assert printed.startswith("checksum")
    assert printed == jobs.run(*command).stdout
    (tmp_path / "program").unlink()
    recording = read(tmp_path / "recording")
    assert sent(recording) == worked_by_hand(source, has_mpi_4=mpi == MPICH)
    messages = by_place(recording, recording.messages())
    assert (messages.height, messages["bytes"].sum()) == recording.totals.select("messages", "bytes").sum().row(0)
    assert messages.select(pl.col("computed_s").is_between(0, "time_s").all()).item()

    def rows(comment, *columns):
        return sorted(messages.filter(place=place_of(source, comment)).select(columns).rows())

    assert rows("to the last", "source", "peer") == [(0, 2), (1, 2)]
    assert rows("between groups", "source", "peer") == [(0, 1), (0, 2)]
    assert {*rows("strided", "dtype"), *rows("mixed", "dtype")} == {("float64",), ("uint8",)}
    strided = samples_at(recording, place_of(source, "strided"))
    assert {(int(chunk[0]), *np.unique(np.diff(chunk))) for chunk in strided} == {(3 * 16384 * n, 3) for n in range(4)}
    scattered = samples_at(recording, place_of(source, "scattered"))
    assert sorted(chunk.tolist() for chunk in scattered) == [[100, 101], [200, 201, 202, 203]]
    assert recording.warnings == ()


def test_a_python_program_is_counted_by_its_own_lines(exchange):
    folder, printed = exchange
    recording, source = read(folder), HERE / "exchange.py"
    assert printed == f"done {100_000 * 99_999}\n"
    counts = sent(recording)
    assert counts.pop(place_of(source, "# pickle"))[0] == 2
    expected = {"# ramp": (20, 8_000_000), "# noise": (10, 500_000), "# reduction": (2, 800_000)}
    assert counts == {place_of(source, comment): count for comment, count in expected.items()}


def test_a_recording_is_private(exchange):
    assert {path.stat().st_mode & 0o077 for path in [exchange[0], *exchange[0].rglob("*")]} == {0}


def test_lammps_gives_the_same_result_and_the_bytes_that_open_mpi_counts(tmp_path):
    """Open MPI's own monitoring tells the bytes that the program sent to each peer."""
    lammps = [program("lmp"), "-in", tmp_path / "in.melt", "-log", "none"]
    (tmp_path / "in.melt").write_text(re.sub(r"(?m)^run.*", "run 50", MELT.read_text()))
    monitoring = {"enable": "2", "enable_output": "3", "filename": str(tmp_path / "counts")}
    command = jobs.launch(2, *lammps, mpi=OPEN_MPI)
    plain = jobs.run(*command, **{f"OMPI_MCA_pml_monitoring_{key}": value for key, value in monitoring.items()})
    recorded = jobs.record(tmp_path / "recording", *command)
    before, after = (re.search(r"(?s)Step .*?Loop", done.stdout)[0] for done in (plain, recorded))
    assert before == after
    counted = "".join(path.read_text() for path in tmp_path.glob("counts*"))
    theirs = sum(map(int, re.findall(r"(?m)^E\t\d+\t\d+\t(\d+) bytes", counted)))
    result = hpcsift.compress.analyze(tmp_path / "recording", link="1Mb/s", ranks_per_link=1)
    assert sum(stream.bytes for stream in result.streams if stream.call.startswith("MPI_Send")) == theirs > 10**7
    assert result.streams[0].name.startswith("LAMMPS_NS::CommBrick::reverse_comm+")
    assert result.speedup > result.run.speedup > 1
    assert result.advice[-1] == f"Get the gain with `hpcsift compress run -- {shlex.join(command)}`."


@pytest.mark.parametrize("ending", ["", "_exit(0);"])
def test_a_rank_that_shares_its_core_notes_its_wait_even_if_it_never_finishes(tmp_path, ending):
    """Three children spin on the rank's one core, so it gets a quarter at most."""
    body = f"""
        static int out[1], in[1];
        double until = MPI_Wtime() + 1.2;
        for (int child = 0; child < 3; child++)
            if (fork() == 0) {{ alarm(2); for (;;); }}
        while (MPI_Wtime() < until);
        {to_self("out", 1)}
        {ending}"""
    core = min(os.sched_getaffinity(0))
    jobs.record(tmp_path / "recording", program("taskset"), "-c", core, c_program(tmp_path, body))
    assert 0.6 < read(tmp_path / "recording").core_wait_share < 1


def test_a_long_run_is_counted_exactly_in_bounded_memory_and_sampled_to_its_end(tmp_path):
    body = f"""
        static int out[1 << 15], in[1 << 15];
        struct rusage before, after;
        getrusage(RUSAGE_SELF, &before);
        for (int turn = 0; turn < 1500000; turn++) {to_self("&turn", 1)}
        {(to_self("out", "1 << 15") + chr(10)) * 300}
        getrusage(RUSAGE_SELF, &after);
        printf("%ld", after.ru_maxrss - before.ru_maxrss);"""
    grown_kib = int(jobs.record(tmp_path / "recording", c_program(tmp_path, body)).stdout)
    recording = read(tmp_path / "recording")
    assert recording.totals.select("messages", "bytes").sum().row(0) == (1_500_300, 6_000_000 + 300 * 2**17)
    assert grown_kib < 8192
    assert recording.messages().height == 2**20
    assert 2**24 < (tmp_path / "recording/rank-0/samples").stat().st_size <= 2**25
    turns = [sample.data.view("i4")[0] for sample in recording.samples if sample.message_bytes == 4]
    assert min(turns) < 500_000 < 1_000_000 < max(turns)


def test_threads_that_send_at_once_are_all_counted(tmp_path):
    body = f"""
        #pragma omp parallel for num_threads(3)
        for (int turn = 0; turn < 30000; turn++) {{
            int in[3], out[3] = {{turn}};
            {to_self("out", 3)}
        }}"""
    jobs.record(tmp_path / "recording", c_program(tmp_path, body, "-fopenmp"))
    assert list(sent(read(tmp_path / "recording")).values()) == [(30_000, 360_000)]


def test_a_rank_that_is_killed_keeps_what_it_had_recorded(tmp_path):
    body = f"int in[9], out[9] = {{7}}; for (int n = 0; n < 5000; n++) {to_self('out', 9)} raise(SIGKILL);"
    done = jobs.run(*jobs.recorder(tmp_path / "recording", c_program(tmp_path, body)))
    recording = read(tmp_path / "recording")
    assert (done.returncode, list(sent(recording).values())) == (128 + signal.SIGKILL, [(5000, 180_000)])
    assert recording.samples[0].data.view("i4").tolist() == [7] + [0] * 8
    assert [warning.code for warning in recording.warnings] == ["unfinished"]


def test_a_signal_reaches_the_program_and_sites_are_named_without_the_saved_names(tmp_path):
    body = f'int in[9], out[9] = {{7}}; {to_self("out", 9)} puts("sent"); fflush(stdout); sleep(200);'
    command = jobs.recorder(tmp_path / "recording", c_program(tmp_path, body))
    with subprocess.Popen(command, env=jobs.ENVIRONMENT, stdout=subprocess.PIPE) as running:
        assert running.stdout.readline() == b"sent\n"
        time.sleep(0.2)
        running.terminate()
    assert running.returncode == 128 + signal.SIGTERM
    (tmp_path / "recording/names.json").unlink()
    assert list(sent(read(tmp_path / "recording"))) == ["job.c:9"]
    (tmp_path / "job").write_bytes(b"rebuilt")
    assert next(iter(sent(read(tmp_path / "recording")))).startswith("job+0x")


def test_open_mpi_hands_the_recorder_to_ranks_on_other_hosts(tmp_path):
    """In place of ssh, a script starts the other host's daemon here, with as bare an environment."""
    shell = tmp_path / "remote"
    shell.write_text('#!/bin/sh\nhost=$1\nshift\nexec env -i PATH=/usr/bin:/bin SLURMD_NODENAME=$host sh -c "$*"\n')
    shell.chmod(0o700)
    job = c_program(tmp_path, "MPI_Bcast(&rank, 1, MPI_INT, 1, MPI_COMM_WORLD);", mpi=OPEN_MPI)
    settings = {"plm_rsh_agent": str(shell), "if_base_do_not_resolve": "1", "btl": "self,tcp", "pml": "ob1"}
    settings |= {"btl_tcp_if_include": "lo", "oob_tcp_if_include": "lo"}
    for name, flags in {"listed": [], "flagged": ["-x", "PATH"]}.items():
        command = jobs.launch(2, "--host", "localhost,127.0.0.2", *flags, job, mpi=OPEN_MPI)
        jobs.record(tmp_path / name, *command, **{f"OMPI_MCA_{key}": value for key, value in settings.items()})
        recording = read(tmp_path / name)
        assert (recording.hosts[1], recording.totals["bytes"].sum()) == ("127.0.0.2", 4)


def test_the_recorder_can_run_under_the_launcher(tmp_path):
    job = c_program(tmp_path, "MPI_Bcast(&rank, 1, MPI_INT, 1, MPI_COMM_WORLD);")
    done = jobs.run(*jobs.launch(2, *jobs.recorder(tmp_path / "recording", job)))
    assert (done.returncode, done.stderr.count("Recorded.")) == (0, 1)
    assert sent(read(tmp_path / "recording")) == {"job.c:9": (1, 4)}


def test_what_is_left_out_is_said(tmp_path):
    body = f"""
        int in[1]; MPI_Win window; {to_self("&rank", 1)}
        MPI_Win_create(in, 4, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
        MPI_Win_fence(0, window), MPI_Put(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, window), MPI_Win_fence(0, window);
        MPI_Win_free(&window);"""
    job = c_program(tmp_path, body)
    done = jobs.record(tmp_path / "recording", "sh", "-c", f"{job} && {' '.join(jobs.launch(2, job))}")
    assert "only the command's first MPI job" in done.stderr
    assert [warning.code for warning in read(tmp_path / "recording").warnings] == ["several_jobs", "one_sided"]


def test_another_mpi_than_the_programs_is_an_error_and_no_crash(tmp_path):
    job = c_program(tmp_path, "", mpi=OPEN_MPI)
    done = jobs.run(
        program("hpcsift"), "compress", "record", "-o", tmp_path / "out", "--mpicc", program("mpicc"), "--", job
    )
    assert (done.returncode, list((tmp_path / "out").iterdir())) == (1, [])
    assert "Name the program's own mpicc" in done.stderr


def test_the_library_is_built_anew_when_another_mpi_takes_the_compilers_name(tmp_path):
    for number, mpi in enumerate([MPICH, OPEN_MPI]):
        (tmp_path / "mpicc").write_text(f'#!/bin/sh\nexec {program("mpicc" + mpi)} "$@" {"-w" * number}\n')
        (tmp_path / "mpicc").chmod(0o700)
        command = jobs.recorder(tmp_path / f"recording{mpi}", c_program(tmp_path, "", mpi=mpi))
        done = jobs.run(*command[:3], "--mpicc", tmp_path / "mpicc", *command[3:], HPCSIFT_CACHE=str(tmp_path))
        assert done.stderr.endswith("--link 1Gb/s --ranks-per-link 1\n")


def test_the_program_keeps_its_environment_and_its_flags(tmp_path):
    script = "import os, sys; print(os.environ['OMP_NUM_THREADS'], os.environ['LD_PRELOAD'][:10], sys.argv[1:])"
    variables = {"OMP_NUM_THREADS": "7", "LD_PRELOAD": "libm.so.6"}
    done = jobs.record(tmp_path / "recording", sys.executable, "-c", script, "-h", "--version", **variables)
    assert done.stdout == "7 libm.so.6: ['-h', '--version']\n"


def test_mistakes_are_refused_before_the_run(cli, saved, tmp_path):
    taken, new = saved("mine", "taken/notes.txt"), tmp_path / "new"
    cases = [
        (["-o", taken.parent, "--", "true"], 1, "is not empty"),
        (["-o", taken, "--", "true"], 1, "is a file"),
        (["-o", new, "--", "no-such-launcher"], 1, "no such program"),
        (["-o", new, "--mpicc", "no-such-mpicc", "--", "true"], 1, "--mpicc"),
        (["-o", new], 2, "after --"),
    ]
    for arguments, code, message in cases:
        outcome = cli("compress", "record", *arguments)
        assert (outcome.code, message in outcome.err) == (code, True), outcome
    assert not new.exists()
    assert cli("compress", "--link", "1Gb/s", "record").code == 2
