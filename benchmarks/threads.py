"""`threads` beside scipy, polars and FasterPAM, its error rates, and how it scales."""

import json
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import kmedoids
import numpy as np
import polars as pl
from scipy.stats import ks_2samp

import hpcsift
from benchmarks.timing import COMMAND, DATA, in_process, in_turn, seconds, show
from hpcsift.threads import synthetic
from hpcsift.threads.counters import select
from hpcsift.threads.paper import medoids
from hpcsift.threads.rule.evidence import gather_evidence
from hpcsift.threads.rule.partition import by_size, partition

THREADS, SAMPLES, PAIRS = 1024, 3000, 500
TRIALS, SEEDS = 100, 20
# The rule was tuned on lower seeds.
HELD_OUT = range(1000, 1000 + TRIALS)
# From a moment between 50% and 85% of the run on, one thread has this many times the work.
LATE_FACTORS = (0.5, 1.5, 2, 4)
EPOCH = DATA / "threads/epoch/epoch_16proc.prv.gz"
# Our recordings of LAMMPS' Lennard-Jones liquids on 2 or 4 ranks: the nanoseconds between MPI calls, to three digits.
LAMMPS = Path(__file__).with_name("lammps_bursts.parquet")


def scipy_pairs(samples: list[np.ndarray], pairs: np.ndarray) -> list[float]:
    return [ks_2samp(samples[a], samples[b], method="asymp").statistic for a, b in pairs]


def ks_matrix() -> None:
    pairs = np.array([np.random.default_rng(seed).choice(THREADS, 2, replace=False) for seed in range(PAIRS)])
    for name, planted in (
        ("alike", synthetic.alike("independent", THREADS, SAMPLES)),
        ("four groups", synthetic.groups(THREADS, SAMPLES)),
    ):
        samples = list(planted.run.samples(synthetic.INSTRUCTIONS).values())
        one, every, theirs = in_turn(
            lambda samples=samples: hpcsift.threads.distances(samples, workers=1),
            lambda samples=samples: hpcsift.threads.distances(samples),
            lambda samples=samples: scipy_pairs(samples, pairs),
        )
        theirs *= THREADS * (THREADS - 1) / 2 / PAIRS
        show(f"K-S matrix, {name}, one core", one, "scipy", theirs, 1000)
        show(f"K-S matrix, {name}, all cores", every, "scipy", theirs, 1000)
        error = np.abs(hpcsift.threads.distances(samples)[*pairs.T] - scipy_pairs(samples, pairs)).max()
        print(f"  largest difference from scipy in {PAIRS} pairs: {error:.1e} (target 1e-12)")


def reading() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.prv")
        synthetic.write_paraver(synthetic.groups(256, 2240).run, path, counters=7)

        def split() -> pl.DataFrame:
            lines = pl.read_csv(
                path, has_header=False, separator="\x1f", quote_char=None, new_columns=["line"], infer_schema=False
            )
            return lines.select(pl.col("line").str.split(":"))

        ours, theirs = in_turn(lambda: hpcsift.threads.read(path), split, rounds=5)
        show(f"Reading a .prv of {path.stat().st_size / 1e6:.0f} MB, median of 5", ours, "polars", theirs, 3)


def _rates(name: str, plant: Callable[[int], synthetic.Planted], rerun: Callable[[int], object] | None) -> None:
    """A rerun has the same truth and other noise."""
    right = np.zeros(2)
    for seed in range(TRIALS):
        planted = plant(seed)
        for rule, reruns in enumerate([[], [rerun(seed)]] if rerun else [[]]):
            try:
                found = hpcsift.threads.analyze(planted.run, reruns=reruns, seed=seed).threads["cluster"].to_numpy()
            except hpcsift.Error:  # more clusters than the limit
                continue
            right[rule] += np.array_equal(found, by_size(planted.labels))
    print(
        f"{name:34}{right[0] / TRIALS:10.0%}" + (f"{right[1] / TRIALS:14.0%}" if rerun else f"{'no rerun':>14}"),
        flush=True,
    )


def rates() -> None:
    print(f"{f'Exactly right, of {TRIALS} runs':34}{'default':>10}{'publication':>14}   (target 95%)")
    for process in synthetic.PROCESSES:
        alike = lambda seed, process=process: synthetic.alike(process, seed=seed)  # noqa: E731
        _rates(f"no clusters: {process}", alike, lambda seed, alike=alike: alike(TRIALS + seed).run)
    for plant in (synthetic.groups, synthetic.twice_as_often, synthetic.only_ipc):
        _rates(plant.__name__, lambda seed, f=plant: f(seed=seed), lambda seed, f=plant: f(seed=TRIALS + seed).run)

    def outliers_again(seed: int) -> object:
        return synthetic.scaled(1 + 0.3 * synthetic.outliers(seed=seed).labels, "independent", 1200, TRIALS + seed).run

    _rates("outliers", lambda seed: synthetic.outliers(seed=seed), outliers_again)
    if EPOCH.exists():
        run = hpcsift.threads.read(EPOCH)
        _rates("EPOCH, longest bursts stretched", lambda seed: synthetic.longest_stretched(run, seed), None)


def _labels(run: hpcsift.threads.Run) -> np.ndarray:
    return partition(gather_evidence(select(run, ()), 0.05, np.random.default_rng(0), 1))


def _splits(runs: Iterable[hpcsift.threads.Run]) -> str:
    found = [_labels(run).any() for run in runs]
    return f"{sum(found)} of {len(found)}"


def _side_by_side(name: str, false: str, effect: str, found: str) -> None:
    print(f"{name:40}{false:>12}   {effect:42}{found:>12}", flush=True)


def _null_and_shift(name: str, generate: Callable[..., synthetic.Planted], factor: float) -> None:
    """The same threads as they are, and with the first quarter of them scaled."""
    false = _splits(generate(seed=seed).run for seed in HELD_OUT)
    right = 0
    for seed in HELD_OUT:
        run = generate(seed=seed).run
        quarter = len(run.threads) // 4
        for values in run.counters.values():
            values[: run.offsets[quarter]] *= factor
        right += np.array_equal(_labels(run), np.arange(len(run.threads)) < quarter)
    _side_by_side(name, false, f"a quarter have {factor} times the work", f"{right} of {TRIALS}")


def _late_changes(runs: Iterable[hpcsift.threads.Run], within: float) -> str:
    """Changes count as found with the right thread, and a beginning within a share of its samples."""
    found = []
    for seed, run in zip(HELD_OUT, runs, strict=False):
        begin_share = np.random.default_rng(seed).uniform(0.5, 0.85)
        planted = synthetic.changed_late(run, LATE_FACTORS[seed % len(LATE_FACTORS)], begin_share, seed)
        result = hpcsift.threads.analyze(planted.run)
        samples = run.sample_counts[planted.labels.argmax()]
        is_right = np.array_equal(result.threads["cluster"], planted.labels) and len(result.changes) == 1
        found.append(is_right and abs(result.changes[0].begin_sample / samples - begin_share) <= within)
    return f"{sum(found)} of {len(found)}"


def _lammps() -> None:
    for recordings in pl.read_parquet(LAMMPS).partition_by("set"):
        for clock in ("wall", "cpu"):
            counts = []
            for balanced in (True, False):
                runs = recordings.filter(balanced=balanced).partition_by("run")
                counts.append(_splits(hpcsift.threads.read(run.select("thread", time=clock)) for run in runs))
            name = f"LAMMPS, {recordings['set'][0]}, {clock}"
            _side_by_side(name, counts[0], "a third of the box is empty", counts[1])


def hard_noise() -> None:
    _side_by_side("Equal threads (target 5% split)", "split", "With a difference", "found")
    _lammps()
    for sigma, factor in ((1, 2), (2, 4), (3, 10)):
        _null_and_shift(f"lognormal, sigma {sigma}", partial(synthetic.heavy_tailed, sigma), factor)
    _null_and_shift("rare long bursts", synthetic.rare_long_bursts, 2)
    _null_and_shift("one long burst in four", partial(synthetic.one_long_burst, np.ones(24)), 1.28)
    steady = [synthetic.alike("periodic", 16, 200, seed).run for seed in HELD_OUT]
    late = "one changes late (target 90%)"
    _side_by_side("periodic", _splits(steady), late, _late_changes(steady, 0.03))
    ragged = [synthetic.ragged([1, 30, 0.2, 5, 0.01], seed=seed).run for seed in HELD_OUT]
    _side_by_side("periodic, with extra short bursts", _splits(ragged), late, _late_changes(ragged, 0.03))
    if not EPOCH.exists():
        return
    epoch = hpcsift.threads.read(EPOCH)
    _null_and_shift("EPOCH's bursts, dealt at random", partial(synthetic.dealt, epoch), 3)
    thinned = (hpcsift.threads.read(EPOCH, sample_memory=size) for size in np.geomspace(1e4, 3e6, SEEDS).round())
    _side_by_side("EPOCH, thinned to 10 kB to 3 MB", _splits(thinned), "", "")
    # EPOCH's long bursts are up to 8% of its samples apart.
    for name, run in (("EPOCH", epoch), ("EPOCH without its times", replace(epoch, timeline=None))):
        _side_by_side(name, _splits([run]), late, _late_changes([run] * TRIALS, 0.08))


def medoid_costs() -> None:
    """On a continuum of threads, where there are many local optima."""
    for count in (4, 8, 16):
        excess = {"kmedoids": [], "clarans": [], "Park and Jun alone": []}
        for seed in range(SEEDS):
            run = synthetic.scaled(np.random.default_rng(seed).lognormal(0, 0.2, 256), "periodic", 300, seed).run
            for name, found in excess.items():
                options = {"method": name} if " " not in name else {"method": "kmedoids", "finish": "none"}
                result = hpcsift.threads.analyze(run, clusters=count, seed=seed, **options)
                chosen = np.flatnonzero(result.threads["id"].is_in(result.clusters["medoid"].implode()))
                theirs = kmedoids.fasterpam(result.distances, count, random_state=seed).loss
                found.append(medoids.cost(result.distances, chosen) / theirs - 1)
        medians = ", ".join(f"{name} {np.median(found):+.1%}" for name, found in excess.items())
        print(f"Cost over FasterPAM's, k = {count}: {medians} (target 2%)")


def whole_command() -> None:
    planted = synthetic.groups(THREADS, SAMPLES)
    samples = list(planted.run.samples(synthetic.INSTRUCTIONS).values())
    pairs = np.random.default_rng(0).integers(THREADS, size=(4 * PAIRS, 2))
    with tempfile.TemporaryDirectory() as folder:
        path, runs, peer = Path(folder, "run.prv"), [], []
        synthetic.write_paraver(planted.run, path, counters=7)
        for _ in range(4):
            runs.append(in_process([*COMMAND, "threads", str(path), "--json", "-q"]))
            peer.append(seconds(lambda: scipy_pairs(samples, pairs)) * THREADS * (THREADS - 1) / 2 / len(pairs))
        name = f"hpcsift threads on {path.stat().st_size / 1e9:.1f} GB"
    times, peaks, outputs = zip(*runs[1:], strict=True)
    show(name, float(np.median(times)), "scipy's matrix of one counter", float(np.median(peer[1:])), 100)
    print(f"  peak {max(peaks) / 2**30:.2f} GiB (target 1.5), {len(json.loads(outputs[0])['clusters'])} clusters of 4")


_MANY = """
import sys, time, numpy as np, hpcsift
from hpcsift.core.compute import kernel
from hpcsift.threads.rule import partition
from hpcsift.threads import synthetic
kernel.retire_stand_ins()
hpcsift.threads.analyze(synthetic.groups(64, 300).run)
planted = synthetic.groups(int(sys.argv[1]), 300)
started = time.perf_counter()
found = hpcsift.threads.analyze(planted.run).threads["cluster"].to_numpy()
print(time.perf_counter() - started, np.mean(found == partition.by_size(planted.labels)))
"""


def many_threads() -> None:
    times = []
    for threads in (10_000, 100_000):
        _, peak, output = in_process([sys.executable, "-c", _MANY, str(threads)])
        elapsed, right = map(float, output.split())
        times.append(elapsed)
        print(f"{threads:,} x 300: {elapsed:.1f} s, peak {peak / 2**30:.2f} GiB (target 2), {right:.3%} right")
    print(f"  ten times the threads take {times[1] / times[0]:.1f} times as long (target 15 at most)")


BENCHMARKS = (ks_matrix, reading, whole_command, many_threads, medoid_costs, rates, hard_noise)
