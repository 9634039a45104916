"""From an implementation's attributes to a function that exchanges."""

import functools
from collections.abc import Mapping

from hpcsift.pick.runtime.halo.layouts import Block, Derived, Layout, Packed, Step, copying
from hpcsift.pick.runtime.halo.transfers import TRANSFERS


class Builder:
    def __init__(self, block: Block) -> None:
        self.block = block
        self._layouts: dict[str, Layout] = {"types": Derived(block), "packed": Packed(block)}

    def exchange(self, attributes: Mapping[str, str]) -> Step:
        """Its MPI objects are made in its first call, which all ranks make together and the tuner does not count."""
        steps = functools.cache(lambda: self._steps(attributes))

        def exchange() -> None:
            for step in steps():
                step()

        return exchange

    def _steps(self, attributes: Mapping[str, str]) -> list[Step]:
        block, layout, transfer = self.block, self._layouts[attributes["data"]], TRANSFERS[attributes["transfer"]]
        steps = []
        for axes in block.grid.stages():
            shifts = [shift for axis in axes for shift in block.grid.shifts(block.rank, axis)]
            # A rank that is its own neighbour needs no message.
            steps += [
                copying(block.field[one.filled], block.field[one.sent]) for one in shifts if one.target == block.rank
            ]
            remote = [shift for shift in shifts if shift.target != block.rank]
            for batch in [[shift] for shift in remote] if attributes["partners"] == "pair" else [remote] * bool(remote):
                steps += layout.packing(batch) + transfer(layout, batch) + layout.unpacking(batch)
        return steps
