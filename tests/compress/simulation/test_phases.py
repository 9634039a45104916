from dataclasses import replace

import numpy as np
import pytest

from hpcsift.compress.cluster.values import cluster_of
from hpcsift.compress.coding.chunks import CHUNK_BYTES
from hpcsift.compress.prediction import transfer
from hpcsift.compress.simulation.choosing import speeds_seen
from hpcsift.compress.simulation.costs import even_chunks
from hpcsift.compress.simulation.engine.fabric import Fabric
from hpcsift.compress.simulation.engine.tasks import Coding
from hpcsift.compress.simulation.scenario import time_phase
from hpcsift.compress.simulation.workloads.built_in import PROGRAMS
from hpcsift.compress.simulation.workloads.workload import Messages, Phase

# A byte takes a microsecond, and the latency is a second.
SLOW = cluster_of(
    {
        "nodes.count": 64,
        "network.bandwidth": "1MB/s",
        "network.latency": "1s",
        "storage.bandwidth": "2MB/s",
        "storage.latency": "0.25s",
    }
)


def seconds(phase, ranks=4, cluster=SLOW, coding=None):
    return time_phase(Fabric(cluster, 8), 0, ranks, phase, coding or Coding.raw(phase.messages))[0]


def sent(*messages):
    source, target, size = np.array(messages).T
    return Messages(source, target, size.astype(float), 0 * source)


def test_a_phase_reads_computes_sends_writes_and_reduces_in_that_order():
    computing, messages = np.array([1.0, 3, 1, 1]), sent((1, 0, 2_000_000))
    phase = Phase("all", read_bytes=4e6, compute_s=computing, messages=messages, write_bytes=2e6, reductions=3)
    assert seconds(phase) == pytest.approx(2.25 + 3 + (1 + 2) + 1.25 + 3 * 2)


def test_ranks_that_outnumber_the_cores_share_them():
    phase = Phase("work", compute_s=np.array([1.0, 3, 2, 2]))
    assert seconds(phase, cluster=replace(SLOW, cores=2, ranks_per_node=2)) == pytest.approx(3)
    assert seconds(phase, cluster=replace(SLOW, cores=1, ranks_per_node=2)) == pytest.approx(4)


def test_messages_sent_one_by_one_each_pay_the_latency():
    messages = sent((0, 1, 10**6), (0, 2, 10**6), (0, 3, 10**6))
    assert seconds(Phase("at once", messages=messages)) == pytest.approx(4)
    assert seconds(Phase("in turn", messages=messages, one_by_one=True)) == pytest.approx(6)


def test_latency_does_not_make_a_link_look_slow():
    messages = sent((1, 5, 1000), (0, 2, 1000), (1, 6, 3000), (0, 3, 1000), (0, 4, 1000))
    fabric, phase = Fabric(SLOW, 8), Phase("in turn", messages=messages, one_by_one=True)
    flowing_s = time_phase(fabric, 0, 8, phase, Coding.raw(messages))[1]
    assert speeds_seen(fabric, messages, flowing_s) == pytest.approx(np.full(5, 8e6))


@pytest.mark.parametrize("chunks", [1, 2, 3, 11])
@pytest.mark.parametrize(("encoding", "decoding"), [(1e7, 2e7), (5e5, 2e7), (1e7, 3e5), (4e5, 4e5)])
def test_a_coded_message_takes_as_long_as_its_chunks_one_by_one_whichever_stage_is_slowest(chunks, encoding, decoding):
    size = chunks * CHUNK_BYTES
    encoded = carried = decoded = 0.0
    for _ in range(chunks):
        encoded += CHUNK_BYTES / encoding
        carried = max(carried, encoded) + CHUNK_BYTES / 2 / 1e6
        decoded = max(decoded, carried + 1) + CHUNK_BYTES / decoding
    coding = Coding(*(np.array([value]) for value in (True, 0.0, size / 2, size / encoding, size / decoding, chunks)))
    assert seconds(Phase("coded", messages=sent((0, 1, size))), coding=coding) == pytest.approx(decoded, rel=1e-12)
    gain = transfer.speedup(even_chunks(size, 2, encoding, decoding), size, np.array(8e6))
    assert gain == pytest.approx(size / 1e6 / (decoded - 1))


def test_a_sender_codes_its_next_message_while_the_last_one_travels():
    """Each takes 2 s to encode and 1 s on the link, so the third is sent by 7 s."""
    coding = Coding(*(np.full(3, value) for value in (True, 0.0, 1e6, 2.0, 0.5, 1.0)))
    messages = sent((0, 1, 9), (0, 2, 9), (0, 3, 9))
    assert seconds(Phase("scatter", messages=messages), coding=coding) == pytest.approx(7 + 1 + 0.5)


@pytest.mark.parametrize("ranks", [2, 7, 12, 64])
@pytest.mark.parametrize("name", PROGRAMS)
def test_in_an_exchange_every_rank_gets_as_much_as_it_gives(timings, name, ranks):
    workload = PROGRAMS[name].build(ranks, SLOW, timings, np.random.default_rng(0))
    messages = max(workload.phases, key=lambda phase: phase.repeats).messages
    matrix = np.zeros((ranks, ranks))
    np.add.at(matrix, (messages.source, messages.target), messages.bytes)
    assert np.array_equal(matrix, matrix.T)
    assert not matrix.trace()
    assert matrix.any(axis=0).all()
    if ranks == 64:
        peers = {"finite-element": {3, 4, 5, 6}, "halo": {6}, "all-to-all": {63}}[name]
        assert set(np.count_nonzero(matrix, axis=0)) == peers
