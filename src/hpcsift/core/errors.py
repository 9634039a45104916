"""Everything that can go wrong for a reason that the user can act on."""

import difflib
import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path


class Error(Exception):
    """Base of all hpcsift errors. The message says what was found and what to do."""


class InputError(Error):
    """An input cannot be read, or does not hold what the analysis needs.

    Args:
        message: What was found, and what to do.
        origin: The file, whose name then leads the message.
        line: The line in that file, counted from 1.
    """

    def __init__(self, message: str, origin: str | os.PathLike[str] | None = None, line: int | None = None) -> None:
        place = "" if origin is None else f"{origin}: " if line is None else f"{origin}, line {line}: "
        super().__init__(place + message)
        self.origin = origin


class UsageError(Error):
    """An option has a value that makes no sense, whatever the input."""


class OutputError(Error):
    """A result cannot be written where it was asked for."""


class MissingToolError(Error):
    """A program, package or processor feature that the task needs is absent."""


class Terminated(SystemExit):
    """The command `hpcsift` got SIGTERM, as at a batch job's time limit. A race may catch it to keep its runs."""


@dataclass(frozen=True)
class Notice:
    """A warning that travels with a result: a stable code, and a message for people."""

    code: str
    message: str


def reason_of(error: Exception) -> str:
    """Why an optional step failed, as a sentence. Only our own errors are written for the user."""
    if isinstance(error, Error):
        return str(error)
    first_line = str(error).partition("\n")[0].rstrip(".")
    return f"it failed with {type(error).__name__} ({first_line})."


def check_choice(flag: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise UsageError(f"{flag} cannot be {value!r}. Choose from: {', '.join(choices)}.")


def check_range(flag: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise UsageError(f"{flag} must be between {low:,} and {high:,}, not {value:,}.")


def check_version(found: object, kind: str, known: int, path: Path | None = None, line: int | None = None) -> None:
    """Refuse a stored format that is newer than the `known` version."""
    if type(found) is not int or found < 1:
        raise InputError("its format_version must be a whole number from 1.", path, line)
    if found > known:
        problem = f"this is version {found} of {kind}, and this hpcsift reads up to version {known}."
        raise InputError(f"{problem} Install a newer hpcsift.", path, line)


def suggestion(typed: str, known: Iterable[str]) -> str:
    """A sentence to append to an error about an unknown name, or nothing if no name is close."""
    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(typed.lower(), by_lower, n=1)
    return f" Did you mean {by_lower[close[0]]}?" if close else ""


def missing_extra(task: str, extra: str) -> MissingToolError:
    """The project is on no registry, so the command names its folder."""
    checkout = Path(__file__).parents[3]
    source = checkout if (checkout / "pyproject.toml").is_file() else "PATH/TO/hpcsift"
    return MissingToolError(f"{task} needs the extra {extra}. Install it with: pip install '{source}[{extra}]'")
