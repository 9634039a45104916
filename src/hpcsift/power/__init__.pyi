from .analysis import analyze
from .decomposition import emd
from .reading import read
from .result import PowerResult
from .trace import Trace

__all__ = ["analyze", "emd", "read", "PowerResult", "Trace"]
