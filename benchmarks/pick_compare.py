"""`pick compare` beside Mann-Whitney's test at 5% for each benchmark, which is what benchstat does."""

import json
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu

from benchmarks.timing import DATA
from tests.pick.comparison import trials
from tests.pick.verdicts import same_command

TRIALS = 300
# No constant was fitted on this seed.
HELD_OUT_SEED = 4129
# hyperfine's exports of one command under two names.
_SAME_COMMAND = DATA.parent / "faults" / "verdicts" / "same_command"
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
    """The sets `mixed` and `held_out` had a part in choosing the constants."""
    sets = {name: same_command(name) for name in ("mixed", "held_out", "gzip")}
    if exports := sorted(_SAME_COMMAND.glob("*.json")):
        sets["same_command (target: 4 fail)"] = [_hyperfine_times(path) for path in exports]
    _row("One command as old and new: fail", ["of", *_METHODS, "at +30%", "% covered"])
    for name, files in sets.items():
        unchanged = trials.one_command(files)
        counts = [round(len(files) * trials.failing(unchanged, method)) for method in _METHODS.values()]
        slowed = round(len(files) * trials.failing(trials.one_command(files, 0.3)))
        _row(name, [len(files), *counts, slowed, trials.coverage(unchanged)])


def _hyperfine_times(path: Path) -> list[np.ndarray]:
    return [np.array(result["times"]) for result in json.loads(path.read_text())["results"]]


BENCHMARKS = (generated, sizes, recorded)
