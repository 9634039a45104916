"""From addresses in a binary's code to file:line, for recording, and back, for placing."""

from bisect import bisect_right
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

from hpcsift.recording.symbols.binaries import Span
from hpcsift.recording.symbols.compile_units import Unit, address_ranges, painted, referred, site_in

_NAMES = ("DW_AT_linkage_name", "DW_AT_MIPS_linkage_name", "DW_AT_name")


class Lines:
    """Parsing is slow, so only the units that a question needs are parsed. The file need not stay open."""

    def __init__(self, binary: Any) -> None:
        described = binary.has_dwarf_info(strict=True) or (binary.has_dwarf_link() and _link_works(binary))
        self._debug = binary.get_dwarf_info() if described else None
        self._compiled = list(self._debug.iter_CUs()) if self._debug else []
        self._units: dict[int, Unit] = {}

    def __bool__(self) -> bool:
        return bool(self._compiled)

    def _unit(self, number: int) -> Unit:
        if number not in self._units:
            self._units[number] = Unit(self._compiled[number])
        return self._units[number]

    @cached_property
    def _extents(self) -> list[tuple[int, int, int]]:
        tops = (compiled.get_top_DIE() for compiled in self._compiled)
        return sorted((*extent, number) for number, top in enumerate(tops) for extent in address_ranges(top))

    def site_at(self, address: int) -> str | None:
        at = bisect_right(self._extents, address, key=lambda extent: extent[0]) - 1
        inside = at >= 0 and address < self._extents[at][1]
        return self._unit(self._extents[at][2]).site_at(address) if inside else None

    def around(self, sites: Collection[str]) -> list[Span]:
        """The user's code in the units that use the sites' files, in order of address. Other lines are there too: a
        walk up the stack must stop at one, and not go on to a site's line that only called it."""
        files = {site.rpartition(":")[0] for site in sites}
        units = [unit for unit in map(self._unit, range(len(self._compiled))) if files & set(unit.files.values())]
        spans = painted(span for unit in units for span in unit.spans)
        return painted([*spans, *self._tail_callers(units, spans, sites)])

    def _tail_callers(self, units: list[Unit], spans: list[Span], sites: Collection[str]) -> Iterator[Span]:
        """`return malloc(n);` becomes a jump, and no frame shows its line. The calls of its function stand for it."""
        jumps = (call for unit in units for call in unit.calls if call.is_tail)
        pending = [(call.caller, site) for call in jumps if (site := site_in(spans, call.address)) in sites]
        done = set()
        while pending:
            function, site = pending.pop()
            if site is None or function.offset in done or (name := _name(function)) is None:
                continue
            done.add(function.offset)
            for unit in self._units_that_see(function, name):
                for call in unit.calls:
                    if call.callee is not None and getattr(_name(call.callee), "value", None) == name.value:
                        yield Span(call.address, call.address + 1, site)
                        pending += [(call.caller, site)] if call.is_tail else []

    def _units_that_see(self, function: Any, name: Any) -> Iterator[Unit]:
        """A unit that calls it holds its name, or the name's place among the strings. That is quick to search for."""
        assert self._debug is not None
        shared = any("DW_AT_external" in entry.attributes for entry in _with_origins(function))
        order = "little" if self._debug.config.little_endian else "big"
        marks = {"DW_FORM_string": lambda: name.value, "DW_FORM_strp": lambda: name.raw_value.to_bytes(4, order)}
        mark = marks.get(name.form, bytes)()
        section = self._debug.debug_info_sec.stream.getvalue()
        for number, compiled in enumerate(self._compiled):
            start, end = compiled.cu_offset, compiled.cu_offset + compiled.size
            if start == function.cu.cu_offset or (shared and section.find(mark, start, end) >= 0):
                yield self._unit(number)


def _link_works(binary: Any) -> bool:
    """Whether the separate file of debug information, which it names, lies beside it."""
    try:
        binary.stream_loader(binary.get_dwarf_link().filename.decode()).close()
    except OSError:
        return False
    return True


def _with_origins(entry: Any) -> Iterator[Any]:
    while entry is not None:
        yield entry
        entry = referred(entry, "DW_AT_abstract_origin", "DW_AT_specification")


def _name(function: Any) -> Any | None:
    entries = list(_with_origins(function))
    return next((entry.attributes[key] for key in _NAMES for entry in entries if key in entry.attributes), None)
