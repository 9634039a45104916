"""The answer in sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath

import polars as pl

from hpcsift.core.words import listing, percent, plural, shorten
from hpcsift.numa.result import Rule, Score, Validation

NAMES = {
    "host": "all on node 0",
    "best_node": "all on the best node",
    "interleave": "interleaved",
    "first_touch": "first touch",
    "rules": "the rules",
    "best_page": "best node per page",
}
# Of all events: a plan that makes fewer local is not worth the trouble.
LEAST_GAIN = 0.02
_MOST_RULES = 5


def baseline(scores: dict[str, Score]) -> str:
    return "first_touch" if "first_touch" in scores else "host"


def gain(scores: dict[str, Score]) -> float:
    return scores[baseline(scores)].remote_share - scores["rules"].remote_share


@dataclass(frozen=True)
class Findings:
    events: str
    nodes: int
    scores: dict[str, Score]
    rules: Sequence[Rule]
    validation: Sequence[Validation]
    sites: pl.DataFrame
    one_sided: bool  # the trace holds remote accesses only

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
    before = f"On {plural(found.nodes, 'node')}, {NAMES[base]} leaves {found.share(base)} of the {found.events} remote"
    rules = f"{plural(len(found.rules), 'rule brings', 'rules bring')} that to {found.share('rules')}"
    if found.one_sided:
        return "The trace holds remote accesses only, so it shows the traffic but cannot justify moving a page."
    if found.verdict == "place":
        worst = max((one.policies["rules"].remote_share for one in found.validation), default=None)
        held = (
            ""
            if worst is None
            else f" On the other {'run' if len(found.validation) == 1 else 'runs up to'} {percent(worst)} stay remote."
        )
        return f"{before}. {rules}, where the best node for every page gives {found.share('best_page')}.{held}"
    if found.lost and gain(found.scores) >= LEAST_GAIN:
        other, name = found.lost[0].policies, shorten(PurePath(found.lost[0].trace).name)
        return (
            f"Keep the placement. {before} and {rules}, but on {name} they leave "
            f"{percent(other['rules'].remote_share)} against {percent(other[baseline(other)].remote_share)}."
        )
    if found.scores[base].remote_share - found.scores["best_page"].remote_share < LEAST_GAIN:
        return f"Keep the placement. {before}, and no placement can do better than {found.share('best_page')}."
    best, ruled = found.share("best_page"), found.share("rules")
    return f"Keep the placement. {before}. Placing single pages could reach {best}, but rules only {ruled}."


def advice(found: Findings) -> Iterator[str]:
    shuffled = [rule.site for rule in found.rules if len(rule.nodes) > 2 and list(rule.nodes) != sorted(rule.nodes)]
    if found.lost and gain(found.scores) >= LEAST_GAIN:
        yield (
            "The threads do not use the same data in both runs, as when they take their roles at run time. "
            "Give each a fixed part, or let each touch its own data first."
        )
    if found.verdict == "place":
        yield from (f"Place `{rule.site}`{rule.text.removeprefix(rule.site)}." for rule in found.rules[:_MOST_RULES])
        if len(found.rules) > _MOST_RULES:
            rest = found.rules[_MOST_RULES:]
            yield f"With {len(rest):,} more, another {percent(sum(rule.gain_share for rule in rest))} become local."
        if small := sum(rule.gain_share for rule in found.rules if not rule.bindable):
            yield f"Rules that gain {percent(small)} are on allocations under a page, which only the source can place."
    yield from _serial_sites(found)
    if found.verdict == "place" and not found.validation:
        why = (
            f"The nodes of {shorten(shuffled[0])} are in no order, which may change from run to run. "
            if shuffled
            else ""
        )
        yield f"{why}Check the rules on a second run with `--validate`."
    if found.verdict == "place" and found.events == "accesses":
        yield "Most accesses hit a cache, so a gain in accesses is no speed-up. A full trace gives the misses."


def _serial_sites(found: Findings) -> Iterator[str]:
    """Sites that one thread touches first while several nodes use them."""
    events = found.scores["host"].remote / found.scores["host"].remote_share if found.scores["host"].remote else 1
    serial = found.sites.with_columns(gain=(pl.col("remote_before") - pl.col("remote_at_best")) / events)
    serial = serial.filter(pl.col("serial_share") > 0.9, pl.col("gain") > LEAST_GAIN / 4).sort("gain", descending=True)
    if (total := float(serial["gain"].sum())) >= LEAST_GAIN:
        names = listing([f"`{shorten(site)}`" for site in serial["site"]], 4)
        yield (
            f"Or fix the source: one thread first touches {names}, which others use. Initialising in parallel would "
            f"make up to {percent(total)} of the {found.events} local."
        ).replace("Or fix", "Or fix" if found.verdict == "place" else "Fix")
