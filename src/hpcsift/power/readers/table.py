"""Any table of time and watts or joules: a column for each channel, or rows that name theirs."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from hpcsift.core.arrays import Floats
from hpcsift.core.errors import Notice
from hpcsift.core.tables.columns import Column, key_of, words_of
from hpcsift.core.tables.sources import open_table
from hpcsift.core.tables.table import LINE, Kind, Table
from hpcsift.core.units import unit
from hpcsift.core.words import listing, plural, si
from hpcsift.power.energy.naming import is_draw, part_of, sensor_of
from hpcsift.power.measurements import MAX_CHANNELS
from hpcsift.power.readers import clock
from hpcsift.power.readers.log import Log, Meaning, Readings, Request

ROLES = ("time", "date", "channel", "power", "counter", "energy")
_MEANINGS = {"power": Meaning.POWER, "counter": Meaning.COUNTER, "energy": Meaning.INTERVAL}
_LABELS = (
    "host hostname node socket package gpu gpu_id gpu_index index device domain zone channel sensor component name"
)
_HOSTS = ("host", "hostname", "node")
_POWER_WORDS = {"power", "pwr", "watt", "watts", "leistung"}
_ENERGY_WORDS = {"energy", "joule", "joules"}
# With no unit of power or energy, a title with one of these is about the power and is not an amount of it.
_NO_AMOUNT = "state status mode level flag id index pct percent percentage perc ratio fraction share util utilization"
# A counter is exact to one tick, so with fewer than these it may be off by more than 1%.
_LEAST_TICKS = 100
# What a machine's power can be. A bare number outside this range is in some other unit than watts.
_PLAUSIBLE_W = (1.0, 20_000.0)


def read(path: Path, request: Request) -> Log:
    return from_table(open_table(path, request.hints), request)


def from_table(
    table: Table,
    request: Request,
    in_si: bool = False,
    ignored: Collection[Column] = (),
    energies: Meaning | None = None,
) -> Log:
    """`in_si` says that bare numbers are seconds, watts and joules, and `energies` what the format's joules mean."""
    table.check_roles(ROLES)
    measured = _measured(table, request, ignored)
    wanted = clock.wanted(table, request.interval_s)
    labels = _labels(table, [*measured, *(column for column, _ in wanted.values())])
    if interval := table.find("interval", "interval dt"):
        wanted["interval"] = (interval, Kind.NUMBER)
    frame = table.read(
        wanted
        | {f"label{column.index}": (column, Kind.LABEL) for column in labels}
        | {f"value{column.index}": (column, Kind.NUMBER) for column in measured}
    )
    in_si = in_si or _agree(frame, measured)
    if "time" in wanted:
        frame = table.complete(frame, [name for name in ("time", "date") if name in wanted])
        frame = frame.with_columns(time=clock.seconds(table, wanted["time"][0], frame, in_si))
    filled = [column for column in measured if frame[f"value{column.index}"].null_count() < frame.height]
    if not filled:
        raise table.error(f"{measured[0].title} holds no readings.")
    groups = [
        (host, names, rows if "time" in wanted else rows.with_columns(time=pl.int_range(pl.len()) * request.interval_s))
        for host, names, rows in _by_channel(table, frame, labels)
    ]
    chosen = _without_twins(table, _without_outdone(table, filled, request, [rows for *_, rows in groups]), request)
    readings = []
    for host, names, rows in groups:
        for column in chosen:
            name = ":".join([*names, column.label] if len(chosen) > 1 or not names else names)
            readings.append(replace(_readings(table, column, name, rows, interval, in_si, energies), host=host))
    return Log(table.origin, readings, list(dict.fromkeys(table.notices)))


def _dimension(table: Table, column: Column) -> str | None:
    if role := _role(table, column):
        return "power" if role == "power" else "energy"
    if found := unit(column.unit or ""):
        return None if found.dimension == "time" else found.dimension
    words = set(words_of(column.title))
    if words & set(_NO_AMOUNT.split()):
        return None
    if column.unit:
        return "power" if column.unit == "MW" else "energy"
    if any(mark in column.title for mark in "%([") and not words & {"watt", "watts", "joules"}:
        return None
    return "energy" if words & _ENERGY_WORDS else "power" if words & _POWER_WORDS else None


def _role(table: Table, column: Column) -> str | None:
    return next(
        (r for r in _MEANINGS if r in table.hints.columns and table.named(table.hints.columns[r]) == column), None
    )


def _measured(table: Table, request: Request, ignored: Collection[Column]) -> list[Column]:
    asked = [column for column in table.columns if any(map(column.is_called, request.channels))]
    found = [
        column
        for column in table.columns
        if column in asked
        or _role(table, column)
        or (column.numeric and _dimension(table, column) and is_draw(column.label) and column not in ignored)
    ]
    if not found:
        raise table.error(f"no column holds power or energy (found: {table.titles()}). Name one with --channel.")
    for column in found:
        table.named(column.title)
    return found


def _without_outdone(
    table: Table, columns: list[Column], request: Request, groups: Sequence[pl.DataFrame]
) -> list[Column]:
    """Joules give way to the watts beside them, if --column names those or the joules change too rarely."""
    energies = [column for column in columns if _dimension(table, column) == "energy"]
    paired = {sensor_of(column.label) for column in energies}
    powers = [column for column in columns if column not in energies]
    kept = list(columns)
    for column in energies:
        beside = [one for one in powers if sensor_of(one.label) == sensor_of(column.label)] or [
            one for one in powers if sensor_of(one.label) not in paired and _of_machine(one) and _of_machine(column)
        ]
        if not beside or _role(table, column) or any(map(column.is_called, request.channels)):
            continue
        if any(_role(table, one) for one in beside):
            kept.remove(column)
        elif _too_coarse(column, beside[0], groups):
            kept.remove(column)
            watts = listing([one.title for one in beside])
            message = f"{table.origin}: {column.title} changes too rarely, so the energy is from {watts}."
            table.notices.append(Notice("coarse_counter", message))
    return kept


def _of_machine(column: Column) -> bool:
    """It names no part, and is not one of a numbered row."""
    return part_of(column.label) in ("board", "other") and not any(map(str.isdecimal, words_of(column.label)))


def _too_coarse(energy: Column, power: Column, groups: Sequence[pl.DataFrame]) -> bool:
    """It has too few ticks for the run's energy, or moves by its last digit, which would look like a rhythm."""
    each_steps, drawn, summed = [], 0.0, 0.0
    for rows in groups:
        both = rows.drop_nulls([f"value{energy.index}", f"value{power.index}"]).sort("time")
        times, joules, watts = both["time"].to_numpy(), _in_si(energy, both), _in_si(power, both)
        each_steps.append(np.diff(joules))
        drawn += float((watts[1:] * np.diff(times)).sum())
        summed += 0 if _counts_up(times, joules) else float(joules[1:].sum())
    # Watts of zero are no better, and joules that sum to what the watts give are per interval.
    if not drawn > 0 or drawn / 2 < summed < 2 * drawn:
        return False
    steps = np.concatenate(each_steps)
    ticks, repeats = steps[steps > 0], np.mean(steps == 0)
    if repeats > 0.5 and len(ticks) < _LEAST_TICKS * len(groups):
        return True
    return bool(repeats > 0.1 and len(ticks) and np.median(ticks) < 1.001 * ticks.min())


def _in_si(column: Column, rows: pl.DataFrame) -> Floats:
    found = unit(column.unit or "")
    return np.asarray(rows[f"value{column.index}"].to_numpy() * (found.scale if found else 1))


def _without_twins(table: Table, columns: list[Column], request: Request) -> list[Column]:
    """Of one sensor's columns that of --column is best, then the first of energy.

    Else several of power stay: they are averaged differently.
    """
    best = {sensor_of(column.label): column for column in columns if _role(table, column)}
    for column in columns:
        if _dimension(table, column) == "energy":
            best.setdefault(sensor_of(column.label), column)
    return [c for c in columns if best.get(sensor_of(c.label), c) == c or any(map(c.is_called, request.channels))]


def _labels(table: Table, taken: list[Column]) -> list[Column]:
    if "channel" in table.hints.columns:
        return [table.named(table.hints.columns["channel"])]
    return [column for column in table.columns if column.key in map(key_of, _LABELS.split()) and column not in taken]


def _by_channel(
    table: Table, frame: pl.DataFrame, labels: list[Column]
) -> Iterator[tuple[str, list[str], pl.DataFrame]]:
    """A label that is another in every row numbers the rows, and one that follows from the others adds nothing."""
    keys: dict[str, Column] = {}
    for column in labels:
        name = f"label{column.index}"
        count = frame.n_unique([*keys, name])
        is_host = column.key in (*_HOSTS, "name")
        adds = count > (frame.n_unique(list(keys)) if keys else 1)
        if 2 * count <= frame.height and (adds or not (is_host or column.numeric)):
            keys[name] = column
    for name in (name for name, column in keys.items() if not column.numeric):
        table.check_spellings(frame, name)
    if not keys:
        yield "", [], frame
        return
    frame = frame.with_columns(pl.col(list(keys)).fill_null("?"))
    if frame.n_unique(list(keys)) > MAX_CHANNELS:
        raise table.error(f"the table has more than {MAX_CHANNELS:,} channels, which is the limit.")
    for values, rows in frame.partition_by(list(keys), as_dict=True, maintain_order=True).items():
        names = {
            column: column.label * column.numeric + value for column, value in zip(keys.values(), values, strict=True)
        }
        host = ":".join(name for column, name in names.items() if column.key in _HOSTS)
        yield host, [name for column, name in names.items() if column.key not in _HOSTS], rows


def _agree(frame: pl.DataFrame, measured: list[Column]) -> bool:
    """Energy over interval is the power beside it, at a plausible level, so all three are in SI units."""
    if "interval" not in frame.columns or len(measured) != 2:
        return False
    first, second = (frame[f"value{column.index}"] for column in measured)
    for energy, power in ((first, second), (second, first)):
        ratio, level = (energy / frame["interval"] / power).fill_nan(None).median(), power.median()
        if isinstance(ratio, float) and isinstance(level, float) and abs(ratio - 1) < 0.02 and level < _PLAUSIBLE_W[1]:
            return True
    return False


def _readings(
    table: Table,
    column: Column,
    name: str,
    rows: pl.DataFrame,
    interval: Column | None,
    in_si: bool,
    energies: Meaning | None,
) -> Readings:
    cells = rows[f"value{column.index}"]
    # Filtering all columns for each of them would grow with their square.
    rows = pl.DataFrame([cells, rows["time"], rows[LINE], *([rows["interval"]] if interval else [])])
    present = rows.filter(cells.is_not_null())
    if 0 < present.height < rows.height:
        table.warn(
            "missing_values",
            f"{name} lacks {plural(cells.null_count(), 'reading')}",
            rows.filter(cells.is_null())[LINE][0],
        )
    found = unit(column.unit or "")
    times, values = present["time"].to_numpy(), _in_si(column, present)
    role, start = _role(table, column), None
    if role or _dimension(table, column) != "energy":
        meaning = _MEANINGS[role or "power"]
    else:
        meaning = energies or (Meaning.COUNTER if _counts_up(times, values) else Meaning.INTERVAL)
    if meaning is Meaning.INTERVAL and interval and present.height and present["interval"][0] is not None:
        scale = unit(interval.unit or "")
        length = present["interval"][0] * (scale.scale if scale else 1)
        start = times[0] - length if scale or in_si else None
    if not found and (column.unit or not in_si) and len(times) > 1:
        _assume_si(table, column, meaning, times, values)
    if meaning is Meaning.COUNTER and not (role or in_si):
        _warn_if_coarse(table, column, values)
    return Readings(name, meaning, times, values, present[LINE].to_numpy(), start)


def _warn_if_coarse(table: Table, column: Column, values: Floats) -> None:
    steps = np.abs(np.diff(values))
    ticks = steps[steps > 0]
    if 2 * len(ticks) < len(steps) and len(ticks) < _LEAST_TICKS:
        doubt = (
            f"changes {plural(len(ticks), 'time')}, so its energy may be off by {si(float(np.median(ticks)), 'J')}"
            if len(ticks)
            else "never changes, so it has no energy"
        )
        remedy = f"If it is per interval, say --column 'energy={column.title}'."
        message = f"{table.origin}: the counter {column.title} {doubt}. {remedy}"
        table.notices.append(Notice("coarse_counter", message))


def _counts_up(times: Floats, values: Floats) -> bool:
    """A counter rises but for a few wraps, or never falls and mostly repeats.

    A constant is one only if it is too large for an interval's energy.
    """
    steps = np.diff(values[np.argsort(times, kind="stable")])
    if not steps.any():
        return len(times) < 2 or bool(values[0] * len(steps) > _PLAUSIBLE_W[1] * np.ptp(times))
    if (steps >= 0).all() and np.mean(steps == 0) >= 0.5:
        return True
    return bool((steps > 0).sum() >= min(4, len(steps)) and (steps < 0).sum() <= max(1, 0.1 * (steps > 0).sum()))


def _assume_si(table: Table, column: Column, meaning: Meaning, times: Floats, values: Floats) -> None:
    each = np.abs(np.diff(values)) if meaning is Meaning.COUNTER else np.abs(values)
    usual = float(np.median(each[each > 0])) if each.any() else 0.0
    watts = usual if meaning is Meaning.POWER else usual * (len(times) - 1) / max(float(np.ptp(times)), 1e-12)
    spelling, others = ("W", "mW, uW, kW, megawatts") if meaning is Meaning.POWER else ("J", "mJ, uJ, Wh, kWh")
    remedy = f"Say which with --unit '{column.title}={spelling}' (or {others})."
    if column.unit or (usual and not _PLAUSIBLE_W[0] <= watts <= _PLAUSIBLE_W[1]):
        raise table.error(f"the unit of {column.title} is not clear, and the energy depends on it. {remedy}")
    table.notices.append(Notice("unit_assumed", f"{table.origin}: {column.title} was read as {spelling}. {remedy}"))
