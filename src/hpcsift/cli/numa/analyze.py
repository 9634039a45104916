"""`hpcsift numa TRACE`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from hpcsift.cli import options
from hpcsift.cli.answering import answer, working

_CACHES = Group("Each thread's caches", sort_key=0)


def analyze(
    trace: Path,
    /,
    *,
    nodes: Annotated[int | None, Parameter(metavar="N")] = None,
    binding: Literal["close", "spread"] = "close",
    allocations: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    validate: Annotated[list[Path] | None, Parameter(metavar="TRACE")] = None,
    events: Literal["accesses", "misses"] | None = None,
    phase: Literal["all", "parallel"] = "all",
    page_size: Annotated[str, Parameter(metavar="SIZE")] = "4KiB",
    max_rules: Annotated[int, Parameter(metavar="N")] = 16,
    l1: Annotated[str, Parameter("--l1", metavar="SIZE", group=_CACHES)] = "16KiB",
    l1_ways: Annotated[int, Parameter("--l1-ways", metavar="N", group=_CACHES)] = 2,
    l2: Annotated[str, Parameter("--l2", metavar="SIZE", group=_CACHES)] = "512KiB",
    l2_ways: Annotated[int, Parameter("--l2-ways", metavar="N", group=_CACHES)] = 4,
    line_size: Annotated[str, Parameter(metavar="SIZE", group=_CACHES)] = "64",
    format: options.Format = None,
    column: options.Columns = None,
    decimal: options.Decimal = None,
    common: options.Common = options.DEFAULTS,
) -> None:
    """On which node should each page live?

    Args:
        trace: A Parquet or text table of accesses (thread, address, operation), or of counts for each page and thread.
        nodes: The nodes of the target machine. By default this machine's, and at least 2.
        binding: Neighbouring threads share a node (close), or threads take the nodes in turn (spread).
        allocations: A table of base, size and site. By default X.alloc.csv beside the trace X.
        validate: Another run of the program, on which the rules must not lose. May repeat.
        events: Count all accesses, or those that miss the caches. By default misses, where the trace has every access.
        phase: Count from the start, or from when a second thread appears.
        page_size: The size of a page.
        max_rules: The most rules to learn.
        l1: The size of the first level.
        l1_ways: Its associativity.
        l2: The size of the second level.
        l2_ways: Its associativity.
        line_size: The size of a line.
    """
    columns = options.pairs("--column", "ROLE=NAME", column)
    with working(common, "hpcsift.numa", [trace, allocations, *(validate or ())]):
        from hpcsift.numa import analyze

        result = analyze(
            trace,
            nodes=nodes,
            binding=binding,
            allocations=allocations,
            validate=validate or (),
            events=events,
            phase=phase,
            page_size=page_size,
            max_rules=max_rules,
            l1=l1,
            l1_ways=l1_ways,
            l2=l2,
            l2_ways=l2_ways,
            line_size=line_size,
            format=format,
            columns=columns,
            decimal=decimal,
            workers=common.workers,
            seed=common.seed,
        )
        answer(result, common)
