"""What the best codec for each array gains, whether a real link agrees, and what recording costs."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import hpcsift
from benchmarks.timing import COMMAND, DATA
from hpcsift.compress import synthetic
from hpcsift.core.words import percent, si, signed
from tests.rigs import link as shaped

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
_MOST_ERROR = 0.2
# Headers and acknowledgements add about 1% to the bytes that a link carries.
_MOST_BYTE_ERROR = 0.05


def choice() -> None:
    arrays = sorted(DATA.glob("compress/*.npy")) or synthetic.messages(np.random.default_rng(0))
    for link in ("100Mb/s", "1Gb/s", "10Gb/s"):
        streams = hpcsift.compress.analyze(arrays, link=link).streams
        best = np.exp(np.log([stream.speedup for stream in streams]).mean())
        lz4 = np.exp(
            np.log([codec.speedup for stream in streams for codec in stream.codecs if codec.name == "lz4"]).mean()
        )
        print(
            f"Modelled speed-up at {link}, geometric mean of {len(streams)} arrays: {best:.2f}; always lz4: {lz4:.2f}"
        )


def prediction() -> None:
    with tempfile.TemporaryDirectory() as folder:
        paths = sorted(DATA.glob("compress/*.npy"))
        if not paths:
            for name, array in synthetic.messages(np.random.default_rng(0)).items():
                np.save(Path(folder, name), array)
            paths = sorted(Path(folder).iterdir())
        for link, rounds in (("100Mb/s", 3), ("1Gb/s", 9)):
            _compare(paths, link, rounds)


def _compare(paths: list[Path], link: str, rounds: int) -> None:
    result = hpcsift.compress.analyze(paths, link=link)
    done = shaped.mpiexec(link, 2, "-m", "benchmarks.transfer_job", rounds, *paths)
    if done.returncode:
        print(f"The transfers at {link} failed, so the target is MISSED: {done.stderr.strip()}")
        return
    timed = json.loads(done.stdout)
    # By array, by codec with raw first, and by round.
    seconds, carried = np.moveaxis([list(timed[stream.name].values()) for stream in result.streams], -1, 0)
    predicted = np.array([[codec.speedup for codec in stream.codecs] for stream in result.streams])
    # Where the advice is raw, its speed-up of 1 would be true for free, so the runner-up is judged.
    best = (np.arange(len(predicted)), predicted.argmax(axis=1))
    usual, fastest = (own[:, :1] / own[:, 1:] for own in (np.median(seconds, axis=2), seconds.min(axis=2)))
    for stream, codec, ours, theirs in zip(result.streams, best[1], predicted[best], usual[best], strict=True):
        print(f"  {stream.name}, {stream.codecs[codec].name}: predicted {ours:.2f}, measured {theirs:.2f}")
    real = _link_is_real(result, link, np.median(seconds, axis=2), np.median(carried, axis=2))
    errors, calm = abs(predicted / usual - 1), abs(predicted / fastest - 1)
    verdict = "met" if real and np.median(errors[best]) <= _MOST_ERROR else "MISSED"
    print(
        f"At {link} the median error of the predicted speed-up is {percent(np.median(errors[best]))} for each array's "
        f"best codec (target {percent(_MOST_ERROR)}, {verdict}), and {percent(np.median(errors))} for all codecs; "
        f"by the fastest round in place of the median, {percent(np.median(calm[best]))} and {percent(np.median(calm))}"
    )


def _link_is_real(result: hpcsift.compress.CompressResult, link: str, seconds: np.ndarray, carried: np.ndarray) -> bool:
    """Through shared memory, the interface's counters would stand still."""
    due = np.array([[one.bytes, *(one.bytes / codec.ratio for codec in one.codecs)] for one in result.streams])
    raw, coded = np.median((carried / due)[:, 0]), np.median((carried / due)[:, 1:])
    print(
        f"At {link} the interface carried {raw:.3f} times the raw bytes, at "
        f"{si(np.median(8 * carried[:, 0] / seconds[:, 0]), 'b/s')}, and {coded:.3f} times the predicted compressed "
        f"bytes (target: both within {percent(_MOST_BYTE_ERROR)} of 1)"
    )
    return bool(max(abs(raw - 1), abs(coded - 1)) <= _MOST_BYTE_ERROR)


def recorder() -> None:
    launcher, lammps = shutil.which("mpiexec.openmpi"), shutil.which("lmp")
    if not (launcher and lammps and MELT.exists()):
        print("The recorder's cost is measured on Debian's lammps and lammps-examples, which are not installed.")
        return
    command = [launcher, "--allow-run-as-root", "--oversubscribe", "-n", "2", lammps, "-in", str(MELT), "-log", "none"]

    def loop_seconds(recorded: bool) -> float:
        with tempfile.TemporaryDirectory() as folder:
            words = [*COMMAND, "compress", "record", "-o", "recording", "--"] * recorded + command
            printed = subprocess.run(words, cwd=folder, check=True, capture_output=True, text=True).stdout
        return float(printed.partition("Loop time of")[2].split()[0])

    plain, recorded = np.median([[loop_seconds(False), loop_seconds(True)] for _ in range(7)], axis=0)
    print(f"LAMMPS' melt on 2 ranks: {si(plain, 's')}; recorded: {si(recorded, 's')} ({signed(recorded / plain - 1)})")


BENCHMARKS = (choice, prediction, recorder)
