"""Whether the bands of threads miss each other. It takes no pairs: only the highest band and the lowest matter."""

from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.compute.kernel import kernel, stand_in
from hpcsift.threads.rule.bands import NoiseBand

# A counter with no noise at all has a threshold of zero, by which nothing can be divided.
_LEAST_THRESHOLD = 1e-9


@dataclass(frozen=True)
class BandEnvelope:
    """For each cell, over some threads: the highest lower edge of a band, and the lowest upper edge."""

    floor: Floats
    ceiling: Floats

    def joined(self, other: "BandEnvelope") -> "BandEnvelope":
        """The envelope of the threads of both."""
        return BandEnvelope(np.maximum(self.floor, other.floor), np.minimum(self.ceiling, other.ceiling))

    @property
    def alike(self) -> bool:
        """Whether the bands of all threads overlap in every cell."""
        return bool((self.floor <= self.ceiling).all())


@dataclass(frozen=True)
class Gap:
    """In one view, the two threads whose bands are furthest apart, or overlap least."""

    band: NoiseBand
    cell: int
    upper_thread: int
    lower_thread: int
    distance: float  # beyond what the tolerance forgives
    threshold: float  # the two threads' half-widths together

    @property
    def strength(self) -> float:
        """The distance as a multiple of its threshold."""
        return self.distance / max(self.threshold, _LEAST_THRESHOLD)

    @property
    def significant(self) -> bool:
        return self.strength > 1


def envelope(bands: list[NoiseBand], members: Ints) -> BandEnvelope:
    """The envelope of some threads, with the cells of all views one after the other."""
    parts = [_view_envelope(band, members, 1.0) for band in bands]
    floor = np.concatenate([part.floor for part in parts])
    ceiling = np.concatenate([part.ceiling for part in parts])
    return BandEnvelope(floor, ceiling)


def widest_gap(band: NoiseBand, members: Ints, widening: float = 1.0) -> Gap:
    """The widest gap between two of `members`, with every band multiplied by `widening`."""
    return _gap(band, members, members, widening)


def widest_gap_between(band: NoiseBand, members: Ints, others: Ints) -> Gap:
    """The widest gap between one of `members` and one of `others`, whichever lies above."""
    members_above = _gap(band, members, others, 1.0)
    others_above = _gap(band, others, members, 1.0)
    return max(members_above, others_above, key=lambda gap: gap.distance - gap.threshold)


def _gap(band: NoiseBand, upper: Ints, lower: Ints, widening: float) -> Gap:
    """Where a thread of `upper` lies furthest above a thread of `lower`."""
    of_upper = _view_envelope(band, upper, widening)
    of_lower = of_upper if lower is upper else _view_envelope(band, lower, widening)
    cell = int(np.argmax(of_upper.floor - of_lower.ceiling))

    profile = band.profile
    half_width = band.half_width * widening
    heights = profile.table[:, cell]
    shifted_heights = profile.table[:, profile.shifted_cell[cell]]
    upper_thread = int(upper[np.argmax(heights[upper] - half_width[upper])])
    lower_thread = int(lower[np.argmin(shifted_heights[lower] + half_width[lower])])
    difference = float(heights[upper_thread]) - float(shifted_heights[lower_thread])
    distance = max(0.0, difference - profile.slack)
    threshold = float(half_width[upper_thread] + half_width[lower_thread])
    return Gap(band, cell, upper_thread, lower_thread, distance, threshold)


def _view_envelope(band: NoiseBand, members: Ints, widening: float) -> BandEnvelope:
    """The envelope in one view. Its ceiling is raised by what the tolerance forgives."""
    profile = band.profile
    floor, ceiling = _innermost_edges(profile.table, band.half_width * widening, members)
    return BandEnvelope(floor, ceiling[profile.shifted_cell] + profile.slack)


def _innermost_edges_in_numpy(table: Floats, half_widths: Floats, members: Ints) -> tuple[Floats, Floats]:
    heights = table[members]
    half_width = half_widths[members, None]
    floor = np.fmax.reduce(heights - half_width, initial=-np.inf, dtype=float)
    ceiling = np.fmin.reduce(heights + half_width, initial=np.inf, dtype=float)
    return floor, ceiling


@stand_in(_innermost_edges_in_numpy)
@kernel
def _innermost_edges(table: Floats, half_widths: Floats, members: Ints) -> tuple[Floats, Floats]:
    """For each cell, the highest lower edge and the lowest upper edge of the members' bands."""
    floor = np.full(table.shape[1], -np.inf)
    ceiling = np.full(table.shape[1], np.inf)
    for thread in members:
        heights = table[thread]
        half_width = half_widths[thread]
        for cell in range(len(heights)):
            floor[cell] = max(floor[cell], heights[cell] - half_width)
            ceiling[cell] = min(ceiling[cell], heights[cell] + half_width)
    return floor, ceiling
