"""`hpcsift numa TRACE`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from hpcsift.cli import options
from hpcsift.cli.answering import answer, working
from hpcsift.core.keywords import Keywords

_CACHES = Group("Each thread's caches", sort_key=0)
_TIMES = Group("The timing model", sort_key=0)
_Cycles = Annotated[float, Parameter(metavar="N", group=_TIMES)]


def analyze_command(
    trace: Path,
    /,
    *,
    nodes: Annotated[int | None, Parameter(metavar="N")] = None,
    topology: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    binding: Literal["close", "spread"] = "close",
    huge_pages: Literal["always", "madvise", "never"] | None = None,
    numa_balancing: Literal["on", "off"] | None = None,
    allocations: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    validate: Annotated[list[Path] | None, Parameter(metavar="TRACE")] = None,
    events: Literal["accesses", "misses"] | None = None,
    phase: Literal["all", "parallel"] = "all",
    granularity: Literal["dataset", "page", "address"] = "page",
    page_size: Annotated[str, Parameter(metavar="SIZE")] = "4KiB",
    max_rules: Annotated[int, Parameter(metavar="N")] = 16,
    l1: Annotated[str, Parameter("--l1", metavar="SIZE", group=_CACHES)] = "16KiB",
    l1_ways: Annotated[int, Parameter("--l1-ways", metavar="N", group=_CACHES)] = 2,
    l2: Annotated[str, Parameter("--l2", metavar="SIZE", group=_CACHES)] = "512KiB",
    l2_ways: Annotated[int, Parameter("--l2-ways", metavar="N", group=_CACHES)] = 4,
    line_size: Annotated[str, Parameter(metavar="SIZE", group=_CACHES)] = "64",
    local_cycles: _Cycles = 100,
    remote_cycles: Annotated[float | None, Parameter(metavar="N", group=_TIMES)] = None,
    hit_cycles: _Cycles = 1,
    service_cycles: _Cycles = 20,
    contention: Annotated[Literal["node", "network", "none"], Parameter(group=_TIMES)] = "node",
    format: options.Format = None,
    columns: Annotated[options.Columns, Parameter("--column")] = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    common: options.Common = options.DEFAULTS,
) -> None:
    """On which node should each page live?

    Args:
        trace: A folder from `numa record`, the text of perf, lackey, Pin or Numalize, or a table of accesses or counts.
        nodes: The nodes of the target machine. By default this machine's, and at least 2.
        topology: What `numactl -H` or `lscpu` prints on the target machine, in place of --nodes.
        binding: Neighbouring threads share a node (close), or threads take the nodes in turn (spread).
        huge_pages: The target's setting of transparent huge pages. By default as --topology or the recording tells.
        numa_balancing: Whether the target has automatic NUMA balancing on. By default as those tell.
        allocations: A table of base, size and site. By default X.alloc.csv beside the trace X.
        validate: Another run of the program, on which the rules must not lose. May repeat.
        events: Count all accesses, or those that miss the caches. By default misses, where the trace has every access.
        phase: Count from the start, or from when a second thread appears.
        granularity: Find the best node of the whole data set, of each page, or also of each address.
        page_size: The size of a page.
        max_rules: The most rules to learn.
        l1: The size of the first level.
        l1_ways: Its associativity.
        l2: The size of the second level.
        l2_ways: Its associativity.
        line_size: The size of a line.
        local_cycles: The wait for a thread's own memory.
        remote_cycles: The wait for the nearest other node's. By default it follows the topology's distances. With none
            it is 2.1 times the local one, or 10 times under --contention network.
        hit_cycles: The cost of an access that hits a cache.
        service_cycles: How long an event keeps a node's memory busy.
        contention: What serves one event at a time: each node's memory, the whole network, or nothing.
    """
    keywords = Keywords(analyze_command, locals())
    options.check_verbs("numa", ["cc", "c++", "fortran", "record", "run"], [trace])
    roles = options.pairs("--column", "ROLE=NAME", columns)
    inputs = [trace, allocations, topology, *(validate or ())]
    with working(common, "hpcsift.numa", inputs) as workers:
        from hpcsift.numa import analyze
        from hpcsift.numa.wording import saved_in

        result = keywords.call(analyze, trace, columns=roles, workers=workers, seed=common.seed)
        answer(saved_in(result, common.output), common)
