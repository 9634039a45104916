"""T4, the results that Kernel Tuner and KTT share. A configuration that failed may still have times."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.documents import read_json
from hpcsift.core.files.formats import Head
from hpcsift.core.units import seconds_per
from hpcsift.core.words import plural, shorten
from hpcsift.pick.readers.kernel_tuner import is_failure
from hpcsift.pick.readers.objectives import other_objective
from hpcsift.pick.readers.series import Request, Series, Sheet, as_times, summarised

# The measured time is the mean of the runtimes, and rounding moves it by less than this share.
_ROUNDING = 0.05


class _Times(msgspec.Struct):
    runtimes: list[float] | float | str | None = None


class _Measurement(msgspec.Struct):
    name: str
    value: Any = None
    unit: str | None = None


class _Result(msgspec.Struct):
    configuration: dict[str, Any]
    invalidity: str
    times: _Times
    correctness: float = 1
    measurements: list[_Measurement] = []
    objectives: list[str] = []

    @property
    def label(self) -> str:
        """As the key in Kernel Tuner's cache."""
        return ",".join(map(str, self.configuration.values()))

    def measured(self, name: str) -> Any:
        return next((measurement.value for measurement in self.measurements if measurement.name == name), None)


class _Metadata(msgspec.Struct):
    timeunit: str | None = None


class _Results(msgspec.Struct):
    results: list[_Result]
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)


def sniff(head: Head) -> bool:
    return any(head.is_json_with("results", "configuration", key) for key in ("invalidity", "runtimes"))


def read(path: Path, request: Request) -> Sheet:
    notices: list[Notice] = []
    document = read_json(path, _Results, notices, request.hints.encoding)
    results = _without_copies(document.results)
    scale = _seconds_per_unit(document, path, notices)
    series = []
    for result in results:
        setting = {name: str(value) for name, value in result.configuration.items()}
        series.append(Series(setting, as_times(_times(result, path), scale), label=result.label, is_setting=True))
    if not all(_has_failed(result) or _samples(result) for result in results):
        notices.append(summarised(str(path), "Keep each configuration's runtimes."))
    notices += _check_against_means(results, path)
    for objective in dict.fromkeys(name for result in results for name in result.objectives if name != "time"):
        values = {result.label: result.measured(objective) for result in results}
        notices += other_objective(str(path), objective, values, series)
    parameters = dict.fromkeys(name for result in results for name in result.configuration)
    return Sheet(str(path), series, list(parameters), notices, files_compete=False)


def _without_copies(results: Sequence[_Result]) -> list[_Result]:
    """A search that returns to a configuration lists its cached times again, which are no new samples."""
    distinct: dict[str, _Result] = {}
    for result in results:
        identity = (result.configuration, result.invalidity, result.correctness, result.times, result.measured("time"))
        distinct.setdefault(repr(identity), result)
    return list(distinct.values())


def _has_failed(result: _Result) -> bool:
    if result.invalidity != "correct" or not result.correctness:
        return True
    return any(is_failure(result.measured(name)) for name in ("time", *result.objectives))


def _times(result: _Result, path: Path) -> list[float]:
    if _has_failed(result):
        return []
    if _samples(result) and not _samples_differ(result):
        return _samples(result)
    time = result.measured("time")
    if not isinstance(time, int | float):
        raise InputError(f"the configuration {result.label} has neither runtimes nor a time to rank it by.", path)
    return [time]


def _samples(result: _Result) -> list[float]:
    runtimes = result.times.runtimes
    return runtimes if isinstance(runtimes, list) else []


def _samples_differ(result: _Result) -> bool:
    """In some published files the runtimes are not those that the time was taken from."""
    samples = _samples(result)
    time = result.measured("time")
    if not samples or not isinstance(time, int | float):
        return False
    return not math.isclose(sum(samples) / len(samples), time, rel_tol=_ROUNDING)


def _check_against_means(results: Sequence[_Result], path: Path) -> list[Notice]:
    differing = [result.label for result in results if not _has_failed(result) and _samples_differ(result)]
    if not differing:
        return []
    message = (
        f"{path}: the runtimes of {plural(len(differing), 'configuration')}, such as {shorten(differing[0])}, do not "
        "average to the file's own time. Those are ranked by that time alone."
    )
    return [Notice("samples_differ", message)]


def _seconds_per_unit(document: _Results, path: Path, notices: list[Notice]) -> float:
    measurements = (measurement for result in document.results for measurement in result.measurements)
    units_of_time = (measurement.unit for measurement in measurements if measurement.name == "time")
    spelling = document.metadata.timeunit or next(filter(None, units_of_time), None)
    if spelling is None:
        message = f"{path}: the times have no unit, so Kernel Tuner's milliseconds were assumed."
        notices.append(Notice("unit_assumed", message))
        return 1e-3
    # Many published files spell it so.
    scale = seconds_per(spelling.lower().replace("milisec", "millisec"))
    if scale is None:
        raise InputError(f"the times are in {spelling!r}, which is not a unit of time.", path)
    return scale
