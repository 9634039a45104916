"""The report of `numa`."""

from collections.abc import Iterator
from dataclasses import astuple

import polars as pl

from hpcsift.core.words import percent, significant
from hpcsift.numa.placing.scoring import gain
from hpcsift.numa.result import NumaResult
from hpcsift.numa.wording import NAMES
from hpcsift.report.model import Cell, Listing, Number, Plot, Report, drawn_by

METHOD = (
    "Events are counted for each page and node; misses come from two levels of private cache for each thread, with "
    "invalidation on writes. Every policy is scored on all events. Rules are learned for each allocation site, by an "
    "entropy tree over a page's place in its allocation, so that they hold when addresses change. Pages that no rule "
    "covers stay with first touch. Speed-ups are modelled and not measured: a run lasts as long as its slowest thread "
    "waits for memory, or as its busiest memory works. After Zhao, Tao, Wang, Ranjan and Kołodziej, Using Traditional "
    "Data Analysis Algorithms to Detect Access Patterns."
)


def report(result: NumaResult) -> Report:
    question = "On which node should each page live?"
    return Report(question, result.summary, result.advice, _table(result), lambda: _plots(result), METHOD)


def _times(ratio: float) -> str:
    return f"{ratio:.2f}x" if ratio < 10 else f"{ratio:,.0f}x"


def _table(result: NumaResult) -> Listing:
    if result.event_kind == "faults":
        return _faults(result)
    timed = result.event_kind == "misses" and result.policies["host"].speedup is not None
    rows: list[list[Cell]] = [
        [
            words,
            Number.whole(score.remote),
            Number.of(score.remote_share, percent),
            Number.of(score.imbalance, lambda ratio: f"{significant(ratio, 2)}x"),
            *[Number.of(score.speedup, _times)] * timed,
            *(
                Number.of(one.policies[name].remote_share if name in one.policies else None, percent)
                for one in result.validation
            ),
        ]
        for name, words in NAMES.items()
        if (score := result.policies.get(name))
    ]
    others = [f"in run {number}" for number in range(2, len(result.validation) + 2)]
    headers = [
        "policy",
        f"remote {result.event_kind}",
        "share",
        "busiest node",
        *[f"modelled, over {NAMES[result.baseline]}"] * timed,
    ]
    return Listing("Policies", [*headers, *others], rows)


def _faults(result: NumaResult) -> Listing:
    loads = result.traffic.filter(policy=result.baseline).group_by("home").agg(pl.sum("events")).sort("home")
    rows: list[list[Cell]] = [
        [f"node {result.node_ids[home]}", Number.whole(count), Number.of(count / result.events, percent)]
        for home, count in loads.select("home", "events").iter_rows()
    ]
    return Listing("Where first touch puts the pages", ["node", "faults", "share"], rows)


def _plots(result: NumaResult) -> Iterator[Plot]:
    draw, events, base = drawn_by("hpcsift.numa.figures", result), result.event_kind, NAMES[result.baseline]
    if events == "faults":
        caption = "Each region's pages in order. The shade is a node's share of a page's faults; a mark is its home."
        if sites := result.maps["site"].n_unique():
            yield Plot("sites", "Which node touches which pages first", caption, draw("sites"), 0.9 + 1.7 * sites)
        return
    title = (
        f"The rules make {percent(gain(result.policies))} of the {events} local"
        if gain(result.policies) > 0
        else f"No rule beats {base}"
    )
    caption = "The best node per page is a bound: it needs the addresses of this very run."
    caption = "Each policy is scored on samples that it did not see." if result.sampled else caption
    height = 0.9 + len(result.policies) * (0.33 + 0.1 * min(4, len(result.validation)))
    yield Plot("policies", title, caption, draw("policies"), height)
    if result.rules:
        best = f"The best of {len(result.rules):,} rules" if len(result.rules) > 1 else "The rule"
        title = f"{best} gains {percent(max(rule.gain_share for rule in result.rules))}"
        caption = f"The share of all {events} that each rule makes local, beyond {base}."
        yield Plot("rules", title, caption, draw("rules"), 0.8 + 0.3 * min(24, len(result.rules)))
    if sites := result.maps["site"].n_unique():
        caption = "Each site's pages in order. The shade is a node's share of a page's events; a mark is its home."
        yield Plot("sites", "Which node uses which pages", caption, draw("sites"), 0.9 + 1.7 * sites)
    title = f"{percent(result.page_classes.shared / result.pages)} of the pages have no node with a majority"
    caption = (
        f"Of {sum(astuple(result.page_classes)):,} pages. No placement can make most events of a shared page local."
    )
    yield Plot("classes", title, caption, draw("classes"), 1.4)
    loads = [significant(result.policies[name].imbalance, 2) for name in (result.baseline, "rules")]
    title = f"The busiest node serves {loads[0]} times its share" + f", and {loads[1]} with the rules" * bool(
        result.rules
    )
    yield Plot(
        "traffic", title, "Local events are on the diagonal. A bright column is a busy memory.", draw("traffic"), 3.8
    )
    if result.scaling["nodes"].n_unique() > 1:
        yield from _scaling(result)


def _scaling(result: NumaResult) -> Iterator[Plot]:
    draw, events = drawn_by("hpcsift.numa.figures", result), result.event_kind
    caption = f"The same {result.threads:,} threads on other numbers of nodes"
    if "speedup" not in result.scaling.columns:
        title = "What stays remote on larger and smaller machines"
        yield Plot("scaling", title, f"{caption}.", draw("scaling", "remote_share", f"remote {events}"), 3.4)
        return
    last = result.scaling.filter(policy="best_page").row(-1, named=True)
    caption += ", each policy beside all on node 0."
    start = f"On {last['nodes']:,} nodes, the best node per page"
    title = f"{start} has {percent(max(0, last['reduction']))} fewer remote {events} than all on node 0"
    yield Plot("scaling", title, caption, draw("scaling", "reduction", f"fewer remote {events}"), 3.4)
    if events == "misses":
        caption += " The times are modelled."
        title, label = f"{start} is {_times(last['speedup'])} as fast as all on node 0", "modelled speed-up"
    else:
        title, label = f"{start} would be {_times(last['speedup'])} as fast if every access missed", "modelled speed-up"
        caption += " Most accesses hit a cache, so this is no forecast."
    yield Plot("speedup", title, caption, draw("scaling", "speedup", label), 3.4)
