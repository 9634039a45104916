"""From an implementation's attributes to a function that exchanges."""

import functools
from collections.abc import Mapping

from hpcsift.pick.runtime.halo.block import Block
from hpcsift.pick.runtime.halo.geometry import Shift
from hpcsift.pick.runtime.halo.layouts import Derived, Layout, Packed, Step, copying
from hpcsift.pick.runtime.halo.transfers import TRANSFERS


class Builder:
    def __init__(self, block: Block) -> None:
        self._block = block
        self._layouts: dict[str, Layout] = {"types": Derived(block), "packed": Packed(block)}

    def exchange(self, attributes: Mapping[str, str]) -> Step:
        """Its MPI objects are made in its first call, which all ranks make together and the tuner does not count."""
        steps = functools.cache(lambda: self._steps(attributes))

        def exchange() -> None:
            for step in steps():
                step()

        return exchange

    def _steps(self, attributes: Mapping[str, str]) -> list[Step]:
        block = self._block
        layout = self._layouts[attributes["data"]]
        transfer = TRANSFERS[attributes["transfer"]]
        steps = []
        for axes in block.grid.stages():
            remote = []
            for axis in axes:
                for shift in block.grid.shifts(block.rank, axis):
                    # A rank that is its own neighbour needs no message.
                    if shift.target == block.rank:
                        steps.append(copying(block.field[shift.filled], block.field[shift.sent]))
                    else:
                        remote.append(shift)
            for batch in _batches(remote, attributes["partners"]):
                steps += layout.packing(batch)
                steps += transfer(layout, batch)
                steps += layout.unpacking(batch)
        return steps


def _batches(shifts: list[Shift], partners: str) -> list[list[Shift]]:
    """The shifts that are under way together."""
    if partners == "pair":
        return [[shift] for shift in shifts]
    return [shifts] if shifts else []
