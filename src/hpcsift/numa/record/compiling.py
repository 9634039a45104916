"""The user's compiler, with a call before each access to memory. The calls are those of its thread sanitizer."""

import os
import platform
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence

from hpcsift.core.errors import MissingToolError, UsageError
from hpcsift.numa.record import libraries
from hpcsift.recording import children

# The variable that names each compiler, the usual ones, and the package to install.
LANGUAGES = {
    "cc": ("CC", ("gcc", "cc", "clang"), "gcc"),
    "c++": ("CXX", ("g++", "c++", "clang++"), "g++"),
    "fortran": ("FC", ("gfortran",), "gfortran"),
}
_COPIES = ("memcpy", "memmove", "memset")
_NO_LINK = {"-c", "-S", "-E", "-M", "-MM", "-r", "-fsyntax-only"}
_TAKE_A_VALUE = {"-o", "-x", "-I", "-L", "-D", "-U", "-J", "-MF", "-MT", "-MQ", "-include", "-isystem", "-Xlinker"}
_HEADERS = (".h", ".hh", ".hpp", ".hxx")
_X86 = platform.machine() == "x86_64"


def run_compiler(language: str, arguments: Sequence[str]) -> int:
    """The compiler's exit code. With no input, as for --version, it gets the arguments as they are."""
    compiler, inputs = _compiler(language), _inputs(arguments)
    if not inputs:
        return children.run([*compiler, *arguments], {})
    links = not _NO_LINK.intersection(arguments) and not all(name.endswith(_HEADERS) for name in inputs)
    if links and {"-static", "-static-pie"}.intersection(arguments):
        raise UsageError("a static program cannot be recorded, as it loads no library. Leave out -static.")
    added = [*_compile_flags(compiler, language), *(_link_flags() if links else [])]
    return children.run([*compiler, *arguments, *added], {})


def _compiler(language: str) -> list[str]:
    variable, usual, package = LANGUAGES[language]
    for name in (f"HPCSIFT_{variable}", variable):
        value = os.environ.get(name, "").strip()
        # make CC="hpcsift numa cc" passes that on in the environment.
        if not value or re.search(r"\bnuma\s+(cc|c\+\+|fortran)", value):
            continue
        words = [value] if shutil.which(value) else _split(value)
        if shutil.which(words[0]) is None:
            raise MissingToolError(f"{name} names the compiler {words[0]}, and there is no such program.")
        return words
    if found := next(filter(shutil.which, usual), None):
        return [found]
    raise MissingToolError(f"there is no compiler: install or load {package}, or name one in HPCSIFT_{variable}.")


def _split(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return [command]


def _inputs(arguments: Sequence[str]) -> list[str]:
    return [
        word
        for before, word in zip(["", *arguments], arguments, strict=False)
        if (word == "-" or not word.startswith("-")) and before not in _TAKE_A_VALUE
    ]


def _compile_flags(compiler: Sequence[str], language: str) -> list[str]:
    version = subprocess.run([*compiler, "--version"], stdin=subprocess.DEVNULL, capture_output=True).stdout
    # A tail call would hide the line that allocates, and link-time optimisation would leave the hooks out.
    flags = ["-g", "-fno-optimize-sibling-calls", "-fno-lto", "-fasynchronous-unwind-tables"]
    # Copies must stay calls, which the linker wraps. Done in line, nothing would see them.
    flags += [] if language == "fortran" else [f"-fno-builtin-{name}" for name in _COPIES]
    if b"clang" in version:
        without = ["-fno-sanitize-link-runtime", "-fno-sanitize-thread-func-entry-exit", "-Qunused-arguments"]
        return [*flags, "-fsanitize=thread", *without]
    release = re.search(rb"\) (\d+)\.\d+", version)
    if release is None or b"Free Software Foundation" not in version:
        variable = LANGUAGES[language][0]
        raise MissingToolError(f"recording needs GCC or Clang, and {compiler[0]} is neither. Set HPCSIFT_{variable}.")
    # Headers that see the sanitizer's macro call more of its library.
    flags += [f"-specs={libraries.INSTRUMENT_SPECS}", "-U__SANITIZE_THREAD__"]
    flags += ["--param=tsan-instrument-func-entry-exit=0", "-Wno-tsan"] if int(release[1]) >= 11 else []
    return flags + (["-mstringop-strategy=libcall"] if _X86 else [])


def _link_flags() -> list[str]:
    hooks = libraries.hooks()
    wrapped = [f"-Wl,--wrap={name},--wrap=__{name}_chk" for name in _COPIES]
    return ["-Xlinker", str(hooks), *wrapped, "-ldl"]
