"""A halo exchange that tunes itself."""

import atexit
import functools
from typing import Any, ClassVar

import numpy as np

from hpcsift.core.arrays import Array
from hpcsift.core.errors import UsageError, check_choice, check_range, missing_extra
from hpcsift.pick.runtime.halo.geometry import Grid
from hpcsift.pick.runtime.ranks import Ranks
from hpcsift.pick.runtime.tuner import Tuner

# To all neighbours at once (aao), or to one after the other (pair).
_PARTNERS = {
    "IsIr": ("aao", "pair"),
    "SIr": ("aao", "pair"),
    "S_R": ("pair",),
    "Sr": ("pair",),
    **dict.fromkeys(["Persistent", "FencePut", "FenceGet", "PostStartPut", "PostStartGet", "Neighbor"], ("aao",)),
}
ATTRIBUTES = {
    f"{transfer}_{partners}{suffix}": {"data": data, "partners": partners, "transfer": transfer}
    for transfer, patterns in _PARTNERS.items()
    for partners in patterns
    for suffix, data in (("", "types"), ("_pack", "packed"))
}


class Halo:
    """Fills the outer `width` cells of `field` from the neighbours in a Cartesian communicator.

    Cells at an edge that is not periodic are left alone, and so are corners unless `corners`. Axes beyond the
    communicator's have no halo. Making, exchanging and closing are collective. Other keywords go to the `Tuner`.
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
            from hpcsift.pick.runtime.halo.building import Builder
            from hpcsift.pick.runtime.halo.layouts import Block
        except ImportError as error:
            raise missing_extra("Halo", "mpi") from error
        if not hasattr(comm, "Get_topo"):
            raise UsageError("Halo needs a Cartesian communicator, from comm.Create_cart(dims, periods).")
        ranks, (dims, periodic, _) = Ranks(comm), comm.Get_topo()
        settings = ranks.agreed("type and settings", lambda: _checked(field, len(dims), width, corners, implementation))
        blocks = ranks.everyones(lambda: (field.shape, field.flags.c_contiguous, field.flags.f_contiguous))
        # A thin block is in both orders, and follows the others.
        order = "C" if all(in_c for _, in_c, _ in blocks) else "F"
        if order == "F" and not all(in_f for _, _, in_f in blocks):
            raise UsageError("some ranks have their field in C order and others in Fortran order.")
        grid = Grid(dims, [bool(flag) for flag in periodic], [shape for shape, _, _ in blocks], width, corners)
        grid.check()
        self._block = Block(comm.Dup(), field, grid, order)
        self._release = functools.partial(_free, self._block.local)
        atexit.register(self._release)
        builder = Builder(self._block)
        candidates = {name: builder.exchange(own) for name, own in ATTRIBUTES.items() if implementation in (None, name)}
        problem = (
            f"{tuning.pop('problem', 'halo')}: {dims}, periodic {grid.periodic}, {grid.shapes[0]}, {order}, {settings}"
        )
        self.field = field
        self.tuner = Tuner(candidates, self._block.comm, attributes=ATTRIBUTES, problem=problem, **tuning)

    def exchange(self) -> None:
        if not self._block.shared:
            raise UsageError("this Halo is closed.")
        self.tuner()

    def close(self) -> None:
        """Free the communicators, windows and types, of which MPI has only so many."""
        atexit.unregister(self._release)
        self._release()
        _free(self._block.shared)

    def __enter__(self) -> "Halo":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # After an error the other ranks may never come.
        if kind is None:
            self.close()


def _checked(field: Array, axes: int, width: int, corners: bool, implementation: str | None) -> tuple[object, ...]:
    if not isinstance(width, int | np.integer):
        raise UsageError(f"width must be one whole number, which holds for all axes, not {width!r}.")
    check_range("width", width, 1, 2**20)
    check_choice("implementation", implementation or Halo.implementations[0], ATTRIBUTES)
    if not isinstance(field, np.ndarray) or field.dtype.hasobject or not field.flags.writeable or not field.flags.forc:
        raise UsageError("the field must be a writable numpy array of numbers, in one piece of memory.")
    if field.ndim < axes:
        raise UsageError(f"the field has the shape {field.shape}, and the communicator {axes} dimensions.")
    return str(field.dtype), field.ndim, width, corners, implementation


def _free(handles: list[Any]) -> None:
    from mpi4py import MPI

    while handles and not MPI.Is_finalized():
        handles.pop().Free()
