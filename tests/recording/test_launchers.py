"""Getting variables through launchers, and knowing where they put a task."""

import os
import shlex
import socket
import sys
from pathlib import Path

import pytest

from hpcsift.recording.launchers import task
from hpcsift.recording.launchers.forwarding import forwarded
from hpcsift.recording.launchers.hosts import Spread, spread_of
from hpcsift.recording.preloading import Preload
from hpcsift.recording.running import Launch
from tests.rigs import native
from tests.rigs.cluster import on_two_hosts
from tests.rigs.programs import program

# It runs its arguments with OURS=1 added, and libm preloaded.
RUN = """
import sys
from pathlib import Path
from hpcsift.recording.running import Preload, run
sys.exit(run(sys.argv[1:], {"OURS": "1"}, Preload(Path("libm.so.6"))))
"""
SHOW = ["sh", "-c", "echo $OURS/$THEIRS/$LD_PRELOAD"]


def printed_on_another_host(*command, **variables):
    ran = on_two_hosts(sys.executable, "-c", RUN, *command, THEIRS=2, **variables)
    return native.succeeded(ran).stdout.split()


@pytest.mark.parametrize(
    ("flags", "variables", "seen"),
    [
        ([], {}, "1//libm.so.6"),
        (["-x", "THEIRS"], {}, "1/2/libm.so.6"),
        (["-x", "LD_PRELOAD=libdl.so.2"], {}, "1//libm.so.6:libdl.so.2"),
        (["--mca", "mca_base_env_list", "THEIRS"], {}, "1/2/libm.so.6"),
        ([], {"OMPI_MCA_mca_base_env_list": "THEIRS"}, "1/2/libm.so.6"),
    ],
)
def test_open_mpi_passes_on_our_variables_beside_the_users(flags, variables, seen):
    command = [program("mpiexec.openmpi"), "-H", "10.9.0.1", *flags, *SHOW]
    assert printed_on_another_host(*command, **variables) == [seen]


def test_open_mpi_keeps_the_list_in_the_users_file_of_parameters(saved, tmp_path):
    saved("mca_base_env_list = THEIRS\n", ".openmpi/mca-params.conf")
    command = [program("mpiexec.openmpi"), "-H", "10.9.0.1", *SHOW]
    assert printed_on_another_host(*command, HOME=tmp_path) == ["1/2/libm.so.6"]


def test_open_mpi_keeps_the_variables_of_a_tune_file(saved):
    command = [program("mpiexec.openmpi"), "--tune", saved("-x THEIRS=3\n", "tune"), "-H", "10.9.0.1", *SHOW]
    assert printed_on_another_host(*command) == ["1/3/libm.so.6"]


def test_a_script_for_one_host_may_name_variables_to_open_mpi_in_any_way(saved):
    settings = saved("export OMPI_MCA_mca_base_env_list=THEIRS\n", "settings")
    script = saved(f". {settings}\n{shlex.join([program('mpiexec.openmpi'), '-n', '1', *SHOW])}\n", "job.sh")
    assert printed_on_another_host("sh", script) == ["1/2/libm.so.6"]


def test_each_part_of_an_open_mpi_command_in_a_script_gets_our_variables(saved):
    words = [program("mpiexec.openmpi"), "-x", "THEIRS", "-H", "10.9.0.1", *SHOW, ":", "-H", "10.9.0.2", *SHOW]
    script = saved(f"#!/bin/sh\n{shlex.join(words)}\n", "job.sh")
    assert sorted(printed_on_another_host("sh", script)) == ["1//libm.so.6", "1/2/libm.so.6"]


@pytest.mark.parametrize(
    ("flags", "seen"),
    [
        ([], "1/2/libm.so.6"),
        (["-genvnone"], "1//libm.so.6"),
        (["-genvlist", "THEIRS"], "1/2/libm.so.6"),
        (["-genvnone", "-genv", "LD_PRELOAD", "libdl.so.2"], "1//libm.so.6:libdl.so.2"),
    ],
)
def test_hydra_passes_on_our_variables_whatever_the_user_restricts(flags, seen):
    assert printed_on_another_host(program("mpiexec"), "-hosts", "10.9.0.1", *flags, "/bin/sh", *SHOW[1:]) == [seen]


@pytest.fixture
def bare(monkeypatch, saved):
    """No variable of any launcher or scheduler is set, and the launchers are files that do nothing."""
    for name in list(os.environ):
        if name.startswith(("SLURM", "SRUN", "OMPI_", "PMI", "FLUX_", "PBS_", "PALS_", "MV2_", "HYDRA_")):
            monkeypatch.delenv(name)
    for name in ("srun", "mpirun", "flux"):
        launcher = saved("#!/bin/sh\n", f"bin/{name}")
        launcher.chmod(0o700)
    monkeypatch.setenv("PATH", str(launcher.parent), prepend=os.pathsep)
    monkeypatch.chdir(launcher.parents[1])

    def set_variables(assignments):
        for assignment in assignments.split():
            monkeypatch.setenv(*assignment.split("=", 1))

    return set_variables


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [("--export=NONE", "--export=A,B"), ("--export X,Y=1", "--export X,Y=1,A,B"), ("--export=ALL,Y=1",) * 2],
)
def test_our_variables_are_added_to_the_list_of_srun(bare, theirs, ours):
    assert forwarded(f"srun {theirs} app".split(), {"A": "1", "B": "2"}) == (f"srun {ours} app".split(), {})


def test_the_list_that_sbatch_leaves_for_srun_gets_our_variables(bare):
    bare("SLURM_EXPORT_ENV=NONE")
    assert forwarded(["srun", "app"], {"A": "1"}).variables == {"SLURM_EXPORT_ENV": "A"}


@pytest.mark.parametrize(
    "command",
    [
        "srun -n 2 ./app --export out.vtk",
        "srun --exclusive app --export=NONE",
        "mpirun -n 2 ./app LD_PRELOAD=x -genvnone",
        "mpirun -genv A=1 ./app -env LD_PRELOAD x",
    ],
)
def test_a_programs_own_arguments_are_never_taken_for_the_launchers(bare, saved, command):
    saved("#!/bin/sh\n", "app").chmod(0o700)
    assert Launch.of(command.split(), {"A": "1"}, Preload(Path("ours.so"))).words == command.split()


def test_a_library_that_env_preloads_does_not_displace_ours():
    words = Preload(Path("ours.so")).kept_in(["env", "-i", "LD_PRELOAD=theirs.so", "./app", "LD_PRELOAD=argument"])
    assert words == ["env", "-i", "LD_PRELOAD=ours.so:theirs.so", "./app", "LD_PRELOAD=argument"]


def test_a_users_script_that_is_named_like_a_launcher_is_not_asked_for_its_version(bare, saved, tmp_path):
    saved("#!/bin/sh\n: > asked\n", "mpirun.sh").chmod(0o700)
    forwarded(["./mpirun.sh", "-H", "a,b"], {"A": "1"})
    assert not (tmp_path / "asked").exists()


DAEMON = "SLURM_PROCID=0 SLURM_LOCALID=0"


@pytest.mark.parametrize(
    ("assignments", "local_rank"),
    [
        ("SLURM_PROCID=5 SLURM_LOCALID=1", 1),
        ("SLURM_PROCID=5 SLURM_LOCALID=1 PMI_RANK=5 PMIX_RANK=5", 1),
        (f"OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_LOCAL_RANK=1 {DAEMON}", 1),
        (f"PMI_RANK=5 MPI_LOCALRANKID=1 {DAEMON}", 1),
        (f"MV2_COMM_WORLD_RANK=5 MV2_COMM_WORLD_LOCAL_RANK=1 {DAEMON}", 1),
        (f"PALS_RANKID=5 PALS_LOCAL_RANKID=1 {DAEMON}", 1),
        (f"FLUX_TASK_RANK=5 FLUX_TASK_LOCAL_ID=1 PMI_RANK=5 {DAEMON}", 1),
        (f"PMIX_RANK=5 {DAEMON}", None),
    ],
)
def test_a_task_takes_its_place_from_the_innermost_launcher(bare, assignments, local_rank):
    bare(assignments)
    assert (task.rank(), task.local_rank()) == (5, local_rank)


@pytest.mark.parametrize(
    ("command", "assignments", "spread"),
    [
        ("./app -H a,b", "", (False, None)),
        ("mpirun -n 4 ./app -f input -H 512", "", (False, None)),
        ("mpirun --mca plm_rsh_agent sh -H a ./app : -H b ./app", "", (True, 2)),
        (f"mpirun -H localhost:2,{socket.gethostname()} ./app", "", (False, 1)),
        ("mpirun -H a:2,b.example.org:2,b ./app", "", (True, 2)),
        ("mpirun --host=a ./app", "", (True, 1)),
        ("env X=1 mpirun -f hosts ./app", "", (True, 3)),
        ("sh -c 'cd . && mpirun --hostfile hosts ./app'", "", (True, 3)),
        ("sh -c 'mpirun -hosts $HOSTS ./app'", "", (True, None)),
        ("mpirun ./app", "PBS_NODEFILE=hosts", (True, 3)),
        ("srun ./app", "SLURM_JOB_NUM_NODES=4 SLURMD_NODENAME=a", (True, 4)),
        ("srun ./app", "SLURM_JOB_NUM_NODES=1 SLURMD_NODENAME=a", (False, 1)),
        ("flux run -N 2 ./app", "", (True, None)),
    ],
)
def test_the_hosts_of_a_command_are_known_before_it_runs(bare, saved, command, assignments, spread):
    saved("# the job's\na slots=2\na\nb:2\n\nc\n", "hosts")
    saved("steps = 100\n", "input")
    bare(assignments)
    assert spread_of(shlex.split(command)) == Spread(*spread)
