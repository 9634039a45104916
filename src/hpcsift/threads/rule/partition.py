"""The fewest groups within which no two threads differ, in time that grows with the threads and not with their pairs.

A group that holds a difference is cut where that difference is plainest. Groups that can be one are joined again, and
each thread then moves to the group that it is nearest to in all views together, which mends a noisy cut.
"""

import heapq
import itertools
from typing import NamedTuple

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.threads.rule.bands import NoiseBand
from hpcsift.threads.rule.evidence import Evidence
from hpcsift.threads.rule.gaps import Gap, envelope, widest_gap

# More clusters than this are no longer an answer that anybody can act on.
MAX_CLUSTERS = 128
# Joining, moving and cutting again need not settle, so they stop after this many rounds.
_MOST_ROUNDS = 4
# Neighbouring cells agree closely, so this many of a view give a thread's coordinates.
_MOST_COORDINATES = 48
# In an ECDF or a log total, less than this is no noise worth weighing by.
_LEAST_SPREAD = 0.003


class _Candidate(NamedTuple):
    """A group in a heap that has the strongest gap first. No two groups have the same first thread."""

    priority: float
    first_thread: int
    members: Ints
    gap: Gap


def partition(evidence: Evidence) -> Ints:
    """Each thread's cluster by the default rule. Cluster 0 is the largest."""
    labels = np.zeros(evidence.thread_count, np.int64)
    if not evidence.differs:
        return labels
    groups = _split(evidence.bands, [np.arange(evidence.thread_count)])
    groups = _refine(evidence.bands, groups)
    for label, members in enumerate(groups):
        labels[members] = label
    return by_size(labels)


def by_size(labels: Ints) -> Ints:
    """The same partition, with cluster 0 the largest. Of two of one size, the one with the earlier thread is first."""
    _, first_threads, clusters, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    largest_first = np.lexsort((first_threads, -sizes))
    new_label = np.argsort(largest_first)
    return new_label[clusters]


def _refine(bands: list[NoiseBand], groups: list[Ints]) -> list[Ints]:
    """Join the groups, move threads to the nearest and cut again, until no thread moves."""
    for _ in range(_MOST_ROUNDS):
        points = _coordinates(bands, groups)
        groups = _join(bands, groups, points)
        moved = _move_to_nearest(groups, points)
        if len(moved) == len(groups) and all(map(np.array_equal, moved, groups)):
            return groups
        groups = _split(bands, moved)
    return _join(bands, groups, _coordinates(bands, groups))


def _split(bands: list[NoiseBand], groups: list[Ints]) -> list[Ints]:
    """Cut the group with the strongest gap in two, until no group holds a difference."""
    heap: list[_Candidate] = []
    for members in groups:
        heapq.heappush(heap, _candidate(bands, members))
    while heap[0].gap.significant and len(heap) < MAX_CLUSTERS:
        strongest = heapq.heappop(heap)
        for half in _bisect(strongest.members, strongest.gap):
            heapq.heappush(heap, _candidate(bands, half))
    return [candidate.members for candidate in heap]


def _candidate(bands: list[NoiseBand], members: Ints) -> _Candidate:
    gaps = [widest_gap(band, members) for band in bands]
    strongest = max(gaps, key=lambda gap: gap.strength)
    return _Candidate(-strongest.strength, int(members[0]), members, strongest)


def _bisect(members: Ints, gap: Gap) -> tuple[Ints, Ints]:
    """Of the cuts between the two threads that differ, make the one with the least variance within its halves."""
    profile = gap.band.profile
    heights = profile.table[members, gap.cell].astype(float)
    scores = heights + profile.table[members, profile.shifted_cell[gap.cell]]
    order = np.argsort(scores, kind="stable")
    ranked = members[order]
    centred_scores = scores[order] - scores.mean()

    weights = 1 / np.maximum(gap.band.half_width[ranked], _LEAST_SPREAD) ** 2
    running_weight = np.cumsum(weights)
    running_sum = np.cumsum(weights * centred_scores)
    first, last = np.flatnonzero((ranked == gap.lower_thread) | (ranked == gap.upper_thread))
    left_weight = running_weight[first:last]
    left_sum = running_sum[first:last]
    right_weight = np.maximum(running_weight[-1] - left_weight, 1e-300)
    right_sum = running_sum[-1] - left_sum
    # The variance within the halves is least where the variance between them is greatest.
    between_halves = left_sum**2 / left_weight + right_sum**2 / right_weight
    cut = first + int(np.argmax(between_halves)) + 1
    return np.sort(ranked[:cut]), np.sort(ranked[cut:])


def _coordinates(bands: list[NoiseBand], groups: list[Ints]) -> Floats:
    """A point for each thread. Every view has the same spread within groups, so those that separate them weigh most."""
    parts = []
    for band in bands:
        table = band.profile.table
        varying = np.flatnonzero(np.ptp(table, axis=0) > _LEAST_SPREAD)
        stride = 1 + len(varying) // _MOST_COORDINATES
        part = table[:, varying[::stride]]
        part = (part - part.mean(axis=0)).astype(np.float32)
        sum_of_squares = sum(len(members) * float(part[members].var(axis=0).sum()) for members in groups)
        within_groups = sum_of_squares / len(part)
        # A cut along this view has narrowed its spread, so the noise that the bands know of counts too.
        noise_per_cell = (np.median(band.profile.error) / 2) ** 2 + _LEAST_SPREAD**2
        noise = noise_per_cell * max(1, part.shape[1] / 4)
        spread = np.sqrt(max(within_groups, noise))
        parts.append(part / np.float32(spread))
    return np.hstack(parts)


def _centres(groups: list[Ints], points: Floats) -> Floats:
    return np.array([points[members].mean(axis=0) for members in groups])


def _join(bands: list[NoiseBand], groups: list[Ints], points: Floats) -> list[Ints]:
    """Join groups whose threads are all alike, the nearest first."""
    centres = _centres(groups, points)

    def squared_distance(pair: tuple[int, int]) -> float:
        return float(np.sum((centres[pair[0]] - centres[pair[1]]) ** 2))

    members = dict(enumerate(groups))
    envelopes = [envelope(bands, group) for group in groups]
    joined_into = np.arange(len(groups))
    pairs = itertools.combinations(range(len(groups)), 2)
    for first, second in sorted(pairs, key=squared_distance):
        kept = joined_into[first]
        dropped = joined_into[second]
        if kept == dropped:
            continue
        together = envelopes[kept].joined(envelopes[dropped])
        if together.alike:
            members[kept] = np.sort(np.concatenate([members[kept], members.pop(dropped)]))
            envelopes[kept] = together
            joined_into[joined_into == dropped] = kept
    return list(members.values())


def _move_to_nearest(groups: list[Ints], points: Floats) -> list[Ints]:
    """Regroup the threads around the groups' centres. A group that loses all its threads is dropped."""
    centres = _centres(groups, points)
    # This is the squared distance less the point's own squared length, which is the same for every centre.
    remoteness = (centres**2).sum(axis=1) - 2 * points @ centres.T
    nearest = np.argmin(remoteness, axis=1)
    return [np.flatnonzero(nearest == group) for group in np.unique(nearest)]
