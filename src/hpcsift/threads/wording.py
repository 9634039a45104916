"""The findings of `threads` in sentences."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from hpcsift.core.arrays import Floats
from hpcsift.core.words import listing, percent, plural, sentence, si, significant
from hpcsift.threads.counters import Measure, cycles, instructions
from hpcsift.threads.findings.timesplit import busy_seconds
from hpcsift.threads.findings.traits import Difference, Traits, is_shift
from hpcsift.threads.measurements import Run
from hpcsift.threads.result import TimeSplit

# Shares of the run below this are not where anybody should start.
_WORTH_SAYING = 0.03
_MUCH_WAITING = 0.2
# A counter that was not clustered on earns a remark when its totals are this far apart.
_REMARKABLE = 1.25
_MOST_OF_IT = 0.8


class Voice:
    """Speaks of one run: of ranks if it has nothing else, and of instructions and cycles by those names."""

    def __init__(self, run: Run, tolerance: float) -> None:
        self.run = run
        self.tolerance = max(tolerance, 0.02)
        only_masters = all(re.fullmatch(r"\d+\.\d+\.1", name) for name in run.threads)
        self.noun = "rank" if only_masters and len(run.threads) > 1 else "thread"
        self._spoken = {instructions(run): "instructions", cycles(run): "cycles"}

    def counter(self, name: str) -> str:
        return self._spoken.get(name, name)

    def describe(self, traits: Traits, measures: Sequence[Measure]) -> str:
        """What a cluster has that the largest has not: `30% more instructions and 28% more cycles`."""
        ratios = {measure.name for measure in measures if measure.denominator is not None}
        clustered = [each for each in traits.differences if each.counter in {measure.name for measure in measures}]
        shifts = [each for each in clustered if is_shift(each.ratio, self.tolerance)]
        if shifts:
            return listing([self._shift(each, each.counter in ratios) for each in shifts[:3]])
        names = listing([self.counter(each.counter) for each in clustered] or [self.counter(measures[0].name)], 4)
        return f"a different distribution of {names}"

    def _shift(self, difference: Difference, is_ratio: bool) -> str:
        name, ratio = self.counter(difference.counter), difference.ratio
        if ratio is None or ratio <= 0:
            return f"no {name}" if ratio == 0 else f"nonzero {name}" if ratio is None else f"a different sum of {name}"
        if ratio < 0.01:
            return f"under 1% of the {name}"
        if ratio >= 2:
            return f"{significant(ratio, 2)} times the {name}"
        more, less = ("higher", "lower") if is_ratio else ("more", "fewer" if name.endswith("s") else "less")
        return f"{percent(abs(ratio - 1))} {more if ratio > 1 else less} {name}"

    def alike(self, measures: Sequence[Measure]) -> str:
        names = listing([self.counter(measure.name) for measure in measures])
        return f"The {plural(len(self.run.threads), self.noun)} are alike in {names}."

    def apart(self, clusters: pl.DataFrame) -> str:
        rest = clusters["size"][0]
        if clusters.height > 2:
            spoken = clusters.row(focus(clusters), named=True)
            lead = f"The {plural(len(self.run.threads), self.noun)} fall into {clusters.height} clusters. "
            others = f"the {rest:,} of the largest" if rest > 1 else f"{self.noun} {clusters['medoid'][0]}"
        else:
            spoken, lead = clusters.row(1, named=True), ""
            others = f"the other {rest:,}" if rest > 1 else f"{self.noun} {clusters['medoid'][0]}"
        many = spoken["size"] > 1
        who = f"{self.noun}{'s' * many} {listing(spoken['ranges'], 4)}"
        if len(spoken["ranges"]) > 4:
            who = f"{plural(spoken['size'], self.noun)} ({', '.join(spoken['ranges'][:3])}, ...)"
        where = ""
        if is_shift(spoken["sample_ratio"], 0.25):
            where = f", in {significant(spoken['sample_ratio'], 2)} times as many {self.run.sample_kind}"
        elif (spoken["longest_share"] or 0) > _MOST_OF_IT:
            where = f", mostly in {'their' if many else 'its'} longest {self.run.sample_kind}"
        what = spoken["description"]
        return f"{lead}{sentence(who)} {'have' if many else 'has'} {what}{_link(what)} {others}{where}."

    def time(self, split: TimeSplit, differs: bool) -> str:
        if split.elapsed_s is None or len(self.run.threads) == 1:
            return ""
        serial, imbalance = split.serial_share or 0.0, split.imbalance_share or 0.0
        saving = f"balancing would save up to {percent(imbalance)}"
        if serial >= _WORTH_SAYING:
            return f" {percent(serial)} of the {si(split.elapsed_s, 's')} run is serial; {saving}."
        if not differs and imbalance >= _WORTH_SAYING:
            slowest = self._always_slowest(split)
            waits = f"{self.noun} {slowest} keeps the others waiting" if slowest else "they wait for each other in turn"
            return f" Yet {waits}: {saving} of the {si(split.elapsed_s, 's')} run."
        return f" {sentence(saving)} of the {si(split.elapsed_s, 's')} run."

    def _always_slowest(self, split: TimeSplit) -> str | None:
        """The thread whose total alone accounts for most of the imbalance, if there is one."""
        busy = busy_seconds(self.run)
        if busy is None or split.elapsed_s is None or split.imbalance_share is None:
            return None
        steady = busy.max() - busy.mean() > split.imbalance_share * split.elapsed_s / 2
        return self.run.threads[int(np.argmax(busy))] if steady else None

    def advice(self, clusters: pl.DataFrame, split: TimeSplit) -> list[str]:
        serial, imbalance, waiting = (
            share or 0.0 for share in (split.serial_share, split.imbalance_share, split.waiting_share)
        )
        lines = []
        if clusters.height > 1:
            lines += self._about(clusters.row(focus(clusters), named=True), clusters["medoid"][0], serial > imbalance)
        elif len(self.run.threads) > 1:
            typical = clusters["medoid"][0]
            if imbalance >= _WORTH_SAYING and (slowest := self._always_slowest(split)):
                lines.append(
                    f"Look at {self.noun} `{slowest}` beside `{typical}`. It is the busiest, by a margin within "
                    "the tolerance or the noise of this run: a longer trace or a smaller --tolerance would tell."
                )
            elif imbalance < _WORTH_SAYING:
                lines.append(f"Any one {self.noun} stands for all. The most typical is `{typical}`.")
            else:
                lines.append(
                    f"The slowest {self.noun} changes from step to step, so no fixed division of the work will help. "
                    "Balance as the program runs, or synchronise less often."
                )
        if serial > max(imbalance, _WORTH_SAYING):
            lines.insert(0, "Start with the serial part: the master is busy outside every parallel region.")
        if waiting >= _MUCH_WAITING and len(self.run.threads) > 1:
            lines.append(
                f"{percent(waiting)} of the run is other waiting: start-up, communication, I/O or the runtime."
            )
        return lines

    def _about(self, cluster: dict[str, Any], typical: str, mostly_serial: bool) -> list[str]:
        lines = [f"Look at {self.noun} `{cluster['medoid']}` beside {self.noun} `{typical}`."]
        if cluster["lines"]:
            spots = listing([f"`{spot['line']}` ({percent(spot['share'])})" for spot in cluster["lines"]])
            lines.append(f"The difference is in the {self.run.sample_kind} at {spots}.")
        place = f" The cluster is exactly {cluster['coincides_with']}." if cluster["coincides_with"] else ""
        if cluster["cause"] == "machine":
            lines.append(f"The work is the same, so it is the machine: check pinning, memory and clock speed.{place}")
        elif cluster["cause"] == "work" and not mostly_serial:
            lines.append(f"It is the program's work that differs, not the machine.{place}")
        elif cluster["cause"] == "unknown" and not instructions(self.run):
            lines.append(f"Count instructions too: they tell more work from a slower machine.{place}")
        elif place:
            lines.append(place.strip())
        return lines

    def remarks(self, totals: dict[str, tuple[Measure, Floats]], measures: Sequence[Measure]) -> list[str]:
        """On counters that differ between threads which are alike in those that were clustered on."""
        spreads = {}
        for name, (_, values) in totals.items():
            if name not in {measure.name for measure in measures} and not np.isnan(values).any() and values.min() > 0:
                spreads[name] = values.max() / values.min()
        names = sorted((name for name in spreads if spreads[name] > _REMARKABLE), key=lambda name: -spreads[name])
        if not names:
            return []
        return [
            f"Totals of {listing(names, 3)} differ between {self.noun}s, by up to {significant(spreads[names[0]], 2)} "
            f"times. To cluster on one, add `--counter {names[0]}`."
        ]


def _link(description: str) -> str:
    """What joins a description to those whom it compares with. Its last part decides."""
    last = description.rpartition(" and ")[2]
    if description.startswith("a different distribution") or last.startswith("a different"):
        return " from"
    if last.startswith(("no ", "nonzero ")):
        return ", unlike"
    return " than" if "%" in last and not last.startswith("under") else " of"


def focus(clusters: pl.DataFrame) -> int:
    """The cluster to speak of: the one with most of what sets it apart, as that is the one the others wait for."""

    def weight(cluster: int) -> tuple[bool, float]:
        differences = clusters["differences"][cluster]
        ratio = differences[0]["ratio"] if len(differences) else 1.0
        return (True, np.inf) if ratio is None else (ratio > 1.02, abs(np.log(max(ratio, 1e-9))))

    return max(range(1, clusters.height), key=weight)
