"""The link's estimate and the learning policy, on a simulated clock and link."""

import math

import numpy as np
import pytest

from hpcsift.compress.runtime.choosing.learning import MOST_STREAMS, Learning
from hpcsift.compress.runtime.choosing.links import Link, Timing

SIZE, PIECES, DTYPE = 2**20, 8, np.dtype("f8")
MESSAGE = np.zeros(SIZE, np.uint8)
# Each codec's ratio, and its encoder's bytes per second: of the order that real arrays give.
MESH = {"lz4": (2.7, 6e8), "shuffle-lz4": (4.6, 19e8), "zstd": (5.0, 3.6e8), "shuffle-zstd": (5.7, 6e8)}
REPEATS = {"lz4": (2.1, 7e8), "shuffle-lz4": (1.2, 18e8), "zstd": (3.4, 3.5e8), "shuffle-zstd": (1.2, 7e8)}
INDICES = {"lz4": (17, 28e8), "shuffle-lz4": (11.6, 18e8), "zstd": (28, 15e8), "shuffle-zstd": (16.6, 9e8)}
ONLY_ZSTD = {"lz4": (1.0, 60e8), "shuffle-lz4": (1.0, 20e8), "zstd": (1.5, 8e8), "shuffle-zstd": (1.0, 8e8)}
RANDOM = {**ONLY_ZSTD, "zstd": (1.0, 8e8)}


def transfer_s(data, codec, bit_per_s):
    """Piece by piece through the encoder, the link and a decoder three times as fast as the encoder."""
    ratio, speed = data.get(codec, (1, math.inf))
    ready = [0.0] * 3
    for _ in range(PIECES):
        for stage, seconds in enumerate([1 / speed, 8 / ratio / bit_per_s, 1 / speed / 3]):
            ready[stage] = max(ready[: stage + 1]) + seconds * SIZE / PIECES
    return ready[-1]


def best(data, bit_per_s):
    return min(["raw", *data], key=lambda codec: transfer_s(data, codec, bit_per_s))


class Pair:
    """A sender that asks the link and the policy as `Sender` does, with noise on all that it times."""

    def __init__(self, seed=0, accidents=0.0, pause_s=0.0):
        self.policy, self.rng, self.accidents = Learning(), np.random.default_rng(seed), accidents
        self.now, self.pause_s, self.timed = 0.0, pause_s, 0
        self.link = Link(self.policy.ceiling(SIZE), clock=lambda: self.now)

    def send(self, data, bit_per_s, tag=0):
        link, chooser = self.link, self.policy.chooser(1, tag, DTYPE, SIZE)
        timed = link.is_due(SIZE)
        unasked = link.fast or (timed and link.time_uncoded)
        codec = "raw" if unasked else chooser.choose(MESSAGE, DTYPE, link.bit_per_s)
        ratio, speed = data.get(codec, (1, None))
        encode_s = speed and SIZE / speed * self.rng.lognormal(0, 0.05)
        if codec != "raw":
            chooser.learn(codec, SIZE, round(SIZE / ratio), encode_s)
        self.now += transfer_s(data, codec, bit_per_s) + self.pause_s
        if timed:
            self.timed += 1
            delay_s = 0.01 * (self.rng.random() < self.accidents)
            link.start_timing()
            waited_s = transfer_s(data, codec, bit_per_s) * self.rng.lognormal(0, 0.05) + delay_s
            link.learn(Timing(round(SIZE / ratio), waited_s, encode_s, ratio))
        return codec

    def run(self, data, bit_per_s, count):
        return [self.send(data, bit_per_s) for _ in range(count)]


def extra_time(data, bit_per_s, codecs):
    least = transfer_s(data, best(data, bit_per_s), bit_per_s)
    return np.mean([transfer_s(data, codec, bit_per_s) for codec in codecs]) / least - 1


@pytest.mark.parametrize("data", [MESH, REPEATS, ONLY_ZSTD, RANDOM])
@pytest.mark.parametrize("bit_per_s", [1e7, 1e8, 1e9, 1e11])
def test_fifty_messages_with_the_learning_come_close_to_the_best_codec(data, bit_per_s):
    for seed in range(10):
        assert extra_time(data, bit_per_s, Pair(seed).run(data, bit_per_s, 50)) < 0.2


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ((MESH, 1e8), (MESH, 1e11)),
        ((MESH, 1e11), (MESH, 1e8)),
        ((MESH, 1e11), (MESH, 1.5e9)),
        ((REPEATS, 1e9), (REPEATS, 1e11)),  # the encoder sets the pace, so coded messages do not show the change
        ((INDICES, 1e9), (INDICES, 1e11)),
        ((MESH, 3e9), (MESH, 1e8)),
        ((MESH, 1e8), (MESH, 3e9)),
        ((MESH, 1e8), (REPEATS, 1e8)),
        ((REPEATS, 1e8), (MESH, 1e8)),
        ((MESH, 1e8), (RANDOM, 1e8)),
        ((RANDOM, 1e8), (MESH, 1e8)),
        ((RANDOM, 1e8), (ONLY_ZSTD, 1e8)),
    ],
)
def test_the_choice_follows_a_change_within_a_hundred_messages(before, after):
    assert best(*before) != best(*after)
    for moment in range(10, 150, 3):
        pair = Pair(moment, pause_s=0.01 * (moment % 2))
        pair.run(*before, moment)
        assert pair.run(*after, 120)[85:].count(best(*after)) >= 30  # the rest are retries and probes


def test_a_fast_link_gets_no_codec_but_for_accidents_in_a_row():
    assert set(Pair().run(MESH, 1e11, 1000)) == {"raw"}
    assert Pair(accidents=0.1, pause_s=0.01).run(MESH, 1e11, 20_000).count("raw") > 0.99 * 20_000


def test_a_program_that_keeps_a_fast_link_busy_is_timed_only_at_the_start():
    pair = Pair()
    pair.run(MESH, 1e11, 1000)
    assert pair.timed <= 4


def test_a_receiver_that_is_late_at_first_does_not_hide_a_slow_link_for_long():
    pair = Pair()
    pair.run(MESH, 1e11, 2)
    assert pair.run(MESH, 1e8, 20)[12:].count("shuffle-zstd") >= 7


def test_probes_are_rare_where_they_cost_many_coded_messages():
    assert Pair().run(INDICES, 1e9, 1000).count("raw") < 1000 / 60


def test_a_new_size_starts_from_a_slow_link_but_not_from_one_that_may_be_shared_memory():
    for speed, expected in ((1e8, 1e8), (1e9, None)):
        link = Link(5e9)
        link.start_from(Link(5e9, speed))
        assert (link.bit_per_s, link.is_due(SIZE)) == (expected, True)


def test_fields_that_take_turns_on_one_tag_come_close_to_the_best_codec_for_both():
    pair = Pair()
    codecs = [pair.send([MESH, REPEATS][turn % 2], 1e8) for turn in range(1000)]
    ours, *fixed = (
        sum(transfer_s([MESH, REPEATS][turn % 2], codec, 1e8) for turn, codec in enumerate(choices))
        for choices in [codecs, *([codec] * 1000 for codec in MESH)]
    )
    assert ours < 1.15 * min(fixed)


def test_streams_learn_apart():
    pair = Pair()
    codecs = [pair.send([MESH, REPEATS, RANDOM][turn % 3], 1e8, tag=turn % 3) for turn in range(600)]
    for tag, codec in enumerate(["shuffle-zstd", "zstd", "raw"]):
        assert codecs[tag::3].count(codec) > 170


def test_a_new_tag_for_every_message_still_learns_and_keeps_a_bounded_table():
    pair = Pair()
    codecs = [pair.send(REPEATS, 1e8, tag) for tag in range(3 * MOST_STREAMS)]
    assert codecs.count("zstd") > 0.9 * len(codecs)
    assert len(pair.policy._learners) == MOST_STREAMS


def test_a_sender_that_computes_while_its_pieces_stand_still_does_not_blame_the_link():
    link = Link(5e9)
    link.learn(Timing(SIZE, waited_s=0.5001, present_s=0.0001, absent_s=0.5))
    assert link.bit_per_s == pytest.approx(8 * SIZE / 0.0001)


@pytest.mark.parametrize(
    ("whole_wait_s", "unanswered_s", "slow"), [(0.003, 0.5, True), (0.5, 0.003, True), (0.5, 1e-4, False)]
)
def test_a_message_that_came_with_its_envelope_is_timed_by_the_side_that_was_late(whole_wait_s, unanswered_s, slow):
    link = Link(5e9)
    link.learn(Timing(37_500, waited_s=1e-5, whole_wait_s=whole_wait_s, unanswered_s=unanswered_s))
    assert link.bit_per_s == pytest.approx(1e8 if slow else 3e10)


def test_a_stated_speed_is_never_timed():
    link = Link(5e9, 1e9)
    link.expire()
    assert not any(link.is_due(SIZE) for _ in range(1000))
