from .analysis import analyze
from .estimates.methods import estimate
from .measurements import Timings
from .reading import read
from .record.commands import run
from .result import PickResult, RunResult
from .runtime.halo.exchange import Halo
from .runtime.tuner import Tuner

__all__ = ["Halo", "PickResult", "RunResult", "Timings", "Tuner", "analyze", "estimate", "read", "run"]
