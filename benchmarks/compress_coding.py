"""The codecs of `compress run` beside imagecodecs' shuffle and zstd, on the positions of slowly moving particles."""

import itertools

import numpy as np

from benchmarks.timing import in_turn
from hpcsift.compress.coding.codecs import BY_NAME
from tests.compress.apply.coding.binding import Coding
from tests.compress.apply.coding.examples import moving_particles

PARTICLES = 8000
# The first messages only fill the history.
HISTORY = 6
MESSAGES = 50


class Ours:
    def __init__(self, codec: str, steps: list[np.ndarray]) -> None:
        self.name = f"{codec}, predicted"
        self.codec = codec
        self.coding = Coding()
        self.plans = []
        for step in range(HISTORY, len(steps)):
            earlier = steps[step - HISTORY : step][::-1]
            prediction = self.coding.predict(steps[step], earlier)
            self.plans.append((steps[step], prediction, [earlier[age] for age in prediction.chosen]))
        self.codes = [self.coding.encode(codec, *plan) for plan in self.plans]
        self.room = np.empty(steps[0].nbytes, np.uint8)

    def encode(self) -> None:
        for plan in self.plans:
            assert self.coding.encode_into(self.room, self.codec, *plan)

    def decode(self) -> None:
        for code, (_, _, references) in zip(self.codes, self.plans, strict=True):
            assert self.coding.decode_into(self.room, code, references)


class Peer:
    name = "imagecodecs' shuffle and zstd"
    codec = BY_NAME["shuffle-zstd"]

    def __init__(self, steps: list[np.ndarray]) -> None:
        self.messages = steps[HISTORY:]
        self.codes = self.encode()
        self.room = np.empty(steps[0].nbytes, np.uint8)

    def encode(self) -> list:
        return [self.codec.pack(message.view(np.uint8), message.itemsize) for message in self.messages]

    def decode(self) -> None:
        for code, message in zip(self.codes, self.messages, strict=True):
            assert self.codec.unpack(code, message.itemsize, self.room) == message.nbytes


def particles() -> None:
    for dtype in ("float64", "float32"):
        steps = list(itertools.islice(moving_particles(np.random.default_rng(0), PARTICLES, dtype), HISTORY + MESSAGES))
        total = MESSAGES * steps[0].nbytes
        coders = [Ours("shuffle-zstd", steps), Ours("shuffle-lz4", steps), Peer(steps)]
        encoding = in_turn(*(coder.encode for coder in coders), rounds=15)
        decoding = in_turn(*(coder.decode for coder in coders), rounds=15)
        for coder, encode_s, decode_s in zip(coders, encoding, decoding, strict=True):
            ratio = total / sum(len(code) for code in coder.codes)
            print(
                f"{dtype}, {coder.name}: ratio {ratio:.2f}, "
                f"encodes {total / encode_s / 1e6:,.0f} MB/s, decodes {total / decode_s / 1e6:,.0f} MB/s"
            )


BENCHMARKS = (particles,)
