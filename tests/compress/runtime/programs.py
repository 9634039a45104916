"""MPI programs that yield all they can see. Each runs on a plain communicator and on ours, and must see the same.

A program takes the communicator and the class whose `Waitall` it calls. The number of ranks is even.
"""

import ctypes
import pickle
import threading
import time
import zlib

import numpy as np
from mpi4py import MPI
from mpi4py.MPI import Message  # before any Comm is made, as a program would
from mpi4py.util.dtlib import from_numpy_dtype

CHUNK = 128 * 1024
PROGRAMS = {}


def program(function):
    PROGRAMS[function.__name__] = function
    return function


def ramp(nbytes, seed, dtype="u1"):
    """Every codec shrinks it, and no two seeds or chunks are alike."""
    return (np.arange(-(-nbytes // 4), dtype="u4") // 9 + 7919 * seed).view("u1")[:nbytes].view(dtype)


def noise(nbytes, seed):
    return np.random.default_rng(seed).integers(0, 256, nbytes, "u1")


def room(nbytes, dtype="u1"):
    return np.full(nbytes, 0xA5, "u1").view(dtype)


def seen(array, status=None):
    bits = zlib.crc32(np.asarray(array).tobytes("A"))
    return bits if status is None else (bits, status.source, status.tag, status.count, status.cancelled)


def described(status):
    """After a probe, MPICH leaves `cancelled` undefined."""
    return status.source, status.tag, status.count


def failure(call):
    try:
        call()
    except MPI.Exception as error:
        return error.error_class
    except (TypeError, ValueError, BufferError, KeyError) as error:
        return type(error).__name__
    return "no failure"


def one_way(comm, sendbuf, recvbuf, out, tag=0):
    """From each even rank to the next."""
    if comm.rank % 2 == 0:
        return comm.Send(sendbuf, comm.rank + 1, tag)
    comm.Recv(recvbuf, comm.rank - 1, tag, status := MPI.Status())
    return seen(out, status)


@program
def sizes_around_every_threshold(comm, _):
    edges = [0, 32, 4096, CHUNK, CHUNK + 32, 2 * CHUNK, 4 * CHUNK, 16 * CHUNK]
    for size in sorted({max(edge + step, 0) for edge in edges for step in (-1, 0, 1)}):
        for spare in (0, 77):
            yield one_way(comm, ramp(size, size % 999), out := room(size + spare), out)


@program
def contents_that_do_not_shrink_or_vanish(comm, _):
    for size in (5000, CHUNK, 3 * CHUNK + 8, 707_658):
        zeros, patchy, almost = np.zeros(size, "u1"), noise(size, 1), np.zeros(size, "u1")
        patchy[size // 4 : size * 3 // 4] = 0
        almost[size // 2 + 1] = 1
        for data in (zeros, noise(size, 0), patchy, almost, ramp(size, 1)):
            yield one_way(comm, data, out := room(size + 5), out)


@program
def mixed_dtypes_on_one_tag(comm, _):
    odd = np.tile(np.array([0x8000000000000000, 0x7FF8000000000123, 0xFFF0000000000001, 1], "u8"), 9000).view("f8")
    arrays = [ramp(size, 3, dtype) for size in (8192, 300_000 // 32 * 32) for dtype in "bhiqfdFDg"]
    for data in [*arrays, odd, np.asfortranarray(ramp(240_000, 4, "f4").reshape(200, 300)), np.ones(9999, bool)]:
        out, status = np.empty_like(data), MPI.Status()
        if comm.rank % 2 == 0:
            comm.Send(data, comm.rank + 1)
        else:
            comm.Recv(out, status=status)
            yield out.tobytes("A") == data.tobytes("A"), status.Get_count(MPI.Datatype.fromcode(data.dtype.char))


@program
def ways_to_name_a_buffer(comm, _):
    for count in (2, 3000, 40_000):
        data = ramp(8 * count + 80, count, "f8")
        forms = [
            lambda a: [a, MPI.DOUBLE],
            lambda a: (a, "d"),
            lambda a, n=count: [a, n],
            lambda a, n=count: [a, n, MPI.DOUBLE],
            lambda a, n=count: [a, (n, 3), MPI.DOUBLE],
            lambda a, n=count: [a, (n, 3)],
            lambda a: [a, (None, 3), MPI.DOUBLE],
            lambda a, n=count: [a, n, 5, MPI.DOUBLE],
            lambda a, n=count: [a, np.int64(8 * n + 3), MPI.BYTE],
            lambda a: memoryview(a),
            lambda a: (ctypes.c_double * len(a)).from_buffer(a),
            lambda a: [a.view("M8[s]"), MPI.INT64_T],
            lambda a: [a.view(">f8"), MPI.BYTE],
            lambda a: [a.view("i4,f4"), MPI.BYTE],
        ]
        for form in forms:
            yield one_way(comm, form(data), form(out := room(data.nbytes, "f8")), out)
        yield one_way(comm, data.tobytes(), out := bytearray(data.nbytes), out)
    yield one_way(comm, [None, MPI.BYTE], [None, 0, MPI.INT], b"")


@program
def buffers_of_other_libraries(comm, _):
    class Tensor:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    class OnDevice:
        """The memory is the host's, but nothing says so."""

        def __init__(self, array):
            self.array, self.__cuda_array_interface__ = array, array.__array_interface__

    data = ramp(400_000, 1, "f4")
    for sent in (np.asarray, Tensor, OnDevice):
        for received in (Tensor, OnDevice):
            yield one_way(comm, sent(data), received(out := room(400_008, "f4")), out)


@program
def derived_types_on_either_side(comm, _):
    for rows in (3, 2000, 30_000):
        column = MPI.DOUBLE.Create_vector(rows, 1, 3).Commit()
        matrix, line = ramp(24 * rows, 1, "f8"), ramp(8 * rows, 2, "f8")
        yield one_way(comm, [matrix, 1, column], out := room(8 * rows, "f8"), out)
        yield one_way(comm, line, [out := room(24 * rows, "f8"), 1, column], out)
        yield one_way(comm, line[:-1], [(out := room(24 * rows, "f8"))[1:2], 1, column], out)
        out = room(8 * rows, "f8")
        placed = MPI.DOUBLE.Create_hindexed([rows], [MPI.Get_address(out)]).Commit()
        yield one_way(comm, line, [MPI.BOTTOM, 1, placed], out)
        request = comm.Irecv([out := room(24 * rows, "f8"), 1, column], comm.rank ^ 1)
        column.Free()
        placed.Free()
        comm.Send(line, comm.rank ^ 1)
        request.Wait()
        yield seen(out)
    pairs, out = np.zeros((2, 9000), np.dtype("f8,i4", align=True))
    pairs["f1"] = 5
    one_way(comm, [pairs, MPI.DOUBLE_INT], [out, MPI.DOUBLE_INT], out)
    yield seen(out["f1"])
    records, out = np.zeros((2, 30_000), np.dtype("f8,i4,i1", align=True))
    records["f1"], record = np.arange(30_000) + comm.rank, from_numpy_dtype(records.dtype).Commit()
    comm.Sendrecv([records, record], comm.rank ^ 1, 0, [out, record])
    yield seen(out["f1"])
    comm.Sendrecv_replace([out, record], comm.rank ^ 1)
    comm.Bcast([records, record], 1)
    yield seen(out["f1"]), seen(records["f1"])


@program
def order_between_a_pair_with_wildcards(comm, _):
    sizes = [300_000, 8, 9000, 0, 500_000, 100, CHUNK, 300_000]
    if comm.rank:
        for index, size in enumerate(sizes):
            comm.Send(ramp(size, 10 * comm.rank + index), 0, index % 3)
        return
    arrivals = []
    for _ in range(len(sizes) * (comm.size - 1)):
        comm.Recv(out := room(500_000), MPI.ANY_SOURCE, MPI.ANY_TAG, status := MPI.Status())
        arrivals.append(seen(out, status))
    yield from sorted(arrivals, key=lambda arrival: arrival[1])


@program
def tags_taken_in_reverse(comm, requests):
    messages = [ramp(size, tag) for tag, size in enumerate([300_000, 20_000, 300_000, 16])]
    sends = [comm.Isend(data, comm.rank ^ 1, tag) for tag, data in enumerate(messages)]
    for tag in reversed(range(len(messages))):
        comm.Recv(out := room(300_000), comm.rank ^ 1, tag, status := MPI.Status())
        yield seen(out, status)
    requests.Waitall(sends)


def _finishers(requests):
    """Each takes the list of requests, and gives their statuses by index."""

    def backwards(pending):
        return {at: pending[at].Wait(status := MPI.Status()) and status for at in reversed(range(len(pending)))}

    def each_tested(pending):
        found = {}
        while len(found) < len(pending):
            for at, request in enumerate(pending):
                if at not in found and request.Test(status := MPI.Status()):
                    found[at] = status
            time.sleep(0)
        return found

    def peeked(pending):
        while not all(request.Get_status() for request in pending):
            time.sleep(0)
        assert all(pending)
        return backwards(pending)

    def all_at_once(call):
        def finish(pending):
            statuses = []
            while not call(pending, statuses):
                assert all(pending)
                time.sleep(0)
            return dict(enumerate(statuses))

        return finish

    def one_by_one(call):
        def finish(pending):
            found = {}
            while (result := call(pending, status := MPI.Status())) != (MPI.UNDEFINED, True):
                if result[1]:
                    assert found.setdefault(result[0], status) is status
                time.sleep(0)
            return found

        return finish

    def some(call):
        def finish(pending):
            found = {}
            while (indices := call(pending, statuses := [])) is not None:
                found.update(zip(indices, statuses, strict=False))
                time.sleep(0)
            return found

        return finish

    return [
        backwards,
        each_tested,
        peeked,
        *map(all_at_once, (requests.Waitall, requests.Testall)),
        *map(one_by_one, (requests.Testany, lambda *arguments: (requests.Waitany(*arguments), True))),
        *map(some, (requests.Waitsome, requests.Testsome)),
    ]


@program
def many_requests_finished_in_every_way(comm, requests):
    sizes = [200_000, 4, 30_000, 0, 270_000, 900] * 4
    left, right = (comm.rank - 1) % comm.size, (comm.rank + 1) % comm.size
    for finish in _finishers(requests):
        outs = [room(size + 3) for size in sizes]
        pending = [comm.Irecv(out, left) for out in outs]
        pending += [comm.Isend(ramp(size, comm.rank + at), right, at % 2) for at, size in enumerate(sizes)]
        statuses = finish(pending)
        yield [seen(out, statuses[at]) for at, out in enumerate(outs)], sorted(statuses), any(pending)


@program
def requests_of_mpi4py_among_ours(comm, requests):
    total, out, other = np.ones(1), room(300_000), comm.rank ^ 1
    idle = comm.Send_init(total, other, 9)
    pending = [comm.Iallreduce(MPI.IN_PLACE, total), comm.Irecv(out, other), MPI.REQUEST_NULL, idle]
    pending.append(comm.Isend(ramp(300_000, comm.rank), other))
    yield sorted(iter(lambda: requests.Waitany(pending), MPI.UNDEFINED)), total[0], seen(out)
    idle.Free()
    pending = [comm.irecv(source=other, tag=1), comm.isend({"rank": comm.rank}, other, 1)]
    pending += [comm.Irecv(out, other, 2), comm.Issend(ramp(300_000, 5), other, 2)]
    yield requests.waitall(pending), seen(out)
    comm.send(comm.rank, other)
    yield requests.waitany([comm.irecv(source=other)])


def until(attempt):
    """The first answer that is not None or False."""
    while (answer := attempt()) is None or answer is False:
        time.sleep(0)
    return answer


def _object_finishers(requests):
    """Each takes the list of requests, and gives the object and the status of each by its index."""

    def all_tested(pending):
        statuses = []
        complete, objects = requests.testall(pending, statuses)
        while not complete:
            assert objects is None
            time.sleep(0)
            complete, objects = requests.testall(requests=pending, statuses=statuses)
        return dict(enumerate(zip(objects, statuses, strict=True)))

    def any_awaited(pending):
        found = {}
        while any(pending):
            index, received = requests.waitany(pending, status := MPI.Status())
            found[index] = received, status
        return found

    def any_tested(pending):
        found = {}
        while any(pending):
            index, complete, received = requests.testany(pending, status := MPI.Status())
            if complete:
                found[index] = received, status
            time.sleep(0)
        return found

    def some(call):
        def finish(pending):
            found = {}
            while any(pending):
                indices, objects = call(pending, statuses := [])
                for place, index in enumerate(indices):
                    found[index] = objects[place], statuses[place]
                time.sleep(0)
            return found

        return finish

    return [all_tested, any_awaited, any_tested, some(requests.waitsome), some(requests.testsome)]


@program
def requests_finished_in_lower_case(comm, requests):
    other = comm.rank ^ 1
    for finish in _object_finishers(requests):
        outs = [room(300_000), room(8)]
        pending = [comm.Irecv(outs[0], other, 0), comm.Irecv(outs[1], other, 1), comm.irecv(source=other, tag=2)]
        pending += [comm.Isend(ramp(300_000, comm.rank), other, 0), comm.Isend(ramp(8, comm.rank), other, 1)]
        pending.append(comm.isend({"rank": comm.rank}, other, 2))
        found = finish(pending)
        yield [found[index][0] for index in range(len(pending))], found[2][1].tag
        yield [seen(out, found[index][1]) for index, out in enumerate(outs)]
        yield requests.testall(pending), requests.testany(pending), requests.waitany(pending)
        yield requests.testsome(pending), requests.waitsome(pending)


@program
def requests_looked_at_together(comm, requests):
    other = comm.rank ^ 1
    for spell in (str, str.lower):
        look_at_all, look_at_any, look_at_some = (
            getattr(requests, spell(f"Get_status_{form}")) for form in ("all", "any", "some")
        )
        outs = [room(8), room(300_000)]
        pending = [comm.Irecv(out, other, tag) for tag, out in enumerate(outs)]
        yield look_at_all(pending), look_at_any(pending), look_at_some(pending)
        comm.Barrier()
        comm.Send(ramp(300_000, 1), other, 1)
        until(pending[1].Get_status)
        yield look_at_all(pending), look_at_any(pending, status := MPI.Status()), seen(outs[1], status)
        comm.Barrier()
        comm.Send(ramp(8, 1), other, 0)
        until(pending[0].Get_status)
        yield look_at_all(pending, statuses := []), list(map(seen, outs, statuses)), sorted(look_at_some(pending))
        yield all(pending), requests.Waitall(pending)


@program
def probes_that_reserve_a_message(comm, _):
    other = comm.rank ^ 1
    probes = [
        lambda status: comm.mprobe(other, status=status),
        lambda status: comm.improbe(other, 5, status),
        lambda status: Message.Probe(comm, other, 5, status),
        lambda status: Message.Iprobe(comm, other, status=status),
        lambda status: Message.probe(comm=comm, source=other, status=status),
        lambda status: Message.iprobe(comm, other, status=status),
    ]
    for probe in probes:
        for data in (ramp(40_000, 1), ramp(300_001, 2), np.zeros(9000, "u1"), noise(64, 3), noise(65, 4)):
            sent = comm.Isend(data, other, 5)
            probed, received, out = MPI.Status(), MPI.Status(), room(len(data) + 8)
            message = until(lambda probe=probe, status=probed: probe(status))
            yield described(probed), bool(message), message != MPI.MESSAGE_NULL, isinstance(message, Message)
            if len(data) == 40_000:
                message.Irecv(out).Wait(received)
            else:
                message.Recv(out, received)
            yield seen(out, received), bool(message), message == MPI.MESSAGE_NULL, sent.Wait()
    yield comm.mprobe(MPI.PROC_NULL) == MPI.MESSAGE_NO_PROC, comm.recv(source=MPI.PROC_NULL)


@program
def probes_that_leave_a_message_to_any_receive(comm, _):
    other = comm.rank ^ 1
    strided = MPI.BYTE.Create_vector(300_000, 1, 2).Commit()
    receives = [
        lambda out, status: comm.Recv(out, status=status),
        lambda out, status: comm.Recv([out, 1, strided], other, 5, status),
        lambda out, status: comm.Irecv(out, other).Wait(status),
        lambda out, status: comm.Sendrecv(None, MPI.PROC_NULL, 0, out, other, 5, status),
        lambda out, status: comm.mprobe().Recv(out, status),
    ]
    for receive in receives:
        for data in (ramp(40_000, 1), ramp(300_000, 2), noise(64, 3)):
            sent = comm.Isend(data, other, 5)
            yield comm.probe(other, status=(status := MPI.Status())), described(status)
            yield comm.iprobe(tag=5, status=(status := MPI.Status())), described(status), comm.iprobe(other, 6)
            comm.Bcast(shared := ramp(9000, comm.rank))
            receive(out := room(600_000), status := MPI.Status())
            yield seen(out, status), seen(shared), sent.Wait()


@program
def a_probe_for_a_later_tag_keeps_the_order(comm, requests):
    other = comm.rank ^ 1
    messages = [noise(7, 0), ramp(300_000, 1), ramp(40_000, 2), noise(9, 3)]
    sends = [comm.Isend(data, other, tag) for tag, data in enumerate(messages)]
    yield comm.probe(other, 2, status := MPI.Status()), described(status)
    comm.Bcast(shared := ramp(9000, comm.rank))  # our collectives use tag 0 too, on another communicator
    for data in messages:
        comm.Recv(out := room(len(data)), other, status=status)
        yield seen(out, status)
    yield seen(shared), requests.Waitall(sends)


@program
def pickled_objects_of_every_size_after_a_probe(comm, _):
    other = comm.rank ^ 1
    receives = [
        lambda status: comm.recv(source=other, status=status),
        lambda status: comm.irecv(source=other).wait(status),
        lambda status: MPI.Request.waitall([comm.irecv(bytearray(status.count), other)], [status])[0],
        lambda status: comm.mprobe(other).irecv().wait(status),
        lambda status: comm.sendrecv(None, MPI.PROC_NULL, source=other, status=status),
    ]
    for receive in receives:
        for length in range(40, 72):
            sent = comm.isend("x" * length, other, length)
            comm.probe(other, status=(status := MPI.Status()))
            yield status.count, receive(status), described(status), sent.wait()
    by_hand = pickle.dumps("text" * 9000)
    for receive in (receives[0], receives[-1], lambda status: comm.mprobe(other).recv(status)):
        sent = comm.Isend(by_hand, other)
        yield receive(status := MPI.Status()) == "text" * 9000, described(status), sent.Wait()


@program
def finished_and_empty_requests(comm, requests):
    pending = [comm.Irecv(room(300_000), comm.rank ^ 1), comm.Isend(ramp(300_000, 1), comm.rank ^ 1)]
    yield [request == MPI.REQUEST_NULL for request in pending], requests.Waitall(pending)
    for request in [*pending, requests()]:
        yield bool(request), request == MPI.REQUEST_NULL, request.Wait(status := MPI.Status()), seen(b"", status)
        yield request.Test(), request.Get_status(), request.wait(), request.test()
    for group in (pending, []):
        yield requests.Waitany(group), requests.Testany(group), requests.Testall(group), requests.Waitsome(group)


@program
def tests_that_come_too_early(comm, requests):
    first, second = comm.Irecv(room(300_000), comm.rank ^ 1, 1), comm.Irecv(out := room(300_000), comm.rank ^ 1, 2)
    yield first.Test(), first.Get_status(), requests.Testany([first]), requests.Testsome([first, second])
    comm.Barrier()
    comm.Send(ramp(300_000, 1), comm.rank ^ 1, 1)
    while not first.Get_status():
        time.sleep(0)
    yield requests.Testall([first, second]), bool(first), requests.Waitany([second, first])
    comm.Barrier()
    sent = comm.Isend(data := ramp(300_000, 2), comm.rank ^ 1, 2)
    sent.Free()
    second.Wait()
    comm.Barrier()
    yield seen(out) == seen(data)


@program
def a_cancelled_receive(comm, _):
    strided = MPI.BYTE.Create_vector(9000, 1, 2).Commit()
    for form in (lambda a: a, lambda a: a[:8], lambda a: [a, 1, strided]):
        request = comm.Irecv(form(out := room(300_000)), comm.rank ^ 1)
        request.Cancel()
        yield request.Wait(status := MPI.Status()), status.cancelled, seen(out)
    comm.Barrier()
    yield one_way(comm, ramp(300_000, 1), out, out)


@program
def both_sides_at_once(comm, requests):
    left, right = (comm.rank - 1) % comm.size, (comm.rank + 1) % comm.size
    for size in (16, 50_000, 600_000, 5_000_000):
        data, status = ramp(size, comm.rank), MPI.Status()
        comm.Sendrecv(data, right, 3, out := room(size + 1), left, 3, status)
        yield seen(out, status)
        request = comm.Irecv(out := room(size), left)
        comm.Send(data, right)
        yield request.Wait(status), seen(out, status)
        request = comm.Isend(data, right)
        comm.Recv(out := room(size), left)
        yield request.Wait(), seen(out)
        comm.Sendrecv_replace(data, right, 4, left, 4, status)
        yield seen(data, status)


@program
def a_send_before_a_barrier_and_its_wait_after(comm, _):
    """The barrier is the world's, so no call of ours can help. The sender's buffer is its own again at once."""
    for size in (20_000, 600_000, 9_000_000):
        for blocking in (True, False):
            if comm.rank % 2 == 0:
                data = ramp(size, 1).copy()
                comm.Send(data, comm.rank + 1) if blocking else comm.Isend(data, comm.rank + 1).Wait()
                data[:] = 0xFF
                MPI.COMM_WORLD.Barrier()
            else:
                request = comm.Irecv(out := room(size), comm.rank - 1)
                MPI.COMM_WORLD.Barrier()
                yield request.Wait(), seen(out)


@program
def many_sends_before_a_barrier_on_several_communicators(comm, requests):
    """The receives are all posted, so plain MPI has no message to keep. It could not keep hundreds."""
    comms = [comm, comm.Dup(), comm.Dup(), comm.Dup()] * 20
    outs = [room(3 * CHUNK) for _ in comms]
    pending = [each.Irecv(out) for each, out in zip(comms, outs, strict=True)] if comm.rank % 2 else []
    MPI.COMM_WORLD.Barrier()
    for seed, each in enumerate([] if comm.rank % 2 else comms):
        each.Send(ramp(3 * CHUNK, seed), comm.rank + 1)
    MPI.COMM_WORLD.Barrier()
    yield requests.Waitall(pending), list(map(seen, outs))


@program
def sends_whose_requests_are_dropped(comm, _):
    messages = [np.repeat(noise(size // 2, size), 2) * (np.arange(size) % 999 > 300) for size in (120_000, 400_000)]
    messages = [data.astype("u1") for data in messages] * 3
    for data in messages:
        comm.Isend(data, comm.rank ^ 1).Free()
        noise(len(data), 0).tobytes()  # it would land in memory that was let go too early
    comm.Barrier()
    for data in messages:
        comm.Recv(out := room(len(data)), comm.rank ^ 1)
        yield seen(out)
    comm.Barrier()


@program
def a_send_to_self_and_to_nobody(comm, _):
    for size in (0, 9000, 400_000):
        data, status = ramp(size, 1), MPI.Status()
        comm.Sendrecv(data, comm.rank, 0, out := room(size), comm.rank, 0, status)
        yield seen(out, status)
        request = comm.Irecv(out := room(size), comm.rank)
        comm.Send(data, comm.rank)
        yield request.Wait(), seen(out)
        for form in (lambda a: a, lambda a: [a, MPI.BYTE], lambda a: None):
            comm.Send(form(data), MPI.PROC_NULL)
            comm.Recv(form(out), MPI.PROC_NULL, status=status)
            yield seen(out, status), comm.Isend(form(data), MPI.PROC_NULL).Wait()
            yield comm.Irecv(form(out), MPI.PROC_NULL).Wait(status), status.count
            comm.Sendrecv(form(data), MPI.PROC_NULL, 0, form(out), MPI.PROC_NULL, 0, status)
            yield seen(out, status)


@program
def a_buffer_that_is_too_small(comm, requests):
    """Afterwards the communicator still works, and what is left in the buffer is a message like any other."""
    other = comm.rank ^ 1
    for data in (ramp(9000, 1), np.zeros(9000, "u1"), ramp(400_000, 2)):
        for capacity in (24, 40, len(data) - 1):
            out = room(len(data))
            for receive in (comm.Recv, lambda *arguments: comm.Irecv(*arguments).Wait()):
                if comm.rank % 2 == 0:
                    comm.Send(data, other)
                else:
                    yield failure(lambda r=receive, a=out[:capacity]: r(a, other))
            comm.Sendrecv(out[:100], other, 0, back := room(100), other)
            yield comm.sendrecv(seen(out[:100]), other, source=other) == seen(back)
    pending = [comm.Irecv(out := room(400_000), other), comm.Irecv(room(399_999), other)]
    sends = [comm.Isend(ramp(400_000, seed), other) for seed in (1, 2)]
    while not pending[0].Get_status():
        time.sleep(0)
    statuses = []
    yield failure(lambda: requests.Waitall(pending, statuses))
    yield [MPI.Get_error_class(status.error) for status in statuses], seen(out), requests.Waitall(sends)


@program
def arguments_that_mpi_refuses(comm, _):
    data, other = ramp(400_000, 1, "f8"), comm.rank ^ 1
    for buffer in (
        data[::2],
        data.view(">f8"),
        data.view("i4,f4"),
        "text",
        None,
        [data, -1, MPI.BYTE],
        [data, 1, 2, 3, 4],
    ):
        yield failure(lambda b=buffer: comm.Send(b, other)), failure(lambda b=buffer: comm.Irecv(b, other))
    yield failure(lambda: comm.Send(data, comm.size)), failure(lambda: comm.Isend(data, other, -7))
    yield failure(lambda: comm.Recv(data.tobytes(), other)), failure(lambda: comm.Recv(data, comm.size))
    yield failure(lambda: comm.Sendrecv(data, comm.size, 0, room(400_000), other))
    yield failure(lambda: comm.Bcast(data, comm.size))
    comm.Barrier()
    yield one_way(comm, data, out := room(400_000), out)


@program
def communicators_derived_from_one(comm, _):
    grid = comm.Create_cart([comm.size // 2, 2], [True, False])
    yield grid.Get_topo(), grid.coords, grid.Shift(1, 1), isinstance(grid, MPI.Cartcomm)
    ring = comm.Create_dist_graph_adjacent([(comm.rank - 1) % comm.size], [(comm.rank + 1) % comm.size])
    derived = [comm.Dup(), comm.Split(comm.rank // 2, -comm.rank), grid, grid.Sub([False, True]), grid.Dup(), ring]
    derived.append(comm.Create(comm.group))
    # All are under way at once with one tag, and the communicators are freed before the end.
    outs = [room(300_000) for _ in derived]
    pending = [each.Irecv(out) for each, out in zip(derived, outs, strict=True)]
    for at, each in reversed(list(enumerate(derived))):
        pending.append(each.Isend(ramp(300_000, 10 * comm.rank + at), each.rank ^ 1))
        yield each.rank, each.size, each.topology, hasattr(each, "stats") == hasattr(comm, "stats")
    for each in derived:
        each.Free()
    yield [request.Wait() for request in pending], list(map(seen, outs)), [each == MPI.COMM_NULL for each in derived]
    yield comm.Split(MPI.UNDEFINED) == MPI.COMM_NULL
    yield one_way(comm, ramp(9000, 1), out := room(9000), out)


@program
def what_passes_through(comm, _):
    total, out, other = np.full(9000, comm.rank), room(300_000), comm.rank ^ 1
    comm.Allreduce(MPI.IN_PLACE, total)
    yield seen(total), comm.allgather(comm.Get_rank()), comm.bcast("text" * 9000)[:5]
    request = comm.Irecv(out, other)
    comm.Ssend(ramp(300_000, comm.rank), other)
    yield request.Wait(), seen(out)
    yield one_way(comm, ramp(300_000, 1), out, out)
    later, request = comm.Idup()
    request.Wait()
    yield later.allreduce(1), later.Free(), MPI.Comm.Compare(comm, MPI.COMM_WORLD) == MPI.CONGRUENT


@program
def threads_that_share_it(comm, requests):
    def exchange(tag):
        for turn in range(4):
            pending = [comm.Irecv(out := room(300_000), comm.rank ^ 1, tag)]
            pending.append(comm.Isend(ramp(300_000, 10 * tag + turn), comm.rank ^ 1, tag))
            requests.Waitall(pending) if turn % 2 else [request.Wait() for request in pending]
            found[tag].append(seen(out))

    found = [[], [], []]
    threads = [threading.Thread(target=exchange, args=[tag]) for tag in range(len(found))]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    yield found


@program
def broadcasts(comm, _):
    for root, size in enumerate([0, 16, 9000, 400_008, 1_000_008]):
        root %= comm.size
        data = ramp(size, root, "f8") if comm.rank == root else room(size, "f8")
        data.flags.writeable = comm.rank != root
        comm.Bcast(data, root)
        yield seen(data)
    strided = MPI.DOUBLE.Create_vector(50_000, 1, 2).Commit()
    for root in (0, 1):
        data = ramp(800_000, comm.rank, "f8")
        comm.Bcast([data, 1, strided] if comm.rank % 2 else [data, 50_000, MPI.DOUBLE], root=root)
        yield seen(data)


@program
def scatters_and_gathers(comm, _):
    counts = [[40_000, 0, 1500, 3, 70_000, 9][rank % 6] + 2000 * (comm.size == 2) for rank in range(comm.size)]
    starts = [sum(counts[rank + 1 :]) + 2 * (comm.size - rank) for rank in range(comm.size)]
    length, own = sum(counts) + 2 * comm.size + 1, counts[comm.rank]
    forms = [
        lambda a: [a, counts, starts, MPI.DOUBLE],
        lambda a: [a, (counts, starts)],
        lambda a: (a, (np.array(counts), np.array(starts)), "d"),
        lambda a: [a, counts],
        lambda a: [a, counts, MPI.DOUBLE],
        lambda a: [a, counts, None, MPI.DOUBLE],
    ]
    for turn, form in enumerate(forms):
        root = (turn + 1) % comm.size
        in_place = comm.rank == root and turn % 3 == 2
        whole, part = ramp(8 * length, turn, "f8"), room(8 * own, "f8")
        comm.Scatterv(form(whole) if comm.rank == root else None, MPI.IN_PLACE if in_place else part, root)
        back = room(8 * length, "f8")
        comm.Gatherv(MPI.IN_PLACE if in_place else part, form(back) if comm.rank == root else None, root=root)
        yield seen(part), seen(back)
    whole = ramp(8 * (9000 * comm.size + 1), 1, "f8")
    comm.Scatterv(whole, part := room(8 * (9000 + (comm.rank == 0)), "f8"))
    comm.Gatherv(part[:9000], [back := room(whole.nbytes, "f8"), 9000])
    yield seen(part), seen(back)
    column = MPI.DOUBLE.Create_vector(9000, 1, comm.size).Create_resized(0, 8).Commit()
    comm.Scatterv([whole, 1, column], part := room(72_000, "f8"))
    comm.Gatherv(part, [back := room(whole.nbytes, "f8"), 1, column])
    yield seen(part), seen(back)


@program
def gathers_to_all(comm, _):
    for size in (0, 16, 9000, 300_000):
        part = ramp(size, comm.rank, "i4")
        comm.Allgather(part, whole := room(size * comm.size, "i4"))
        yield seen(whole)
        comm.Allgather([part, MPI.INT], [whole := room(size * comm.size + 8, "i4"), len(part), MPI.INT])
        yield seen(whole)
        comm.Allgather(MPI.IN_PLACE, whole := ramp(size * comm.size, comm.rank, "i4"))
        yield seen(whole)


@program
def all_to_all(comm, _):
    def counts(pair):
        return [[50_000, 0, 7, 2000, 40_000][pair(other) % 5] for other in range(comm.size)]

    sent, received = counts(lambda to: 4 * to + 3 * comm.rank), counts(lambda source: 4 * comm.rank + 3 * source)
    comm.Alltoallv([ramp(4 * sum(sent), comm.rank, "f4"), sent], [out := room(4 * sum(received) + 4, "f4"), received])
    yield seen(out)
    both = counts(lambda other: 3 * (other + comm.rank))
    comm.Alltoallv(MPI.IN_PLACE, [out := ramp(4 * sum(both), comm.rank, "f4"), both])
    yield seen(out)


@program
def collectives_among_wildcard_receives_for_many_calls(comm, _):
    """On a fast link the ranks hand over to MPI's own algorithm and back, and must all do so at the same call."""
    request = comm.Irecv(last := room(9000))
    for turn in range(75):
        comm.Bcast(data := ramp(9000, turn + comm.rank), turn % comm.size)
        comm.Gatherv(data[: 9000 if turn % 2 else 8], [out := room(9000 * comm.size), 9000 if turn % 2 else 8])
        yield seen(data), seen(out)
    comm.Send(ramp(9000, 1), comm.rank ^ 1)
    yield request.Wait(), seen(last)
