"""`sites.json`: the names of a process's stacks and globals, so that its recording outlives the program's file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.staging import replacing_files
from hpcsift.core.files.versions import read_versioned
from hpcsift.numa.record import causes, layout, sites
from hpcsift.numa.record.layout import Frame, Module
from hpcsift.recording.symbols import binaries
from hpcsift.recording.symbols.compile_units import SourceFrame
from hpcsift.recording.symbols.source_lines import Lines
from hpcsift.recording.symbols.variables import global_variables

NAME = "sites.json"
# The hooks' own globals, which are linked into every module, start with this.
_HOOKS_PREFIX = "hpcsift_"


@dataclass(frozen=True, kw_only=True)
class Names:
    format: str = layout.FORMAT
    format_version: int = layout.VERSION
    stacks: list[str | None] = field(default_factory=list)  # None where no frame is a line of the user's.
    globals: list[tuple[str, int, int]] = field(default_factory=list)  # Name, address and size.
    notices: list[Notice] = field(default_factory=list)


def names_of(part: Path) -> Names:
    """The saved names, and what there is to say of the process.

    If `numa record` was itself killed before it saved them, they come from the program, as long as that is unchanged.
    """
    cause = causes.why_not_written([part])
    if cause and not layout.has_counts(part):
        raise InputError(f"holds no accesses. {cause}", part)
    if (part / NAME).exists():
        names, _ = read_versioned(part, NAME, layout.FORMAT, layout.VERSION, Names)
    else:
        names = _resolved(part)
    return replace(names, notices=[*names.notices, *causes.exec_notices(part)])


def save_names(part: Path) -> Names:
    names = _resolved(part)
    with replacing_files(part / NAME) as (draft,):
        draft.write_bytes(msgspec.json.encode(names))
    return names


def _resolved(part: Path) -> Names:
    modules = layout.modules(part)
    namer = _StackNamer(modules)
    return Names(
        stacks=namer.names(layout.stacks(part, len(modules))),
        globals=list(_globals(modules)),
        # A library that was loaded twice is two modules.
        notices=list(dict.fromkeys(namer.notices())),
    )


def _globals(modules: Sequence[Module]) -> Iterator[tuple[str, int, int]]:
    present = [module for module in modules if _is_unchanged(module)]
    variables = global_variables(list(dict.fromkeys(module.path for module in present)))
    for module in present:
        for low, high, name in variables[module.path]:
            if not name.startswith(_HOOKS_PREFIX):
                yield name, module.bias + low, high - low


class _StackNamer:
    """Names stacks from their modules' debug information."""

    def __init__(self, modules: Sequence[Module]) -> None:
        self._modules = modules
        self._present = set(filter(_is_unchanged, modules))
        self._lines: dict[Path, Lines] = {}
        for path in {module.path for module in self._present}:
            with binaries.opened(path) as binary:
                self._lines[path] = Lines(binary)

    def notices(self) -> Iterator[Notice]:
        for module in self._modules:
            path = _printable(module.path)
            if module not in self._present:
                yield Notice(
                    "program_changed",
                    f"{path} has changed or gone since it was recorded, so its sites have no names. Record again.",
                )
            elif not self._lines[module.path]:
                yield Notice(
                    "no_debug_information",
                    f"{path} has no debug information, so its sites have no file and line, and no plan can find them. "
                    "Build it without -s, and do not strip it.",
                )

    def names(self, stacks: Sequence[Sequence[Frame]]) -> list[str | None]:
        names = [self._innermost_line(stack) for stack in stacks]
        numbers_by_line = defaultdict(list)
        for number, line in enumerate(names):
            if line is not None:
                numbers_by_line[line].append(number)
        # The callers take far longer to find, and only a line with several stacks can have several.
        for numbers in numbers_by_line.values():
            if len(numbers) > 1:
                with_callers = self._with_callers([stacks[number] for number in numbers])
                for number, name in zip(numbers, with_callers, strict=True):
                    names[number] = name or names[number]
        return names

    def _with_callers(self, stacks: Sequence[Sequence[Frame]]) -> list[str]:
        """The stacks have the same innermost line. The names are empty if its module has no debug information."""
        with binaries.reading(self._modules[stacks[0][0].module].path):
            chains = [sites.chain_through_wrappers(self._source_frames(stack)) for stack in stacks]
        shortest = sites.shortest_chains(chains)
        return [sites.name_of(shortest[chain]) for chain in chains]

    def _lines_of(self, module: Module) -> Lines | None:
        if module not in self._present or not self._lines[module.path]:
            return None
        return self._lines[module.path]

    def _innermost_line(self, stack: Sequence[Frame]) -> str | None:
        for frame in stack:
            module = self._modules[frame.module]
            lines = self._lines_of(module)
            if lines is None:
                return f"{_printable(module.path.name)}+{frame.address:#x}"
            with binaries.reading(module.path):
                line = lines.site_at(frame.address)
            if line is not None:
                return line
        return None

    def _source_frames(self, stack: Sequence[Frame]) -> Iterator[SourceFrame]:
        """As far as they are known."""
        for frame in stack:
            module = self._modules[frame.module]
            lines = self._lines_of(module)
            if lines is None:
                return
            with binaries.reading(module.path):
                frames = lines.frames_at(frame.address)
            yield from frames


def _is_unchanged(module: Module) -> bool:
    try:
        status = module.path.stat()
    except OSError:
        return False
    return (status.st_size, status.st_mtime_ns) == (module.size, module.modified_ns)


def _printable(path: Path | str) -> str:
    """A file's name may hold bytes that are no UTF-8, which JSON cannot."""
    return str(path).encode(errors="replace").decode()
