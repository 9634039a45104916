"""The shim: the library that places a program's pages."""

from pathlib import Path

from hpcsift.recording.building import plain_library, sources_in

NAME = "libhpcsift-place.so"
# The shim records nothing, so it needs neither a folder nor the wrappers of exec that leave a note there.
_FOR_RECORDERS = ("exec", "folder", "journal")


def library() -> Path:
    base = [path for path in sources_in("base") if path.stem not in _FOR_RECORDERS]
    return plain_library(NAME, [*base, *sources_in("memory", "placement")])
