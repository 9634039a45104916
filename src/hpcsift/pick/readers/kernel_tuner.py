"""Kernel Tuner's cache, in milliseconds. It is left open until tuning ends, and a failure has a word for its time."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.decoding import read_text
from hpcsift.core.files.documents import MAX_JSON_BYTES, converted, parse_json
from hpcsift.core.files.formats import Head
from hpcsift.core.tables.last_line import cut_off
from hpcsift.pick.readers.objectives import other_objective
from hpcsift.pick.readers.series import Request, Series, Sheet, as_times, number_in, summarised

# Old versions gave a failure this time.
_NEVER_MS = 1e20


class _Cache(msgspec.Struct):
    tune_params_keys: list[str]
    cache: dict[str, dict[str, Any]]
    kernel_name: str = ""
    problem_size: Any = ""
    objective: str | list[str] | None = None


class _Entry(msgspec.Struct):
    time: float | str | None = None
    times: list[float] | str | None = None


def sniff(head: Head) -> bool:
    return head.is_json_with("tune_params_keys")


def read(path: Path, request: Request) -> Sheet:
    notices: list[Notice] = []
    text = read_text(path, MAX_JSON_BYTES, notices, request.hints.encoding)
    cache = converted(_document(text, path, notices), _Cache, path)
    problem = {"kernel": cache.kernel_name, "problem_size": str(cache.problem_size)}
    objectives = [cache.objective] if isinstance(cache.objective, str) else cache.objective or []
    series = []
    some_have_only_a_mean = False
    for key, values in cache.cache.items():
        entry = converted(values, _Entry, path)
        has_failed = "__error__" in values or any(is_failure(values.get(name)) for name in ("time", *objectives))
        if has_failed or not isinstance(entry.time, float):
            times = []
        elif isinstance(entry.times, list) and entry.times:
            times = entry.times
        else:
            times = [entry.time]
            some_have_only_a_mean = True
        setting = {name: str(values.get(name, "")) for name in cache.tune_params_keys}
        series.append(Series(problem | setting, as_times(times, 1e-3), label=key, is_setting=True))
    if some_have_only_a_mean:
        notices.append(summarised(str(path), "Newer versions of Kernel Tuner keep them."))
    for objective in objectives:
        if objective != "time":
            scores = {key: values.get(objective) for key, values in cache.cache.items()}
            notices += other_objective(str(path), objective, scores, series)
    return Sheet(str(path), series, cache.tune_params_keys, notices, files_compete=False)


def is_failure(value: object) -> bool:
    """Whether a word or a stand-in number has the place of the time, or of another objective."""
    if isinstance(value, str):
        return number_in(value) is None
    return isinstance(value, int | float) and not abs(value) < _NEVER_MS


def _document(text: str, path: Path, notices: list[Notice]) -> Any:
    """The cache may be closed, still open, or left by a killed job. Each entry is a line, so a half one is the last."""
    with suppress(InputError):
        return parse_json(_closed(text), path)
    try:
        return parse_json(text, path)
    except InputError:
        whole_lines, _, _ = text.rstrip().rpartition("\n")
        with suppress(InputError):
            document = parse_json(_closed(whole_lines), path)
            notices.append(cut_off(path, whole_lines.count("\n") + 2))
            return document
        raise


def _closed(text: str) -> str:
    return text.rstrip().removesuffix(",") + "}}"
