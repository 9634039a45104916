"""`hpcsift threads RUN`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from hpcsift.cli import options
from hpcsift.cli.answering import answer, working
from hpcsift.core.errors import UsageError
from hpcsift.core.keywords import Keywords

_PAPER = Group("The publication's method", sort_key=0)


def analyze_command(
    run: Path,
    /,
    *,
    counters: Annotated[list[str] | None, Parameter("--counter", metavar="NAME")] = None,
    samples: Literal["bursts", "readings"] | None = None,
    sample_memory: Annotated[str, Parameter(metavar="SIZE")] = "330MB",
    tolerance: Annotated[str, Parameter(metavar="SHARE")] = "5%",
    baseline: Annotated[Path | None, Parameter(metavar="BEFORE")] = None,
    representatives: Annotated[Path | None, Parameter(metavar="OUT.prv")] = None,
    distance: Annotated[Literal["ks", "hellinger"], Parameter(group=_PAPER)] = "ks",
    bins: Annotated[int | None, Parameter(metavar="N", group=_PAPER)] = None,
    threshold: Annotated[str | None, Parameter(metavar="auto|rerun|NUMBER", group=_PAPER)] = None,
    reruns: Annotated[list[Path] | None, Parameter("--rerun", metavar="RUN", group=_PAPER)] = None,
    other: Annotated[Path | None, Parameter(metavar="RUN", group=_PAPER)] = None,
    method: Annotated[Literal["auto", "leader", "kmedoids", "clarans"], Parameter(group=_PAPER)] = "auto",
    clusters: Annotated[int | None, Parameter(["--clusters", "-k"], metavar="N", group=_PAPER)] = None,
    fit: Annotated[Literal["first", "best", "three"], Parameter(group=_PAPER)] = "best",
    start: Annotated[Literal["leader", "random"], Parameter(group=_PAPER)] = "leader",
    finish: Annotated[Literal["swaps", "none"], Parameter(group=_PAPER)] = "swaps",
    numlocal: Annotated[int, Parameter(metavar="N", group=_PAPER)] = 3,
    maxneighbor: Annotated[int | None, Parameter(metavar="N", group=_PAPER)] = None,
    cost: Annotated[Literal["medoids", "dunn", "silhouette"], Parameter(group=_PAPER)] = "medoids",
    format: options.Format = None,
    column: options.Columns = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    common: options.Common = options.DEFAULTS,
) -> None:
    """Which threads behave alike, by their hardware counters?

    Args:
        run: A Paraver trace, an OTF2 archive, the output of perf stat -I, the folder of job run, or a table with a
            thread column and a column for each counter.
        counters: A counter to cluster on, a ratio A/B, IPC or all. May repeat. By default instructions, cycles and
            IPC where the run has them, else all.
        samples: Sum a trace's readings over each computation burst, or take each reading. By default bursts, unless
            the trace has hardly any.
        sample_memory: A Paraver trace whose samples take more than this keeps a random part of them. Totals and
            times stay exact.
        tolerance: Threads whose values differ by no more than this count as alike.
        baseline: An earlier run, to show whether a change helped.
        representatives: Write a Paraver trace with one thread of each cluster.
        distance: The distance between two threads.
        bins: The bins of the Hellinger distance. By default the square root of a thread's number of samples.
        threshold: The distance up to which threads are alike. auto needs one run; rerun is the default with --rerun.
        reruns: Another run of the same program. May repeat.
        other: A run of another program, whose distances are drawn for scale.
        method: How to cluster. auto is the default rule, or kmedoids where a threshold or -k is given.
        clusters: Make exactly this many clusters.
        fit: The leader joins the first cluster that is near enough, the nearest, or asks three random members.
        start: The first medoids of kmedoids and clarans.
        finish: Whether kmedoids ends by swapping medoids. none is Park and Jun's method alone.
        numlocal: The searches of clarans.
        maxneighbor: The failed swaps that end a search. By default from 250 to 2,500, or 100 for dunn and silhouette.
        cost: What clarans improves.
    """
    keywords = Keywords(analyze_command, locals())
    columns = options.pairs("--column", "ROLE=NAME", column)
    if representatives and common.output and representatives.resolve().is_relative_to(common.output.resolve()):
        raise UsageError("--representatives must lie outside the folder of -o, which is replaced as a whole.")
    inputs = [run, baseline, other, *(reruns or ())]
    with working(common, "hpcsift.threads", inputs) as workers:
        from hpcsift import threads

        result = keywords.call(threads.analyze, run, columns=columns, workers=workers, seed=common.seed)
        answer(result, common)
