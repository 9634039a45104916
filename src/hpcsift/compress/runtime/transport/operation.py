"""What stands behind a request. Naming it neither needs mpi4py nor starts MPI."""

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from mpi4py import MPI

    from hpcsift.compress.runtime.transport.duplicate import Channel


class Operation(Protocol):
    """A send or a receive that takes more than one request of MPI."""

    def is_complete(self) -> bool:
        """It does not wait, and is called under `polling.lock`."""

    def wait(self) -> None: ...

    def conclude(self, status: "MPI.Status | None") -> None:
        """Fill in the status of one that is complete, or raise its error."""

    def cancel(self) -> None: ...

    def free(self) -> None: ...


class Handle:
    """The state of a `Request`: one of our operations, or a plain request of mpi4py, or neither once it is null."""

    __slots__ = ("channel", "operation", "plain")

    operation: Operation | None
    plain: "MPI.Request | None"
    # Set for a plain receive whose buffer is too short for an envelope. If that fails, pieces may be left unreceived.
    channel: "Channel | None"

    def conclude(self, status: "MPI.Status | None") -> None:
        """Make a request null whose operation is complete. `Wait` and `Test` do so, and a program need not.

        Args:
            status: Receives the operation's status.
        """
        operation = self.operation
        self.operation = None
        if operation:
            operation.conclude(status)
