"""What this processor is, and keeping libraries' pools small enough for a login node."""

import ctypes
import functools
import importlib.util
import os
import platform
from pathlib import Path

from hpcsift.core.compute import memory, workers
from hpcsift.core.errors import MissingToolError
from hpcsift.core.files.cache import cache_folder

_M_ARENA_MAX = -8
# polars gains little past this, and reserves address space for every thread.
_MOST_POLARS_THREADS = 8


@functools.cache
def cpu() -> dict[str, str]:
    """The first processor's entries in /proc/cpuinfo."""
    entries = {"model name": platform.processor(), "machine": platform.machine()}
    try:
        with Path("/proc/cpuinfo").open() as lines:
            for line in lines:
                key, colon, value = line.partition(":")
                if not colon:
                    break
                entries[key.strip()] = value.strip()
    except OSError:
        pass
    return entries


def prepare(worker_count: int | None = None) -> None:
    """Call before numpy or polars is imported: they size their pools by the machine, and abort under `ulimit -v`."""
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None)
    if mallopt:
        mallopt(_M_ARENA_MAX, 2)
    asked = os.environ.get("POLARS_MAX_THREADS", "")
    threads = int(asked) if asked.isdecimal() and int(asked) else workers.count(worker_count)
    os.environ["POLARS_MAX_THREADS"] = str(min(threads, _MOST_POLARS_THREADS))
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    if memory.cap():
        # Polars' allocator would keep the address space that it has freed, which is over a third of its peak.
        os.environ.setdefault("_RJEM_MALLOC_CONF", "retain:false,narenas:2,dirty_decay_ms:0,muzzy_decay_ms:0")
    _house_matplotlib()
    flags = cpu().get("flags", "").split()
    if "sse2" in flags and "avx2" not in flags and not importlib.util.find_spec("_polars_runtime_compat"):
        raise MissingToolError(
            "this processor has no AVX2, which polars needs. Install its other build: pip install 'polars[rtcompat]'"
        )


def _house_matplotlib() -> None:
    """With a home that it cannot write to, matplotlib would complain, and list the fonts anew in every run."""
    for variable, usual in (("XDG_CONFIG_HOME", "~/.config"), ("XDG_CACHE_HOME", "~/.cache")):
        wanted = Path(os.environ.get(variable) or os.path.expanduser(usual), "matplotlib").absolute()  # noqa: PTH111
        nearest = next(place for place in (wanted, *wanted.parents) if os.path.exists(place))  # noqa: PTH110
        usable = nearest.is_dir() and os.access(nearest, os.W_OK)
        if not usable and "MPLCONFIGDIR" not in os.environ and (folder := cache_folder("matplotlib")):
            os.environ["MPLCONFIGDIR"] = str(folder)
