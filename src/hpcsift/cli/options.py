"""The flags that mean the same in every command."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from hpcsift.core.errors import UsageError

_SEPARATOR = re.compile(r"(?<!\\),")

INPUT = Group("Reading the input", sort_key=1)
OUTPUT = Group("Output", sort_key=2)

Output = Annotated[
    Path | None,
    Parameter(["--output", "-o"], metavar="DIR", group=OUTPUT, help="Write the result, its tables, figures and page."),
]
Json = Annotated[bool, Parameter(group=OUTPUT, show_default=False, help="Print result.json and nothing else.")]
Figures = Annotated[Literal["svg", "png", "pdf"], Parameter(group=OUTPUT, help="The kind of file in DIR/figures.")]
Quiet = Annotated[
    bool, Parameter(["--quiet", "-q"], group=OUTPUT, show_default=False, help="No progress or warnings on stderr.")
]
Workers = Annotated[
    int | None,
    Parameter(["--workers", "-j"], metavar="N", group=OUTPUT, help="Threads to use. By default, the cores allowed."),
]
Scheduler = Annotated[
    str | None, Parameter(metavar="ADDRESS|FILE", group=OUTPUT, help="Use the workers of this Dask scheduler.")
]
Seed = Annotated[int, Parameter(metavar="N", group=OUTPUT, help="Seed of all random numbers.")]

Format = Annotated[
    str | None, Parameter(metavar="NAME", group=INPUT, help="Read as this format, whatever it looks like.")
]
Columns = Annotated[
    list[str] | None,
    Parameter(metavar="ROLE=NAME", group=INPUT, help="Which column of a table has a role. May repeat."),
]
Units = Annotated[
    list[str] | None, Parameter(metavar="COLUMN=UNIT", group=INPUT, help="The unit of a table's column. May repeat.")
]
Decimal = Annotated[
    Literal["point", "comma"] | None, Parameter(group=INPUT, help="A table's decimal mark, if in doubt.")
]
Dates = Annotated[Literal["dmy", "mdy"] | None, Parameter(group=INPUT, help="Day or month first, if in doubt.")]
Encoding = Annotated[
    str | None,
    Parameter(metavar="NAME", group=INPUT, help="The text's encoding, such as cp1251, if it is not Unicode."),
]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Common:
    output: Output = None
    json: Json = False
    figures: Figures = "svg"
    quiet: Quiet = False
    workers: Workers = None
    scheduler: Scheduler = None
    seed: Seed = 0


DEFAULTS = Common()


def pairs(flag: str, shape: str, words: list[str] | None) -> dict[str, str]:
    """`["time=elapsed"]` as `{"time": "elapsed"}`."""
    split = [word.partition("=") for word in words or ()]
    for word, (left, _, right) in zip(words or (), split, strict=True):
        if not left or not right:
            raise UsageError(f"{flag} cannot be {word!r}. Write it as {shape}.")
    return {left: right for left, _, right in split}


def sweeps(words: list[str] | None) -> dict[str, list[str]]:
    """`["n=1,2"]` as `{"n": ["1", "2"]}`. After a backslash, a comma is part of a value."""
    lists = pairs("--sweep", "NAME=A,B", words)
    if len(lists) < len(words or ()):
        raise UsageError("two sweeps have the same name. Give all its values in one, as NAME=A,B.")
    return {name: [value.replace(r"\,", ",") for value in _SEPARATOR.split(text)] for name, text in lists.items()}


def check_verbs(command: str, verbs: list[str], paths: list[Path]) -> None:
    for path in paths:
        if str(path) in verbs and not path.exists():
            raise UsageError(f"{path} must come right after the command: hpcsift {command} {path} ...")
