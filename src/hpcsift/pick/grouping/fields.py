"""Which fields tell rivals apart, and which tell groups apart."""

from collections.abc import Sequence
from typing import NamedTuple

from hpcsift.core.errors import UsageError, suggestion
from hpcsift.core.tables.columns import key_of
from hpcsift.core.words import listing
from hpcsift.pick.grouping.files import FILE
from hpcsift.pick.readers.series import Request, Series, Sheet, is_size


class Fields(NamedTuple):
    of_candidates: list[str]
    of_groups: list[str]


def assign_fields(sheets: Sequence[Sheet], all_series: Sequence[Series], request: Request) -> Fields:
    """The user's choice comes first, and then the format's. Any other field that varies makes groups."""
    known = list(dict.fromkeys(name for series in all_series for name in series.fields))
    varying = [name for name in known if _varies(name, all_series)]
    origin = sheets[0].origin
    of_groups = [_find_field(typed, known, "--group-by", origin) for typed in request.group_by]
    of_candidates = [_find_field(typed, known, "--candidate", origin) for typed in request.candidate]
    for name in of_candidates:
        if name in of_groups:
            raise UsageError(f"{name} cannot be both --candidate and --group-by.")
    if not of_candidates:
        of_candidates = _usual_candidate_fields(sheets, all_series, varying, of_groups)

    unassigned = [name for name in varying if name not in of_candidates and name not in of_groups]
    for name in unassigned:
        if name == FILE and _is_fixed_by(FILE, of_candidates, all_series):
            continue
        if request.candidate and not is_size(name) and _is_alias(name, of_candidates, all_series):
            continue
        of_groups.append(name)

    # A field that is the same everywhere would only lengthen the names.
    telling = [name for name in of_candidates if name in varying]
    return Fields(telling or of_candidates[:1], of_groups)


def values_of(series: Series, names: Sequence[str]) -> tuple[str, ...]:
    return tuple(series.fields.get(name, "") for name in names)


def _varies(name: str, all_series: Sequence[Series]) -> bool:
    return len({series.fields.get(name) for series in all_series}) > 1


def _find_field(typed: str, known: Sequence[str], flag: str, origin: str) -> str:
    """By its exact name, or else by one that differs only in case and punctuation."""
    if typed in known:
        return typed
    for name in known:
        if key_of(name) == key_of(typed):
            return name
    raise UsageError(
        f"{origin}: {flag} cannot be {typed!r}.{suggestion(typed, known)} The fields are {listing(known, 30)}."
    )


def _usual_candidate_fields(
    sheets: Sequence[Sheet], all_series: Sequence[Series], varying: Sequence[str], of_groups: Sequence[str]
) -> list[str]:
    """Those that the formats name. Where several files hold the same candidates, the files are the rivals."""
    suggested = dict.fromkeys(name for sheet in sheets for name in sheet.candidate)
    chosen = [name for name in suggested if name not in of_groups] or [FILE]
    files_compete = FILE in varying and FILE not in of_groups and all(sheet.files_compete for sheet in sheets)
    if files_compete and not _is_fixed_by(FILE, chosen, all_series):
        chosen = [FILE]

    # If the user's groups leave those nothing to tell apart, whatever else varies competes.
    still_varying = [name for name in varying if name not in of_groups]
    if of_groups and still_varying and set(chosen).isdisjoint(still_varying):
        return still_varying
    return chosen


def _is_fixed_by(name: str, of_candidates: Sequence[str], all_series: Sequence[Series]) -> bool:
    """Whether each candidate has only one value of the field."""
    pairs = {(values_of(series, of_candidates), series.fields.get(name)) for series in all_series}
    candidates = {candidate for candidate, _ in pairs}
    return len(pairs) == len(candidates)


def _is_alias(name: str, of_candidates: Sequence[str], all_series: Sequence[Series]) -> bool:
    """Whether the field only gives each candidate another name."""
    candidates = {values_of(series, of_candidates) for series in all_series}
    values = {series.fields.get(name) for series in all_series}
    return len(values) == len(candidates) and _is_fixed_by(name, of_candidates, all_series)
