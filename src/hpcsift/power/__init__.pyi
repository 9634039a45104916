from .analysis import analyze
from .decomposition import eemd, emd
from .reading import read
from .result import PowerResult
from .trace import Trace

__all__ = ["PowerResult", "Trace", "analyze", "eemd", "emd", "read"]
