"""Reading the entries of DWARF's tree, each of which describes a function, a type, a call or the like."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from elftools.dwarf.ranges import BaseAddressEntry

# pyelftools' DIE, which has no type annotations.
Entry: TypeAlias = Any

# The linker leaves the code that it drops at address 0 or 1.
HIGHEST_DROPPED_ADDRESS = 1


def value_of(entry: Entry, *names: str) -> Any:
    """The value of the first of these attributes that the entry has, or None."""
    for name in names:
        if name in entry.attributes:
            return entry.attributes[name].value
    return None


def referred(entry: Entry, *names: str) -> Entry | None:
    """The entry to which the first of these attributes refers."""
    for name in names:
        if name in entry.attributes:
            return entry.get_DIE_from_attribute(name)
    return None


def with_origins(entry: Entry) -> Iterator[Entry]:
    """The entry, and those that it takes its attributes from: an inlined copy's function, and its declaration."""
    seen = set()
    origin: Entry | None = entry
    while origin is not None and origin.offset not in seen:
        seen.add(origin.offset)
        yield origin
        origin = referred(origin, "DW_AT_abstract_origin", "DW_AT_specification")


def declaration_of(entry: Entry) -> Entry:
    """The entry that all copies of a function have in common."""
    return list(with_origins(entry))[-1]


def address_ranges(entry: Entry) -> list[tuple[int, int]]:
    """The code that the entry describes, as pairs of the first address and the one after the last."""
    ranges = _listed_ranges(entry) if "DW_AT_ranges" in entry.attributes else _single_range(entry)
    return [(low, high) for low, high in ranges if HIGHEST_DROPPED_ADDRESS < low < high]


def _single_range(entry: Entry) -> Iterator[tuple[int, int]]:
    low = value_of(entry, "DW_AT_low_pc")
    high = entry.attributes.get("DW_AT_high_pc")
    if not low or not high:
        return
    if high.form.startswith("DW_FORM_addr"):
        yield low, high.value
    else:
        yield low, low + high.value


def _listed_ranges(entry: Entry) -> Iterator[tuple[int, int]]:
    items = entry.dwarfinfo.range_lists().get_range_list_at_offset(value_of(entry, "DW_AT_ranges"), entry.cu)
    base = value_of(entry.cu.get_top_DIE(), "DW_AT_low_pc") or 0
    is_dropped = False
    for item in items:
        if isinstance(item, BaseAddressEntry):
            base = item.base_address
            is_dropped = base <= HIGHEST_DROPPED_ADDRESS
        elif item.is_absolute:
            yield item.begin_offset, item.end_offset
        elif not is_dropped:
            yield base + item.begin_offset, base + item.end_offset
