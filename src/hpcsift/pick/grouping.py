"""Which measured things compete, and under what names. Things that differ in any other field never meet."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from hpcsift.core.errors import InputError, UsageError, suggestion
from hpcsift.core.tables.columns import key_of
from hpcsift.core.words import listing
from hpcsift.pick.measurements import MAX_CANDIDATES, MAX_CELLS, Candidate, Group, Timings
from hpcsift.pick.readers.series import Request, Series, Sheet, is_size, number_in

FILE = "file"
WHOLE = "all"


def contests(sheets: Sequence[Sheet], request: Request) -> Timings:
    origins, series = [sheet.origin for sheet in sheets], _with_files(sheets)
    if len(series) > MAX_CANDIDATES or sum(one.times.size for one in series) > MAX_CELLS:
        raise InputError(f"the limits are {MAX_CANDIDATES:,} candidates and {MAX_CELLS:,} times.", origins[0])
    rivals, apart = roles(sheets, series, request)
    by_group: dict[tuple[str, ...], list[Series]] = {}
    for one in series:
        by_group.setdefault(_values(one, apart), []).append(one)
    groups = [_group(dict(zip(apart, key, strict=True)), members, rivals) for key, members in by_group.items()]
    titles = [_own_title(members) for members in by_group.values()]
    if all(titles) and len(set(titles)) == len(titles):
        groups = [replace(group, name=title) for group, title in zip(groups, titles, strict=True)]
    groups = _in_order(groups)
    if not any(group.candidates for group in groups):
        raise InputError(f"every candidate failed: {listing([n for g in groups for n in g.failed])}.", origins[0])
    reading = f"Candidates are told apart by {listing(rivals)}" + (f", groups by {listing(apart)}." if apart else ".")
    return Timings(origins, groups, [notice for sheet in sheets for notice in sheet.notices], reading, apart)


def roles(sheets: Sequence[Sheet], series: Sequence[Series], request: Request) -> tuple[list[str], list[str]]:
    """The fields that tell rivals apart, and those that tell groups apart."""
    known = list(dict.fromkeys(name for one in series for name in one.fields))
    varying = [name for name in known if len({one.fields.get(name) for one in series}) > 1]
    apart = [_field(name, known, "--group-by", sheets[0].origin) for name in request.group_by]
    rivals = [_field(name, known, "--candidate", sheets[0].origin) for name in request.candidate]
    if both := [name for name in rivals if name in apart]:
        raise UsageError(f"{both[0]} cannot be both --candidate and --group-by.")
    if not rivals:
        own = list(dict.fromkeys(name for sheet in sheets for name in sheet.candidate if name not in apart))
        rivals = own or [FILE]
        if FILE in varying and FILE not in apart and all(sheet.files_compete for sheet in sheets):
            rivals = own if own and _has_own_files(series, own) else [FILE]
        if apart and not (set(rivals) - set(apart)) & set(varying):
            rivals = [name for name in varying if name not in apart] or rivals
    spare = [name for name in varying if name not in (*rivals, *apart)]
    if request.candidate:
        spare = [name for name in spare if is_size(name) or not _is_alias(series, name, rivals)]
    apart += [name for name in spare if name != FILE or not _has_own_files(series, rivals)]
    return [name for name in rivals if name in varying] or rivals[:1], apart


def _values(one: Series, names: Sequence[str]) -> tuple[str, ...]:
    return tuple(one.fields.get(name, "") for name in names)


def _has_own_files(series: Sequence[Series], rivals: Sequence[str]) -> bool:
    pairs = {(_values(one, rivals), one.fields.get(FILE)) for one in series}
    return len(pairs) == len({candidate for candidate, _ in pairs})


def _is_alias(series: Sequence[Series], name: str, rivals: Sequence[str]) -> bool:
    """Whether the field only gives each candidate another name."""
    pairs = {(_values(one, rivals), one.fields.get(name)) for one in series}
    return len(pairs) == len({candidate for candidate, _ in pairs}) == len({value for _, value in pairs})


def _own_title(members: Sequence[Series]) -> str:
    return members[0].problem if len({one.problem for one in members}) == 1 else ""


def _in_order(groups: Sequence[Group]) -> list[Group]:
    """Each series by size, and no name twice."""
    first = {name: at for at, name in enumerate(dict.fromkeys(group.series for group in groups))}
    seen: Counter[str] = Counter()
    ordered = []
    for group in sorted(groups, key=lambda group: (first[group.series], group.size or 0)):
        seen[group.name] += 1
        ordered.append(group if seen[group.name] == 1 else replace(group, name=f"{group.name} #{seen[group.name]}"))
    return ordered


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
        replace(one, fields={FILE: name, **one.fields}, label=one.label * (len(sheets) == 1 or not sheet.files_compete))
        for sheet, name in zip(sheets, names, strict=True)
        for one in sheet.series
    ]


def _field(typed: str, known: Sequence[str], flag: str, origin: str) -> str:
    found = typed if typed in known else next((name for name in known if key_of(name) == key_of(typed)), None)
    if found is None:
        fields = f"The fields are {listing(known, 30)}."
        raise UsageError(f"{origin}: {flag} cannot be {typed!r}.{suggestion(typed, known)} {fields}")
    return found


def _group(problem: dict[str, str], members: Sequence[Series], rivals: Sequence[str]) -> Group:
    by_key: dict[str, list[Series]] = {}
    for one in members:
        by_key.setdefault(",".join(_values(one, rivals)), []).append(one)
    labels = [own[0].label for own in by_key.values()]
    names = labels if all(labels) and len(set(labels)) == len(labels) else list(by_key)
    candidates, failed = [], []
    for name, (key, own) in zip(names, by_key.items(), strict=True):
        if any(one.failed for one in own):
            failed.append(own[0].problem if FILE not in rivals and own[0].problem else name)
        else:
            is_list = len(rivals) > 1 and "," in name and (name == key or " " not in name)
            setting = ", ".join(f"{field}={own[0].fields.get(field)}" for field in rivals) if is_list else ""
            spoken = _title(zip(rivals, _values(own[0], rivals), strict=True)) if name != key else key
            candidates.append(replace(_joined(name or WHOLE, spoken, own), setting=setting))
    problem = {name: value for name, value in problem.items() if value}
    sized = next(
        (name for name in sorted(problem, key=is_size)[::-1] if number_in(problem[name]) is not None),
        None,
    )
    series = _title((name, value) for name, value in problem.items() if name != sized)
    return Group(_title(problem.items()) or WHOLE, candidates, failed, series, number_in(problem.get(sized or "", "")))


def _title(problem: Iterable[tuple[str, str]]) -> str:
    return ", ".join(value if number_in(value) is None else f"{name}={value}" for name, value in problem)


def _joined(name: str, key: str, parts: Sequence[Series]) -> Candidate:
    """Parts with other ranks stand side by side, and parts with the same ranks follow each other."""
    if len(parts) == 1:
        return Candidate(name, parts[0].times, parts[0].when, parts[0].ranks, key, parts[0].summary)
    rows: dict[str, list[float]] = {}
    for part in parts:
        for rank, times in zip(part.ranks or map(str, range(len(part.times))), part.times, strict=True):
            rows.setdefault(rank, []).extend(times)
    joined = np.full((len(rows), max(map(len, rows.values()))), np.nan)
    for row, own in zip(joined, rows.values(), strict=True):
        row[: len(own)] = own
    when = next((part.when for part in parts if part.when is not None and len(part.when) == joined.shape[1]), None)
    return Candidate(name, joined, when, list(rows) if parts[0].ranks else (), key)
