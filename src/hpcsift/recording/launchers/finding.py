"""Finding the launcher in a user's command, and the MPI compiler that belongs to it."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from hpcsift.core.errors import MissingToolError

MPI_LAUNCHERS = ("mpiexec", "mpirun", "orterun", "prterun")
# Debian and the MPIs themselves add these to a launcher's name. With any other ending it is a script of the user's.
_MPI_SUFFIX = re.compile(r"\.(openmpi|mpich|mvapich|hydra)\w*$")
_FLAGS_WITH_TWO_VALUES = ("mca", "gmca", "prtemca", "pmixmca", "genv", "env")
# The value of one of these may be the name of a program, and is then not the one that the launcher starts.
_FLAGS_THAT_NAME_PROGRAMS = (
    *("launcher", "launcher-exec", "bootstrap", "bootstrap-exec", "launch-agent"),
    *("J", "job-name", "p", "partition", "prolog", "epilog", "task-prolog", "task-epilog"),
)
# A job script is short. Anything longer is not searched to its end.
_MOST_SCRIPT_BYTES = 2**16


def launcher_name(word: str) -> str:
    """`mpirun` for /usr/bin/mpirun.openmpi."""
    return _MPI_SUFFIX.sub("", Path(word).name)


def position_of(launchers: Sequence[str], command: Sequence[str]) -> int | None:
    """Where one of these launchers stands in the command. It may follow a word such as `env` or `time`."""
    for position, word in enumerate(command):
        if launcher_name(word) in launchers and shutil.which(word):
            return position
    return None


def option_positions(launchers: Sequence[str], command: Sequence[str]) -> list[int]:
    """Where the launcher's options and their values stand. The program's own arguments are never among them.

    No list of every launcher's flags is needed: the options end at the first word that is a program or that no flag
    could take. After a colon, MPI's launchers take further options and another program.
    """
    start = position_of(launchers, command)
    if start is None:
        return []
    positions = _options_from(start + 1, command)
    if launcher_name(command[start]) in MPI_LAUNCHERS:
        for position in range(start + 1, len(command)):
            if command[position] == ":":
                positions += _options_from(position + 1, command)
    return positions


def _options_from(start: int, command: Sequence[str]) -> list[int]:
    positions: list[int] = []
    certain_values = 0
    may_be_a_value = False
    for position in range(start, len(command)):
        word = command[position]
        if certain_values:
            certain_values = 0 if "=" in word else certain_values - 1
        elif word.startswith("-") and word != "--":
            flag = word.lstrip("-")
            if flag in _FLAGS_WITH_TWO_VALUES:
                certain_values = 2
            elif flag in _FLAGS_THAT_NAME_PROGRAMS:
                certain_values = 1
            may_be_a_value = "=" not in word and not certain_values
        elif may_be_a_value and not (shutil.which(word) or shutil.which(word, path=".")):
            may_be_a_value = False
        else:
            break
        positions.append(position)
    return positions


def words_with_scripts(command: Sequence[str]) -> list[str]:
    """The command's words, with those inside `sh -c '...'` and inside the scripts that it names.

    A launcher may stand in any of them. The words are split at blanks, which is good enough for searching.
    """
    words: list[str] = []
    for argument in command:
        if shutil.which(argument) or Path(argument).suffix == ".sh":
            words.append(argument)
            if launcher_name(argument) not in MPI_LAUNCHERS:
                words += _script_words(Path(shutil.which(argument) or argument))
        else:
            words += _split(argument)
    return words


def compiler_for(command: Sequence[str]) -> str:
    """The mpicc beside the launcher, with its suffix as in Debian's mpirun.openmpi, or else the one on the PATH."""
    candidates: list[str] = []
    words = words_with_scripts(command)
    position = position_of(MPI_LAUNCHERS, words)
    if position is not None:
        launcher = Path(shutil.which(words[position]) or words[position])
        candidates.append(str(launcher.with_name(f"mpicc{launcher.suffix}")))
        candidates.append(str(launcher.with_name("mpicc")))
    for candidate in [*candidates, "mpicc"]:
        if found := shutil.which(candidate):
            return found
    raise MissingToolError("our library is built with the program's mpicc, and none was found. Name it with --mpicc.")


def launcher_for(compiler: str) -> str | None:
    """The launcher beside an mpicc, with its suffix."""
    path = Path(shutil.which(compiler) or compiler)
    for name in MPI_LAUNCHERS:
        if found := shutil.which(str(path.with_name(name + path.suffix))):
            return found
    return None


def _script_words(path: Path) -> list[str]:
    try:
        if not path.is_file():
            return []
        with path.open("rb") as file:
            head = file.read(_MOST_SCRIPT_BYTES)
    except OSError:
        return []
    if b"\0" in head:
        return []
    words: list[str] = []
    for line in head.decode(errors="replace").splitlines():
        if not line.lstrip().startswith("#"):
            words += _split(line)
    return words


def _split(text: str) -> list[str]:
    return [word.strip("\"'();") for word in text.split()]
