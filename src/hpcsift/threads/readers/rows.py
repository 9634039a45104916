"""From a frame with a row for each sample, or for each sample and counter, to a Run."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from hpcsift.core.arrays import Floats
from hpcsift.core.errors import InputError, Notice
from hpcsift.core.tables.table import LINE
from hpcsift.threads.measurements import MAX_COUNTERS, MAX_THREADS, Run, offsets_of

# Far above any count, and low enough that sums of squares and of ratios stay finite.
LARGEST = 1e30
# Anything less counts as nothing, since a ratio to it could overflow.
_SMALLEST = 1e-100


def check_values(origin: str, frame: pl.DataFrame, names: Iterable[str], place: str = "line") -> None:
    for name in names:
        if (absurd := (frame[name].abs() > LARGEST).arg_true()).len():
            message = f"{frame[name][absurd[0]]:g} is too large to be a count. Mend or remove it."
            raise InputError(message, f"{origin}, {place} {frame[LINE][absurd[0]]}")


def flushed(values: Floats) -> Floats:
    values[np.abs(values) < _SMALLEST] = 0
    return values


def widened(origin: str, frame: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, str]]:
    """Rows of thread, sample, counter and value as a column for each counter, and each column's counter."""
    counters = frame["counter"].unique(maintain_order=True).to_list()
    if len(counters) > MAX_COUNTERS:
        raise InputError(f"has {len(counters):,} counters. The limit is {MAX_COUNTERS}.", origin)
    names = {str(index): name for index, name in enumerate(counters)}
    frame = frame.with_columns(pl.col("counter").replace_strict(counters, list(names)))
    keys = [name for name in ("thread", "node", "sample") if name in frame.columns]
    return frame.pivot("counter", index=keys, values="value", maintain_order=True), names


def run_from_rows(origin: str, frame: pl.DataFrame, names: dict[str, str], notices: Sequence[Notice]) -> Run:
    """Threads whose names are numbers, or all end in one, are put in the order of those."""
    threads = frame["thread"].unique(maintain_order=True)
    if len(threads) > MAX_THREADS:
        raise InputError(f"has {len(threads):,} threads. The limit is {MAX_THREADS:,}.", origin)
    numbers = threads.str.extract(r"(?:^|\D)([0-9]{1,18})$").cast(pl.Int64)
    if threads.str.contains(r"^[0-9]{1,18}(\.[0-9]{1,18})*$").all():
        threads = threads.gather(threads.str.split(".").cast(pl.List(pl.Int64)).arg_sort())
    elif not numbers.null_count() and numbers.is_unique().all():
        threads = threads.gather(numbers.arg_sort())
    owner = frame["thread"].cast(pl.Enum(threads)).to_physical().to_numpy()
    order = np.argsort(owner, kind="stable")
    offsets = offsets_of(np.bincount(owner))
    return Run(
        origin=origin,
        threads=threads.to_list(),
        offsets=offsets,
        counters={title: flushed(frame[name].to_numpy()[order]) for name, title in names.items()},
        nodes=frame["node"].fill_null("").gather(order[offsets[:-1]]).to_list() if "node" in frame.columns else None,
        notices=notices,
    )
