from . import compress
from . import numa
from . import pick
from . import power
from . import threads
from .core.errors import Error
from .core.errors import InputError
from .core.errors import MissingToolError
from .core.errors import OutputError
from .core.errors import UsageError
from .core.result import Result
from .loading import load

__all__ = [
    "compress",
    "numa",
    "pick",
    "power",
    "threads",
    "Error",
    "InputError",
    "MissingToolError",
    "OutputError",
    "UsageError",
    "Result",
    "load",
]
