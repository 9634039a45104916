"""The commands, and the one place where errors become text and exit codes."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from hpcsift.cli import remarks
from hpcsift.core.compute import memory
from hpcsift.core.errors import Error, InputError, Terminated, UsageError, suggestion
from hpcsift.recording import environment
from hpcsift.recording.exit_codes import was_interrupted

if TYPE_CHECKING:
    from cyclopts import App

_COMMANDS = {
    "job": ("job.verbs:app", "Why is this job slow, and what should change first?"),
    "threads": ("threads.analyze:analyze_command", "Which threads behave alike, by their hardware counters?"),
    "pick": ("pick.verbs:app", "Which implementation is fastest, from noisy timings?"),
    "power": ("power.verbs:app", "How much energy did the run use, and where?"),
    "numa": ("numa.verbs:app", "On which node should each page live?"),
    "compress": ("compress.verbs:app", "When does compressing a message pay, and with what?"),
    "demo": ("demo:demo", "Run every analysis on an example with a planted truth."),
    "report": ("report:report", "Show a saved result again, or redraw its page."),
}
_NO_MEMORY = "out of memory. Run this as a batch job, or raise `ulimit -v`."
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# These run the user's program, whose signals must not take a longer way.
_WRAPPING = ("record", "run", "mpi", "cc", "c++", "fortran")
# Imports make over 100,000 objects and no garbage. At its default of 700, the collector takes a fifth of their time.
_OBJECTS_PER_COLLECTION = 200_000


def _version() -> str:
    from importlib.metadata import version

    return version("hpcsift")


def build() -> "App":
    from cyclopts import App, Parameter

    app = App(
        name="hpcsift",
        help="Find out why a parallel job is slow and what to change first, with the evidence beside it.",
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
        verbs = error.command_chain or [word for word in arguments[:1] if word in _COMMANDS]
        command = " ".join(["hpcsift", *verbs])
        return _fail(f"{str(error).strip()} See `{command} --help`.", 2)
    except InputError as error:
        return _fail(_with_hint(error, arguments), 1)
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
        place = f"{error.filename}: " if error.filename else ""
        return _fail(f"{place}{error.strerror or error}.", 1)
    return code if isinstance(code, int) else 0


def _with_hint(error: InputError, arguments: Sequence[str]) -> str:
    """The hint loads every analysis, which is too slow for a command that each rank of a job runs."""
    from hpcsift.cli.other_commands import hint

    command, verb, *_ = [*arguments, "", ""]
    if verb in _WRAPPING:
        return str(error)
    sentence = hint(command, error)
    if sentence and not str(error).endswith((".", "?")):
        return f"{error}.{sentence}"
    return f"{error}{sentence}"


def _fail(message: str, code: int) -> int:
    remarks.fail(message)
    return code


def run() -> NoReturn:
    """The command `hpcsift`."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    received = _raise_on_signals()
    try:
        _open_streams()
        environment.undo_locale_coercion()
        code = _main_in_a_child() if _needs_watching() else main()
    except BaseException as error:
        # A library that is interrupted, in its import for one, may raise anything. So may one that is refused memory.
        if received or isinstance(error, KeyboardInterrupt):
            code = 130
        elif isinstance(error, MemoryError) or (isinstance(error, Exception) and memory.cap_was_reached()):
            code = _fail(_NO_MEMORY, 1)
        else:
            raise
    finally:
        for number in _ENDING_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        _flush_streams()
    # A race answers from its runs so far. After SIGTERM, a script must not take that for a whole check.
    if received and (code == 130 or received[0] == signal.SIGTERM):
        code = 128 + received[0]
    if was_interrupted(code):
        signal.raise_signal(signal.SIGINT)
    # Python would search all objects for cycles several times on its way out.
    gc.freeze()
    sys.exit(code)


def run_cc() -> NoReturn:
    """The command `hpcsift-cc`. Build systems such as CMake want a compiler that is one word."""
    _run_compiler("cc")


def run_cxx() -> NoReturn:
    _run_compiler("c++")


def run_fortran() -> NoReturn:
    _run_compiler("fortran")


def _run_compiler(verb: str) -> NoReturn:
    sys.argv[1:1] = ["numa", verb]
    run()


def _raise_on_signals() -> list[int]:
    """Signals become exceptions, which let half-written folders be removed. The list gets the number of each."""
    received: list[int] = []

    def stop(number: int, _frame: object) -> None:
        received.append(number)
        if received[0] == signal.SIGINT:
            raise KeyboardInterrupt
        if received[0] == signal.SIGTERM:
            raise Terminated(128 + signal.SIGTERM)
        raise SystemExit(128 + received[0])

    def unraisable(lost: "sys.UnraisableHookArgs") -> None:
        """A finaliser or a callback from C cannot pass an exception on. The next run removes what is left behind."""
        if not received:
            sys.__unraisablehook__(lost)
        elif isinstance(lost.exc_value, KeyboardInterrupt | SystemExit):
            os._exit(128 + received[0])

    for number in _ENDING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    sys.unraisablehook = unraisable
    return received


def _needs_watching() -> bool:
    runs_a_program = len(sys.argv) > 2 and sys.argv[2] in _WRAPPING
    return memory.cap() is not None and sys.platform == "linux" and len(sys.argv) > 1 and not runs_a_program


def _main_in_a_child() -> int:
    from hpcsift.cli.watching import go_on_in_a_child

    code = go_on_in_a_child()
    if code is None:
        return main()
    if code == -signal.SIGABRT:
        return _fail(_NO_MEMORY, 1)
    if code == -signal.SIGSEGV:
        return _fail("hpcsift crashed with a segmentation fault. Try again without `ulimit -v`.", 128 - code)
    return 128 - code if code < 0 else code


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
