"""Telling that a file was given to the wrong command. The analyses cannot, since none of them knows the others."""

import importlib
import os
from pathlib import Path

from hpcsift.core.errors import InputError
from hpcsift.core.files.formats import detect
from hpcsift.core.files.opening import checked
from hpcsift.recording.job.folder import HEADER, is_recording

_ANALYSES = ("threads", "pick", "power", "numa", "compress")


def hint(command: str, error: InputError) -> str:
    """A sentence to append to an error about a file that only another analysis recognises, or else nothing."""
    if command not in ("job", *_ANALYSES) or error.origin is None:
        return ""
    path = Path(error.origin)
    # Some analyses read every file in a folder, and then stop at a saved result's page.
    if path.name == HEADER or (path.name == "report.html" and _holds_a_result(path.parent)):
        path = path.parent
    if os.path.isdir(path):  # noqa: PTH112 (a name may be too long for pathlib)
        return _about_a_folder(command, path)
    if not os.path.isfile(path) or (command != "job" and _format_of(path, command)):  # noqa: PTH113
        return ""
    for analysis in _ANALYSES:
        name = _format_of(path, analysis)
        if name and f"`hpcsift {analysis}`" not in str(error):
            return f" The file looks like the format {name}, which `hpcsift {analysis}` reads."
    return ""


def _about_a_folder(command: str, folder: Path) -> str:
    if is_recording(folder):
        return " The folder is a job's recording, which `hpcsift job` reads." if command in ("pick", "numa") else ""
    if _holds_a_result(folder):
        return " The folder holds a saved result, which `hpcsift report` shows."
    return ""


def _holds_a_result(folder: Path) -> bool:
    return os.path.isfile(folder / "result.json")  # noqa: PTH113


def _format_of(path: Path, analysis: str) -> str | None:
    """Any file may be a table, so that format tells nothing."""
    formats = importlib.import_module(f"hpcsift.{analysis}.reading").FORMATS
    try:
        name = detect(checked(path), formats).name
    except InputError:
        return None
    return None if name == "table" else name
