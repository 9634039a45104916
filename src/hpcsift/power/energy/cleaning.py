"""From a log's raw readings to channels: time in order, wraps mended, the sensor's true period found."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hpcsift.core.arrays import Bools, Floats
from hpcsift.core.errors import InputError, Notice
from hpcsift.core.words import listing, plural, si
from hpcsift.power.energy.accounting import counted, part_of
from hpcsift.power.measurements import MAX_CHANNELS, Channel, Trace
from hpcsift.power.readers.log import Log, Meaning, Readings

# A value that changes less often, or takes fewer levels, is a steady or switched load and no sign of a slow sensor.
_LEAST_CHANGES, _LEAST_LEVELS = 8, 5
# No seconds, watts or joules are as many, not even in a full 64-bit counter, and sums of their squares are safe.
_ABSURD = 1e20
# No clock is as fine, and watts over a shorter step could overflow.
_SHORTEST_STEP_S = 1e-12


def to_trace(log: Log) -> Trace:
    if len(log.readings) > MAX_CHANNELS:
        raise InputError(f"has {len(log.readings):,} channels. The limit is {MAX_CHANNELS:,}.", log.origin)
    for readings in log.readings:
        _check_size(readings, log.origin)
    notices = list(log.notices)
    ordered = [_in_order(readings, log.origin) for readings in log.readings if len(readings.times)]
    usable = [one for one in ordered if len(one.times) > 1 or (one.start is not None and one.start < one.times[0])]
    if not usable:
        raise InputError("no channel has readings at two different times, so there is no energy to count.", log.origin)
    kept = {(one.host, one.name) for one in usable}
    if lost := [f"{one.host} {one.name}".strip() for one in log.readings if (one.host, one.name) not in kept]:
        notices.append(Notice("no_readings", f"{log.origin}: left out {listing(lost)}, with under two readings."))
    zero = min(one.times[0] if one.start is None else one.start for one in usable)
    hosts = {one.host for one in usable}
    channels = [_channel(one if len(hosts) > 1 else replace(one, host=""), zero, log.origin, notices) for one in usable]
    total = {one.name for one in adding_up(channels)}
    if log.job_hosts and len(hosts) < log.job_hosts:
        message = (
            f"{len(hosts):,} of the job's {log.job_hosts:,} nodes were measured, and the energy is of those alone."
        )
        notices.append(Notice("some_nodes", message))
    stretches = [replace(one, start=one.start - zero, end=one.end - zero) for one in log.stretches]
    return Trace(
        log.origin, [replace(one, counted=one.name in total) for one in channels], notices, stretches, log.job_hosts
    )


def adding_up(channels: Sequence[Channel]) -> list[Channel]:
    """Of these channels, those that have each joule of each host once."""
    by_host: dict[str, dict[str, float]] = {}
    for one in channels:
        by_host.setdefault(one.host, {})[one.sensor] = float(one.joules[-1])
    chosen = {host: set(counted(energies)) for host, energies in by_host.items()}
    return [one for one in channels if one.sensor in chosen[one.host]]


def _check_size(readings: Readings, origin: str) -> None:
    for what, numbers in (("the time", readings.times), (readings.name, readings.values)):
        if (absurd := np.flatnonzero(np.abs(numbers) > _ABSURD)).size:
            message = f"{what} is too large to be a reading. Mend or remove the line."
            raise InputError(message, origin, int(readings.lines[absurd[0]]))


def _in_order(readings: Readings, origin: str) -> Readings:
    """A log may run from new to old, and neighbours may be swapped. Readings with one time stamp become one."""
    steps = np.diff(readings.times)
    if (steps > 0).all():
        return readings
    backward = (steps <= 0).all()
    usual = np.median(np.abs(steps[steps != 0])) if steps.any() else 0
    if not backward and (jumps := np.flatnonzero(steps < -2 * usual)).size:
        raise InputError(
            f"the time goes back by {si(-steps[jumps[0]], 's')}. Sort the rows, or split the file here if it holds two "
            "runs or the clock was set.",
            origin,
            int(readings.lines[jumps[0] + 1]),
        )
    order = np.argsort(readings.times, kind="stable")
    times, firsts, counts = np.unique(readings.times[order], return_index=True, return_counts=True)
    sums = np.add.reduceat(readings.values[order], firsts)
    merged = {
        Meaning.POWER: sums / counts,
        Meaning.INTERVAL: sums,
        Meaning.COUNTER: np.maximum.reduceat(readings.values[order], firsts),
    }
    return replace(readings, times=times, values=merged[readings.meaning], lines=readings.lines[order][firsts])


def _channel(readings: Readings, zero: float, origin: str, notices: list[Notice]) -> Channel:
    times, values, lines = readings.times - zero, readings.values, readings.lines
    if readings.start is not None and readings.start < readings.times[0]:
        times, values, lines = np.append(readings.start - zero, times), np.append(0, values), np.append(0, lines)
    # Epoch seconds as floats are exact to a fraction of a microsecond, and no further.
    times = times.round(6) if zero > 1e8 and np.diff(times).min() > 1e-5 else times
    if (close := np.flatnonzero(np.diff(times) < _SHORTEST_STEP_S)).size:
        message = "this time cannot be told from the one before. Check the times and their unit."
        raise InputError(message, origin, int(lines[close[0] + 1]))
    poll = float(np.median(np.diff(times)))
    update = _update_period(times, values, poll)
    if readings.meaning is Meaning.POWER:
        # Each reading holds from the middle of the step before to that of the next, which sums to the trapezoid rule.
        edges = np.concatenate([times[:1], (times[1:] + times[:-1]) / 2, times[-1:]])
        steps = values * np.diff(edges)
    else:
        edges, lines = times, lines[1:]
        steps = np.diff(values) if readings.meaning is Meaning.COUNTER else values[1:]
        if readings.wraps_at:
            steps = np.where(steps < -readings.wraps_at / 2, steps + readings.wraps_at, steps)
    if (wrong := steps < 0).any():
        if wrong.mean() > 0.5:
            raise InputError(f"{readings.name} is mostly negative, so it is no draw.", origin, int(lines[wrong][0]))
        steps = _bridged(edges, steps, wrong)
        what = "falls" if readings.meaning is Meaning.COUNTER else "is negative"
        message = (
            f"{origin}: {readings.name} {what} {plural(int(wrong.sum()), 'time')}, first at line {lines[wrong][0]}, as "
            "when a counter wraps. The power before and after was used there."
        )
        notices.append(Notice("wrap", message))
    joules = np.append(0.0, np.cumsum(steps))
    if update > poll and readings.meaning is not Meaning.POWER and not steps.all():
        # A counter that is read between its updates is a staircase, and only the edges of the stairs are true.
        fresh = np.concatenate([[True], steps[:-1] > 0, [True]])
        edges, joules = edges[fresh], joules[fresh]
    name = f"{readings.host}:{readings.name}" if readings.host else readings.name
    return Channel(name, part_of(readings.name), False, edges, joules, poll, update, readings.host)


def _bridged(edges: Floats, steps: Floats, wrong: Bools) -> Floats:
    widths, middles = np.diff(edges), (edges[1:] + edges[:-1]) / 2
    return np.where(wrong, widths * np.interp(middles, middles[~wrong], steps[~wrong] / widths[~wrong]), steps)


def _update_period(times: Floats, values: Floats, poll: float) -> float:
    """The median time between changes, where the readings repeat so often that it is longer than a poll."""
    changes = np.flatnonzero(np.diff(values)) + 1
    if len(changes) < _LEAST_CHANGES or np.median(np.diff(changes)) <= 1:
        return poll
    return poll if len(np.unique(values[changes])) < _LEAST_LEVELS else float(np.median(np.diff(times[changes])))
