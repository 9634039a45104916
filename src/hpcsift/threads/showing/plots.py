"""Which figures a run gets, what each is titled, and which found nothing."""

import math
from functools import partial

import polars as pl

from hpcsift.core.words import listing, percent, sentence, shorten, significant
from hpcsift.report.model import Plot
from hpcsift.threads import figures
from hpcsift.threads.findings.naming import Naming
from hpcsift.threads.result import ThreadsResult
from hpcsift.threads.sentences.costs import MUCH_WAITING, WORTH_SAYING
from hpcsift.threads.sentences.phrases import place_of

_PATTERNS = {
    "alike": "Threads differ no more from each other than from their own reruns",
    "shifted": "Threads differ more from each other than from their own reruns",
    "tail": "A few threads differ more from the others than from their own reruns",
}
_COMPARISONS = {
    "samples": '"samples" compares the distributions',
    "weighted": '"weighted" weighs each sample by its size',
    "total": '"total" compares the sums',
    "change": '"change" compares a part of the run',
}
# From this correlation on, one counter explains about half of the other's variance.
_STRONG_CORRELATION = 0.7


def plots(result: ThreadsResult) -> list[Plot]:
    if result.threads.height == 1:
        return [_ecdfs(result), _totals(result)]

    found = [_ecdfs(result)]
    if result.time.elapsed_s is not None:
        found.append(_time(result))
    if result.clusters.height > 1 or result.threads["node"].n_unique() > 1:
        found.append(_map(result))
    found.insert(0 if _totals_decide(result) else len(found), _totals(result))
    found += [_evidence(result), _distances(result), _spreads(result), _quantiles(result)]
    correlated_pairs = result.correlations.filter(pl.col("first") < pl.col("second")).drop_nulls()
    if correlated_pairs.height:
        found.append(_correlations(result, correlated_pairs))
    return found


def _beyond_noise(result: ThreadsResult) -> pl.DataFrame:
    return result.evidence.filter(pl.col("distance") > pl.col("threshold"))


def _totals_decide(result: ThreadsResult) -> bool:
    """A gradient shows best in the totals. Short threads are compared by nothing else, and others may differ so."""
    views = set(_beyond_noise(result)["view"]) or set(result.evidence["view"])
    return result.gradient is not None or views == {"total"}


def _ecdfs(result: ThreadsResult) -> Plot:
    noun = result.noun
    samples = result.sample_kind
    if result.threads.height == 1:
        title = f"The distribution of the {noun}'s {samples}"
    elif result.clusters.height == 1:
        title = f"The distribution of the {noun}s' {samples}"
    elif result.gradient is None and not set(_beyond_noise(result)["view"]).isdisjoint(["samples", "weighted"]):
        title = f"The clusters differ in the distribution of their {samples}"
    else:
        title = f"The distribution of the {samples} in each cluster"

    sentences = [f"A curve gives the share of the {samples} that are at most this large."]
    if samples == "bursts":
        sentences.insert(0, "A burst is one stretch of computing between two calls of MPI or OpenMP.")
    if "weighted" in result.ecdfs["view"]:
        sentences.append("On the right they count by their size, which shows where the work is.")
    if result.clusters["size"][0] > 1:
        among = " of a cluster" if result.clusters.height > 1 else ""
        sentences.append(f"The line is the median {noun}{among}, and the shade spans the others.")
    height = 0.6 + 1.5 * result.ecdfs["counter"].n_unique()
    return Plot("ecdfs", title, " ".join(sentences), partial(figures.ecdfs, result=result), height)


def _time(result: ThreadsResult) -> Plot:
    time = result.time
    losses = {
        "serial work": (time.serial_share or 0.0, WORTH_SAYING),
        "imbalance": (time.imbalance_share or 0.0, WORTH_SAYING),
        "other waiting": (time.waiting_share or 0.0, MUCH_WAITING),
    }
    notable = [f"{percent(share)} to {loss}" for loss, (share, least) in losses.items() if share >= least]
    title = f"The run loses {listing(notable)}" if notable else "Little time is lost to imbalance or serial work"
    caption = "Where the elapsed time goes."
    if time.imbalance_share:
        caption += f" Imbalance is the time that the mean {result.noun} waits for the busiest, step by step."
    if time.waiting_share:
        caption += " Other waiting is start-up, communication and I/O."
    has_baseline = result.baseline is not None and bool(result.baseline.time.elapsed_s)
    draw = partial(figures.time_split, result=result)
    return Plot("time", title, caption, draw, 1.9 if has_baseline else 1.5, found_nothing=not (notable or has_baseline))


def _map(result: ThreadsResult) -> Plot:
    noun = result.noun
    node_count = result.threads["node"].n_unique()
    places = result.clusters["coincides_with"][1:].drop_nulls()
    if result.clusters.height == 1:
        title = f"None of the {node_count:,} nodes has a cluster of its own"
    elif len(places) and result.gradient is None:
        title = f"One cluster's {noun}s are exactly {place_of(Naming(noun, result.numbering), places[0])}"
    else:
        title = f"Where each cluster's {noun}s are"
    caption = f"A cell is a {noun}, in the colour of its cluster."
    if row_kind := figures.map_row_kind(result.threads):
        caption += f" A row is a {row_kind}."
    height = 1.3 + 0.22 * min(max(node_count, 2), 16)
    draw = partial(figures.placement, result=result)
    return Plot("map", title, caption, draw, height, found_nothing=result.clusters.height == 1)


def _totals(result: ThreadsResult) -> Plot:
    noun = result.noun
    counters = figures.totalled_counters(result)
    title = f"Each {noun}'s totals"
    caption = f"Each point is a {noun}, in the order of the input."
    if result.threads.height == 1:
        title = f"The {noun}'s totals"
        caption = "The sum of each counter over the run."
    elif result.gradient is not None:
        title = f"The totals differ gradually, over a factor of {significant(result.gradient.ratio, 2)}"
    elif result.clusters.height > 1 and "total" in _beyond_noise(result)["view"]:
        title = "The clusters differ in their totals"
    elif result.clusters.height > 1:
        title += f", in {result.clusters.height} clusters"
    draw = partial(figures.totals, result=result)
    return Plot("totals", title, caption, draw, 1.0 + 1.4 * len(counters))


def _evidence(result: ThreadsResult) -> Plot:
    noun = result.noun
    counters = [shorten(counter) for counter in _beyond_noise(result)["counter"].unique(maintain_order=True)]
    title = f"No two {noun}s differ by more than noise can explain"
    if counters:
        title = f"{sentence(noun)}s differ in {listing(counters, 3)} by more than noise can explain"
    drawn = figures.drawn_evidence(result)
    meanings = [meaning for view, meaning in _COMPARISONS.items() if view in drawn["view"]]
    caption = (
        f"A bar is the largest difference between two {noun}s, beyond the tolerance. Noise can explain it up to the "
        f"line. In the labels, {listing(meanings)}."
    )
    draw = partial(figures.evidence, result=result)
    return Plot("evidence", title, caption, draw, 1.0 + 0.22 * drawn.height, found_nothing=not counters)


def _distances(result: ThreadsResult) -> Plot:
    largest = significant(float(result.distances.max()), 2)
    title = f"The largest distance between two {result.noun}s is {largest}"
    caption = f"A cell is the distance between two {result.noun}s' distributions: 0 if equal, and 1 if wholly apart."
    if len(result.counters) > 1:
        caption += " It is that of the counter in which they differ most."
    if result.clusters.height > 1:
        caption += " White lines divide the clusters."
    if result.silhouette is not None:
        caption += f" Their silhouette is {significant(result.silhouette, 2)}, where 1 is a perfect separation."
    draw = partial(figures.distance_matrix, result=result)
    return Plot("distances", title, caption, draw, 3.9, found_nothing=result.clusters.height == 1)


def _spreads(result: ThreadsResult) -> Plot:
    threshold = result.threshold
    if threshold.pattern in _PATTERNS:
        title = _PATTERNS[threshold.pattern]
    elif threshold.value is not None:
        title = f"{sentence(result.noun)}s count as alike up to a distance of {significant(threshold.value, 2)}"
    else:
        title = "The distances of all pairs, sorted"
    caption = f"The distances between {result.noun}s, from the least to the largest."
    if result.spreads["kind"].n_unique() < result.spreads.height:
        caption += " On the right, a box holds the middle half of them, and its line spans all."
    was_asked_for = threshold.value is not None or set(result.spreads["kind"]) != {"within"}
    draw = partial(figures.spreads, result=result)
    return Plot("spreads", title, caption, draw, 3.0, found_nothing=result.clusters.height == 1 and not was_asked_for)


def _quantiles(result: ThreadsResult) -> Plot:
    noun = result.noun
    title = f"The least typical {noun} against the most typical"
    if result.clusters.height > 1:
        title = f"Each cluster's typical {noun} against that of cluster 0"
    caption = f"Each point is a percentile of the {result.sample_kind}. Equal distributions lie on the diagonal."
    rows = math.ceil(result.quantiles["counter"].n_unique() / 2)
    draw = partial(figures.quantiles, result=result)
    return Plot("quantiles", title, caption, draw, 0.4 + 2.1 * rows, found_nothing=result.clusters.height == 1)


def _correlations(result: ThreadsResult, pairs: pl.DataFrame) -> Plot:
    first, second, correlation = pairs.sort(pl.col("correlation").abs()).row(-1)
    is_strong = abs(correlation) >= _STRONG_CORRELATION
    title = "No two counters are strongly correlated"
    caption = f"Pearson's correlation of each two counters, over the {result.sample_kind}."
    if is_strong:
        title = f"{shorten(first)} and {shorten(second)} are correlated most, at {correlation:.2f}"
        caption += " Of two counters that agree closely, one is enough to measure."
    height = 1.9 + 0.3 * result.correlations["first"].n_unique()
    draw = partial(figures.correlations, result=result)
    return Plot("correlations", title, caption, draw, height, found_nothing=not is_strong)
