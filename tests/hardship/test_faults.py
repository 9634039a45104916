"""Signals, full disks, closed pipes, read-only places and crowds, each with real processes."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import hpcsift
from hpcsift.core.files import staging
from tests.rigs.confinement import HPCSIFT, LOGIN_NODE, after, with_own_mounts
from tests.rigs.programs import program

# The command, which sends a signal to the process that was started when it comes to a file or module of some name.
STRUCK = """
import os, signal, sys, time
from hpcsift.cli.main import run
number, moment, started = int(sys.argv.pop(1)), sys.argv.pop(1), os.getpid()
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
def strike(event, details):
    global moment
    if moment and event in ("open", "import") and str(details[0]).endswith(moment):
        moment = None
        os.kill(started, number)
        time.sleep(60)
sys.addaudithook(strike)
run()
"""


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def earlier(cli, timings, tmp_path):
    """A folder that holds a result in `out`, and nothing else."""
    assert cli("pick", timings, "--method", "mean", "-o", tmp_path / "results/out").code == 0
    return tmp_path / "results"


def test_every_writer_leaves_the_old_or_the_new_whichever_step_is_struck(tmp_path):
    ran = after("", sys.executable, Path(__file__).with_name("writers.py"), tmp_path)
    assert ran.returncode == 0, ran.stderr
    for writer, faults in json.loads(ran.stdout).items():
        for fault, code in (("SIGINT", 2), ("SIGKILL", -signal.SIGKILL), ("full disk", 1)):
            assert len(faults[fault]) > 1
            for step, found in enumerate(faults[fault]):
                untouched = found.pop("untouched")
                assert found.pop("code") == code, (writer, fault, step)
                assert all(found.values()), (writer, fault, step, found)
                assert untouched or fault != "full disk", (writer, step)


@pytest.mark.parametrize(
    ("number", "moment", "setting"),
    [
        (signal.SIGINT, "cyclopts", ""),
        (signal.SIGINT, "numpy._core._multiarray_umath", ""),
        (signal.SIGINT, "new/report.html", ""),
        (signal.SIGTERM, "new/result.json", LOGIN_NODE),
        (signal.SIGHUP, "new/result.json", ""),
    ],
)
def test_a_signal_ends_the_command_quietly_and_spares_the_earlier_result(earlier, timings, number, moment, setting):
    before = contents(earlier)
    ran = after(setting, sys.executable, "-c", STRUCK, int(number), moment, "pick", timings, "-qo", earlier / "out")
    assert (ran.returncode, ran.stdout, ran.stderr) == (128 + number, "", "")
    assert contents(earlier) == before


def test_the_next_run_clears_what_a_kill_left(cli, earlier, timings):
    before = contents(earlier / "out")
    arguments = ["pick", timings, "-o", earlier / "out"]
    assert after(LOGIN_NODE, sys.executable, "-c", STRUCK, 9, "new/result.json", *arguments).returncode == -9
    assert (contents(earlier / "out"), len(list(earlier.iterdir()))) == (before, 2)
    # Under a cap the work is a child's, and it may take a moment for that to be buried.
    (orphan,) = earlier.glob(staging.PREFIX + "*")
    deadline = time.monotonic() + 30
    while Path("/proc", orphan.name.split("+")[1].split("-")[0]).exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert cli(*arguments).code == 0
    assert [entry.name for entry in earlier.iterdir()] == ["out"]


def test_a_living_run_and_a_recent_one_on_another_host_keep_their_drafts(tmp_path):
    recent, old = (tmp_path / f"{staging.PREFIX}elsewhere+99999999-{name}" for name in ("recent", "old"))
    for folder in (recent, old):
        folder.mkdir()
    os.utime(old, (time.time() - 2 * 86400,) * 2)
    with staging.scratch_in(tmp_path) as living:
        staging.tidy(tmp_path)
        assert set(tmp_path.iterdir()) == {recent, living}


@pytest.mark.parametrize("spare", ["0", "64"])
def test_a_full_disk_is_an_error_that_spares_the_earlier_result(earlier, timings, tmp_path, spare):
    disk = tmp_path / "disk"
    disk.mkdir()
    script = f"""
        mount -t tmpfs -o size=4m none {disk}; cp -r {earlier}/out {disk}
        head -c {spare}K /dev/zero > {disk}/spare; cat /dev/zero > {disk}/filler 2> /dev/null || rm {disk}/spare
        "$@" || echo $?; rm {disk}/filler; diff -r {earlier} {disk}; exit
    """
    ran = with_own_mounts(script, *HPCSIFT, "pick", timings, "-qo", disk / "out")
    assert (ran.returncode, ran.stdout) == (0, "1\n")
    assert ran.stderr.startswith(f"error: cannot write to {disk}/out: No space left on device")
    assert ran.stderr.count("\n") == 1


@pytest.mark.parametrize(
    "arguments", [["--help"], ["compress", "model"], ["pick", "timings.csv", "--json"], ["pick", "absent"]]
)
def test_a_closed_pipe_is_quiet(timings, arguments):
    reading, writing = os.pipe()
    os.close(reading)
    errors = writing if "absent" in arguments else subprocess.PIPE
    ran = subprocess.run(
        [*HPCSIFT, *arguments, *["-q"] * ("pick" in arguments)],
        stdout=writing,
        stderr=errors,
        cwd=timings.parent,
        timeout=300,
    )
    os.close(writing)
    assert not ran.stderr
    assert ran.returncode in (1, 128 + signal.SIGPIPE)


def test_an_answer_that_cannot_be_written_is_one_error():
    ran = after("exec > /dev/full", *HPCSIFT, "compress", "model")
    assert (ran.returncode, ran.stderr) == (1, "error: No space left on device.\n")
    assert after("exec >&- 2>&-", *HPCSIFT, "compress", "model").returncode == 0


def test_a_crash_under_a_cap_on_memory_is_called_a_crash():
    script = "import ctypes, hpcsift.cli.main as cli; cli.main = lambda: ctypes.string_at(0); cli.run()"
    ran = after(LOGIN_NODE, sys.executable, "-c", script, "pick")
    assert (ran.returncode, "crashed" in ran.stderr, "memory" in ran.stderr) == (128 + signal.SIGSEGV, True, False)


def test_a_fault_of_ours_under_a_cap_on_memory_is_not_called_a_lack_of_it():
    script = "import hpcsift.cli.main as cli; cli.main = lambda: {}['spawn']; cli.run()"
    assert after(LOGIN_NODE, sys.executable, "-c", script, "pick").stderr.endswith("KeyError: 'spawn'\n")


def test_a_signal_that_arrives_inside_a_finaliser_still_ends_the_command():
    script = """
import signal, time, hpcsift.cli.main as cli
class Struck:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)
cli.main = lambda: (bool(Struck()), time.sleep(60))
cli.run()
"""
    ran = after("", sys.executable, "-c", script)
    assert (ran.returncode, ran.stderr) == (128 + signal.SIGTERM, "")


def read_only(tmp_path, scratch_size):
    """A script that makes the install and a new home read-only, and gives the command a temporary folder of its own."""
    home, scratch = tmp_path / "home", tmp_path / "scratch"
    home.mkdir()
    scratch.mkdir()
    places = (Path(hpcsift.__file__).parent, sys.prefix, home)
    return "\n".join(
        [
            *(f"mount --rbind {place} {place}; mount -o remount,bind,ro {place}" for place in places),
            f"mount -t tmpfs -o size={scratch_size} none {scratch}",
            "unset HPCSIFT_CACHE XDG_CACHE_HOME XDG_CONFIG_HOME MPLCONFIGDIR NUMBA_CACHE_DIR",
            f"export HOME={home} TMPDIR={scratch}",
        ]
    )


@pytest.mark.parametrize("room", ["8k", "256k"])
def test_it_works_with_a_read_only_install_and_home_and_a_cache_that_fills_up(timings, tmp_path, room):
    """The smaller cannot hold matplotlib's list of fonts on any machine. Estimating the freedom takes a kernel."""
    flags = ["--freedom", "estimate", "--json", "-o", tmp_path / "out"]
    ran = with_own_mounts(read_only(tmp_path, room), *HPCSIFT, "pick", timings, *flags)
    assert (ran.returncode, ran.stderr.count("\n")) == (0, 1), ran.stderr
    assert ran.stderr.startswith("Compiling kernels")
    assert json.loads(ran.stdout)["groups"][0]["winner"] == "fast"
    assert (tmp_path / "out/report.html").is_file()


def test_eight_processes_build_a_c_part_at_once_with_a_read_only_install_and_home(saved, tmp_path):
    source = saved("int answer(void) { return 42; }\n", "part.c")
    use = (
        "import ctypes, pathlib; from hpcsift.recording.building import built;"
        f"print(ctypes.CDLL(built('part.so', [pathlib.Path('{source}')], ['{program('cc')}'], ['-shared'])).answer())"
    )
    script = read_only(tmp_path, "16m") + '\nfor _ in 1 2 3 4 5 6 7 8; do "$@" & done; wait; exit'
    ran = with_own_mounts(script, sys.executable, "-c", use)
    assert (ran.stdout.replace("\n", ""), ran.stderr) == ("42" * 8, "")


KERNEL = """
import sys
import numpy as np
from hpcsift.core.compute.kernel import kernel

@kernel
def last(values):
    return values[-1]

print(int(last(np.arange(5, dtype=sys.argv[1]))), len(last.compiled.stats.cache_hits))
"""


def test_eight_processes_compile_one_kernel_at_once_and_each_finds_its_own_code_later(saved, tmp_path):
    script, environment = saved(KERNEL, "one.py"), {**os.environ, "HPCSIFT_CACHE": str(tmp_path / "cache")}

    def crowd(kinds):
        commands = ([sys.executable, script, kind] for kind in kinds)
        started = [
            subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) for command in commands
        ]
        return [process.communicate(timeout=300)[0] for process in started]

    kinds = ["i1", "i4", "f4", "f8"]
    assert [answer[0] for answer in crowd(kinds * 2)] == ["4"] * 8
    assert crowd(kinds) == ["4 1\n"] * 4
    for path in (tmp_path / "cache").rglob("one.last*"):
        path.write_bytes(path.read_bytes()[:-100])
    assert crowd(["f8"]) == ["4 0\n"]


def test_eight_commands_start_at_once_on_a_cold_cache(timings, tmp_path):
    script = f"""
        export HPCSIFT_CACHE={tmp_path}/cache
        for number in 1 2 3 4 5 6 7 8; do "$@" > {tmp_path}/$number.json & done; wait; exit
    """
    ran = after(script, *HPCSIFT, "pick", timings, "--freedom", "estimate", "--json", "-q")
    (answer,) = {(tmp_path / f"{number}.json").read_text() for number in range(1, 9)}
    assert (json.loads(answer)["groups"][0]["winner"], ran.stderr) == ("fast", "")
