"""What `Comm.Isend` and `Comm.Irecv` return. Naming it neither needs mpi4py nor starts MPI."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from hpcsift.compress.runtime.transport.operation import Handle
from hpcsift.compress.runtime.transport.polling import receives

if TYPE_CHECKING:
    from mpi4py import MPI

    from hpcsift.compress.runtime.transport.duplicate import Channel

    Requests = Sequence["Request | MPI.Request"]
    Statuses = list[MPI.Status] | None


class Request(Handle):
    """Use it as `MPI.Request`. Its `Waitall` and the like take mpi4py's own requests too.

    It is no subclass of that, whose `Waitall` would ignore this `Wait` and leave messages undecoded. `Comm.Isend` and
    `Comm.Irecv` make it, and `Request()` is the null request.

    Args:
        inner: The transfer that it stands for: a request of mpi4py, or one of `Comm`'s own operations.
        channel: For a receive whose buffer is too short for a compressed message, the state of its `Comm`.
    """

    __slots__ = ()

    def __init__(self, inner: Any = None, channel: "Channel | None" = None) -> None:
        if hasattr(inner, "conclude"):
            self.operation = inner
            self.plain = None
        else:
            self.operation = None
            self.plain = inner
        self.channel = channel

    def __bool__(self) -> bool:
        return self.operation is not None or bool(self.plain)

    def __eq__(self, other: object) -> bool:
        """A finished one equals `MPI.REQUEST_NULL`."""
        if self is other:
            return True
        is_request = hasattr(other, "Waitall")
        return is_request and not self and not other

    def Wait(self, status: "MPI.Status | None" = None) -> Literal[True]:
        """Wait until the transfer is complete. The request is then null.

        Args:
            status: Receives the sender, the tag and the message's size before compression.
        """
        if self.operation:
            self.operation.wait()
            self.conclude(status)
        elif self.plain and self.channel is None and not receives:
            self.plain.Wait(status)
        else:
            _groups().Group([self]).wait_any(status)
        return True

    def Test(self, status: "MPI.Status | None" = None) -> bool:
        """Ask whether the transfer is complete. If so, the request is then null.

        Args:
            status: Is filled in as by `Wait`, if it is complete.

        Returns:
            Whether it is complete.
        """
        complete: bool = _groups().Group([self]).test_any(status)[1]
        return complete

    def Get_status(self, status: "MPI.Status | None" = None) -> bool:
        """As `Test`, but the request stays as it is.

        Args:
            status: Is filled in as by `Wait`, if it is complete.

        Returns:
            Whether it is complete.
        """
        complete: bool = _groups().Group([self]).peek(status)
        return complete

    def Cancel(self) -> None:
        """Try to cancel the transfer, which must still be waited for. A compressed send cannot be cancelled."""
        if self.operation:
            self.operation.cancel()
        elif self.plain is not None:
            self.plain.Cancel()

    def Free(self) -> None:
        """Let a send finish by itself. An unfinished receive is refused, since nobody would decode it."""
        if self.operation:
            self.operation.free()
            self.operation = None
        elif self.plain is not None:
            self.plain.Free()

    def free(self) -> None:
        """As `Free`, but the request may be null."""
        if self:
            self.Free()

    @staticmethod
    def Waitall(requests: "Requests", statuses: "Statuses" = None) -> Literal[True]:
        """Wait until all requests are complete.

        Args:
            requests: Requests of a `Comm` and of mpi4py, in any mix.
            statuses: A list that receives a status for each request.
        """
        _groups().Group(requests).wait_all(statuses)
        return True

    @staticmethod
    def Waitany(requests: "Requests", status: "MPI.Status | None" = None) -> int:
        """Wait until one request is complete.

        Args:
            requests: Requests of a `Comm` and of mpi4py, in any mix.
            status: Receives the status of that request.

        Returns:
            Its index, or `MPI.UNDEFINED` if none is active.
        """
        index: int = _groups().Group(requests).wait_any(status)
        return index

    @staticmethod
    def Waitsome(requests: "Requests", statuses: "Statuses" = None) -> list[int] | None:
        """Wait until at least one request is complete.

        Args:
            requests: Requests of a `Comm` and of mpi4py, in any mix.
            statuses: A list that receives a status for each index that is returned.

        Returns:
            The indices of the complete ones, or None if none is active.
        """
        indices: list[int] | None = _groups().Group(requests).wait_some(statuses)
        return indices

    @staticmethod
    def Testall(requests: "Requests", statuses: "Statuses" = None) -> bool:
        """Ask whether all requests are complete. If not, all stay as they are.

        Args:
            requests: Requests of a `Comm` and of mpi4py, in any mix.
            statuses: A list that receives a status for each request, if all are complete.

        Returns:
            Whether all are complete.
        """
        complete: bool = _groups().Group(requests).test_all(statuses)
        return complete

    @staticmethod
    def Testany(requests: "Requests", status: "MPI.Status | None" = None) -> tuple[int, bool]:
        """Finish one request, if one is complete.

        Args:
            requests: Requests of a `Comm` and of mpi4py, in any mix.
            status: Receives the status of that request.

        Returns:
            Its index or `MPI.UNDEFINED`, and whether one was complete or none is active.
        """
        found: tuple[int, bool] = _groups().Group(requests).test_any(status)
        return found

    @staticmethod
    def Testsome(requests: "Requests", statuses: "Statuses" = None) -> list[int] | None:
        """Finish the requests that are complete.

        Args:
            requests: Requests of a `Comm` and of mpi4py, in any mix.
            statuses: A list that receives a status for each index that is returned.

        Returns:
            Their indices, or None if none is active.
        """
        indices: list[int] | None = _groups().Group(requests).test_some(statuses)
        return indices

    @staticmethod
    def Get_status_all(requests: "Requests", statuses: "Statuses" = None) -> bool:
        """As `Testall`, but the requests stay as they are.

        Args:
            requests: Requests of a `Comm` and of mpi4py, in any mix.
            statuses: A list that receives a status for each request, if all are complete.

        Returns:
            Whether all are complete.
        """
        complete: bool = _groups().PeekingGroup(requests).test_all(statuses)
        return complete

    @staticmethod
    def Get_status_any(requests: "Requests", status: "MPI.Status | None" = None) -> tuple[int, bool]:
        """As `Testany`, but the requests stay as they are.

        Args:
            requests: Requests of a `Comm` and of mpi4py, in any mix.
            status: Receives the status of a complete request.

        Returns:
            Its index or `MPI.UNDEFINED`, and whether one was complete or none is active.
        """
        found: tuple[int, bool] = _groups().PeekingGroup(requests).test_any(status)
        return found

    @staticmethod
    def Get_status_some(requests: "Requests", statuses: "Statuses" = None) -> list[int] | None:
        """As `Testsome`, but the requests stay as they are.

        Args:
            requests: Requests of a `Comm` and of mpi4py, in any mix.
            statuses: A list that receives a status for each index that is returned.

        Returns:
            The indices of the complete ones, or None if none is active.
        """
        indices: list[int] | None = _groups().PeekingGroup(requests).test_some(statuses)
        return indices

    # The forms in lower case also give each request's unpickled object. That is None for a buffer's request.

    cancel = Cancel
    get_status = Get_status
    get_status_all = Get_status_all
    get_status_any = Get_status_any
    get_status_some = Get_status_some

    def wait(self, status: "MPI.Status | None" = None) -> None:
        """As `Wait`. A buffer's request has no object to return.

        Args:
            status: Receives the sender, the tag and the message's size before compression.
        """
        self.Wait(status)

    def test(self, status: "MPI.Status | None" = None) -> tuple[bool, None]:
        """As `Test`.

        Args:
            status: Is filled in as by `Wait`, if it is complete.

        Returns:
            Whether it is complete, and None in place of an object.
        """
        return self.Test(status), None

    @staticmethod
    def waitall(requests: "Requests", statuses: "Statuses" = None) -> list[Any]:
        """As `Waitall`, for lists that hold requests for pickled objects.

        Args:
            requests: Requests of a `Comm` and of mpi4py, in any mix.
            statuses: A list that receives a status for each request.

        Returns:
            Each request's object.
        """
        objects: list[Any] = _groups().Group(requests).wait_for_objects(statuses)
        return objects

    @staticmethod
    def waitany(*arguments: Any, **keywords: Any) -> Any:
        """As `Waitany`, for lists that hold requests for pickled objects.

        Args:
            arguments: `requests` and `status`, as for `Waitany`.
            keywords: The same, by name.

        Returns:
            The index and that request's object.
        """
        return _groups().objects_of_wait_any(*arguments, **keywords)

    @staticmethod
    def waitsome(*arguments: Any, **keywords: Any) -> Any:
        """As `Waitsome`, for lists that hold requests for pickled objects.

        Args:
            arguments: `requests` and `statuses`, as for `Waitsome`.
            keywords: The same, by name.

        Returns:
            The indices and those requests' objects, or None for both if none is active.
        """
        return _groups().objects_of_wait_some(*arguments, **keywords)

    @staticmethod
    def testall(*arguments: Any, **keywords: Any) -> Any:
        """As `Testall`, for lists that hold requests for pickled objects.

        Args:
            arguments: `requests` and `statuses`, as for `Testall`.
            keywords: The same, by name.

        Returns:
            True and each request's object, or else False and None.
        """
        return _groups().objects_of_test_all(*arguments, **keywords)

    @staticmethod
    def testany(*arguments: Any, **keywords: Any) -> Any:
        """As `Testany`, for lists that hold requests for pickled objects.

        Args:
            arguments: `requests` and `status`, as for `Testany`.
            keywords: The same, by name.

        Returns:
            The two values of `Testany`, and that request's object.
        """
        return _groups().objects_of_test_any(*arguments, **keywords)

    @staticmethod
    def testsome(*arguments: Any, **keywords: Any) -> Any:
        """As `Testsome`, for lists that hold requests for pickled objects.

        Args:
            arguments: `requests` and `statuses`, as for `Testsome`.
            keywords: The same, by name.

        Returns:
            The indices and those requests' objects, or None for both if none is active.
        """
        return _groups().objects_of_test_some(*arguments, **keywords)


@functools.cache
def _groups() -> Any:
    """The module is imported late since it starts MPI, and only once since an import costs more than a short send."""
    from hpcsift.compress.runtime import groups

    return groups
