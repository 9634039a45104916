"""From a partition and its evidence to a result."""

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.errors import Notice
from hpcsift.core.result import Provenance
from hpcsift.core.words import plural
from hpcsift.threads import frames
from hpcsift.threads.clustering import Clustering
from hpcsift.threads.counters import every_measure
from hpcsift.threads.distance.pairs import Threads
from hpcsift.threads.distance.validity import validate
from hpcsift.threads.findings.timesplit import split_time
from hpcsift.threads.findings.traits import traits_of
from hpcsift.threads.measurements import Run
from hpcsift.threads.paper import pictures
from hpcsift.threads.result import ThreadsResult
from hpcsift.threads.rule.one_run import FEWEST_SAMPLES, Evidence
from hpcsift.threads.rule.partition import MAX_GROUPS
from hpcsift.threads.wording import Voice

# Threads outside the largest cluster are outliers while they are no more than this share, or only one.
_OUTLIER_SHARE = 0.1


def describe(
    threads: Threads,
    evidence: Evidence,
    clustering: Clustering,
    foreign: Floats,
    distance: str,
    tolerance: float,
    notices: list[Notice],
    provenance: Provenance,
    rng: np.random.Generator,
) -> ThreadsResult:
    """`foreign` are distances to the threads of another program."""
    run, measures = threads.run, list(threads.measures)
    labels, compared, matrix = clustering.labels, clustering.compared, clustering.matrix
    voice = Voice(run, tolerance)
    totals = {measure.name: (measure, measure.totals(run)) for measure in [*measures, *every_measure(run)]}
    traits = [traits_of(run, labels, cluster, totals, evidence.views, tolerance) for cluster in range(labels.max() + 1)]
    validity = validate(matrix, compared, labels)
    descriptions = ["the reference" if len(traits) > 1 else "all alike"]
    descriptions += [voice.describe(own, measures) for own in traits[1:]]
    verdict = _verdict(labels, clustering.undecided)
    descriptions[0] = "not told apart" if verdict == "inconclusive" else descriptions[0]
    clusters = frames.cluster_frame(run, labels, validity.medoids, traits, descriptions)
    split = split_time(run)
    if verdict == "inconclusive":
        summary, advice = _why_inconclusive(run, evidence, clustering)
        summary += voice.time(split, differs=True)
    elif verdict == "uniform":
        summary = voice.alike(measures) + voice.time(split, differs=False)
        advice = voice.advice(clusters, split) + voice.remarks(totals, measures)
    else:
        summary, advice = voice.apart(clusters) + voice.time(split, differs=True), voice.advice(clusters, split)
    # The pictures start with the counters that tell threads apart best.
    strength = {gap.view.profile.measure.name: gap.strength for gap in sorted(evidence.gaps, key=lambda g: g.strength)}
    drawn = (
        measures if len(measures) <= frames.MOST_DRAWN_COUNTERS else sorted(measures, key=lambda m: -strength[m.name])
    )
    within = matrix[np.triu_indices(len(matrix), 1)]
    furthest = int(compared[matrix[np.searchsorted(compared, validity.medoids[0])].argmax()])
    return ThreadsResult(
        verdict=verdict,
        summary=summary,
        advice=tuple(advice),
        warnings=(*run.notices, *notices, *clustering.notices, *_caveats(run, evidence, clustering)),
        provenance=provenance,
        counters=tuple(measure.name for measure in measures),
        sample_kind=run.sample_kind,
        distance=distance,
        method=clustering.method,
        threshold=clustering.threshold,
        silhouette=validity.silhouette,
        dunn=validity.dunn,
        time=split,
        clusters=clusters,
        threads=frames.thread_frame(run, labels, measures[0], totals),
        evidence=frames.evidence_frame(run, evidence.gaps),
        ecdfs=frames.ecdf_frame(run, drawn, labels),
        distances=matrix,
        compared=compared,
        spreads=pictures.spreads({"within": within, "between": clustering.between, "other": foreign}),
        quantiles=pictures.quantiles(Threads(run, drawn, threads.rows), validity.medoids, furthest),
        correlations=pictures.correlations(run, rng),
    )


def _verdict(labels: Ints, blind: bool) -> str:
    apart = np.count_nonzero(labels)
    if not apart:
        return "inconclusive" if blind else "uniform"
    return "outliers" if len(labels) > 2 and apart <= max(1, _OUTLIER_SHARE * len(labels)) else "clusters"


def _why_inconclusive(run: Run, evidence: Evidence, clustering: Clustering) -> tuple[str, list[str]]:
    if len(run.threads) == 1:
        return "The run has one thread, so there is nothing to compare it with.", ["Trace a run with two or more."]
    if clustering.threshold.volatile:
        apart = f"a thread is up to {clustering.between.max():.2f} from itself in another run"
        return f"The program is too volatile to judge by a rerun: {apart}.", [
            "Try `--threshold auto`, which needs one run."
        ]
    samples = plural(evidence.samples, run.sample_kind.removesuffix("s"))
    if evidence.samples < FEWEST_SAMPLES:
        reason = f"with {samples} each, where {FEWEST_SAMPLES} are the fewest that show a thread's noise"
    else:
        reason = f"since each varies too much over its {samples}"
    return f"The {len(run.threads):,} threads cannot be judged, {reason}.", [
        "Trace a longer run, or sample more often."
    ]


def _caveats(run: Run, evidence: Evidence, clustering: Clustering) -> list[Notice]:
    notices, labels, compared = [], clustering.labels, clustering.compared
    if clustering.threshold.volatile:
        message = (
            f"a thread is up to {clustering.between.max():.2f} from itself in a rerun, too far to trust a threshold."
        )
        notices.append(Notice("volatile", message))
    if clustering.threshold.source == "auto" and evidence.close:
        message = "this is a close call: another run, or another --seed, could give the other answer. Trace for longer."
        notices.append(Notice("close_call", message))
    sparse = int((evidence.views[0].profile.counts < FEWEST_SAMPLES).sum())
    if sparse and evidence.testable:
        message = f"under {FEWEST_SAMPLES} {run.sample_kind} in {plural(sparse, 'thread')}: only gross gaps show."
        notices.append(Notice("few_samples", message))
    if labels.max() + 1 >= MAX_GROUPS:
        message = f"stopped at {MAX_GROUPS} clusters, some of which still differ within. Try a larger --tolerance."
        notices.append(Notice("many_clusters", message))
    if len(compared) < len(labels):
        message = (
            f"medoids, silhouette, Dunn's index and the distances come from a sample of {len(compared):,} threads."
        )
        notices.append(Notice("sampled_distances", message))
    return notices
