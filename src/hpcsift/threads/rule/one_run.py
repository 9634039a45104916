"""The default rule: whether threads differ by more than their own noise, from one run alone."""

from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Ints
from hpcsift.core.compute import memory, workers
from hpcsift.core.compute.workers import Workers
from hpcsift.threads.counters import Measure
from hpcsift.threads.measurements import Run
from hpcsift.threads.rule.contrast import Gap, widest_gap
from hpcsift.threads.rule.noise import Banded, with_bands
from hpcsift.threads.rule.profiles import cell_bytes, cells_for, clock_of, profiles_of

# The pattern that threads share, and the number of independent looks, are learned from at most this many.
_MOST_PROBED = 128
# With fewer samples than this, a thread's noise cannot be estimated.
FEWEST_SAMPLES = 12
# Two ECDFs are never more than 1 apart, so under a threshold this high almost anything looks alike.
_BLIND_THRESHOLD = 0.8
# The bootstrap's own chance moves the bands by a percent or two, and another run of the program moves them more.
_CLOSE = 0.2
# As measured: a sample of the measure at hand, a thread's names and rows, and the cells that partitioning copies.
_SAMPLE_BYTES, _THREAD_BYTES, _CELLS_IN_POINTS = 64, 1000, 96


@dataclass(frozen=True)
class Evidence:
    views: list[Banded]
    gaps: list[Gap]  # the widest of each view, over all threads

    @property
    def samples(self) -> int:
        """Of the typical thread."""
        return int(np.median(self.views[0].profile.counts))

    @property
    def testable(self) -> bool:
        return len(self.views[0].band) > 1 and self.samples >= FEWEST_SAMPLES

    @property
    def differs(self) -> bool:
        return self.testable and any(gap.strength > 1 for gap in self.gaps)

    @property
    def blind(self) -> bool:
        """Whether the run has too few independent samples for an absence of differences to mean anything."""
        thresholds = [2 * float(np.median(view.band)) for view in self.views if view.profile.view == "samples"]
        return not self.testable or min(thresholds) > _BLIND_THRESHOLD

    @property
    def close(self) -> bool:
        """Whether slightly wider or narrower bands would give the other answer."""
        everyone = np.arange(len(self.views[0].band))
        widening = 1 + _CLOSE if self.differs else 1 - _CLOSE
        differs = any(widest_gap(view, everyone, widening=widening).strength > 1 for view in self.views)
        return self.testable and differs != self.differs


def weigh(
    run: Run, measures: list[Measure], tolerance: float, rng: np.random.Generator, worker_count: Workers
) -> Evidence:
    everyone = np.arange(len(run.threads))
    probed: Ints = np.sort(rng.choice(everyone, min(len(everyone), _MOST_PROBED), replace=False))
    cells, samples = cells_for(run, len(measures), len(probed)), int(run.offsets[-1])
    tables = cell_bytes(run, len(measures), len(probed)) * (cells + min(cells, _CELLS_IN_POINTS))
    needed = tables + samples * (8 * len(run.counters) + _SAMPLE_BYTES) + len(everyone) * _THREAD_BYTES
    what = f"{len(everyone):,} threads with {samples:,} samples of {len(measures)} counters"
    memory.check(needed, what, run.origin, "Choose fewer with --counter")
    clock = clock_of(run)
    profiles = workers.map(
        lambda each: profiles_of(run, each, tolerance, probed, clock, cells),
        measures,
        memory.fitting(workers.local(worker_count), _SAMPLE_BYTES * samples + tables / len(measures)),
        "Tabulating",
    )
    views = with_bands([profile for three in profiles for profile in three], probed, rng)
    return Evidence(views, [widest_gap(view, everyone) for view in views])
