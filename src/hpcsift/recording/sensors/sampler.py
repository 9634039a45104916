"""The process that samples: `python -m hpcsift.recording.sensors.sampler SETTINGS`.

It prints one line, whose first word says whether it samples, and whose rest says why not. It ends when its input
closes, which also happens when the recorder is killed.
"""

import contextlib
import fcntl
import json
import os
import select
import signal
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hpcsift.recording.clock import Clock
from hpcsift.recording.sensors import nvml
from hpcsift.recording.sensors.samples import FORMAT, VERSION, Probe
from hpcsift.recording.sensors.sysfs import Finder
from hpcsift.recording.signals import PASSED_ON

SAMPLING = "sampling"
TAKEN = "taken"  # by another task of this host
NO_SENSOR = "no-sensor"
UNWRITABLE = "unwritable"

# What a killed job can lose, and how seldom a parallel file system is troubled.
_WRITE_S = 0.1
_REMEDY = (
    "Ask for read access to energy_uj, or use Slurm's accounting, which needs none: "
    "sacct -P -o JobID,JobName,ElapsedRaw,ConsumedEnergyRaw, or srun --profile=energy with sh5util."
)


class Settings(NamedTuple):
    path: str
    header: dict[str, object]
    sysfs: str
    interval_s: float
    clock_offset_s: float
    is_contested: bool  # other tasks of this host may try to sample too


class Output:
    """The host's file. Threads append whole lines to it, until the disk is full."""

    def __init__(self, descriptor: int, path: str) -> None:
        self._descriptor = descriptor
        self._path = path
        self._has_failed = False

    def write(self, lines: Sequence[str]) -> None:
        content = "".join(lines).encode()
        try:
            # A full disk cuts one write short, and refuses the next.
            while content and not self._has_failed:
                content = content[os.write(self._descriptor, content) :]
        except OSError as error:
            self._has_failed = True
            cause = f"cannot write {self._path}: {error.strerror}"
            with contextlib.suppress(OSError):
                print(f"warning: hpcsift {cause}. The recording stops here, and the program goes on.", file=sys.stderr)


def sample(sources: Mapping[int, Sequence[Probe]], interval_s: float, output: Output, clock: Clock) -> None:
    """Read each source's probes on absolute deadlines. After a delay, only the latest deadline that passed is kept.

    Waking costs more than reading, so sources share a thread until one is slow enough to hold up the others.
    """
    shared = {source: [probe.read for probe in probes] for source, probes in sources.items()}
    lines: list[str] = []
    deadline = next_write = clock.now()
    is_ending = False
    while True:
        for source, reads in list(shared.items()):
            now = clock.now()
            values = " ".join([read() for read in reads])
            lines.append(f"{source} {now:.6f} {values}\n")
            if len(shared) > 1 and not is_ending and clock.now() - now > interval_s / 2:
                del shared[source]
                output.write(lines)
                lines = []
                _sample_in_a_thread({source: sources[source]}, interval_s, output, clock)
        if is_ending or now >= next_write:
            output.write(lines)
            lines = []
            next_write = now + _WRITE_S
        if is_ending:
            return
        deadline += interval_s * max(1, (now - deadline) // interval_s)
        closed_input, _, _ = select.select([0], [], [], max(0, deadline - clock.now()))
        is_ending = bool(closed_input)


def _sample_in_a_thread(
    sources: Mapping[int, Sequence[Probe]], interval_s: float, output: Output, clock: Clock
) -> None:
    threading.Thread(target=sample, args=(sources, interval_s, output, clock)).start()


def main() -> None:
    for number in PASSED_ON:
        signal.signal(number, signal.SIG_IGN)
    settings = Settings(**json.loads(sys.argv[1]))
    root = Path(settings.sysfs)
    finder = Finder(root)
    rapl = list(finder.powercap())
    gpus = list(nvml.probes(finder.problems)) if root == Path("/sys") else []
    hwmon = list(finder.hwmon(has_rapl=bool(rapl)))
    cray = list(finder.cray(has_gpus=bool(gpus)))
    sources = dict(enumerate(probes for probes in (rapl, hwmon, cray, gpus) if probes))
    if not sources:
        print(NO_SENSOR, _why_no_sensor(root, finder.problems), flush=True)
        return
    unread = [problem for problem in finder.problems if problem.startswith(str(root))]
    try:
        output = _created(settings, sources, unread)
    except OSError as error:
        if isinstance(error, FileExistsError) and settings.is_contested and _is_being_written(settings.path):
            print(TAKEN, flush=True)
        else:
            print(
                UNWRITABLE, f"cannot write {settings.path}: {error.strerror}. Choose a new folder with -o.", flush=True
            )
        return
    clock = Clock(settings.clock_offset_s)
    interval_s = settings.interval_s
    gpu_interval_s = max(interval_s, nvml.LEAST_INTERVAL_S)
    if gpus and len(sources) > 1:
        _sample_in_a_thread(dict([sources.popitem()]), gpu_interval_s, output, clock)
    elif gpus:
        interval_s = gpu_interval_s
    print(SAMPLING, flush=True)
    # In the main thread, since no other can be started once that has ended.
    sample(sources, interval_s, output, clock)


def _why_no_sensor(root: Path, problems: Sequence[str]) -> str:
    """Of the problems, which may be one for each core, it names the first and the last."""
    tried = [f"class/powercap, class/hwmon and cray/pm_counters in {root}", *problems[:1]]
    if len(problems) > 1:
        tried.append(problems[-1])
    return f"no power sensor can be read. Tried: {'; '.join(tried)}. {_REMEDY}"


def _created(settings: Settings, sources: Mapping[int, Sequence[Probe]], unread: Sequence[str]) -> Output:
    """A new file with its header. It stays locked while this process lives, where the file system has locks."""
    Path(settings.path).parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(settings.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_EXCL, 0o666)
    with contextlib.suppress(OSError):
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    header = {
        "format": FORMAT,
        "format_version": VERSION,
        **settings.header,
        "sources": [[probe.sensor._asdict() for probe in probes] for probes in sources.values()],
        "unread": unread,
    }
    try:
        os.write(descriptor, json.dumps(header).encode() + b"\n")
    except OSError:
        Path(settings.path).unlink()
        raise
    return Output(descriptor, settings.path)


def _is_being_written(path: str) -> bool:
    """A launcher need not say which task is a host's first. Then all try, and the one that makes the file samples."""
    try:
        with Path(path).open("rb") as file:
            # Its sampler locks the file before it writes the header.
            if not file.read(1):
                return True
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


if __name__ == "__main__":
    main()
