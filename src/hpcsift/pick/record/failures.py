"""Why a command failed: its exit code, and the line of its output that names the error.

The last line seldom does. It is mostly a launcher's banner, a frame of a backtrace, or a hint to read the help.
"""

import re
import signal
from collections.abc import Sequence

from hpcsift.core.words import shorten

# Room for a backtrace from each of some dozen ranks, and little enough to leave out errors that the program survived.
_LAST_LINES = 1000
# Two lines of a terminal.
_WIDTH = 200

_COLOURS = re.compile(r"\x1b\[[\d;]*m")
# As in `[node7:2811] *** `, which Open MPI puts before each line of a rank's report.
_PREFIX = re.compile(r"^(?:\[[^\]\s]+:\d+[^\]\s]*\]\s*)?[*=\s]*")
_RULE = re.compile(r"-{20,}")
# These follow an error of any kind, and say nothing of its cause.
_NOISE = re.compile(
    r"Error termination|Backtrace for this error|End of error message|ORTE_ERROR_LOG|PMIX ERROR|more process(es)? ha"
    r"|--help|^#\d+ +0x|^Primary job|^a non-zero exit code|total process(es)? failed"
)
# The most telling kind first: the program's own report, the library's or the system's, and then the launcher's.
_ERROR_LINES = (
    re.compile(r"Assertion (.* )?failed"),
    re.compile(r"^[\w.]+(Error|Exception)(: |$)|^ERROR\b|^(?i:fatal error|error in routine)|runtime error|^forrtl: "),
    re.compile(r"\bMPI_ERR_[A-Z_]+: |Fatal error in |^(?!srun)(.*: )?(?i:error): |what\(\): "),
    re.compile(r"Segmentation fault|Bus error|Illegal instruction|Floating.point exception|(?i:out of memory)"),
    re.compile(r"not found$|No such file or directory|Permission denied|^(ERROR )?STOP\b"),
)


def cause(code: int, output: str) -> str:
    """As in `exit code 1: ERROR: Unknown command`. A negative code is minus the signal that ended the command."""
    how = f"exit code {code}" if code >= 0 else f"signal {-code} ({signal.strsignal(-code)})"
    line = _error_line(output)
    return f"{how}: {shorten(line, _WIDTH)}" if line else how


def _error_line(output: str) -> str:
    lines = _COLOURS.sub("", output).splitlines()[-_LAST_LINES:]
    lines = [_PREFIX.sub("", line).strip() for line in lines]
    lines = [line for line in lines if not _NOISE.search(line)]
    said = [line for line in lines if re.search(r"\w", line)]
    for kind in _ERROR_LINES:
        for index in reversed(range(len(said))):
            if kind.search(said[index]):
                return _with_its_message(said, index)
    return _first_banner(lines) or (said[-1].rstrip(".") if said else "")


def _with_its_message(lines: Sequence[str], index: int) -> str:
    """GROMACS and Quantum ESPRESSO end the line with a colon, and give the message on the next."""
    count = 2 if lines[index].endswith(":") else 1
    return " ".join(lines[index : index + count]).rstrip(".")


def _first_banner(lines: Sequence[str]) -> str:
    """The first sentence that Open MPI prints between two lines of dashes, wrapped as it is."""
    rules = [index for index, line in enumerate(lines) if _RULE.fullmatch(line)]
    for start, end in zip(rules[::2], rules[1::2], strict=False):
        banner = "\n".join(lines[start + 1 : end]).strip()
        # A program's table has such lines too.
        if re.search(r"MPI|mpirun|mpiexec|prterun", banner):
            sentence = re.split(r"\.\s|\n\n", banner)[0]
            return " ".join(sentence.split()).rstrip(".:")
    return ""
