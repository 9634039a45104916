"""Copying between buffers of any type, which MPI alone knows how to walk."""

import functools
from typing import Any

import numpy as np
from mpi4py import MPI

from hpcsift.compress.runtime.buffers import Block
from hpcsift.compress.runtime.transport import polling


@functools.cache
def _own_communicator() -> MPI.Intracomm:
    """It has only this rank: among several, MPICH copies in segments, and fails where one ends inside a field."""
    comm = MPI.COMM_SELF.Dup()
    comm.Set_errhandler(MPI.ERRORS_RETURN)
    return comm


def copy(source: Any, target: Any) -> None:
    with polling.lock:
        _own_communicator().Sendrecv(source, dest=0, recvbuf=target)


def flat_copy(block: Block) -> Block:
    """The block's bytes, in one piece of new memory."""
    dtype = np.dtype(np.uint8) if block.dtype is None else block.dtype
    flat = Block(MPI.buffer.allocate(block.size), block.size, MPI.BYTE, dtype)
    copy(block.spec, flat.spec)
    return flat


def check_target(spec: Any) -> None:
    """Raise the error that a receive into this buffer would."""
    _own_communicator().Recv_init(spec, source=0).Free()
