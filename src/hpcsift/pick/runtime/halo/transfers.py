"""The ways of moving some shifts' cells. Each gives the steps to take, with all their arguments worked out."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from mpi4py import MPI

from hpcsift.pick.runtime.halo.geometry import NOBODY, Shift
from hpcsift.pick.runtime.halo.layouts import Layout, Step, message

Transfer = Callable[[Layout, Sequence[Shift]], list[Step]]


def _calls(function: Callable[..., Any], layout: Layout, shifts: Sequence[Shift], outgoing: bool) -> list[Step]:
    """A call of one of MPI's sends or receives for each shift that has a peer."""
    calls: list[Step] = []
    for shift in shifts:
        peer = shift.peer(outgoing)
        if peer != NOBODY:
            calls.append(partial(function, message(layout, shift, outgoing), peer, shift.number))
    return calls


def _peers(shifts: Sequence[Shift]) -> list[int]:
    targets = {shift.target for shift in shifts}
    return sorted(targets - {NOBODY})


def _posted(layout: Layout, shifts: Sequence[Shift], blocking: bool) -> list[Step]:
    """The receives are posted first, so a send that blocks still ends."""
    comm = layout.block.comm
    posts = _calls(comm.Irecv, layout, shifts, outgoing=False)
    blocking_sends = []
    if blocking:
        blocking_sends = _calls(comm.Send, layout, shifts, outgoing=True)
    else:
        posts += _calls(comm.Isend, layout, shifts, outgoing=True)

    def transfer() -> None:
        requests: list[Any] = [post() for post in posts]
        for send in blocking_sends:
            send()
        MPI.Request.Waitall(requests)

    return [transfer]


def _blocking(layout: Layout, shifts: Sequence[Shift]) -> list[Step]:
    comm = layout.block.comm
    steps = []
    for shift in shifts:
        send = _calls(comm.Send, layout, [shift], outgoing=True)
        receive = _calls(comm.Recv, layout, [shift], outgoing=False)
        if shift.sends_first:
            steps += send + receive
        else:
            steps += receive + send
    return steps


def _sendrecv(layout: Layout, shifts: Sequence[Shift]) -> list[Step]:
    def arguments(shift: Shift, outgoing: bool) -> tuple[Any, int, int]:
        peer = shift.peer(outgoing)
        if peer == NOBODY:
            peer = MPI.PROC_NULL
        return message(layout, shift, outgoing), peer, shift.number

    steps: list[Step] = []
    for shift in shifts:
        sending = arguments(shift, outgoing=True)
        receiving = arguments(shift, outgoing=False)
        steps.append(partial(layout.block.comm.Sendrecv, *sending, *receiving))
    return steps


def _persistent(layout: Layout, shifts: Sequence[Shift]) -> list[Step]:
    block = layout.block
    receives = _calls(block.comm.Recv_init, layout, shifts, outgoing=False)
    sends = _calls(block.comm.Send_init, layout, shifts, outgoing=True)
    requests: list[Any] = [block.kept(make_request()) for make_request in receives + sends]
    return [partial(MPI.Prequest.Startall, requests), partial(MPI.Request.Waitall, requests)]


def _one_sided(layout: Layout, shifts: Sequence[Shift], fenced: bool, puts: bool) -> list[Step]:
    block = layout.block
    window = block.window(layout.memory, shifts)
    move = window.Put if puts else window.Get
    moves: list[Step] = []
    for shift in shifts:
        peer = shift.peer(outgoing=puts)
        if peer != NOBODY:
            own_cells = message(layout, shift, outgoing=puts)
            peers_cells = layout.place(peer, shift.number, outgoing=not puts)
            moves.append(partial(move, own_cells, peer, peers_cells))
    if fenced:
        return [partial(window.Fence, MPI.MODE_NOPRECEDE), *moves, partial(window.Fence, MPI.MODE_NOSUCCEED)]
    everyone = block.kept(block.comm.Get_group())
    group = block.kept(everyone.Incl(_peers(shifts)))
    return [partial(window.Post, group), partial(window.Start, group), *moves, window.Complete, window.Wait]


def _collective(layout: Layout, shifts: Sequence[Shift]) -> list[Step]:
    """All cells for one peer are one message, since libraries disagree on the order of two edges to the same rank."""
    block = layout.block
    peers = _peers(shifts)
    graph = block.comm.Create_dist_graph_adjacent(peers, peers, reorder=False)
    block.shared.append(graph)

    counts = [1] * len(peers)
    sent_types = [_struct_for(peer, layout, shifts, outgoing=True) for peer in peers]
    filled_types = [_struct_for(peer, layout, shifts, outgoing=False) for peer in peers]
    sending = [layout.memory, counts, [0] * len(peers), sent_types]
    # MPI may refuse one address for both buffers, so the receiving side counts from the bottom of the address space.
    addresses = [MPI.Get_address(layout.memory)] * len(peers)
    receiving = [MPI.BOTTOM, counts, addresses, filled_types]
    return [partial(graph.Neighbor_alltoallw, sending, receiving)]


def _struct_for(peer: int, layout: Layout, shifts: Sequence[Shift], outgoing: bool) -> MPI.Datatype:
    """One type for all cells that go to the peer, or else come from it."""
    block = layout.block
    numbers = [shift.number for shift in shifts if shift.peer(outgoing) == peer]
    places = [layout.place(block.rank, number, outgoing) for number in numbers]
    displacements, counts, datatypes = zip(*places, strict=True)
    return block.kept(MPI.Datatype.Create_struct(counts, displacements, datatypes).Commit())


TRANSFERS: dict[str, Transfer] = {
    "IsIr": partial(_posted, blocking=False),
    "SIr": partial(_posted, blocking=True),
    "S_R": _blocking,
    "Sr": _sendrecv,
    "Persistent": _persistent,
    "FencePut": partial(_one_sided, fenced=True, puts=True),
    "FenceGet": partial(_one_sided, fenced=True, puts=False),
    "PostStartPut": partial(_one_sided, fenced=False, puts=True),
    "PostStartGet": partial(_one_sided, fenced=False, puts=False),
    "Neighbor": _collective,
}
