"""Kernel Tuner's cache, in milliseconds. It is left open until tuning ends, and a failure has a word for its time."""

from pathlib import Path
from typing import Any

import msgspec

from hpcsift.core.errors import Notice
from hpcsift.core.files.documents import converted, read_json
from hpcsift.core.files.formats import Head
from hpcsift.pick.readers.series import Request, Series, Sheet, as_times, summarised

# Old versions gave a failure this time.
_NEVER_MS = 1e20


class _Cache(msgspec.Struct):
    tune_params_keys: list[str]
    cache: dict[str, dict[str, Any]]
    kernel_name: str = ""
    problem_size: Any = ""


class _Entry(msgspec.Struct):
    time: float | str | None = None
    times: list[float] | str | None = None


def sniff(head: Head) -> bool:
    return head.is_json_with("tune_params_keys")


def read(path: Path, request: Request) -> Sheet:
    notices: list[Notice] = []

    def closed(text: str) -> str:
        """Each entry is a line, so one that a killed job left half written is the last."""
        text = text.rstrip()
        if not text.endswith(("}", "},", "{")):
            line = text.count("\n") + 1
            notices.append(Notice("cut_off", f"{path}, line {line}: the last line is cut off. It was left out."))
            text = text.rpartition("\n")[0].rstrip()
        return text.removesuffix(",") + "}}"

    cache = read_json(path, _Cache, notices, closed)
    problem = {"kernel": cache.kernel_name, "problem_size": str(cache.problem_size)}
    series, only_means = [], False
    for key, values in cache.cache.items():
        entry = converted(values, _Entry, path)
        times: list[float] = []
        if isinstance(entry.time, float) and entry.time < _NEVER_MS and "__error__" not in values:
            times = entry.times if isinstance(entry.times, list) and entry.times else [entry.time]
            only_means |= times is not entry.times
        setting = {name: str(values.get(name, "")) for name in cache.tune_params_keys}
        series.append(Series(problem | setting, as_times(times, 1e-3), label=key))
    notices += [summarised(str(path), "Newer versions of Kernel Tuner keep them.")] * only_means
    return Sheet(str(path), series, cache.tune_params_keys, notices, files_compete=False)
