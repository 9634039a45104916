"""The answer in sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

import polars as pl

from hpcsift.core.words import percent, plural, shorten
from hpcsift.numa.machine.nodes import Machine
from hpcsift.numa.measurements import PageCounts
from hpcsift.numa.placing.scoring import baseline, gain
from hpcsift.numa.plan import Rule
from hpcsift.numa.result import Score, Validation

NAMES = {
    "host": "all on node 0",
    "best_node": "all on the best node",
    "interleave": "interleaved",
    "first_touch": "first touch",
    "next_touch": "next touch",
    "rules": "the rules",
    "balanced": "balanced",
    "best_page": "best node per page",
    "best_address": "best node per address",
}
# Of all events: a plan that makes fewer local is not worth the trouble.
LEAST_GAIN = 0.02


@dataclass(frozen=True)
class Findings:
    trace: PageCounts
    machine: Machine
    granularity: str
    max_rules: int
    scores: dict[str, Score]
    rules: Sequence[Rule]
    validation: Sequence[Validation]
    sites: pl.DataFrame

    @property
    def events(self) -> str:
        return self.trace.events

    @property
    def one_sided(self) -> bool:
        """The trace holds remote accesses only."""
        return any(notice.code == "remote_only" for notice in self.trace.notices)

    @property
    def validated(self) -> list[Validation]:
        return [one for one in self.validation if one.independent]

    @property
    def lost(self) -> list[Validation]:
        return [one for one in self.validation if gain(one.policies) < 0]

    @property
    def verdict(self) -> str:
        return "place" if gain(self.scores) >= LEAST_GAIN - 1e-12 and not self.lost and not self.one_sided else "keep"

    def share(self, policy: str) -> str:
        return percent(self.scores[policy].remote_share)


def summary(found: Findings) -> str:
    base = baseline(found.scores)
    machine = plural(found.machine.nodes, "node")
    before = f"On {machine}, {NAMES[base]} leaves {found.share(base)} of the {found.events} remote"
    rules = f"{plural(len(found.rules), 'rule brings', 'rules bring')} that to {found.share('rules')}"
    if found.events == "faults":
        touched = found.trace.counts.sum(axis=0)
        return (
            f"Thread {touched.argmax()} takes {percent(touched.max() / touched.sum())} of the page faults of "
            f"{plural(len(touched), 'thread')}. Faults tell who touches a page first and not who uses it, so they "
            "cannot justify moving one."
        )
    if found.trace.threads == 1 or len(found.machine.memories) == 1:
        one = "trace has one thread" if found.trace.threads == 1 else "machine has one node with processors and memory"
        return f"Keep the placement. The {one}, so there is nothing to place."
    if found.one_sided:
        return "The trace holds remote accesses only, so it shows the traffic but cannot justify moving a page."
    if found.verdict == "place":
        worst = max((one.policies["rules"].remote_share for one in found.validated), default=None)
        others = "run" if len(found.validated) == 1 else "runs up to"
        held = "" if worst is None else f" On the other {others} {percent(worst)} stay remote."
        bound = "" if found.trace.sampled else f", where the best node for every page gives {found.share('best_page')}"
        small = not any(rule.bindable for rule in found.rules)
        return f"{before}. {rules}{bound}.{held}{' Only the source can follow these rules.' * small}"
    if found.lost and gain(found.scores) >= LEAST_GAIN:
        other, name = found.lost[0].policies, shorten(PurePath(found.lost[0].trace).name)
        return (
            f"Keep the placement. {before} and {rules}, but on {name} they leave "
            f"{percent(other['rules'].remote_share)} against {percent(other[baseline(other)].remote_share)}."
        )
    if gain(found.scores, "best_page") < LEAST_GAIN and found.trace.sampled:
        return f"Keep the placement. {before}, and the samples show no better one."
    if gain(found.scores, "best_page") < LEAST_GAIN:
        return f"Keep the placement. {before}, and no placement can do better than {found.share('best_page')}."
    best, ruled = found.share("best_page"), found.share("rules")
    coarse = "one node for all" if found.granularity == "dataset" else "rules"
    return f"Keep the placement. {before}. Placing single pages could reach {best}, but {coarse} only {ruled}."
