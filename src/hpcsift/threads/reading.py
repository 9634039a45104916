"""From any source to a Run."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from hpcsift.core.compute.workers import Workers
from hpcsift.core.files.formats import Format, detect, is_table
from hpcsift.core.files.opening import checked
from hpcsift.core.tables.columns import Hints
from hpcsift.core.tables.frames import is_frame
from hpcsift.core.tables.sources import frame_table, is_path
from hpcsift.core.units import Quantity, parse_size
from hpcsift.threads.measurements import Run
from hpcsift.threads.readers import perf, table
from hpcsift.threads.readers.arrays import from_arrays
from hpcsift.threads.readers.otf2 import archive
from hpcsift.threads.readers.paraver import trace
from hpcsift.threads.readers.request import SAMPLE_MEMORY, Request

FORMATS: tuple[Format[Callable[[Path, Request], Run]], ...] = (
    Format("paraver", trace.sniff, trace.read),
    Format("otf2", archive.sniff, archive.read),
    Format("perf", perf.sniff, perf.read),
    Format("table", is_table, table.read),
)


def read(
    source: Any,
    *,
    samples: str | None = None,
    sample_memory: Quantity = SAMPLE_MEMORY,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    decimal: str | None = None,
    workers: Workers = None,
) -> Run:
    """Read a path, a polars or pandas frame, or arrays: one for each thread, or a mapping of those by counter."""
    request = Request(
        samples, Hints.of(columns, decimal=decimal), workers, parse_size(sample_memory, "--sample-memory")
    )
    if isinstance(source, Run):
        return source
    if is_path(source):
        anchors = list(Path(source).glob("*.otf2"))
        path = checked(anchors[0] if len(anchors) == 1 else source)
        return detect(path, FORMATS, format).read(path, request)
    return table.from_table(frame_table(source, request.hints)) if is_frame(source) else from_arrays(source)
