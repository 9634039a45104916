"""What to do next: apply the rules, or mend the source."""

from collections.abc import Iterator

import polars as pl

from hpcsift.core.words import listing, percent, plural, shorten, significant
from hpcsift.numa.placing.scoring import baseline, gain
from hpcsift.numa.wording import LEAST_GAIN, Findings

_MOST_RULES = 5
# A memory that serves this many times its share is worth a word.
_CROWDED = 1.5


def advice(found: Findings) -> Iterator[str]:
    if found.events == "faults":
        yield "See who uses the pages: build with `hpcsift numa cc` and run under `hpcsift numa record`."
        yield "Or, where the processor samples memory, add its loads to the recording, as `perf mem record` does."
        return
    if found.lost and gain(found.scores) >= LEAST_GAIN:
        yield (
            "The threads do not use the same data in both runs, as when they take their roles at run time. "
            "Give each a fixed part, or let each touch its own data first."
        )
    if found.verdict == "place" and found.trace.first is None:
        yield "First touch may do as well, and this trace cannot tell. `hpcsift numa record` in its default mode can."
    if found.verdict == "place":
        yield from _rules(found)
    yield from _serial_sites(found)
    yield from _next_touch(found)
    yield from _mixed_pages(found)
    yield from _load(found)
    if found.verdict == "place":
        yield from _checks(found)


def _rules(found: Findings) -> Iterator[str]:
    if found.granularity == "dataset":
        yield f"Start the program with `numactl --preferred={found.machine.ids[found.rules[0].nodes[0]]}`."
        return
    yield from (f"Place `{rule.site}`{rule.text.removeprefix(rule.site)}." for rule in found.rules[:_MOST_RULES])
    if rest := found.rules[_MOST_RULES:]:
        share = percent(sum(rule.gain_share for rule in rest))
        yield f"The result has {plural(len(rest), 'further rule')}, by which another {share} become local."
    left = gain(found.scores, "best_page") - gain(found.scores)
    if len(found.rules) >= found.max_rules and left > 2 * LEAST_GAIN:
        yield f"Raise `--max-rules`: another {percent(left)} could become local."
    if small := sum(rule.gain_share for rule in found.rules if not rule.bindable):
        yield f"Rules that gain {percent(small)} are on allocations under a page, which only the source can place."
    if found.trace.allocations is not None and any(rule.bindable for rule in found.rules):
        yield "Apply the plan with `hpcsift numa run DIR --check -- PROGRAM`, where DIR is the folder of `-o`."


def _checks(found: Findings) -> Iterator[str]:
    if not found.validated:
        shuffled = [rule.site for rule in found.rules if len(rule.nodes) > 2 and list(rule.nodes) != sorted(rule.nodes)]
        why = "".join(
            f"The nodes of {shorten(site)} are not in rising order, which may change. " for site in shuffled[:1]
        )
        yield f"{why}Check the rules on a second run with `--validate`."
    if found.events == "misses" and (speedup := found.scores["rules"].speedup or 1) < 1:
        yield (
            f"In the model the rules take {significant(1 / speedup, 2)} times as long, as the slowest thread waits "
            "more. If that is the one that initialises, a longer run earns it back: see `--phase parallel`."
        )
    if found.events == "accesses":
        yield "Most accesses hit a cache, so a gain in accesses is no speed-up. A full trace gives the misses."


def _serial_sites(found: Findings) -> Iterator[str]:
    """Sites that one thread touches first while several nodes use them."""
    events = int(found.trace.counts.sum())
    serial = found.sites.with_columns(gain=(pl.col("remote_before") - pl.col("remote_at_best")) / events)
    serial = serial.filter(pl.col("serial_share") > 0.9, pl.col("gain") > LEAST_GAIN / 4).sort("gain", descending=True)
    if (total := min(float(serial["gain"].sum()), gain(found.scores, "best_page"))) >= LEAST_GAIN:
        names = listing([f"`{shorten(site)}`" for site in serial["site"]], 4)
        yield (
            f"{'Or fix' if found.verdict == 'place' else 'Fix'} the source: one thread first touches {names}, which "
            f"others use. Initialising in parallel would make up to {percent(total)} of the {found.events} local."
        )


def _next_touch(found: Findings) -> Iterator[str]:
    """It needs no plan, so it also serves threads whose roles change."""
    if "next_touch" in found.scores and found.verdict == "keep" and gain(found.scores, "next_touch") >= LEAST_GAIN:
        yield (
            f"If each page moved to the first thread that touches it once the threads run, {found.share('next_touch')} "
            f"of the {found.events} would be remote. Linux's automatic NUMA balancing is the nearest to that."
        )


def _mixed_pages(found: Findings) -> Iterator[str]:
    """Sites in which different nodes use different parts of the same pages."""
    if "best_address" not in found.scores or found.trace.sampled:
        return
    mixed = found.sites.with_columns(gain=(pl.col("remote_at_best") - pl.col("remote_by_address")))
    mixed = mixed.filter(pl.col("gain") > LEAST_GAIN / 4 * found.trace.counts.sum()).sort("gain", descending=True)
    if (total := mixed["gain"].sum() / found.trace.counts.sum()) >= LEAST_GAIN:
        names = listing([f"`{shorten(site)}`" for site in mixed["site"]], 4)
        yield (
            f"Nodes share pages of {names} more than they share addresses. Giving each thread's part its own pages "
            f"could make another {percent(total)} of the {found.events} local."
        )


def _load(found: Findings) -> Iterator[str]:
    chosen, even = found.scores["rules" if found.verdict == "place" else baseline(found.scores)], "interleave"
    crowded = chosen.imbalance >= _CROWDED * found.scores[even].imbalance and found.trace.threads >= found.machine.nodes
    if crowded and chosen.remote_share > found.scores[even].remote_share - LEAST_GAIN and not found.one_sided:
        yield (
            f"One node serves {significant(chosen.imbalance, 2)} times its share. `numactl --interleave=all` "
            f"spreads that load, and leaves {found.share(even)} remote."
        )
