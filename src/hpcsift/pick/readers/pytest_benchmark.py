"""pytest-benchmark's JSON. --benchmark-json keeps the samples, and --benchmark-save by default does not."""

import re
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
    homes: dict[str, set[str]] = {}
    for test in tests:
        homes.setdefault(test.name.partition("[")[0], set()).add(test.fullname.partition("[")[0])
    series, grouped = [], any(test.group for test in tests)
    for test, own in zip(tests, parameters, strict=True):
        short, stats = test.name.partition("[")[0], test.stats
        function = short if len(homes[short]) == 1 else test.fullname.partition("[")[0]
        fields = ({"group": test.group or function} if grouped else {}) | {"test": function, **own}
        times = [time for time in stats.data if not isinstance(time, str)]
        summary = {} if len(times) == stats.rounds else {"median": stats.median, "min": stats.min}
        series.append(Series(fields, as_times([stats.mean] if summary else times), label=test.name, summary=summary))
    if any(one.summary for one in series):
        notices.append(summarised(str(path), "Save with --benchmark-json or --benchmark-save-data."))
    return Sheet(str(path), series, [*["test"] * grouped, *worded(parameters)], notices)


def _parameters(test: _Test) -> dict[str, str]:
    """Old files have them only in the name, and a function is saved with its address, which differs between runs."""
    if test.params is None:
        return {"param": test.name.partition("[")[2].removesuffix("]")} if "[" in test.name else {}
    return {name: _ADDRESS.sub(r"\1", str(value)) for name, value in test.params.items()}
