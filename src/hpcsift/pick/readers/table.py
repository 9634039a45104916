"""A table with a row for each measurement, or with a column for each candidate."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from hpcsift.core.errors import Notice
from hpcsift.core.tables.columns import Column
from hpcsift.core.tables.sources import open_table
from hpcsift.core.tables.table import LINE, Kind, Table
from hpcsift.core.units import seconds_per
from hpcsift.core.words import listing, plural
from hpcsift.pick.measurements import MAX_CANDIDATES, MAX_CELLS
from hpcsift.pick.readers.annotations import is_identifier, is_outcome, is_rate, says_failed
from hpcsift.pick.readers.durations import mark_durations
from hpcsift.pick.readers.series import Request, Series, Sheet, is_size

ROLES = ("candidate", "time", "rank", "iteration", "sequence")
_CANDIDATE = (
    "candidate implementation impl variant algorithm algo method kernel configuration config version command name "
    "library solver scheme strategy label function benchmark"
)
_TIME = (
    "elapsed elapsed_time duration runtime wall_time walltime wall real_time exec_time execution_time latency time "
    "timing total_time seconds secs ms us ns t"
)
_RANK = "rank mpi_rank rank_id process proc pe"
_ITERATION = "iteration iter round repetition rep repeat trial run sample step i index idx unnamed0"
_SEQUENCE = "sequence seq order"
_UNIT = "unit units timeunit"
# Columns that say what the job was. Rows that differ in one of them never compete.
_PROBLEM = (
    "threads nthreads nodes nnodes ranks nranks nprocs procs np processes problem case input dataset matrix mesh grid "
    "workload benchmark test group"
)
# A column with more values than this is a measurement or an identifier, and no condition of the experiment.
_MOST_CONDITIONS = 32
# Columns with no unit that differ by more than this factor hold different quantities.
_MOST_APART = 1e4


def read(path: Path, request: Request) -> Sheet:
    return from_table(open_table(path, request.hints), request)


def from_table(table: Table, request: Request) -> Sheet:
    table.check_roles(ROLES)
    mark_durations(table, table.find("time", _TIME))
    order = {"rank": _RANK, "iteration": _ITERATION, "sequence": _SEQUENCE}
    roles = {role: column for role, synonyms in order.items() if (column := table.find(role, synonyms))}
    chosen = [c for name in (*request.candidate, *request.group_by) for c in table.columns if c.is_called(name)]
    roles = {role: column for role, column in roles.items() if column not in chosen}
    candidate = table.find("candidate", _CANDIDATE)
    time = table.find("time", _TIME)
    notes = [c for c in table.columns if _is_note(c) and c not in (candidate, time, *chosen)]
    words = [c for c in table.columns if not c.numeric and c.title and c not in (*roles.values(), *notes)]
    if candidate is None and time is not None and len(words) == 1 and not request.candidate:
        candidate = words[0]
    problem = [c for c in table.columns if (is_size(c.label) or c.key in _PROBLEM.split()) and c not in roles.values()]
    labels = list(dict.fromkeys(column for column in (candidate, *chosen, *problem) if column and column != time))
    others = [c for c in table.columns if c.title and c not in (*labels, *roles.values(), *notes)]
    numbers = [c for c in others if c.numeric and (c == time or not (is_identifier(c) or c.key in _ITERATION.split()))]
    named = bool(candidate or request.candidate)
    if time is None and not named:
        return _wide(table, roles, labels, numbers, notes)
    if time and not named and "time" not in table.hints.columns and (spare := [c for c in numbers if c != time]):
        raise table.error(
            f"no column names the candidates (found: {table.titles()}). Use --candidate '{spare[0].title}' if it "
            f"tells them apart, or --column 'time={time.title}' if the file is of one."
        )
    repeats = [time] if time else _times_among(table, numbers)
    times = {f"time{column.index}": column for column in repeats}
    frame = _rows(table, roles, labels, times, [c for c in others if c not in repeats], notes)
    frame = pl.concat(frame.with_columns(time=pl.col(name)).drop(*times) for name in times)
    frame = table.complete(frame.with_columns(time=pl.when("failed").then(0.0).otherwise("time")), ["time"])
    series = _series(table, frame, labels, {})
    return Sheet(table.origin, series, [candidate.title] if candidate else [], table.notices, files_compete=False)


def _is_note(column: Column) -> bool:
    return is_outcome(column) or column.key in _UNIT.split()


def _times_among(table: Table, numbers: list[Column]) -> list[Column]:
    """The one column that can be the time, or those that are numbered repeats, as run1 and run2."""
    timed = [c for c in numbers if _seconds_per_unit(c) and not is_rate(c)] or numbers
    stems = {re.sub(r"\d+$", "", column.key) for column in timed}
    if len(timed) == 1 or (len(stems) == 1 and stems <= {*_ITERATION.split(), "time", "t"}):
        return timed
    return [table.require("time", _TIME)]


def _wide(
    table: Table, roles: dict[str, Column], labels: list[Column], numbers: list[Column], notes: list[Column]
) -> Sheet:
    if len(numbers) < 2 or any(_is_other_quantity(column) for column in numbers):
        raise table.error(
            f"no column holds the time (found: {table.titles()}). Name one with --column time=NAME, "
            "or give a column of times for each candidate."
        )
    frame = _rows(table, roles, labels, {f"time{column.index}": column for column in numbers}, [], notes)
    if (failed := frame.filter("failed")).height:
        table.warn("failed", f"left out {plural(failed.height, 'row')} marked as failed", failed[LINE][0])
        frame = frame.filter(~pl.col("failed"))
    levels = np.array([frame[f"time{column.index}"].median() for column in numbers], float)
    if not any(column.unit for column in numbers) and np.fmax.reduce(levels) > _MOST_APART * np.fmin.reduce(levels):
        raise table.error(
            f"the columns ({table.titles()}) are too unlike to be the times of rivals. Name the time with "
            "--column time=NAME, or give each its unit with --unit."
        )
    distinct = len({column.label for column in numbers}) == len(numbers)
    series = []
    for column in numbers:
        own = frame.rename({f"time{column.index}": "time"}).drop_nulls("time")
        named = {"column": column.label if distinct else table.named(column.title).title}
        series += _series(table, own, labels, named) if own.height else []
    if not series:
        raise table.error("the table holds no times.")
    return Sheet(table.origin, series, ["column"], table.notices, files_compete=False)


def _is_other_quantity(column: Column) -> bool:
    return column.unit is not None and not _seconds_per_unit(column)


def _seconds_per_unit(column: Column) -> float | None:
    return seconds_per(column.unit or "")


def _rows(
    table: Table,
    roles: dict[str, Column],
    labels: list[Column],
    times: dict[str, Column],
    others: list[Column],
    notes: list[Column],
) -> pl.DataFrame:
    """The rows, with their times in seconds and whether they `failed`."""
    wanted = {role: (c, Kind.NUMBER if c.numeric and role != "rank" else Kind.LABEL) for role, c in roles.items()}
    wanted |= {f"field{column.index}": (table.named(column.title), Kind.LABEL) for column in labels}
    conditions = {f"other{column.index}": column for column in others[:_MOST_CONDITIONS]}
    frame = table.read(
        wanted
        | {name: (column, Kind.NUMBER) for name, column in times.items()}
        | {name: (column, Kind.LABEL) for name, column in conditions.items()}
        | {f"note{column.index}": (column, Kind.LABEL) for column in notes}
    )
    outcomes = [says_failed(column, pl.col(f"note{column.index}")) for column in notes if is_outcome(column)]
    frame = frame.with_columns(failed=pl.any_horizontal(pl.lit(False), *outcomes))
    scales = {name: _seconds_per_unit(column) for name, column in times.items()}
    if not any(scales.values()) and (units := next((c for c in notes if not is_outcome(c)), None)):
        frame, scales = _in_seconds(table, frame, list(times), units), dict.fromkeys(times, 1.0)
    for name, column in times.items():
        if is_rate(column) and not table.hints.units:
            raise table.error(
                f"{column.title} is a rate or a score, where more is better. Give times instead, as work / rate; "
                f"or, if it is a time, its unit with --unit '{column.title}=UNIT'."
            )
        if _is_other_quantity(column):
            raise table.error(f"{column.title} is in {column.unit}, which is not a time. Use --column time=NAME.")
        if scales[name] is None and any(scales.values()):
            raise table.error(f"{column.title} has no unit, unlike other columns. Use --unit '{column.title}=UNIT'.")
        if (negative := frame.filter(pl.col(name) < 0, ~pl.col("failed"))).height:
            raise table.error(f"{column.title} holds the negative time {negative[name][0]:g}.", negative[LINE][0])
    if not any(scales.values()):
        first = next(iter(times.values())).title
        message = f"{table.origin}: the times have no unit, so seconds were assumed. Say with --unit '{first}=ms'."
        table.notices.append(Notice("unit_assumed", message))
    frame = table.complete(frame.rename({f"field{c.index}": f"[{c.title}]" for c in labels}), [*roles])
    frame = table.complete(frame, [f"[{column.title}]" for column in labels])
    for column in (column for column in labels if not column.numeric):
        table.check_spellings(frame, f"[{column.title}]")
    _warn_of_pooling(table, frame, conditions, labels)
    return frame.with_columns(pl.col(name) * (scale or 1.0) for name, scale in scales.items()).drop(*conditions)


def _in_seconds(table: Table, frame: pl.DataFrame, times: list[str], units: Column) -> pl.DataFrame:
    """By the unit that each row has in a column of its own."""
    spelled = pl.col(f"note{units.index}").fill_null("")
    timed = frame.filter(pl.any_horizontal(pl.col(times).is_not_null()), ~pl.col("failed"))
    scales = {}
    for spelling, line in timed.group_by(spelled, maintain_order=True).agg(pl.col(LINE).first()).rows():
        if (scale := seconds_per(spelling)) is None:
            raise table.error(f"{units.title} holds {spelling!r}, which is not a unit of time.", line)
        scales[spelling] = scale
    return frame.with_columns(pl.col(times) * spelled.replace_strict(scales, default=1.0, return_dtype=pl.Float64))


def _warn_of_pooling(table: Table, frame: pl.DataFrame, conditions: dict[str, Column], labels: list[Column]) -> None:
    """Of a column with a few values that neither the candidate nor the rank accounts for."""
    keys = [f"[{column.title}]" for column in labels] + [name for name in ("rank",) if name in frame.columns]
    cells = frame.n_unique(keys) if keys else 1
    pooled = [
        column.title
        for name, column in conditions.items()
        if frame[name].n_unique() <= _MOST_CONDITIONS and cells < frame.n_unique([*keys, name]) <= frame.height / 2
    ]
    if pooled:
        message = f"rows that differ in {listing(pooled)} were pooled. Keep them apart with --group-by '{pooled[0]}'."
        table.notices.append(Notice("pooled", f"{table.origin}: {message}"))


def _series(table: Table, frame: pl.DataFrame, labels: list[Column], fields: dict[str, str]) -> list[Series]:
    keys = [f"[{column.title}]" for column in labels]
    if keys and (count := frame.n_unique(keys)) > MAX_CANDIDATES:
        raise table.error(f"the table has {count:,} candidates. The limit is {MAX_CANDIDATES:,}.")
    frame = _placed(frame, keys)
    parts = frame.partition_by(keys, as_dict=True, maintain_order=True) if keys else {(): frame}
    series, cells = [], 0
    for values, part in parts.items():
        named = fields | {column.title: value for column, value in zip(labels, values, strict=True)}
        if part["failed"].any():
            series.append(Series(named))
            continue
        ranks = part["rank"].unique(maintain_order=True)
        rows = part["rank"].cast(pl.Enum(ranks)).to_physical().to_numpy()
        rounds = part["round"].to_numpy()
        if (cells := cells + len(ranks) * (int(rounds.max()) + 1)) > MAX_CELLS:
            raise table.error(f"the table has more than {MAX_CELLS:,} ranks times rounds, which is the limit.")
        times = np.full((len(ranks), rounds.max() + 1), np.nan)
        times[rows, rounds] = part["time"].to_numpy()
        when = None
        if "sequence" in part.columns and part["sequence"].dtype.is_numeric():
            when = np.empty(times.shape[1])
            when[rounds] = part["sequence"].to_numpy()
        series.append(Series(named, times, when, ranks.to_list() if ranks[0] else ()))
    return series


def _placed(frame: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """With each row's round. Iteration numbers may repeat, as when several runs were appended to one file."""
    frame = frame.with_columns(rank=pl.col("rank") if "rank" in frame.columns else pl.lit(""), whole=0)
    numbered = [name for name in ("iteration", "sequence") if name in frame.columns and frame[name].dtype.is_numeric()]
    repeat = pl.int_range(pl.len()).over("whole", *keys, "rank", *numbered[:1])
    place = pl.struct("repeat", *numbered[:1]).rank("dense").over("whole", *keys) - 1
    return frame.with_columns(repeat=repeat).with_columns(round=place.cast(pl.Int64))
