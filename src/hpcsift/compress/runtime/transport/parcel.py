"""A plain send from a buffer of our own, which must outlive it even if the user drops or frees the request."""

from typing import ClassVar

from mpi4py import MPI

from hpcsift.compress.runtime.transport import polling


class Outgoing:
    """What a flight and a parcel share: to the user, each is a send."""

    # The bytes in all of this process' private copies.
    pending_bytes: ClassVar[int] = 0

    def poll(self) -> bool:
        raise NotImplementedError

    def is_complete(self) -> bool:
        if not self.poll():
            return False
        polling.flights.pop(self, None)
        return True

    def wait(self) -> None:
        polling.wait_until(self.is_complete)

    def conclude(self, status: MPI.Status | None) -> None:
        """A send's status holds nothing but that it was not cancelled."""
        if status is not None:
            status.cancelled = False

    def cancel(self) -> None:
        """Nothing is done, since MPI allows the cancelling of a send to fail."""

    def free(self) -> None:
        """Nothing is done, since `polling.flights` keeps the send until it has left."""


class Parcel(Outgoing):
    def __init__(self, comm: MPI.Comm, content: bytes, dest: int, tag: int) -> None:
        self._request = MPI.Comm.Isend(comm, content, dest, tag)
        self._size = len(content)
        if not self._request.Test():
            with polling.lock:
                Outgoing.pending_bytes += self._size
                polling.flights[self] = None

    def poll(self) -> bool:
        if self._request and self._request.Test():
            Outgoing.pending_bytes -= self._size
        return not self._request
