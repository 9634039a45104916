"""The check: which changes are beyond the threshold, and supported by the data?"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import stdtr, stdtrit

from hpcsift.core.arrays import Bools, Floats
from hpcsift.pick.comparison.changes import Change, Comparison, Overall
from hpcsift.pick.comparison.levels import TRIMMED_SHARE, level
from hpcsift.pick.comparison.measurements import Pair
from hpcsift.pick.comparison.ratios import Ratio, mean_ratio, ratios, with_delays
from hpcsift.pick.judging.discoveries import largest_discovery

# The chance that is allowed beyond each end of an interval, and for an unchanged suite to show a slowdown.
RISK = 0.05
# However few the benchmarks, a finding needs this p-value. That matters only where the times are very noisy, and there
# it halved the false alarms in hyperfine's timings of one command under two names.
_LARGEST_P_VALUE = 0.01
# Equal samples have no error, and this keeps a division by it finite.
_LEAST_ERROR = 1e-12
# A factor of e^20 already leaves everything open, and far more would overflow.
_MOST_REACH = 20.0


def check(pairs: Sequence[Pair], threshold: float, interleaved: bool = False) -> Comparison:
    """Judge each pair, and all together. If the sides were `interleaved`, no shift between them is allowed for."""
    compared = [pair for pair in pairs if _status(pair) == "compared"]
    trimmed = ratios(compared, interleaved)
    found = [_counting_delays(pair, ratio, threshold) for pair, ratio in zip(compared, trimmed, strict=True)]
    is_significant = _significant(found)

    changes = [_without_ratio(pair) for pair in pairs if _status(pair) != "compared"]
    for position, (pair, ratio) in enumerate(zip(compared, found, strict=True)):
        change = _change(pair, ratio, threshold, is_significant[position])
        changes.append(replace(change, delayed=ratio is not trimmed[position]))
    changes.sort(key=_worst_first)
    overall = _overall(mean_ratio(found), threshold) if found else None
    return Comparison(_suite_verdict(changes, overall, threshold), threshold, tuple(changes), overall)


def _status(pair: Pair) -> str:
    if pair.failed:
        return "failed"
    if not pair.new:
        return "missing"
    has_zeros = (run for run in (*pair.old, *pair.new) if not run.all())
    return "compared" if all(level(run, TRIMMED_SHARE).seconds for run in has_zeros) else "zero"


def _counting_delays(pair: Pair, trimmed: Ratio, threshold: float) -> Ratio:
    """The plain means have a wider interval, so they must not hide a slowdown that the trimmed ones prove."""
    low, _ = _interval(trimmed)
    if low > threshold:
        return trimmed
    return with_delays(pair, trimmed, math.log1p(threshold)) or trimmed


def _interval(ratio: Ratio) -> tuple[float, float]:
    reach = min(stdtrit(ratio.freedom, 1 - RISK) * math.sqrt(ratio.variance), _MOST_REACH)
    return math.expm1(ratio.log - reach), math.expm1(ratio.log + reach)


def _significant(found: Sequence[Ratio]) -> Bools:
    """Which are slower or faster than chance makes any among so many benchmarks."""
    scores = np.array([ratio.log / max(math.sqrt(ratio.variance), _LEAST_ERROR) for ratio in found])
    freedoms = np.array([ratio.freedom for ratio in found])
    slower = stdtr(freedoms, -scores)
    faster = stdtr(freedoms, scores)
    is_discovered = discoveries(slower) | discoveries(faster)
    is_significant: Bools = is_discovered & (np.minimum(slower, faster) <= _LARGEST_P_VALUE)
    return is_significant


def discoveries(p_values: Floats) -> Bools:
    """By Benjamini and Hochberg's rule. If nothing changed, the chance of any at all is RISK."""
    found: Bools = p_values <= largest_discovery(p_values, RISK)
    return found


def _verdict(low: float, high: float, threshold: float, is_significant: bool) -> str:
    if is_significant and low > threshold:
        return "regression"
    if is_significant and high < -threshold:
        return "improvement"
    if -threshold <= low and high <= threshold:
        return "no_change"
    return "inconclusive"


def _change(pair: Pair, ratio: Ratio, threshold: float, is_significant: bool) -> Change:
    low, high = _interval(ratio)
    return Change(
        name=pair.name,
        change=math.expm1(ratio.log),
        low=low,
        high=high,
        verdict=_verdict(low, high, threshold, is_significant),
        status="compared",
        old_s=ratio.old_s,
        new_s=ratio.new_s,
        old_samples=sum(map(len, pair.old)),
        new_samples=sum(map(len, pair.new)),
        basis=ratio.basis,
    )


def _without_ratio(pair: Pair) -> Change:
    status = _status(pair)
    new_runs = pair.new if status == "zero" else []
    return Change(
        name=pair.name,
        change=None,
        low=None,
        high=None,
        verdict="inconclusive" if status == "zero" else "regression",
        status=status,
        old_s=level(np.concatenate(pair.old), TRIMMED_SHARE).seconds,
        new_s=level(np.concatenate(new_runs), TRIMMED_SHARE).seconds if new_runs else None,
        old_samples=sum(map(len, pair.old)),
        new_samples=sum(map(len, new_runs)),
    )


def _worst_first(change: Change) -> tuple[bool, float]:
    """The regressions lead, and among them those that no longer run."""
    is_regression = change.verdict == "regression"
    if change.change is None:
        return not is_regression, -math.inf if is_regression else math.inf
    return not is_regression, -change.change


def _overall(ratio: Ratio, threshold: float) -> Overall:
    low, high = _interval(ratio)
    (is_significant,) = _significant([ratio])
    return Overall(math.expm1(ratio.log), low, high, _verdict(low, high, threshold, is_significant))


def _suite_verdict(changes: Sequence[Change], overall: Overall | None, threshold: float) -> str:
    """An improvement is not announced while another benchmark seems to have got slower."""
    verdicts = {change.verdict for change in changes}
    if overall and overall.verdict in ("regression", "improvement"):
        verdicts.add(overall.verdict)
    if "regression" in verdicts:
        return "regression"
    any_seems_slower = any((change.change or 0) > threshold for change in changes)
    if "improvement" in verdicts and not any_seems_slower:
        return "improvement"
    return "no_change" if verdicts == {"no_change"} else "inconclusive"
