"""The way in. Naming `Comm` neither needs mpi4py nor starts MPI."""

from typing import TYPE_CHECKING, Any

from hpcsift.core.errors import missing_extra
from hpcsift.core.units import Quantity

if TYPE_CHECKING:
    from hpcsift.compress.runtime.communicator import Communicator
    from hpcsift.core.files.opening import PathLike


class Comm:
    """An mpi4py communicator that compresses a message when that gets it there sooner.

    All ranks of `comm` make it together, and use it in place of `comm`. By default it times the link and learns which
    codec pays for each stream of messages. `link` states the speed, such as "1Gb/s". `heuristics` names a table from
    `hpcsift compress simulate` to choose by, and `codec` the one codec to use always.
    """

    def __new__(
        cls,
        comm: Any,
        *,
        link: Quantity | None = None,
        heuristics: "PathLike | None" = None,
        codec: str | None = None,
    ) -> "Communicator":
        try:
            import mpi4py.MPI  # noqa: F401
        except (ImportError, RuntimeError) as error:  # the second where it finds no MPI library
            raise missing_extra("Comm", "mpi") from error
        from hpcsift.compress.runtime import communicator

        return communicator.create(comm, link, heuristics, codec)
