"""From any source to a Trace."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hpcsift.core.errors import InputError, UsageError
from hpcsift.core.files.formats import Format, detect, is_table
from hpcsift.core.files.opening import checked, files_in
from hpcsift.core.tables.columns import Hints
from hpcsift.core.tables.frames import is_frame
from hpcsift.core.tables.sources import frame_table, is_path
from hpcsift.core.units import Quantity, parse_duration
from hpcsift.power.energy.cleaning import to_trace
from hpcsift.power.energy.hosts import joined
from hpcsift.power.measurements import Trace
from hpcsift.power.readers import counters, nvidia, pcm, perf, pmt, recording, slurm, table, turbostat
from hpcsift.power.readers.log import Log, Request
from hpcsift.recording.sensors.samples import SUFFIX

FORMATS: tuple[Format[Callable[[Path, Request], Log]], ...] = (
    Format("recording", recording.sniff, recording.read),
    Format("geopm", counters.sniff_geopm, counters.read),
    Format("energibridge", counters.sniff_energibridge, counters.read),
    Format("power-gadget", counters.sniff_power_gadget, counters.read_power_gadget),
    Format("nvidia-smi", nvidia.sniff, nvidia.read),
    Format("dmon", nvidia.sniff_dmon, nvidia.read_dmon),
    Format("perf", perf.sniff, perf.read),
    Format("turbostat", turbostat.sniff, turbostat.read),
    Format("pcm", pcm.sniff, pcm.read),
    Format("pmt", pmt.sniff, pmt.read),
    Format("sacct", slurm.sniff_sacct, slurm.read_sacct),
    Format("sh5util", slurm.sniff_series, slurm.read_series),
    Format("table", is_table, table.read),
)


def read(
    source: Any,
    *,
    channels: Sequence[str] = (),
    interval: Quantity | None = None,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    decimal: str | None = None,
    dates: str | None = None,
) -> Trace:
    """Read a file, a folder with one for each host, a data frame, arrays (seconds, watts), or watts and `interval`."""
    period = None if interval is None else parse_duration(interval, "--interval")
    if period == 0:
        raise UsageError("--interval must be above 0.")
    request = Request(
        [channels] if isinstance(channels, str) else channels, period, Hints.of(columns, units, decimal, dates)
    )
    if isinstance(source, Trace):
        return source
    # An absurd number may overflow in a reader. It is refused, with its line, when the log becomes a trace.
    with np.errstate(over="ignore", invalid="ignore"):
        log = _log(source, request, format)
    return to_trace(log)


def _log(source: Any, request: Request, format: str | None) -> Log:
    if is_path(source):
        files = files_in(Path(source))
        paths = [path for path in files if SUFFIX in path.suffixes] or files
        logs = [detect(checked(path), FORMATS, format).read(path, request) for path in paths]
        return joined(Path(source), logs) if Path(source).is_dir() else logs[0]
    frame = source if is_frame(source) else _as_frame(source)
    return table.from_table(frame_table(frame, request.hints), request)


def _as_frame(source: Any) -> pl.DataFrame:
    try:
        array = np.asarray(source, dtype=np.float64)
    except (TypeError, ValueError):
        array = np.empty(())
    if array.ndim == 1:
        return pl.DataFrame({"power_w": array})
    if array.ndim != 2 or len(array) != 2:
        raise InputError("give a path, a data frame, two arrays of one length (seconds, watts), or one of watts.")
    return pl.DataFrame({"time_s": array[0], "power_w": array[1]})
