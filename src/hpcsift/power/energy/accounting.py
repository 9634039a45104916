"""Counting each joule once. What a channel measures, and so what it is inside of, is told by its name."""

from collections.abc import Mapping, Sequence

from hpcsift.power.energy import naming
from hpcsift.power.energy.naming import part_of, sensor_of
from hpcsift.power.measurements import Channel

# Sensors disagree by a few percent. One that reads less than this share of others does not hold them.
_LEAST_SHARE_OF_PARTS = 0.9


def adding_up(channels: Sequence[Channel]) -> list[Channel]:
    """Of these channels, those that have each joule of each host once."""
    energies_by_host: dict[str, dict[str, float]] = {}
    for channel in channels:
        energies = energies_by_host.setdefault(channel.host, {})
        energies[channel.sensor] = float(channel.joules[-1])
    counted_by_host = {host: set(counted(energies)) for host, energies in energies_by_host.items()}
    return [channel for channel in channels if channel.sensor in counted_by_host[channel.host]]


def counted(energies: Mapping[str, float]) -> list[str]:
    """The channels of one machine that add up to its energy."""
    names = _outermost(energies)
    names = _without_pieces(names, energies)
    boards = _largest_kind([name for name in names if part_of(name) == "board"], energies)
    parts = [name for name in names if part_of(name) != "board"]
    if boards and _sum(boards, energies) >= _LEAST_SHARE_OF_PARTS * _sum(parts, energies):
        return boards
    return parts


def _sum(names: Sequence[str], energies: Mapping[str, float]) -> float:
    return sum(energies[name] for name in names)


def _outermost(energies: Mapping[str, float]) -> list[str]:
    """One channel for each sensor. An inner one, such as the cores, stays only if nothing measures its whole part."""
    by_sensor: dict[tuple[str, ...], str] = {}
    for name in sorted(energies, key=naming.preference):
        by_sensor.setdefault(sensor_of(name), name)
    preferred = set(by_sensor.values())
    outer = [name for name in energies if name in preferred and not naming.is_inner(name)]
    inner = [name for name in by_sensor.values() if naming.is_inner(name)]
    measured_whole = {part_of(name) for name in outer}
    return outer + [name for name in inner if part_of(name) not in measured_whole]


def _without_pieces(names: Sequence[str], energies: Mapping[str, float]) -> list[str]:
    """Leave out each channel of which another is the sum."""
    # A numbered channel sums no other, so thousands of those need no look at their pairs.
    possible_sums = [name for name in names if naming.is_total(name) or not naming.numbers_in(name)]
    kept = []
    for name in names:
        if not any(_includes(whole, name, energies) for whole in possible_sums):
            kept.append(name)
    return kept


def _includes(whole: str, piece: str, energies: Mapping[str, float]) -> bool:
    return naming.names_a_sum_of(whole, piece) and energies[whole] >= _LEAST_SHARE_OF_PARTS * energies[piece]


def _largest_kind(boards: Sequence[str], energies: Mapping[str, float]) -> list[str]:
    """Boards of one kind add up. Those of different kinds, such as psys and a node's meter, are inside each other."""
    by_kind: dict[tuple[tuple[str, ...], bool], list[str]] = {}
    for name in boards:
        by_kind.setdefault(naming.kind_of_board(name), []).append(name)
    return max(by_kind.values(), key=lambda names: _sum(names, energies), default=[])
