"""Empirical mode decomposition (Huang et al. 1998) and its ensemble form (Wu and Huang 2009)."""

from dataclasses import dataclass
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
MAX_SIFTS = 1000
MAX_MEMBERS = 10_000
# Memory as measured, for each sample of a decomposition with its spectra.
SAMPLE_BYTES = 500
# And for each sample of the modes of a pair of members.
_PAIR_BYTES = 450
# Beside the pairs at work stand the sum, the pair that is being added to it, and those that wait.
_PAIRS_PER_WORKER = 3
# What is left below this share of the largest value is rounding error, which has extrema of its own.
_ROUNDING_SHARE = 1e-12


@dataclass(frozen=True)
class _Sifting:
    """When a mode is done, and when the decomposition is."""

    sifts: int
    sd: float | None
    max_modes: int


def emd(x: ArrayLike, sifts: int = 10, max_modes: int | None = None, *, sd: float | None = None) -> Floats:
    """Decompose a signal into its intrinsic mode functions, by empirical mode decomposition.

    Args:
        x: The signal, evenly sampled.
        sifts: How often each mode is sifted.
        max_modes: Stop after this many modes. By default, when the residual no longer oscillates.
        sd: In place of `sifts`, sift each mode until the sum of the squared changes is below this share of its sum of
            squares, such as 0.2.

    Returns:
        The modes as rows, the fastest first, and the residual last. The rows sum to the signal.
    """
    _check_options(sifts, max_modes, sd)
    signal = _checked_signal(x)
    if max_modes is None:
        # Each mode has about half the extrema of the one before.
        max_modes = len(signal).bit_length() + 2
    return _modes_and_residual(signal, _Sifting(sifts, sd, max_modes))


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
    """Decompose a signal as `emd` does, averaged over an ensemble of copies with white noise added.

    Args:
        x: The signal, evenly sampled.
        members: The number of copies. They come in pairs with opposite noise, which cancels in the sum of the rows, so
            an odd number is rounded up.
        seed: The seed of the noise.
        noise: The standard deviation of the noise, as a share of the signal's.
        sifts: How often each mode is sifted.
        max_modes: Stop after this many modes. By default, one less than the base-2 logarithm of the signal's length.
        sd: In place of `sifts`, sift each mode until the sum of the squared changes is below this share of its sum of
            squares, such as 0.2.
        workers: A number of threads, or a Dask client. By default, the cores that this process may use.

    Returns:
        The mean modes as rows, the fastest first, and the residual last. The rows sum to the signal.
    """
    _check_options(sifts, max_modes, sd)
    signal = _checked_signal(x)
    check_range("--members", members, 1, MAX_MEMBERS)
    check_range("noise", noise, 0, 100)
    if max_modes is None:
        max_modes = max(1, len(signal).bit_length() - 2)
    bytes_per_worker = _PAIRS_PER_WORKER * _PAIR_BYTES * len(signal)
    memory.check(bytes_per_worker, f"{len(signal):,} samples in an ensemble", remedy="Use --start and --end")
    workers = memory.fitting(workers, bytes_per_worker)

    # Rounding gives even a constant signal a standard deviation.
    noise_sd = noise * signal.std() if np.ptp(signal) > 0 else 0.0
    decompose_pair = partial(_decompose_pair, signal, noise_sd, seed, _Sifting(sifts, sd, max_modes))
    pairs = (members + 1) // 2
    rows = np.zeros((max_modes + 1, len(signal)))
    most_modes = 0
    for pair in pool.each(decompose_pair, range(pairs), workers, "Sifting the ensemble"):
        for member in pair:
            modes = member[:-1]
            rows[: len(modes)] += modes
            most_modes = max(most_modes, len(modes))
    rows /= 2 * pairs
    rows[most_modes] = signal - rows[:most_modes].sum(axis=0)
    return rows[: most_modes + 1]


def _decompose_pair(signal: Floats, noise_sd: float, seed: int, sifting: _Sifting, number: int) -> list[Floats]:
    noise = noise_sd * generator(seed, number).standard_normal(len(signal))
    return [_modes_and_residual(signal + noise, sifting), _modes_and_residual(signal - noise, sifting)]


def _modes_and_residual(signal: Floats, sifting: _Sifting) -> Floats:
    # Sifting around zero keeps the digits that a large offset would take.
    offset = (signal.max() + signal.min()) / 2
    residual = signal - offset
    rows = np.empty((sifting.max_modes + 1, len(signal)))
    rounding = _ROUNDING_SHARE * float(np.abs(signal).max())
    if sifting.sd is None:
        modes = decompose(residual, rows[:-1], sifting.sifts, 0.0, rounding)
    else:
        modes = decompose(residual, rows[:-1], MAX_SIFTS, float(sifting.sd), rounding)
    rows[modes] = residual + offset
    return rows[: modes + 1]


def check_sifting(sifts: int, sd: float | None) -> None:
    check_range("--sifts", sifts, 1, MAX_SIFTS)
    if sd is not None:
        check_range("--sd", sd, 1e-9, 1)


def _check_options(sifts: int, max_modes: int | None, sd: float | None) -> None:
    check_sifting(sifts, sd)
    if max_modes is not None:
        check_range("max_modes", max_modes, 1, 64)


def _checked_signal(values: ArrayLike) -> Floats:
    try:
        signal = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the signal is not an array of numbers ({error}).") from error
    if signal.ndim != 1 or not 0 < len(signal) <= MAX_SAMPLES:
        raise InputError(f"the signal has the shape {signal.shape}. Give one row of 1 to {MAX_SAMPLES:,} samples.")
    is_finite = np.isfinite(signal)
    if not is_finite.all():
        raise InputError(f"sample {np.argmin(is_finite)} of the signal is not a finite number.")
    return signal
