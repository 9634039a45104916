import math
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from hpcsift import Error
from hpcsift.compress import CODECS, decode, encode, read
from hpcsift.compress.coding import fpc

RAMP = np.arange(100_000)
TABLE = (RAMP[:29_000] % 251).astype("u1").view([("id", "i4"), ("at", "f8", (3,)), ("flag", "u1")])
TRAPS = {
    "empty": np.empty((0, 3)),
    "scalar": np.float32(1.5),
    "zeros": np.zeros(707_658, np.uint8),
    "almost zeros": np.append(np.zeros(88_457), 1.0),
    "Fortran order": np.asfortranarray(RAMP.reshape(400, 250)),
    "strided": RAMP.reshape(400, 250)[::-2, 3::7],
    "big-endian": RAMP.astype(">f8"),
    "odd length": (RAMP[:99_999] // 50).astype(np.int16),
    "signed zeros and NaN payloads": np.tile(np.array([2**63, 0x7FF8000000000123, 0], np.uint64), 9000).view(float),
    "complex": RAMP * (1 + 1j),
    "unaligned": np.frombuffer(b"\0" + RAMP.tobytes(), np.int64, offset=1),
    "structure": np.ones(9000, np.dtype([("id", "u1"), ("at", "f8", (3,))], align=True)),
    "fields out of order": TABLE[["at", "id"]],
    "fields that overlap": np.ones(5, {"names": ["all", "low"], "formats": ["i8", "i4"], "offsets": [0, 0]}),
    "strided, with bytes between its fields": TABLE[["id", "flag"]][::2],
    "a number with fields": np.ones(3, ("i4", {"names": ["low", "high"], "formats": ["i2", "i2"]})),
    "a field with no name": np.ones(2, {"names": [""], "formats": ["V4"]}),
    "titles and metadata": np.ones(4, [(("Mass", "m"), np.dtype("f4", metadata={"unit": "kg"}))]),
    "items of no bytes": np.zeros(3, []),
    "items longer than a chunk": np.array([b"xy" * 150_001]),
    "long double": RAMP.astype(np.longdouble),
    "broadcast": np.broadcast_to(np.arange(5), (9999, 5)),
    "random": np.random.default_rng(0).integers(0, 256, 200_000, dtype=np.uint8),
}


@st.composite
def any_arrays(draw):
    """Any bits, few enough kinds of them to shrink, under any type, in any order of axes and with any strides."""
    dtype = draw(arrays.nested_dtypes(arrays.scalar_dtypes() | arrays.byte_string_dtypes(), max_leaves=4))
    shape = draw(arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=12))
    pattern = np.frombuffer(draw(st.binary(min_size=1, max_size=40)), np.uint8)
    array = np.ndarray(shape, dtype, np.resize(pattern, math.prod(shape) * dtype.itemsize))
    steps = [slice(None, None, draw(st.sampled_from([1, 1, 2, -1, -3]))) for _ in array.shape]
    return array[*steps, ...].transpose(draw(st.permutations(range(array.ndim))))


def same(array, back):
    array = np.asarray(array)
    alike = (back.dtype, back.dtype.names, back.shape) == (array.dtype, array.dtype.names, array.shape)
    # As whole items: tobytes leaves out what lies between the fields of a strided array.
    return alike and (not array.nbytes or back.tobytes() == array.view(f"V{array.itemsize}").tobytes())


@pytest.mark.parametrize("codec", CODECS)
def test_the_known_traps_come_back_bit_for_bit(codec):
    assert [name for name, array in TRAPS.items() if not same(array, decode(encode(array, codec)))] == []
    assert decode(encode(TRAPS["Fortran order"], codec)).flags.f_contiguous
    assert len(encode(TRAPS["almost zeros"] + 2**-1074, codec)) < 0.6 * TRAPS["almost zeros"].nbytes


@pytest.mark.parametrize("codec", CODECS)
@given(array=any_arrays())
def test_any_array_comes_back_bit_for_bit(codec, array):
    assert same(array, decode(encode(array, codec)))


@given(array=any_arrays())
def test_the_chunks_that_are_measured_are_the_bytes_that_would_be_sent(array):
    assert b"".join(read(array)[0].chunks) == array.tobytes("A")


def test_more_than_2_gib_come_back():
    array = np.zeros(2**31 + 2**18, np.uint8)
    places = [0, 2**31 - 1, 2**31, len(array) - 1]
    array[places] = 1, 2, 3, 4
    back = decode(encode(array, "shuffle-lz4"))
    assert (back.shape, back[places].tolist(), np.count_nonzero(back)) == (array.shape, [1, 2, 3, 4], 4)


def test_the_real_arrays_come_back_bit_for_bit(data):
    for path in data.glob("compress/*.npy"):
        assert all(same(array := np.load(path), decode(encode(array, codec))) and array.size for codec in CODECS)


def test_fpc_equals_a_naive_twin():
    words = np.cumsum(
        np.random.default_rng(0).integers(0, 3, 501) * 2 ** np.arange(501, dtype=np.uint64).clip(0, 50) // 7
    ).astype(np.uint64)
    by_value, by_stride, contexts, last, codes, rest = {}, {}, (0, 0), 0, [], b""
    for word in words.tolist():
        guesses = [word ^ by_value.get(contexts[0], 0), word ^ (by_stride.get(contexts[1], 0) + last) % 2**64]
        stride = (word - last) % 2**64
        by_value[contexts[0]], by_stride[contexts[1]], last = word, stride, word
        contexts = ((contexts[0] << 6 ^ word >> 48) % 4096, (contexts[1] << 2 ^ stride >> 40) % 4096)
        length = next(count for count in (0, 1, 2, 3, 5, 6, 7, 8) if min(guesses) < 256**count)
        codes.append(8 * guesses.index(min(guesses)) + length - (length > 4))
        rest += min(guesses).to_bytes(length, "little")
    nibbles = bytes(low + 16 * high for low, high in zip(codes[::2], [*codes[1::2], 0], strict=True))
    assert fpc.pack(words.view(np.uint8)).tobytes() == nibbles + rest


@given(codec=st.sampled_from(CODECS), place=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7))
def test_a_damaged_or_cut_frame_is_an_error(codec, place, bit):
    frame = bytearray(encode(RAMP[:3000] // 9, codec))
    at = int(place * len(frame))
    with pytest.raises(Error):
        decode(frame[:at])
    frame[at] ^= 1 << bit
    with pytest.raises(Error):
        decode(frame)


def forged(header, body=b"", version=1):
    frame = struct.pack("<4sBI", b"HSFZ", version, len(header)) + header + body
    return frame + struct.pack("<I", zlib.crc32(frame))


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (forged(b"{}", version=2), "version 2"),
        (forged(b'{"codec":"lz4","dtype":"<f8","shape":[1000000000000],"fortran":false}'), "the limit"),
        (forged(b'{"codec":"lz4","dtype":"<f8","shape":[1000000000],"fortran":false}'), "fewer chunks"),
        (forged(b'{"codec":"lz4","dtype":"|O","shape":[1],"fortran":false}'), "Python objects"),
        *[
            (
                forged(b'{"codec":"%s","dtype":"<f8","shape":[99],"fortran":false}' % c.encode(), b"\3\0\0\0\0\1\1"),
                "damaged",
            )
            for c in CODECS
            if c != "rice"
        ],
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_frame_with_a_right_checksum_is_still_checked(frame, message):
    with pytest.raises(Error, match=message):
        decode(frame)


@pytest.mark.parametrize("codec", CODECS)
def test_no_decoder_crashes_on_damage_that_has_a_right_checksum(codec):
    rng, whole, refused = np.random.default_rng(0), encode(RAMP[:5000] // 9, codec)[:-4], 0
    for _ in range(500):
        frame = bytearray(whole)
        frame[min(9 + int(rng.exponential(100)), len(frame) - 1)] ^= rng.integers(1, 256)
        try:
            assert decode(frame + struct.pack("<I", zlib.crc32(frame))).nbytes <= 2**17
        except Error:
            refused += 1
    assert refused > 200


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.array([{}]), "Python objects"),
        (np.zeros(2, [("name", "O")]), "Python objects"),
        (np.ma.masked_equal([1, 2], 1), "mask would be lost"),
        ([[1], [1, 2]], "make no array"),
    ],
)
def test_what_cannot_come_back_is_refused(values, message):
    for use in (lambda: encode(values, "lz4"), lambda: read({"values": values})):
        with pytest.raises(Error, match=message):
            use()
