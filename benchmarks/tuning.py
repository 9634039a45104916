"""`Tuner` on a simulated clock beside ADCL's way, its cost per call, and `Halo` on two live ranks."""

import json
import subprocess
import sys
import timeit
from pathlib import Path

import numpy as np

from hpcsift.pick import Tuner
from tests.pick.runtime.simulation import ADCL, call, calls_to_move, measurements, totals

RUNS = 300


def simulated() -> None:
    for regime, target in (("ties", "1%"), ("one delayed", "6%"), ("noisy", "none"), ("mixed", "none")):
        sums = [np.sum([totals(regime, seed, **options) for seed in range(RUNS)], axis=0) for options in ({}, ADCL)]
        ours, theirs = (tuned / best - 1 for tuned, best in sums)
        print(f"Over always the best, {regime}: race {ours:.1%}; ADCL's way {theirs:.1%} (target {target})", flush=True)
    moves = [calls_to_move(seed) for seed in range(RUNS)]
    print(f"Calls until it leaves a winner that slowed: median {np.median(moves):.0f}, most {max(moves)} (target 200)")
    for values, count in ((2, 4), (2, 5), (3, 4)):
        (ours, found), (theirs, _) = (
            np.mean([measurements(seed, values, count, s) for seed in range(20)], axis=0)
            for s in ("attributes", "brute")
        )
        print(f"{count} attributes of {values}: {ours / theirs:.0%} of brute's calls (target 60%), {found:.0%} right")


def overhead() -> None:
    def empty() -> None:
        pass

    tuner = call(Tuner({"a": empty, "b": lambda: sum(range(50))}), 100_000)
    ours, theirs = (min(timeit.repeat(function, number=200_000, repeat=7)) / 200_000 for function in (tuner, empty))
    print(
        f"A settled call: {ours * 1e9:.0f} ns; an empty one: {theirs * 1e9:.0f} ns; {ours / theirs:.1f}x (target 20x)"
    )


def live() -> None:
    job = [
        str(Path(sys.executable).with_name("mpiexec")),
        "-n",
        "2",
        sys.executable,
        "-m",
        "mpi4py",
        str(Path(__file__).with_name("halo_job.py")),
    ]
    for line in subprocess.run(job, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines():
        axis, hand, tuned, fixed, name = json.loads(line)
        print(f"Split on axis {axis}: tuned {tuned:.3f} s, {name} {fixed:.3f} s, by hand {hand:.3f} s")
        print(
            f"  tuned over fixed {tuned / fixed:.2f} (target 1.15), fixed over by hand {fixed / hand:.2f} (target 1.1)"
        )


BENCHMARKS = (simulated, overhead, live)
