"""Copying between buffers of any type, which MPI alone knows how to walk."""

import functools
from typing import Any

import numpy as np
from mpi4py import MPI

from hpcsift.compress.runtime.buffers import Block
from hpcsift.compress.runtime.transport import polling as progress


@functools.cache
def _alone() -> MPI.Intracomm:
    """On a communicator of several ranks MPICH copies in segments, and fails where one ends inside a struct's field."""
    comm = MPI.COMM_SELF.Dup()
    comm.Set_errhandler(MPI.ERRORS_RETURN)
    return comm


def copy(source: Any, target: Any) -> None:
    with progress.lock:
        _alone().Sendrecv(source, 0, 0, target)


def flat_copy(block: Block) -> Block:
    dtype = np.dtype(np.uint8) if block.dtype is None else block.dtype
    flat = Block(MPI.buffer.allocate(block.size), block.size, MPI.BYTE, dtype)
    copy(block.spec, flat.spec)
    return flat


def check_target(spec: Any) -> None:
    """Raise what a receive into it would."""
    _alone().Recv_init(spec, 0).Free()
