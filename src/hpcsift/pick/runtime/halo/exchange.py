"""A halo exchange that tunes itself. Naming `Halo` neither needs mpi4py nor starts MPI."""

import atexit
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from hpcsift.core.arrays import Array
from hpcsift.core.errors import UsageError, check_choice, check_range, missing_extra
from hpcsift.pick.runtime.halo.geometry import Grid
from hpcsift.pick.runtime.ranks import Ranks
from hpcsift.pick.runtime.tuner import Tuner

if TYPE_CHECKING:
    from hpcsift.pick.runtime.halo.block import Block

# Far above the width of any real halo.
_MAX_WIDTH = 2**20
# A transfer goes to all neighbours at once (aao), or to one after the other (pair).
_PARTNERS = {
    "IsIr": ("aao", "pair"),
    "SIr": ("aao", "pair"),
    "S_R": ("pair",),
    "Sr": ("pair",),
    "Persistent": ("aao",),
    "FencePut": ("aao",),
    "FenceGet": ("aao",),
    "PostStartPut": ("aao",),
    "PostStartGet": ("aao",),
    "Neighbor": ("aao",),
}
_ONE_SIDED = ("FencePut", "FenceGet", "PostStartPut", "PostStartGet")


def _implementations() -> dict[str, dict[str, str]]:
    """Each implementation's name, with its attributes."""
    attributes = {}
    for transfer, patterns in _PARTNERS.items():
        for partners in patterns:
            name = f"{transfer}_{partners}"
            attributes[name] = {"data": "types", "partners": partners, "transfer": transfer}
            attributes[f"{name}_pack"] = {"data": "packed", "partners": partners, "transfer": transfer}
    return attributes


ATTRIBUTES = _implementations()


class Halo:
    """Fills the outer cells of a field from the neighbouring ranks, and finds the fastest way to do so.

    Making, exchanging and closing are collective. Cells at an edge that is not periodic are left alone.

    Args:
        comm: A Cartesian communicator of mpi4py, from `Create_cart`.
        field: This rank's array, with its halo cells, in one piece of memory. Axes beyond the communicator's have no
            halo.
        width: The depth of the halo in cells, on both sides of every axis.
        corners: Whether to fill edges and corners too. Without them all axes travel at once.
        implementation: One of `Halo.implementations`, to use in place of tuning.
        tuning: Further keywords go to the `Tuner`, such as `search` or `history`.

    Attributes:
        field: The array that is filled.
        tuner: The `Tuner`, with the winner and the times.
        implementations: The names of all implementations. The one-sided ones are tried only where MPI has windows.
    """

    implementations: ClassVar[tuple[str, ...]] = tuple(ATTRIBUTES)

    def __init__(
        self,
        comm: Any,
        field: Array,
        width: int = 1,
        *,
        corners: bool = True,
        implementation: str | None = None,
        **tuning: Any,
    ) -> None:
        try:
            from mpi4py import MPI
        except (ImportError, RuntimeError) as error:  # mpi4py raises the second where it finds no MPI library
            raise missing_extra("Halo", "mpi") from error
        from hpcsift.pick.runtime.halo.block import Block
        from hpcsift.pick.runtime.halo.building import Builder

        if not isinstance(comm, MPI.Cartcomm):
            raise UsageError("Halo needs a Cartesian communicator, from comm.Create_cart(dims, periods).")
        ranks = Ranks(comm)
        dims, periods, _ = comm.Get_topo()
        periodic = [bool(period) for period in periods]
        settings = ranks.agreed("type and settings", lambda: _checked(field, len(dims), width, corners, implementation))
        order = _common_order(ranks, field)
        grid = Grid(dims, periodic, ranks.gathered(lambda: field.shape), width, corners)
        grid.check()

        self.field = field
        self._block = Block(comm, field, grid, order)
        atexit.register(self._block.free_local)
        builder = Builder(self._block)
        candidates = {name: builder.exchange(ATTRIBUTES[name]) for name in _usable(self._block, implementation)}
        label = tuning.pop("problem", "halo")
        problem = f"{label}: {dims}, periodic {periodic}, {grid.shapes[0]}, {order}, {settings}"
        self.tuner = Tuner(candidates, self._block.comm, attributes=ATTRIBUTES, problem=problem, **tuning)

    def exchange(self) -> None:
        """Fill the halo cells of `field`. All ranks call it together."""
        if not self._block.shared:
            raise UsageError("this Halo is closed.")
        self.tuner()

    def close(self) -> None:
        """Free the communicators, windows and types, of which MPI has only so many. All ranks call it together."""
        atexit.unregister(self._block.free_local)
        self._block.free_local()
        self._block.free_shared()

    def __enter__(self) -> "Halo":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        # After an error the other ranks may never come.
        if error_type is None:
            self.close()


def _checked(field: Array, axes: int, width: int, corners: bool, implementation: str | None) -> tuple[object, ...]:
    """Refuse bad arguments, and give what must be the same on all ranks."""
    if not isinstance(width, int | np.integer):
        raise UsageError(f"width must be one whole number, which holds for all axes, not {width!r}.")
    check_range("width", width, 1, _MAX_WIDTH)
    if implementation is not None:
        check_choice("implementation", implementation, ATTRIBUTES)
    holds_numbers = isinstance(field, np.ndarray) and not field.dtype.hasobject
    if not (holds_numbers and field.flags.writeable and field.flags.forc):
        raise UsageError("the field must be a writable numpy array of numbers, in one piece of memory.")
    if field.ndim < axes:
        raise UsageError(f"the field has the shape {field.shape}, and the communicator {axes} dimensions.")
    return str(field.dtype), field.ndim, width, corners, implementation


def _common_order(ranks: Ranks, field: Array) -> Literal["C", "F"]:
    """The memory order of all ranks' fields. A thin field is in both orders, and follows the others."""
    if all(ranks.gathered(lambda: field.flags.c_contiguous)):
        return "C"
    if all(ranks.gathered(lambda: field.flags.f_contiguous)):
        return "F"
    raise UsageError("some ranks have their field in C order and others in Fortran order.")


def _usable(block: "Block", implementation: str | None) -> list[str]:
    """The implementations to choose from. They are the same on all ranks."""
    wanted = list(ATTRIBUTES) if implementation is None else [implementation]
    two_sided = [name for name in wanted if ATTRIBUTES[name]["transfer"] not in _ONE_SIDED]
    needs_windows = two_sided != wanted and block.comm.Get_size() > 1
    if not needs_windows or block.can_make_windows():
        return wanted
    if not two_sided:
        raise UsageError(
            f"{implementation} is one-sided, and this MPI cannot make a window among these ranks. "
            "Choose another implementation, or leave it out to tune among those that work."
        )
    return two_sided
