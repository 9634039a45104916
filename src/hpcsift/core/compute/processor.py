"""What this machine's processor is."""

import functools
import platform
from pathlib import Path


@functools.cache
def cpu() -> dict[str, str]:
    """The first processor's entries in /proc/cpuinfo."""
    entries = {"machine": platform.machine()}
    try:
        with Path("/proc/cpuinfo").open() as lines:
            for line in lines:
                key, colon, value = line.partition(":")
                if not colon:
                    break
                entries[key.strip()] = value.strip()
    except OSError:
        pass
    if "model name" not in entries:
        # This starts a program.
        entries["model name"] = platform.processor()
    return entries
