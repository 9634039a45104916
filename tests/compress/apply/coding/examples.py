"""Messages that reach every part of a code."""

from typing import NamedTuple

import numpy as np

from tests.compress.apply.coding.binding import MOST_REFERENCES, Prediction, bytes_of

TYPES = ("u1", "u2", "u4", "u8", "f4", "f8")
# As an order and a stride.
GUESSES = (*((order, 0) for order in range(MOST_REFERENCES + 1)), (0, 1), (0, 3), (0, 8), (0, 255))


class Example(NamedTuple):
    message: np.ndarray
    prediction: Prediction
    references: list


def awkward(rng, dtype, count):
    """Random bits, and the floats at the edges of the format and of the symbols."""
    values = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype).copy()
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        edges = [0, np.inf, np.nan, limits.max, limits.smallest_subnormal, 2.0**-97, 2.0**-96, 2.0**95, 2.0**96]
        values[::2] = rng.choice([*edges, *np.negative(edges)], len(values[::2]))
    return values


def series(rng, dtype, count, steps):
    """Newest first. Values change at speeds of every magnitude, and some are awkward, zeros or copies."""
    start = rng.normal(size=count)
    speed = rng.normal(size=count) * 2.0 ** -rng.integers(0, 60, count)
    for step in range(steps):
        smooth = start + speed * np.sin(step / 9)
        message = smooth.astype(dtype) if dtype.kind == "f" else (smooth * 1e4).astype(np.int64).astype(dtype)
        places = np.flatnonzero(rng.random(count) < 0.05)
        message[places] = awkward(rng, dtype, len(places))
        message[count // 2 :][: count // 10] = 0
        message[count - count // 5 :] = message[: count // 5]
        yield message


def unaligned(array, shift):
    room = np.empty(array.nbytes + shift, np.uint8)
    room[shift:] = bytes_of(array)
    return room[shift:]


def example(seed, type_name, size, order, stride):
    """The arrays are bytes at odd addresses, and the prediction knows their type."""
    rng = np.random.default_rng(seed)
    dtype = np.dtype(type_name)
    arrays = series(rng, dtype, size // dtype.itemsize + 1, order + 1)
    message, *references = (unaligned(array, rng.integers(16))[:size] for array in arrays)
    prediction = Prediction(order=order, stride=stride, width=dtype.itemsize, is_float=dtype.kind == "f")
    return Example(message, prediction, references)


def moving_particles(rng, count, dtype):
    """Endless positions, as x, y and z, of particles that swing about their places in 60 to 200 steps."""
    places = rng.uniform(0, 30, 3 * count)
    frequencies = 2 * np.pi / rng.uniform(60, 200, 3 * count)
    phases = rng.uniform(0, 2 * np.pi, 3 * count)
    while True:
        phases += frequencies
        yield (places + 0.3 * np.sin(phases)).astype(dtype)
