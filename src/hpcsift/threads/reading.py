"""From any source to a Run."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from hpcsift.core.compute.workers import Workers
from hpcsift.core.files.formats import Format, detect, is_table
from hpcsift.core.files.opening import PathLike, checked
from hpcsift.core.tables.columns import Hints
from hpcsift.core.tables.dataframes import is_frame
from hpcsift.core.tables.sources import frame_table, is_path
from hpcsift.core.units import Quantity, parse_size
from hpcsift.recording.job.folder import is_recording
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
    encoding: str | None = None,
    workers: Workers = None,
) -> Run:
    """Read every thread's samples of every counter.

    Args:
        source: The path of a Paraver trace, an OTF2 archive, the output of `perf stat -I` or a table; the folder of
            `job run`; a polars or pandas frame with a thread column and a column for each counter; one array for each
            thread; or a mapping from counter names to such arrays. A `Run` is returned as it is.
        samples: "bursts" sums a trace's readings over each computation burst, and "readings" takes each reading. By
            default bursts, unless the trace has hardly any.
        sample_memory: A size such as "1GB", or bytes. A Paraver trace whose samples take more keeps a random part of
            them. Totals and times stay exact.
        format: "paraver", "otf2", "perf" or "table". By default the file's content decides.
        columns: Which column of a table has a role, as in `{"thread": "rank"}`.
        decimal: A table's decimal mark, "point" or "comma", where it is in doubt.
        encoding: The encoding of text files, such as "cp1251" or "shift_jis". By default UTF-8, UTF-16 and UTF-32 are
            recognised, and anything else is read as cp1252, with a warning.
        workers: A number of threads, or a Dask client. By default, the cores that this process may use.

    Returns:
        The run, which `analyze` takes in place of a path.
    """
    hints = Hints.of(columns, decimal=decimal, encoding=encoding)
    request = Request(samples, hints, workers, parse_size(sample_memory, "--sample-memory"))
    if isinstance(source, Run):
        return source
    if is_path(source) and is_recording(source):
        # The reader of recordings is large, and no other source needs it.
        from hpcsift.threads.readers import job

        return job.read(Path(source), request)
    if is_path(source):
        path = _main_file(source)
        return detect(path, FORMATS, format, encoding).read(path, request)
    if is_frame(source):
        return table.from_table(frame_table(source, hints))
    return from_arrays(source)


def _main_file(source: PathLike) -> Path:
    """The folder of an OTF2 archive stands for its anchor file."""
    anchors = list(Path(source).glob("*.otf2"))
    if len(anchors) == 1:
        return checked(anchors[0])
    return checked(source)
