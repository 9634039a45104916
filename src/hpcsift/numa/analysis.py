"""On which node should each page live?"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from hpcsift.core.arrays import Ints
from hpcsift.core.errors import Notice, check_choice, check_range
from hpcsift.core.files.opening import PathLike
from hpcsift.core.result import Provenance
from hpcsift.core.tables.sources import is_path
from hpcsift.core.units import Quantity, parse_size
from hpcsift.core.words import binary
from hpcsift.numa import frames, policies, wording
from hpcsift.numa.counts import MAX_NODES, PageCounts
from hpcsift.numa.learning import MAX_RULES, learn
from hpcsift.numa.policies import BINDINGS, Demand
from hpcsift.numa.reading import read
from hpcsift.numa.result import NumaResult, Rule, Score, Validation
from hpcsift.numa.rules import apply
from hpcsift.numa.sites import features

# Where neither the user, the trace nor this machine says: two sockets.
_USUAL_NODES = 2


def analyze(
    source: Any,
    *,
    nodes: int | None = None,
    binding: str = "close",
    allocations: PathLike | None = None,
    validate: Sequence[Any] = (),
    events: str | None = None,
    phase: str = "all",
    page_size: Quantity = "4KiB",
    max_rules: int = 16,
    l1: Quantity = "16KiB",
    l1_ways: int = 2,
    l2: Quantity = "512KiB",
    l2_ways: int = 4,
    line_size: Quantity = "64",
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    decimal: str | None = None,
    workers: int | None = None,
    seed: int = 0,
) -> NumaResult:
    """Learn a placement from a trace, given as for `read`. The keywords are the flags of `hpcsift numa`."""
    check_range("--nodes", 1 if nodes is None else nodes, 1, MAX_NODES)
    check_range("--max-rules", max_rules, 1, MAX_RULES)
    check_choice("--binding", binding, BINDINGS)
    reading: dict[str, Any] = {"events": events, "phase": phase, "page_size": page_size, "l1": l1, "l1_ways": l1_ways}
    reading |= {
        "l2": l2,
        "l2_ways": l2_ways,
        "line_size": line_size,
        "format": format,
        "columns": columns,
        "decimal": decimal,
    }
    trace = read(source, allocations=allocations, **reading)
    others = [read(one, **reading) for one in ([validate] if is_path(validate) else validate)]
    count = nodes or (trace.threads if trace.by_node else max(policies.nodes_here(), _USUAL_NODES))
    need, pages = policies.demand(trace, count, binding), features(trace)
    rules = learn(pages, need, trace.page_size, max_rules, workers)
    homes = apply(rules, pages, need)
    scores = _scores(need, homes)
    validation = tuple(_validated(other, rules, count, binding) for other in others)
    sites = frames.sites(trace, pages, need, homes)
    one_sided = any(notice.code == "remote_only" for notice in trace.notices)
    found = wording.Findings(trace.events, count, scores, rules, validation, sites, one_sided)
    baseline = wording.baseline(scores)
    options = {"nodes": count, "binding": binding, "allocations": allocations, "max_rules": max_rules, **reading}
    return NumaResult(
        verdict=found.verdict,
        summary=wording.summary(found),
        advice=tuple(wording.advice(found)),
        warnings=tuple(_notices(trace, others, pages, rules, count, nodes is None, parse_size(l2, "--l2"))),
        provenance=Provenance.of([trace.origin], seed, validate=[other.origin for other in others], **options),
        event_kind=trace.events,
        events=int(need.counts.sum()),
        pages=len(need.pages),
        page_size_bytes=trace.page_size,
        threads=trace.threads,
        nodes=count,
        baseline=baseline,
        policies=scores,
        page_classes=policies.class_counts(need),
        rules=rules,
        validation=validation,
        sites=sites,
        scaling=frames.scaling(trace, count, binding),
        traffic=frames.traffic(need, {baseline: need.unplaced, "rules": homes}),
        maps=frames.maps(list(dict.fromkeys([*(rule.site for rule in rules), *sites["site"]])), pages, need, homes),
    )


def _scores(need: Demand, homes: Ints) -> dict[str, Score]:
    return {name: policies.score(need, own) for name, own in {**policies.placements(need), "rules": homes}.items()}


def _validated(trace: PageCounts, rules: Sequence[Rule], nodes: int, binding: str) -> Validation:
    need = policies.demand(trace, nodes, binding)
    scores = _scores(need, apply(rules, features(trace), need))
    return Validation(trace.origin, int(need.counts.sum()), len(need.pages), scores)


def _notices(
    trace: PageCounts,
    others: Sequence[PageCounts],
    pages: pl.DataFrame,
    rules: Sequence[Rule],
    nodes: int,
    guessed: bool,
    l2: int,
) -> Iterator[Notice]:
    yield from (notice for one in (trace, *others) for notice in one.notices)
    if guessed and not trace.by_node:
        whose = "as on this machine" if policies.nodes_here() == nodes else "since this machine has one"
        yield Notice("nodes_assumed", f"{nodes} nodes were assumed, {whose}. Give the target's number with --nodes.")
    if trace.threads < nodes:
        yield Notice(
            "idle_nodes", f"the trace has fewer threads ({trace.threads}) than there are nodes, so some are idle."
        )
    if trace.first is None:
        yield Notice("no_first_touch", "the trace does not tell who touched a page first, so node 0 is the baseline.")
    if trace.allocations is None:
        yield Notice(
            "no_allocations", "with no --allocations, rules name address ranges, which no other run will have."
        )
    elif pages.is_empty():
        yield Notice("foreign_allocations", "no page lies in any listed allocation. Is the table from another run?")
    for other in others if rules else ():
        if not {rule.site for rule in rules} & set(features(other)["site"]):
            yield Notice("no_site_matches", f"{other.origin} has none of the rules' sites, so it validates nothing.")
    if trace.events == "accesses" and (size := len(trace.pages) * trace.page_size) <= l2 * trace.threads:
        yield Notice(
            "fits_in_cache", f"the data, {binary(size)}, fits in the threads' caches, so placing it may gain no time."
        )
