"""What the differences between threads cost in time."""

import numpy as np

from hpcsift.core.words import percent, sentence, si
from hpcsift.threads.findings.explanation import Findings
from hpcsift.threads.findings.timesplit import busy_seconds

# Shares of the run below this are not where anybody should start.
WORTH_SAYING = 0.03
# Every run waits a little. From this share on, the waiting is worth a note.
MUCH_WAITING = 0.2
# A smaller saving has no digit to show.
_LEAST_SAVING = 0.001


def what_it_costs(findings: Findings) -> list[str]:
    sentences = _equal_cost(findings)
    if findings.time.elapsed_s is not None:
        return [*sentences, _lost_time(findings, findings.time.elapsed_s)]
    cost = findings.cost
    if sentences or cost is None or (findings.contrast is None and findings.spread is None):
        return sentences
    saving = _saving(1 - cost.by_thread.mean() / cost.by_thread.max())
    return [f"If they wait for each other, {saving} of the busiest one's {cost.name}."]


def _saving(share: float) -> str:
    if share < _LEAST_SAVING:
        return "balancing would save next to nothing"
    return f"balancing would save up to {percent(share)}"


def _equal_cost(findings: Findings) -> list[str]:
    """A difference may exist and keep nobody waiting."""
    cost = findings.cost
    if cost is None or (findings.contrast is None and findings.spread is None):
        return []
    imbalance = findings.time.imbalance_share
    if findings.time.elapsed_s is not None and imbalance is not None:
        lost_share = imbalance + (findings.time.serial_share or 0.0)
        if lost_share < WORTH_SAYING:
            return ["The difference costs little time."]
    loads = cost.by_thread
    if findings.gradient is None and len(findings.clusters) > 1:
        labels = findings.clustering.labels
        loads = np.bincount(labels, loads) / np.bincount(labels)
    if loads.max() > (1 + WORTH_SAYING) * loads.min():
        return []
    same = "are busy for about the same time" if cost.name == "time" else "take about the same cycles"
    if findings.time.elapsed_s is None:
        return [f"They {same} in all, so the difference need not cost any time."]
    return [f"They {same} in all, but not in every step."]


def _lost_time(findings: Findings, elapsed_s: float) -> str:
    serial = findings.time.serial_share or 0.0
    imbalance = findings.time.imbalance_share or 0.0
    the_run = f"the {si(elapsed_s, 's')} run"
    saving = _saving(imbalance)
    if serial >= WORTH_SAYING:
        return f"{percent(serial)} of {the_run} is serial, and {saving}."
    if findings.verdict != "uniform" or findings.spread is not None or imbalance < WORTH_SAYING:
        return f"{sentence(saving)} of {the_run}."
    if slowest := always_slowest(findings):
        return f"Yet {findings.naming.name(slowest)} keeps the others waiting: {saving} of {the_run}."
    return f"Yet in each step they wait for the slowest, which is another each time: {saving} of {the_run}."


def always_slowest(findings: Findings) -> str | None:
    """The thread whose total alone accounts for most of the imbalance, if there is one."""
    time = findings.time
    busy = busy_seconds(findings.run)
    if busy is None or time.elapsed_s is None or time.imbalance_share is None:
        return None
    imbalance_s = time.imbalance_share * time.elapsed_s
    if busy.max() - busy.mean() > imbalance_s / 2:
        return findings.run.threads[int(np.argmax(busy))]
    return None
