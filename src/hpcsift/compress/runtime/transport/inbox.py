"""Messages that a probe had to receive to learn their size, until the program asks for them."""

from typing import Any, Self

from mpi4py import MPI

from hpcsift.compress.runtime import buffers, copying
from hpcsift.compress.runtime.transport import polling
from hpcsift.core.arrays import Bytes


class HeldMessage(MPI.Message):
    """A message that has arrived and is decoded. To the program it is one that `mprobe` has matched."""

    source: int
    tag: int
    _size: int
    # None once the program has received it.
    _data: Bytes | None

    def __new__(cls, data: Bytes, source: int, tag: int) -> Self:
        message = super().__new__(cls)
        message.source = source
        message.tag = tag
        message._size = len(data)
        message._data = data
        return message

    def __bool__(self) -> bool:
        return self._data is not None

    def __eq__(self, other: object) -> bool:
        """Only one that was received equals `MPI.MESSAGE_NULL`."""
        if self is other:
            return True
        return isinstance(other, MPI.Message) and not self and not other

    def __ne__(self, other: object) -> bool:
        return not self == other

    def describe(self, status: MPI.Status | None) -> None:
        if status is not None:
            status.source = self.source
            status.tag = self.tag
            status.Set_elements(MPI.BYTE, self._size)
            status.cancelled = False

    def copy_into(self, spec: Any) -> None:
        if buffers.block(spec).size < self._size:
            raise MPI.Exception(MPI.ERR_TRUNCATE)
        copying.copy(self._unreceived(), spec)

    def Recv(self, buf: Any, status: MPI.Status | None = None) -> None:
        self.describe(status)
        self.copy_into(buf)
        self._data = None

    def recv(self, status: MPI.Status | None = None) -> Any:
        data = self._unreceived()
        self.describe(status)
        self._data = None
        return MPI.pickle.loads(data.data) if self._size else None

    def Irecv(self, buf: Any) -> MPI.Request:
        self.Recv(buf)
        return self._complete_request(None)

    def irecv(self) -> MPI.Request:
        return self._complete_request(self.recv())

    def _unreceived(self) -> Bytes:
        if self._data is None:
            raise MPI.Exception(MPI.ERR_REQUEST)
        return self._data

    def _complete_request(self, unpickled: Any) -> MPI.Request:
        request = MPI.Grequest.Start(query_fn=self.describe)
        request.complete(unpickled)
        return request


class Inbox:
    """A communicator's held messages. Each is earlier than all that MPI still has from its sender.

    While it has any it counts among `polling.receives`. That turns `Recv` off its quickest path, which so needs no
    check of its own.
    """

    def __init__(self) -> None:
        self.messages: list[HeldMessage] = []

    def poll(self) -> bool:
        return not self.messages

    def add(self, message: HeldMessage) -> None:
        with polling.lock:
            self.messages.append(message)
            polling.receives[self] = None

    def find(self, source: int, tag: int) -> HeldMessage | None:
        """The earliest one that a receive with these arguments matches."""
        for message in self.messages:
            if source in (MPI.ANY_SOURCE, message.source) and tag in (MPI.ANY_TAG, message.tag):
                return message
        return None

    def take(self, source: int, tag: int) -> HeldMessage | None:
        if not self.messages:
            return None
        with polling.lock:
            message = self.find(source, tag)
            if message is not None:
                self.messages.remove(message)
            if not self.messages:
                polling.receives.pop(self, None)
            return message
