"""The debug information of one compiled file: which lines of the user's each piece of its code belongs to.

Code that was inlined belongs to its own line and to those of the calls that it replaced. Lines in system headers, such
as std::vector's, are left out. So the lines along a stack are the same, whatever the compiler inlined.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

from hpcsift.recording.symbols.entries import (
    HIGHEST_DROPPED_ADDRESS,
    Entry,
    address_ranges,
    declaration_of,
    referred,
    value_of,
    with_origins,
)
from hpcsift.recording.symbols.spans import Span, edges_of, flattened, joined, label_at

# Lines as file:line, each of which was called by the next.
Chain: TypeAlias = tuple[str, ...]

_SYSTEM_FILE = re.compile(
    r"^/usr/(local/)?(include|lib\w*)/"
    r"|/lib\w*/(gcc|clang)/"
    r"|/include/(c\+\+|eigen3|Eigen|boost|thrust|tbb|oneapi)/"
    r"|/sysroot/usr/include/"
    r"|/<[^/]*>$"  # <built-in> and <artificial>
)
_TYPE_TAGS = ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type", "DW_TAG_enumeration_type")
_CALL_TAGS = ("DW_TAG_call_site", "DW_TAG_GNU_call_site")


class SourceFrame(NamedTuple):
    """A line of the user's on a stack, whether or not its function was inlined."""

    line: str
    function: Entry | None


class Call(NamedTuple):
    address: int  # Inside the instruction.
    is_tail: bool  # A jump, which leaves no frame of the caller.
    caller: Entry  # The compiled function that holds the instruction.
    callee: Entry | None


@dataclass(frozen=True, eq=False)
class _Scope:
    """A compiled function, or a copy of one that was inlined into `outer`."""

    function: Entry
    outer: "_Scope | None" = None
    called_at: str | None = None  # None also where the call is in a system header.

    def outermost(self) -> "_Scope":
        return self if self.outer is None else self.outer.outermost()


class Unit:
    """Each part is parsed when it is first needed. The tree of entries takes far longer than the line table."""

    def __init__(self, compiled: Any) -> None:
        self.compiled = compiled
        self._top = compiled.get_top_DIE()
        self._line_program = compiled.dwarfinfo.line_program_for_CU(compiled)

    @cached_property
    def files(self) -> dict[int, str]:
        """The user's files by their numbers. Folders are left off, as builds differ in them."""
        if self._line_program is None:
            return {}
        home = value_of(self._top, "DW_AT_comp_dir") or b""
        folders = list(self._line_program["include_directory"])
        first_number = 0
        # Before DWARF 5, files count from 1, and folder 0 is not listed.
        if self._line_program["version"] < 5:
            folders.insert(0, home)
            first_number = 1
        files = {}
        for number, file in enumerate(self._line_program["file_entry"], first_number):
            path = os.path.normpath(os.path.join(home, folders[file.dir_index], file.name))  # noqa: PTH118 (bytes)
            text = path.decode(errors="replace")
            if not _SYSTEM_FILE.search(text):
                files[number] = text.rpartition("/")[2]
        return files

    def site_at(self, address: int) -> str | None:
        """The innermost line of the user's. The line table alone often has it."""
        line = label_at(self._lines, address)
        if line is not None:
            return line
        frames = self.frames_at(address)
        return frames[0].line if frames else None

    def frames_at(self, address: int) -> list[SourceFrame]:
        """All lines of the user's, the innermost first."""
        frames = []
        line = label_at(self._lines, address)
        scope = label_at(self._scopes, address)
        if line is not None:
            frames.append(SourceFrame(line, scope.function if scope else None))
        while scope is not None and scope.outer is not None:
            if scope.called_at is not None:
                frames.append(SourceFrame(scope.called_at, scope.outer.function))
            scope = scope.outer
        return frames

    def chain_at(self, address: int) -> Chain:
        return tuple(frame.line for frame in self.frames_at(address))

    @cached_property
    def chains(self) -> list[Span[Chain]]:
        """All of the code that has a line of the user's, in order of address."""
        edges = edges_of([*self._lines, *self._scopes])
        pieces = (Span(low, high, self.chain_at(low)) for low, high in pairwise(edges))
        return joined(piece for piece in pieces if piece.label)

    @cached_property
    def calls(self) -> list[Call]:
        """The calls that are described, as those of optimised code are."""
        calls = []
        for entry, scope in self._entries:
            if entry.tag == "DW_TAG_subprogram":
                # Clang leaves out the calls of malloc, so a function's last instruction may be a jump to it.
                _, end = address_ranges(entry)[0]
                calls.append(Call(end - 1, is_tail=True, caller=entry, callee=None))
            elif entry.tag in _CALL_TAGS and (address := _address_of_call(entry)):
                is_tail = bool(value_of(entry, "DW_AT_call_tail_call", "DW_AT_GNU_tail_call"))
                callee = referred(entry, "DW_AT_call_origin", "DW_AT_abstract_origin")
                calls.append(Call(address, is_tail, scope.outermost().function, callee))
        return calls

    def _line(self, file: int | None, number: int | None) -> str | None:
        if not number or file not in self.files:
            return None
        return f"{self.files[file]}:{number}"

    @cached_property
    def _lines(self) -> list[Span[str]]:
        if self._line_program is None:
            return []
        rows = [entry.state for entry in self._line_program.get_entries() if entry.state]
        spans = []
        starts_sequence = True
        is_dropped = False
        for row, next_row in pairwise(rows):
            if starts_sequence:
                is_dropped = row.address <= HIGHEST_DROPPED_ADDRESS
            starts_sequence = row.end_sequence
            if is_dropped or row.end_sequence or next_row.address <= row.address:
                continue
            line = self._line(row.file, row.line)
            if line is not None:
                spans.append(Span(row.address, next_row.address, line))
        return sorted(spans)

    @cached_property
    def _scopes(self) -> list[Span[_Scope]]:
        """The innermost scope at each address."""
        spans = []
        for entry, scope in self._entries:
            if entry is scope.function:
                spans += [Span(low, high, scope) for low, high in address_ranges(entry)]
        return flattened(spans)

    @cached_property
    def _entries(self) -> list[tuple[Entry, _Scope]]:
        return list(self._entries_in_code(self._top, None))

    def _entries_in_code(self, parent: Entry, outer: _Scope | None) -> Iterator[tuple[Entry, _Scope]]:
        """Each function that has code and each entry inside one, with its scope. Outer entries come first."""
        for entry in parent.iter_children():
            scope = self._scope_of(entry, outer)
            if scope is not None:
                yield entry, scope
            # Types outside functions hold no code, and are most of what there is to read. A lambda's type is inside.
            if entry.has_children and (entry.tag not in _TYPE_TAGS or _is_inside_function(entry)):
                yield from self._entries_in_code(entry, scope)

    def _scope_of(self, entry: Entry, outer: _Scope | None) -> _Scope | None:
        if entry.tag == "DW_TAG_subprogram":
            # An OpenMP region or a lambda lies inside another function's entry, and is a function of its own.
            return _Scope(entry) if address_ranges(entry) else None
        if entry.tag != "DW_TAG_inlined_subroutine" or outer is None:
            return outer
        number = value_of(entry, "DW_AT_call_line")
        if _is_split_off(entry, outer.function, number):
            return _Scope(entry, outer)
        return _Scope(entry, outer, self._line(value_of(entry, "DW_AT_call_file"), number))


def _is_split_off(inlined: Entry, outer: Entry, call_line: int | None) -> bool:
    """GCC may split a function in two. The second part looks like a call of the function from its own first line."""
    if declaration_of(inlined).offset != declaration_of(outer).offset:
        return False
    return any(value_of(origin, "DW_AT_decl_line") == call_line for origin in with_origins(inlined))


def _is_inside_function(entry: Entry) -> bool:
    parent = entry.get_parent()
    if parent is None:
        return False
    return parent.tag == "DW_TAG_subprogram" or _is_inside_function(parent)


def _address_of_call(entry: Entry) -> int | None:
    return_address = value_of(entry, "DW_AT_call_return_pc", "DW_AT_low_pc")
    if return_address:
        return int(return_address) - 1
    address: int | None = value_of(entry, "DW_AT_call_pc")
    return address
