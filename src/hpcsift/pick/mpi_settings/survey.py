"""What the program's MPI says of itself, in the file that native/calls/survey.c writes."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

# The variable that names the file to the job's library.
PATH_VARIABLE = "HPCSIFT_JOB_SURVEY"
_TEXTS_PER_VARIABLE = 4


@dataclass(frozen=True)
class Variable:
    """One of MPI_T's control variables.

    Attributes:
        value: Its value in the program's run, if that is a whole number.
        choices: The names of its values, where the library lists them.
        description: The library's help.
    """

    value: int | None = None
    choices: tuple[str, ...] = ()
    description: str = ""


@dataclass(frozen=True)
class Survey:
    version: str
    variables: Mapping[str, Variable]

    def value(self, name: str) -> int | None:
        return self.variables.get(name, Variable()).value


def read_survey(path: Path) -> Survey | None:
    """None if no MPI program reached MPI_Finalize. A file that was cut short gives the version alone."""
    if not path.exists():
        return None
    version, *texts = path.read_text(errors="replace").split("\0")
    # The closing text, and what follows its zero byte.
    is_whole = len(texts) % _TEXTS_PER_VARIABLE == 2 and texts[-2:] == ["", ""]
    if not is_whole:
        return Survey(version, {})
    variables = {}
    for start in range(0, len(texts) - 2, _TEXTS_PER_VARIABLE):
        name, value, choices, description = texts[start : start + _TEXTS_PER_VARIABLE]
        choice_names = tuple(line.partition("=")[2] for line in choices.splitlines())
        variables[name] = Variable(int(value) if value else None, choice_names, description)
    return Survey(version, variables)
