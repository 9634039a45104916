"""The watcher's parts, on records that the test fills."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pytest

import hpcsift
from hpcsift import job
from hpcsift.recording.building import NATIVE
from hpcsift.recording.job import rows
from hpcsift.recording.job.folder import Header
from hpcsift.recording.job.reader.steps import is_kept
from hpcsift.recording.job.watcher import layout, power
from hpcsift.recording.job.watcher.archive import Archive
from hpcsift.recording.job.watcher.pages import Nodes
from hpcsift.recording.job.watcher.places import Binaries
from hpcsift.recording.job.watcher.process import WatchedProcess, mapped_record
from hpcsift.recording.job.watcher.schedule import Schedule
from tests.job.record.running import recording, run
from tests.job.record.test_symbols import sized_functions
from tests.rigs.programs import program

STRUCTURES = {
    "process": layout.Process,
    "thread": layout.Thread,
    "site": layout.Site,
    "keeping": layout.Keeping,
    "grid": layout.Grid,
    "totals": rows.Totals,
    "sighting": rows.Sighting,
    "rank_step": rows.RankStep,
    "team_step": rows.TeamStep,
    "window": rows.Window,
}
SECOND = 10**9
BEGIN_NS = 1_700_000_000 * SECOND
# No process has this number.
PID = 2**22 + 1


def test_the_layout_is_the_one_that_the_c_compiler_makes():
    facts = [f"LAYOUT_VERSION == {layout.VERSION}", f"THREAD_BYTES == {layout.THREAD_BYTES}"]
    facts += [f"{state.name} == {state.value}" for state in hpcsift.recording.job.contents.State]
    for name, structure in STRUCTURES.items():
        facts.append(f"sizeof(struct {name}) == {ctypes.sizeof(structure)}")
        for field, _ in structure._fields_:
            facts.append(f"offsetof(struct {name}, {field}) == {getattr(structure, field).offset}")
    source = '#include <stddef.h>\n#include "job/layout.h"\n' + "".join(
        f'_Static_assert({fact}, "");\n' for fact in facts
    )
    command = [program("gcc"), f"-I{NATIVE}", "-fsyntax-only", "-xc", "-"]
    assert subprocess.run(command, input=source, capture_output=True, text=True).stderr == ""


def test_the_watcher_loads_only_the_standard_library():
    script = (
        "import sys, hpcsift.recording.job.watcher.watching; print(*{name.partition('.')[0] for name in sys.modules})"
    )
    loaded = set(run([program("python"), "-c", script]).stdout.split())
    assert "hpcsift" in loaded
    assert not loaded & {"numpy", "polars", "elftools", "msgspec", "pynvml"}


def test_saves_come_at_doubling_times_and_then_each_minute():
    schedule = Schedule(0.0)
    saves = [second for second in range(200) if schedule.is_time_to_save(second, still_for_s=0)]
    assert saves == [1, 2, 4, 8, 16, 32, 64, 124, 184]


def test_a_standstill_is_saved_and_steps_of_three_seconds_only_once():
    schedule = Schedule(-1000.0)
    schedule.is_time_to_save(0, still_for_s=0)
    assert [second for second in range(1, 30) if schedule.is_time_to_save(second, second % 3)] == [2]
    assert [second for second in range(30, 50) if schedule.is_time_to_save(second, second - 30)] == [34, 38, 46]


class Host:
    """One process of one thread, whose records and power sensor the test writes."""

    def __init__(self, folder):
        self.out = folder / "out"
        (self.out / "hosts").mkdir(parents=True)
        (self.out / "job.json").write_text(Header(["app"], "a1", exit_code=0).text())
        self.folder = folder / f"process-{PID}-0"
        self.folder.mkdir()
        process = layout.Process(version=layout.VERSION, pid=PID, thread_count=1, rank=0, size=1, begin_ns=BEGIN_NS)
        thread = layout.Thread(tid=PID, sampler=1, call=-1, begin_ns=BEGIN_NS, since_ns=BEGIN_NS)
        thread.window_grid = thread.moment_grid = layout.Grid(BEGIN_NS >> 30, 30, 0)
        (self.folder / "process").write_bytes(process)
        (self.folder / "threads").write_bytes(thread)
        self.watched = WatchedProcess(self.folder, mapped_record(self.folder), Binaries(), Nodes(), {})
        self.watched.look(has_successor=False)
        self.process = self.watched.record
        self.thread = self.watched.threads[0].record

        self.counter = folder / "sys/class/powercap/intel-rapl:0/energy_uj"
        self.counter.parent.mkdir(parents=True)
        self.counter.write_text("0\n")
        self.counter.with_name("name").write_text("package-0\n")
        self.counter.with_name("max_energy_range_uj").write_text(f"{1000 * 10**6}\n")
        self.meter = power.Meter(folder / "sys", "host")

    def draw_power(self, monkeypatch, watts):
        """For a second each."""
        for second, joules in enumerate(np.cumsum([0, *watts])):
            monkeypatch.setattr("hpcsift.recording.clock.Clock.now", lambda _, now=BEGIN_NS / SECOND + second: now)
            with self.counter.open("r+") as file:
                file.write(f"{round(joules % 1000 * 10**6):<20}")
            self.meter.poll()

    def read(self):
        archive = Archive(self.out, "a1", 1, 1, self.meter)
        archive.keep(self.watched)
        assert archive.write() == 0
        return job.read(self.out)


def test_a_full_record_of_a_long_run_fits_64_kib_and_keeps_its_totals(tmp_path, monkeypatch):
    """Every table is full of random values, and the samples fall into thousands of functions of the C++ library."""
    rng = np.random.default_rng(0)
    host = Host(tmp_path)
    process, thread = host.process, host.thread
    watts = rng.uniform(50, 250, 5000)
    host.draw_power(monkeypatch, watts)
    process.end_ns = thread.since_ns = BEGIN_NS + len(watts) * SECOND
    thread.totals.wall_ns[layout.SERIAL] = len(watts) * SECOND
    for table in (process.steps, thread.team_steps, thread.windows):
        floats = np.frombuffer(table, np.float32)
        floats[:] = rng.uniform(1e-3, 1, len(floats))
    for number, (step, team_step) in enumerate(zip(process.steps, thread.team_steps, strict=True)):
        step.number = team_step.number = number
        step.end_ns = BEGIN_NS + int(rng.integers(len(watts) * SECOND))
    process.keeping = thread.team_keeping = layout.Keeping(layout.MAX_STEPS, 0, layout.MAX_STEPS)
    thread.window_grid.count, thread.moment_grid.count = layout.WINDOW_COUNT, layout.MOMENT_COUNT
    thread.moments[:] = rng.integers(1, 6, layout.MOMENT_COUNT).tolist()

    library = Path(subprocess.check_output([program("g++"), "-print-file-name=libstdc++.so.6"], text=True).strip())
    (host.folder / "maps").write_text(f"0-{library.stat().st_size:x} r-xp 00000000 00:00 1 {library}\n")
    starts = sorted({low for low, _ in sized_functions(library, "-D").values()})
    process.call_names[0].value = b"MPI_Send"
    for slot, address in enumerate(rng.choice(starts, 256, replace=False).tolist()):
        thread.sites[slot] = layout.Site(address, int(rng.integers(1, 10**9)), int(rng.integers(10**12)), 0)
    for _ in range(5):
        thread.samples[:] = rng.choice(starts, layout.SAMPLE_SLOTS).tolist()
        thread.samples_written += layout.SAMPLE_SLOTS
        host.watched.look(has_successor=False)

    recorded = host.read()
    (snapshot,) = (host.out / "hosts").iterdir()
    assert snapshot.stat().st_size <= 64 * 1024
    assert (recorded.functions["samples"].sum(), recorded.functions.height > 100) == (5 * layout.SAMPLE_SLOTS, True)
    (channel,) = hpcsift.power.read(host.out).channels
    assert channel.energy(0, len(watts)) == pytest.approx(watts.sum())


def test_power_that_misses_a_part_of_the_job_is_not_given(tmp_path, monkeypatch):
    host = Host(tmp_path)
    host.draw_power(monkeypatch, [100] * 10)
    host.process.end_ns = host.thread.since_ns = BEGIN_NS + 20 * SECOND
    recorded = host.read()
    assert (recorded.power_folder, "a part of the job" in recorded.not_measured["energy"]) == (None, True)


def test_waits_for_a_core_after_waking_go_to_the_states_by_their_switches(tmp_path):
    """The kernel counts 5 s of waiting, of which 1 s was plain pre-emption. The other 4 s divide 3 to 1."""
    host = Host(tmp_path)
    host.process.end_ns = host.thread.since_ns = BEGIN_NS + 30 * SECOND
    totals = host.thread.totals
    for state, switches in ((layout.SERIAL, 300), (layout.WAITING, 100)):
        totals.wall_ns[state], totals.slept_ns[state], totals.switches[state] = 15 * SECOND, 10 * SECOND, switches
    totals.preempted_ns[layout.SERIAL] = 1 * SECOND
    host.thread.ended_queue_ns = 5 * SECOND
    split = host.read().threads.select("serial_s", "queue_s", "blocked_s", "waiting_queue_s").row(0)
    assert split == pytest.approx((4, 4, 7, 1))


def test_an_open_stretch_is_split_as_the_kernel_saw_it(tmp_path):
    """The thread has been computing for 8 s at exit, and had the CPU for 2 s and waited for it for 1 s."""
    host = Host(tmp_path)
    host.process.end_ns = BEGIN_NS + 8 * SECOND
    host.thread.state = layout.SERIAL
    host.thread.at_start = host.thread.settled = rows.Sighting(BEGIN_NS, 5 * SECOND, 3 * SECOND)
    host.thread.at_exit = rows.Sighting(host.process.end_ns, 7 * SECOND, 4 * SECOND)
    recorded = host.read()
    assert recorded.ranks.select("serial_s", "queue_s", "blocked_s").row(0) == pytest.approx((2, 1, 5))
    assert recorded.windows.seconds.sum(axis=(0, 1)) == pytest.approx([2, 1, 5, 0, 0, 0], rel=1e-5)
    assert set(recorded.moments.states[0, 1:]) == {layout.SERIAL}


def test_a_rank_that_only_polls_is_in_its_test(tmp_path):
    host = Host(tmp_path)
    host.process.call_names[3].value = b"MPI_Test"
    host.thread.state = layout.SERIAL
    host.thread.since_ns = BEGIN_NS + 9 * SECOND
    host.thread.polling_since_ns, host.thread.polling_call = BEGIN_NS + 2 * SECOND, 3
    assert host.read().ranks.select("in_call", "in_call_s").row(0) == ("MPI_Test", pytest.approx(7))


def test_the_reader_knows_which_steps_the_library_keeps(ranks, tmp_path):
    run(recording(tmp_path, ranks, "chatty", "3"))
    steps = job.read(tmp_path).steps
    every_step = np.arange(3001, dtype=np.uint64)
    assert (steps.total, steps.numbers.tolist()) == (3001, every_step[is_kept(every_step, 3)].tolist())


def test_the_cut_of_a_long_stretch_is_not_taken_for_the_end_of_a_call(tmp_path):
    host = Host(tmp_path)
    (thread,) = host.watched.threads
    host.thread.state = hpcsift.recording.job.contents.State.SERIAL
    host.thread.since_ns += SECOND
    thread.sight(PID, host.watched.now_ns)
    assert thread.left_call_ns == BEGIN_NS
    host.thread.since_ns += SECOND
    host.thread.totals.wall_ns[layout.IN_MPI] += SECOND // 2
    thread.sight(PID, host.watched.now_ns)
    assert thread.left_call_ns == BEGIN_NS + 2 * SECOND
