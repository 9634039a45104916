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
    commands = read_json(path, _Export, notices, request.hints.encoding).results
    parameters = [{name: str(value) for name, value in one.parameters.items()} for one in commands]
    series, templates, seen = [], dict[int, str](), Counter[tuple[str, ...]]()
    for one, own in zip(commands, parameters, strict=True):
        # Every command is run with every setting, so the k-th result of each setting is of the same command.
        seen[setting := tuple(own.values())] += 1
        template = templates.setdefault(seen[setting], _template(one.command, own))
        times = one.times or ([] if one.mean is None else [one.mean])
        kept = times if all(code == 0 for code in one.exit_codes) else []
        series.append(Series({"command": template, **own}, as_times(kept), label=one.command))
    if any(not one.times for one in commands):
        notices.append(summarised(str(path), "Keep the times that hyperfine exports."))
    return Sheet(str(path), series, ["command", *worded(parameters)], notices)


def _template(command: str, parameters: dict[str, str]) -> str:
    for name, value in parameters.items():
        command = f"{{{name}}}".join(re.split(rf"(?<![\w.]){re.escape(value)}(?![\w.])", command)) if value else command
    return command
