from .analysis import analyze
from .benchmark.analysis import bench
from .benchmark.result import BenchResult
from .cluster.describing import model
from .coding.codecs import CODECS
from .coding.framing import decode, encode
from .measurements import Stream
from .reading import read
from .result import CompressResult
from .runtime.comm import Comm
from .runtime.request import Request
from .simulation.analysis import simulate
from .simulation.result import SimulateResult

__all__ = [
    "CODECS",
    "BenchResult",
    "Comm",
    "CompressResult",
    "Request",
    "SimulateResult",
    "Stream",
    "analyze",
    "bench",
    "decode",
    "encode",
    "model",
    "read",
    "simulate",
]
