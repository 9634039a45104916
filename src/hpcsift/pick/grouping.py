"""Which measured things compete, and under what names. Things that differ in any other field never meet."""

import math
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from hpcsift.core.errors import InputError, UsageError, suggestion
from hpcsift.core.tables.columns import key_of
from hpcsift.core.words import listing
from hpcsift.pick.readers.series import Request, Series, Sheet
from hpcsift.pick.timings import MAX_CANDIDATES, MAX_CELLS, Candidate, Group, Timings

FILE = "file"
WHOLE = "all"


def contests(sheets: Sequence[Sheet], request: Request) -> Timings:
    origins = [sheet.origin for sheet in sheets]
    series = _with_files(sheets)
    if len(series) > MAX_CANDIDATES or sum(one.times.size for one in series) > MAX_CELLS:
        raise InputError(f"the limits are {MAX_CANDIDATES:,} candidates and {MAX_CELLS:,} times.", origins[0])
    known = list(dict.fromkeys(name for one in series for name in one.fields))
    apart = [_field(name, known, "--group-by") for name in request.group_by]
    rivals = [_field(name, known, "--candidate") for name in request.candidate]
    if both := [name for name in rivals if name in apart]:
        raise UsageError(f"{both[0]} cannot be both --candidate and --group-by.")
    if not rivals:
        rivals = [name for name in _usual_rivals(sheets) if name not in apart]
        rivals = rivals or [name for name in known if name not in apart and apart]
    varying = [name for name in known if len({one.fields.get(name) for one in series}) > 1]
    apart += [name for name in varying if name not in (*rivals, *apart) and not _follows(series, name, rivals)]
    by_group: dict[tuple[str, ...], list[Series]] = {}
    for one in series:
        by_group.setdefault(tuple(one.fields.get(name, "") for name in apart), []).append(one)
    shown = [name for name in rivals if name in varying] or rivals
    groups = [_group(dict(zip(apart, key, strict=True)), members, shown) for key, members in by_group.items()]
    first = {name: at for at, name in reversed(list(enumerate(group.series for group in groups)))}
    groups.sort(key=lambda group: (first[group.series], group.size or 0))
    if not any(group.candidates for group in groups):
        raise InputError(f"every candidate failed: {listing([n for g in groups for n in g.failed])}.", origins[0])
    reading = f"Candidates are told apart by {listing(shown) or FILE}" + (
        f", groups by {listing(apart)}." if apart else "."
    )
    return Timings(origins, groups, [notice for sheet in sheets for notice in sheet.notices], reading)


def distinct_names(origins: Sequence[str]) -> list[str]:
    """Each path less the folders and the ending that all share."""
    folder = os.path.commonpath([os.path.abspath(origin) for origin in origins]) if len(origins) > 1 else ""  # noqa: PTH100
    paths = [os.path.relpath(origin, folder) if folder else os.path.basename(origin) for origin in origins]  # noqa: PTH119
    parts = [re.split(r"(?=/|\.[A-Za-z]\w*(?:\.|$))", path) for path in paths]
    while all(len(own) > 1 and own[-1] == parts[0][-1] for own in parts):
        parts = [own[:-1] for own in parts]
    return ["".join(own) for own in parts]


def _with_files(sheets: Sequence[Sheet]) -> list[Series]:
    """The file is a field too, unless each file is a part of one experiment, with ranks of its own."""
    ranks = [{rank for one in sheet.series for rank in one.ranks} for sheet in sheets]
    if len(sheets) > 1 and all(ranks) and sum(map(len, ranks)) == len(set().union(*ranks)):
        return [one for sheet in sheets for one in sheet.series]
    names = distinct_names([sheet.origin for sheet in sheets])
    return [
        replace(one, fields={FILE: name, **one.fields}, label=one.label if len(sheets) == 1 else "")
        for sheet, name in zip(sheets, names, strict=True)
        for one in sheet.series
    ]


def _usual_rivals(sheets: Sequence[Sheet]) -> list[str]:
    return list(dict.fromkeys(name for sheet in sheets for name in sheet.candidate)) or [FILE]


def _follows(series: Sequence[Series], name: str, rivals: Sequence[str]) -> bool:
    """Whether it is only the file, and each candidate has its own."""
    pairs = {(tuple(one.fields.get(rival) for rival in rivals), one.fields.get(name)) for one in series}
    return name == FILE and len(pairs) == len({candidate for candidate, _ in pairs})


def _field(typed: str, known: Sequence[str], flag: str) -> str:
    found = typed if typed in known else next((name for name in known if key_of(name) == key_of(typed)), None)
    if found is None:
        raise UsageError(f"{flag} cannot be {typed!r}.{suggestion(typed, known)} The fields are {listing(known, 30)}.")
    return found


def _group(problem: dict[str, str], members: Sequence[Series], rivals: Sequence[str]) -> Group:
    by_key: dict[str, list[Series]] = {}
    for one in members:
        by_key.setdefault(",".join(one.fields.get(name, "") for name in rivals), []).append(one)
    labels = [own[0].label for own in by_key.values()]
    names = labels if all(labels) and len(set(labels)) == len(labels) else list(by_key)
    candidates, failed = [], []
    for name, (key, own) in zip(names, by_key.items(), strict=True):
        if any(one.failed for one in own):
            failed.append(name)
        else:
            candidates.append(_joined(name or WHOLE, key, own))
    problem = {name: value for name, value in problem.items() if value}
    sized = next((name for name in reversed(problem) if _number(problem[name]) is not None), None)
    series = _title((name, value) for name, value in problem.items() if name != sized)
    return Group(_title(problem.items()) or WHOLE, candidates, failed, series, _number(problem.get(sized or "", "")))


def _title(problem: Iterable[tuple[str, str]]) -> str:
    return ", ".join(value if _number(value) is None else f"{name}={value}" for name, value in problem)


def _number(text: str) -> float | None:
    try:
        return value if math.isfinite(value := float(text)) else None
    except ValueError:
        return None


def _joined(name: str, key: str, parts: Sequence[Series]) -> Candidate:
    """Parts with other ranks stand side by side, and parts with the same ranks follow each other."""
    if len(parts) == 1:
        return Candidate(name, parts[0].times, parts[0].when, parts[0].ranks, key)
    rows: dict[str, list[float]] = {}
    for part in parts:
        for rank, times in zip(part.ranks or map(str, range(len(part.times))), part.times, strict=True):
            rows.setdefault(rank, []).extend(times)
    joined = np.full((len(rows), max(map(len, rows.values()))), np.nan)
    for row, own in zip(joined, rows.values(), strict=True):
        row[: len(own)] = own
    when = next((part.when for part in parts if part.when is not None and len(part.when) == joined.shape[1]), None)
    return Candidate(name, joined, when, list(rows) if parts[0].ranks else (), key)
