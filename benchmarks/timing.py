"""Timing two things in turn, so that a changing load hits both."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from hpcsift.core.words import si, significant

DATA = Path(os.environ.get("HPCSIFT_DATA", Path(__file__).parents[2] / "shared" / "data"))
COMMAND = [str(Path(sys.executable).with_name("hpcsift"))]


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def in_turn(*works: Callable[[], object], rounds: int = 5) -> list[float]:
    """The median time of each, after one round to warm up."""
    times = [[seconds(work) for work in works] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


def show(work: str, ours: float, peer: str, theirs: float, target: float) -> None:
    ratio = theirs / ours
    verdict = "met" if ratio >= target else "MISSED"
    print(f"{work}: {si(ours, 's')}; {peer}: {si(theirs, 's')}; {significant(ratio)}x (target {target:,g}x, {verdict})")


def in_process(command: list[str]) -> tuple[float, int, str]:
    """A command's seconds, peak resident bytes and output.

    A child's peak starts from its parent's size, so a small process of its own starts it.
    """
    script = (
        "import resource, subprocess, sys, time\n"
        "started = time.perf_counter()\n"
        "subprocess.run(sys.argv[1:], check=True)\n"
        "print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    output = subprocess.run(
        [sys.executable, "-c", script, *command], check=True, stdout=subprocess.PIPE, text=True
    ).stdout
    *text, elapsed, peak = output.rsplit(maxsplit=2)
    return float(elapsed), 1024 * int(peak), "".join(text)
