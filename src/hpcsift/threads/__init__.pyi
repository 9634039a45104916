from .analysis import analyze
from .distance import distances
from .reading import read
from .result import ThreadsResult
from .run import Run

__all__ = ["Run", "ThreadsResult", "analyze", "distances", "read"]
