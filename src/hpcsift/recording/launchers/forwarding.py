"""Getting our variables through a launcher to the ranks on other hosts.

Open MPI passes on only the variables that are named to it. The other launchers pass on all of them, unless the user
has said otherwise.
"""

import functools
import os
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hpcsift.core.errors import MissingToolError
from hpcsift.recording.launchers.finding import MPI_LAUNCHERS, option_positions, position_of, words_with_scripts
from hpcsift.recording.launchers.hosts import spread_of
from hpcsift.recording.tools import ask

# For a message that says that our library saw no program.
IF_ON_OTHER_HOSTS = (
    "If a script starts ranks on other hosts, our variables may not have reached them: "
    "put hpcsift after the launcher, as in `mpirun ... hpcsift ... -- PROGRAM`."
)

_OPEN_MPI_LIST = "mca_base_env_list"
OPEN_MPI_LIST_VARIABLE = f"OMPI_MCA_{_OPEN_MPI_LIST}"
# Up to version 4, Open MPI refuses the list above beside any -x. This other list goes together with -x. It is the one
# that Open MPI fills from the -x lines of a --tune file.
_OPEN_MPI_4_LIST_VARIABLE = "OMPI_MCA_mca_base_env_list_internal"
_TUNE_VARIABLE = "OMPI_MCA_mca_base_envar_file_prefix"
_HYDRA_RESTRICTIONS = ("-genvnone", "-envnone", "-genvlist", "-envlist")
_SLURM_VARIABLES = ("SRUN_EXPORT_ENV", "SLURM_EXPORT_ENV")
_VERSION_TIMEOUT_S = 20


class Forwarded(NamedTuple):
    command: list[str]
    variables: dict[str, str]  # for the launcher, beside those that it is to pass on


def forwarded(command: Sequence[str], variables: Mapping[str, str]) -> Forwarded:
    """What it takes for `variables` to reach every rank that the command starts."""
    if not variables:
        return Forwarded(list(command), {})
    through_open_mpi = _through_open_mpi(command, variables)
    through_slurm = _through_slurm(through_open_mpi.command, variables)
    words = _through_hydra(through_slurm.command, variables)
    return Forwarded(words, through_open_mpi.variables | through_slurm.variables)


def _through_open_mpi(command: Sequence[str], names: Collection[str]) -> Forwarded:
    """Open MPI refuses most mixtures of its ways to name variables, so ours take the way that is in use."""
    words = list(command)
    all_words = words_with_scripts(command)
    position = position_of(MPI_LAUNCHERS, all_words)
    is_in_a_script = position_of(MPI_LAUNCHERS, command) is None
    # A script may choose its way where we cannot see it. So it is left alone if its ranks inherit everything anyway.
    if position is None or (is_in_a_script and not spread_of(command).leaves_this_host):
        return Forwarded(words, {})
    launcher = shutil.which(all_words[position]) or all_words[position]
    version = _open_mpi_version(launcher)
    if version is None:
        return Forwarded(words, {})

    separator = os.environ.get(f"{OPEN_MPI_LIST_VARIABLE}_delimiter", ";")
    options = option_positions(MPI_LAUNCHERS, command)
    for option_at in options:
        if words[option_at - 1] == _OPEN_MPI_LIST:
            words[option_at] = separator.join([words[option_at], *names])
            return Forwarded(words, {})
    theirs = os.environ.get(OPEN_MPI_LIST_VARIABLE) or _configured_list(launcher)
    if theirs:
        return Forwarded(words, {OPEN_MPI_LIST_VARIABLE: separator.join([theirs, *names])})
    script_has_a_list = any(_OPEN_MPI_LIST in word for word in all_words)
    if version >= 5 or script_has_a_list:
        return Forwarded(words, {OPEN_MPI_LIST_VARIABLE: separator.join(names)})
    if _TUNE_VARIABLE in os.environ or any(word in ("-tune", "--tune") for word in all_words):
        return Forwarded(_with_x_flags(words, names), {})
    return Forwarded(words, {_OPEN_MPI_4_LIST_VARIABLE: ";".join(names)})


def _with_x_flags(command: Sequence[str], names: Collection[str]) -> list[str]:
    """Each of the launcher's programs has flags of its own."""
    start = position_of(MPI_LAUNCHERS, command)
    words: list[str] = []
    for position, word in enumerate(command):
        words.append(word)
        if start is not None and (position == start or (position > start and word == ":")):
            for name in names:
                words += ["-x", name]
    return words


@functools.cache
def _open_mpi_version(launcher: str) -> int | None:
    """The major version, or None for another MPI. A sweep starts the same launcher many times."""
    try:
        answer = ask([launcher, "--version"], timeout_s=_VERSION_TIMEOUT_S)
    except MissingToolError:
        return None
    found = re.search(r"\((?:Open MPI|OpenRTE)\) (\d+)", answer.stdout + answer.stderr)
    return int(found[1]) if found else None


def _configured_list(launcher: str) -> str:
    """From the user's file of parameters, else from the installation's. A variable of ours would hide either."""
    prefix = Path(launcher).resolve().parents[1]
    files = [
        Path(os.environ.get("HOME", "/"), ".openmpi", "mca-params.conf"),
        prefix / "etc" / "openmpi-mca-params.conf",
    ]
    if prefix == Path("/usr"):
        files.append(Path("/etc/openmpi/openmpi-mca-params.conf"))
    for file in files:
        try:
            text = file.read_text(errors="replace")
        except OSError:
            continue
        if found := re.search(rf"^[ \t]*{_OPEN_MPI_LIST}[ \t]*=[ \t]*(\S.*?)[ \t]*$", text, re.MULTILINE):
            return found[1]
    return ""


def _through_slurm(command: Sequence[str], names: Collection[str]) -> Forwarded:
    """srun takes its list from --export, else from a variable, which `sbatch --export=NONE` leaves behind."""
    words = list(command)
    for position in option_positions(["srun"], words):
        flag, equals, value = words[position].partition("=")
        if flag == "--export" and equals:
            words[position] = f"--export={_slurm_list(value, names)}"
            return Forwarded(words, {})
        if words[position - 1] == "--export":
            words[position] = _slurm_list(words[position], names)
            return Forwarded(words, {})
    variables: dict[str, str] = {}
    for variable in _SLURM_VARIABLES:
        if os.environ.get(variable):
            variables[variable] = _slurm_list(os.environ[variable], names)
    return Forwarded(words, variables)


def _slurm_list(theirs: str, names: Collection[str]) -> str:
    if "ALL" in theirs.upper().split(","):
        return theirs
    if theirs.upper() in ("NONE", "NIL"):
        return ",".join(names)
    return ",".join([theirs, *names])


def _through_hydra(command: Sequence[str], variables: Mapping[str, str]) -> list[str]:
    position = position_of(MPI_LAUNCHERS, command)
    options = [command[option_at] for option_at in option_positions(MPI_LAUNCHERS, command)]
    if position is None or not any(word in _HYDRA_RESTRICTIONS for word in options):
        return list(command)
    flags: list[str] = []
    for name, value in variables.items():
        # Hydra refuses a variable that is given twice.
        if not any(word.partition("=")[0] == name for word in _values_of("-genv", options)):
            flags += ["-genv", name, value]
    return [*command[: position + 1], *flags, *command[position + 1 :]]


def _values_of(flag: str, command: Sequence[str]) -> list[str]:
    return [command[position + 1] for position, word in enumerate(command[:-1]) if word == flag]
