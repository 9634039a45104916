from .analysis import analyze
from .counts import PageCounts
from .reading import read
from .result import NumaResult

__all__ = ["NumaResult", "PageCounts", "analyze", "read"]
