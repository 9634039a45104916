"""How many cores a command uses, as far as its text and its sweeps tell."""

import re
import string
from collections.abc import Mapping, Sequence

from hpcsift.core.sweeps import filled

_RANK_NAMES = re.compile(r"(n|num_?|n_|mpi_?)?(ranks?|tasks?|procs?|process(es|ors))|np", re.IGNORECASE)
_THREAD_NAMES = re.compile(r"(n|num_?|n_|omp_(num_)?)?(threads?|cores|workers)|(nt)?omp", re.IGNORECASE)
# The launcher's own -n, among its flags and their values. A later one is the program's, and a path is the program
# unless its flag takes one.
_FLAG = r"(?: +(?:-f|-+(?:host|machine|rank)file|-+wdir) +\S+| +-\S+(?: +[^-\s./]\S*){0,2}?)"
_COUNT = r""" +(?:-np|-n|--np|--ntasks)[ ="']*([\d${][\w{}$]*)"""
_RANKS = re.compile(rf"\b(?:mpirun|mpiexec|srun|aprun)\S*{_FLAG}*?{_COUNT}")
_THREADS = re.compile(r"""\bOMP_NUM_THREADS=["']?([\w{}$]+)""")


def counts_ranks(name: str, commands: Sequence[str]) -> bool:
    return _RANK_NAMES.fullmatch(name) is not None or _fills_only(name, _RANKS, commands)


def counts_threads(name: str, commands: Sequence[str]) -> bool:
    return _THREAD_NAMES.fullmatch(name) is not None or _fills_only(name, _THREADS, commands)


def cores_of(template: str, setting: Mapping[str, str], variables: Mapping[str, str]) -> int | None:
    """Ranks times threads of a command with these values of its sweeps. None if either is no whole number above 0.

    The launcher's -n and OMP_NUM_THREADS come first, whatever their sweeps are called. Then comes another sweep that is
    named for the count, and for threads the environment.
    """
    ranks_place = _place(_RANKS, template)
    threads_place = _place(_THREADS, template)
    elsewhere = {name: value for name, value in setting.items() if f"{{{name}}}" not in ranks_place + threads_place}
    ranks = _value(ranks_place, setting, variables) or _named(_RANK_NAMES, elsewhere) or "1"
    threads = _value(threads_place, setting, variables) or _named(_THREAD_NAMES, elsewhere)
    threads = threads or variables.get("OMP_NUM_THREADS") or "1"
    if not ranks.isdecimal() or not threads.isdecimal():
        return None
    return int(ranks) * int(threads) or None


def _fills_only(name: str, place: re.Pattern[str], commands: Sequence[str]) -> bool:
    """Whether the sweep stands in this place and in no other. One that also sets the problem's size is no count."""
    placeholder = f"{{{name}}}"
    in_place = sum(found.lstrip("$") == placeholder for command in commands for found in place.findall(command))
    return 0 < in_place == sum(command.count(placeholder) for command in commands)


def _place(place: re.Pattern[str], template: str) -> str:
    found = place.search(template)
    return found[1] if found else ""


def _value(text: str, setting: Mapping[str, str], variables: Mapping[str, str]) -> str:
    """What the shell makes of a number, a sweep or a variable."""
    return string.Template(filled(text, setting)).safe_substitute(variables)


def _named(names: re.Pattern[str], setting: Mapping[str, str]) -> str | None:
    return next((value for name, value in setting.items() if names.fullmatch(name)), None)
