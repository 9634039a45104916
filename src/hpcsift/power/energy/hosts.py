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
    """Logs without a shared clock are taken to start together."""
    logs = [_of_host(log) for log in logs if any(len(one.times) for one in log.readings)] or list(logs)
    spans = [
        (min(map(min, times)), max(map(max, times)))
        for log in logs
        if (times := [one.times[[0, -1]] for one in log.readings if len(one.times)])
    ]
    if spans and all(start > _EPOCH_S for start, _ in spans):
        if max(start for start, _ in spans) > min(end for _, end in spans):
            raise InputError(
                "its logs do not overlap in time, so they are no hosts of one run. Try power compare.", folder
            )
    elif spans:
        logs = [_shifted(log, start) for log, (start, _) in zip(logs, spans, strict=True)]
    readings = [one for log in logs for one in log.readings]
    if len({(one.host, one.name) for one in readings}) < len(readings):
        raise InputError("holds two logs of the same host, which would count twice.", folder)
    notices = list(dict.fromkeys(notice for log in logs for notice in log.notices))
    job_hosts = max(filter(None, (log.job_hosts for log in logs)), default=None)
    return Log(str(folder), readings, notices, _shared(logs), job_hosts)


def _of_host(log: Log) -> Log:
    name = uncompressed_name(Path(log.origin)).stem
    return replace(log, readings=[replace(one, host=one.host or name) for one in log.readings])


def _shifted(log: Log, start: float) -> Log:
    moved = [
        replace(one, times=one.times - start, start=None if one.start is None else one.start - start)
        for one in log.readings
    ]
    return replace(log, readings=moved)


def _shared(logs: Sequence[Log]) -> list[Stretch]:
    """A run lasts from its start on the first host to its end on the last."""
    return [
        Stretch(
            same[0].name, min(one.start for one in same), max(one.end for one in same), all(one.whole for one in same)
        )
        for same in zip(*(log.stretches for log in logs), strict=False)
    ]
