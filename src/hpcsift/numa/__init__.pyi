from .analysis import analyze
from .measurements import PageCounts
from .reading import read
from .result import NumaResult

__all__ = ["NumaResult", "PageCounts", "analyze", "read"]
