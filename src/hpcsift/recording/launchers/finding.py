"""Finding the launcher in a user's command, and the MPI compiler that belongs to it."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from hpcsift.core.errors import MissingToolError

MPI_LAUNCHERS = ("mpiexec", "mpirun", "orterun", "prterun")
# A job script is short. Anything longer is not searched to its end.
_MOST_SCRIPT_BYTES = 2**16


def position_of(launchers: Sequence[str], command: Sequence[str]) -> int | None:
    """Where one of these launchers stands in the command. It may follow a word such as `env` or `time`."""
    for position, word in enumerate(command):
        if Path(word).stem in launchers and shutil.which(word):
            return position
    return None


def words_with_scripts(command: Sequence[str]) -> list[str]:
    """The command's words, with those inside `sh -c '...'` and inside the scripts that it names.

    A launcher may stand in any of them. The words are split at blanks, which is good enough for searching.
    """
    words: list[str] = []
    for argument in command:
        if shutil.which(argument) or Path(argument).suffix == ".sh":
            words.append(argument)
            if Path(argument).stem not in MPI_LAUNCHERS:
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
    raise MissingToolError("the recorder is built with the program's mpicc, and none was found. Name it with --mpicc.")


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
