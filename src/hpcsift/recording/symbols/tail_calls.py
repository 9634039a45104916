"""Lines that no stack shows.

`return malloc(n);` becomes a jump, which leaves no frame. The calls of its function must then stand for that line.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from hpcsift.recording.symbols.compile_units import Call, Chain, Unit
from hpcsift.recording.symbols.entries import Entry, with_origins
from hpcsift.recording.symbols.source_lines import Lines

# The linkage name comes first, since it tells overloaded functions apart.
_NAME_ATTRIBUTES = ("DW_AT_linkage_name", "DW_AT_MIPS_linkage_name", "DW_AT_name")


def hidden_chains(lines: Lines, units: Sequence[Unit], wanted: Collection[str]) -> dict[int, list[Chain]]:
    """For the address of each call that may lead to a jump from a wanted line: the chains from such a jump to the call.

    The stack does not tell whether the function jumped or returned in another way, nor which of its jumps it took.
    """
    pending: list[tuple[Unit, Entry, Chain]] = []
    for unit in units:
        for call in unit.calls:
            chain = unit.chain_at(call.address)
            if call.is_tail and any(line in wanted for line in chain):
                pending.append((unit, call.caller, chain))

    found: dict[int, list[Chain]] = defaultdict(list)
    while pending:
        home, function, hidden = pending.pop()
        for unit, call in _calls_of(function, home, lines):
            own = unit.chain_at(call.address)
            chain = hidden + own
            if chain in found[call.address]:
                continue
            found[call.address].append(chain)
            # Functions that jump to each other would make chains without end.
            is_recursive = any(line in hidden for line in own)
            if call.is_tail and not is_recursive:
                pending.append((unit, call.caller, chain))
    return dict(found)


def _calls_of(function: Entry, home: Unit, lines: Lines) -> Iterator[tuple[Unit, Call]]:
    name = _name_of(function)
    if name is None:
        return
    units = [home]
    if any("DW_AT_external" in origin.attributes for origin in with_origins(function)):
        units += [unit for unit in lines.units_naming(name) if unit is not home]
    for unit in units:
        for call in unit.calls:
            callee = None if call.callee is None else _name_of(call.callee)
            if callee is not None and callee.value == name.value:
                yield unit, call


def _name_of(function: Entry) -> Any | None:
    """The attribute, whose form is needed too."""
    origins = list(with_origins(function))
    for attribute in _NAME_ATTRIBUTES:
        for origin in origins:
            if attribute in origin.attributes:
                return origin.attributes[attribute]
    return None
