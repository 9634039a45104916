from .analysis import analyze
from .distance.metric import distances
from .measurements import Run
from .reading import read
from .result import ThreadsResult

__all__ = ["Run", "ThreadsResult", "analyze", "distances", "read"]
