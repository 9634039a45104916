"""The variables that preload a library."""

import os
import re
from pathlib import Path

from hpcsift.core.errors import MissingToolError


def preloading(path: Path, first: bool = True) -> dict[str, str]:
    """The loader splits LD_PRELOAD at blanks, and nothing escapes one. It does not split its search path there.

    The library comes `first` or last among those that the user preloads.
    """
    if re.search("[:;]", str(path)):
        raise MissingToolError(f"{path} cannot be preloaded, for its : or ;. Set HPCSIFT_CACHE to another folder.")
    added = {"LD_PRELOAD": path.name, "LD_LIBRARY_PATH": path.parent} if " " in str(path) else {"LD_PRELOAD": path}
    order = 1 if first else -1
    return {name: ":".join(filter(None, [str(ours), os.environ.get(name)][::order])) for name, ours in added.items()}
