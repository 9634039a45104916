"""A folder with a log for each host, as one log."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hpcsift.core.errors import InputError
from hpcsift.core.files.opening import uncompressed_name
from hpcsift.power.readers.log import Log, Stretch

# A clock past this is the time of day in epoch seconds, which hosts share.
_EPOCH_S = 1e9


def join_hosts(folder: Path, logs: Sequence[Log]) -> Log:
    with_readings = [_with_host_name(log) for log in logs if any(len(readings.times) for readings in log.readings)]
    # If no log has a reading, the error for that comes when the joined log becomes a trace.
    if with_readings:
        logs = _on_one_clock(with_readings, folder)

    all_readings = [readings for log in logs for readings in log.readings]
    sensors = {(readings.host, readings.name) for readings in all_readings}
    if len(sensors) < len(all_readings):
        raise InputError("holds two logs of the same host, which would count twice.", folder)
    notices = list(dict.fromkeys(notice for log in logs for notice in log.notices))
    job_hosts = max((log.job_hosts for log in logs if log.job_hosts), default=None)
    return Log(str(folder), all_readings, notices, _joined_stretches(logs), job_hosts)


def _with_host_name(log: Log) -> Log:
    """A log that does not name its host is named after its file."""
    file_name = uncompressed_name(Path(log.origin)).stem
    named = [replace(readings, host=readings.host or file_name) for readings in log.readings]
    return replace(log, readings=named)


def _on_one_clock(logs: Sequence[Log], folder: Path) -> Sequence[Log]:
    """Logs without a shared clock are taken to start together."""
    spans = [_span(log) for log in logs]
    starts = [start for start, _ in spans]
    ends = [end for _, end in spans]
    if min(starts) <= _EPOCH_S:
        return [_starting_at_zero(log, start) for log, start in zip(logs, starts, strict=True)]
    if max(starts) > min(ends):
        raise InputError("its logs do not overlap in time, so they are no hosts of one run. Try power compare.", folder)
    return logs


def _span(log: Log) -> tuple[float, float]:
    """The earliest and the latest time. A log may run from new to old."""
    first_and_last: list[float] = []
    for readings in log.readings:
        if len(readings.times):
            first_and_last += [readings.times[0], readings.times[-1]]
    return min(first_and_last), max(first_and_last)


def _starting_at_zero(log: Log, zero: float) -> Log:
    shifted = []
    for readings in log.readings:
        start = None if readings.start is None else readings.start - zero
        shifted.append(replace(readings, times=readings.times - zero, start=start))
    return replace(log, readings=shifted)


def _joined_stretches(logs: Sequence[Log]) -> list[Stretch]:
    """A run lasts from its start on the first host to its end on the last."""
    stretches_by_host = [log.stretches for log in logs]
    joined = []
    for same_run in zip(*stretches_by_host, strict=False):
        start = min(stretch.start for stretch in same_run)
        end = max(stretch.end for stretch in same_run)
        is_whole = all(stretch.whole for stretch in same_run)
        joined.append(Stretch(same_run[0].name, start, end, is_whole))
    return joined
