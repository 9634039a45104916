"""What the summary, the advice and the notes say about transparent huge pages."""

from collections.abc import Collection, Iterator

import numpy as np
import polars as pl

from hpcsift.core.arrays import Bools, Ints
from hpcsift.core.words import binary, percent
from hpcsift.numa.machine.settings import HUGE_PAGE_BYTES
from hpcsift.numa.placing.findings import LEAST_SITE_GAIN, Findings
from hpcsift.numa.placing.huge_pages import HugePages
from hpcsift.numa.placing.rules import site_names

# A plan that keeps this share of the huge pages needs no word about the rest.
_NEARLY_ALL = 0.9
_SWITCH_OFF = "`madvise(..., MADV_NOHUGEPAGE)`"
_CAUSE = "several nodes use the same huge page, which can lie on only one of them."


def under_the_other_setting(findings: Findings) -> str:
    """A further sentence for the summary, if huge pages make a difference."""
    policy = findings.other_first_touch
    if policy is None:
        return ""
    remote = percent(findings.scores[policy].remote_share)
    if policy == "first_touch_small":
        return f" That is with transparent huge pages: with small ones, first touch would leave {remote}."
    return f" With transparent huge pages always on, first touch would leave {remote}."


def given_up(findings: Findings) -> Iterator[str]:
    """What the plan costs."""
    if findings.study.settings.huge_pages == "never":
        return
    size = binary(HUGE_PAGE_BYTES)
    measure = "Time the plan with `hpcsift numa run --measure 5`"
    fine_sites = _sites_with_short_periods(findings)
    kept = findings.huge_pages_kept
    if fine_sites:
        yield (
            f"{measure} if the target has huge pages on. It gives up huge pages for {site_names(fine_sites)}, where "
            f"the node changes more often than every {size}."
        )
    elif kept is not None and kept < _NEARLY_ALL:
        yield (
            f"{measure}. In a run of this size it gives up {percent(1 - kept)} of the huge pages, since the nodes' "
            f"blocks do not end at multiples of {size}."
        )


def misplaced(findings: Findings, setting_given: bool) -> Iterator[str]:
    if not _first_touch_is_worse_with_them(findings):
        return
    if findings.other_first_touch == "first_touch_small":
        fix = "Or, in place of the rules, switch" if findings.verdict == "place" else "Switch"
        yield f"{fix} huge pages off for {_sites_that_lose(findings)} with {_SWITCH_OFF}: {_CAUSE}"
    elif not setting_given:
        yield (
            "Analyse again with `--huge-pages always` if the target's /sys/kernel/mm/transparent_hugepage/enabled "
            f"says `[always]`, as is Debian's default. In {_sites_that_lose(findings)}, {_CAUSE}"
        )


def only_at_the_edges(findings: Findings) -> Iterator[str]:
    if not _first_touch_is_worse_with_them(findings):
        return
    huge = findings.demand.huge
    if_small = findings.demand.first_touch(np.zeros_like(huge.possible))
    if _is_in_long_blocks(if_small, huge, huge.possible):
        yield "Huge pages are misplaced only where two threads' blocks meet, so a larger run loses less to them."


def _first_touch_is_worse_with_them(findings: Findings) -> bool:
    other = findings.other_first_touch
    if other == "first_touch_small":
        return findings.gain(other) > 0
    return other == "first_touch_huge" and findings.gain(other) < 0


def after_a_parallel_start(findings: Findings, sites: Collection[str]) -> str:
    """A further sentence, if initialising these sites in parallel would not help with huge pages."""
    if findings.study.settings.huge_pages == "never":
        return ""
    demand = findings.demand
    in_sites = np.zeros_like(demand.huge.possible)
    in_sites[findings.pages.filter(pl.col("site").is_in(sites))["row"].to_numpy()] = True
    has_long_blocks = _is_in_long_blocks(demand.counts.argmax(axis=1), demand.huge, in_sites & demand.huge.possible)
    if has_long_blocks and set(sites).isdisjoint(_sites_with_short_periods(findings)):
        return ""
    return f" Where huge pages are on, that also takes {_SWITCH_OFF}, since nodes would share them."


def _sites_with_short_periods(findings: Findings) -> list[str]:
    return list(dict.fromkeys(rule.site for rule in findings.rules if rule.gives_up_huge_pages))


def _is_in_long_blocks(homes: Ints, huge: HugePages, chosen: Bools) -> bool:
    """Whether among the chosen pages the node changes no more often than there are huge pages."""
    numbers = huge.numbers[chosen]
    changes_inside = (np.diff(homes[chosen]) != 0) & (np.diff(numbers) == 0)
    return int(changes_inside.sum()) <= len(np.unique(numbers))


def _sites_that_lose(findings: Findings) -> str:
    demand = findings.demand
    if_small = demand.local(demand.first_touch(np.zeros_like(demand.huge.possible)))
    if_huge = demand.local(demand.first_touch(demand.huge.possible))
    rows = findings.pages["row"].to_numpy()
    pages = findings.pages.with_columns(loss=(if_small - if_huge)[rows] / demand.total)

    sites = pages.group_by("site").agg(pl.sum("loss")).filter(pl.col("loss") > LEAST_SITE_GAIN)
    if sites.is_empty():
        return "the large arrays"
    return site_names(sites.sort("loss", "site", descending=[True, False])["site"])
