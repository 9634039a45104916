"""The best name that a binary holds for a call: its line, or else its function."""

from collections.abc import Collection

from hpcsift.recording.symbols.binaries import Binary, symbols
from hpcsift.recording.symbols.demangling import demangled
from hpcsift.recording.symbols.source_lines import Lines


def lines_of_calls(binary: Binary, return_addresses: Collection[int]) -> dict[int, str]:
    """Names such as `halo.c:31`, for the calls that the debug information describes."""
    lines = Lines(binary)
    names = {}
    for address in return_addresses:
        # A return address lies just past its call.
        line = lines.site_at(address - 1)
        if line:
            names[address] = line
    return names


def functions_of_calls(binary: Binary, return_addresses: Collection[int]) -> dict[int, str]:
    """Names such as `exchange+0x4f`, for the calls in functions that have a symbol."""
    names = {}
    for symbol in symbols(binary, ".symtab", ".dynsym"):
        if symbol["st_info"]["type"] != "STT_FUNC":
            continue
        start = symbol["st_value"]
        end = start + symbol["st_size"]
        for address in return_addresses:
            if start < address <= end:
                function = demangled(symbol.name).partition("(")[0]
                names[address] = f"{function}+{address - start:#x}"
    return names
