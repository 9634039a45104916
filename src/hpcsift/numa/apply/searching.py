"""Looking for a plan's sites in the binaries that a command will load."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hpcsift.core.errors import InputError
from hpcsift.numa.apply.matching import Code, code_around, lines_in
from hpcsift.numa.record.sites import chain_of
from hpcsift.recording.symbols import binaries
from hpcsift.recording.symbols.source_lines import Lines
from hpcsift.recording.symbols.spans import Span
from hpcsift.recording.symbols.variables import global_variables

# A program's own libraries are searched for sites. These, which are large and many, are not.
_SYSTEM_LIBRARIES = ("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/")
_SYSTEM_PROGRAMS = ("/usr/bin/", "/bin/", "/usr/sbin/", "/sbin/")


class Module(NamedTuple):
    """A program or a library, and what it has of the sites."""

    path: Path
    build_id: str | None
    has_debug_information: bool
    is_static: bool
    sanitizer: str | None
    code: list[Code]
    globals: list[Span[str]]
    held: set[str]  # The sites' lines and globals that are in it.


class Search(NamedTuple):
    modules: list[Module]  # Those that hold a part of a site.
    program: Module | None  # None if the command names no binary.
    missing: list[str]


def search(sites: Sequence[str], command: Sequence[str], programs: Sequence[Path]) -> Search:
    """Look in `programs`, in each binary that the command names, and in their own libraries."""
    named = _named_binaries(command, programs)
    paths = list(named)
    for path in named:
        paths += [library for library in _own_libraries(path) if library not in paths]

    wanted_lines = {line for site in sites for line in chain_of(site)}
    wanted_globals = {site for site in sites if not chain_of(site)}
    variables = global_variables(paths) if wanted_globals else {}
    modules = {}
    for path in paths:
        own_globals = [span for span in variables.get(path, []) if span.label in wanted_globals]
        try:
            modules[path] = _searched(path, wanted_lines, own_globals)
        except InputError:
            # Somebody else's library that cannot be read is no reason not to run.
            if path in named:
                raise

    held = {part for module in modules.values() for part in module.held}
    missing = [site for site in sites if not held.issuperset(chain_of(site) or [site])]
    # After a launcher's name, the program's comes last.
    program = modules[named[-1]] if named else None
    return Search([module for module in modules.values() if module.held], program, missing)


def _named_binaries(command: Sequence[str], programs: Sequence[Path]) -> list[Path]:
    for path in programs:
        if not binaries.is_binary(path):
            raise InputError("is no program or shared library, which --program must name.", path)
    candidates = []
    if first := shutil.which(command[0]):
        candidates.append(Path(first))
    for word in command[1:]:
        found = shutil.which(word) or word
        # Only the first word is surely a command. Another, such as `test`, is not taken for one of the system's.
        if "/" in word or not found.startswith(_SYSTEM_PROGRAMS):
            candidates.append(Path(found))
    paths = [*filter(binaries.is_binary, candidates), *programs]
    return list(dict.fromkeys(path.resolve() for path in paths))


def _own_libraries(program: Path) -> list[Path]:
    own = [path.resolve() for path in binaries.libraries(program) if not str(path).startswith(_SYSTEM_LIBRARIES)]
    # A path that is no UTF-8 does not survive ldd's listing.
    return [path for path in own if path.is_file()]


def _searched(path: Path, wanted_lines: set[str], own_globals: list[Span[str]]) -> Module:
    with binaries.opened(path) as binary:
        lines = Lines(binary)
        code = code_around(lines, wanted_lines) if wanted_lines else []
        return Module(
            path=path,
            build_id=binaries.build_id(binary),
            has_debug_information=bool(lines),
            is_static=binaries.is_static(binary),
            sanitizer=binaries.sanitizer_of(binary),
            code=code,
            globals=own_globals,
            held=(lines_in(code) & wanted_lines) | {span.label for span in own_globals},
        )
