from .analysis import analyze
from .comparison.analysis import compare
from .comparison.result import CompareResult
from .measurements import Trace
from .reading import read
from .result import PowerResult
from .rhythm.decomposition import eemd, emd

__all__ = ["CompareResult", "PowerResult", "Trace", "analyze", "compare", "eemd", "emd", "read"]
