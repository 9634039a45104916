"""The process that samples: `python -m hpcsift.recording.sensors.sampler SETTINGS`.

It prints one line, which is empty once it samples and else says why it cannot. It ends when its input closes, which
also happens when the recorder is killed.
"""

import json
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from hpcsift.recording.sensors import nvml
from hpcsift.recording.sensors.samples import FORMAT, VERSION
from hpcsift.recording.sensors.sysfs import Finder, Probe

# What a killed job can lose, and how seldom a parallel file system is troubled.
_WRITE_S = 0.1
_REMEDY = (
    "Ask for read access to energy_uj, or use Slurm's accounting, which needs none: "
    "sacct -P -o JobID,JobName,ElapsedRaw,ConsumedEnergyRaw, or srun --profile=energy with sh5util."
)


def sample(sources: Mapping[int, Sequence[Probe]], interval: float, descriptor: int, epoch: float) -> None:
    """On absolute deadlines. After a delay the deadlines that passed are skipped, all but the latest.

    Waking costs more than reading, so sources share a thread until one is slow enough to hold up the others.
    """
    shared, lines = {source: [probe.read for probe in probes] for source, probes in sources.items()}, []
    deadline = written = time.monotonic()
    ending = False
    while True:
        for source, reads in list(shared.items()):
            now = time.monotonic()
            lines.append(f"{source} {epoch + now:.6f} {' '.join([read() for read in reads])}\n")
            if len(shared) > 1 and not ending and time.monotonic() - now > interval / 2:
                del shared[source]
                os.write(descriptor, "".join(lines).encode())
                lines = []
                _start({source: sources[source]}, interval, descriptor, epoch)
        if ending or now >= written:
            os.write(descriptor, "".join(lines).encode())
            lines, written = [], now + _WRITE_S
        if ending:
            return
        deadline += interval * max(1, (now - deadline) // interval)
        ending = bool(select.select([0], [], [], max(0, deadline - time.monotonic()))[0])


def _start(sources: Mapping[int, Sequence[Probe]], interval: float, descriptor: int, epoch: float) -> None:
    threading.Thread(target=sample, args=(sources, interval, descriptor, epoch)).start()


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2):
        signal.signal(number, signal.SIG_IGN)
    settings = json.loads(sys.argv[1])
    root, interval, finder = Path(settings["sysfs"]), settings["interval_s"], Finder(Path(settings["sysfs"]))
    rapl, gpus = list(finder.powercap()), list(nvml.probes(finder.problems)) if root == Path("/sys") else []
    sources = [(rapl, interval), (list(finder.hwmon(bool(rapl))), interval), (list(finder.cray(bool(gpus))), interval)]
    sources = [source for source in [*sources, (gpus, max(interval, nvml.LEAST_INTERVAL_S))] if source[0]]
    if not sources:
        tried = "; ".join(
            [
                f"class/powercap, class/hwmon and cray/pm_counters in {root}",
                *finder.problems[:1],
                *finder.problems[1:][-1:],
            ]
        )
        print(f"no power sensor can be read. Tried: {tried}. {_REMEDY}", flush=True)
        return
    try:
        Path(settings["path"]).parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(settings["path"], os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_EXCL, 0o666)
        described = [[probe.sensor._asdict() for probe in probes] for probes, _ in sources]
        unread = [problem for problem in finder.problems if problem.startswith(str(root))]
        header = {
            "format": FORMAT,
            "format_version": VERSION,
            **settings["header"],
            "sources": described,
            "unread": unread,
        }
        os.write(descriptor, json.dumps(header).encode() + b"\n")
    except OSError as error:
        print(f"cannot write {settings['path']}: {error.strerror}. Choose a new folder with -o.", flush=True)
        return
    shared = {source: probes for source, (probes, _) in enumerate(sources)}
    if gpus and len(shared) > 1:
        _start({len(sources) - 1: shared.pop(len(sources) - 1)}, sources[-1][1], descriptor, settings["epoch"])
    print(flush=True)
    # In the main thread, since no other can be started once that has ended.
    sample(shared, sources[0][1], descriptor, settings["epoch"])


if __name__ == "__main__":
    main()
