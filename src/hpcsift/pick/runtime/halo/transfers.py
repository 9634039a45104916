"""The ways of moving some shifts' cells. Each gives the steps to take, with all their arguments worked out."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from mpi4py import MPI

from hpcsift.pick.runtime.halo.geometry import NOBODY, Shift
from hpcsift.pick.runtime.halo.layouts import Layout, Step, message

Transfer = Callable[[Layout, Sequence[Shift]], list[Step]]


def _calls(function: Callable[..., Any], layout: Layout, shifts: Sequence[Shift], sent: bool) -> list[Step]:
    peers = [(shift, shift.target if sent else shift.source) for shift in shifts]
    return [
        partial(function, message(layout, shift, sent), peer, shift.number) for shift, peer in peers if peer != NOBODY
    ]


def _posted(layout: Layout, shifts: Sequence[Shift], blocking: bool) -> list[Step]:
    """Receives are posted first, so a send that blocks still ends."""
    comm = layout.block.comm
    posts = _calls(comm.Irecv, layout, shifts, False) + ([] if blocking else _calls(comm.Isend, layout, shifts, True))
    sends = _calls(comm.Send, layout, shifts, True) if blocking else []

    def transfer() -> None:
        requests: list[Any] = [post() for post in posts]
        for send in sends:
            send()
        MPI.Request.Waitall(requests)

    return [transfer]


def _blocking(layout: Layout, shifts: Sequence[Shift]) -> list[Step]:
    comm, steps = layout.block.comm, []
    for shift in shifts:
        both = _calls(comm.Send, layout, [shift], True) + _calls(comm.Recv, layout, [shift], False)
        steps += both if shift.sends_first else both[::-1]
    return steps


def _sendrecv(layout: Layout, shifts: Sequence[Shift]) -> list[Step]:
    def side(shift: Shift, peer: int, sent: bool) -> tuple[Any, int, int]:
        return message(layout, shift, sent), MPI.PROC_NULL if peer == NOBODY else peer, shift.number

    return [
        partial(layout.block.comm.Sendrecv, *side(one, one.target, True), *side(one, one.source, False))
        for one in shifts
    ]


def _persistent(layout: Layout, shifts: Sequence[Shift]) -> list[Step]:
    block = layout.block
    makers = _calls(block.comm.Recv_init, layout, shifts, False) + _calls(block.comm.Send_init, layout, shifts, True)
    requests = [block.kept(make()) for make in makers]
    return [partial(MPI.Prequest.Startall, requests), partial(MPI.Request.Waitall, requests)]


def _peers(shifts: Sequence[Shift]) -> list[int]:
    return sorted({shift.target for shift in shifts} - {NOBODY})


def _one_sided(layout: Layout, shifts: Sequence[Shift], fenced: bool, puts: bool) -> list[Step]:
    block = layout.block
    window = block.window(layout.memory, shifts)
    moves: list[Step] = [
        partial(
            window.Put if puts else window.Get,
            message(layout, shift, puts),
            peer,
            layout.place(peer, shift.number, not puts),
        )
        for shift in shifts
        if (peer := shift.target if puts else shift.source) != NOBODY
    ]
    if fenced:
        return [partial(window.Fence, MPI.MODE_NOPRECEDE), *moves, partial(window.Fence, MPI.MODE_NOSUCCEED)]
    group = block.kept(block.kept(block.comm.Get_group()).Incl(_peers(shifts)))
    return [partial(window.Post, group), partial(window.Start, group), *moves, window.Complete, window.Wait]


def _collective(layout: Layout, shifts: Sequence[Shift]) -> list[Step]:
    """All for one peer is one message: libraries disagree on the order of two edges to the same rank."""
    block, peers = layout.block, _peers(shifts)
    graph = block.comm.Create_dist_graph_adjacent(peers, peers, reorder=False)
    block.shared.append(graph)

    def side(sent: bool) -> list[Any]:
        kinds = []
        for peer in peers:
            own = [shift.number for shift in shifts if (shift.target if sent else shift.source) == peer]
            starts, counts, parts = zip(*(layout.place(block.rank, number, sent) for number in own), strict=True)
            kinds.append(block.kept(MPI.Datatype.Create_struct(counts, starts, parts).Commit()))
        return [layout.memory, [1] * len(peers), [0] * len(peers), kinds]

    # MPI may refuse one address for both buffers, so the receiving side starts from another.
    sending, receiving = side(True), side(False)
    receiving[0], receiving[2] = MPI.BOTTOM, [MPI.Get_address(layout.memory)] * len(peers)
    return [partial(graph.Neighbor_alltoallw, sending, receiving)]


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
