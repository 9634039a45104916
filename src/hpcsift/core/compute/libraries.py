"""Setting up the numerical libraries for a login node, before they are imported."""

import ctypes
import importlib.util
import logging
import os
from pathlib import Path

from hpcsift.core.compute import memory, workers
from hpcsift.core.compute.processor import cpu
from hpcsift.core.errors import MissingToolError
from hpcsift.core.files.cache import cache_folder

_M_ARENA_MAX = -8
# polars gains little past this, and reserves address space for every thread.
_MOST_POLARS_THREADS = 8


def prepare(worker_count: int | None = None) -> None:
    """Call before numpy or polars is imported. The variables that this sets are never for a user's program."""
    _limit_pools(worker_count)
    _house_matplotlib()
    _check_avx2()


def _limit_pools(worker_count: int | None) -> None:
    """Libraries size their pools by the machine's cores, and then abort under `ulimit -v`."""
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None)
    if mallopt:
        mallopt(_M_ARENA_MAX, 2)
    asked = os.environ.get("POLARS_MAX_THREADS", "")
    threads = int(asked) if asked.isdecimal() and int(asked) else workers.count(worker_count)
    os.environ["POLARS_MAX_THREADS"] = str(min(threads, _MOST_POLARS_THREADS))
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ["OMP_NUM_THREADS"] = "1"
    if memory.cap():
        # Polars' allocator would keep the address space that it has freed, which is over a third of its peak.
        os.environ.setdefault("_RJEM_MALLOC_CONF", "retain:false,narenas:2,dirty_decay_ms:0,muzzy_decay_ms:0")


def _house_matplotlib() -> None:
    """With a home that it cannot write to, matplotlib would list the fonts anew in every run."""
    # It logs that it is listing them, and that it could not save the list. Neither concerns the user.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    if "MPLCONFIGDIR" in os.environ:
        return
    for variable, usual in (("XDG_CONFIG_HOME", "~/.config"), ("XDG_CACHE_HOME", "~/.cache")):
        wanted = Path(os.environ.get(variable) or os.path.expanduser(usual), "matplotlib").absolute()  # noqa: PTH111
        nearest = next(place for place in (wanted, *wanted.parents) if os.path.exists(place))  # noqa: PTH110
        is_usable = nearest.is_dir() and os.access(nearest, os.W_OK)
        if not is_usable and (folder := cache_folder("matplotlib")):
            os.environ["MPLCONFIGDIR"] = str(folder)


def _check_avx2() -> None:
    flags = cpu().get("flags", "").split()
    if "sse2" in flags and "avx2" not in flags and not importlib.util.find_spec("_polars_runtime_compat"):
        raise MissingToolError(
            "this processor has no AVX2, which polars needs. Install its other build: pip install 'polars[rtcompat]'"
        )
