"""Empirical mode decomposition (Huang et al. 1998) and its ensemble form (Wu and Huang 2009)."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from hpcsift.core.arrays import Floats
from hpcsift.core.compute import memory
from hpcsift.core.compute import workers as pool
from hpcsift.core.compute.seeds import generator
from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import InputError, check_range
from hpcsift.power.rhythm.sifting import decompose

# The modes of this many samples take 700 MB.
MAX_SAMPLES = 2**22
MAX_SIFTS, MAX_MEMBERS = 1000, 10_000
# Of the largest value: what is left below this is rounding error, which has extrema of its own.
_ROUNDING = 1e-12
# For each sample, as measured: a decomposition with its spectra, and the modes of a pair of members.
SAMPLE_BYTES, _PAIR_BYTES = 500, 450


def emd(x: ArrayLike, sifts: int = 10, max_modes: int | None = None, *, sd: float | None = None) -> Floats:
    """The modes of an evenly sampled signal as rows, the fastest first, and the residual last.

    Each mode is sifted `sifts` times. With `sd` it is sifted instead until the sum of the squared changes is below
    that share of its sum of squares.
    """
    signal = _checked(x, sifts, max_modes, sd)
    # Each mode has about half the extrema of the one before.
    return _rows(signal, max_modes or len(signal).bit_length() + 2, sifts, sd)


def eemd(
    x: ArrayLike,
    members: int = 100,
    seed: int = 0,
    *,
    noise: float = 0.2,
    sifts: int = 10,
    max_modes: int | None = None,
    sd: float | None = None,
    workers: Workers = None,
) -> Floats:
    """As `emd`, averaged over copies with white noise of `noise` standard deviations added.

    Members come in pairs with opposite noise, which cancels in the sum of the rows, so an odd number is rounded up.
    """
    signal = _checked(x, sifts, max_modes, sd)
    check_range("--members", members, 1, MAX_MEMBERS)
    check_range("noise", noise, 0, 100)
    most = max_modes or max(1, len(signal).bit_length() - 2)
    pairs, spread = (members + 1) // 2, noise * signal.std() * (np.ptp(signal) > 0)
    # Beside the pairs at work stand the sum, the pair that is being added to it, and two that wait.
    memory.check(
        3 * _PAIR_BYTES * len(signal), f"{len(signal):,} samples in an ensemble", remedy="Use --start and --end"
    )
    workers = memory.fitting(workers, 3 * _PAIR_BYTES * len(signal))
    pair = partial(_pair, signal, spread, seed, most, sifts, sd)
    total, used = np.zeros((most + 1, len(signal))), 0
    for both in pool.each(pair, range(pairs), workers, "Sifting the ensemble"):
        for rows in both:
            total[: len(rows) - 1] += rows[:-1]
            used = max(used, len(rows) - 1)
    total /= 2 * pairs
    total[used] = signal - total[:used].sum(axis=0)
    return total[: used + 1]


def _pair(
    signal: Floats, spread: float, seed: int, most: int, sifts: int, sd: float | None, number: int
) -> list[Floats]:
    added = spread * generator(seed, number).standard_normal(len(signal))
    return [_rows(signal + sign * added, most, sifts, sd) for sign in (1, -1)]


def _rows(signal: Floats, most: int, sifts: int, sd: float | None) -> Floats:
    # Sifting around zero keeps the digits that a large offset would take.
    level = (signal.max() + signal.min()) / 2
    rows, residual = np.empty((most + 1, len(signal))), signal - level
    flat = _ROUNDING * float(np.abs(signal).max())
    found = decompose(residual, rows[:most], MAX_SIFTS if sd else sifts, float(sd or 0), flat)
    rows[found] = residual + level
    return rows[: found + 1]


def check_sifting(sifts: int, sd: float | None) -> None:
    check_range("--sifts", sifts, 1, MAX_SIFTS)
    check_range("--sd", 1 if sd is None else sd, 1e-9, 1)


def _checked(x: ArrayLike, sifts: int, max_modes: int | None, sd: float | None) -> Floats:
    check_sifting(sifts, sd)
    check_range("max_modes", 1 if max_modes is None else max_modes, 1, 64)
    try:
        signal = np.asarray(x, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the signal is not an array of numbers ({error}).") from error
    if signal.ndim != 1 or not 0 < len(signal) <= MAX_SAMPLES:
        raise InputError(f"the signal has the shape {signal.shape}. Give one row of 1 to {MAX_SAMPLES:,} samples.")
    if not np.isfinite(signal).all():
        raise InputError(f"sample {np.argmin(np.isfinite(signal))} of the signal is not a finite number.")
    return signal
