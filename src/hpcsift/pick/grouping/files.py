"""The file that a measurement came from, as one of its fields."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hpcsift.pick.readers.series import Series, Sheet

FILE = "file"
# A path parts before each slash, and before each ending such as `.json`. The `.5` of `v1.5` is no ending.
_PATH_JOINTS = re.compile(r"(?=/|\.[A-Za-z]\w*(?:\.|$))")


def series_with_file(sheets: Sequence[Sheet]) -> list[Series]:
    """The series of all sheets. The file is a field too, unless each file is a part of one experiment."""
    if _each_has_own_ranks(sheets):
        return [series for sheet in sheets for series in sheet.series]
    file_names = _distinct_names([sheet.origin for sheet in sheets])
    all_series = []
    for sheet, file_name in zip(sheets, file_names, strict=True):
        # Where the files are the rivals, a tool's own name for a benchmark is no name for a candidate.
        keeps_labels = len(sheets) == 1 or not sheet.files_compete
        for series in sheet.series:
            label = series.label if keeps_labels else ""
            all_series.append(replace(series, fields={FILE: file_name, **series.fields}, label=label))
    return all_series


def _each_has_own_ranks(sheets: Sequence[Sheet]) -> bool:
    if len(sheets) == 1:
        return False
    seen: set[str] = set()
    for sheet in sheets:
        ranks = {rank for series in sheet.series for rank in series.ranks}
        if not ranks or ranks & seen:
            return False
        seen |= ranks
    return True


def _distinct_names(origins: Sequence[str]) -> list[str]:
    """Each path less the folders and the ending that all share."""
    pieces_by_path = [_PATH_JOINTS.split(path) for path in _without_common_folder(origins)]
    while _share_last_piece(pieces_by_path):
        pieces_by_path = [pieces[:-1] for pieces in pieces_by_path]
    return ["".join(pieces) for pieces in pieces_by_path]


def _without_common_folder(origins: Sequence[str]) -> list[str]:
    if len(origins) == 1:
        return [Path(origins[0]).name]
    # Path.absolute would keep a `..`, and Path.resolve would name a link after its target.
    folder = os.path.commonpath([os.path.abspath(origin) for origin in origins])  # noqa: PTH100
    return [os.path.relpath(origin, folder) for origin in origins]


def _share_last_piece(pieces_by_path: Sequence[Sequence[str]]) -> bool:
    """Whether all paths end alike, and each would keep a piece without that ending."""
    ending = pieces_by_path[0][-1]
    return all(len(pieces) > 1 and pieces[-1] == ending for pieces in pieces_by_path)
