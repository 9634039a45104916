"""Among many tests some pass by chance. Benjamini and Hochberg's rule says which count."""

import numpy as np
from numpy.typing import ArrayLike


def largest_discovery(p_values: ArrayLike, risk: float) -> float:
    """The largest p value that counts, or 0. If nothing is real, the chance that any counts is `risk`."""
    ordered = np.sort(p_values)
    limits = risk * np.arange(1, len(ordered) + 1) / max(len(ordered), 1)
    return float(ordered[ordered <= limits].max(initial=0))
