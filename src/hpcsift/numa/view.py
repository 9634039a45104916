"""The report of `numa`."""

from collections.abc import Iterator
from dataclasses import astuple

from hpcsift.core.words import percent, plural, significant
from hpcsift.numa.result import NumaResult
from hpcsift.numa.wording import NAMES, gain
from hpcsift.report.model import Cell, Listing, Number, Plot, Report, drawn_by

METHOD = (
    "Events are counted for each page and node; misses come from two levels of private cache for each thread, with "
    "invalidation on writes. Every policy is scored on all events. Rules are learned for each allocation site, by an "
    "entropy tree over a page's place in its allocation, so that they hold when addresses change. Pages that no rule "
    "covers stay with first touch. These are counts, not times. After Zhao, Tao, Wang, Ranjan and Kołodziej, Using "
    "Traditional Data Analysis Algorithms to Detect Access Patterns."
)


def report(result: NumaResult) -> Report:
    question = "On which node should each page live?"
    return Report(question, result.summary, result.advice, _table(result), list(_plots(result)), METHOD)


def _table(result: NumaResult) -> Listing:
    rows: list[list[Cell]] = [
        [
            words,
            Number.whole(score.remote),
            Number.of(score.remote_share, percent),
            Number.of(score.imbalance, lambda ratio: f"{significant(ratio, 2)}x"),
            *(
                Number.of(one.policies[name].remote_share if name in one.policies else None, percent)
                for one in result.validation
            ),
        ]
        for name, words in NAMES.items()
        if (score := result.policies.get(name))
    ]
    others = [f"in run {number}" for number in range(2, len(result.validation) + 2)]
    return Listing("Policies", ["policy", f"remote {result.event_kind}", "share", "busiest node", *others], rows)


def _plots(result: NumaResult) -> Iterator[Plot]:
    draw, events, base = drawn_by("hpcsift.numa.figures", result), result.event_kind, NAMES[result.baseline]
    title = (
        f"The rules make {percent(gain(result.policies))} of the {events} local"
        if result.rules
        else f"No rule beats {base}"
    )
    caption = "The best node per page is a bound: it needs the addresses of this very run."
    yield Plot("policies", title, caption, draw("policies"), 2.9 + 0.5 * min(4, len(result.validation)))
    if result.rules:
        title = (
            f"The best of {plural(len(result.rules), 'rule')} gains {percent(max(r.gain_share for r in result.rules))}"
        )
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
        caption = "The same trace on machines with other numbers of nodes."
        yield Plot("scaling", "What stays remote on larger and smaller machines", caption, draw("scaling"), 3.4)
