"""What `Comm` does beyond MPI's semantics: its options, its refusals, its memory and its end."""

import ast
import json
import subprocess
import sys

import pytest

from hpcsift.compress import CODECS
from hpcsift.compress.criteria import heuristics
from hpcsift.compress.criteria.message_grid import TYPES
from hpcsift.compress.runtime.choosing.links import Link
from hpcsift.compress.runtime.choosing.policies import options
from tests.rigs import link
from tests.rigs.mpi import mpiexec

START = """
import json, sys, time
import numpy as np
from mpi4py import MPI
import hpcsift
from hpcsift.compress import Comm
from hpcsift.compress import Request
from tests.compress.runtime.programs import noise, ramp, room
world = MPI.COMM_WORLD
rank = world.rank

def pass_on(comm, data, times=1, tag=0):
    for _ in range(times):
        if rank == 0:
            comm.Send(data, 1, tag)
        else:
            comm.Recv(out := np.empty_like(data), 0, tag)
            assert out.tobytes() == data.tobytes()
        world.Barrier()
    return comm.stats()

def refusal(call):
    try:
        call()
    except hpcsift.Error as error:
        return str(error)

def tell(*values):
    if rank == 0:
        print(json.dumps(values))
"""
# A sender then waits for its receiver's answer, however busy this machine is.
PATIENT = """
from hpcsift.compress.runtime.transport import flight
flight._PATIENCE_UNMATCHED_S = flight._PATIENCE_MATCHED_S = 60
"""


def told(script, rate=None):
    arguments = ["-m", "mpi4py", "-c", START + script]
    if rate:
        link.require()
    done = link.mpiexec(rate, 2, *arguments) if rate else mpiexec(2, *arguments)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return json.loads(done.stdout)


@pytest.fixture
def table(tmp_path):
    """It takes zstd under load, and without load rle for a message that is half zeros."""
    levels = heuristics.Level(0.0, 1e12), heuristics.Level(1.0, 1e9)
    entries = [
        heuristics.Entry(level.load, kind, 100_000, share, "zstd" if level.load else "rle" if share == 0.5 else "raw")
        for level in levels
        for kind in TYPES
        for share in (0.0, 0.5, 1.0)
    ]
    heuristics.write(path := tmp_path / "heuristics.json", heuristics.Heuristics(1e12, levels, tuple(entries)))
    return str(path)


def test_naming_the_classes_neither_starts_mpi_nor_needs_it():
    script = """
import sys
sys.modules["mpi4py"] = None
import hpcsift
from hpcsift.compress import Comm
from hpcsift.compress import Request
try:
    Comm(None)
except hpcsift.Error as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert "Comm needs the extra mpi" in done.stdout, done.stderr


def test_every_codec_delivers_and_only_fpc_loads_a_heavy_library(table):
    script = f"""
import threading
def heavy():
    return [name for name in ("numba", "polars", "scipy", "matplotlib") if name in sys.modules]
data = np.arange(40_000) // 50 / 4
pass_on(Comm(world), data, 3), pass_on(Comm(world, link="1Gb/s"), data, 5)
pass_on(Comm(world, heuristics={table!r}), data, 3)
used = [pass_on(Comm(world, codec=codec), data) for codec in hpcsift.compress.CODECS if codec != "fpc"]
tell(used, world.allreduce(heavy()), threading.active_count(), pass_on(Comm(world, codec="raw"), 0 * data))
"""
    used, heavy, threads, raw = told(script)
    assert [stats["codecs"] for stats in used] == [{codec: 1} for codec in CODECS if codec != "fpc"]
    assert all(stats["sent_bytes"] < stats["bytes"] == 320_000 for stats in used)
    assert (heavy, threads, raw["codecs"], raw["ratio"]) == ([], 1, {"raw": 1}, 1)
    done = mpiexec(2, "-c", START + 'tell(pass_on(Comm(world, codec="fpc"), np.arange(40_000) / 4))')
    assert json.loads(done.stdout)[0]["codecs"] == {"fpc": 1}


def test_a_stated_link_decides_and_zeros_take_a_short_cut():
    script = """
slow, fast, small = (Comm(world, link=link) for link in ("100Mb/s", "100Gb/s", "100Mb/s"))
tell(
    pass_on(slow, ramp(400_000, 1), 6),
    pass_on(fast, ramp(400_000, 1), 6),
    pass_on(small, ramp(4095, 1), 6),
    pass_on(Comm(world, link="1Gb/s"), np.zeros(10**6)),
    pass_on(Comm(world, link="1Gb/s"), noise(400_000, 1), 16),
)
"""
    slow, fast, small, zeros, random = told(script)
    assert (slow["messages"], slow["bytes"], slow["link_bit_per_s"]) == (6, 2_400_000, {"1": 1e8})
    assert set(slow["codecs"]) == {"lz4", "zstd", "shuffle-lz4", "shuffle-zstd"}
    assert fast["codecs"] == small["codecs"] == {"raw": 6}
    assert (zeros["codecs"], zeros["sent_bytes"]) == ({"zeros": 1}, 32)
    assert random["codecs"]["raw"] == 12


def test_the_table_is_looked_up_by_zeros_and_by_the_load_that_transfers_show(table):
    script = f"""
half = ramp(400_000, 1, "i4") * (np.arange(100_000, dtype="i4") // 500 % 2)
idle = lambda data: pass_on(Comm(world, heuristics={table!r}, link="1000Gb/s"), data)["codecs"]
tell(idle(half), idle(ramp(400_000, 1, "i4")), pass_on(Comm(world, heuristics={table!r}), half, 12)["codecs"])
"""
    half, none, loaded = told(script, "200Mb/s")
    assert (half, none) == ({"rle": 1}, {"raw": 1})
    assert loaded["zstd"] >= 4


def test_it_finds_a_slow_link_and_the_counters_agree_with_its_stats():
    """The first is one message, so it must learn while that is under way."""
    script = """
from tests.rigs.link import carried_bytes
found = []
for exchange in (
    lambda comm, data: comm.Bcast(np.tile(data, 20)),
    lambda comm, data: pass_on(comm, data, 12),
    lambda comm, data: [comm.Sendrecv(data, 1 - rank, 0, room(len(data))) for _ in range(12)],
    lambda comm, data: [
        Request.Waitall([comm.Irecv(room(len(data))), comm.Isend(data, 1 - rank)]) for _ in range(12)
    ],
):
    comm, before = Comm(world), carried_bytes()
    world.Barrier()
    exchange(comm, ramp(500_000, 1))
    world.Barrier()
    found.append((comm.stats(), world.allreduce(comm.stats()["sent_bytes"]), carried_bytes() - before))
tell(*found)
"""
    for stats, sent, carried in told(PATIENT + script, "100Mb/s"):
        assert stats["link_bit_per_s"]["1"] < 1e9
        assert stats["ratio"] > 1.5
        assert sent <= carried < 1.2 * sent + 100_000


def test_bad_options_and_what_would_see_compressed_bytes_are_refused_by_name(tmp_path):
    script = f"""
comm = Comm(world)
options = [dict(codec="gzip"), dict(link="fast"), dict(link=0), dict(codec="lz4", heuristics="x")]
options.append(dict(heuristics={str(tmp_path / "absent.json")!r}) if rank else dict())
names = "Probe Iprobe Mprobe Improbe Recv_init Isendrecv Isendrecv_replace".split()
pending = comm.Irecv(room(9000))
tell(
    [refusal(lambda: Comm(world, **each)) for each in options] + [refusal(lambda: Comm("world"))],
    {{name: refusal(getattr(comm, name)) for name in names}} | {{"Free": refusal(pending.Free)}},
)
pending.Cancel(), pending.Wait()
try:
    MPI.Request.Waitall([comm.Isend(ramp(9000, 1), MPI.PROC_NULL)])
    sys.exit("mpi4py's Waitall took our request")
except TypeError:
    pass
"""
    options, calls = told(script)
    expected = ["Choose from: rle", "link cannot be 'fast'", "link cannot be 0", "Give one", "on rank 1: ", "not str"]
    assert [part in message for part, message in zip(expected, options, strict=True)] == [True] * 6, options
    assert "absent.json" in options[4]
    assert [name for name, message in calls.items() if name not in message] == []


def test_every_call_of_mpi4py_that_matches_a_message_is_overridden():
    """A call that a new mpi4py adds then shows here. Those that match a message take a source and a tag."""
    script = """
import inspect
def matches(method):
    names = set(inspect.signature(method).parameters)
    return "source" in names and bool({"tag", "recvtag"} & names)
def methods(owner):
    return [name for name in dir(owner) if not name.startswith("_") and callable(getattr(owner, name))]
comm = Comm(world)
classes = [owner for owner in vars(MPI).values() if inspect.isclass(owner) and owner.__module__ == MPI.__name__]
found = [(owner, name) for owner in classes for name in methods(owner) if hasattr(getattr(owner, name), "__code__")]
ours, others = set(), set()
for owner, name in found:
    method = getattr(type(comm), name, None) if issubclass(owner, MPI.Comm) else None
    method = method or getattr(owner, name)
    if method.__module__.startswith("hpcsift"):
        ours.add(name)
    elif matches(method):
        others.add(name)
tell(sorted(ours), sorted(others), sorted(set(methods(MPI.Request)) - set(methods(Request))))
"""
    ours, others, missing_in_request = told(script)
    assert {"Recv", "recv", "Probe", "improbe"} < set(ours)
    assert others == ["Precv_init"]  # it matches only Psend_init, which does not compress
    assert set(missing_in_request) <= {"f2py", "py2f", "fromhandle", "fromint", "toint"}


def test_irecv_refuses_a_compressed_message_however_it_is_completed():
    """The envelope of 11,912 bytes starts like a pickle of True. The longer message leaves pieces behind."""
    script = """
comm = Comm(world, codec="lz4")
ways = [lambda request, name=name: getattr(request, name)() for name in "Wait Test Get_status wait test".split()]
for owner in (MPI.Request, Request):
    for verb in ("Wait", "Test", "Get_status_"):
        for name in (verb + "all", verb + "any", verb + "some"):
            for spelt in (name, name.lower()):
                ways.append(lambda request, owner=owner, name=spelt: getattr(owner, name)([request]))
refusals = []
for index, way in enumerate(ways):
    for buffer in (None, room(300_000)):
        if rank:
            comm.Send(ramp(300_000 if index == 0 else 11_912, 1), 0)
            continue
        request = comm.irecv(buffer, 1)
        while not MPI.Request.Get_status(request):
            time.sleep(0)
        refusals.append(refusal(lambda: way(request)))
        refusal(request.Wait)
tell(refusals, comm.sendrecv(rank, 1 - rank))
"""
    refusals, afterwards = told(script)
    assert len(refusals) == 2 * (5 + 2 * 18)
    assert set(refusals) == {
        "irecv matched a message that Send or Isend had compressed. Receive it with Irecv, Recv or recv."
    }
    assert afterwards == 1


def test_it_is_a_communicator_for_other_libraries_and_for_its_other_wrappers(tmp_path):
    script = f"""
comm = Comm(world, codec="lz4")
file = MPI.File.Open(comm, {str(tmp_path / "out")!r}, MPI.MODE_CREATE | MPI.MODE_WRONLY)
file.Write_at_all(rank, b"%d" % rank), file.Close()
stats = pass_on([comm, Comm(world)][rank], ramp(400_000, 1))
if rank:
    comm.plain.Probe(0), comm.plain.Recv(room(9000))
else:
    comm.plain.Send(ramp(9000, 1), 1)
for _ in range(1100):  # MPICH has 2,048 communicators, and ours take two each
    comm.Dup().Free()
tell(isinstance(comm, Comm), isinstance(comm, MPI.Intracomm), comm == world, stats["codecs"], comm.stats()["messages"])
"""
    assert told(script) == [True, True, True, {"lz4": 1}, 1]
    assert (tmp_path / "out").read_text() == "01"


def test_memory_stays_bounded_over_many_streams_and_messages():
    script = """
import gc, tracemalloc
from hpcsift.compress.runtime.choosing import learning
from hpcsift.compress.runtime.transport import polling
learning.MOST_STREAMS = 16  # so that the table is full by half time
comms, sizes = [Comm(world), Comm(world, link="100Mb/s")], []
tracemalloc.start()
for tag in range(4000):
    for comm in comms:
        data = ramp(300_000 if tag % 50 == 0 else 8192, tag)
        Request.Waitall([comm.Irecv(np.empty_like(data), 1 - rank, tag), comm.Isend(data, 1 - rank, tag)])
    if tag % 2000 == 1999:
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
tell(sizes, comm.stats(), len(polling.flights) + len(polling.receives))
"""
    (halfway, end), stats, under_way = told(script)
    assert end - halfway < 50_000  # 25 bytes for each tag
    assert (stats["pending_bytes"], stats["ratio"] > 2, under_way < 5) == (0, True, True)


def test_above_the_cap_on_private_copies_messages_go_raw():
    script = """
comm, data = Comm(world, codec="lz4"), noise(8 * 2**20, 1) * (np.arange(8 * 2**20) % 2**16 > 2**14)
pending = [] if rank else [comm.Isend(data, 1) for _ in range(20)]
stats = comm.stats()
world.Barrier()
for _ in range(20 * rank):
    comm.Recv(out := np.empty_like(data))
    assert np.array_equal(out, data)
Request.Waitall(pending), world.Barrier()
tell(stats, comm.stats())
"""
    full, after = told(script)
    assert 64 * 2**20 < full["pending_bytes"] < 72 * 2**20
    assert (full["codecs"], after["pending_bytes"]) == ({"lz4": 11, "raw": 9}, 0)


def test_a_send_to_a_waiting_receiver_leaves_nothing_for_later_calls(tmp_path):
    """Else the receiver would stand still for as long as the sender computes."""
    script = f"""
from pathlib import Path
comm, flag = Comm(world, codec="lz4"), Path({str(tmp_path / "arrived")!r})
data = noise(8 * 2**20, 1) * (np.arange(8 * 2**20) % 2**16 > 2**14)
if rank:
    comm.Recv(np.empty_like(data))
    flag.touch()
else:
    comm.Send(data, 1)
    deadline = time.monotonic() + 30
    while not flag.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
tell(flag.exists())
"""
    assert told(PATIENT + script, "1Gb/s") == [True]


@pytest.mark.parametrize("end", ["", "MPI.Finalize()", "comm.Free()"])
def test_a_sender_that_ends_early_still_delivers(end):
    script = f"""
comm, data = Comm(world.Dup(), codec="lz4"), noise(2**22, 1) * (np.arange(2**22) % 2**16 > 2**14)
request = comm.Send(data, 0) if rank else comm.Irecv(out := np.empty_like(data))
world.Barrier()
if rank == 0:
    time.sleep(0.8)
    tell(request.Wait(), np.array_equal(out, data))
{end}
"""
    assert told(script) == [True, True]


def test_a_receive_that_is_never_waited_for_does_not_keep_its_sender_from_ending():
    script = """
comm, data = Comm(world, codec="lz4"), noise(2**22, 1) * (np.arange(2**22) % 2**16 > 2**14)
request = comm.Send(data, 0) if rank else comm.Irecv(np.empty_like(data))
world.Barrier()
"""
    assert mpiexec(2, "-c", START + script, timeout=60).returncode == 0


def test_a_rank_that_fails_with_chunks_pending_ends_the_job(tmp_path):
    script = """
comm, data = Comm(world, codec="lz4"), noise(2**22, 1) * (np.arange(2**22) % 2**16 > 2**14)
request = comm.Send(data, 0) if rank else comm.Irecv(np.empty_like(data))
if rank:
    sys.stderr = open(sys.argv[1], "w")
    raise RuntimeError("the program's own")
world.Barrier()
"""
    # mpi4py aborts the job, and the launcher may then drop the rank's last output.
    errors = tmp_path / "errors.txt"
    done = mpiexec(2, "-m", "mpi4py", "-c", START + script, errors, timeout=60)
    assert done.returncode != 0
    assert "the program's own" in errors.read_text()
    assert "TIMED OUT" not in done.stdout + done.stderr


def test_the_example_gives_the_same_field_from_fewer_bytes():
    link.require()
    plain = mpiexec(3, "examples/compressed_mesh.py", "--plain")
    example = "import runpy; runpy.run_path('examples/compressed_mesh.py')"
    ours = link.mpiexec("100Mb/s", 2, "-c", PATIENT + example)
    assert (plain.returncode, ours.returncode) == (0, 0), plain.stderr + ours.stderr
    result, stats = ours.stdout.splitlines()
    assert result.split(" s, ")[1] == plain.stdout.strip().split(" s, ")[1]
    assert ast.literal_eval(stats)["ratio"] > 2


def test_a_table_does_not_compress_for_a_peer_far_faster_than_its_link(table):
    policy = options(None, table, None).new_policy()
    assert [Link(policy.ceiling(2**20), speed).fast for speed in (1e12, 1e13)] == [False, True]
