"""The layer's coding/ in this process, through ctypes. Messages are bytes or arrays."""

import ctypes
from ctypes import POINTER, Structure, c_bool, c_char_p, c_size_t, c_uint, c_uint64, c_void_p

import numpy as np

from hpcsift.compress.apply.settings import codec_libraries
from hpcsift.recording.building import NATIVE, built, sources_in
from tests.rigs.programs import program

CODECS = {"lz4": 1, "zstd": 2, "shuffle-lz4": 3, "shuffle-zstd": 4}
MOST_REFERENCES = 6
BLOCK_BYTES = 128 << 10
SOURCES = [*sources_in("compress/coding"), NATIVE / "base/support.h"]
LINKED = ("-ldl", "-lm")
Sketch = c_uint64 * 32
References = c_void_p * MOST_REFERENCES


class Values(Structure):
    _fields_ = (("bytes", c_void_p), ("size", c_size_t), ("width", c_uint))


class Earlier(Structure):
    _fields_ = (("bytes", c_void_p), ("sketch", POINTER(Sketch)), ("is_usable", c_bool))


class Prediction(Structure):
    _fields_ = (
        ("order", c_uint),
        ("references", c_uint * MOST_REFERENCES),
        ("stride", c_uint),
        ("width", c_uint),
        ("is_float", c_bool),
    )

    @property
    def chosen(self):
        return self.references[: self.order]


def bytes_of(message):
    return np.frombuffer(message, np.uint8)


def values_of(message):
    return Values(bytes_of(message).ctypes.data, len(bytes_of(message)), memoryview(message).itemsize)


def addresses(references):
    return References(*(bytes_of(reference).ctypes.data for reference in references))


class Coding:
    def __init__(self, compiler="gcc", libraries=None):
        """`libraries` are the paths of liblz4 and libzstd, by default the wheel's."""
        self.library = ctypes.CDLL(built("coding.so", SOURCES, [program(compiler)], ["-shared", "-Werror", *LINKED]))
        self.library.coding_open.restype = c_char_p
        self.library.predict.restype = Prediction
        self.library.encode.restype = c_size_t
        self.library.decode.restype = c_bool
        paths = [str(path).encode() for path in libraries or codec_libraries().values()]
        assert self.library.coding_open(*paths) is None

    def sketch(self, message):
        sketch = Sketch()
        self.library.sketch_of(values_of(message), sketch)
        return sketch

    def predict(self, message, earlier=(), unusable=0):
        """The newest of `earlier` comes first, and the first `unusable` are not known to the peer."""
        entries = (Earlier * len(earlier))()
        for age, other in enumerate(earlier):
            entries[age] = Earlier(bytes_of(other).ctypes.data, ctypes.pointer(self.sketch(other)), age >= unusable)
        return self.library.predict(values_of(message), self.sketch(message), entries, len(earlier))

    def encode_into(self, room, codec, message, prediction, references):
        arguments = (CODECS[codec], values_of(message), ctypes.byref(prediction), addresses(references))
        return self.library.encode(*arguments, c_void_p(room.ctypes.data), c_size_t(len(room)))

    def encode(self, codec, message, prediction, references=()):
        room = np.empty(2 * len(bytes_of(message)) + 100, np.uint8)
        return room[: self.encode_into(room, codec, message, prediction, references)].tobytes()

    def decode_into(self, message, code, references):
        place = c_void_p(message.ctypes.data)
        return self.library.decode(code, c_size_t(len(code)), addresses(references), place, c_size_t(message.nbytes))

    def decode(self, code, size, references=()):
        """None if the code is refused."""
        message = np.empty(size, np.uint8)
        return message.tobytes() if self.decode_into(message, code, references) else None
