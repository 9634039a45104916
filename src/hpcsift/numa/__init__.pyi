from .analysis import analyze
from .reading import read
from .result import NumaResult
from .counts import PageCounts

__all__ = ["analyze", "read", "NumaResult", "PageCounts"]
