"""The fewest groups within which no two threads differ, in time that grows with the threads and not with their pairs.

A group that holds a difference is cut where that difference is plainest. Groups that can be one are joined again, and
each thread then moves to the group that it is nearest to in all views together, which mends a noisy cut.
"""

import heapq
import itertools

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.threads.rule.contrast import Gap, envelope, widest_gap
from hpcsift.threads.rule.noise import Banded

# More groups than this are no longer an answer that anybody can act on.
MAX_GROUPS = 128
_ROUNDS = 4
_CELLS_COMPARED = 48
# In an ECDF or a log total, less than this is no noise worth weighing by.
_LEAST_SPREAD = 0.003


def partition(views: list[Banded]) -> Ints:
    """Each thread's cluster."""
    groups = _split(views, [np.arange(len(views[0].band))])
    for _ in range(_ROUNDS if len(groups) > 1 else 0):
        points = _points(views, groups)
        groups = _join(views, groups, points)
        moved = _regroup(groups, points)
        if len(moved) == len(groups) and all(map(np.array_equal, moved, groups)):
            break
        groups = _split(views, moved)
    else:
        groups = _join(views, groups, _points(views, groups)) if len(groups) > 1 else groups
    labels = np.empty(len(views[0].band), np.int64)
    for label, group in enumerate(groups):
        labels[group] = label
    return labels


def by_size(labels: Ints) -> Ints:
    """The same partition, with cluster 0 the largest. Of two of one size, the one with the earlier thread is first."""
    _, first, inverse, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((first, -sizes)))[inverse]


def _split(views: list[Banded], groups: list[Ints]) -> list[Ints]:
    queue: list[tuple[float, int, Ints, Gap]] = []

    def examine(group: Ints) -> None:
        gap = max((widest_gap(view, group) for view in views), key=lambda gap: gap.strength)
        heapq.heappush(queue, (-gap.strength, int(group[0]), group, gap))

    for group in groups:
        examine(group)
    while queue[0][3].strength > 1 and len(queue) < MAX_GROUPS:
        _, _, group, gap = heapq.heappop(queue)
        for half in _bisect(group, gap):
            examine(half)
    return [group for _, _, group, _ in queue]


def _bisect(group: Ints, gap: Gap) -> tuple[Ints, Ints]:
    """Of the cuts between the two threads that differ, the one with the least spread within its halves."""
    profile = gap.view.profile
    score = profile.table[group, gap.cell].astype(float) + profile.table[group, profile.ahead[gap.cell]]
    order = np.argsort(score, kind="stable")
    ranked, score = group[order], score[order] - score.mean()
    weight = 1 / np.maximum(gap.view.band[ranked], _LEAST_SPREAD) ** 2
    mass, moment = np.cumsum(weight), np.cumsum(weight * score)
    first, stop = sorted(int(np.flatnonzero(ranked == thread)[0]) for thread in (gap.low, gap.high))
    left, rest = slice(first, stop), np.maximum(mass[-1] - mass[first:stop], 1e-300)
    explained = moment[left] ** 2 / mass[left] + (moment[-1] - moment[left]) ** 2 / rest
    cut = first + int(np.argmax(explained)) + 1
    return np.sort(ranked[:cut]), np.sort(ranked[cut:])


def _points(views: list[Banded], groups: list[Ints]) -> Floats:
    """Coordinates in which every view has the same spread within groups, so those that separate them weigh most."""
    parts = []
    for view in views:
        table = view.profile.table
        varying = np.flatnonzero(np.ptp(table, axis=0) > _LEAST_SPREAD)
        part = table[:, varying[:: 1 + len(varying) // _CELLS_COMPARED]]
        part = (part - part.mean(axis=0)).astype(np.float32)
        within = sum(len(group) * float(part[group].var(axis=0).sum()) for group in groups) / len(part)
        # A cut along this view has narrowed its spread, so the noise that the bands know of counts too.
        least = (np.median(view.profile.error) / 2) ** 2 + _LEAST_SPREAD**2
        parts.append(part / np.float32(np.sqrt(max(within, least * max(1, part.shape[1] / 4)))))
    return np.hstack(parts)


def _centres(groups: list[Ints], points: Floats) -> Floats:
    return np.array([points[group].mean(axis=0) for group in groups])


def _join(views: list[Banded], groups: list[Ints], points: Floats) -> list[Ints]:
    """Join groups whose threads are all alike, the nearest first."""
    centres = _centres(groups, points)
    joined = {index: (group, envelope(views, group)) for index, group in enumerate(groups)}
    home = np.arange(len(groups))
    pairs = itertools.combinations(range(len(groups)), 2)
    for a, b in sorted(pairs, key=lambda pair: float(np.sum((centres[pair[0]] - centres[pair[1]]) ** 2))):
        keep, drop = home[a], home[b]
        if keep != drop and (both := joined[keep][1] | joined[drop][1]).alike:
            joined[keep] = np.sort(np.concatenate([joined[keep][0], joined.pop(drop)[0]])), both
            home[home == drop] = keep
    return [group for group, _ in joined.values()]


def _regroup(groups: list[Ints], points: Floats) -> list[Ints]:
    centres = _centres(groups, points)
    nearest = np.argmin((centres**2).sum(axis=1) - 2 * points @ centres.T, axis=1)
    return [members for index in range(len(groups)) if len(members := np.flatnonzero(nearest == index))]
