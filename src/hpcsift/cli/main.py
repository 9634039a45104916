"""The commands, and the one place where errors become text and exit codes."""

import contextlib
import os
import re
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from hpcsift.core.compute import memory
from hpcsift.core.errors import Error, UsageError, suggestion
from hpcsift.recording import environment

if TYPE_CHECKING:
    from cyclopts import App

_COMMANDS = {
    "threads": ("threads.analyze:analyze", "Which threads behave alike, by their hardware counters?"),
    "pick": ("pick.verbs:app", "Which implementation is fastest, from noisy timings?"),
    "power": ("power.verbs:app", "Where do the joules go, and at what rhythm?"),
    "numa": ("numa.verbs:app", "On which node should each page live?"),
    "compress": ("compress.verbs:app", "When does compressing a message pay, and with what?"),
    "demo": ("demo:demo", "Run all five on generated data, and write an index page."),
    "report": ("report:report", "Show a saved result again, or redraw its page."),
}
_NO_MEMORY = "out of memory. Run this as a batch job, or raise `ulimit -v`."
# How a lack of address space reads when it strikes a new thread, an import or a library.
_LIKE_NO_MEMORY = re.compile(
    r"new thread|spawn|map segment|allocate memory|bad_alloc|out of memory|without exception set"
)
# These run the user's program, whose signals must not take a longer way.
_WRAPPING = ("record", "run", "cc", "c++", "fortran")


def _version() -> str:
    from importlib.metadata import version

    return version("hpcsift")


def build() -> "App":
    from cyclopts import App, Parameter

    app = App(
        name="hpcsift",
        help="Turn the noisy measurements of a parallel program into a decision, with the evidence beside it.",
        version=_version,
        help_format="markdown",
        version_format="plaintext",
        default_parameter=Parameter(negative=(), json_dict=False, json_list=False),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for position, (name, (function, question)) in enumerate(_COMMANDS.items()):
        app.command(f"hpcsift.cli.{function}", name=name, help=question, sort_key=position)
    app.register_install_completion_command(help="Install completion for your shell.")
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit 0 for an answer, 1 for bad input or a missing tool, 2 for usage, 130 for Ctrl-C."""
    from cyclopts import CycloptsError

    arguments = list(sys.argv[1:] if arguments is None else arguments)
    try:
        if arguments and arguments[0] not in _COMMANDS and not arguments[0].startswith("-"):
            close = suggestion(arguments[0], _COMMANDS)
            raise UsageError(f"{arguments[0]!r} is not a command.{close} The commands are {', '.join(_COMMANDS)}.")
        with environment.kept():
            code = build()(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        command = " ".join(["hpcsift", *(error.command_chain or [word for word in arguments[:1] if word in _COMMANDS])])
        return _fail(f"{str(error).strip()} See `{command} --help`.", 2)
    except Error as error:
        return _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except MemoryError:
        return _fail(_NO_MEMORY, 1)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Whoever read our output has seen enough.
        return 128 + signal.SIGPIPE
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.", 1)
    return code if isinstance(code, int) else 0


def _fail(message: str, code: int) -> int:
    printable = "".join(character if character.isprintable() else " " for character in message)
    with contextlib.suppress(OSError):
        print(f"error: {printable}", file=sys.stderr)
    return code


def run() -> NoReturn:
    """Signals become exceptions, which let half-written folders be removed. A batch system ends a job with SIGTERM."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt if received[0] == signal.SIGINT else SystemExit(128 + received[0])

    def unraisable(lost: "sys.UnraisableHookArgs") -> None:
        """A finaliser or a callback from C cannot pass an exception on, so it is raised again a moment later."""
        if not received:
            sys.__unraisablehook__(lost)
        elif isinstance(lost.exc_value, KeyboardInterrupt | SystemExit):
            signal.signal(signal.SIGALRM, stop)
            signal.setitimer(signal.ITIMER_REAL, 0.01)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    sys.unraisablehook = unraisable
    try:
        _open_streams()
        environment.undo_locale_coercion()
        watched = _watched()
        code = main() if watched is None else watched
    except BaseException as error:
        # A library that is interrupted, in its import for one, may raise anything.
        if received or isinstance(error, KeyboardInterrupt):
            code = 130
        elif isinstance(error, MemoryError) or (memory.cap() and _LIKE_NO_MEMORY.search(str(error))):
            code = _fail(_NO_MEMORY, 1)
        else:
            raise
    finally:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM):
            signal.signal(number, signal.SIG_IGN if number == signal.SIGALRM else signal.SIG_DFL)
        _flush_streams()
    sys.exit(128 + received[0] if received and code == 130 else code)


def _watched() -> int | None:
    """The exit code of a child that has done the work, or None if this process is to do it."""
    if memory.cap() is None or sys.platform != "linux" or len(sys.argv) < 2 or set(sys.argv[2:3]) & set(_WRAPPING):
        return None
    from hpcsift.cli.watching import go_on_in_a_child

    return go_on_in_a_child()


def _open_streams() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # it was closed, as by `>&-`
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
        getattr(sys, name).reconfigure(errors="replace")


def _flush_streams() -> None:
    """What cannot be written is dropped, or Python would complain again as it exits."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
