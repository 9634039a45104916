"""Working on many candidates as one array, since a call of numpy for each would take longer than the work."""

from collections.abc import Iterator, Sequence

import numpy as np

from hpcsift.core.arrays import Floats, Ints

# The standard deviation of a normal distribution, in units of its median absolute deviation (MAD).
MAD_TO_SIGMA = 1.483
# 16 MiB of times, which bounds the temporary arrays.
_BLOCK_CELLS = 2**21


def blocks(times: Sequence[Floats]) -> Iterator[tuple[list[int], Floats]]:
    """Candidates of one shape: their positions in `times`, and a copy of their times as [candidate, rank, round]."""
    by_shape: dict[tuple[int, ...], list[int]] = {}
    for position, candidate_times in enumerate(times):
        by_shape.setdefault(candidate_times.shape, []).append(position)
    for (ranks, rounds), positions in by_shape.items():
        candidates_per_block = max(1, _BLOCK_CELLS // (ranks * rounds))
        for first in range(0, len(positions), candidates_per_block):
            members = positions[first : first + candidates_per_block]
            yield members, np.stack([times[position] for position in members])


def quantile(ordered: Floats, sizes: Ints, share: float) -> Floats:
    """Numpy's default quantile along the last axis, for rows that are sorted and hold `sizes` numbers before NaN."""
    place = share * (sizes - 1)
    below = _value_at(ordered, np.floor(place))
    above = _value_at(ordered, np.ceil(place))
    interpolated: Floats = below + (above - below) * (place % 1)
    return interpolated


def _value_at(rows: Floats, places: Floats) -> Floats:
    indices = places.astype(int)[..., None]
    return np.take_along_axis(rows, indices, axis=-1)[..., 0]


def median_and_mad(ordered: Floats, sizes: Ints) -> tuple[Floats, Floats]:
    """Each row's median and median absolute deviation, for rows as `quantile` takes them."""
    medians = quantile(ordered, sizes, 0.5)
    deviations = np.sort(np.abs(ordered - medians[..., None]))
    return medians, quantile(deviations, sizes, 0.5)
