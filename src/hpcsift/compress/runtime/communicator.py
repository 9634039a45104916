"""`Comm` as a subclass of mpi4py's communicators, with the same handle, so that all else is inherited."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import numpy as np
from mpi4py import MPI

from hpcsift.compress.criteria.thresholds import SMALLEST_BYTES
from hpcsift.compress.runtime import buffers, copying, ending
from hpcsift.compress.runtime.choosing import policies
from hpcsift.compress.runtime.collectives import Collectives
from hpcsift.compress.runtime.objects import class_methods, posting, probing
from hpcsift.compress.runtime.request import Request
from hpcsift.compress.runtime.tally import Stats, Tally
from hpcsift.compress.runtime.transport import receiving
from hpcsift.compress.runtime.transport.duplicate import Channel, channel_of
from hpcsift.compress.runtime.transport.inbox import Inbox
from hpcsift.compress.runtime.transport.polling import flights, receives
from hpcsift.compress.runtime.transport.sending import Sender
from hpcsift.compress.runtime.transport.wire import ENVELOPE_BYTES
from hpcsift.core.errors import Error, UsageError
from hpcsift.core.units import Quantity

if TYPE_CHECKING:
    from hpcsift.core.files.opening import PathLike

# A short message takes under a microsecond, in which even the look-up of these would show. For the same reason the
# methods ask an array for its size themselves, and call `buffers` only for other forms.
_ARRAY = np.ndarray
_SEND = MPI.Comm.Send
_ISEND = MPI.Comm.Isend
_RECV = MPI.Comm.Recv

_IN_PLACE_OF_PROBING = "Receive into a buffer that is large enough, and take the count from the status"
_FORWARDED_ARGUMENTS = """

    Args:
        arguments: The positional arguments of mpi4py's method.
        keywords: Its keyword arguments.
    """


def _as_method(function: Callable[..., Any], name: str, summary: str) -> Any:
    function.__name__ = name
    function.__doc__ = summary + _FORWARDED_ARGUMENTS
    return function


def _refused(name: str, advice: str) -> Any:
    message = f"Comm has no {name}, which would see a message in its compressed form. {advice}."

    def method(self: "Communicator", *arguments: object, **keywords: object) -> NoReturn:
        raise UsageError(message)

    return _as_method(method, name, message)


def _deriving(name: str) -> Any:
    def method(self: "Communicator", *arguments: Any, **keywords: Any) -> Any:
        derived = getattr(self.plain, name)(*arguments, **keywords)
        return _wrap(derived, self._options)

    return _as_method(method, name, f"As mpi4py's {name}. The new communicator is a Comm with the same options.")


def _unwrapped(name: str) -> Any:
    def method(self: "Communicator", *arguments: Any, **keywords: Any) -> Any:
        return getattr(self.plain, name)(*arguments, **keywords)

    return _as_method(method, name, f"As mpi4py's {name}. The new communicator is plain, as it cannot be used yet.")


class Communicator(MPI.Intracomm):
    """What `hpcsift.compress.Comm` gives. Buffers are named as in mpi4py: an array, or `[array, count, type]`."""

    _plain_class: Callable[..., MPI.Intracomm] = MPI.Intracomm
    _options: policies.Options
    _channel: Channel
    _inbox: Inbox
    _sender: Sender
    _tally: Tally
    _collectives: Collectives

    def __new__(
        cls,
        comm: Any,
        *,
        link: Quantity | None = None,
        heuristics: "PathLike | None" = None,
        codec: str | None = None,
    ) -> "Communicator":
        if not isinstance(comm, MPI.Comm) or (comm and comm.Is_inter()):
            raise UsageError(f"Comm wraps an intracommunicator, such as MPI.COMM_WORLD, and not {type(comm).__name__}.")
        return _wrap(comm, _options_on_all_ranks(comm, link, heuristics, codec))

    @property
    def plain(self) -> MPI.Intracomm:
        """The same communicator without compression. What is received through it must have been sent through it."""
        return self._plain_class(self)

    def stats(self) -> Stats:
        """Tell what this rank has sent through this communicator. It is not collective.

        Returns:
            A dict of `messages`, `bytes`, `sent_bytes`, `ratio`, `codecs`, `link_bit_per_s` and `pending_bytes`.
        """
        return self._sender.stats()

    def Send(self, buf: Any, dest: int, tag: int = 0) -> None:
        """Send a message, compressed if that pays.

        Args:
            buf: The buffer to send.
            dest: The receiver's rank.
            tag: The message's tag.
        """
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
        """Receive a message, and decode it if it came compressed.

        Args:
            buf: The buffer to fill.
            source: The sender's rank.
            tag: The tag to match.
            status: Receives the sender, the tag and the message's size before compression.
        """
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
        """Start a send, compressed if that pays.

        Args:
            buf: The buffer to send.
            dest: The receiver's rank.
            tag: The message's tag.

        Returns:
            A `hpcsift.compress.Request`.
        """
        size = buf.nbytes if type(buf) is _ARRAY else buffers.size_of(buf)
        if self._sender.passes_raw(size, dest):
            return Request(_ISEND(self, buf, dest, tag))
        return self._sender.start(self, buf, dest, tag, stream=tag, may_wait=False)

    def Irecv(self, buf: Any, source: int = MPI.ANY_SOURCE, tag: int = MPI.ANY_TAG) -> Request:  # type: ignore[override]
        """Start a receive. The message is decoded by the time that the request is complete.

        Args:
            buf: The buffer to fill.
            source: The sender's rank.
            tag: The tag to match.

        Returns:
            A `hpcsift.compress.Request`.
        """
        if self._inbox.messages and (message := self._inbox.take(source, tag)):
            return Request(message.Irecv(buf))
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
        """Send one message and receive another, each compressed if that pays.

        Args:
            sendbuf: The buffer to send.
            dest: The receiver's rank.
            sendtag: The tag of the message that is sent.
            recvbuf: The buffer to fill.
            source: The sender's rank.
            recvtag: The tag to match.
            status: Receives the sender, the tag and the message's size before compression.
        """
        size = sendbuf.nbytes if type(sendbuf) is _ARRAY else buffers.size_of(sendbuf)
        if self._sender.passes_raw(size, dest):
            outgoing = Request(_ISEND(self, sendbuf, dest, sendtag))
            try:
                self.Recv(recvbuf, source, recvtag, status)
            finally:
                outgoing.Wait()
            return
        incoming = self.Irecv(recvbuf, source, recvtag)
        try:
            outgoing = self._sender.start(self, sendbuf, dest, sendtag, stream=sendtag, may_wait=True)
        except Exception:
            # Left posted, the receive would take a later message.
            incoming.Cancel()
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
        """As `Sendrecv`, with one buffer for both messages.

        Args:
            buf: The buffer to send and then to fill.
            dest: The receiver's rank.
            sendtag: The tag of the message that is sent.
            source: The sender's rank.
            recvtag: The tag to match.
            status: Receives the sender, the tag and the message's size before compression.
        """
        copy = None if dest == MPI.PROC_NULL else copying.flat_copy(buffers.block(buf))
        self.Sendrecv(copy, dest, sendtag, buf, source, recvtag, status)

    def Bcast(self, buf: Any, root: int = 0) -> None:
        """Send a message from one rank to all, compressed if that pays.

        Args:
            buf: The buffer to send on the root, and to fill on the others.
            root: The sender's rank.
        """
        size = buf.nbytes if type(buf) is _ARRAY else buffers.block(buf).size
        if 0 <= root < self._channel.size and self._collectives.are_ours("Bcast", size):
            self._collectives.broadcast(buffers.block(buf), root)
        else:
            super().Bcast(buf, root)

    def Scatterv(self, sendbuf: Any, recvbuf: Any, root: int = 0) -> None:
        """Send each rank its part of a buffer, compressed if that pays.

        Args:
            sendbuf: On the root, all parts, as `[array, counts, displacements, type]`.
            recvbuf: The buffer for this rank's part. The root may give `MPI.IN_PLACE`.
            root: The sender's rank.
        """
        if 0 <= root < self._channel.size and self._collectives.are_ours("Scatterv"):
            self._collectives.scatter(sendbuf, recvbuf, root)
        else:
            super().Scatterv(sendbuf, recvbuf, root)

    def Gatherv(self, sendbuf: Any, recvbuf: Any, root: int = 0) -> None:
        """Collect a part from each rank, compressed if that pays.

        Args:
            sendbuf: This rank's part. The root may give `MPI.IN_PLACE`.
            recvbuf: On the root, the buffer for all parts, as `[array, counts, displacements, type]`.
            root: The receiver's rank.
        """
        if 0 <= root < self._channel.size and self._collectives.are_ours("Gatherv"):
            self._collectives.gather(sendbuf, recvbuf, root)
        else:
            super().Gatherv(sendbuf, recvbuf, root)

    def Allgather(self, sendbuf: Any, recvbuf: Any) -> None:
        """Give every rank the parts of all, compressed if that pays.

        Args:
            sendbuf: This rank's part, or `MPI.IN_PLACE`.
            recvbuf: The buffer for all parts, which are of one size.
        """
        ranks = self._channel.size
        size = recvbuf.nbytes // ranks if type(recvbuf) is _ARRAY else buffers.equal_blocks(recvbuf, ranks)[0].size
        if self._collectives.are_ours("Allgather", size):
            self._collectives.gather_to_all(sendbuf, buffers.equal_blocks(recvbuf, ranks))
        else:
            super().Allgather(sendbuf, recvbuf)

    def Alltoallv(self, sendbuf: Any, recvbuf: Any) -> None:
        """Exchange a part between every two ranks, compressed if that pays.

        Args:
            sendbuf: The parts to send, as `[array, counts, displacements, type]`, or `MPI.IN_PLACE`.
            recvbuf: The buffer for the parts that arrive, in the same form.
        """
        if self._collectives.are_ours("Alltoallv"):
            self._collectives.all_to_all(sendbuf, recvbuf)
        else:
            super().Alltoallv(sendbuf, recvbuf)

    # Pickled objects are never compressed. But the calls that receive them match any message, also one from `Send`.

    def recv(
        self, buf: Any = None, source: int = MPI.ANY_SOURCE, tag: int = MPI.ANY_TAG, status: MPI.Status | None = None
    ) -> Any:
        """Receive a pickled object.

        Args:
            buf: A buffer or a size for the pickle, as in `irecv`. It is better left out.
            source: The sender's rank.
            tag: The tag to match.
            status: Receives the sender, the tag and the size.

        Returns:
            The object.
        """
        if buf is not None:
            return self.irecv(buf, source, tag).wait(status)
        return self.mprobe(source, tag).recv(status)

    def irecv(self, buf: Any = None, source: int = MPI.ANY_SOURCE, tag: int = MPI.ANY_TAG) -> MPI.Request:
        """Start to receive a pickled object. Its request raises an error if it matches a compressed message.

        Args:
            buf: A buffer for the pickle or its size in bytes, where mpi4py's default is too small.
            source: The sender's rank.
            tag: The tag to match.

        Returns:
            An `MPI.Request`.
        """
        return posting.irecv(self._channel, self, buf, source, tag)

    def sendrecv(
        self,
        sendobj: Any,
        dest: int,
        sendtag: int = 0,
        recvbuf: Any = None,
        source: int = MPI.ANY_SOURCE,
        recvtag: int = MPI.ANY_TAG,
        status: MPI.Status | None = None,
    ) -> Any:
        """Send one pickled object and receive another.

        Args:
            sendobj: The object to send.
            dest: The receiver's rank.
            sendtag: The tag of the message that is sent.
            recvbuf: As `buf` in `recv`.
            source: The sender's rank.
            recvtag: The tag to match.
            status: Receives the sender, the tag and the size.

        Returns:
            The object that was received.
        """
        outgoing = self.isend(sendobj, dest, sendtag)
        try:
            return self.recv(recvbuf, source, recvtag, status)
        finally:
            outgoing.Wait()

    def probe(
        self, source: int = MPI.ANY_SOURCE, tag: int = MPI.ANY_TAG, status: MPI.Status | None = None
    ) -> Literal[True]:
        """Wait until a message can be received.

        Args:
            source: The sender's rank.
            tag: The tag to match.
            status: Receives the sender, the tag and the message's size before compression.
        """
        probing.look(MPI.Comm.probe, self._channel, self, source, tag, status)
        return True

    def iprobe(self, source: int = MPI.ANY_SOURCE, tag: int = MPI.ANY_TAG, status: MPI.Status | None = None) -> bool:
        """Ask whether a message can be received.

        Args:
            source: The sender's rank.
            tag: The tag to match.
            status: Receives the sender, the tag and the message's size before compression.

        Returns:
            Whether there is one.
        """
        return probing.look(MPI.Comm.iprobe, self._channel, self, source, tag, status)

    def mprobe(
        self, source: int = MPI.ANY_SOURCE, tag: int = MPI.ANY_TAG, status: MPI.Status | None = None
    ) -> MPI.Message:
        """Wait for a message, and reserve it.

        Args:
            source: The sender's rank.
            tag: The tag to match.
            status: Receives the sender, the tag and the message's size before compression.

        Returns:
            An `MPI.Message`, through which it is received.
        """
        return probing.match(MPI.Comm.mprobe, self._channel, self, source, tag, status)

    def improbe(
        self, source: int = MPI.ANY_SOURCE, tag: int = MPI.ANY_TAG, status: MPI.Status | None = None
    ) -> MPI.Message | None:
        """Reserve a message, if there is one.

        Args:
            source: The sender's rank.
            tag: The tag to match.
            status: Receives the sender, the tag and the message's size before compression.

        Returns:
            An `MPI.Message`, through which it is received, or None.
        """
        return probing.match(MPI.Comm.improbe, self._channel, self, source, tag, status)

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

    Probe = _refused("Probe", _IN_PLACE_OF_PROBING)
    Iprobe = _refused("Iprobe", _IN_PLACE_OF_PROBING)
    Mprobe = _refused("Mprobe", _IN_PLACE_OF_PROBING)
    Improbe = _refused("Improbe", _IN_PLACE_OF_PROBING)
    Recv_init = _refused("Recv_init", "Use Irecv")
    Isendrecv = _refused("Isendrecv", "Use Irecv and Isend")
    Isendrecv_replace = _refused("Isendrecv_replace", "Use Sendrecv_replace")


class Cartesian(Communicator, MPI.Cartcomm):
    _plain_class = MPI.Cartcomm
    Sub = _deriving("Sub")


class Graph(Communicator, MPI.Graphcomm):
    _plain_class = MPI.Graphcomm


class DistributedGraph(Communicator, MPI.Distgraphcomm):
    _plain_class = MPI.Distgraphcomm


_BY_TOPOLOGY = {MPI.CART: Cartesian, MPI.GRAPH: Graph, MPI.DIST_GRAPH: DistributedGraph}


def _options_on_all_ranks(
    comm: MPI.Comm, link: Quantity | None, heuristics: "PathLike | None", codec: str | None
) -> policies.Options:
    """If the options fail on one rank, as a file may, all raise, so that none is left waiting."""
    if not comm:
        return policies.options(link, heuristics, codec)
    private = channel_of(MPI.Intracomm(comm)).private
    try:
        options = policies.options(link, heuristics, codec)
    except Exception as error:
        private.allgather(str(error) if isinstance(error, Error) else repr(error))
        raise
    for rank, problem in enumerate(private.allgather(None)):
        if problem:
            raise UsageError(f"on rank {rank}: {problem}")
    return options


def _wrap(plain: Any, options: policies.Options) -> Communicator:
    if not plain:
        return plain  # type: ignore[no-any-return]  # COMM_NULL, for a rank that a split left out
    subclass: Any = _BY_TOPOLOGY.get(plain.Get_topology(), Communicator)
    comm: Communicator = MPI.Intracomm.__new__(subclass, plain)
    comm._options = options
    comm._channel = channel_of(comm.plain)
    comm._inbox = comm._channel.inbox
    comm._sender = Sender(comm._channel, options)
    comm._tally = comm._sender.tally
    comm._collectives = Collectives(comm._channel, comm._sender)
    ending.arrange()
    class_methods.redirect_probes(Communicator)
    return comm
