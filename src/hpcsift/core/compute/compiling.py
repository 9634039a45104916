"""Compiling a kernel with numba, and keeping its code for later runs.

Numba's own cache notices neither a changed callee in another file nor another processor on a shared home. So each
module's code is kept in a folder named for the processor and for the sources of the module and all that it imports.
"""

import contextlib
import functools
import hashlib
import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import config, event, serialize

from hpcsift.core.compute import processor, progress
from hpcsift.core.errors import OutputError
from hpcsift.core.files.cache import cache_folder
from hpcsift.core.files.staging import replacing_files

_PACKAGE = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from hpcsift\.([\w.]+) import (\([^)]*|.*)", re.MULTILINE)
_uncached: list[str] = []


def compiled(function: Callable[..., Any], inline: str) -> Any:
    """Numba's dispatcher for a function, which compiles it or loads it from the cache when it is called."""
    jit = numba.njit(nogil=True, error_model="numpy", inline=inline)
    dispatcher = jit(function)
    root = cache_root()
    if root is not None and not config.DISABLE_JIT:
        try:
            _cache_in(dispatcher, root / source_key(Path(function.__code__.co_filename)))
        except (RuntimeError, OSError, AttributeError):
            # Numba found nowhere to write, or it no longer has the private names that a _Shelf needs.
            dispatcher = jit(function)
            _uncached.append(function.__qualname__)
    return dispatcher


def _cache_in(dispatcher: Any, folder: Path) -> None:
    theirs = config.CACHE_DIR
    config.CACHE_DIR = str(folder)
    try:
        dispatcher.enable_caching()
    finally:
        config.CACHE_DIR = theirs
    cache = dispatcher._cache
    # Reading it fails if numba has renamed it. Only setting it would leave numba's own index in use.
    _ = cache._cache_file
    cache._cache_file = _Shelf(Path(cache.cache_path), cache._impl.filename_base)


class _Shelf:
    """A kernel's compiled forms, each in a file that is named for its signature.

    Numba numbers them in an index, in which processes that compile at once can give two forms one number. It also lets
    a full disk or a damaged file end the run, where compiling again would do.
    """

    def __init__(self, folder: Path, name: str) -> None:
        self._folder, self._name = folder, name

    def load(self, key: Any) -> Any:
        try:
            digest, content = (data := self._path(key).read_bytes())[:32], data[32:]
        except OSError:
            return None
        stored, code = pickle.loads(content) if hashlib.sha256(content).digest() == digest else (None, None)
        return code if stored == key else None

    def save(self, key: Any, code: Any) -> None:
        content = serialize.dumps((key, code))
        with contextlib.suppress(OutputError), replacing_files(self._path(key)) as (draft,):
            draft.write_bytes(hashlib.sha256(content).digest() + content)

    def flush(self) -> None:
        for path in self._folder.glob(f"{self._name}.*"):
            path.unlink(missing_ok=True)

    def _path(self, key: Any) -> Path:
        return self._folder / f"{self._name}.{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}"


@functools.cache
def cache_root() -> Path | None:
    """The folder for this processor's compiled code, or None if no private place can be written."""
    cpu = processor.cpu()
    facts = [cpu.get(key, "") for key in ("machine", "model name", "flags", "Features", "CPU part", "cpu")]
    name = hashlib.sha256(repr([*facts, numba.__version__, config.BOUNDSCHECK]).encode()).hexdigest()[:16]
    return cache_folder(name)


@functools.cache
def source_key(module: Path, package: Path = _PACKAGE) -> str:
    """A hash of a module's source and of every module of the package that it imports, however indirectly.

    This file counts too, since it has the compiler's options.
    """
    sources: dict[Path, bytes] = {}
    waiting = [module, Path(__file__)]
    while waiting:
        path = waiting.pop()
        if path not in sources and path.is_file():
            sources[path] = path.read_bytes()
            waiting += _imported_files(sources[path], package)
    return hashlib.sha256(b"\0".join(sorted(sources.values()))).hexdigest()[:16]


def _imported_files(source: bytes, package: Path) -> list[Path]:
    """In `from a.b import c`, the module is a/b.py or a/b/c.py. One of the two does not exist."""
    files: list[Path] = []
    for module, names in _IMPORT.findall(source):
        place = package.joinpath(*module.decode().split("."))
        files.append(place.with_suffix(".py"))
        files += [place / f"{name}.py" for name in re.findall(r"\w+", names.decode())]
    return files


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, happening: Any) -> None:
        if not self.said and happening.data["dispatcher"].py_func.__module__.startswith("hpcsift"):
            self.said = True
            kept = "They are kept for later runs."
            if cache_root() is None:
                kept = "Set HPCSIFT_CACHE to a folder to keep them."
            elif _uncached:
                kept = f"They cannot be kept with numba {numba.__version__}."
            progress.note(f"Compiling kernels for this processor. {kept}")

    def on_end(self, happening: Any) -> None:
        """Numba requires this method, and the end of a compilation needs no word."""


event.register("numba:compile", _FirstCompilation())
