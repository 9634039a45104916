"""Collectives made of our own sends and receives, for as long as some rank has a link that is worth it."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from mpi4py import MPI

from hpcsift.compress.criteria.thresholds import SMALLEST_BYTES
from hpcsift.compress.runtime import buffers
from hpcsift.compress.runtime.buffers import Block
from hpcsift.compress.runtime.copying import copy, flat_copy
from hpcsift.compress.runtime.request import Request
from hpcsift.compress.runtime.transport import receiving
from hpcsift.compress.runtime.transport.duplicate import COLLECTIVE_TAG, Channel
from hpcsift.compress.runtime.transport.sending import Sender

# Calls between two votes on whose algorithm to use, and those of ours that time the links again after MPI's. Their sum
# is a prime, so that the trial does not always fall on the same calls of a loop.
TERM, TRIAL = 63, 8
# A tree sends all of a message log(ranks) times in a row, and pieces passed round a ring take twice its time.
_MOST_RANKS_IN_TREE, _SHORTEST_PIECE = 4, 32 * 1024
_WIDEST_VALUE = 32

Transfers = Iterable[tuple[int, Block]]


class Collectives:
    def __init__(self, channel: Channel, sender: Sender) -> None:
        self._channel, self._sender = channel, sender
        self._rank, self._size = channel.rank, channel.size
        self._terms: dict[Hashable, tuple[bool, int]] = {}

    def are_ours(self, name: str, size: int | None = None) -> bool:
        """The same on all ranks. `size` is that of a message, where all know it."""
        if self._size == 1 or (size is not None and size < SMALLEST_BYTES):
            return False
        kind = name, size and size.bit_length()
        ours, left = self._terms.get(kind, (True, TRIAL))
        if not left and ours:
            vote = np.array([self._sender.may_compress()], np.intc)
            self._channel.private.Allreduce(MPI.IN_PLACE, vote, MPI.MAX)
            ours, left = bool(vote[0]), TERM
        elif not left:
            self._sender.expire_links()
            ours, left = True, TRIAL
        self._terms[kind] = ours, left - 1
        return ours

    def broadcast(self, block: Block, root: int) -> None:
        if self._size > _MOST_RANKS_IN_TREE and block.size >= self._size * _SHORTEST_PIECE:
            self._broadcast_in_pieces(block, root)
            return
        place = (self._rank - root) % self._size
        span = place & -place or 1 << self._size.bit_length()
        if place:
            self._exchange("Bcast", [], [((self._rank - span) % self._size, block)])
        steps = [span >> shift for shift in range(1, span.bit_length())]
        children = [(self._rank + step) % self._size for step in steps if place + step < self._size]
        self._exchange("Bcast", [(child, block) for child in children], [])

    def scatter(self, sendbuf: Any, recvbuf: Any, root: int) -> None:
        if self._rank != root:
            self._exchange("Scatterv", [], [(root, buffers.block(recvbuf))])
            return
        blocks = buffers.varying_blocks(sendbuf, self._size)
        self._exchange("Scatterv", self._others(blocks), [])
        if not _is_in_place(recvbuf):
            _copy(blocks[root], buffers.block(recvbuf))

    def gather(self, sendbuf: Any, recvbuf: Any, root: int) -> None:
        if self._rank != root:
            self._exchange("Gatherv", [(root, buffers.block(sendbuf))], [])
            return
        blocks = buffers.varying_blocks(recvbuf, self._size)
        self._exchange("Gatherv", [], self._others(blocks))
        if not _is_in_place(sendbuf):
            _copy(buffers.block(sendbuf), blocks[root])

    def gather_to_all(self, sendbuf: Any, blocks: list[Block]) -> None:
        if not _is_in_place(sendbuf):
            _copy(buffers.block(sendbuf), blocks[self._rank])
        self._pass_round("Allgather", blocks, None)

    def all_to_all(self, sendbuf: Any, recvbuf: Any) -> None:
        incoming = buffers.varying_blocks(recvbuf, self._size)
        if _is_in_place(sendbuf):
            outgoing = [flat_copy(block) for block in incoming]
        else:
            outgoing = buffers.varying_blocks(sendbuf, self._size)
        self._exchange("Alltoallv", self._others(outgoing), self._others(incoming))
        _copy(outgoing[self._rank], incoming[self._rank])

    def _broadcast_in_pieces(self, block: Block, root: int) -> None:
        """The ranks' types may differ, so the pieces are cut from the bytes."""
        flat = block if block.data is not None else flat_copy(block)
        whole = Block(flat.memory, flat.size, MPI.BYTE, flat.dtype)
        edges = [whole.length * rank // self._size // _WIDEST_VALUE * _WIDEST_VALUE for rank in range(self._size)]
        pieces = [whole.part(start, end - start) for start, end in zip(edges, [*edges[1:], whole.length], strict=True)]
        if self._rank == root:
            self._exchange("Bcast", self._others(pieces), [])
        else:
            self._exchange("Bcast", [], [(root, pieces[self._rank])])
        self._pass_round("Bcast", pieces, root)
        if flat is not block and self._rank != root:
            _copy(flat, block)

    def _pass_round(self, name: str, blocks: list[Block], has_all: int | None) -> None:
        left, right = (self._rank - 1) % self._size, (self._rank + 1) % self._size
        for step in range(self._size - 1):
            sends = [] if right == has_all else [(right, blocks[self._rank - step])]
            self._exchange(name, sends, [] if self._rank == has_all else [(left, blocks[self._rank - step - 1])])

    def _others(self, blocks: list[Block]) -> Transfers:
        """From the next rank on, so that not all start with the same one."""
        return [(peer % self._size, blocks[peer]) for peer in range(self._rank + 1 - self._size, self._rank)]

    def _exchange(self, name: str, sends: Transfers, receives: Transfers) -> None:
        channel, private = self._channel, self._channel.private
        requests = [
            receiving.start(channel, private, block, peer, COLLECTIVE_TAG) for peer, block in receives if block.size
        ]
        requests += [
            self._sender.start(private, block, peer, COLLECTIVE_TAG, name, True) for peer, block in sends if block.size
        ]
        try:
            Request.Waitall(requests)
        except MPI.Exception as error:
            raise error.__cause__ or error from None


def _copy(source: Block, target: Block) -> None:
    copy(source.spec, target.spec)


def _is_in_place(spec: Any) -> bool:
    """mpi4py takes None for it too, and either as the first of a list."""
    first = spec[0] if isinstance(spec, list | tuple) and spec else spec
    return spec is None or first is MPI.IN_PLACE
