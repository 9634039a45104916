"""The library that places a program's pages."""

from pathlib import Path

from hpcsift.recording.building import plain_library, sources_in

NAME = "libhpcsift-place.so"


def library() -> Path:
    return plain_library(NAME, sources_in("memory", "placement"))
