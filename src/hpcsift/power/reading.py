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
from hpcsift.core.tables.dataframes import is_frame
from hpcsift.core.tables.sources import frame_table, is_path
from hpcsift.core.units import Quantity, parse_duration
from hpcsift.power.energy.cleaning import to_trace
from hpcsift.power.energy.hosts import join_hosts
from hpcsift.power.measurements import Trace
from hpcsift.power.readers import recording
from hpcsift.power.readers.log import Log, Request
from hpcsift.power.readers.runs import codecarbon
from hpcsift.power.readers.runs import table as runs_table
from hpcsift.power.readers.slurm import accounting, listing, profile
from hpcsift.power.readers.tables import table
from hpcsift.power.readers.tools import (
    counters,
    dcgmi,
    dmon,
    geopm,
    nvidia,
    pcm,
    perf,
    pmt,
    tegrastats,
    turbostat,
    xpu_smi,
)
from hpcsift.recording.job.folder import is_recording
from hpcsift.recording.sensors.samples import SUFFIX

FORMATS: tuple[Format[Callable[[Path, Request], Log]], ...] = (
    Format("recording", recording.sniff, recording.read),
    Format("geopm", geopm.sniff, geopm.read),
    Format("energibridge", counters.sniff_energibridge, counters.read_energibridge),
    Format("power-gadget", counters.sniff_power_gadget, counters.read_power_gadget),
    Format("xpu-smi", xpu_smi.sniff, xpu_smi.read),
    Format("nvidia-smi", nvidia.sniff, nvidia.read),
    Format("dmon", dmon.sniff, dmon.read),
    Format("dcgmi", dcgmi.sniff, dcgmi.read),
    Format("tegrastats", tegrastats.sniff, tegrastats.read),
    Format("perf", perf.sniff, perf.read),
    Format("turbostat", turbostat.sniff, turbostat.read),
    Format("pcm", pcm.sniff, pcm.read),
    Format("pmt", pmt.sniff, pmt.read),
    Format("sacct", listing.sniff, accounting.read),
    Format("sh5util", profile.sniff, profile.read),
    Format("codecarbon", codecarbon.sniff, codecarbon.read),
    Format("table", is_table, runs_table.read_runs_or_log),
)


def read(
    source: Any,
    *,
    channels: Sequence[str] = (),
    totals: Sequence[str] = (),
    interval: Quantity | None = None,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    encoding: str | None = None,
) -> Trace:
    """Read the power or energy of a run, and find out which channels add up to its total.

    Args:
        source: The path of a log or recording, or of a folder with one for each host; the folder of `job run`; a
            polars or pandas frame; two arrays (seconds, watts); or one array of watts, with `interval`.
        channels: Columns of a table to read as channels, even where their names show no power or energy.
        totals: The channels that add up to the total, each by its whole name or by a part between colons. By default
            their format, their names and their readings decide.
        interval: The sampling period of a log with no clock, such as "5ms", or in seconds.
        format: The name of the file's format, such as "turbostat". By default it is recognised by content.
        columns: Which column of a table has which role, such as {"power": "PSU1"}.
        units: The units of a table's columns, such as {"PSU1": "mW"}.
        decimal: A table's decimal mark, "point" or "comma", where the table leaves it in doubt.
        dates: Whether a table's dates have the day first, "dmy", or the month, "mdy", where it leaves that in doubt.
        encoding: The encoding of text files, such as "cp1251" or "shift_jis". By default UTF-8, UTF-16 and UTF-32 are
            recognised, and anything else is read as cp1252, with a warning.

    Returns:
        Each channel's energy over time, which `analyze` and `compare` take in place of the source.
    """
    if isinstance(channels, str):
        channels = [channels]
    if isinstance(totals, str):
        totals = [totals]
    hints = Hints.of(columns, units, decimal, dates, encoding)
    request = Request([*channels, *totals], _interval_s(interval), hints)
    if isinstance(source, Trace):
        return source
    # An absurd number may overflow in a reader. It is refused, with its line, when the log becomes a trace.
    with np.errstate(over="ignore", invalid="ignore"):
        log = _read_log(source, request, format)
    return to_trace(log, totals)


def _interval_s(interval: Quantity | None) -> float | None:
    if interval is None:
        return None
    seconds = parse_duration(interval, "--interval")
    if seconds == 0:
        raise UsageError("--interval must be above 0.")
    return seconds


def _read_log(source: Any, request: Request, format: str | None) -> Log:
    if is_path(source):
        return _read_path(Path(source), request, format)
    frame = source if is_frame(source) else _as_frame(source)
    return table.from_table(frame_table(frame, request.hints), request, of_unknown_origin=True)


def _read_path(path: Path, request: Request, format: str | None) -> Log:
    """In a folder that holds recordings, any other files are ignored. So are GEOPM's reports."""
    if is_recording(path):
        # The reader of recordings is large, and no other source needs it.
        from hpcsift.power.readers import job

        return join_hosts(path, job.logs(path))
    files = files_in(path)
    recordings = [file for file in files if SUFFIX in file.suffixes]
    if path.is_dir() and not recordings:
        files = [file for file in files if not geopm.is_report(checked(file))] or files
    logs = []
    for file in recordings or files:
        found = format_of(checked(file), format, request.hints.encoding)
        logs.append(found.read(file, request))
    if path.is_dir():
        return join_hosts(path, logs)
    return logs[0]


def format_of(file: Path, name: str | None, encoding: str | None) -> Format[Callable[[Path, Request], Log]]:
    """sacct's table may stand below any amount of a job's output."""
    found = detect(file, FORMATS, name, encoding)
    if name is None and found.name == "table" and listing.lies_past_the_head(file, encoding):
        return detect(file, FORMATS, "sacct")
    return found


def _as_frame(arrays: Any) -> pl.DataFrame:
    remedy = "give a path, a data frame, two arrays of one length (seconds, watts), or one of watts."
    try:
        array = np.asarray(arrays, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(remedy) from None
    if array.ndim == 1:
        return pl.DataFrame({"power_w": array})
    if array.ndim != 2 or len(array) != 2:
        raise InputError(remedy)
    return pl.DataFrame({"time_s": array[0], "power_w": array[1]})
