from .analysis import analyze
from .comparison.analysis import compare
from .comparison.result import CompareResult
from .estimates.methods import estimate
from .measurements import Timings
from .mpi_settings.analysis import mpi
from .mpi_settings.result import MpiResult
from .reading import read
from .record.commands import run
from .result import PickResult, RunResult
from .runtime.halo.exchange import Halo
from .runtime.tuner import Tuner

__all__ = [
    "CompareResult",
    "Halo",
    "MpiResult",
    "PickResult",
    "RunResult",
    "Timings",
    "Tuner",
    "analyze",
    "compare",
    "estimate",
    "mpi",
    "read",
    "run",
]
