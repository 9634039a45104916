"""The answer in sentences: the summary, the advice to apply the rules or to mend the source, and the notes."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePath

import polars as pl

from hpcsift.core.words import percent, plural, shorten, significant
from hpcsift.numa import huge_page_wording
from hpcsift.numa.placing.findings import LEAST_SITE_GAIN, WORTHWHILE_GAIN, Findings
from hpcsift.numa.placing.rules import site_names
from hpcsift.numa.placing.scoring import baseline, sampling_noise
from hpcsift.numa.plan import NAME
from hpcsift.numa.result import NumaResult

# In the order of the table and the figures.
POLICY_NAMES = {
    "host": "all on node 0",
    "best_node": "all on the best node",
    "interleave": "interleaved",
    "first_touch": "first touch",
    "first_touch_huge": "first touch, huge pages",
    "first_touch_small": "first touch, small pages",
    "next_touch": "next touch",
    "rules": "the rules",
    "balanced": "balanced",
    "best_page": "best node per page",
    "best_address": "best node per address",
}

# The answer should fit a screen. The result has all rules.
_MOST_RULES_QUOTED = 5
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
        return "The trace holds remote accesses only, so it shows the traffic but cannot tell where pages belong."
    if findings.verdict == "place":
        return f"Place the pages. {_why_place(findings)}{huge_page_wording.under_the_other_setting(findings)}"
    return f"Keep the placement. {_why_keep(findings)}{huge_page_wording.under_the_other_setting(findings)}"


def _summary_of_faults(findings: Findings) -> str:
    faults = findings.trace.counts.sum(axis=0)
    return (
        f"Thread {faults.argmax()} takes {percent(faults.max() / faults.sum())} of the page faults of "
        f"{plural(len(faults), 'thread')}. A fault tells who touches a page first, but not who uses it, so this "
        "trace cannot tell where the pages belong."
    )


def _why_place(findings: Findings) -> str:
    text = f"{_before(findings)}, and {_after(findings)}."

    other_shares = [run.policies["rules"].remote_share for run in findings.independent_runs]
    if len(other_shares) == 1:
        text += f" On the other run {percent(other_shares[0])} stay remote."
    elif other_shares:
        text += f" On the other runs up to {percent(max(other_shares))} stay remote."

    if not any(rule.bindable for rule in findings.rules):
        text += " The rules need a change to the source, since their allocations are smaller than a page."
    return text


def _why_keep(findings: Findings) -> str:
    before = _before(findings)
    if _gains_here_but_loses_elsewhere(findings):
        run = findings.losing_runs[0]
        name = shorten(PurePath(run.trace).name)
        by_rules = percent(run.policies["rules"].remote_share)
        by_baseline = percent(run.policies[baseline(run.policies)].remote_share)
        return f"{before}, and {_after(findings)}. But on {name} the rules raise it from {by_baseline} to {by_rules}."

    at_best = _remote(findings, "best_page")
    if findings.is_worthwhile("best_page"):
        coarser = "one node for all pages leaves" if findings.study.granularity == "dataset" else "rules leave"
        by_rules = _remote(findings, "rules")
        return f"{before}. Placing each page by itself could bring that to {at_best}, but {coarser} {by_rules}."
    if findings.trace.sampled:
        samples = plural(findings.trace.sample_count, "sample")
        return f"{before}, and {samples} show no better placement beyond chance."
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
    return bool(findings.losing_runs) and findings.is_worthwhile("rules")


def advice(findings: Findings, sites: pl.DataFrame, huge_pages_given: bool) -> Iterator[str]:
    """What to do next. `sites` is the result's table of them, and `huge_pages_given` tells of `--huge-pages`."""
    if findings.trace.events == "faults":
        yield "To see who uses the pages, build with `hpcsift numa cc` and run under `hpcsift numa record`."
        yield "Or record the loads too with `perf mem record`, if the processor can sample them."
        return
    if _gains_here_but_loses_elsewhere(findings):
        yield (
            "Give each thread a fixed part of the data, or let each touch its own data first. The threads used "
            "different parts in the two runs, as when they take their roles at run time."
        )
    if findings.verdict == "place":
        yield from _apply_the_rules(findings)
    yield from huge_page_wording.misplaced(findings, huge_pages_given)
    yield from _initialise_in_parallel(findings, sites)
    yield from _migrate_on_next_touch(findings)
    yield from _separate_shared_pages(findings, sites)
    yield from _interleave(findings)
    yield from _take_more_samples(findings)
    if findings.verdict == "place":
        yield from _check_the_rules(findings)


def notes(findings: Findings) -> Iterator[str]:
    if findings.trace.events == "faults":
        return
    if findings.verdict == "place":
        yield from _describe_the_rules(findings)
    yield from huge_page_wording.only_at_the_edges(findings)
    if findings.verdict == "place" and findings.trace.events == "misses":
        yield from _slower_in_the_model(findings)
    if findings.verdict == "place" and findings.trace.events == "accesses":
        yield (
            "Most accesses hit a cache, so fewer remote ones need not save time. A recording with `--mode full` "
            "gives the cache misses."
        )


def saved_in(result: NumaResult, folder: Path | None) -> NumaResult:
    """The result with advice that names the folder in which it is saved."""
    unnamed = _apply_the_plan(None)
    advice = tuple(_apply_the_plan(folder) if line == unnamed else line for line in result.advice)
    return replace(result, advice=advice)


def _apply_the_plan(folder: Path | None) -> str:
    plan = shlex.quote(str(folder / NAME)) if folder else NAME
    text = f"Apply the rules with `hpcsift numa run {plan} --check -- PROGRAM`, where PROGRAM is your normal build."
    return text if folder else f"{text} `-o` writes {NAME}."


def _has_a_plan(findings: Findings) -> bool:
    """Whether `numa run` can apply any of the rules."""
    return findings.trace.allocations is not None and any(rule.bindable for rule in findings.rules)


def _apply_the_rules(findings: Findings) -> Iterator[str]:
    if findings.study.granularity == "dataset":
        node_id = findings.machine.ids[findings.rules[0].nodes[0]]
        yield f"Start the program with `numactl --preferred={node_id}`."
        return
    if _has_a_plan(findings):
        yield _apply_the_plan(None)
    else:
        yield from _quote_the_rules(findings, "In the source, place")

    gain_left = findings.gain("best_page") - findings.gain("rules")
    if len(findings.rules) >= findings.study.max_rules and gain_left > 2 * WORTHWHILE_GAIN:
        yield f"Raise `--max-rules`: another {percent(gain_left)} of the {findings.trace.events} could become local."
    yield from huge_page_wording.given_up(findings)


def _quote_the_rules(findings: Findings, opening: str) -> Iterator[str]:
    for rule in findings.rules[:_MOST_RULES_QUOTED]:
        yield f"{opening} `{rule.site}`{rule.text.removeprefix(rule.site)}."


def _describe_the_rules(findings: Findings) -> Iterator[str]:
    if findings.study.granularity == "dataset":
        return
    events = findings.trace.events
    if _has_a_plan(findings):
        yield from _quote_the_rules(findings, "A rule places")
    further = findings.rules[_MOST_RULES_QUOTED:]
    if further:
        their_gain = percent(sum(rule.gain_share for rule in further))
        rules_make = plural(len(further), "further rule makes", "further rules make")
        yield f"{rules_make} another {their_gain} of the {events} local. `--json` lists all."

    unbindable = sum(rule.gain_share for rule in findings.rules if not rule.bindable)
    if unbindable and _has_a_plan(findings):
        yield (
            f"Some rules are for allocations smaller than a page, which `numa run` cannot place. Without a change to "
            f"the source, another {percent(unbindable)} of the {events} stay remote."
        )
    if not findings.trace.sampled:
        yield f"With every page on its best node, {_remote(findings, 'best_page')} of the {events} would be remote."


def _check_the_rules(findings: Findings) -> Iterator[str]:
    if findings.trace.first is None:
        yield (
            "Record with `hpcsift numa record` in its default mode, to see whether Linux's own first touch does as "
            "well. This trace cannot tell."
        )
    if not findings.independent_runs:
        yield _validate(findings)


def _slower_in_the_model(findings: Findings) -> Iterator[str]:
    """For rules under which the recorded run as a whole takes longer, its serial work included."""
    before = findings.scores[findings.baseline]
    after = findings.scores["rules"]
    slowdown = ((after.cycles or 0) + after.serial_cycles) / ((before.cycles or 1) + before.serial_cycles)
    if slowdown <= 1:
        return
    slower = f"In the model this run takes {significant(slowdown, 3)} times as long with the rules"
    if (after.speedup or 1) < 1:
        yield (
            f"{slower}, since the slowest thread waits more. If that thread initialises the data, "
            "`--phase parallel` leaves that part out."
        )
    else:
        yield (
            f"{slower}, since thread 0's serial work becomes remote. The table's speed-ups leave that work out. If it "
            "is the initialisation, a longer run earns it back, and `--phase parallel` leaves it out."
        )


def _take_more_samples(findings: Findings) -> Iterator[str]:
    """Where the samples are too few for a worthwhile gain to stand out, `keep` proves little."""
    if findings.is_worthwhile("rules") or findings.trace.threads == 1:
        return
    # Interleaving moves pages whatever the samples say, as a rule that they failed to find would.
    noise = sampling_noise(findings.scores, "interleave")
    if noise > WORTHWHILE_GAIN:
        yield (
            f"Record more samples. So few cannot show a gain under {percent(min(noise, 1))}, nor a larger one that "
            "follows no simple pattern."
        )


def _validate(findings: Findings) -> str:
    """Blocks out of order suggest threads that take their parts at run time."""
    check = "Check the rules on a second run with `--validate`."
    for rule in findings.rules:
        if len(rule.nodes) > 2 and list(rule.nodes) != sorted(rule.nodes):
            return f"{check} Threads use `{shorten(rule.site)}` out of order, which may change from run to run."
    return check


def _initialise_in_parallel(findings: Findings, sites: pl.DataFrame) -> Iterator[str]:
    """For sites that one thread touches first while several nodes use them."""
    avoidable = pl.col("remote_before") - pl.col("remote_at_best")
    sites = sites.with_columns(gain=avoidable / findings.demand.total)
    serial = sites.filter(pl.col("serial_share") > _SERIAL_SHARE, pl.col("gain") > LEAST_SITE_GAIN)
    serial = serial.sort("gain", descending=True)

    gain = min(float(serial["gain"].sum()), findings.gain("best_page"))
    if gain >= WORTHWHILE_GAIN and findings.is_worthwhile("best_page"):
        fix = "Or, in place of the rules, fix" if findings.verdict == "place" else "Fix"
        yield (
            f"{fix} the source: initialise {site_names(serial['site'])} in parallel. Today one thread first touches "
            f"pages that others use. Up to another {percent(gain)} of the {findings.trace.events} would become local."
            f"{huge_page_wording.after_a_parallel_start(findings, serial['site'].to_list())}"
        )


def _migrate_on_next_touch(findings: Findings) -> Iterator[str]:
    """That needs no plan, so it also serves threads whose roles change."""
    if "next_touch" not in findings.scores or findings.verdict != "keep":
        return
    if findings.is_worthwhile("next_touch"):
        remote = _remote(findings, "next_touch")
        caveat = ", though it moves huge pages whole" if findings.demand.huge.used.any() else ""
        yield (
            f"Try Linux's automatic NUMA balancing{caveat}. If each page moved to the first thread that touches it "
            f"once the threads run, {remote} of the {findings.trace.events} would be remote."
        )


def _separate_shared_pages(findings: Findings, sites: pl.DataFrame) -> Iterator[str]:
    """For sites in which different nodes use different parts of the same pages."""
    if findings.by_address is None or findings.trace.sampled:
        return
    events = findings.demand.total
    sites = sites.with_columns(avoidable=pl.col("remote_at_best") - pl.col("remote_by_address"))
    mixed = sites.filter(pl.col("avoidable") > LEAST_SITE_GAIN * events)
    mixed = mixed.sort("avoidable", descending=True)

    gain = int(mixed["avoidable"].sum()) / events
    if gain >= WORTHWHILE_GAIN:
        yield (
            f"Give each thread's part of {site_names(mixed['site'])} its own pages. Nodes now use different parts "
            f"of the same pages, and another {percent(gain)} of the {findings.trace.events} could become local."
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
            f"Try `numactl --interleave=all`. It relieves the node that now serves {significant(chosen.imbalance, 2)} "
            f"times its share, and leaves {percent(interleaved.remote_share)} of the {findings.trace.events} remote."
        )
