"""Running a command, perhaps many times, while a process of its own samples the sensors."""

import itertools
import json
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from hpcsift.core.errors import MissingToolError, OutputError, UsageError, check_range
from hpcsift.core.sweeps import filled
from hpcsift.core.units import Quantity, parse_duration
from hpcsift.power.record.journal import SUFFIX

MAX_RUNS = 10_000
# The launcher's own come first: under mpiexec in a Slurm job, Slurm's are those of its daemon.
_LOCAL_RANK = ("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "PALS_LOCAL_RANKID", "SLURM_LOCALID")
_NODES = ("SLURM_STEP_NUM_NODES", "SLURM_JOB_NUM_NODES", "SLURM_NNODES")
_PASSED_ON = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
Mark = Callable[[str, object], object]


def record(
    command: Sequence[str],
    output: str | os.PathLike[str],
    *,
    interval: Quantity = "5ms",
    idle: Quantity = "5s",
    rounds: int = 1,
    sweeps: Mapping[str, Sequence[object]] | None = None,
    sysfs: str | os.PathLike[str] = "/sys",
    seed: int = 0,
) -> int:
    """Record into the folder `output`, and return the command's exit code. The first run that fails is the last."""
    period, pause = parse_duration(interval, "--interval"), parse_duration(idle, "--idle")
    check_range("--interval, in seconds,", period, 0.0005, 3600)
    settings = _settings(sweeps or {}, rounds, seed)
    if not command:
        raise UsageError("give the command to record after --.")
    if shutil.which(program := _filled(command, settings[0])[0]) is None:
        raise MissingToolError(f"{program}: no such program.")
    place, host = local_rank(), os.environ.get("SLURMD_NODENAME") or socket.gethostname()
    path = Path(output, re.sub(r"[^\w.-]", "_", host) + SUFFIX)
    # Under a launcher the other hosts are writing their files now.
    if place is None and "SLURMD_NODENAME" not in os.environ and Path(output).is_dir() and any(Path(output).iterdir()):
        raise OutputError(f"{output} is not empty, and a recording replaces nothing. Choose a new folder with -o.")
    header = {"host": host, "job_hosts": _number(_NODES), "command": list(command), "interval_s": period}
    ignore: Mark = lambda *_: None  # noqa: E731
    with nullcontext(ignore) if place else _sampling(path, header, Path(sysfs), period) as mark:
        time.sleep(pause)
        for setting in settings:
            mark("start", ", ".join(f"{name}={value}" for name, value in setting.items()))
            code = _run(_filled(command, setting), setting)
            mark("end", code)
            if code:
                return code
            time.sleep(pause)
    return 0


def local_rank() -> int | None:
    """Among the tasks of this host, under a launcher."""
    return _number(_LOCAL_RANK)


def _settings(sweeps: Mapping[str, Sequence[object]], rounds: int, seed: int) -> list[dict[str, str]]:
    """Every round has each setting once, in an order of its own that is the same on all hosts."""
    runs = rounds
    for name, values in sweeps.items():
        if not name.isidentifier():
            raise UsageError(f"--sweep {name}: the name also becomes a variable, so write it like FREQ.")
        runs *= len(values)
    check_range("--rounds times the sweeps' values", runs, 1, MAX_RUNS)
    each = [dict(zip(sweeps, map(str, values), strict=True)) for values in itertools.product(*sweeps.values())]
    rng = random.Random(seed)
    return [setting for _ in range(rounds) for setting in rng.sample(each, len(each))]


def _filled(command: Sequence[str], setting: Mapping[str, str]) -> list[str]:
    return [filled(word, setting) for word in command]


def _number(variables: Sequence[str]) -> int | None:
    return next((int(value) for name in variables if (value := os.environ.get(name, "")).isdecimal()), None)


@contextmanager
def _sampling(path: Path, header: Mapping[str, object], sysfs: Path, period: float) -> Iterator[Mark]:
    # One steady clock for samples and marks, which no setting of the date can move.
    epoch = time.time() - time.monotonic()
    settings = {"path": str(path), "header": header, "sysfs": str(sysfs), "interval_s": period, "epoch": epoch}
    command = [sys.executable, "-m", "hpcsift.power.record.sampler", json.dumps(settings)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, process_group=0
    ) as sampler:
        assert sampler.stdout is not None
        if (problem := sampler.stdout.readline()) != "\n":
            raise (OutputError if problem.startswith("cannot write") else MissingToolError)(
                problem.strip() or "the sampler did not start."
            )
        with path.open("ab", buffering=0) as file:
            yield lambda kind, value: file.write(
                f"{kind} {epoch + time.monotonic():.6f} {json.dumps(value)}\n".encode()
            )


def _run(command: Sequence[str], setting: Mapping[str, str]) -> int:
    """As a shell gives it. The descriptors stay open, since a launcher talks to its ranks through one."""
    try:
        child = subprocess.Popen(command, env={**os.environ, **setting}, close_fds=False)
    except OSError as error:
        raise MissingToolError(f"{command[0]} cannot be started: {error.strerror}.") from error

    def pass_on(number: int, _: object) -> None:
        # A terminal sends its keys to the command as well.
        if number not in (signal.SIGINT, signal.SIGQUIT) or not _in_foreground():
            child.send_signal(number)

    before = {number: signal.signal(number, pass_on) for number in _PASSED_ON}
    try:
        code = child.wait()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    return 128 - code if code < 0 else code


def _in_foreground() -> bool:
    return any(os.isatty(descriptor) and os.tcgetpgrp(descriptor) == os.getpgrp() for descriptor in range(3))
