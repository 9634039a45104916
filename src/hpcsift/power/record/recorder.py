"""Running a command, perhaps many times, while a process of its own samples the sensors."""

import itertools
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from hpcsift.core.errors import MissingToolError, OutputError, UsageError, check_range
from hpcsift.core.sweeps import filled
from hpcsift.core.units import Quantity, parse_duration
from hpcsift.recording import children
from hpcsift.recording.sensors.samples import SUFFIX

MAX_RUNS = 10_000
_NODES = ("SLURM_STEP_NUM_NODES", "SLURM_JOB_NUM_NODES", "SLURM_NNODES")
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
    children.check_command(_filled(command, settings[0]))
    place, host = children.local_rank(), children.host()
    path = Path(output, children.as_file_name(host) + SUFFIX)
    # Under a launcher the other hosts are writing their files now.
    if place is None and "SLURMD_NODENAME" not in os.environ and Path(output).is_dir() and any(Path(output).iterdir()):
        raise OutputError(f"{output} is not empty, and a recording replaces nothing. Choose a new folder with -o.")
    header = {"host": host, "job_hosts": children.first_number(_NODES), "command": list(command), "interval_s": period}
    ignore: Mark = lambda *_: None  # noqa: E731
    with nullcontext(ignore) if place else _sampling(path, header, Path(sysfs), period) as mark:
        time.sleep(pause)
        for setting in settings:
            mark("start", ", ".join(f"{name}={value}" for name, value in setting.items()))
            code = children.run(_filled(command, setting), setting)
            mark("end", code)
            if code:
                return code
            time.sleep(pause)
    return 0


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


@contextmanager
def _sampling(path: Path, header: Mapping[str, object], sysfs: Path, period: float) -> Iterator[Mark]:
    # One steady clock for samples and marks, which no setting of the date can move.
    epoch = time.time() - time.monotonic()
    settings = {"path": str(path), "header": header, "sysfs": str(sysfs), "interval_s": period, "epoch": epoch}
    command = [sys.executable, "-m", "hpcsift.recording.sensors.sampler", json.dumps(settings)]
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
