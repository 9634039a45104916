"""`power` beside PyEMD, and the false alarms of its band test."""

import numpy as np
from PyEMD import EMD

import hpcsift
from benchmarks.timing import in_turn, show
from hpcsift.power import synthetic

MODES, SIFTS, TRACES = 8, 10, 500


def _signal(samples: int) -> np.ndarray:
    return synthetic.solver(np.random.default_rng(0), samples * synthetic.PERIOD_S, idle_s=0).watts


def emd() -> None:
    for samples in (12_000, 120_000):
        watts = _signal(samples)
        ours, theirs = in_turn(
            lambda watts=watts: hpcsift.power.emd(watts, SIFTS, MODES),
            lambda watts=watts: EMD(FIXE=SIFTS).emd(watts, max_imf=MODES),
            rounds=9,
        )
        show(f"EMD, {MODES} modes x {SIFTS} sifts, {samples:,} samples", ours, "PyEMD", theirs, 15)


def false_alarms() -> None:
    for correlation in (0.0, 0.9):
        rng = np.random.default_rng(0)
        traces = (100 + 5 * synthetic.noise(rng, 2000, correlation) for _ in range(TRACES))
        alarms = sum(hpcsift.power.analyze(watts, interval="5ms").verdict == "bands" for watts in traces)
        print(
            f"Bands in noise, correlation {correlation}: {alarms / TRACES:.1%} of {TRACES} traces (target 8% at most)"
        )


BENCHMARKS = (emd, false_alarms)
