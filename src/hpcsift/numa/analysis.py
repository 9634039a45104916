"""On which node should each page live?"""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import Notice, check_choice, check_range
from hpcsift.core.files.opening import PathLike
from hpcsift.core.keywords import Keywords
from hpcsift.core.result import Provenance
from hpcsift.core.units import Quantity, parse_size
from hpcsift.numa import frames, notices, wording
from hpcsift.numa.placing import scoring
from hpcsift.numa.placing.features import features
from hpcsift.numa.placing.findings import Findings
from hpcsift.numa.placing.granularity import GRANULARITIES
from hpcsift.numa.placing.study import Study
from hpcsift.numa.placing.time_model import Costs
from hpcsift.numa.plan import BINDINGS, MAX_RULES
from hpcsift.numa.reading import read, read_addresses, read_target
from hpcsift.numa.result import NumaResult
from hpcsift.numa.validation import validate_rules


def analyze(
    source: Any,
    *,
    nodes: int | None = None,
    topology: PathLike | None = None,
    binding: str = "close",
    huge_pages: str | None = None,
    numa_balancing: str | None = None,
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
    remote_cycles: float | None = None,
    hit_cycles: float = 1,
    service_cycles: float = 20,
    contention: str = "node",
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    workers: Workers = None,
    seed: int = 0,
) -> NumaResult:
    """Learn rules that place a program's pages on nodes, and compare them with first touch and other policies.

    Args:
        source: The trace: anything that `read` takes, or the PageCounts that it returned.
        nodes: How many nodes the target machine has. By default as many as this machine, and at least 2.
        topology: A file with what `numactl -H` or `lscpu` prints on the target machine, in place of `nodes`.
        binding: "close" if neighbouring threads share a node, or "spread" if threads take the nodes in turn.
        huge_pages: The target's setting of transparent huge pages: "always", "madvise" or "never". By default as the
            topology's file or the recording tells. If neither does, pages are taken to be small.
        numa_balancing: Whether the target has automatic NUMA balancing "on" or "off". By default as those tell.
        allocations: A table file of base, size and site. By default X.alloc.csv beside the trace X.
        validate: Other runs of the program, each given as `source` is. The rules must lose on none of them.
        events: Count all "accesses", or the "misses" of the caches. By default misses, if the trace has every access.
        phase: Count "all" of the run, or the "parallel" phase, which starts when a second thread appears.
        granularity: Find the best node of the whole "dataset", of each "page", or also of each "address".
        page_size: The size of a page, in bytes or with a unit, as "2MiB".
        max_rules: The most rules to learn.
        l1: The size of each thread's first-level cache.
        l1_ways: Its associativity.
        l2: The size of each thread's second-level cache.
        l2_ways: Its associativity.
        line_size: The size of a cache line.
        local_cycles: The latency of a thread's own memory, in the timing model.
        remote_cycles: The latency of the nearest other node's memory. By default it follows the topology's distances.
            With none it is 2.1 times the local one, or the publication's 10 times under the contention "network".
        hit_cycles: The cost of an access that hits a cache.
        service_cycles: How long an event keeps a node's memory busy.
        contention: What serves one event at a time: each "node", the whole "network", or "none".
        format: Read files as this format, whatever they look like. `read` lists the names.
        columns: Which column of a table has a role, as {"thread": "tid"}.
        decimal: A table's decimal mark, "point" or "comma", if it is in doubt.
        encoding: The encoding of text files, such as "cp1251" or "shift_jis". By default UTF-8, UTF-16 and UTF-32 are
            recognised, and anything else is read as cp1252, with a warning.
        workers: A number of threads, or a Dask client. By default the cores that this process may use.
        seed: Seeds the split of a sampled trace into halves.

    Returns:
        The verdict, the rules and the score of each policy. `save` also writes the plan for `hpcsift numa run`.
    """
    keywords = Keywords(analyze, locals())
    options = keywords.recorded(always=inspect.signature(analyze).parameters)
    check_range("--max-rules", max_rules, 1, MAX_RULES)
    check_choice("--binding", binding, BINDINGS)
    check_choice("--granularity", granularity, GRANULARITIES)
    target = read_target(nodes, topology, huge_pages, numa_balancing)
    costs = keywords.call(Costs)

    read_trace = keywords.bind(read)
    trace = read_trace(source)
    study = keywords.call(Study, target.machine(trace), target.settings(trace), costs)
    demand = study.demand(trace)
    pages = features(trace)
    rules = study.learn_rules(demand, pages, workers)

    outcomes = study.try_policies(demand, pages, rules, workers)
    by_address = None
    if granularity == "address":
        by_address = study.demand(read_addresses(source, read_trace))
        outcomes["best_address"] = study.try_best_page(by_address)
    scores = scoring.scores(demand, outcomes, costs)
    validation, validation_warnings = validate_rules(rules, validate, trace, study, read_trace, workers)

    findings = Findings(study, demand, by_address, pages, rules, outcomes, scores, validation)
    warnings = [
        *notices.of_trace(trace, pages, parse_size(l2, "--l2")),
        *notices.of_machine(target, trace),
        *notices.of_settings(findings),
        *validation_warnings,
    ]
    return _describe(findings, warnings, options, workers)


def _describe(findings: Findings, warnings: list[Notice], options: dict[str, Any], workers: Workers) -> NumaResult:
    trace = findings.trace
    sites = frames.sites(findings)
    return NumaResult(
        verdict=findings.verdict,
        summary=wording.summary(findings),
        advice=tuple(wording.advice(findings, sites, huge_pages_given=bool(options.get("huge_pages")))),
        notes=tuple(wording.notes(findings)),
        warnings=tuple(warnings),
        provenance=_provenance(findings, options),
        event_kind=trace.events,
        events=findings.demand.total,
        pages=len(trace.pages),
        page_size_bytes=trace.page_size,
        threads=trace.threads,
        nodes=findings.machine.nodes,
        baseline=findings.baseline,
        policies=findings.scores,
        page_classes=findings.demand.page_classes(),
        rules=findings.rules,
        validation=findings.validation,
        sites=sites,
        scaling=frames.scaling(findings, workers),
        traffic=frames.traffic(findings),
        maps=frames.maps(findings, sites),
        placement=frames.placement(findings),
        granularity=findings.study.granularity,
        sampled=trace.sampled,
        node_ids=findings.machine.ids,
        ruled_allocations=_ruled_allocations(findings),
        huge_pages=findings.study.settings.huge_pages,
        numa_balancing=findings.study.settings.balancing,
        huge_pages_kept_share=findings.huge_pages_kept,
    )


def _provenance(findings: Findings, options: dict[str, Any]) -> Provenance:
    recorded = options | {"validate": [run.trace for run in findings.validation]}
    recorded["remote_cycles"] = findings.study.costs.nearest_remote_cycles(findings.machine.remote_factor)
    if not options["topology"]:
        # The default depends on the machine that runs the analysis, so the number that was used is kept.
        recorded["nodes"] = findings.machine.nodes
    return Provenance.of([findings.trace.origin], findings.study.seed, **recorded)


def _ruled_allocations(findings: Findings) -> dict[str, int]:
    ruled_sites = [rule.site for rule in findings.rules]
    ruled_pages = findings.pages.filter(pl.col("site").is_in(ruled_sites))
    by_site = ruled_pages.unique("site").sort("site")
    return dict(by_site.select("site", "allocations").iter_rows())
