"""`@kernel`: a function compiled by numba that is serial, releases the GIL, and is cached safely.

Loading numba takes longer than a small analysis, so it waits for the first call of a kernel. Until a process has
enough work to pay for it, a kernel's stand-in does that work, with the same result to the last bit.
"""

import functools
import math
import threading
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

# The seconds that stand-ins may work in one process. Loading numba and some cached kernels takes about as long.
_ALLOWANCE_S = 0.4
_spent_s = 0.0
_preparing = threading.RLock()


def kernel(function: Function) -> Function:
    """Compile on first call. Division by zero gives inf or NaN, as in numpy, and indices are not checked."""
    return cast(Function, _Kernel(function, "never"))


def inlined(function: Function) -> Function:
    """A small kernel that is copied into its callers, for inner loops where a call that passes arrays is too dear."""
    return cast(Function, _Kernel(function, "always"))


def intrinsic(definition: Callable[..., Any]) -> Any:
    """Numba's `intrinsic`, for kernels to call. The definition imports what it needs of numba by itself."""
    return _Intrinsic(definition)


def stand_in(function: Function) -> Callable[[Function], Function]:
    """Above `@kernel`: a function that does the same in numpy. Those who call the kernel announce their work."""

    def attach(target: Function) -> Function:
        cast(_Kernel, target).stand_in = function
        return target

    return attach


def interpretable(target: Function) -> Function:
    """Above `@kernel`: its stand-in is its own source, run by Python."""

    def interpret(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            return cast(_Kernel, target).interpreted(*arguments)

    return stand_in(cast(Function, interpret))(target)


def announce(seconds: float) -> bool:
    """Count work that would take stand-ins about so long. True while it is still theirs, and not the kernels'."""
    global _spent_s
    _spent_s += seconds
    return stand_ins_work()


def stand_ins_work(ahead_s: float = 0) -> bool:
    """Whether they do, and will still after so much more work."""
    return _spent_s + ahead_s < _ALLOWANCE_S


def retire_stand_ins() -> None:
    """From now on the kernels do all work, however small."""
    announce(math.inf)


class _Kernel:
    def __init__(self, function: Any, inline: str) -> None:
        functools.update_wrapper(self, function)
        self.stand_in: Callable[..., Any] | None = None
        self._function = function
        self._inline = inline
        self._compiled = None

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if self.stand_in is not None and stand_ins_work():
            return self.stand_in(*arguments, **keywords)
        return self.compiled(*arguments, **keywords)

    def __reduce__(self) -> str:
        """A cluster's worker finds it by its name."""
        return str(self._function.__qualname__)

    @property
    def compiled(self) -> Any:
        if self._compiled is None:
            with _preparing:
                self._compiled = self._compiled or self._prepare()
        return self._compiled

    @functools.cached_property
    def interpreted(self) -> Any:
        return self._calling(lambda callee: callee.interpreted)

    def _prepare(self) -> Any:
        from hpcsift.core.compute import compiling

        retire_stand_ins()
        return compiling.compiled(self._calling(lambda callee: callee.compiled), self._inline)

    def _calling(self, form_of: Callable[["_Kernel"], Any]) -> FunctionType:
        """A copy of the function, which calls that form of each kernel that it names."""
        names = dict(self._function.__globals__)
        for name in _names_in(self._function.__code__):
            if isinstance(names.get(name), _Kernel):
                names[name] = form_of(names[name])
        return FunctionType(self._function.__code__, names, argdefs=self._function.__defaults__)


class _Intrinsic(_Kernel):
    def __init__(self, definition: Any) -> None:
        super().__init__(definition, "always")

    def _prepare(self) -> Any:
        from numba import extending

        return extending.intrinsic(self._function)


def _names_in(code: Any) -> set[str]:
    """The global names that a function's code uses, in its comprehensions too."""
    names = set(code.co_names)
    for constant in code.co_consts:
        if hasattr(constant, "co_names"):
            names |= _names_in(constant)
    return names
