"""Wrapping the class methods of mpi4py that take a communicator or requests, and would pass our overrides by.

They read the C handle and call nothing of ours. For all other communicators and requests they work as before.
"""

import ctypes
import functools
import gc
from collections.abc import Callable
from typing import Any

from mpi4py import MPI

# Each probe of `MPI.Message`, with the communicator's method that does the same.
_PROBES = {"Probe": "mprobe", "Iprobe": "improbe", "probe": "mprobe", "iprobe": "improbe"}
# The methods of `MPI.Request` that take a list. Each is there in lower case too.
_COMPLETIONS = (
    "Waitall",
    "Waitany",
    "Waitsome",
    "Testall",
    "Testany",
    "Testsome",
    "Get_status_all",
    "Get_status_any",
    "Get_status_some",
)


@functools.cache
def redirect_probes(communicator_class: type) -> None:
    """From now on `MPI.Message.Probe(comm)` and its kin ask the communicator itself, if it is of this class."""

    def redirected(original: Any, method_name: str) -> Callable[..., Any]:
        def probe(cls: type, comm: Any, *arguments: Any, **keywords: Any) -> Any:
            if isinstance(comm, communicator_class):
                return getattr(comm, method_name)(*arguments, **keywords)
            return original.__get__(None, cls)(comm, *arguments, **keywords)

        return probe

    for name, method_name in _PROBES.items():
        _replace(MPI.Message, name, redirected(vars(MPI.Message)[name], method_name))


@functools.cache
def check_requests(request_class: type[Any]) -> None:
    """From now on `MPI.Request.Waitall` and its kin end by calling `check` on their requests of this class."""

    def checked(original: Any) -> Callable[..., Any]:
        def complete(cls: type, requests: Any, *arguments: Any, **keywords: Any) -> Any:
            try:
                return original.__get__(None, cls)(requests, *arguments, **keywords)
            finally:
                for request in requests:
                    if type(request) is request_class:
                        request.check()

        return complete

    for upper_case in _COMPLETIONS:
        for name in (upper_case, upper_case.lower()):
            _replace(MPI.Request, name, checked(vars(MPI.Request)[name]))


def _replace(owner: type, name: str, function: Callable[..., Any]) -> None:
    """Make the function a class method of a compiled class, which `setattr` refuses.

    Binding `MPI.Message` to a subclass would miss a program that has already imported the name.
    """
    function.__name__ = name
    function.__doc__ = getattr(owner, name).__doc__
    (attributes,) = gc.get_referents(vars(owner))
    attributes[name] = classmethod(function)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))  # the interpreter caches what it has looked up
