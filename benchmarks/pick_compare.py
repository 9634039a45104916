"""`pick compare` beside Mann-Whitney's test at 5% for each benchmark, which is what benchstat does."""

from functools import partial

import numpy as np
from scipy.stats import mannwhitneyu

from tests.pick.comparison import trials

TRIALS = 400
# No constant was fitted on this seed.
HELD_OUT_SEED = 4129
_SHIFTS = {
    "1% for each benchmark": {"own_shift": 0.01},
    "1% common to all": {"own_shift": 0.0, "common_shift": 0.01},
    "3% for each": {"own_shift": 0.03},
    "3% common to all": {"own_shift": 0.0, "common_shift": 0.03},
    "3% for each, 3 runs a side": {"own_shift": 0.03, "runs": 3},
    "3% common, 3 runs a side": {"own_shift": 0.0, "common_shift": 0.03, "runs": 3},
}


def mann_whitney(pairs, threshold=0.0):
    """The benchmarks whose pooled samples differ at 5%, and whose median rose by more than the threshold."""
    old = np.array([np.concatenate(pair.old) for pair in pairs])
    new = np.array([np.concatenate(pair.new) for pair in pairs])
    differs = mannwhitneyu(old, new, axis=1).pvalue < 0.05
    is_slower = np.median(new, axis=1) > (1 + threshold) * np.median(old, axis=1)
    return {pair.name for pair, fails in zip(pairs, differs & is_slower, strict=True) if fails}


_METHODS = {
    "ours": trials.regressions,
    "M-W": mann_whitney,
    "M-W, +5%": partial(mann_whitney, threshold=trials.THRESHOLD),
}


def _row(name: str, cells: list[object]) -> None:
    texts = [f"{100 * cell:.1f}" if isinstance(cell, float) else cell for cell in cells]
    print(f"{name:34}" + "".join(f"{text:>10}" for text in texts), flush=True)


def generated() -> None:
    print(f"{TRIALS} suites of 50 benchmarks, 10 samples, 2% noise. Targets at 1%: at most 5% fail, 90% are caught.")
    print(f"{'':34}{'% of unchanged that fail':>30}{'% caught of one 15% slower':>30}")
    _row("The shift between runs", [*_METHODS, *_METHODS])
    for name, shape in _SHIFTS.items():
        unchanged = trials.suites(TRIALS, HELD_OUT_SEED, **shape)
        slowed = trials.suites(TRIALS, HELD_OUT_SEED + 1, 0.15, **shape)
        failing = [trials.failing(unchanged, method) for method in _METHODS.values()]
        _row(name, failing + [trials.caught(slowed, method) for method in _METHODS.values()])


def sizes() -> None:
    _row("% that fail, at 1% for each", ["one", "all"])
    for slowdown in (0.03, 0.08, 0.1, 0.3):
        suites = [trials.suites(TRIALS // 4, HELD_OUT_SEED, slowdown, slowed) for slowed in (1, trials.BENCHMARKS)]
        _row(f"{slowdown:.0%} slower", [trials.failing(some) for some in suites])


def recorded() -> None:
    print("One command as old and as new. Only `mixed` had a part in the fit. Target: at most 4 of gzip's 40 fail.")
    _row("Files that fail", ["of", *_METHODS, "at +30%", "% covered"])
    for name in ("mixed", "held_out", "gzip"):
        files = trials.recorded(name)
        counts = [round(len(files) * trials.failing(files, method)) for method in _METHODS.values()]
        slowed = round(len(files) * trials.failing(trials.recorded(name, 0.3)))
        _row(name, [len(files), *counts, slowed, trials.coverage(files)])


BENCHMARKS = (generated, sizes, recorded)
