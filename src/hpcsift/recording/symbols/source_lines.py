"""From addresses in a binary's code to file:line, and from files back to their code."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

from hpcsift.recording.symbols.binaries import Binary
from hpcsift.recording.symbols.compile_units import SourceFrame, Unit
from hpcsift.recording.symbols.entries import address_ranges
from hpcsift.recording.symbols.spans import Span, label_at


class Lines:
    """A binary's debug information. It is false if there is none. The file need not stay open.

    Parsing is slow, so only the compile units that a question needs are parsed.
    """

    def __init__(self, binary: Binary) -> None:
        self._debug: Any = None
        self._compiled: list[Any] = []
        self._units: dict[int, Unit] = {}
        if binary.has_dwarf_info(strict=True) or _has_debug_file(binary):
            self._debug = binary.get_dwarf_info()
            self._compiled = list(self._debug.iter_CUs())

    def __bool__(self) -> bool:
        return bool(self._compiled)

    def site_at(self, address: int) -> str | None:
        """The innermost line of the user's that this code belongs to."""
        unit = self._unit_at(address)
        return unit.site_at(address) if unit else None

    def frames_at(self, address: int) -> list[SourceFrame]:
        """That line, and those of the calls that it was inlined into."""
        unit = self._unit_at(address)
        return unit.frames_at(address) if unit else []

    def units_using(self, files: Collection[str]) -> list[Unit]:
        """The units that were compiled from one of these files, or that include one."""
        units = [self._unit(compiled) for compiled in self._compiled]
        return [unit for unit in units if any(file in files for file in unit.files.values())]

    def units_naming(self, name: Any) -> Iterator[Unit]:
        """The units that may have an attribute equal to `name`, found without parsing them.

        Such a unit holds either the name or its offset among the strings, and bytes are quick to search for.
        """
        mark = b""
        if name.form == "DW_FORM_string":
            mark = name.value
        elif name.form == "DW_FORM_strp":
            mark = name.raw_value.to_bytes(4, "little" if self._debug.config.little_endian else "big")
        section = self._debug.debug_info_sec.stream.getvalue()
        for compiled in self._compiled:
            if section.find(mark, compiled.cu_offset, compiled.cu_offset + compiled.size) >= 0:
                yield self._unit(compiled)

    def _unit(self, compiled: Any) -> Unit:
        if compiled.cu_offset not in self._units:
            self._units[compiled.cu_offset] = Unit(compiled)
        return self._units[compiled.cu_offset]

    def _unit_at(self, address: int) -> Unit | None:
        compiled = label_at(self._extents, address)
        return None if compiled is None else self._unit(compiled)

    @cached_property
    def _extents(self) -> list[Span[Any]]:
        spans = []
        for compiled in self._compiled:
            spans += [Span(low, high, compiled) for low, high in address_ranges(compiled.get_top_DIE())]
        return sorted(spans, key=lambda span: (span.low, span.high))


def _has_debug_file(binary: Binary) -> bool:
    """Whether it names a separate file of debug information, and that lies beside it."""
    if not binary.has_dwarf_link():
        return False
    try:
        binary.stream_loader(binary.get_dwarf_link().filename.decode()).close()
    except OSError:
        return False
    return True
