"""What tells one run's power from another's: its levels, its modes and its bands."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hpcsift.core.arrays import Floats
from hpcsift.core.compute import memory
from hpcsift.core.compute import workers as pool
from hpcsift.core.compute.workers import Workers
from hpcsift.power.comparison.measurements import Run, Runs
from hpcsift.power.comparison.ranking import Ranking
from hpcsift.power.rhythm.channel import Study, study_channel
from hpcsift.power.rhythm.decomposition import SAMPLE_BYTES
from hpcsift.power.rhythm.hilbert import Bins
from hpcsift.power.rhythm.settings import Settings

# Every 5%, without the extremes, which single samples set.
_LEVEL_QUANTILES = np.arange(1, 20) / 20
# Distances are taken over all pairs of repeats, so only the first few are decomposed.
_MOST_REPEATS = 10
# More histograms do not fit one figure.
_MOST_HISTOGRAMS = 6


@dataclass(frozen=True)
class Signature:
    run: Run
    levels: Floats | None  # quantiles of the power, or None if the run has fewer samples than those
    study: Study


def leading_names(ranking: Ranking) -> list[str]:
    """The configurations whose histograms are drawn: the winner, the baseline, and then the best."""
    names = dict.fromkeys([ranking.shortlist[0], ranking.baseline, *ranking.order])
    return list(names)[:_MOST_HISTOGRAMS]


def take_signatures(measured: Runs, drawn_names: Collection[str], workers: Workers) -> dict[str, list[Signature]]:
    """Of the first repeats of each configuration. Only the first of each of `drawn_names` keeps its tables."""
    tasks = []
    for name, repeats in measured.by_name().items():
        for number, run in enumerate(repeats[:_MOST_REPEATS]):
            is_drawn = number == 0 and name in drawn_names
            tasks.append((run, is_drawn))

    take_signature = partial(_signature, settings=_with_common_bins(measured))
    most_samples = max(len(run.total.times) for run in measured.runs)
    workers = memory.fitting(workers, SAMPLE_BYTES * most_samples)
    signatures: dict[str, list[Signature]] = {}
    for signature in pool.each(take_signature, tasks, workers, "Decomposing"):
        signatures.setdefault(signature.run.name, []).append(signature)
    return signatures


def _with_common_bins(measured: Runs) -> Settings:
    """Histograms can be compared only if their cells are the same: those of the longest run at the finest period."""
    longest_s = max(run.time_s for run in measured.runs)
    period = min(run.total.update_s for run in measured.runs)
    bins = Bins.of(int(longest_s / period) + 1, period, None, None)
    return Settings(time_bin=bins.time_s, frequency_bin=bins.frequency_hz)


def _signature(task: tuple[Run, bool], settings: Settings) -> Signature:
    run, is_drawn = task
    watts = run.total.watts(run.total.times)
    levels = None
    if len(watts) >= len(_LEVEL_QUANTILES):
        levels = np.quantile(watts, _LEVEL_QUANTILES)
    study = study_channel(run.total, settings)
    if not is_drawn:
        # The tables are most of a study's size.
        study = replace(study, tables={})
    return Signature(run, levels, study)
