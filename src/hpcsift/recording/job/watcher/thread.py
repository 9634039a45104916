"""Following one thread's record."""

import ctypes
import struct
from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar

from hpcsift.core.words import runs
from hpcsift.recording.job import rows
from hpcsift.recording.job.watcher import kernel, layout
from hpcsift.recording.job.watcher.places import Places
from hpcsift.recording.job.watcher.saved import SavedThread, most_common

Record = TypeVar("Record", layout.Thread, layout.Process)

# Beyond this many functions, the rarer half is merged. So a function that comes late can still get to the top.
_MOST_COUNTED_FUNCTIONS = 4096
# A rearrangement takes microseconds. One that lasts longer is of a thread that was stopped or killed in it.
_COPY_ATTEMPTS = 4
# A thread that polls may lose its core between two tests, for a few time slices.
_LONGEST_PAUSE_IN_POLLING_NS = 50_000_000
_SITE = struct.Struct("=Qqqq")
_IN_A_CALL = (layout.IN_MPI, layout.MPI_SETUP)


def steady_copy(record: Record) -> Record:
    """The program goes on while we copy, and may rearrange a table or end a stretch."""
    for _ in range(_COPY_ATTEMPTS):
        before = _marks(record)
        copy = type(record).from_buffer_copy(record)
        if before == _marks(record) and not copy.revision % 2:
            break
    return copy


def _marks(record: Any) -> tuple[int, int]:
    return record.revision, getattr(record, "since_ns", 0)


def used_part(table: "ctypes.Array[Any]", count: int) -> bytes:
    row_bytes = ctypes.sizeof(table) // len(table)
    return bytes(table)[: max(count, 0) * row_bytes]


def open_call(record: layout.Thread, now_ns: int) -> tuple[int, int] | None:
    """The MPI call that a thread is in, and since when. A loop of tests that fail counts as one call."""
    is_in_a_call = record.state in _IN_A_CALL
    is_between_tests = record.state != layout.ABSENT and now_ns - record.since_ns < _LONGEST_PAUSE_IN_POLLING_NS
    is_in_the_test = is_in_a_call and record.call == record.polling_call
    if record.polling_since_ns and (is_in_the_test or (is_between_tests and not is_in_a_call)):
        return record.polling_call, record.polling_since_ns
    if is_in_a_call and record.call >= 0:
        return record.call, record.since_ns
    return None


class WatchedThread:
    def __init__(self, record: layout.Thread, earlier: SavedThread | None) -> None:
        """`earlier` is what a watcher before us saved of it."""
        self.record = record
        self._functions: Counter[str] = earlier.functions if earlier else Counter()
        self._samples_read: int = earlier.row.samples_read if earlier else 0
        self._samples_lost: int = earlier.row.samples_lost if earlier else 0
        self._sighted: rows.Sighting = earlier.row.sighted if earlier else rows.Sighting()
        self._cpus: set[int] = set()
        # The open stretch at the last sighting, and the kernel's sum at the first sighting within that stretch.
        self._stretch_ns = 0
        self._queue_in_stretch_ns = 0
        # About when it last left an MPI call. The open stretch does not tell, since a long one is cut every second.
        self.left_call_ns: int = record.since_ns
        self._in_mpi_ns: int = record.totals.wall_ns[layout.IN_MPI]

    def drain(self, places: Places) -> None:
        written = self.record.samples_written
        first = max(self._samples_read, written - layout.SAMPLE_SLOTS)
        if written <= first:
            return
        start = first % layout.SAMPLE_SLOTS
        end = start + written - first
        addresses = self.record.samples[start:end] + self.record.samples[: max(end - layout.SAMPLE_SLOTS, 0)]
        self._samples_lost += first - self._samples_read
        self._samples_read = written
        places.count_functions(addresses, self._functions)
        if len(self._functions) > _MOST_COUNTED_FUNCTIONS:
            self._functions = most_common(self._functions, _MOST_COUNTED_FUNCTIONS // 2)

    def sight(self, pid: int, now_ns: Callable[[], int]) -> int:
        """Note the kernel's sums, which tell how the open stretch was spent. Returns the CPU time since the last."""
        record = self.record
        if record.state == layout.ABSENT:
            return 0
        stretch_ns = record.since_ns
        if record.totals.wall_ns[layout.IN_MPI] != self._in_mpi_ns:
            self._in_mpi_ns = record.totals.wall_ns[layout.IN_MPI]
            self.left_call_ns = stretch_ns
        sums = kernel.cpu_and_queue_ns(pid, record.tid)
        if sums is None:
            return 0
        cpu_ns, queue_ns = sums
        cpu_before_ns: int = self._sighted.cpu_ns if self._is_of_this_thread(self._sighted) else 0
        self._sighted = rows.Sighting(now_ns(), cpu_ns, queue_ns)
        if stretch_ns != self._stretch_ns:
            self._stretch_ns = stretch_ns
            self._queue_in_stretch_ns = queue_ns
        if cpu_ns > cpu_before_ns:
            self._cpus = kernel.affinity(record.tid)
        return max(cpu_ns - cpu_before_ns, 0)

    def end_with(self, sighting: rows.Sighting) -> None:
        self._sighted = sighting

    def _is_of_this_thread(self, sighting: rows.Sighting) -> bool:
        """Several threads may have had the record, one after the other."""
        return bool(sighting.at_ns and sighting.at_ns >= self.record.at_start.at_ns)

    def saved(
        self, number: int, end_ns: int, name: Callable[[str], int], call: Callable[[int, int], tuple[int, int]]
    ) -> SavedThread:
        """`name` numbers a text. `call` gives the numbers of the name and the site, for a call and its address."""
        record = steady_copy(self.record)
        row = rows.Thread(number=number, call=rows.NONE, site=rows.NONE)
        for field in ("kind", "sampler", "counters_error", "state", "begin_ns", "since_ns", "totals", "settled"):
            setattr(row, field, getattr(record, field))
        row.cpus = name(",".join(runs(self._allowed_cpus(record))))
        row.regions = record.regions
        row.samples_read = self._samples_read
        row.samples_lost = self._samples_lost
        row.samples_in_locks = record.samples_in_locks
        row.team_level = record.team_keeping.level
        row.team_steps_seen = record.team_keeping.seen
        row.window_width_ns = 1 << record.window_grid.shift
        row.window_begin_ns = record.window_grid.first << record.window_grid.shift
        row.moment_spacing_ns = 1 << record.moment_grid.shift
        row.moment_begin_ns = record.moment_grid.first << record.moment_grid.shift
        self._fill_in_queue(row, record)
        if in_call := open_call(record, end_ns):
            index, row.call_since_ns = in_call
            row.call, row.site = call(index, record.call_address)
        tables = {
            "team_steps": used_part(record.team_steps, record.team_keeping.count),
            "windows": used_part(record.windows, record.window_grid.count),
            "moments": used_part(record.moments, record.moment_grid.count),
            "calls": _calls(record, end_ns, call),
        }
        return SavedThread(row, tables, self._functions)

    def _allowed_cpus(self, record: layout.Thread) -> set[int]:
        """Our own look is the later one, unless the thread was there at exit."""
        if self._cpus and not record.at_exit.at_ns:
            return self._cpus
        mask = int.from_bytes(bytes(record.cpus), "little")
        return {cpu for cpu in range(mask.bit_length()) if mask >> cpu & 1} or self._cpus

    def _fill_in_queue(self, row: rows.Thread, record: layout.Thread) -> None:
        row.queue_ns = record.ended_queue_ns
        latest = record.at_exit if record.at_exit.at_ns else self._sighted
        if record.state == layout.ABSENT or not self._is_of_this_thread(latest):
            return
        row.sighted = latest
        row.queue_ns += max(latest.queue_ns - record.at_start.queue_ns, 0)
        if record.since_ns == self._stretch_ns:
            row.open_queue_ns = max(latest.queue_ns - self._queue_in_stretch_ns, 0)


def _calls(record: layout.Thread, end_ns: int, call: Callable[[int, int], tuple[int, int]]) -> bytes:
    open_ns = max(end_ns - record.since_ns, 0) if record.state in _IN_A_CALL else 0
    sites = [site for site in _SITE.iter_unpack(bytes(record.sites)) if site[1]]
    has_own_slot = any(address == record.call_address and index == record.call for address, _, _, index in sites)
    open_site = (record.call_address if has_own_slot else 0, record.call)
    pieces = []
    for address, count, wall_ns, index in sites:
        if (address, index) == open_site:
            wall_ns += open_ns
        pieces.append(bytes(rows.Call(*call(index, address), count, wall_ns)))
    return b"".join(pieces)
