"""pytest-benchmark's JSON. --benchmark-json keeps the samples, and --benchmark-save by default does not."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec

from hpcsift.core.errors import Notice
from hpcsift.core.files.documents import read_json
from hpcsift.core.files.formats import Head
from hpcsift.pick.readers.series import Request, Series, Sheet, as_times, summarised, worded

_ADDRESS = re.compile(r"^UNSERIALIZABLE\[<function (\S+) at 0x\w+>\]$")


class _Stats(msgspec.Struct):
    mean: float
    median: float
    min: float
    rounds: int
    data: list[float | str] = []


class _Test(msgspec.Struct):
    name: str
    stats: _Stats
    fullname: str = ""
    group: str | None = None
    params: dict[str, Any] | None = None


class _Session(msgspec.Struct):
    benchmarks: list[_Test]


def sniff(head: Head) -> bool:
    return head.is_json_with("benchmarks") and ('"fullname"' in head.text or '"machine_info"' in head.text)


def read(path: Path, request: Request) -> Sheet:
    """Tests of one `group` compete. Without one, only the settings of the same test do."""
    notices: list[Notice] = []
    tests = read_json(path, _Session, notices, request.hints.encoding).benchmarks
    parameters = [_parameters(test) for test in tests]
    has_groups = any(test.group for test in tests)
    series = []
    for test, function, setting in zip(tests, _function_names(tests), parameters, strict=True):
        fields = {"test": function, **setting}
        if has_groups:
            fields = {"group": test.group or function} | fields
        series.append(_series(test, fields))
    if any(measured.summary for measured in series):
        notices.append(summarised(str(path), "Save with --benchmark-json or --benchmark-save-data."))
    rivals_differ_in = worded(parameters)
    if has_groups:
        rivals_differ_in.insert(0, "test")
    return Sheet(str(path), series, rivals_differ_in, notices)


def _function_names(tests: list[_Test]) -> list[str]:
    """A name is given with its module only where several modules have it."""
    names = [(test.name.partition("[")[0], test.fullname.partition("[")[0]) for test in tests]
    modules_with = Counter(short for short, _ in set(names))
    return [short if modules_with[short] == 1 else full for short, full in names]


def _series(test: _Test, fields: dict[str, str]) -> Series:
    stats = test.stats
    times = [time for time in stats.data if not isinstance(time, str)]
    if len(times) == stats.rounds:
        return Series(fields, as_times(times), label=test.name)
    return Series(fields, as_times([stats.mean]), label=test.name, summary={"median": stats.median, "min": stats.min})


def _parameters(test: _Test) -> dict[str, str]:
    """Old files have them only in the name, and a function is saved with its address, which differs between runs."""
    if test.params is not None:
        return {name: _ADDRESS.sub(r"\1", str(value)) for name, value in test.params.items()}
    if "[" in test.name:
        return {"param": test.name.partition("[")[2].removesuffix("]")}
    return {}
