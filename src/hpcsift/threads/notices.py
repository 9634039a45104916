"""Every warning that the analysis raises. The readers raise their own."""

from collections.abc import Iterator, Sequence

from hpcsift.core.errors import Notice
from hpcsift.core.words import listing, plural
from hpcsift.threads.clustering import Clustering
from hpcsift.threads.counters import Threads
from hpcsift.threads.findings.explanation import Findings
from hpcsift.threads.findings.ranges import as_ranges
from hpcsift.threads.measurements import Run
from hpcsift.threads.paper.reruns import BetweenRuns
from hpcsift.threads.rule.evidence import FEWEST_SAMPLES, Evidence
from hpcsift.threads.rule.partition import MAX_CLUSTERS


def gather_notices(findings: Findings, reruns: Sequence[Run], other: Run | None) -> tuple[Notice, ...]:
    """All warnings of a result, in the order of the work. They include those of the runs' readers."""
    notices = list(findings.run.notices)
    notices += _on_selection(findings.threads)
    notices += findings.time_notices
    for rerun in reruns:
        notices += rerun.notices
    if other is not None:
        notices += other.notices
    notices += _on_reruns(findings.clustering.between_runs)
    notices += _on_method(findings.clustering, findings.evidence)
    notices += _on_certainty(findings.run, findings.clustering, findings.evidence)
    notices += _on_limits(findings.clustering)
    return tuple(notices)


def _on_selection(threads: Threads) -> Iterator[Notice]:
    if threads.left_out:
        wanted = listing([measure.name for measure in threads.measures])
        message = f"left out the threads that lack {wanted}: {listing(as_ranges(threads.left_out), 16)}."
        if threads.run.timeline is not None:
            message += " Their time is not counted either."
        yield Notice("threads_left_out", message)


def _on_reruns(between_runs: BetweenRuns) -> Iterator[Notice]:
    if between_runs.matched_by_order:
        yield Notice("matched_by_order", "the runs' threads have other names, and were matched in order.")
    if between_runs.missing:
        yield Notice("not_in_rerun", f"a rerun lacks {listing(between_runs.missing)}, so the others set the threshold.")
    for first, second in between_runs.identical:
        yield Notice("identical_rerun", f"the rerun {second} is identical to {first}, so it shows no noise.")


def _on_method(clustering: Clustering, evidence: Evidence) -> Iterator[Notice]:
    """Where the publication's method was asked for, and did not give what the user may expect."""
    options = clustering.options
    if options.use_default_rule or evidence.thread_count == 1:
        return
    if not evidence.testable:
        message = f"-k, --threshold, --rerun and --method have no effect under {FEWEST_SAMPLES} samples a thread."
        yield Notice("few_samples", message)
        return
    if options.clusters is not None and clustering.cluster_count < options.clusters:
        found = plural(clustering.cluster_count, "cluster")
        message = f"-k {options.clusters} gave {found}, since threads at distance 0 stay together."
        yield Notice("fewer_clusters", message)
    if evidence.underpowered:
        return
    if evidence.differs and clustering.cluster_count == 1:
        yield Notice("default_disagrees", "the default rule disagrees: the threads differ by more than noise.")
    if not evidence.differs and clustering.cluster_count > 1:
        yield Notice("default_disagrees", "the default rule disagrees: noise can explain these clusters.")


def _on_certainty(run: Run, clustering: Clustering, evidence: Evidence) -> Iterator[Notice]:
    if clustering.threshold.volatile:
        furthest = clustering.between_runs.distances.max()
        message = (
            f"a thread differs from its own rerun by a distance of {furthest:.2f}, so no threshold can be trusted."
        )
        yield Notice("volatile", message)
    if clustering.threshold.source == "auto" and evidence.close_call:
        message = "this is a close call: another run, or another --seed, could give the other answer. Trace for longer."
        yield Notice("close_call", message)
    short_threads = int((evidence.sample_counts < FEWEST_SAMPLES).sum())
    if short_threads and evidence.testable:
        who = plural(short_threads, "thread has", "threads have")
        message = f"{who} under {FEWEST_SAMPLES} {run.sample_kind}, which is too few to show any but large differences."
        yield Notice("few_samples", message)


def _on_limits(clustering: Clustering) -> Iterator[Notice]:
    if clustering.cluster_count >= MAX_CLUSTERS:
        message = f"stopped at {MAX_CLUSTERS} clusters, some of which still differ within. Try a larger --tolerance."
        yield Notice("many_clusters", message)
    compared = len(clustering.compared)
    if compared < len(clustering.labels):
        message = f"the distances, and the choice of typical threads, come from a sample of {compared:,} threads."
        yield Notice("sampled_distances", message)
