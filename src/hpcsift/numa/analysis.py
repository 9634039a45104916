"""On which node should each page live?"""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from hpcsift.core.arrays import Ints
from hpcsift.core.compute import memory
from hpcsift.core.compute import workers as pool
from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import Notice, check_choice, check_range
from hpcsift.core.files.opening import PathLike
from hpcsift.core.result import Provenance
from hpcsift.core.tables.sources import is_path
from hpcsift.core.units import Quantity, parse_size
from hpcsift.numa import frames, notices, wording
from hpcsift.numa.advice import advice
from hpcsift.numa.machine.nodes import Machine
from hpcsift.numa.machine.target import Target
from hpcsift.numa.machine.time_model import Costs
from hpcsift.numa.measurements import MAX_CELLS, PageCounts, bytes_needed
from hpcsift.numa.placing import policies, scoring
from hpcsift.numa.placing.features import features
from hpcsift.numa.placing.granularity import GRANULARITIES, of_dataset, of_units, one_rule
from hpcsift.numa.placing.learning import learn
from hpcsift.numa.placing.policies import Demand
from hpcsift.numa.placing.rules import apply
from hpcsift.numa.placing.spreading import interleaved
from hpcsift.numa.plan import BINDINGS, MAX_RULES, Rule
from hpcsift.numa.reading import read, read_addresses
from hpcsift.numa.result import NumaResult, Validation


def analyze(
    source: Any,
    *,
    nodes: int | None = None,
    topology: PathLike | None = None,
    binding: str = "close",
    allocations: PathLike | None = None,
    validate: Sequence[Any] = (),
    events: str | None = None,
    phase: str = "all",
    granularity: str = "page",
    page_size: Quantity = "4KiB",
    max_rules: int = 16,
    l1: Quantity = "16KiB",
    l1_ways: int = 2,
    l2: Quantity = "512KiB",
    l2_ways: int = 4,
    line_size: Quantity = "64",
    local_cycles: float = 100,
    remote_cycles: float = 1000,
    hit_cycles: float = 1,
    service_cycles: float = 20,
    contention: str = "node",
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    decimal: str | None = None,
    workers: Workers = None,
    seed: int = 0,
) -> NumaResult:
    """Learn a placement from a trace, given as for `read`. The keywords are the flags of `hpcsift numa`."""
    check_range("--max-rules", max_rules, 1, MAX_RULES)
    check_choice("--binding", binding, BINDINGS)
    check_choice("--granularity", granularity, GRANULARITIES)
    target = Target.of(nodes, topology)
    costs = Costs(local_cycles, remote_cycles, hit_cycles, service_cycles, contention)
    reading: dict[str, Any] = {"events": events, "phase": phase, "page_size": page_size, "line_size": line_size}
    reading |= {"l1": l1, "l1_ways": l1_ways, "l2": l2, "l2_ways": l2_ways}
    reading |= {"format": format, "columns": columns, "decimal": decimal}
    trace = read(source, allocations=allocations, **reading)
    study = _Study(target.machine(trace), binding, costs, granularity, max_rules, seed)

    need, pages = study.demand(trace), features(trace)
    rules = study.rules(need, pages, workers)
    outcomes = study.outcomes(need, pages, rules, workers)
    if granularity == "address":
        fine = study.demand(read_addresses(source, allocations=allocations, **reading))
        outcomes["best_address"] = scoring.tried(fine, policies.best_page, binding, seed)["best_page"]
        placement = of_units(fine, features(fine.trace))
    else:
        placement = of_dataset(need) if granularity == "dataset" else of_units(need, pages)
    scores, homes = scoring.scores(need, outcomes, costs), apply(rules, pages, need)
    others = [validate] if is_path(validate) else list(validate)
    # A full trace can also give its accesses, if that is all that the first one has.
    alike = reading | {"events": "accesses"} if trace.events == "accesses" and not trace.sampled else reading
    checked = pool.map(
        partial(study.validated, rules=rules, learned_on=_Digest.of(trace), reading=alike),
        others,
        pool.readers(workers, others),
        "Validating",
    )
    validation = tuple(one for one, _ in checked)

    sites = frames.sites(pages, need, homes, placement if granularity == "address" else None)
    baseline = scoring.baseline(scores)
    found = wording.Findings(trace, study.machine, granularity, max_rules, scores, rules, validation, sites)
    warnings = [*notices.of_trace(trace, pages, parse_size(l2, "--l2")), *target.notices(trace)]
    options = {"binding": binding, "allocations": allocations, "granularity": granularity, "max_rules": max_rules}
    options |= {"nodes": None if topology else need.nodes, "topology": topology, "contention": contention}
    options |= {f"{name}_cycles": getattr(costs, name) for name in ("local", "remote", "hit", "service")}
    ruled = pages.filter(pl.col("site").is_in([rule.site for rule in rules])).unique("site").sort("site")
    return NumaResult(
        verdict=found.verdict,
        summary=wording.summary(found),
        advice=tuple(advice(found)),
        warnings=(*warnings, *(notice for _, theirs in checked for notice in theirs)),
        provenance=Provenance.of(
            [trace.origin], seed, validate=[one.trace for one in validation], **options, **reading
        ),
        event_kind=trace.events,
        events=int(need.counts.sum()),
        pages=len(need.pages),
        page_size_bytes=trace.page_size,
        threads=trace.threads,
        nodes=need.nodes,
        baseline=baseline,
        policies=scores,
        page_classes=policies.class_counts(need),
        rules=rules,
        validation=validation,
        sites=sites,
        scaling=frames.scaling(need, scores, binding, costs, seed, workers),
        traffic=frames.traffic(need, {name: outcomes[name] for name in (baseline, "rules")}),
        maps=frames.maps([*(rule.site for rule in rules), *sites["site"]], pages, need, homes),
        placement=placement,
        granularity=granularity,
        sampled=trace.sampled,
        node_ids=study.machine.ids,
        ruled_allocations=dict(ruled.select("site", "allocations").iter_rows()),
    )


class _Digest(NamedTuple):
    """Enough of a trace to tell another from it. Two real runs differ at least in their addresses."""

    events: str
    checksum: int

    @classmethod
    def of(cls, trace: PageCounts) -> "_Digest":
        return cls(trace.events, zlib.crc32(trace.pages.tobytes(), zlib.crc32(trace.counts.sum(axis=0).tobytes())))


@dataclass(frozen=True)
class _Study:
    """What stays the same for every trace of one analysis."""

    machine: Machine
    binding: str
    costs: Costs
    granularity: str
    max_rules: int
    seed: int

    def demand(self, trace: PageCounts) -> Demand:
        pages, nodes = len(trace.pages), self.machine.nodes
        what = f"{pages:,} pages of {trace.threads:,} threads on {nodes:,} nodes"
        if pages * nodes <= MAX_CELLS:
            memory.check(
                bytes_needed(pages, trace.threads, nodes, trace.sampled), what, trace.origin, "Raise --page-size"
            )
        return policies.demand(trace, self.machine, self.binding)

    def rules(self, need: Demand, pages: pl.DataFrame, workers: Workers) -> tuple[Rule, ...]:
        if need.trace.events == "faults" or not need.counts.any():
            return ()
        if self.granularity == "dataset":
            return one_rule(need)
        rules = learn(pages, need, self.max_rules, workers)
        return (*rules, *interleaved(rules, pages, need, self.max_rules - len(rules)))

    def outcomes(self, need: Demand, pages: pl.DataFrame, rules: Sequence[Rule], workers: Workers) -> dict[str, Ints]:
        def place(part: Demand) -> dict[str, Ints]:
            learned = rules if part is need else self.rules(part, pages, workers)
            return {**policies.placements(part), "rules": apply(learned, pages, part)}

        return scoring.tried(need, place, self.binding, self.seed)

    def validated(
        self, source: Any, rules: Sequence[Rule], learned_on: _Digest, reading: Mapping[str, Any]
    ) -> tuple[Validation, list[Notice]]:
        trace = read(source, **reading)
        need, pages = self.demand(trace), features(trace)
        outcomes = scoring.tried(need, policies.placements, self.binding, self.seed)
        outcomes["rules"] = scoring.served(need, apply(rules, pages, need))
        scores = scoring.scores(need, outcomes, self.costs)
        doubts = list(notices.of_independence(trace, pages, rules, _Digest.of(trace) == learned_on))
        validation = Validation(trace.origin, int(need.counts.sum()), len(need.pages), scores, not doubts)
        return validation, [*notices.of_validation(trace, learned_on.events), *doubts]
