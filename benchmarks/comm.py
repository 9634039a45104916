"""`Comm` beside plain mpi4py, always lz4, Dask's rule and the paper's table, on two ranks over a real shaped link."""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.timing import COMMAND, DATA
from hpcsift.core.words import si
from tests.rigs import link

PEERS = ("always lz4", "Dask's rule", "paper's table")


def _job(rate: str | None, function: str, *arguments: object) -> Any:
    """Without a rate, over shared memory."""
    python = ["-m", "mpi4py", "-m", "benchmarks.comm_job", function, json.dumps(arguments)]
    if rate:
        done = link.mpiexec(rate, 2, *python)
    else:
        command = [Path(sys.executable).with_name("mpiexec"), "-n", "2", sys.executable, *python]
        done = subprocess.run(command, cwd=link.ROOT, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stdout + done.stderr)
    return json.loads(done.stdout)


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def _heuristics(rate: str, folder: Path) -> str:
    """The paper's steps 1 to 3 for this machine and this link."""
    model = folder / "model.toml"
    model.write_text(f'[nodes]\ncount = 2\nranks = 1\n[network]\nbandwidth = "{rate}"\n')
    simulate = [*COMMAND, "compress", "simulate", "--model", model, "--ranks", "2", "-q", "-o", folder / "out"]
    subprocess.run(simulate, check=True, stdout=subprocess.DEVNULL)
    return str(folder / "out" / "heuristics.json")


def _speedups(rate: str, target: float, sends_without_state: int, rounds: int) -> None:
    files = sorted(map(str, DATA.glob("compress/*.npy")))
    with tempfile.TemporaryDirectory() as folder:
        found = _job(rate, "speedups", files, _heuristics(rate, Path(folder)), sends_without_state, rounds)
    names = ("ours", *PEERS)
    gains = {name: [row["plain"][0] / row[name][0] for row in found.values()] for name in names}
    print(f"Speed-up over plain mpi4py at {rate}".ljust(40), *(name.rjust(13) for name in names))
    for at, array in enumerate(found):
        print(f"  {array:38}", *(f"{gains[name][at]:13.2f}" for name in names))
    means = {name: statistics.geometric_mean(gains[name]) for name in names}
    print(f"  {'geometric mean':38}", *(f"{means[name]:13.2f}" for name in names))
    total = sum(row["bytes"] for row in found.values())
    carried = {name: sum(row[name][1] for row in found.values()) / total for name in ("plain", *names)}
    print(f"  {'carried by the link, of the raw bytes':38}", *(f"{carried[name]:13.0%}" for name in names))
    print(f"  The link carried {carried['plain']:.1%} of plain's (target 100%, {_verdict(carried['plain'] >= 1)})")
    print(f"  Ours: {means['ours']:.2f}x (target {target}x, {_verdict(means['ours'] >= target)})")
    lead = means["ours"] / max(means[name] for name in PEERS)
    print(f"  Ours over the best of the others: {lead:.2f}x (target 1x, {_verdict(lead > 1)})")


def slow() -> None:
    """The three that keep no state take the same time for every send, so ten of them stand for fifty."""
    _speedups("100Mb/s", 2.1, sends_without_state=10, rounds=1)


def gigabit() -> None:
    _speedups("1Gb/s", 1.5, sends_without_state=50, rounds=3)


def harmless() -> None:
    cases = {
        "1 MiB over shared memory": (1.1, None, "one_mebibyte", False, 64, 101),
        "1 MiB of random bytes at 1 Gb/s": (1.05, "1Gb/s", "one_mebibyte", True, 34, 15),
        "8-byte ping-pong over shared memory": (2, None, "ping_pong"),
    }
    for case, (target, *job) in cases.items():
        plain, ours = _job(*job)
        verdict = f"{ours / plain:.3f} of it (target {target}, {_verdict(ours / plain <= target)})"
        print(f"{case}: {si(ours, 's')}; plain mpi4py: {si(plain, 's')}; {verdict}")
    plain, ours = _job(None, "exchange")
    print(f"1 MiB each way by Irecv, Isend and Waitall: {si(ours, 's')}; {ours / plain:.3f} of plain's (no target)")


def adaptation() -> None:
    for change, messages in _job("1Gb/s", "adaptation").items():
        print(f"Messages until the choice follows, {change}: {messages} (target 100, {_verdict(messages <= 100)})")


def huge() -> None:
    size, ours, plain, ratio, grown = _job("1Gb/s", "huge")
    print(
        f"One message of {size / 2**30:.2f} GiB at 1 Gb/s arrives bit for bit: {si(ours, 's')};"
        f" plain mpi4py: {si(plain, 's')}; {ratio:.1f} times smaller; the sender grew by {grown / 2**20:.0f} MiB"
    )


BENCHMARKS = (slow, gigabit, harmless, adaptation, huge)
