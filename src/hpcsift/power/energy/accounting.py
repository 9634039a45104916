"""Counting each joule once. What a channel measures, and so what it is inside of, is told by its name."""

from collections.abc import Mapping

from hpcsift.core.tables.columns import words_of

_PARTS = {
    "gpu": "gpu gpus accel accelerator nvml amdgpu card",
    "memory": "dram ram memory mem",
    "cpu": "cpu package pkg processor proc socket rapl",
    "other": "fan fans pump disk ssd nvme nic",
    "board": "board node nodes psys platform system sys total sum wall chassis server"
    " bmc ipmi dcmi redfish idrac ilo acpi pdu psu ups mains",
}
_INSIDE = {"core", "cores", "cor", "ia", "pp", "uncore", "gt", "gfx", "igpu", "plane"}
# Words for the form of a reading. Names that differ only in these are one sensor.
_FORMS = "power pwr energy watt watts joule joules j w uj input cumulative draw consumption"
_FORMS += " average avg mean instant intel rapl mmio ac dc in out output pin pout"
# What leaves a supply is part of what enters it.
_OUTPUTS = {"output", "out", "pout", "dc"}
_TOTALS = {"total", "sum"}
# Like numbers, these tell one supply or feed from the next.
_SIDES = {"a", "b", "c", "d", "left", "right"}
_NOT_A_DRAW = {"limit", "cap", "tdp", "pl", "min", "max", "peak", "apparent", "reactive", "factor", "budget", "range"}
# A board that reads less than this share of its parts does not hold them.
_LEAST_OF_PARTS = 0.9


def is_draw(name: str) -> bool:
    return not _NOT_A_DRAW & set(words_of(name))


def sensor_of(name: str) -> tuple[str, ...]:
    return tuple(word for word in words_of(name) if word not in _FORMS.split())


def _words(name: str) -> set[str]:
    """Also of RAMWatt and GFXWatt, whose case does not show where they part."""
    return {word.removesuffix("watt") for word in words_of(name)}


def part_of(name: str) -> str:
    words = _words(name)
    found = (part for part, names in _PARTS.items() if words & set(names.split()))
    part = next(found, "other")
    if part == "gpu" and "module" in words:
        # A superchip's module holds its GPU, CPU and memory.
        return "board"
    return "cpu" if words & _INSIDE and part in ("board", "other") else part


def counted(energies: Mapping[str, float]) -> list[str]:
    """The channels of one machine that add up to its energy."""
    best: dict[tuple[str, ...], str] = {}
    for name in sorted(energies, key=_preference):
        best.setdefault(sensor_of(name), name)
    preferred = set(best.values())
    outer = [name for name in energies if name in preferred and not _is_inner(name)]
    whole = {part_of(name) for name in outer}
    parts = outer + [name for name in best.values() if _is_inner(name) and part_of(name) not in whole]
    # One of a numbered row sums no other, so thousands of those need no look at their pairs.
    sums = [name for name in parts if _is_total(name) or not any(map(str.isdecimal, sensor_of(name)))]
    parts = [name for name in parts if not any(_sums(other, name, energies) for other in sums)]
    boards = [name for name in parts if part_of(name) == "board"]
    rest = [name for name in parts if part_of(name) != "board"]
    # Boards of one kind add up. Those of different kinds, such as psys and a node's meter, are inside each other.
    kinds: dict[tuple[str, ...], list[str]] = {}
    for name in boards:
        kind = tuple(word for word in sensor_of(name) if not word.isdecimal() and word not in _SIDES)
        kinds.setdefault((*kind, "numbered" * (kind != sensor_of(name))), []).append(name)
    boards = max(kinds.values(), key=lambda names: sum(energies[name] for name in names), default=[])
    holds = sum(energies[name] for name in boards) >= _LEAST_OF_PARTS * sum(energies[name] for name in rest)
    return boards if boards and holds else rest


def _preference(name: str) -> tuple[bool, ...]:
    words = set(words_of(name))
    output, averaged = bool(words & _OUTPUTS), bool(words & {"average", "avg"})
    return output, "mmio" in words, "energy" not in words, "instant" not in words, averaged


def _is_inner(name: str) -> bool:
    """Cores are inside their package or GPU, and a GPU's memory is on its card."""
    words = _words(name)
    return bool(words & _INSIDE or (part_of(name) == "gpu" and words & set(_PARTS["memory"].split())))


def _sums(whole: str, piece: str, energies: Mapping[str, float]) -> bool:
    """`GPU_ENERGY` is the sum of `GPU_ENERGY-gpu-0` and its like, and `total_cpu` that of `cpu`."""
    if part_of(whole) != part_of(piece) or part_of(whole) == "board":
        return False
    outer, inner = ([word for word in sensor_of(name) if word.isdecimal()] for name in (whole, piece))
    if part_of(whole) == "other":
        # Of unknown parts only the name tells: `total_fan` holds `fan1`, and no disk.
        holds = _is_total(whole) and not _is_total(piece) and set(sensor_of(whole)) - _TOTALS <= set(sensor_of(piece))
    else:
        holds = _is_total(whole) and not _is_total(piece) if outer == inner else not outer
    return holds and energies[whole] >= _LEAST_OF_PARTS * energies[piece]


def _is_total(name: str) -> bool:
    return bool(_TOTALS & set(words_of(name)))
