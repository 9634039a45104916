"""The debug information of one compiled file: which line of the user's each piece of its code belongs to.

Code from a system header, such as std::vector's, belongs to the user's line into which it was inlined. Where it was
not inlined it belongs to none, and the frame that called it decides. So a site's name does not depend on inlining.
"""

import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from elftools.dwarf.ranges import BaseAddressEntry

from hpcsift.recording.symbols.binaries import Span

_SYSTEM = re.compile(
    r"^/usr/(local/)?(include|lib\w*)/|/lib\w*/(gcc|clang)/|/include/(c\+\+|eigen3|Eigen|boost|thrust|tbb|oneapi)/"
    r"|/sysroot/usr/include/|/<[^/]*>$"
)
_TYPES = ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type", "DW_TAG_enumeration_type")
_CALLS = ("DW_TAG_call_site", "DW_TAG_GNU_call_site")


class Call(NamedTuple):
    address: int  # inside the instruction
    is_tail: bool  # a jump, which leaves no frame of the caller
    caller: Any  # the entries of the two functions
    callee: Any | None


class Unit:
    def __init__(self, compiled: Any) -> None:
        self.compiled = compiled
        self._top = compiled.get_top_DIE()
        self._program = compiled.dwarfinfo.line_program_for_CU(compiled)

    @cached_property
    def files(self) -> dict[int, str]:
        """The user's, by their numbers. Folders are left off, as builds differ in them."""
        if self._program is None:
            return {}
        modern = self._program["version"] >= 5
        home = _value(self._top, "DW_AT_comp_dir") or b""
        folders = [*([] if modern else [home]), *self._program["include_directory"]]
        paths = {
            number: os.path.normpath(b"/".join(_from_root([home, folders[file.dir_index], file.name])))
            for number, file in enumerate(self._program["file_entry"], 0 if modern else 1)
        }
        texts = {number: path.decode(errors="replace") for number, path in paths.items()}
        return {number: text.rpartition("/")[2] for number, text in texts.items() if not _SYSTEM.search(text)}

    def site_at(self, address: int) -> str | None:
        """The line table is quick to read and often enough."""
        return site_in(self._lines, address) or site_in(self.spans, address)

    @cached_property
    def spans(self) -> list[Span]:
        inlined = [
            Span(low, high, site)
            for entry, _ in self._entries
            if entry.tag == "DW_TAG_inlined_subroutine"
            and (site := self._site(_value(entry, "DW_AT_call_file"), _value(entry, "DW_AT_call_line")))
            for low, high in address_ranges(entry)
        ]
        return painted([*inlined, *self._lines])

    @cached_property
    def calls(self) -> list[Call]:
        """Optimised code describes them. Clang leaves out those of malloc, so a function's end may be one as well."""
        functions = {function.offset: function for _, function in self._entries}.values()
        found = [Call(address_ranges(function)[0][1] - 1, True, function, None) for function in functions]
        for entry, function in self._entries:
            if entry.tag in _CALLS:
                after = _value(entry, "DW_AT_call_return_pc", "DW_AT_low_pc")
                address = after - 1 if after else _value(entry, "DW_AT_call_pc")
                is_tail = bool(_value(entry, "DW_AT_call_tail_call", "DW_AT_GNU_tail_call"))
                callee = referred(entry, "DW_AT_call_origin", "DW_AT_abstract_origin")
                found += [Call(address, is_tail, function, callee)] if address else []
        return found

    def _site(self, file: int | None, line: int | None) -> str | None:
        return f"{self.files[file]}:{line}" if line and file in self.files else None

    @cached_property
    def _lines(self) -> list[Span]:
        rows = [entry.state for entry in self._program.get_entries() if entry.state] if self._program else []
        spans, starts, kept = [], True, True
        for row, following in pairwise(rows):
            # The linker leaves the functions that it drops at address 0.
            kept, starts = row.address > 1 if starts else kept, row.end_sequence
            site = self._site(row.file, row.line)
            if kept and site and not row.end_sequence and following.address > row.address:
                spans.append(Span(row.address, following.address, site))
        return sorted(spans)

    @cached_property
    def _entries(self) -> list[tuple[Any, Any]]:
        return list(_in_functions(self._top, None))


def _in_functions(parent: Any, function: Any | None) -> Iterator[tuple[Any, Any]]:
    """Each entry in a function that has code, with that function, outer ones first. An OpenMP region or a lambda is a
    function inside another. Types outside functions hold no code, and are most of what there is to read."""
    for entry in parent.iter_children():
        if function is not None:
            yield entry, function
        if entry.tag == "DW_TAG_subprogram" and entry.has_children:
            yield from _in_functions(entry, entry if address_ranges(entry) else None)
        elif entry.has_children and (entry.tag not in _TYPES or _is_local(entry)):
            yield from _in_functions(entry, function)


def _is_local(entry: Any) -> bool:
    parent = entry.get_parent()
    return parent is not None and (parent.tag == "DW_TAG_subprogram" or _is_local(parent))


def _from_root(parts: Sequence[bytes]) -> Sequence[bytes]:
    return parts[max((at for at, part in enumerate(parts) if part.startswith(b"/")), default=0) :]


def _value(entry: Any, *names: str) -> Any:
    return next((entry.attributes[name].value for name in names if name in entry.attributes), None)


def referred(entry: Any, *names: str) -> Any | None:
    return next((entry.get_DIE_from_attribute(name) for name in names if name in entry.attributes), None)


def address_ranges(entry: Any) -> list[tuple[int, int]]:
    pairs = []
    if "DW_AT_ranges" in entry.attributes:
        base = _value(entry.cu.get_top_DIE(), "DW_AT_low_pc") or 0
        dropped = False
        for item in entry.dwarfinfo.range_lists().get_range_list_at_offset(_value(entry, "DW_AT_ranges"), entry.cu):
            if isinstance(item, BaseAddressEntry):
                base, dropped = item.base_address, item.base_address <= 1
            elif item.is_absolute:
                pairs.append((item.begin_offset, item.end_offset))
            elif not dropped:
                pairs.append((base + item.begin_offset, base + item.end_offset))
    elif (high := entry.attributes.get("DW_AT_high_pc")) and (low := _value(entry, "DW_AT_low_pc")):
        pairs.append((low, high.value if high.form.startswith("DW_FORM_addr") else low + high.value))
    return [(low, high) for low, high in pairs if 1 < low < high]


def painted(spans: Iterable[Span]) -> list[Span]:
    """In order and apart. Where they overlapped, the later one holds."""
    spans = list(spans)
    edges = sorted({edge for span in spans for edge in span[:2]})
    sites: list[str | None] = [None] * len(edges)
    for low, high, site in spans:
        first, end = bisect_left(edges, low), bisect_left(edges, high)
        sites[first:end] = [site] * (end - first)
    runs = ((site, list(run)) for site, run in groupby(range(len(edges)), sites.__getitem__))
    return [Span(edges[run[0]], edges[run[-1] + 1], site) for site, run in runs if site]


def site_in(spans: Sequence[Span], address: int) -> str | None:
    at = bisect_right(spans, address, key=lambda span: span.low) - 1
    return spans[at].site if at >= 0 and address < spans[at].high else None
