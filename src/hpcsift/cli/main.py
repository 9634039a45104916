"""The commands, and the one place where errors become text and exit codes."""

import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from hpcsift.core.errors import Error, UsageError, suggestion

_COMMANDS = {
    "threads": ("threads.analyze:analyze", "Which threads behave alike, by their hardware counters?"),
    "pick": ("pick.verbs:app", "Which implementation is fastest, from noisy timings?"),
    "power": ("power.verbs:app", "Where do the joules go, and at what rhythm?"),
    "numa": ("numa.verbs:app", "On which node should each page live?"),
    "compress": ("compress.verbs:app", "When does compressing a message pay, and with what?"),
    "demo": ("demo:demo", "Run all five on generated data, and write an index page."),
    "report": ("report:report", "Show a saved result again, or redraw its page."),
}


def _version() -> str:
    from importlib.metadata import version

    return version("hpcsift")


def build() -> App:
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
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    try:
        if arguments and arguments[0] not in _COMMANDS and not arguments[0].startswith("-"):
            close = suggestion(arguments[0], _COMMANDS)
            raise UsageError(f"{arguments[0]!r} is not a command.{close} The commands are {', '.join(_COMMANDS)}.")
        code = build()(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        command = " ".join(["hpcsift", *(word for word in arguments[:1] if word in _COMMANDS)])
        return _fail(f"{str(error).strip()} See `{command} --help`.", 2)
    except Error as error:
        return _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except MemoryError:
        return _fail("out of memory. Run this as a batch job, or raise `ulimit -v`.", 1)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Whoever read our output has seen enough. Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.", 1)
    return code if isinstance(code, int) else 0


def _fail(message: str, code: int) -> int:
    printable = "".join(character if character.isprintable() else " " for character in message)
    print(f"error: {printable}", file=sys.stderr)
    return code


def run() -> NoReturn:
    # A batch system ends a job with SIGTERM. As an exception, it lets half-written folders be removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    sys.exit(main())
