"""The answer in sentences: the summary, and the advice to apply the rules or to mend the source."""

from collections.abc import Iterator
from pathlib import PurePath

import polars as pl

from hpcsift.core.words import listing, percent, plural, shorten, significant
from hpcsift.numa.placing.findings import WORTHWHILE_GAIN, Findings
from hpcsift.numa.placing.scoring import baseline

# In the order of the table and the figures.
POLICY_NAMES = {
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

# The advice should fit a screen. The result has all rules.
_MOST_RULES_QUOTED = 5
_MOST_SITES_NAMED = 4
# A site counts from this gain on, so that a few sites together can reach a worthwhile one.
_LEAST_SITE_GAIN = WORTHWHILE_GAIN / 4
# A site is initialised serially if the pages that one thread touched first have over this share of its events.
_SERIAL_SHARE = 0.9
# A memory that serves this many times what it would under interleaving is worth a word.
_CROWDED = 1.5


def summary(findings: Findings) -> str:
    if findings.trace.events == "faults":
        return _summary_of_faults(findings)
    if findings.trace.threads == 1:
        return "Keep the placement. The trace has one thread, so there is nothing to place."
    if len(findings.machine.memories) == 1:
        return "Keep the placement. The machine has one node with processors and memory, so there is nothing to place."
    if findings.remote_only:
        return "The trace holds remote accesses only, so it shows the traffic but cannot justify moving a page."
    if findings.verdict == "place":
        return _why_place(findings)
    return f"Keep the placement. {_why_keep(findings)}"


def _summary_of_faults(findings: Findings) -> str:
    faults = findings.trace.counts.sum(axis=0)
    return (
        f"Thread {faults.argmax()} takes {percent(faults.max() / faults.sum())} of the page faults of "
        f"{plural(len(faults), 'thread')}. Faults tell who touches a page first and not who uses it, so they "
        "cannot justify moving one."
    )


def _why_place(findings: Findings) -> str:
    text = f"{_before(findings)}. {_after(findings)}"
    if not findings.trace.sampled:
        text += f", where the best node for every page gives {_remote(findings, 'best_page')}"
    text += "."

    other_shares = [run.policies["rules"].remote_share for run in findings.independent_runs]
    if len(other_shares) == 1:
        text += f" On the other run {percent(other_shares[0])} stay remote."
    elif other_shares:
        text += f" On the other runs up to {percent(max(other_shares))} stay remote."

    if not any(rule.bindable for rule in findings.rules):
        text += " Only the source can follow these rules."
    return text


def _why_keep(findings: Findings) -> str:
    before = _before(findings)
    if _gains_here_but_loses_elsewhere(findings):
        run = findings.losing_runs[0]
        name = shorten(PurePath(run.trace).name)
        by_rules = percent(run.policies["rules"].remote_share)
        by_baseline = percent(run.policies[baseline(run.policies)].remote_share)
        return f"{before} and {_after(findings)}, but on {name} they leave {by_rules} against {by_baseline}."

    at_best = _remote(findings, "best_page")
    if findings.gain("best_page") >= WORTHWHILE_GAIN:
        coarser = "one node for all" if findings.study.granularity == "dataset" else "rules"
        return f"{before}. Placing single pages could reach {at_best}, but {coarser} only {_remote(findings, 'rules')}."
    if findings.trace.sampled:
        return f"{before}, and the samples show no better one."
    return f"{before}, and no placement can do better than {at_best}."


def _before(findings: Findings) -> str:
    nodes = plural(findings.machine.nodes, "node")
    policy = POLICY_NAMES[findings.baseline]
    return f"On {nodes}, {policy} leaves {_remote(findings, findings.baseline)} of the {findings.trace.events} remote"


def _after(findings: Findings) -> str:
    rules_bring = plural(len(findings.rules), "rule brings", "rules bring")
    return f"{rules_bring} that to {_remote(findings, 'rules')}"


def _remote(findings: Findings, policy: str) -> str:
    return percent(findings.scores[policy].remote_share)


def _gains_here_but_loses_elsewhere(findings: Findings) -> bool:
    return bool(findings.losing_runs) and findings.gain("rules") >= WORTHWHILE_GAIN


def advice(findings: Findings, sites: pl.DataFrame) -> Iterator[str]:
    """What to do next. `sites` is the result's table of them."""
    if findings.trace.events == "faults":
        yield "See who uses the pages: build with `hpcsift numa cc` and run under `hpcsift numa record`."
        yield "Or, where the processor samples memory, add its loads to the recording, as `perf mem record` does."
        return
    if _gains_here_but_loses_elsewhere(findings):
        yield (
            "The threads do not use the same data in both runs, as when they take their roles at run time. "
            "Give each a fixed part, or let each touch its own data first."
        )
    if findings.verdict == "place":
        yield from _apply_the_rules(findings)
    yield from _initialise_in_parallel(findings, sites)
    yield from _migrate_on_next_touch(findings)
    yield from _separate_shared_pages(findings, sites)
    yield from _interleave(findings)
    if findings.verdict == "place":
        yield from _check_the_rules(findings)


def _apply_the_rules(findings: Findings) -> Iterator[str]:
    rules = findings.rules
    if findings.trace.first is None:
        yield "First touch may do as well, and this trace cannot tell. `hpcsift numa record` in its default mode can."
    if findings.study.granularity == "dataset":
        node_id = findings.machine.ids[rules[0].nodes[0]]
        yield f"Start the program with `numactl --preferred={node_id}`."
        return

    for rule in rules[:_MOST_RULES_QUOTED]:
        yield f"Place `{rule.site}`{rule.text.removeprefix(rule.site)}."
    further = rules[_MOST_RULES_QUOTED:]
    if further:
        their_gain = percent(sum(rule.gain_share for rule in further))
        yield f"The result has {plural(len(further), 'further rule')}, by which another {their_gain} become local."

    gain_left = findings.gain("best_page") - findings.gain("rules")
    if len(rules) >= findings.study.max_rules and gain_left > 2 * WORTHWHILE_GAIN:
        yield f"Raise `--max-rules`: another {percent(gain_left)} could become local."

    unbindable = sum(rule.gain_share for rule in rules if not rule.bindable)
    if unbindable:
        yield f"Rules that gain {percent(unbindable)} are on allocations under a page, which only the source can place."
    if findings.trace.allocations is not None and any(rule.bindable for rule in rules):
        yield "Apply the plan with `hpcsift numa run DIR --check -- PROGRAM`, where DIR is the folder of `-o`."


def _check_the_rules(findings: Findings) -> Iterator[str]:
    if not findings.independent_runs:
        yield _validate(findings)
    speedup = findings.scores["rules"].speedup or 1
    if findings.trace.events == "misses" and speedup < 1:
        yield (
            f"In the model the rules take {significant(1 / speedup, 2)} times as long, as the slowest thread waits "
            "more. If that is the one that initialises, a longer run earns it back: see `--phase parallel`."
        )
    if findings.trace.events == "accesses":
        yield "Most accesses hit a cache, so a gain in accesses is no speed-up. A full trace gives the misses."


def _validate(findings: Findings) -> str:
    """Blocks out of order suggest threads that take their parts at run time."""
    check = "Check the rules on a second run with `--validate`."
    for rule in findings.rules:
        if len(rule.nodes) > 2 and list(rule.nodes) != sorted(rule.nodes):
            return f"The nodes of {shorten(rule.site)} are not in rising order, which may change. {check}"
    return check


def _initialise_in_parallel(findings: Findings, sites: pl.DataFrame) -> Iterator[str]:
    """For sites that one thread touches first while several nodes use them."""
    avoidable = pl.col("remote_before") - pl.col("remote_at_best")
    sites = sites.with_columns(gain=avoidable / findings.demand.total)
    serial = sites.filter(pl.col("serial_share") > _SERIAL_SHARE, pl.col("gain") > _LEAST_SITE_GAIN)
    serial = serial.sort("gain", descending=True)

    gain = min(float(serial["gain"].sum()), findings.gain("best_page"))
    if gain >= WORTHWHILE_GAIN:
        fix = "Or fix" if findings.verdict == "place" else "Fix"
        yield (
            f"{fix} the source: one thread first touches {_site_names(serial)}, which others use. "
            f"Initialising in parallel would make up to {percent(gain)} of the {findings.trace.events} local."
        )


def _migrate_on_next_touch(findings: Findings) -> Iterator[str]:
    """That needs no plan, so it also serves threads whose roles change."""
    if "next_touch" not in findings.scores or findings.verdict != "keep":
        return
    if findings.gain("next_touch") >= WORTHWHILE_GAIN:
        remote = _remote(findings, "next_touch")
        yield (
            f"If each page moved to the first thread that touches it once the threads run, {remote} of the "
            f"{findings.trace.events} would be remote. Linux's automatic NUMA balancing is the nearest to that."
        )


def _separate_shared_pages(findings: Findings, sites: pl.DataFrame) -> Iterator[str]:
    """For sites in which different nodes use different parts of the same pages."""
    if findings.by_address is None or findings.trace.sampled:
        return
    events = findings.demand.total
    sites = sites.with_columns(avoidable=pl.col("remote_at_best") - pl.col("remote_by_address"))
    mixed = sites.filter(pl.col("avoidable") > _LEAST_SITE_GAIN * events)
    mixed = mixed.sort("avoidable", descending=True)

    gain = int(mixed["avoidable"].sum()) / events
    if gain >= WORTHWHILE_GAIN:
        yield (
            f"Nodes share pages of {_site_names(mixed)} more than they share addresses. Giving each thread's part its "
            f"own pages could make another {percent(gain)} of the {findings.trace.events} local."
        )


def _interleave(findings: Findings) -> Iterator[str]:
    """For a placement that crowds one memory, and is hardly more local than interleaving."""
    if findings.remote_only or findings.trace.threads < findings.machine.nodes:
        return
    chosen = findings.scores["rules" if findings.verdict == "place" else findings.baseline]
    interleaved = findings.scores["interleave"]
    is_crowded = chosen.imbalance >= _CROWDED * interleaved.imbalance
    loses_little = chosen.remote_share > interleaved.remote_share - WORTHWHILE_GAIN
    if is_crowded and loses_little:
        yield (
            f"One node serves {significant(chosen.imbalance, 2)} times its share. `numactl --interleave=all` "
            f"spreads that load, and leaves {percent(interleaved.remote_share)} remote."
        )


def _site_names(sites: pl.DataFrame) -> str:
    return listing([f"`{shorten(site)}`" for site in sites["site"]], _MOST_SITES_NAMED)
