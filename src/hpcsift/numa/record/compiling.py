"""The user's compiler, with a call before each access to memory. The calls are those of its thread sanitizer."""

import itertools
import os
import platform
import re
import shlex
import shutil
from collections.abc import Sequence
from typing import NamedTuple

from hpcsift.core.errors import MissingToolError, UsageError
from hpcsift.numa.record import libraries
from hpcsift.recording import running
from hpcsift.recording.tools import ask


class _Language(NamedTuple):
    variable: str  # that names its compiler
    usual_compilers: tuple[str, ...]
    package: str  # to install if there is none


LANGUAGES = {
    "cc": _Language("CC", ("gcc", "cc", "clang"), "gcc"),
    "c++": _Language("CXX", ("g++", "c++", "clang++"), "g++"),
    "fortran": _Language("FC", ("gfortran",), "gfortran"),
}
# `make CC=hpcsift-cc` passes that on in the environment, where it must not be taken for the real compiler.
_OURSELVES = re.compile(r"(\bnuma\s+|\bhpcsift-)(cc|c\+\+|fortran)(\s|$)")
_COPIES = ("memcpy", "memmove", "memset")
_NO_LINK = {"-c", "-S", "-E", "-M", "-MM", "-r", "-fsyntax-only"}
_TAKE_A_VALUE = {"-o", "-x", "-I", "-L", "-D", "-U", "-J", "-MF", "-MT", "-MQ", "-include", "-isystem", "-Xlinker"}
_HEADERS = (".h", ".hh", ".hpp", ".hxx")
_X86 = platform.machine() == "x86_64"


def run_compiler(language: str, arguments: Sequence[str]) -> int:
    """The compiler's exit code. With no input, as for --version, it gets the arguments as they are."""
    compiler = _compiler(language)
    inputs = _inputs(arguments)
    if not inputs:
        return running.run([*compiler, *arguments])
    only_headers = all(name.endswith(_HEADERS) for name in inputs)
    links = not only_headers and not _NO_LINK.intersection(arguments)
    if links and {"-static", "-static-pie"}.intersection(arguments):
        raise UsageError("a static program cannot be recorded, as it loads no library. Leave out -static.")
    added = _compile_flags(compiler, language)
    if links:
        added += _link_flags()
    return running.run([*compiler, *arguments, *added])


def _compiler(language: str) -> list[str]:
    variable, usual, package = LANGUAGES[language]
    for name in (f"HPCSIFT_{variable}", variable):
        value = os.environ.get(name, "").strip()
        if not value or _OURSELVES.search(value):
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
    inputs: list[str] = []
    for previous, word in itertools.pairwise(["", *arguments]):
        is_flag = word.startswith("-") and word != "-"
        if not is_flag and previous not in _TAKE_A_VALUE:
            inputs.append(word)
    return inputs


def _compile_flags(compiler: Sequence[str], language: str) -> list[str]:
    # A tail call would hide the line that allocates, and link-time optimisation would leave the hooks out.
    flags = ["-g", "-fno-optimize-sibling-calls", "-fno-lto", "-fasynchronous-unwind-tables"]
    if language != "fortran":
        # Copies must stay calls, which the linker wraps. Done in line, nothing would see them.
        flags += [f"-fno-builtin-{name}" for name in _COPIES]
    version = ask([*compiler, "--version"]).stdout
    if "clang" in version:
        without = ["-fno-sanitize-link-runtime", "-fno-sanitize-thread-func-entry-exit", "-Qunused-arguments"]
        return [*flags, "-fsanitize=thread", *without]
    release = re.search(r"\) (\d+)\.\d+", version)
    if release is None or "Free Software Foundation" not in version:
        variable = LANGUAGES[language].variable
        raise MissingToolError(f"recording needs GCC or Clang, and {compiler[0]} is neither. Set HPCSIFT_{variable}.")
    # Headers that see the sanitizer's macro call more of its library.
    flags += [f"-specs={libraries.INSTRUMENT_SPECS}", "-U__SANITIZE_THREAD__"]
    if int(release[1]) >= 11:
        flags += ["--param=tsan-instrument-func-entry-exit=0", "-Wno-tsan"]
    if _X86:
        flags.append("-mstringop-strategy=libcall")
    return flags


def _link_flags() -> list[str]:
    hooks = libraries.hooks()
    wrapped = [f"-Wl,--wrap={name},--wrap=__{name}_chk" for name in _COPIES]
    return ["-Xlinker", str(hooks), *wrapped, "-ldl"]
