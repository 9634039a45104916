"""`threads` beside scipy and polars."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import ks_2samp

import hpcsift
from benchmarks.timing import in_turn, show
from hpcsift.threads import synthetic

THREADS, SAMPLES, PAIRS = 1024, 3000, 500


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

        ours, theirs = in_turn(lambda: hpcsift.threads.read(path), split)
        show(f"Reading a .prv of {path.stat().st_size / 1e6:.0f} MB into bursts", ours, "polars", theirs, 4)


BENCHMARKS = (ks_matrix, reading)
