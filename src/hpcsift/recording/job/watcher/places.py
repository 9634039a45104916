"""From the addresses of a process to the names of functions and call sites."""

import contextlib
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from hpcsift.core.words import printable
from hpcsift.recording.job.watcher import kernel
from hpcsift.recording.symbols.code import Code, Function
from hpcsift.recording.symbols.demangling import function_name

UNKNOWN = "(unknown)"
_GENERATED = "(generated code)"
_MOST_NAME_CHARACTERS = 160
# Each holds a descriptor and its symbols. Only a script that runs hundreds of programs comes to this.
_MOST_BINARIES = 256
_EXECUTABLE = re.compile(rb"^([0-9a-f]+)-([0-9a-f]+) ..x. ([0-9a-f]+) \S+ (\d+) *(.*)$", re.MULTILINE)
_DELETED = " (deleted)"
# The library leaves the first at exit. The second is ours, for a watcher that has to take over.
_MAPS_AT_EXIT = "maps"
_MAPS_SEEN = "maps-seen"


class Site(NamedTuple):
    name: str
    binary: str  # if it may have lines
    address: int


class Binary:
    """A file with code. It stays open, so that it may be replaced while the job runs."""

    def __init__(self, path: str, pid: int) -> None:
        self.path = path.removesuffix(_DELETED)
        self.name = printable(Path(self.path).name)
        self.code: Code | None = None
        self._names: dict[Function, str] = {}
        for way in _ways_to(path, pid):
            with contextlib.suppress(OSError, ValueError):
                self.code = Code(way.open("rb"))
                break

    def locate(self, offset: int) -> tuple[int, Function | None]:
        """The address of this byte of the file, and its function."""
        address = self.code.address_of(offset) if self.code else None
        if self.code is None or address is None:
            return offset, None
        try:
            return address, self.code.function_at(address)
        except (OSError, ValueError):
            return address, None

    def name_of(self, function: Function) -> str:
        if function not in self._names:
            name = function_name(function.symbol) if function.symbol else f"{self.name}+{function.low:#x}"
            self._names[function] = name[:_MOST_NAME_CHARACTERS]
        return self._names[function]


def _ways_to(path: str, pid: int) -> list[Path]:
    """A file that was replaced since must not lend its names. A process in a container has another root."""
    if not path.startswith("/"):
        return []
    if not path.endswith(_DELETED):
        return [Path(f"/proc/{pid}/root{path}"), Path(path)]
    program = Path(f"/proc/{pid}/exe")
    with contextlib.suppress(OSError):
        if str(program.readlink()) == path:
            return [program]
    return []


class Binaries:
    """Those of a host. Its ranks share them, so each is read once."""

    def __init__(self) -> None:
        self._by_identity: dict[tuple[str, int], Binary] = {}

    def get(self, path: str, inode: int, pid: int) -> Binary:
        identity = (path.removesuffix(_DELETED), inode)
        if identity not in self._by_identity:
            if len(self._by_identity) == _MOST_BINARIES:
                self._by_identity.clear()
            self._by_identity[identity] = Binary(path, pid)
        return self._by_identity[identity]


class _Mapping(NamedTuple):
    low: int
    high: int
    offset: int
    inode: int
    path: str


class Places:
    """The code that one process has mapped."""

    def __init__(self, pid: int, folder: Path, binaries: Binaries) -> None:
        self._pid = pid
        self._folder = folder
        self._binaries = binaries
        self._mappings: list[_Mapping] = []
        self._lows: list[int] = []
        self._sites: dict[int, Site] = {}
        self._is_living = False
        self._may_look = False
        # The first samples may come only at exit, and a script may remove or rebuild its program right after that.
        program = Path(f"/proc/{pid}/exe")
        with contextlib.suppress(OSError):
            binaries.get(str(program.readlink()), program.stat().st_ino, pid)

    def allow_a_look(self, is_living: bool) -> None:
        """Reading the mappings takes a millisecond, so it is done only for an unknown address, and once a tick."""
        self._is_living = is_living
        self._may_look = True

    def look(self) -> None:
        if not self._may_look:
            return
        self._may_look = False
        text = kernel.memory_map(self._pid) if self._is_living else b""
        saved = text or kernel.whole_file(self._folder / _MAPS_AT_EXIT)
        if not saved and not self._mappings:
            saved = kernel.whole_file(self._folder / _MAPS_SEEN)
        mappings = []
        for low, high, offset, inode, path in _EXECUTABLE.findall(saved):
            name = path.decode(errors="surrogateescape")
            mappings.append(_Mapping(int(low, 16), int(high, 16), int(offset, 16), int(inode), name))
        if not mappings or mappings == self._mappings:
            return
        self._mappings = mappings
        self._lows = [mapping.low for mapping in mappings]
        if text:
            with contextlib.suppress(OSError):
                (self._folder / _MAPS_SEEN).write_bytes(text)

    def count_functions(self, addresses: list[int], counts: Counter[str]) -> None:
        """In sorted addresses, each function is looked up once, however many samples it has."""
        addresses.sort()
        position = 0
        while position < len(addresses):
            name, high = self._function_at(addresses[position])
            following = bisect_left(addresses, high, position + 1)
            counts[name] += following - position
            position = following

    def site(self, address: int) -> Site:
        """For an address inside a call. The offset in its name is that of the return address, as debuggers show it."""
        if not address:
            return Site("(other places)", "", 0)
        if address not in self._sites:
            mapping = self.mapping_at(address)
            if mapping is None:
                return Site(UNKNOWN, "", 0)
            self._sites[address] = self._site_in(mapping, address)
        return self._sites[address]

    def mapping_at(self, address: int) -> _Mapping | None:
        if self._known_mapping_at(address) is None:
            self.look()
        return self._known_mapping_at(address)

    def _known_mapping_at(self, address: int) -> _Mapping | None:
        position = bisect_right(self._lows, address) - 1
        if position >= 0 and address < self._mappings[position].high:
            return self._mappings[position]
        return None

    def _function_at(self, address: int) -> tuple[str, int]:
        """Its name, and the address up to which that name holds."""
        mapping = self.mapping_at(address)
        if mapping is None:
            return UNKNOWN, address + 1
        if not mapping.path:
            return _GENERATED, mapping.high
        binary = self._binaries.get(mapping.path, mapping.inode, self._pid)
        in_file, function = binary.locate(address - mapping.low + mapping.offset)
        if function is None:
            return binary.name, address + 1
        return binary.name_of(function), address + function.high - in_file

    def _site_in(self, mapping: _Mapping, address: int) -> Site:
        if not mapping.path:
            return Site(_GENERATED, "", 0)
        binary = self._binaries.get(mapping.path, mapping.inode, self._pid)
        in_file, function = binary.locate(address - mapping.low + mapping.offset)
        name = f"{binary.name}+{in_file + 1:#x}"
        if function is not None and function.symbol:
            name = f"{binary.name_of(function)}+{in_file + 1 - function.low:#x}"
        if binary.code is not None and binary.code.may_have_lines:
            return Site(name, binary.path, in_file)
        return Site(name, "", 0)
