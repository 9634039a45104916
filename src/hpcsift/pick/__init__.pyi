from .analysis import analyze
from .methods import estimate
from .reading import read
from .result import PickResult
from .timings import Timings

__all__ = ["PickResult", "Timings", "analyze", "estimate", "read"]
