"""The watcher's loop: look at the host's processes, save when that is due, and end when all have left."""

import contextlib
import json
import os
import select
import shutil
import time
from pathlib import Path

from hpcsift.recording import notes
from hpcsift.recording.job import folder, host_folder
from hpcsift.recording.job.host_folder import ASKING_PREFIX, PROCESS_PREFIX, WATCHED
from hpcsift.recording.job.watcher import kernel
from hpcsift.recording.job.watcher.archive import Archive
from hpcsift.recording.job.watcher.pages import Nodes
from hpcsift.recording.job.watcher.places import Binaries
from hpcsift.recording.job.watcher.power import Meter
from hpcsift.recording.job.watcher.process import WatchedProcess, mapped_record
from hpcsift.recording.job.watcher.schedule import Schedule
from hpcsift.recording.job.watcher.thread import open_call

# Where no `job run` holds us, a script's next program may be about to start.
_LINGER_S = 2.0


class Watcher:
    def __init__(self, place: Path, output: Path) -> None:
        """`place` is the host's folder."""
        self.is_told_to_save = False
        self._place = place
        self._nodes = Nodes()
        self._binaries = Binaries()
        self._meter = Meter(_sysfs_of(output), os.uname().nodename)
        token = place.name.split("-")[3]
        # We are bound to nothing, so these are the CPUs that the control group leaves to the job.
        cpu_count = len(os.sched_getaffinity(0))
        self._archive = Archive(output, token, cpu_count, self._nodes.count, self._meter)
        self._schedule = Schedule(time.monotonic())
        self._watched: dict[str, WatchedProcess] = {}
        # Folders of processes that have ended. They stay until a snapshot has them, in case we are killed.
        self._unsaved: set[str] = set()
        self._has_news = True
        self._busy_at = time.monotonic()
        if (place / WATCHED).exists():
            self._archive.host.killed_watchers += 1
        with contextlib.suppress(OSError):
            (place / WATCHED).touch()

    def run(self, bell: int) -> None:
        while self._tick():
            self._sleep(bell)

    def _sleep(self, bell: int) -> None:
        """Until the next look is due or the bell rings. Power is polled meanwhile."""
        next_look = self._schedule.next_look(time.monotonic())
        while (now := time.monotonic()) < next_look:
            if now >= self._meter.due:
                self._meter.poll()
            wake = min(next_look, self._meter.due)
            if select.select([bell], [], [], max(wake - time.monotonic(), 0))[0]:
                os.read(bell, 4096)
                return

    def _tick(self) -> bool:
        """Returns whether to go on. Requests are noted before the look, so that their snapshot is no older."""
        names = self._listing()
        askers = [self._place / name for name in names if name.startswith(ASKING_PREFIX)]
        is_told = self.is_told_to_save
        self.is_told_to_save = False
        is_starting = self._admit(names)
        waiting = [process for process in self._watched.values() if process.record.wants_saving]
        was_killed = self._look(names)

        now = time.monotonic()
        is_due = self._schedule.is_time_to_save(now, self._still_for_s())
        is_awaited = any([self._archive.keep(process) for process in waiting if process.is_living])  # noqa: C419
        error = 0
        if askers or is_told or is_awaited or was_killed or (is_due and (self._watched or self._has_news)):
            error = self._save()
        for process in waiting:
            process.record.wants_saving = 0

        try:
            return self._go_on(now, askers, error, is_starting)
        except FileNotFoundError:
            # Somebody has cleared the host's folder away, as a logout does to /dev/shm. What we have mapped stays.
            if not self._watched:
                self._save()
            return bool(self._watched)

    def _listing(self) -> list[str]:
        try:
            return os.listdir(self._place)  # noqa: PTH208
        except FileNotFoundError:
            return []

    def _go_on(self, now: float, askers: list[Path], error: int, is_starting: bool) -> bool:
        """Answer the askers, and end if all have left."""
        with host_folder.locked(self._place):
            if host_folder.has_holders(self._place) or self._watched or is_starting:
                self._busy_at = now
            is_over = now >= self._busy_at + _LINGER_S or (bool(askers) and now > self._busy_at)
            if is_over and not self._has_newcomers(askers):
                self._end(askers, error)
                return False
            _answer(askers, error)
        return True

    def _admit(self, names: list[str]) -> bool:
        """Begin to watch new processes. Returns whether one is still making its record."""
        is_starting = False
        for name in names:
            if name.startswith(notes.ERROR_NOTE_PREFIX):
                self._note_errors_in(self._place)
            if not name.startswith(PROCESS_PREFIX) or name in self._watched or name in self._unsaved:
                continue
            pid, _ = _pid_and_turn(name)
            is_there = kernel.start_time(pid) is not None
            record = mapped_record(self._place / name)
            if record is not None and not is_there and self._archive.drops_unseen(record):
                self._remove(name)
                continue
            if record is not None:
                earlier = self._archive.processes
                self._watched[name] = WatchedProcess(self._place / name, record, self._binaries, self._nodes, earlier)
                if self._meter and is_there:
                    self._meter.admit(kernel.environment(pid))
                continue
            self._note_errors_in(self._place / name)
            if is_there:
                is_starting = True
            else:
                self._remove(name)
        return is_starting

    def _note_errors_in(self, place: Path) -> None:
        for _, error in notes.error_notes(place):
            self._has_news |= error != self._archive.host.unrecorded_error
            self._archive.host.unrecorded_error = error

    def _look(self, names: list[str]) -> bool:
        """Returns whether a rank was killed, or the last process of any weight."""
        last_turns: dict[int, int] = {}
        for pid, turn in sorted(_pid_and_turn(name) for name in names if name.startswith(PROCESS_PREFIX)):
            last_turns[pid] = turn
        killed = []
        for name in sorted(self._watched, key=_pid_and_turn):
            process = self._watched[name]
            pid, turn = _pid_and_turn(name)
            process.look(has_successor=turn < last_turns.get(pid, turn))
            if process.is_living:
                continue
            del self._watched[name]
            if successor := self._watched.get(f"{PROCESS_PREFIX}{pid}-{turn + 1}"):
                process.hand_over_to(successor)
            self._has_news = True
            if not self._archive.keep(process):
                self._remove(name)
                continue
            self._unsaved.add(name)
            if not self._archive.processes[process.key].row.exited:
                killed.append(process)
        return any(process.record.rank >= 0 or not self._watched for process in killed)

    def _still_for_s(self) -> float:
        """How long no rank has entered or left a call, if one is in a call."""
        ranks = [process for process in self._watched.values() if process.record.rank >= 0]
        if not ranks:
            return 0.0
        now_ns = ranks[0].now_ns()
        calls_ns = []
        changes_ns = []
        for process in ranks:
            for number, thread in enumerate(process.threads):
                if in_call := open_call(thread.record, now_ns):
                    calls_ns.append(in_call[1])
                elif number == process.record.mpi_thread:
                    changes_ns.append(thread.left_call_ns)
        return (now_ns - max(calls_ns + changes_ns)) / 1e9 if calls_ns else 0.0

    def _save(self) -> int:
        """Returns an errno, or 0."""
        for process in self._watched.values():
            self._archive.keep(process)
        self._archive.make_room(process.key for process in self._watched.values())
        if self._meter:
            self._meter.poll()
        self._archive.host.why_no_pages = self._nodes.problem
        error = self._archive.write()
        self._has_news = bool(error)
        for name in self._unsaved:
            self._remove(name)
        self._unsaved.clear()
        return error

    def _remove(self, name: str) -> None:
        shutil.rmtree(self._place / name, ignore_errors=True)

    def _has_newcomers(self, askers: list[Path]) -> bool:
        for entry in self._place.iterdir():
            is_a_visitor = entry.name.startswith((PROCESS_PREFIX, ASKING_PREFIX))
            if is_a_visitor and entry not in askers and entry.name not in self._unsaved:
                return True
        return False

    def _end(self, askers: list[Path], error: int) -> None:
        """The caller holds the lock, so that the next watcher finds our last snapshot."""
        if self._has_news and not askers:
            self._save()
        _answer(askers, error)
        shutil.rmtree(self._place, ignore_errors=True)


def _answer(askers: list[Path], error: int) -> None:
    for pipe in askers:
        host_folder.tell(pipe, str(error).encode())
        pipe.unlink(missing_ok=True)


def _pid_and_turn(name: str) -> tuple[int, int]:
    pid, _, turn = name.removeprefix(PROCESS_PREFIX).partition("-")
    return int(pid), int(turn)


def _sysfs_of(output: Path) -> Path:
    try:
        return Path(json.loads((output / folder.HEADER).read_text())["sysfs"])
    except (OSError, ValueError, KeyError):
        return Path("/sys")
