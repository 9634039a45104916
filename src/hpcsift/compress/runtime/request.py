"""What `Comm.Isend` and `Comm.Irecv` return. Naming it neither needs mpi4py nor starts MPI."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol

from hpcsift.compress.runtime.transport import polling as progress

if TYPE_CHECKING:
    from mpi4py.MPI import Request as Plain
    from mpi4py.MPI import Status

    from hpcsift.compress.runtime.groups import Group
    from hpcsift.compress.runtime.transport.duplicate import Channel

Requests = Sequence["Request | Plain"]


class Operation(Protocol):
    def is_complete(self) -> bool:
        """Without waiting, and under `progress.lock`."""

    def wait(self) -> None: ...

    def conclude(self, status: "Status | None") -> None:
        """Fill in the status of one that is complete, or raise its error."""

    def cancel(self) -> None: ...

    def free(self) -> None: ...


def _of_mpi4py(name: str) -> Any:
    """For its requests of pickled objects. It raises `TypeError` for one of ours."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        from mpi4py import MPI

        return getattr(MPI.Request, name)(*arguments, **keywords)

    return staticmethod(call)


class Request:
    """Use it as `MPI.Request`. Its `Waitall` and the like take mpi4py's own requests too.

    It is no subclass of that, whose `Waitall` would ignore this `Wait` and leave messages undecoded.
    """

    __slots__ = ("channel", "operation", "plain")

    def __init__(self, inner: Any = None, channel: "Channel | None" = None) -> None:
        """With nothing inside it is the null request. `channel` is that of a receive too short for an envelope."""
        own = hasattr(inner, "conclude")
        self.operation: Operation | None = inner if own else None
        self.plain: Plain | None = None if own else inner
        self.channel = channel

    def __bool__(self) -> bool:
        return self.operation is not None or bool(self.plain)

    def __eq__(self, other: object) -> bool:
        """A finished one equals `MPI.REQUEST_NULL`."""
        return self is other or (not self and hasattr(other, "Waitall") and not other)

    def Wait(self, status: "Status | None" = None) -> Literal[True]:
        if self.operation:
            self.operation.wait()
            self.conclude(status)
        elif self.plain and self.channel is None and not progress.receives:
            self.plain.Wait(status)
        else:
            _group([self]).wait_any(status)
        return True

    def Test(self, status: "Status | None" = None) -> bool:
        return _group([self]).test_any(status)[1]

    def Get_status(self, status: "Status | None" = None) -> bool:
        """As `Test`, but the request stays as it is."""
        return _group([self]).peek(status)

    def Cancel(self) -> None:
        if self.operation:
            self.operation.cancel()
        elif self.plain is not None:
            self.plain.Cancel()

    def Free(self) -> None:
        if self.operation:
            self.operation.free()
            self.operation = None
        elif self.plain is not None:
            self.plain.Free()

    def free(self) -> None:
        if self:
            self.Free()

    def conclude(self, status: "Status | None") -> None:
        operation, self.operation = self.operation, None
        if operation:
            operation.conclude(status)

    @staticmethod
    def Waitall(requests: Requests, statuses: "list[Status] | None" = None) -> Literal[True]:
        _group(requests).wait_all(statuses)
        return True

    @staticmethod
    def Waitany(requests: Requests, status: "Status | None" = None) -> int:
        return _group(requests).wait_any(status)

    @staticmethod
    def Waitsome(requests: Requests, statuses: "list[Status] | None" = None) -> list[int] | None:
        return _group(requests).wait_some(statuses)

    @staticmethod
    def Testall(requests: Requests, statuses: "list[Status] | None" = None) -> bool:
        return _group(requests).test_all(statuses)

    @staticmethod
    def Testany(requests: Requests, status: "Status | None" = None) -> tuple[int, bool]:
        return _group(requests).test_any(status)

    @staticmethod
    def Testsome(requests: Requests, statuses: "list[Status] | None" = None) -> list[int] | None:
        return _group(requests).test_some(statuses)

    # Programs call the forms for pickled objects on buffers' requests too, where the object is None.

    def wait(self, status: "Status | None" = None) -> None:
        self.Wait(status)

    def test(self, status: "Status | None" = None) -> tuple[bool, None]:
        return self.Test(status), None

    get_status = Get_status
    cancel = Cancel

    @staticmethod
    def waitall(requests: Requests, statuses: "list[Status] | None" = None) -> list[Any]:
        return _group(requests).wait_for_objects(statuses)

    waitany, waitsome = _of_mpi4py("waitany"), _of_mpi4py("waitsome")
    testall, testany, testsome = _of_mpi4py("testall"), _of_mpi4py("testany"), _of_mpi4py("testsome")


def _group(requests: Requests) -> "Group":
    return _group_class()(requests)


@functools.cache
def _group_class() -> "type[Group]":
    from hpcsift.compress.runtime.groups import Group

    return Group
