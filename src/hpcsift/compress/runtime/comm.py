"""The way in. Naming `Comm` neither needs mpi4py nor starts MPI."""

from abc import ABC
from typing import TYPE_CHECKING, Any

from hpcsift.core.errors import missing_extra
from hpcsift.core.units import Quantity

if TYPE_CHECKING:
    from hpcsift.compress.runtime.communicator import Communicator
    from hpcsift.core.files.opening import PathLike


# It is abstract so that the real class, which needs mpi4py, can be registered as a subclass.
class Comm(ABC):  # noqa: B024
    """An mpi4py communicator that compresses a message when that gets it there sooner.

    All ranks of `comm` make it together, and use it in place of `comm`. By default it times the link and learns which
    codec pays for each stream of messages.

    It compresses in `Send`, `Recv`, `Isend`, `Irecv`, `Sendrecv`, `Sendrecv_replace`, `Bcast`, `Scatterv`, `Gatherv`,
    `Allgather` and `Alltoallv`. `stats()` tells what it has sent, and `plain` is the communicator without compression.
    Ask an instance for a method's help, as in `help(comm.Send)`.

    Args:
        comm: The intracommunicator to wrap, such as `MPI.COMM_WORLD`.
        link: The speed of the link to each peer, such as "1Gb/s". It is then not measured.
        heuristics: A table from `hpcsift compress simulate`, by which to choose the codec in place of learning.
        codec: The one codec to use always: a name from `CODECS`, or "raw".
    """

    def __new__(  # type: ignore[misc]
        cls,
        comm: Any,
        *,
        link: Quantity | None = None,
        heuristics: "PathLike | None" = None,
        codec: str | None = None,
    ) -> "Communicator":
        try:
            import mpi4py.MPI  # noqa: F401
        except (ImportError, RuntimeError) as error:  # mpi4py raises the second where it finds no MPI library
            raise missing_extra("Comm", "mpi") from error
        from hpcsift.compress.runtime.communicator import Communicator

        Comm.register(Communicator)
        return Communicator(comm, link=link, heuristics=heuristics, codec=codec)
