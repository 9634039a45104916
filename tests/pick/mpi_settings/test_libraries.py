"""`pick mpi` on real MPI libraries."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import hpcsift
from hpcsift.pick.mpi_settings import open_mpi
from hpcsift.pick.mpi_settings.attributes import Layout
from hpcsift.pick.mpi_settings.costs import costs_of
from hpcsift.pick.mpi_settings.profiling import profile, run_to_its_end
from hpcsift.pick.mpi_settings.program import Program
from hpcsift.pick.mpi_settings.survey import Survey, Variable, read_survey
from tests.job.record.running import compiled
from tests.rigs import cluster
from tests.rigs.programs import program

HERE = Path(__file__).parent
# Each one's compiler and launcher.
MPIS = {
    "Open MPI": ("mpicc.openmpi", "mpirun.openmpi"),
    "Debian's MPICH": ("mpicc.mpich", "mpirun.mpich"),
    "MPICH": ("mpicc", "mpiexec"),
}
TOOK = ("--time-from", r"took (\S+)")


@pytest.fixture(autouse=True)
def more_ranks_than_cores(monkeypatch):
    for name in (
        "OMPI_ALLOW_RUN_AS_ROOT",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM",
        "OMPI_MCA_rmaps_base_oversubscribe",
        "OMPI_MCA_mpi_yield_when_idle",
        "MPIR_CVAR_ENABLE_HEAVY_YIELD",
    ):
        monkeypatch.setenv(name, "1")


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Gives the command of collectives.c under an MPI."""
    folder = tmp_path_factory.mktemp("collectives")

    def command(mpi, ranks=2):
        compiler, launcher = MPIS[mpi]
        binary = folder / compiler
        if not binary.exists():
            compiled(compiler, HERE / "collectives.c", binary)
        return [program(launcher), "-n", str(ranks), str(binary)]

    return command


@pytest.mark.parametrize("mpi", MPIS)
def test_the_library_accepts_every_option_and_gives_right_data_with_it(job, mpi):
    collectives = Program(job(mpi, ranks=3))
    first = profile(collectives, 120)
    assert first.library.transports == ["shared memory"]
    assert first.layout == Layout(ranks=3, hosts=1)
    found = [first.library.algorithms_of(call.name) for call in costs_of(first.recording).calls]
    attributes = [*filter(None, found), *first.library.eager_limits]
    assert len(attributes) > 15
    # The calls do not depend on each other's algorithms, so each run tries one option of every attribute.
    for position in range(max(len(attribute.options) for attribute in attributes)):
        options = [option for attribute in attributes for option in attribute.options[position : position + 1]]
        settings = {name: value for option in options for name, value in option.settings.items()}
        outcome = collectives.run(settings, 120)
        assert outcome.time_s, (outcome.failure, settings)


def test_open_mpis_algorithms_and_limit_are_those_of_ompi_info(job, monkeypatch):
    monkeypatch.setenv("OMPI_MCA_btl", "self,tcp")
    monkeypatch.setenv("OMPI_MCA_btl_tcp_if_include", "lo")
    monkeypatch.setenv("OMPI_MCA_btl_tcp_eager_limit", "32768")
    library = profile(Program(job("Open MPI")), 120).library
    asking = [program("ompi_info"), "--parsable", "--level", "9", "--param", "coll", "tuned"]
    lines = subprocess.run(asking, capture_output=True, text=True, check=True).stdout.splitlines()
    names = [line.rpartition(":")[2] for line in lines if ":coll_tuned_bcast_algorithm:enumerator:" in line]
    assert ["ignore", *(option.label for option in library.algorithms_of("MPI_Bcast").options)] == names
    (limit,) = library.eager_limits
    assert (limit.name, limit.options[1].label) == ("the eager limit of TCP", "128 KiB")


def test_mpichs_algorithms_are_read_from_help_that_has_lost_its_line_ends(job):
    library = profile(Program(job("Debian's MPICH")), 120).library
    assert [option.label for option in library.algorithms_of("MPI_Bcast").options] == [
        *("binomial", "nb", "smp", "scatter_recursive_doubling_allgather", "scatter_ring_allgather")
    ]


@pytest.mark.parametrize(
    ("components", "transports", "variables"),
    [
        (["pml_ucx_priority"], ["UCX"], ["UCX_RNDV_THRESH"]),
        (["pml_cm_free_list_num"], ["a network library, such as libfabric or PSM2"], []),
        (
            ["pml_ob1_priority", *(f"btl_{btl}_eager_limit" for btl in ("self", "sm", "vader", "uct", "tcp"))],
            ["shared memory", "TCP"],
            ["btl_sm_eager_limit", "btl_tcp_eager_limit"],
        ),
    ],
)
def test_the_transports_follow_from_open_mpis_loaded_components(components, transports, variables):
    library = open_mpi.library(Survey("", dict.fromkeys(components, Variable(4096))), "5", Layout(ranks=8, hosts=2))
    assert (library.transports, [limit.variable for limit in library.eager_limits]) == (transports, variables)


def test_a_survey_that_was_cut_off_lists_no_settings(saved):
    whole = b"MPICH\0a\0001\0\0help\0b\0\0000=no\n1=yes\n\0\0\0"
    assert read_survey(saved(whole)).variables == {"a": Variable(1, (), "help"), "b": Variable(None, ("no", "yes"))}
    assert not any(read_survey(saved(whole[:length])).variables for length in range(len(whole)))


def test_on_two_hosts_the_network_is_raced_and_a_setting_reaches_the_other_host(job):
    script = """
import re, sys
from hpcsift.pick.mpi_settings.profiling import profile, run_to_its_end
from hpcsift.pick.mpi_settings.program import Program
program = Program(sys.argv[1:], re.compile("took (.*) s"))
first = profile(program, 120)
print(first.library.transports, first.layout.hosts, program.run({"UCX_RNDV_THRESH": "7"}, 120).time_s)
"""
    launcher, *rest = job("Open MPI")
    command = [launcher, "-H", ",".join(cluster.HOSTS), *rest, "UCX_RNDV_THRESH"]
    done = cluster.on_two_hosts(sys.executable, "-c", script, *command)
    assert done.stdout == "['TCP'] 2 7.0\n", done.stderr


def test_the_command_finds_a_planted_gain_and_sets_aside_what_fails_its_check(job, cli, tmp_path, monkeypatch):
    """The program's time is UCX's eager limit in microseconds. The recording of --from has no costly collective."""
    monkeypatch.chdir(tmp_path)
    sender = compiled("mpicc", HERE.parents[2] / "examples/late_receiver.c", tmp_path / "late_receiver")
    assert hpcsift.job.run([program("mpiexec"), "-n", "2", str(sender)], "job") == 0
    timing = 'limit=$(env | sed -n "s/^UCX_RNDV.*=//p"); echo $limit >>limit; "$@"; echo took ${limit:-100000} us'
    options = ["--from", "job", "--prepare", "rm -f limit", "--check", "! grep -x 16384 limit", *TOOK]
    result = cli("pick", "mpi", *options, "--json", "-o", "out", "--", "sh", "-c", timing, "sh", *job("MPICH")).json
    assert (result["verdict"], result["settings"]) == ("change", {"UCX_RNDV_THRESH": "65536"})
    assert result["speedup"] == pytest.approx(100_000 / 65_536)
    assert result["warnings"][0]["message"].startswith("set aside 16 KiB (the eager limit of UCX): its --check ended")
    assert "the algorithm of MPI_Bcast" not in hpcsift.load("out").trials["stage"]
    assert "\nexport UCX_RNDV_THRESH=65536\n" in cli("report", "out").out


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 0), (signal.SIGTERM, 143)])
def test_each_run_reads_the_input_anew_and_a_signal_saves_the_runs(job, saved, tmp_path, number, code):
    lines = tmp_path / "lines"
    command = ["sh", "-c", f'cat >>{lines}; exec "$@"', "sh", *job("MPICH")]
    with saved("input\n").open() as stdin:
        racing = subprocess.Popen(
            [program("hpcsift"), "pick", "mpi", "--json", "-o", tmp_path / "out", "--", *command],
            stdin=stdin,
            stdout=subprocess.PIPE,
            # A shell makes its background jobs ignore Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    while racing.poll() is None and (not lines.exists() or lines.read_text().count("input") < 4):
        time.sleep(0.02)
    racing.send_signal(number)
    result = json.loads(racing.communicate(timeout=120)[0])
    assert (racing.returncode, result["verdict"], result["warnings"][0]["code"]) == (code, "keep", "interrupted")
    assert hpcsift.load(tmp_path / "out").trials["time_s"].count() >= 2


@pytest.mark.parametrize(
    "message",
    [
        "MPI_ABORT was invoked on rank 0 in communicator MPI_COMM_WORLD",
        "mpirun noticed that process rank 1 with PID 0 on node n1 exited on signal 11 (Segmentation fault).",
        "Abort(9) on node 0 (rank 0 in comm 0): application called MPI_Abort(MPI_COMM_WORLD, 9) - process 0",
        "=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES",
        "srun: error: n1: tasks 0-3: Segmentation fault",
    ],
)
def test_a_job_script_does_not_hide_what_its_launcher_reports(message):
    script = Program(["sh", "-c", 'echo "$REPORT"; echo job ended'])
    assert script.run({}, 120).time_s
    assert script.run({"REPORT": message}, 120).failure.startswith("its launcher reports a failure")


def test_a_crash_that_leaves_no_message_is_seen_in_a_recorded_run(job):
    script = Program(["sh", "-c", '"$@" >/dev/null 2>&1; true', "sh", *job("MPICH")])
    first = profile(script, 120)
    assert run_to_its_end(script, first, {}, 120).time_s
    assert (
        run_to_its_end(script, first, {"PLANTED_ABORT": "1"}, 120).failure == "only 0 of 2 ranks reached MPI_Finalize"
    )


def test_input_from_a_pipe_is_refused():
    done = subprocess.run(
        [program("hpcsift"), "pick", "mpi", "--", "true"], input="run 100", capture_output=True, text=True
    )
    assert (done.returncode, "only one run could read" in done.stderr) == (2, True)


def test_an_unknown_mpi_is_named(cli, tmp_path):
    library = compiled("gcc", HERE / "other_mpi.c", tmp_path / "libother.so", "-shared", "-fPIC")
    (tmp_path / "main.c").write_text(
        "int MPI_Init(), MPI_Finalize();\nint main() { return MPI_Init() + MPI_Finalize(); }"
    )
    outcome = cli("pick", "mpi", "--", compiled("gcc", tmp_path / "main.c", tmp_path / "main", library))
    assert outcome.code == 1
    assert "uses Other MPI 2.0, and only the settings of Open MPI and MPICH are known" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ["--", "sh", "-c", "echo ERROR: no input; exit 4"],
            "no time with MPI's defaults: exit code 4: ERROR: no input",
        ),
        ([*TOOK, "--", "true"], "no time with MPI's defaults: its output does not match --time-from"),
        (["--", "sh", "-c", '[ -z "$HPCSIFT_JOB" ]'], "failed while it was recorded (exit code 1), but not alone"),
        (["--", "true"], "no MPI program with two ranks or more was seen"),
        (["--budget", "200ms", "--", "sleep", "30"], "the first run did not end within the budget of 200 ms"),
        (["--prepare", "false", "--", "true"], "its --prepare ended with exit code 1"),
        (["--from", "absent", "--", "true"], "absent: there is no such folder"),
    ],
)
def test_what_cannot_be_raced_gets_a_clear_message(cli, arguments, message):
    outcome = cli("pick", "mpi", *arguments)
    assert (outcome.code, message in outcome.err) == (1, True), outcome.err


def test_a_single_rank_is_refused(job, cli):
    assert "no MPI program with two ranks or more" in cli("pick", "mpi", "--", *job("MPICH", ranks=1)).err
