"""Running a user's program as if we were not there."""

import ctypes
import errno
import shutil
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hpcsift.core.errors import MissingToolError, UsageError
from hpcsift.recording import environment, signals
from hpcsift.recording.exit_codes import exit_code
from hpcsift.recording.launchers.forwarding import forwarded
from hpcsift.recording.preloading import Preload

_PR_SET_PDEATHSIG = 1


def check_command(command: Sequence[str]) -> None:
    if not command:
        raise UsageError("give the program and its arguments after --.")
    if shutil.which(command[0]) is not None:
        return
    hint = ""
    if shutil.which(command[0], path="."):
        hint = f" For the one in this folder, write ./{command[0]}."
    raise MissingToolError(f"{command[0]}: no such program.{hint}")


@dataclass(frozen=True)
class Launch:
    """A command that is ready to start. Whoever times it should make it first, since that may ask its launcher."""

    words: list[str]
    variables: dict[str, str]

    @classmethod
    def of(cls, command: Sequence[str], variables: Mapping[str, str], preload: Preload | None = None) -> "Launch":
        """The command gets the environment that hpcsift was given. `variables` and the preloaded library are added to
        that, also for the ranks that a launcher in the command starts on other hosts.
        """
        added = dict(variables)
        if preload is not None:
            added |= preload.variables()
            command = preload.kept_in(command)
        words, for_launcher = forwarded(command, added)
        return cls(words, environment.given() | added | for_launcher)

    def run(self) -> int:
        """Run it with our input and output, and return its exit code as a shell would give it."""
        set_up = _child_setup()
        return exit_code(signals.run_passing_on(lambda: _start(self.words, self.variables, set_up)))


def run(command: Sequence[str], variables: Mapping[str, str] | None = None, preload: Preload | None = None) -> int:
    return Launch.of(command, variables or {}, preload).run()


def _start(words: Sequence[str], variables: Mapping[str, str], set_up: Callable[[], None]) -> subprocess.Popen[bytes]:
    """Descriptors stay open, since a launcher talks to its ranks through one."""
    try:
        return subprocess.Popen(words, env=variables, close_fds=False, preexec_fn=set_up)
    except OSError as error:
        if error.errno == errno.ENOEXEC and _is_script(words[0]):
            # Shells and launchers run a script that has no #! line with sh.
            return _start(["/bin/sh", shutil.which(words[0]) or words[0], *words[1:]], variables, set_up)
        raise MissingToolError(f"{words[0]} cannot be started: {error.strerror}.") from error


def _is_script(program: str) -> bool:
    with Path(shutil.which(program) or program).open("rb") as file:
        return b"\0" not in file.readline(256)


def _child_setup() -> Callable[[], None]:
    """What the child does before it becomes the program. All is looked up here, since after a fork no lock is safe."""
    prctl = ctypes.CDLL(None).prctl
    ignored = {number for number in signals.PASSED_ON if signal.getsignal(number) == signal.SIG_IGN}

    def set_up() -> None:
        # SIGKILL is the one signal that we cannot pass on, so the kernel does.
        prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        # Our handlers are in place by now, also for signals that were ignored, as under nohup.
        for number in signals.PASSED_ON:
            signal.signal(number, signal.SIG_IGN if number in ignored else signal.SIG_DFL)

    return set_up
