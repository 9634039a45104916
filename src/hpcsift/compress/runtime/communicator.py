"""`Comm` as a subclass of mpi4py's communicators, with the same handle, so that all else is inherited."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from mpi4py import MPI

from hpcsift.compress.criteria.thresholds import SMALLEST_BYTES
from hpcsift.compress.runtime import buffers, copying, ending
from hpcsift.compress.runtime.choosing import policies
from hpcsift.compress.runtime.collectives import Collectives
from hpcsift.compress.runtime.comm import Comm
from hpcsift.compress.runtime.request import Request
from hpcsift.compress.runtime.tally import Stats, Tally
from hpcsift.compress.runtime.transport import receiving
from hpcsift.compress.runtime.transport.duplicate import Channel, channel_of
from hpcsift.compress.runtime.transport.polling import flights, receives
from hpcsift.compress.runtime.transport.sending import Sender
from hpcsift.compress.runtime.transport.wire import ENVELOPE_BYTES
from hpcsift.core.errors import Error, UsageError
from hpcsift.core.units import Quantity

if TYPE_CHECKING:
    from hpcsift.core.files.opening import PathLike

# A short message takes under a microsecond, in which even the look-up of these would show.
_ARRAY, _SEND, _ISEND, _RECV = np.ndarray, MPI.Comm.Send, MPI.Comm.Isend, MPI.Comm.Recv
_PROBE = "Receive into a buffer that is large enough, and take the count from the status"


def _refused(name: str, advice: str) -> Any:
    def method(*_: object, **__: object) -> NoReturn:
        raise UsageError(f"Comm has no {name}, which would see a message in its compressed form. {advice}.")

    return method


def _deriving(name: str) -> Any:
    def method(self: "Communicator", *arguments: Any, **keywords: Any) -> Any:
        return _wrap(getattr(self.plain, name)(*arguments, **keywords), self._options)

    return method


def _unwrapped(name: str) -> Any:
    """It makes a communicator that cannot be used yet, and so cannot be wrapped."""
    return lambda self, *arguments, **keywords: getattr(self.plain, name)(*arguments, **keywords)


class Communicator(Comm, MPI.Intracomm):
    _kind: Callable[..., MPI.Intracomm] = MPI.Intracomm
    _options: policies.Options
    _channel: Channel
    _sender: Sender
    _tally: Tally
    _collectives: Collectives

    @property
    def plain(self) -> MPI.Intracomm:
        """The same communicator without compression. What is received through it must have been sent through it."""
        return self._kind(self)

    def stats(self) -> Stats:
        """What this rank has sent through this communicator. It is not collective."""
        return self._sender.stats()

    def Send(self, buf: Any, dest: int, tag: int = 0) -> None:
        size = buf.nbytes if type(buf) is _ARRAY else buffers.size_of(buf)
        if size is not None and size < SMALLEST_BYTES and dest >= 0:
            _SEND(self, buf, dest, tag)
            tally = self._tally
            tally.messages += 1
            tally.bytes += size
        elif not receives and self._sender.passes_raw(size, dest):
            _SEND(self, buf, dest, tag)
        else:
            self._sender.send(self, buf, dest, tag)

    def Recv(
        self, buf: Any, source: int = MPI.ANY_SOURCE, tag: int = MPI.ANY_TAG, status: MPI.Status | None = None
    ) -> None:
        size = buf.nbytes if type(buf) is _ARRAY else buffers.size_of(buf)
        if size is None or size >= ENVELOPE_BYTES or receives or flights:
            receiving.receive(self._channel, self, buf, source, tag, status)
            return
        try:
            _RECV(self, buf, source, tag, status)
        except MPI.Exception:
            self._channel.may_hold_strays = True
            raise

    def Isend(self, buf: Any, dest: int, tag: int = 0) -> Request:  # type: ignore[override]
        if self._sender.passes_raw(buf.nbytes if type(buf) is _ARRAY else buffers.size_of(buf), dest):
            return Request(_ISEND(self, buf, dest, tag))
        return self._sender.start(self, buf, dest, tag, tag, False)

    def Irecv(self, buf: Any, source: int = MPI.ANY_SOURCE, tag: int = MPI.ANY_TAG) -> Request:  # type: ignore[override]
        return receiving.start(self._channel, self, buf, source, tag)

    def Sendrecv(
        self,
        sendbuf: Any,
        dest: int,
        sendtag: int = 0,
        recvbuf: Any = None,
        source: int = MPI.ANY_SOURCE,
        recvtag: int = MPI.ANY_TAG,
        status: MPI.Status | None = None,
    ) -> None:
        if self._sender.passes_raw(sendbuf.nbytes if type(sendbuf) is _ARRAY else buffers.size_of(sendbuf), dest):
            outgoing = Request(_ISEND(self, sendbuf, dest, sendtag))
            try:
                self.Recv(recvbuf, source, recvtag, status)
            finally:
                outgoing.Wait()
            return
        incoming = self.Irecv(recvbuf, source, recvtag)
        try:
            outgoing = self._sender.start(self, sendbuf, dest, sendtag, sendtag, True)
        except Exception:
            incoming.Cancel()  # else it would take a later message
            incoming.Wait()
            raise
        try:
            incoming.Wait(status)
        finally:
            outgoing.Wait()

    def Sendrecv_replace(
        self,
        buf: Any,
        dest: int,
        sendtag: int = 0,
        source: int = MPI.ANY_SOURCE,
        recvtag: int = MPI.ANY_TAG,
        status: MPI.Status | None = None,
    ) -> None:
        copy = None if dest == MPI.PROC_NULL else copying.flat_copy(buffers.block(buf))
        self.Sendrecv(copy, dest, sendtag, buf, source, recvtag, status)

    def Bcast(self, buf: Any, root: int = 0) -> None:
        size = buf.nbytes if type(buf) is _ARRAY else buffers.block(buf).size
        if 0 <= root < self._channel.size and self._collectives.are_ours("Bcast", size):
            self._collectives.broadcast(buffers.block(buf), root)
        else:
            super().Bcast(buf, root)

    def Scatterv(self, sendbuf: Any, recvbuf: Any, root: int = 0) -> None:
        if 0 <= root < self._channel.size and self._collectives.are_ours("Scatterv"):
            self._collectives.scatter(sendbuf, recvbuf, root)
        else:
            super().Scatterv(sendbuf, recvbuf, root)

    def Gatherv(self, sendbuf: Any, recvbuf: Any, root: int = 0) -> None:
        if 0 <= root < self._channel.size and self._collectives.are_ours("Gatherv"):
            self._collectives.gather(sendbuf, recvbuf, root)
        else:
            super().Gatherv(sendbuf, recvbuf, root)

    def Allgather(self, sendbuf: Any, recvbuf: Any) -> None:
        ranks = self._channel.size
        size = recvbuf.nbytes // ranks if type(recvbuf) is _ARRAY else buffers.equal_blocks(recvbuf, ranks)[0].size
        if self._collectives.are_ours("Allgather", size):
            self._collectives.gather_to_all(sendbuf, buffers.equal_blocks(recvbuf, ranks))
        else:
            super().Allgather(sendbuf, recvbuf)

    def Alltoallv(self, sendbuf: Any, recvbuf: Any) -> None:
        if self._collectives.are_ours("Alltoallv"):
            self._collectives.all_to_all(sendbuf, recvbuf)
        else:
            super().Alltoallv(sendbuf, recvbuf)

    Dup = _deriving("Dup")
    Dup_with_info = _deriving("Dup_with_info")
    Clone = _deriving("Clone")
    Split = _deriving("Split")
    Split_type = _deriving("Split_type")
    Create = _deriving("Create")
    Create_group = _deriving("Create_group")
    Create_cart = _deriving("Create_cart")
    Create_graph = _deriving("Create_graph")
    Create_dist_graph = _deriving("Create_dist_graph")
    Create_dist_graph_adjacent = _deriving("Create_dist_graph_adjacent")
    Shrink = _deriving("Shrink")
    Idup = _unwrapped("Idup")
    Idup_with_info = _unwrapped("Idup_with_info")
    Ishrink = _unwrapped("Ishrink")

    Probe = _refused("Probe", _PROBE)
    Iprobe = _refused("Iprobe", _PROBE)
    Mprobe = _refused("Mprobe", _PROBE)
    Improbe = _refused("Improbe", _PROBE)
    Recv_init = _refused("Recv_init", "Use Irecv")
    Isendrecv = _refused("Isendrecv", "Use Irecv and Isend")
    Isendrecv_replace = _refused("Isendrecv_replace", "Use Sendrecv_replace")


class Cartesian(Communicator, MPI.Cartcomm):
    _kind = MPI.Cartcomm
    Sub = _deriving("Sub")


class Graph(Communicator, MPI.Graphcomm):
    _kind = MPI.Graphcomm


class DistributedGraph(Communicator, MPI.Distgraphcomm):
    _kind = MPI.Distgraphcomm


_BY_TOPOLOGY = {MPI.CART: Cartesian, MPI.GRAPH: Graph, MPI.DIST_GRAPH: DistributedGraph}


def create(comm: Any, link: Quantity | None, heuristics: "PathLike | None", codec: str | None) -> Communicator:
    """If the options fail on one rank, as a file may, all raise, so that none is left waiting."""
    if not isinstance(comm, MPI.Comm) or (comm and comm.Is_inter()):
        raise UsageError(f"Comm wraps an intracommunicator, such as MPI.COMM_WORLD, and not {type(comm).__name__}.")
    if not comm:
        return _wrap(comm, policies.options(link, heuristics, codec))
    private = channel_of(MPI.Intracomm(comm)).private
    try:
        options = policies.options(link, heuristics, codec)
    except Exception as error:
        private.allgather(str(error) if isinstance(error, Error) else repr(error))
        raise
    for rank, problem in enumerate(private.allgather(None)):
        if problem:
            raise UsageError(f"on rank {rank}: {problem}")
    return _wrap(comm, options)


def _wrap(plain: Any, options: policies.Options) -> Communicator:
    if not plain:
        return plain  # type: ignore[no-any-return]  # COMM_NULL, for a rank that a split left out
    kind: Any = _BY_TOPOLOGY.get(plain.Get_topology(), Communicator)
    comm: Communicator = MPI.Intracomm.__new__(kind, plain)
    comm._options, comm._channel = options, channel_of(comm.plain)
    comm._sender = Sender(comm._channel, options)
    comm._tally, comm._collectives = comm._sender.tally, Collectives(comm._channel, comm._sender)
    ending.arrange()
    return comm
