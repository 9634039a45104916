"""hyperfine's --export-json. A run that failed stays among the times, and is often the fastest."""

import re
from collections import Counter
from pathlib import Path

import msgspec

from hpcsift.core.errors import Notice
from hpcsift.core.files.documents import read_json
from hpcsift.core.files.formats import Head
from hpcsift.pick.readers.series import Request, Series, Sheet, as_times, summarised, worded


class _Command(msgspec.Struct):
    command: str
    mean: float | None = None
    times: list[float] | None = None
    exit_codes: list[int | None] = []
    parameters: dict[str, str | int | float] = {}


class _Export(msgspec.Struct):
    results: list[_Command]


def sniff(head: Head) -> bool:
    return head.is_json_with("results", "command")


def read(path: Path, request: Request) -> Sheet:
    notices: list[Notice] = []
    results = read_json(path, _Export, notices, request.hints.encoding).results
    settings = []
    series = []
    templates: dict[int, str] = {}
    results_per_setting: Counter[tuple[str, ...]] = Counter()
    for result in results:
        setting = {name: str(value) for name, value in result.parameters.items()}
        settings.append(setting)
        # Every command is run with every setting, so the k-th result of each setting is of the same command.
        values = tuple(setting.values())
        results_per_setting[values] += 1
        template = templates.setdefault(results_per_setting[values], _template(result.command, setting))
        series.append(Series({"command": template, **setting}, as_times(_times(result)), label=result.command))
    if not all(result.times for result in results):
        notices.append(summarised(str(path), "Keep the times that hyperfine exports."))
    return Sheet(str(path), series, ["command", *worded(settings)], notices)


def _times(result: _Command) -> list[float]:
    """A command with any failed run has none."""
    if any(code != 0 for code in result.exit_codes):
        return []
    if result.times:
        return result.times
    return [] if result.mean is None else [result.mean]


def _template(command: str, setting: dict[str, str]) -> str:
    """The command with `{name}` in place of each parameter's value."""
    for name, value in setting.items():
        if value:
            around_the_value = re.split(rf"(?<![\w.]){re.escape(value)}(?![\w.])", command)
            command = f"{{{name}}}".join(around_the_value)
    return command
