"""What a trace cannot tell."""

from collections.abc import Iterator, Sequence

import polars as pl

from hpcsift.core.errors import Notice
from hpcsift.core.words import binary, significant
from hpcsift.numa.measurements import PageCounts
from hpcsift.numa.placing.granularity import EVERYTHING
from hpcsift.numa.plan import Rule


def of_trace(trace: PageCounts, pages: pl.DataFrame, l2_bytes: int) -> Iterator[Notice]:
    yield from trace.notices
    if trace.events == "faults":
        return
    if trace.sampled:
        density = significant(trace.counts.sum() / len(trace.pages), 2)
        message = f"the trace is sampled, {density} to a page, so each policy is scored on samples that it did not see."
        yield Notice("sampled", message)
    if trace.first is None:
        message = "the trace does not tell who touched a page first, so node 0 is the baseline. Linux may do better."
        yield Notice("no_first_touch", message)
    if trace.allocations is None:
        yield Notice(
            "no_allocations", "with no --allocations, rules name address ranges, which no other run will have."
        )
    elif pages.is_empty():
        yield Notice("foreign_allocations", "no page lies in any listed allocation. Is the table from another run?")
    size = len(trace.pages) * trace.page_size
    if trace.events == "accesses" and not trace.sampled and size <= l2_bytes * trace.threads:
        message = f"the data, {binary(size)}, fits in the threads' caches, so placing it may gain no time."
        yield Notice("fits_in_cache", message)


def of_validation(trace: PageCounts, events: str) -> Iterator[Notice]:
    yield from trace.notices
    if trace.events != events:
        yield Notice("other_events", f"the shares of {trace.origin} are of its {trace.events}, and not of {events}.")


def of_independence(trace: PageCounts, pages: pl.DataFrame, rules: Sequence[Rule], same: bool) -> Iterator[Notice]:
    if same:
        yield Notice(
            "same_trace", f"{trace.origin} has the same pages and counts as the trace, so it validates nothing."
        )
    elif rules and not {rule.site for rule in rules} & {EVERYTHING, *pages["site"].unique()}:
        yield Notice("no_site_matches", f"{trace.origin} has none of the rules' sites, so it validates nothing.")
