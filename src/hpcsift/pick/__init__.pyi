from .analysis import analyze
from .methods import estimate
from .reading import read
from .record.commands import run
from .result import PickResult, RunResult
from .runtime.halo.exchange import Halo
from .runtime.tuner import Tuner
from .timings import Timings

__all__ = ["Halo", "PickResult", "RunResult", "Timings", "Tuner", "analyze", "estimate", "read", "run"]
