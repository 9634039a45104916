"""The report of `numa`."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from hpcsift.core.words import percent, significant
from hpcsift.numa.placing.findings import WORTHWHILE_GAIN
from hpcsift.numa.placing.scoring import gain, sampling_noise
from hpcsift.numa.result import NumaResult
from hpcsift.numa.wording import POLICY_NAMES
from hpcsift.report.model import Cell, Listing, Number, Plot, Report

# Nodes that serve up to this many times the mean count as evenly loaded.
_EVEN_LOAD = 1.1

QUESTION = "On which node should each page live?"
METHOD = (
    "Accesses are counted for each page and node. Misses come from two simulated levels of cache for each thread, in "
    "which a write invalidates the others' copies. A rule is for the memory that one line of the program allocates. A "
    "decision tree learns it from each page's place in its allocation, so that it holds when addresses change. Pages "
    "that no rule covers are left to first touch: Linux puts a page on the node of the thread that first uses it, and "
    "2 MiB at a time where the target has transparent huge pages. Speed-ups are modelled and not measured: the "
    "threads' parallel work lasts as long as the slowest waits for memory, or as the busiest memory works. After Zhao, "
    "Tao, Wang, Ranjan and Kołodziej, Using Traditional Data Analysis Algorithms to Detect Access Patterns."
)


def report(result: NumaResult) -> Report:
    table = _fault_table(result) if result.event_kind == "faults" else _policy_table(result)
    return Report(
        question=QUESTION,
        summary=result.summary,
        advice=result.advice,
        table=table,
        make_plots=partial(_plots, result),
        method=METHOD,
        badge=_badge(result),
        notes=result.notes,
    )


def _badge(result: NumaResult) -> str:
    if result.event_kind == "faults" or _is_remote_only(result):
        return "This trace cannot tell"
    return "Place the pages" if result.verdict == "place" else "Keep the placement"


def _is_remote_only(result: NumaResult) -> bool:
    return any(warning.code == "remote_only" for warning in result.warnings)


def _policy_table(result: NumaResult) -> Listing:
    # Most accesses hit a cache, so only misses give a time.
    is_timed = result.event_kind == "misses" and result.policies["host"].speedup is not None

    headers = ["policy", f"remote {result.event_kind}", "remote share", "busiest node / mean"]
    if is_timed:
        headers.append("modelled speed-up")
    headers += [f"in run {number}" for number, _ in enumerate(result.validation, 2)]

    rows = [_policy_row(result, policy, is_timed) for policy in POLICY_NAMES if policy in result.policies]
    return Listing("Policies", headers, rows)


def _policy_row(result: NumaResult, policy: str, is_timed: bool) -> list[Cell]:
    score = result.policies[policy]
    row: list[Cell] = [
        POLICY_NAMES[policy],
        Number.whole(score.remote),
        Number.of(score.remote_share, percent),
        Number.of(score.imbalance, _imbalance_text),
    ]
    if is_timed:
        row.append(Number.of(score.speedup, _speedup_text))
    for run in result.validation:
        share = run.policies[policy].remote_share if policy in run.policies else None
        row.append(Number.of(share, percent))
    return row


def _fault_table(result: NumaResult) -> Listing:
    traffic = result.traffic.filter(policy=result.baseline)
    loads = traffic.group_by("home").agg(pl.sum("events")).sort("home")
    rows: list[list[Cell]] = []
    for home, faults in loads.select("home", "events").iter_rows():
        share = Number.of(faults / result.events, percent)
        rows.append([f"node {result.node_ids[home]}", Number.whole(faults), share])
    return Listing("Where first touch puts the pages", ["node", "faults", "share"], rows)


def _imbalance_text(ratio: float) -> str:
    return f"{significant(ratio, 2)}x"


def _speedup_text(ratio: float) -> str:
    return f"{ratio:.2f}x" if ratio < 10 else f"{ratio:,.0f}x"


def _plots(result: NumaResult) -> Iterator[Plot]:
    """This and the functions below import `figures` late, since an answer on the terminal needs no matplotlib."""
    if result.event_kind == "faults":
        yield from _site_plots(result)
        return
    yield _policy_plot(result)
    if result.rules:
        yield _rule_plot(result)
    yield from _site_plots(result)
    yield _class_plot(result)
    yield _traffic_plot(result)
    if result.scaling["nodes"].n_unique() > 1:
        yield from _scaling_plots(result)


def _policy_plot(result: NumaResult) -> Plot:
    from hpcsift.numa import figures

    caption = f"The share of the {result.event_kind} that go to the thread's own node, under each policy."
    if result.sampled:
        caption += " Each is scored on samples that it did not see."
    else:
        caption += " The best node per page is a limit that only a plan for this very run could reach."
    other_runs = min(figures.MOST_OTHER_RUNS, len(result.validation))
    height = 0.9 + len(result.policies) * (0.33 + 0.1 * other_runs)
    return Plot("policies", _what_the_rules_do(result), caption, partial(figures.policies, result=result), height)


def _what_the_rules_do(result: NumaResult) -> str:
    events = result.event_kind
    if _is_remote_only(result):
        return f"The trace lacks the local {events}, so these shares cannot rank the policies"
    before = percent(1 - result.policies[result.baseline].remote_share)
    if not _rules_gain(result):
        return f"{before} of the {events} are local, and rules add little to that"
    after = percent(1 - result.policies["rules"].remote_share)
    title = f"Local {events} rise from {before} to {after} with the rules"
    if any(gain(run.policies) < 0 for run in result.validation):
        title += ", but fall in another run"
    return title


def _rules_gain(result: NumaResult) -> bool:
    least_gain = max(WORTHWHILE_GAIN, sampling_noise(result.policies))
    return result.verdict == "place" or gain(result.policies) >= least_gain


def _rule_plot(result: NumaResult) -> Plot:
    from hpcsift.numa import figures

    count = len(result.rules)
    subject = f"The best of {count:,} rules" if count > 1 else "The rule"
    best_gain = max(rule.gain_share for rule in result.rules)
    title = f"{subject} makes another {percent(best_gain)} of the {result.event_kind} local"
    baseline = POLICY_NAMES[result.baseline]
    caption = f"A bar is the share of all {result.event_kind} that its rule makes local, compared with {baseline}."
    height = 0.8 + 0.3 * min(figures.MOST_RULES_DRAWN, count)
    draw = partial(figures.rules, result=result)
    return Plot("rules", title, caption, draw, height, found_nothing=not _rules_gain(result))


def _site_plots(result: NumaResult) -> Iterator[Plot]:
    """One plot, or none if no page has a site."""
    from hpcsift.numa import figures

    panels = result.maps["site"].n_unique()
    if not panels:
        return
    title = "Which node uses which pages"
    if result.event_kind == "faults":
        title = "Which node touches which pages first"
    caption = f"The darker a cell, the more of those pages' {result.event_kind} come from that node."
    caption += " A mark shows the node on which the pages lie."
    yield Plot("sites", title, caption, partial(figures.sites, result=result), 0.9 + 1.7 * panels)


def _class_plot(result: NumaResult) -> Plot:
    from hpcsift.numa import figures

    shared = result.page_classes.shared
    title = "Every page is used mostly by one node"
    caption = f"All {result.pages:,} pages, by the nodes that use them."
    if shared:
        title = f"{percent(shared / result.pages)} of the pages are shared, with no main user"
        caption += f" Wherever a shared page lies, half or more of its {result.event_kind} are remote."
    return Plot("classes", title, caption, partial(figures.classes, result=result), 1.4, found_nothing=not shared)


def _traffic_plot(result: NumaResult) -> Plot:
    from hpcsift.numa import figures

    before = result.policies[result.baseline].imbalance
    after = result.policies["rules"].imbalance
    is_even = max(before, after) <= _EVEN_LOAD
    title = f"The busiest node serves {significant(before, 2)} times its share"
    if is_even:
        title = "All nodes serve about the same share"
    elif result.rules:
        title += f", and {significant(after, 2)} times with the rules"
    events = result.event_kind
    caption = f"The {events} from each node to each node's memory. Those on the diagonal are local."
    return Plot("traffic", title, caption, partial(figures.traffic, result=result), 3.8, found_nothing=is_even)


def _scaling_plots(result: NumaResult) -> Iterator[Plot]:
    from hpcsift.numa import figures

    events = result.event_kind
    draw = partial(figures.scaling, result=result)
    height = 3.4
    caption = f"The same {result.threads:,} threads on other numbers of nodes."
    if "speedup" not in result.scaling.columns:
        # A saved result may have the remote shares alone.
        title = "What stays remote on larger and smaller machines"
        yield Plot("scaling", title, caption, partial(draw, column="remote_share", label=f"remote {events}"), height)
        return

    largest = result.scaling.filter(policy="best_page").row(-1, named=True)
    gains_nothing = (result.scaling["reduction"] < WORTHWHILE_GAIN).all()
    subject = f"On {largest['nodes']:,} nodes, the best placement"
    title = f"{subject} has {percent(max(0, largest['reduction']))} fewer remote {events} than all pages on node 0"
    caption += " Each policy is compared with all pages on node 0."
    draw_reductions = partial(draw, column="reduction", label=f"fewer remote {events}")
    yield Plot("scaling", title, caption, draw_reductions, height, found_nothing=gains_nothing)

    factor = significant(largest["speedup"], 2)
    speedup = "just as fast" if factor == "1" else f"{factor} times as fast"
    if events == "misses":
        title = f"{subject} would be {speedup} as all pages on node 0"
        caption += " The times are modelled."
    else:
        title = f"{subject} would be {speedup} if every access missed the caches"
        caption += " Most accesses hit a cache, so this is no forecast."
    is_no_faster = (result.scaling["speedup"] < 1 + WORTHWHILE_GAIN).all()
    draw_speedups = partial(draw, column="speedup", label="modelled speed-up")
    yield Plot("speedup", title, caption, draw_speedups, height, found_nothing=is_no_faster)
