"""What the analyses say of `compress run`."""

import re
import shlex
from collections.abc import Sequence

from hpcsift.recording.launchers.hosts import names_a_launcher

# A rank that gets more sends raw. native/compress/links/speeds.c has the same figure.
FASTEST_BIT_PER_S = 3e9
# The codecs are timed on single messages. A recording shows neither a type's gaps nor what MPI_Start starts.
HOW_IT_DIFFERS = (
    "`compress run` chooses its codecs by itself. It may gain more than this estimate, since it also predicts each "
    "message from earlier ones. It may gain less, since it has only lz4, zstd and their shuffled forms, and does not "
    "compress derived types with gaps or persistent collectives."
)
# Reductions, synchronous and partitioned sends, and the collectives that stay MPI's own.
_LEFT_RAW = re.compile(
    r"reduce|scan|barrier|neighbor|alltoallw|^mpi_i?ssend|^mpi_psend|^mpi_i(bcast|scatter|gather|allgather|alltoall)",
    re.IGNORECASE,
)


def leaves_raw(call: str) -> bool:
    """Whether `compress run` never codes the bytes of a call such as MPI_Ibcast."""
    return _LEFT_RAW.search(call) is not None


def command_for(recorded: Sequence[str], mpicc: str | None = None) -> str:
    """The end of a sentence, with the command that runs a recorded one compressed."""
    options = ["--mpicc", mpicc] if mpicc else []
    command = shlex.join(["hpcsift", "compress", "run", *options, "--", *(recorded or ["COMMAND"])])
    if not names_a_launcher(recorded):
        return f"`{command}`, after the launcher if the recorder stood there"
    return f"`{command}`"
