"""`sites.json`: the names of a process's stacks and globals, so that its recording outlives the program's file."""

import functools
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from hpcsift.core.errors import Notice, newer_version
from hpcsift.core.files.documents import converted, read_json
from hpcsift.numa.record import layout
from hpcsift.recording.symbols import binaries
from hpcsift.recording.symbols.source_lines import Lines

NAME = "sites.json"
_HOOKS_OWN = "hpcsift_"
_CHANGED = "program_changed", "has changed or gone since it was recorded, so its sites have no names. Record again."
_NO_DEBUG_INFORMATION = (
    "no_debug_information",
    "has no debug information, so its sites have no file and line, and no plan can find them. "
    "Build it without -s, and do not strip it.",
)


@dataclass(frozen=True, kw_only=True)
class Names:
    format: str = layout.FORMAT
    format_version: int = layout.VERSION
    stacks: list[str | None] = field(default_factory=list)  # None where no frame is a line of the user's
    globals: list[tuple[str, int, int]] = field(default_factory=list)  # name, address and size
    notices: list[Notice] = field(default_factory=list)


def names_of(part: Path) -> Names:
    """If `numa record` was itself killed before it saved them, from the program, as long as that is unchanged."""
    if not (part / NAME).exists():
        return _resolved(part)
    document = read_json(part / NAME, dict[str, Any], [])
    if isinstance(version := document.get("format_version"), int) and version > layout.VERSION:
        raise newer_version(layout.FORMAT, version, layout.VERSION, part / NAME)
    return converted(document, Names, part / NAME)


def save_names(part: Path) -> Names:
    names, draft = _resolved(part), part / f".{NAME}"
    draft.write_bytes(msgspec.json.encode(names))
    draft.replace(part / NAME)
    return names


def _resolved(part: Path) -> Names:
    names, modules = Names(), layout.modules(part)
    present = [module for module in modules if _is_unchanged(module)]
    variables = binaries.global_variables([module.path for module in present])
    for module in present:
        own = (span for span in variables[module.path] if not span.site.startswith(_HOOKS_OWN))
        names.globals.extend((name, module.bias + low, high - low) for low, high, name in own)
    lines = {module: _lines_of(module.path) for module in present}
    for module in modules:
        if not lines.get(module):
            code, problem = _NO_DEBUG_INFORMATION if module in lines else _CHANGED
            names.notices.append(Notice(code, f"{_shown(module.path)} {problem}"))

    @functools.cache
    def site_of(frame: layout.Frame) -> str | None:
        if not 0 <= frame.module < len(modules):
            return None
        module = modules[frame.module]
        if not lines.get(module):
            return f"{_shown(module.path.name)}+{frame.address:#x}"
        with binaries.reading(module.path):
            return lines[module].site_at(frame.address)

    names.stacks.extend(next(filter(None, map(site_of, stack)), None) for stack in layout.stacks(part))
    return names


def _lines_of(path: Path) -> Lines:
    with binaries.opened(path) as binary:
        return Lines(binary)


def _is_unchanged(module: layout.Module) -> bool:
    try:
        now = module.path.stat()
    except OSError:
        return False
    return (now.st_size, now.st_mtime_ns) == (module.size, module.modified_ns)


def _shown(path: Path | str) -> str:
    return str(path).encode(errors="replace").decode()
