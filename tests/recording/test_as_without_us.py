"""Under every command that starts a program, it runs as it does by itself."""

import contextlib
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.recording.plans import plan_for
from tests.rigs import native, sysfs
from tests.rigs.confinement import after
from tests.rigs.programs import SCRIPTS, program

OBSERVER = Path(__file__).parent / "programs" / "observer.c"
ARGUMENTS = ["-h", "--version", "two words", ""]
# Each with the variables that it may add. The user's own LD_PRELOAD has a test of its own.
COMMANDS = {
    "power record": (),
    "numa record": ("LD_PRELOAD", "HPCSIFT_RECORD"),
    "numa run": ("LD_PRELOAD", "HPCSIFT_PLACE"),
    # The script's shell sets PWD and _.
    "numa run --export": ("LD_PRELOAD", "HPCSIFT_PLACE", "PWD=", "_=", "SHLVL="),
    "numa cc": (),
    "compress record": ("LD_PRELOAD", "HPCSIFT_RECORDING"),
    "compress run": ("LD_PRELOAD", "HPCSIFT_COMPRESS_"),
    "compress run --export": ("LD_PRELOAD", "HPCSIFT_COMPRESS_", "PWD=", "_=", "SHLVL="),
}


class Observed(NamedTuple):
    code: int
    out: list[str]
    err: str


@pytest.fixture(scope="module")
def observer(tmp_path_factory):
    """Built for recording, as which it also runs by itself and under the other commands."""
    return native.build(OBSERVER, tmp_path_factory.mktemp("observer") / "observer", hooks=True)


def variables_for(observer):
    """No locale is named, so Python sets one for itself."""
    kept = {name: os.environ[name] for name in ("HOME", "HPCSIFT_CACHE") if name in os.environ}
    path = f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"
    return {**kept, "PATH": path, "OMP_NUM_THREADS": "8", "EMPTY": "", "HPCSIFT_CC": str(observer)}


@contextlib.contextmanager
def wrapped(command, observer, folder):
    """The words that start the observer under the command."""
    start = [program("hpcsift"), *command.split()[:2]]
    plan = plan_for(OBSERVER, folder) if command.startswith("numa run") else None
    if command == "power record":
        with sysfs.sysfs(folder / "sys") as root:
            yield [*start, "-qo", folder / "out", "--sysfs", root, "--idle", "0", "--", observer]
    elif command == "numa run":
        yield [*start, plan, "--", observer]
    elif command == "numa run --export":
        native.succeeded(native.call(*start, plan, "--export", folder / "export", "--", observer))
        yield [folder / "export" / "run", observer]
    elif command == "compress run":
        yield [*start, "--", observer]
    elif command == "compress run --export":
        native.succeeded(native.call(*start, "--mpicc", program("mpicc"), "--export", folder / "export"))
        yield [folder / "export" / "run", observer]
    elif command == "numa cc":
        yield start
    else:
        yield [*start, "-qo", folder / "out", "--", observer]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def to_the_process(leader, number):
    os.kill(leader, number)


def to_the_group(leader, number):
    """As a terminal sends Ctrl-C."""
    os.killpg(leader, number)


def to_each_process(leader, number):
    """As a batch system goes through a job."""
    for process in processes_of(leader):
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, number)


def processes_of(leader):
    found = []
    for process in sorted(int(path.name) for path in Path("/proc").glob("[0-9]*")):
        with contextlib.suppress(ProcessLookupError):
            if os.getsid(process) == leader:
                found.append(process)
    return found


SIGNALS = [
    (to_the_group, signal.SIGUSR1),
    (to_the_process, signal.SIGUSR1),
    (to_the_group, signal.SIGUSR1),
    (to_each_process, signal.SIGUSR2),
    (to_the_group, signal.SIGINT),
    (to_the_process, signal.SIGINT),
    (to_the_process, signal.SIGHUP),
    (to_the_group, signal.SIGTERM),
]


def as_under_nohup():
    for number in range(1, 32):
        with contextlib.suppress(OSError):
            signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)


def observe(words, folder, variables, signals):
    folder.mkdir()
    with subprocess.Popen(
        list(map(str, words)),
        cwd=folder,
        env=variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=as_under_nohup,
    ) as leader:
        try:
            wait_for(lambda: (folder / "ready").exists() or leader.poll() is not None)
            assert leader.poll() is None, leader.communicate()
            time.sleep(0.5)
            counted = folder / "counted"
            for sent, (send, number) in enumerate(signals, 1):
                send(leader.pid, number)
                wait_for(lambda sent=sent: counted.exists() and counted.stat().st_size >= sent)
                # Time for a second copy to come.
                time.sleep(0.3)
        finally:
            (folder / "done").touch()
        out, err = leader.communicate("its input\n", timeout=120)
    return Observed(leader.returncode, sorted(out.splitlines()), err)


def without(lines, names):
    return [line for line in lines if not line.startswith(tuple(f"variable {name}" for name in names))]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_program_has_the_environment_signals_output_and_exit_code_of_its_plain_run(observer, tmp_path, command):
    # With a word that is no flag, a compiler would get our flags too.
    arguments = ARGUMENTS[:2] if command == "numa cc" else ARGUMENTS
    variables = variables_for(observer)
    plain = observe([observer, *arguments], tmp_path / "plain", variables, SIGNALS)
    assert {"locale C", "ignored 1", "received 10: 3", "its input"} <= set(plain.out)
    with wrapped(command, observer, tmp_path) as words:
        under_us = observe([*words, *arguments], tmp_path / "wrapped", variables, SIGNALS)
    assert without(under_us.out, COMMANDS[command]) == plain.out
    assert under_us.code == plain.code == 7
    ours = [line for line in under_us.err.splitlines() if line != plain.err.strip()]
    assert plain.err in under_us.err
    # The observer is no MPI program, which these commands say.
    remarks = {"compress record": ["warning:"], "compress run": ["hpcsift:"]}
    assert [line[:8] for line in ours] == remarks.get(command, [])
    assert any("LD_PRELOAD=" in line for line in under_us.out) == ("LD_PRELOAD" in COMMANDS[command])


def test_a_timed_command_has_the_environment_and_signals_of_its_plain_run(observer, tmp_path):
    """pick run keeps a command's output for itself, and reports its exit code."""
    command = "exec " + shlex.join([str(observer), *ARGUMENTS])
    signals = [(to_the_group, signal.SIGUSR1), (to_the_process, signal.SIGUSR2)]
    variables = variables_for(observer)
    observe(["/bin/sh", "-c", command], tmp_path / "plain", variables, signals)
    race = [program("hpcsift"), "pick", "run", command, "true", "--rounds", "1"]
    under_us = observe(race, tmp_path / "wrapped", variables, signals)
    reports = [(tmp_path / folder / "report").read_text().splitlines() for folder in ("plain", "wrapped")]
    assert "received 12: 1" in reports[0]
    assert sorted(without(reports[1], ["PWD="])) == sorted(without(reports[0], ["PWD="]))
    assert "failed: exit code 7: its own complaint" in under_us.err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_that_ends_the_timing_reaches_the_command_once(observer, tmp_path, number):
    race = [program("hpcsift"), "pick", "run", f"exec {observer}", "false"]
    ended = observe(race, tmp_path / "wrapped", variables_for(observer), [(to_the_group, number)])
    report = (tmp_path / "wrapped" / "report").read_text().splitlines()
    assert [line for line in report if line.startswith("received") and line[-1] != "0"] == [f"received {number}: 1"]
    assert ended.code == 128 + number


RUN = "import sys; from hpcsift.recording.running import run; sys.exit(run(sys.argv[1:]))"


def test_a_program_that_takes_a_process_group_of_its_own_still_gets_the_groups_signal(observer, tmp_path):
    leave = [sys.executable, "-c", "import os, sys; os.setpgid(0, 0); os.execv(sys.argv[1], sys.argv[1:])"]
    words = [sys.executable, "-c", RUN, *leave, observer]
    signals = [(to_the_group, signal.SIGUSR1), (after_a_while(to_each_process), signal.SIGUSR2)]
    assert {"received 10: 1", "received 12: 1"} <= set(observe(words, tmp_path / "run", os.environ, signals).out)


def after_a_while(send):
    return lambda leader, number: (time.sleep(2), send(leader, number))


def test_a_signal_to_our_children_does_not_swallow_the_next_one_to_us(observer, tmp_path):
    def to_the_children(leader, number):
        for process in processes_of(leader):
            if process != leader:
                os.kill(process, number)

    signals = [(to_the_children, signal.SIGUSR1), (after_a_while(to_the_process), signal.SIGUSR1)]
    assert "received 10: 2" in observe([sys.executable, "-c", RUN, observer], tmp_path / "run", os.environ, signals).out


@pytest.mark.parametrize("no_threads", [False, True])
def test_a_program_runs_under_limits_that_leave_little_room_for_a_thread(no_threads):
    refuse = "import threading\ndef refuse(_): raise RuntimeError\nthreading.Thread.start = refuse\n"
    script = refuse + RUN if no_threads else RUN
    # Where the hard limit is lower, the stack stays as it is.
    limits = "ulimit -s 4000000 2>/dev/null || true; ulimit -v 4000000"
    ran = after(limits, sys.executable, "-c", script, "sh", "-c", "sleep 0.3; echo end")
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "end\n", "")


@pytest.mark.parametrize("command", ["power record", "numa record", "numa run", "compress record", "compress run"])
def test_no_numerical_library_is_loaded_beside_the_program(observer, tmp_path, command):
    """Their pools are sized by the node's cores, and would abort under `ulimit -v`."""
    script = "import sys; from hpcsift.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    (tmp_path / "done").touch()
    with wrapped(command, observer, tmp_path) as words:
        loaded = native.call(sys.executable, "-c", script, *words[1:], cwd=tmp_path).stdout.splitlines()[-1].split()
    assert "hpcsift.recording.running" in loaded
    assert not {"numpy", "polars", "numba"} & set(loaded)


def test_a_program_that_signals_its_group_as_its_first_act_gets_that_signal_once():
    script = "trap 'echo signal' USR1; kill -USR1 0; for _ in 1 2 3 4 5; do sleep 0.1; done"
    words = [sys.executable, "-c", RUN, "sh", "-c", script]
    ran = subprocess.run(words, capture_output=True, text=True, start_new_session=True, timeout=60)
    assert (ran.returncode, ran.stdout) == (0, "signal\n")


@pytest.mark.parametrize(("script", "code"), [("kill -INT $$", -signal.SIGINT), ("exit 130", 130)])
def test_we_end_by_ctrl_c_only_if_the_program_did(tmp_path, script, code):
    """That is how a shell decides whether to go on with its loop."""
    words = [program("hpcsift"), "numa", "record", "-o", tmp_path, "--", "sh", "-c", script]
    assert subprocess.run(words, capture_output=True, preexec_fn=as_under_nohup, timeout=120).returncode == code


def test_killing_us_kills_the_program():
    words = [sys.executable, "-c", RUN, "sh", "-c", "echo started; exec sleep 100"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as wrapper:
        wrapper.stdout.readline()
        wrapper.kill()
        # The pipe closes when the last of its writers has ended.
        assert wrapper.communicate(timeout=30) == (b"", None)


def test_a_script_without_a_first_line_runs_as_under_a_shell(saved):
    script = saved('echo "$1"; exit 3\n', "job")
    script.chmod(0o700)
    ran = native.call(sys.executable, "-c", RUN, script, "word")
    assert (ran.returncode, ran.stdout) == (3, "word\n")
