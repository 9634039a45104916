"""Collectives made of our own sends and receives, for as long as some rank has a link that is worth it."""

import itertools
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

# A vote on whose algorithm to use costs a reduction, so it holds for this many calls.
_CALLS_PER_VOTE = 63
# After a term of MPI's algorithm, this many calls of ours time the links again. The sum of the two is a prime, so that
# the trial does not always fall on the same calls of a loop.
_TRIAL_CALLS = 8
# A tree sends all of a message log2(ranks) times in a row, and pieces passed round a ring take twice its time.
_MOST_RANKS_IN_TREE = 4
# With shorter pieces the ring's many steps cost more than the tree's repeated bytes.
_SHORTEST_PIECE_BYTES = 32 * 1024
# Pieces are cut at multiples of the widest type, a complex long double, so that no value is split.
_WIDEST_VALUE_BYTES = 32

# Each is a peer's rank, and the block that goes to it or comes from it.
Transfers = Iterable[tuple[int, Block]]


class Collectives:
    def __init__(self, channel: Channel, sender: Sender) -> None:
        self._channel = channel
        self._sender = sender
        self._rank = channel.rank
        self._size = channel.size
        # For each collective and size class: whether our algorithm is in use, and for how many more calls.
        self._terms: dict[Hashable, tuple[bool, int]] = {}

    def are_ours(self, name: str, size: int | None = None) -> bool:
        """Whether this call uses our algorithm. All ranks get the same answer.

        `size` is the bytes of one message, for the collectives in which all ranks know it.
        """
        if self._size == 1 or (size is not None and size < SMALLEST_BYTES):
            return False
        size_class = size and size.bit_length()
        key = name, size_class
        ours, calls_left = self._terms.get(key, (True, _TRIAL_CALLS))
        if not calls_left:
            ours, calls_left = self._next_term(was_ours=ours)
        self._terms[key] = ours, calls_left - 1
        return ours

    def broadcast(self, block: Block, root: int) -> None:
        if self._size > _MOST_RANKS_IN_TREE and block.size >= self._size * _SHORTEST_PIECE_BYTES:
            self._broadcast_in_pieces(block, root)
            return
        # In a binomial tree, a rank's parent lies as far before it as the lowest set bit of its distance from the root.
        distance = (self._rank - root) % self._size
        if distance:
            step = distance & -distance
            parent = (self._rank - step) % self._size
            self._exchange("Bcast", receives=[(parent, block)])
        else:
            step = 1 << self._size.bit_length()
        # Its children lie after it by each smaller power of two.
        sends = []
        while step > 1:
            step //= 2
            if distance + step < self._size:
                child = (self._rank + step) % self._size
                sends.append((child, block))
        self._exchange("Bcast", sends)

    def scatter(self, sendbuf: Any, recvbuf: Any, root: int) -> None:
        if self._rank != root:
            self._exchange("Scatterv", receives=[(root, buffers.block(recvbuf))])
            return
        blocks = buffers.varying_blocks(sendbuf, self._size)
        self._exchange("Scatterv", sends=self._for_the_others(blocks))
        if not _is_in_place(recvbuf):
            _copy(blocks[root], buffers.block(recvbuf))

    def gather(self, sendbuf: Any, recvbuf: Any, root: int) -> None:
        if self._rank != root:
            self._exchange("Gatherv", sends=[(root, buffers.block(sendbuf))])
            return
        blocks = buffers.varying_blocks(recvbuf, self._size)
        self._exchange("Gatherv", receives=self._for_the_others(blocks))
        if not _is_in_place(sendbuf):
            _copy(buffers.block(sendbuf), blocks[root])

    def gather_to_all(self, sendbuf: Any, blocks: list[Block]) -> None:
        if not _is_in_place(sendbuf):
            _copy(buffers.block(sendbuf), blocks[self._rank])
        self._pass_round_the_ring("Allgather", blocks, root=None)

    def all_to_all(self, sendbuf: Any, recvbuf: Any) -> None:
        incoming = buffers.varying_blocks(recvbuf, self._size)
        if _is_in_place(sendbuf):
            outgoing = [flat_copy(block) for block in incoming]
        else:
            outgoing = buffers.varying_blocks(sendbuf, self._size)
        self._exchange("Alltoallv", self._for_the_others(outgoing), self._for_the_others(incoming))
        _copy(outgoing[self._rank], incoming[self._rank])

    def _next_term(self, was_ours: bool) -> tuple[bool, int]:
        """After our algorithm the ranks vote. After MPI's nothing is known of the links, so they try ours again."""
        if not was_ours:
            self._sender.expire_links()
            return True, _TRIAL_CALLS
        vote = np.array([self._sender.may_compress()], np.intc)
        self._channel.private.Allreduce(MPI.IN_PLACE, vote, MPI.MAX)
        return bool(vote[0]), _CALLS_PER_VOTE

    def _broadcast_in_pieces(self, block: Block, root: int) -> None:
        """Scatter one piece to each rank, and pass them round. The ranks' types may differ, so bytes are cut."""
        flat = block if block.data is not None else flat_copy(block)
        pieces = _cut(Block(flat.memory, flat.size, MPI.BYTE, flat.dtype), self._size)
        if self._rank == root:
            self._exchange("Bcast", sends=self._for_the_others(pieces))
        else:
            self._exchange("Bcast", receives=[(root, pieces[self._rank])])
        self._pass_round_the_ring("Bcast", pieces, root)
        if flat is not block and self._rank != root:
            _copy(flat, block)

    def _pass_round_the_ring(self, name: str, blocks: list[Block], root: int | None) -> None:
        """Each rank starts with its own block, and ends with all. A `root` has all already, and is sent none."""
        left = (self._rank - 1) % self._size
        right = (self._rank + 1) % self._size
        for step in range(self._size - 1):
            newest = self._rank - step
            sends = [] if right == root else [(right, blocks[newest])]
            receives = [] if self._rank == root else [(left, blocks[newest - 1])]
            self._exchange(name, sends, receives)

    def _for_the_others(self, blocks: list[Block]) -> Transfers:
        """Each other rank with its block. They start from the next rank, so that not all start with the same one."""
        by_rank = list(enumerate(blocks))
        return by_rank[self._rank + 1 :] + by_rank[: self._rank]

    def _exchange(self, name: str, sends: Transfers = (), receives: Transfers = ()) -> None:
        private = self._channel.private
        requests = []
        for peer, block in receives:
            if block.size:
                requests.append(receiving.start(self._channel, private, block, peer, COLLECTIVE_TAG))
        for peer, block in sends:
            if block.size:
                requests.append(self._sender.start(private, block, peer, COLLECTIVE_TAG, stream=name, may_wait=True))
        try:
            Request.Waitall(requests)
        except MPI.Exception as error:
            # A collective has no statuses, so it fails with the error itself and not with ERR_IN_STATUS.
            raise error.__cause__ or error from None


def _cut(whole: Block, count: int) -> list[Block]:
    """So many nearly equal pieces of a block of bytes."""
    edges = []
    for index in range(count):
        even_edge = whole.length * index // count
        edges.append(even_edge - even_edge % _WIDEST_VALUE_BYTES)
    edges.append(whole.length)
    return [whole.part(start, end - start) for start, end in itertools.pairwise(edges)]


def _copy(source: Block, target: Block) -> None:
    copy(source.spec, target.spec)


def _is_in_place(spec: Any) -> bool:
    """mpi4py takes None for `MPI.IN_PLACE` too, and also a list that starts with `MPI.IN_PLACE`."""
    if isinstance(spec, list | tuple) and spec:
        return spec[0] is MPI.IN_PLACE
    return spec is None or spec is MPI.IN_PLACE
