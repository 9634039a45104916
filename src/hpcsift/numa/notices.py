"""The warnings of the analysis: what a trace cannot tell, and what was assumed about the machine."""

from collections.abc import Iterator, Sequence

import polars as pl

from hpcsift.core.errors import Notice
from hpcsift.core.words import binary, listing, significant
from hpcsift.numa.machine.target import Target
from hpcsift.numa.machine.topology import Topology
from hpcsift.numa.measurements import PageCounts
from hpcsift.numa.placing.findings import Findings
from hpcsift.numa.placing.granularity import EVERYTHING
from hpcsift.numa.placing.rules import ruled_sites
from hpcsift.numa.plan import CALLED_FROM, Rule


def of_trace(trace: PageCounts, pages: pl.DataFrame, l2_bytes: int) -> Iterator[Notice]:
    yield from trace.notices
    if trace.events == "faults":
        return

    if trace.sampled:
        density = significant(trace.sample_count / len(trace.pages), 2)
        message = f"the trace is a sample, with {density} per page. Policies are scored on samples they did not see."
        yield Notice("sampled", message)

    if trace.first is None:
        message = (
            "the trace does not tell who touched a page first, so the rules are compared with all pages on node 0. "
            "Linux by itself may do better than that."
        )
        yield Notice("no_first_touch", message)

    if trace.allocations is None:
        message = "without --allocations, rules name addresses, which change from run to run."
        yield Notice("no_allocations", message)
    elif pages.is_empty():
        yield Notice("foreign_allocations", "no page lies in any listed allocation. Is the table from another run?")

    data_bytes = len(trace.pages) * trace.page_size
    if trace.events == "accesses" and not trace.sampled and data_bytes <= l2_bytes * trace.threads:
        message = f"the data, {binary(data_bytes)}, fits in the threads' caches, so placing it may gain no time."
        yield Notice("fits_in_cache", message)


def of_machine(target: Target, trace: PageCounts) -> Iterator[Notice]:
    topology = target.topology(trace)
    nodes = target.machine(trace).nodes
    if target.is_assumed(trace):
        reason = "as on this machine" if topology else "since this machine has only one"
        yield Notice("nodes_assumed", f"{nodes} nodes were assumed, {reason}. Give --nodes or --topology.")
    if 1 < trace.threads < nodes:
        yield Notice("idle_nodes", f"the trace has {trace.threads} threads for {nodes} nodes, so some are idle.")
    if topology is not None:
        yield from _of_topology(topology, trace.cpus)


def _of_topology(topology: Topology, cpus_seen: frozenset[int]) -> Iterator[Notice]:
    memoryless = [node for node in topology.nodes if node.memory != node.id]
    if memoryless:
        borrowed = listing([f"node {node.id} uses node {node.memory}'s" for node in memoryless])
        yield Notice("no_memory", f"not every node has memory: {borrowed}, which counts as local to it.")

    cpu_counts = {len(node.cpus) for node in topology.nodes}
    if len(cpu_counts) > 1:
        yield Notice("uneven_nodes", "the nodes differ in processors, but each is given as many threads.")

    if len(topology.nodes) == 1 or not cpus_seen:
        return
    for node in topology.nodes:
        if cpus_seen <= set(node.cpus):
            message = f"the program ran on node {node.id} alone. If it stays confined so, there is nothing to place."
            yield Notice("confined", message)


def of_settings(findings: Findings) -> Iterator[Notice]:
    settings = findings.study.settings
    if len(findings.machine.memories) == 1:
        return
    if settings.huge_pages is None and findings.other_first_touch:
        message = "it is not known whether the target has transparent huge pages on, so they were taken to be off."
        yield Notice("huge_pages_assumed", f"{message} Give --huge-pages.")
    if settings.balancing:
        message = (
            "automatic NUMA balancing is on. Over seconds it moves pages, and huge pages whole, towards the threads "
            "that use them, so a long run may do better than first touch does here. It leaves a plan's pages alone, "
            "and `hpcsift numa run --measure 5` times both."
        )
        yield Notice("numa_balancing", message)


def of_validation(trace: PageCounts, learned_events: str) -> Iterator[Notice]:
    yield from trace.notices
    if trace.events != learned_events:
        message = f"{trace.origin} counts {trace.events}, while the rules were learned from {learned_events}."
        yield Notice("other_events", message)


def of_independence(
    trace: PageCounts, pages: pl.DataFrame, rules: Sequence[Rule], is_same_trace: bool
) -> Iterator[Notice]:
    """Why a run that was given for validation says nothing about the rules."""
    applies = any(rule.site == EVERYTHING for rule in rules) or bool(ruled_sites(rules, pages["site"]))
    if is_same_trace:
        message = f"{trace.origin} has the same pages and counts as the trace, so it validates nothing."
        yield Notice("same_trace", message)
    elif wrapper := _wrapper_named_otherwise(rules, pages["site"].unique().to_list()):
        message = (
            f"{trace.origin} and the trace do not name the same callers of the wrapper `{wrapper}`, so it validates "
            "nothing. Record both with this version of hpcsift, on inputs that use the same arrays."
        )
        yield Notice("callers_differ", message)
    elif rules and not applies:
        yield Notice("no_site_matches", f"{trace.origin} has none of the rules' sites, so it validates nothing.")


def _wrapper_named_otherwise(rules: Sequence[Rule], sites: Sequence[str]) -> str | None:
    """A wrapper's callers are named only in a run in which several called it. Rules would then miss their pages."""
    for rule in rules:
        for site in sites:
            if rule.site.startswith(site + CALLED_FROM):
                return site
            # Positions run through the allocations of one site, so such a rule cannot serve a wrapper's callers.
            if rule.along == "position" and site.startswith(rule.site + CALLED_FROM):
                return rule.site
    return None
