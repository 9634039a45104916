"""Where compiled code is kept between runs."""

import os
import tempfile
from pathlib import Path


def cache_folder(name: str) -> Path | None:
    """A folder of that name that only this user has written to, or None if there is no such place."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "hpcsift"  # noqa: PTH111
    chosen = os.environ.get("HPCSIFT_CACHE")
    for base in [Path(chosen)] if chosen else [home, Path(tempfile.gettempdir()) / f"hpcsift-{os.getuid()}"]:
        try:
            base.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Cached code is executed, so a folder that somebody else made is never used.
            if base.stat().st_uid == os.getuid():
                (base / name).mkdir(exist_ok=True)
                tempfile.TemporaryFile(dir=base / name).close()
                return (base / name).absolute()
        except OSError:
            continue
    return None
