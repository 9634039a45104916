"""Samples that are already in memory."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hpcsift.core.arrays import Floats
from hpcsift.core.errors import InputError
from hpcsift.threads.measurements import MAX_THREADS, Run, offsets_of
from hpcsift.threads.readers.rows import LARGEST, flushed

_SHAPES = "Give an array for each thread, or a mapping from each counter's name to such arrays."


def from_arrays(source: Any) -> Run:
    """Takes (threads, samples) in any nesting; a mapping of those by counter; or a mapping of arrays by thread."""
    try:
        by_counter = isinstance(source, Mapping) and all(np.ndim(next(iter(rows), 0)) for rows in source.values())
        threads = [str(name) for name in source] if isinstance(source, Mapping) and not by_counter else None
        groups = source if by_counter else {"value": source.values() if threads else source}
        counters = {str(name): [np.asarray(row, dtype=float) for row in rows] for name, rows in groups.items()}
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot read a {type(source).__name__} as samples. {_SHAPES}") from error
    sizes = {len(rows) for rows in counters.values()}
    if len(sizes) != 1 or not min(sizes) or any(row.ndim != 1 for rows in counters.values() for row in rows):
        raise InputError(f"the samples are not one 1-D array for each thread and counter. {_SHAPES}")
    if min(sizes) > MAX_THREADS:
        raise InputError(f"there are {min(sizes):,} threads. The limit is {MAX_THREADS:,}.")
    counts = np.max([[len(row) for row in rows] for rows in counters.values()], axis=0)
    return Run(
        origin="the arrays",
        threads=threads or [str(index) for index in range(len(counts))],
        offsets=offsets_of(counts),
        counters={name: _joined(name, rows, counts.tolist()) for name, rows in counters.items()},
    )


def _joined(name: str, rows: list[Floats], counts: list[int]) -> Floats:
    pairs = zip(rows, counts, strict=True)
    values = np.concatenate([row if len(row) == n else np.append(row, [np.nan] * (n - len(row))) for row, n in pairs])
    if (np.abs(values) > LARGEST).any():
        raise InputError(
            f"{name} holds an infinite value, or one too large to be a count. Use NaN for one that is missing."
        )
    return flushed(values)
