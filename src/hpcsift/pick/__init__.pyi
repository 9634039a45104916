from .analysis import analyze
from .methods import estimate
from .reading import read
from .record.commands import run
from .result import PickResult, RunResult
from .timings import Timings

__all__ = ["PickResult", "RunResult", "Timings", "analyze", "estimate", "read", "run"]
