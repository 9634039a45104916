from .analysis import analyze
from .distance.pairs import distances
from .measurements import Run
from .reading import read
from .result import ThreadsResult

__all__ = ["Run", "ThreadsResult", "analyze", "distances", "read"]
