"""From the series that readers give to named groups of named candidates."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from hpcsift.core.errors import InputError
from hpcsift.core.words import listing
from hpcsift.pick.grouping.fields import Fields, assign_fields, values_of
from hpcsift.pick.grouping.files import FILE, series_with_file
from hpcsift.pick.grouping.unmatched import unmatched
from hpcsift.pick.labels import numbered_if_alike, shortened
from hpcsift.pick.measurements import MAX_CANDIDATES, MAX_CELLS, Candidate, Group, Timings
from hpcsift.pick.readers.series import Request, Series, Sheet, is_size, number_in

# The name of a group or a candidate that no field tells from any other.
WHOLE = "all"


def to_timings(sheets: Sequence[Sheet], request: Request) -> Timings:
    origins = [sheet.origin for sheet in sheets]
    all_series = series_with_file(sheets)
    if len(all_series) > MAX_CANDIDATES or sum(series.times.size for series in all_series) > MAX_CELLS:
        raise InputError(f"the limits are {MAX_CANDIDATES:,} candidates and {MAX_CELLS:,} times.", origins[0])

    fields = assign_fields(sheets, all_series, request)
    parameters = list(dict.fromkeys(name for sheet in sheets for name in sheet.candidate))
    groups = _numbered_if_alike(_in_order(_groups(all_series, fields, parameters)))
    if not any(group.candidates for group in groups):
        failed = list(dict.fromkeys(name for group in groups for name in group.failed))
        raise InputError(f"every candidate failed: {listing(failed)}.", origins[0])
    notices = [notice for sheet in sheets for notice in sheet.notices]
    if not any(sheet.files_compete for sheet in sheets):
        notices += unmatched(all_series, fields, request)
    return Timings(origins, groups, notices, _explanation(fields), fields.of_groups, _rate_unit(sheets))


def _rate_unit(sheets: Sequence[Sheet]) -> str | None:
    first, *others = sheets
    for sheet in others:
        if sheet.rate_unit != first.rate_unit:
            raise InputError(f"its unit differs from that of {first.origin}, so they cannot be compared.", sheet.origin)
    return first.rate_unit


def _explanation(fields: Fields) -> str:
    text = f"Candidates are told apart by {listing(fields.of_candidates)}"
    if fields.of_groups:
        text += f", groups by {listing(fields.of_groups)}"
    return f"{text}."


def _groups(all_series: Sequence[Series], fields: Fields, parameters: Sequence[str]) -> list[Group]:
    """A group has the tool's own name for its job if those tell all groups apart, and else its fields' values."""
    by_job: dict[tuple[str, ...], list[Series]] = {}
    for series in all_series:
        by_job.setdefault(values_of(series, fields.of_groups), []).append(series)
    groups = [_group(members, fields, parameters) for members in by_job.values()]
    tool_names = [_common_problem(members) for members in by_job.values()]
    if _are_distinct(tool_names):
        return [replace(group, name=name) for group, name in zip(groups, tool_names, strict=True)]
    if len(groups) > 1:
        # A group that has none of the others' fields, as hyperfine's reference, is not the whole.
        for position, name in enumerate(tool_names):
            if name and groups[position].name == WHOLE:
                groups[position] = replace(groups[position], name=name)
    return groups


def _common_problem(members: Sequence[Series]) -> str:
    problems = {series.problem for series in members}
    return problems.pop() if len(problems) == 1 else ""


def _are_distinct(names: Sequence[str]) -> bool:
    return all(names) and len(set(names)) == len(names)


def _in_order(groups: Sequence[Group]) -> list[Group]:
    """Each series of sizes where it first appears, and within it by size."""
    places: dict[str, int] = {}
    for group in groups:
        places.setdefault(group.series, len(places))
    return sorted(groups, key=lambda group: (places[group.series], group.size or 0))


def _numbered_if_alike(groups: Sequence[Group]) -> list[Group]:
    seen: Counter[str] = Counter()
    numbered = []
    for group in groups:
        seen[group.name] += 1
        if seen[group.name] > 1:
            group = replace(group, name=f"{group.name} #{seen[group.name]}")
        numbered.append(group)
    return numbered


def _group(members: Sequence[Series], fields: Fields, parameters: Sequence[str]) -> Group:
    if len({series.fields.get(FILE) for series in members}) > 1:
        # The lines of different files say nothing about the order of measuring.
        members = [replace(series, lines=None) for series in members]
    by_name = _by_name(members, fields.of_candidates)
    candidates, failed = _candidates(by_name, fields.of_candidates, parameters)
    labels = _labels({name: parts[0] for name, parts in by_name.items()}, fields.of_candidates)
    job = {name: value for name, value in _field_values(members[0], fields.of_groups).items() if value}
    size_field = _size_field(job)
    size = None if size_field is None else number_in(job[size_field])
    job_but_size = {name: value for name, value in job.items() if name != size_field}
    return Group(_title(job) or WHOLE, candidates, failed, series=_title(job_but_size), size=size, labels=labels)


def _size_field(job: Mapping[str, str]) -> str | None:
    """The last numeric field that is called like a size, or else the last numeric one."""
    numeric = [name for name, value in job.items() if number_in(value) is not None]
    eligible = [name for name in numeric if is_size(name)] or numeric
    return eligible[-1] if eligible else None


def _field_values(series: Series, names: Sequence[str]) -> dict[str, str]:
    return dict(zip(names, values_of(series, names), strict=True))


def _title(values: Mapping[str, str]) -> str:
    """Such as `allreduce, size=1024`: a word explains itself, and a number needs its field's name."""
    words = [value if number_in(value) is None else f"{name}={value}" for name, value in values.items()]
    return ", ".join(words)


def _by_name(members: Sequence[Series], candidate_fields: Sequence[str]) -> dict[str, list[Series]]:
    """Candidates have the tool's own names if those tell them apart, and else their fields' values."""
    by_values: dict[str, list[Series]] = {}
    for series in members:
        by_values.setdefault(",".join(values_of(series, candidate_fields)), []).append(series)
    tool_names = [parts[0].label for parts in by_values.values()]
    if _are_distinct(tool_names):
        return dict(zip(tool_names, by_values.values(), strict=True))
    return by_values


def _labels(by_name: Mapping[str, Series], candidate_fields: Sequence[str]) -> dict[str, str]:
    """The source's own, or NAME=value in place of bare values, or the name, shortened if it is long."""
    titles = [series.title for series in by_name.values()]
    if _are_distinct(titles):
        return dict(zip(by_name, titles, strict=True))
    labels = shortened([name or WHOLE for name in by_name])
    for place, (name, series) in enumerate(by_name.items()):
        if _is_list_of_values(name, series, candidate_fields):
            labels[place] = _setting(series, candidate_fields)
    return dict(zip(by_name, numbered_if_alike(labels), strict=True))


def _is_list_of_values(name: str, series: Series, candidate_fields: Sequence[str]) -> bool:
    """Whether the name says nothing without the names of its fields, as `64,8,1` and `4`."""
    if series.title or candidate_fields == [FILE]:
        return False
    if series.is_setting:
        return True
    is_named_by_values = name == ",".join(values_of(series, candidate_fields))
    return is_named_by_values and (len(candidate_fields) > 1 or number_in(name) is not None)


def _setting(series: Series, names: Sequence[str]) -> str:
    return ", ".join(f"{name}={series.fields[name]}" for name in names if name in series.fields)


def _candidates(
    by_name: Mapping[str, Sequence[Series]], candidate_fields: Sequence[str], parameters: Sequence[str]
) -> tuple[list[Candidate], list[str]]:
    """The candidates of one group, and the names of those that failed."""
    candidates = []
    failed = []
    for name, parts in by_name.items():
        if not any(part.failed for part in parts):
            candidates.append(_candidate(name, parts, candidate_fields, parameters))
        elif parts[0].problem and FILE not in candidate_fields:
            failed.append(parts[0].problem)
        else:
            failed.append(name)
    return candidates, failed


def _candidate(
    name: str, parts: Sequence[Series], candidate_fields: Sequence[str], parameters: Sequence[str]
) -> Candidate:
    first = parts[0]
    is_named_by_values = name == ",".join(values_of(first, candidate_fields))
    # A tool's label may hold the size of the job, and so differ from group to group.
    key = name if is_named_by_values else _title(_field_values(first, candidate_fields))
    setting = ""
    if _is_list_of_values(name, first, candidate_fields):
        # A kernel also needs the parameters that were not varied.
        setting = _setting(first, parameters if first.is_setting else candidate_fields)
    joined = _joined(parts)
    return Candidate(
        name or WHOLE,
        joined.times,
        joined.when,
        joined.ranks,
        key,
        joined.summary,
        setting,
        joined.lines,
        joined.command,
    )


def _joined(parts: Sequence[Series]) -> Series:
    """Parts with other ranks stand side by side, and parts with the same ranks follow each other."""
    if len(parts) == 1:
        return parts[0]
    times_by_rank: dict[str, list[float]] = {}
    for part in parts:
        ranks = part.ranks or [str(rank) for rank in range(len(part.times))]
        for rank, rank_times in zip(ranks, part.times, strict=True):
            times_by_rank.setdefault(rank, []).extend(rank_times)

    rounds = max(len(rank_times) for rank_times in times_by_rank.values())
    times = np.full((len(times_by_rank), rounds), np.nan)
    for row, rank_times in enumerate(times_by_rank.values()):
        times[row, : len(rank_times)] = rank_times
    # A part's clock holds for all only if the part has every round.
    whole_clocks = (part.when for part in parts if part.when is not None and len(part.when) == rounds)
    rank_names = list(times_by_rank) if parts[0].ranks else ()
    return Series(parts[0].fields, times, next(whole_clocks, None), rank_names)
