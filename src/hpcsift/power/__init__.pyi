from .analysis import analyze
from .comparison.analysis import compare
from .comparison.result import CompareResult
from .decomposition import eemd, emd
from .reading import read
from .result import PowerResult
from .trace import Trace

__all__ = ["CompareResult", "PowerResult", "Trace", "analyze", "compare", "eemd", "emd", "read"]
