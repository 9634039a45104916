"""The two libraries of `compress run`, built for the program's own MPI."""

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from hpcsift.core.errors import MissingToolError
from hpcsift.core.files.staging import replacing_files
from hpcsift.recording.building import LIBRARY_FLAGS, NATIVE, built, mpi_library, plain_compiler, sources_in

FRONT = "libhpcsift-compress.so"
LAYER = "libhpcsift-compress-layer.so"

_SUPPORT = [NATIVE / "base/support.c", NATIVE / "base/support.h"]
_FRONT_SOURCES = [
    *_SUPPORT,
    *sources_in("loader", "compress/front"),
    NATIVE / "compress/startup/report.c",
    NATIVE / "base/sites.h",
    NATIVE / "job/words.h",
]
_LAYER_SOURCES = [
    *_SUPPORT,
    NATIVE / "base/table.c",
    NATIVE / "base/table.h",
    *(source for source in sorted(NATIVE.glob("compress/*/*.[ch]")) if source.parent.name != "front"),
]
_FLAGS = (
    *LIBRARY_FLAGS,
    # GCC before 5 would take the sources for C90.
    "-std=gnu11",
    # Binding a function at its first call takes kilobytes of a stack that may be small.
    "-Wl,-z,now",
)
# Some wrappers also link the bindings of other languages, whose names have one of these.
_BINDING_MARKS = ("fort", "cxx")


@dataclass(frozen=True)
class Libraries:
    """The front is preloaded. It loads the layer, which must lie in the same folder."""

    front: Path
    layer: Path


def libraries(mpicc: str, flags: Sequence[str] = ()) -> Libraries:
    """`flags` are for compiling the layer."""
    version = f'-DLAYER_VERSION="{_version()}"'
    layer = mpi_library(LAYER, _LAYER_SOURCES, mpicc, [*_FLAGS, "-lm", version, *flags])
    contents = layer.read_bytes()
    front_flags = [
        *_FLAGS,
        # Describing the wrappers' variables would take seconds.
        "-g1",
        version,
        f'-DLAYER_FILE="{LAYER}"',
        f'-DLAYER_MPI="{_mpi_needed_by(layer, mpicc)}"',
        # Each layer gets a front, and with it a folder, of its own.
        f"-DLAYER_{hashlib.sha256(contents).hexdigest()}",
    ]
    front = built(FRONT, _FRONT_SOURCES, plain_compiler(), front_flags)
    beside = front.with_name(LAYER)
    if not beside.is_file() or beside.read_bytes() != contents:
        with replacing_files(beside) as (draft,):
            shutil.copy(layer, draft)
    return Libraries(front, beside)


def _version() -> str:
    """Ranks whose libraries were built from the same sources understand each other."""
    contents = [source.read_bytes() for source in (*_FRONT_SOURCES, *_LAYER_SOURCES)]
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:16]


def _mpi_needed_by(layer: Path, mpicc: str) -> str:
    """The name under which the layer asks the loader for MPI, such as libmpi.so.40."""
    with layer.open("rb") as file:
        dynamic: Any = ELFFile(file).get_section_by_name(".dynamic")
        needed: list[str] = [tag.needed for tag in dynamic.iter_tags("DT_NEEDED")]
    for name in needed:
        if name.startswith("libmpi") and not any(mark in name for mark in _BINDING_MARKS):
            return name
    raise MissingToolError(f"--mpicc {mpicc} links no shared MPI library, and only such a one can be wrapped.")
