"""From one source to its runs. Of each only the total power and its split by device are kept."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.opening import checked
from hpcsift.core.tables.columns import Hints
from hpcsift.core.tables.dataframes import is_frame
from hpcsift.core.tables.sources import frame_table, is_path, open_table
from hpcsift.core.tables.table import Table
from hpcsift.power.comparison.measurements import MAX_RUNS
from hpcsift.power.comparison.sources import Hosts
from hpcsift.power.energy.breakdown import by_part, part_channels
from hpcsift.power.energy.cleaning import to_trace
from hpcsift.power.energy.hosts import join_hosts
from hpcsift.power.measurements import Channel, Trace
from hpcsift.power.merging import merge_alike
from hpcsift.power.readers.log import Request, Stretch
from hpcsift.power.readers.runs import codecarbon, recognition
from hpcsift.power.readers.runs import table as runs_table
from hpcsift.power.readers.runs.totals import NoFinishedRunError, Totals
from hpcsift.power.readers.slurm import accounting, listing
from hpcsift.power.readers.tools import geopm
from hpcsift.power.reading import format_of

# The total of a longer run is averaged down to this many samples, which take 4 MiB.
_MOST_SAMPLES = 2**18


class Finished(NamedTuple):
    """A run, under the name that its source gives it."""

    name: str
    total: Channel
    settings: Mapping[str, str]
    part_energy_j: Mapping[str, float]


@dataclass(frozen=True)
class Reduced:
    origin: str
    notices: Sequence[Notice]
    coverage: frozenset[str]  # the parts of the machine in its total
    has_several_names: bool  # its runs are of different configurations
    runs: Sequence[Finished]


@dataclass(frozen=True)
class Reader:
    """It can be sent to a cluster's workers."""

    read_trace: Callable[[Any], Trace]
    hints: Hints = field(default_factory=Hints)
    totals: Sequence[str] = ()
    format: str | None = None
    interval: object = None

    def reduced(self, source: Any, is_alone: bool) -> Reduced:
        """`is_alone` says that the source holds all that is compared."""
        if isinstance(source, Hosts):
            return _of_trace(self._of_hosts(source))
        try:
            table = self._table_of_runs(source, is_alone)
        except NoFinishedRunError as error:
            if is_alone or not is_path(source):
                raise
            return Reduced(
                str(source), [Notice("jobs_left_out", f"{error} The file was left out.")], frozenset(), False, []
            )
        if table:
            return _of_totals(table, self.totals)
        return _of_trace(self.read_trace(source))

    def _of_hosts(self, hosts: Hosts) -> Trace:
        if len(hosts.files) == 1:
            return self.read_trace(hosts.files[0])
        request = Request(self.totals, hints=self.hints)
        logs = [geopm.read(file, request) for file in hosts.files]
        return to_trace(join_hosts(hosts.path, logs), self.totals)

    def _table_of_runs(self, source: Any, is_alone: bool) -> Totals | None:
        if is_frame(source):
            return self._runs_by_columns(lambda: frame_table(source, self.hints), is_alone)
        if not is_path(source) or Path(source).is_dir():
            return None
        path = checked(Path(source))
        found = format_of(path, self.format, self.hints.encoding)
        name = found.name
        if name == "sacct":
            return accounting.from_table(listing.open_listings(path, self.hints), to_compare=True, is_alone=is_alone)
        if name == "codecarbon":
            return codecarbon.from_table(open_table(path, self.hints))
        if name == "table":
            with found.refusing():
                return self._runs_by_columns(lambda: open_table(path, self.hints), is_alone)
        return None

    def _runs_by_columns(self, opened: Callable[[], Table], is_alone: bool) -> Totals | None:
        """The table is opened anew to be read, since a look at its rows has left warnings."""
        if self.interval is not None:
            return None
        table = opened()
        if self.format is None and listing.has_its_columns(table):
            return accounting.from_table(table, to_compare=True, is_alone=is_alone)
        if self.format is None and codecarbon.has_its_columns(table):
            return codecarbon.from_table(table)
        if recognition.holds_runs(table, is_alone):
            return runs_table.from_table(opened())
        return None


def _coverage(trace: Trace) -> frozenset[str]:
    return frozenset(channel.part for channel in trace.channels if channel.counted)


def _of_totals(table: Totals, chosen: Sequence[str]) -> Reduced:
    """As a trace, the table shows which of its energies add up."""
    if len(table.runs) > MAX_RUNS:
        raise InputError(f"there are more than {MAX_RUNS:,} runs, which is the limit.", table.origin)
    trace = to_trace(table.as_log(), chosen)
    counted = {channel.name for channel in trace.channels if channel.counted}
    devices = part_channels(trace)
    runs = []
    for run in table.runs:
        by_sensor = dict(zip(table.sensors, run.joules, strict=True))
        joules = sum(part for sensor, part in by_sensor.items() if sensor in counted)
        if not joules > 0:
            raise InputError("this run used no energy, so it cannot be compared.", table.origin, run.line)
        times = np.array([0.0, run.seconds])
        total = Channel("total", "other", True, times, np.array([0.0, joules]), run.seconds, run.seconds)
        parts = by_part([(device, by_sensor[device.name]) for device in devices], joules)
        runs.append(Finished(run.name, total, run.settings, parts))
    has_several_names = len({run.name for run in runs}) > 1
    return Reduced(trace.origin, trace.notices, _coverage(trace), has_several_names, runs)


def _of_trace(trace: Trace) -> Reduced:
    stretches = trace.stretches or [Stretch("", 0, trace.duration_s)]
    runs = [_finished(trace, stretch) for stretch in stretches if stretch.whole]
    has_several_names = len({stretch.name for stretch in stretches}) > 1
    notices = merge_alike(trace.notices, trace.channels)
    return Reduced(trace.origin, notices, _coverage(trace), has_several_names, runs)


def _finished(trace: Trace, stretch: Stretch) -> Finished:
    total = _total(trace, stretch)
    devices = [(device, device.energy(stretch.start, stretch.end)) for device in part_channels(trace)]
    return Finished(stretch.name, total, {}, by_part(devices, float(total.joules[-1])))


def _total(trace: Trace, stretch: Stretch) -> Channel:
    """The sum of the counted channels over one stretch, at the period of the slowest sensor."""
    counted = [channel for channel in trace.channels if channel.counted]
    duration = stretch.end - stretch.start
    slowest_update = max(channel.update_s for channel in counted)
    period = max(duration / _MOST_SAMPLES, slowest_update)
    samples = max(1, int(duration / period))
    times = np.append(period * np.arange(samples), duration)
    joules = np.sum([channel.joules_at(stretch.start + times) for channel in counted], axis=0)
    if not joules[-1] > joules[0]:
        message = "a run used no energy, so it cannot be compared. Is it shorter than the sensor's period?"
        raise InputError(message, trace.origin)
    return Channel("total", "other", True, times, joules - joules[0], poll_s=period, update_s=period)
