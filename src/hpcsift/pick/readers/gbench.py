"""Google Benchmark's JSON and CSV. The unit is per row, aggregates stand among the runs, and an error has time 0."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.documents import read_json
from hpcsift.core.files.formats import Head
from hpcsift.core.tables.sources import open_table
from hpcsift.core.tables.table import Kind
from hpcsift.core.units import seconds_per
from hpcsift.pick.readers.series import Request, Series, Sheet, as_times, number_in, summarised

# Old files and CSV mark an aggregate only by its suffix.
_AGGREGATE = re.compile(r"(.*)_(mean|median|stddev|cv|BigO|RMS)")
# Parts of a name that say how it was timed, not what.
_MANNER = re.compile(r"real_time|manual_time|process_time|(min_time|min_warmup_time|iterations|repeats):.*")


class _Row(msgspec.Struct):
    name: str
    real_time: float | None = None
    time_unit: str | None = None
    run_type: str | None = None
    error_occurred: bool | None = None
    skipped: bool = False


class _Report(msgspec.Struct):
    benchmarks: list[_Row]


def sniff(head: Head) -> bool:
    header = r"(?im)^(?=.*\breal.?time\b)(?=.*\bcpu.?time\b)(?=.*\btime.?unit\b)"
    return head.is_json_with("benchmarks", "real_time") or bool(re.search(header, head.text[:16384]))


def read(path: Path, request: Request) -> Sheet:
    notices: list[Notice] = []
    is_json = Head.of(path).is_json_with()
    rows = read_json(path, _Report, notices).benchmarks if is_json else _csv_rows(path, request, notices)
    names = {row.name for row in rows}
    runs: dict[str, list[float | None]] = {}
    aggregates: dict[str, dict[str, float | None]] = {}
    for row in rows:
        match = _AGGREGATE.fullmatch(row.name)
        # BM_running_mean is an aggregate only beside others of BM_running.
        by_suffix = match and (match[2] in ("BigO", "RMS") or {f"{match[1]}_mean", f"{match[1]}_stddev"} <= names)
        is_extra = row.run_type is None and f"{row.name.rpartition('_')[0]}_stddev" in names and "/" in row.name
        if row.run_type == "aggregate" or (row.run_type is None and by_suffix) or is_extra:
            if match and match[2] in ("mean", "median"):
                aggregates.setdefault(match[1], {})[match[2]] = _seconds(row, path)
        else:
            runs.setdefault(row.name, []).append(_seconds(row, path))
    series = [_series(name, times, {}) for name, times in runs.items()]
    if only := {name: own for name, own in aggregates.items() if name not in runs and "mean" in own}:
        series += [
            _series(name, [own["mean"]], {m: v for m, v in own.items() if v is not None}) for name, own in only.items()
        ]
        notices.append(summarised(str(path), "Leave out --benchmark_report_aggregates_only."))
    return Sheet(str(path), series, [], notices)


def _csv_rows(path: Path, request: Request, notices: list[Notice]) -> list[_Row]:
    table = open_table(path, request.hints)
    kinds = {"name": Kind.LABEL, "real_time": Kind.NUMBER, "time_unit": Kind.LABEL, "error_occurred": Kind.LABEL}
    wanted = {name: (column, kind) for name, kind in kinds.items() if (column := table.find(name, name))}
    for name in ("name", "real_time"):
        if name not in wanted:
            raise table.error(f"the column {name} of Google Benchmark is missing (found: {table.titles()}).")
    rows = table.complete(table.read(wanted), ["name"]).iter_rows(named=True)
    notices += table.notices
    return [
        _Row(
            row["name"],
            row["real_time"],
            row.get("time_unit"),
            None,
            (row.get("error_occurred") or "").lower() == "true",
        )
        for row in rows
    ]


def _seconds(row: _Row, path: Path) -> float | None:
    if row.error_occurred or row.skipped or row.real_time is None:
        return None
    scale = seconds_per(row.time_unit or "ns")
    if scale is None:
        raise InputError(f"the time unit of {row.name} is {row.time_unit!r}, and not ns, us, ms or s.", path)
    return row.real_time * scale


def _series(name: str, times: Sequence[float | None], summary: dict[str, float]) -> Series:
    """`BM_sort/random/256/threads:2` has the fields name, variant, size and threads."""
    family, *parts = (part for part in name.split("/") if not _MANNER.fullmatch(part))
    fields = {"name": family}
    for part in parts:
        key, _, value = part.rpartition(":")
        if not key.isidentifier():
            key, value = "variant" if number_in(part) is None else "size", part
        numbered = (key + str(count) * (count > 1) for count in range(1, len(parts) + 2))
        fields[next(free for free in numbered if free not in fields)] = value
    kept = [time for time in times if time is not None]
    return Series(
        fields, as_times(kept if len(kept) == len(times) else []), label=family, problem=name, summary=summary
    )
