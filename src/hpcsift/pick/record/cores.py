"""How many cores a command uses, as far as its text and its sweeps tell."""

import re
from collections.abc import Mapping, Sequence

_RANK_NAMES = re.compile(r"(n|num_?|n_|mpi_?)?(ranks?|tasks?|procs?|process(es|ors))|np", re.IGNORECASE)
_THREAD_NAMES = re.compile(r"(n|num_?|n_|omp_(num_)?)?(threads?|cores|workers)|(nt)?omp", re.IGNORECASE)
# The launcher's own -n, among its flags and their values. A later one is the program's.
_RANKS = re.compile(
    r"\b(?:mpirun|mpiexec|srun|aprun)\S*"
    r"(?: +-\S+(?: +[^-\s./]\S*){0,2}?)*?"
    r" +(?:-np|-n|--np|--ntasks)[ =]*([\d${][\w{}$]*)"
)
_THREADS = re.compile(r"\bOMP_NUM_THREADS=([\w{}$]+)")


def counts_ranks(name: str, commands: Sequence[str]) -> bool:
    return _RANK_NAMES.fullmatch(name) is not None or _fills_only(name, _RANKS, commands)


def counts_threads(name: str, commands: Sequence[str]) -> bool:
    return _THREAD_NAMES.fullmatch(name) is not None or _fills_only(name, _THREADS, commands)


def cores_of(command: str, setting: Mapping[str, str], variables: Mapping[str, str]) -> int | None:
    """Ranks times threads of a command whose sweeps are filled in. None if either is no whole number above 0.

    A sweep that is named for them comes first, then the command's text, and for threads the environment.
    """
    ranks = _count(_RANK_NAMES, setting, _RANKS, command) or "1"
    threads = _count(_THREAD_NAMES, setting, _THREADS, command) or variables.get("OMP_NUM_THREADS") or "1"
    if not ranks.isdecimal() or not threads.isdecimal():
        return None
    return int(ranks) * int(threads) or None


def _fills_only(name: str, place: re.Pattern[str], commands: Sequence[str]) -> bool:
    """Whether the sweep stands in this place and in no other. One that also sets the problem's size is no count."""
    placeholder = f"{{{name}}}"
    in_place = sum(found.lstrip("$") == placeholder for command in commands for found in place.findall(command))
    return 0 < in_place == sum(command.count(placeholder) for command in commands)


def _count(names: re.Pattern[str], setting: Mapping[str, str], place: re.Pattern[str], command: str) -> str | None:
    for name, value in setting.items():
        if names.fullmatch(name):
            return value
    found = place.search(command)
    return found[1] if found else None
