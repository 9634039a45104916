"""The prediction and the codecs of `compress run`, without MPI."""

import itertools
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcsift.compress.apply.settings import codec_libraries
from hpcsift.recording.building import built
from tests.compress.apply.coding import twin
from tests.compress.apply.coding.binding import BLOCK_BYTES, CODECS, LINKED, SOURCES, Coding, Prediction, bytes_of
from tests.compress.apply.coding.examples import GUESSES, TYPES, awkward, example, moving_particles
from tests.fuzz import decoder
from tests.rigs.native import require_address_sanitizer
from tests.rigs.programs import program

HOST = Path(__file__).parent / "coding" / "host.c"
SIZES = st.one_of(
    st.integers(0, 300),
    st.integers(4000, 9000),
    st.integers(BLOCK_BYTES - 20, BLOCK_BYTES + 150),
    st.integers(2 * BLOCK_BYTES - 20, 2 * BLOCK_BYTES + 150),
)
SEEDS = st.integers(0, 2**32)


@pytest.fixture(scope="module")
def coding():
    return Coding()


@pytest.fixture(scope="module")
def other_coding():
    """Another compiler, and the system's versions of the libraries."""
    return Coding("clang", ["", "/no/such/libzstd.so"])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def coded(coding, message, earlier=(), codec="shuffle-zstd"):
    """The length of the code, as the layer would make it."""
    prediction = coding.predict(message, earlier)
    references = [earlier[age] for age in prediction.chosen]
    code = coding.encode(codec, message, prediction, references)
    assert coding.decode(code, message.nbytes, references) == message.tobytes()
    return len(code)


@settings(max_examples=150)
@given(SEEDS, st.sampled_from(list(CODECS)), st.sampled_from(TYPES), SIZES, st.sampled_from(GUESSES))
def test_a_message_comes_back_bit_for_bit_from_another_build(coding, other_coding, seed, codec, type_name, size, guess):
    message, prediction, references = example(seed, type_name, size, *guess)
    for sender, receiver in itertools.permutations([coding, other_coding]):
        code = sender.encode(codec, message, prediction, references)
        room = np.full(size + 2, 0xAA, np.uint8)
        assert receiver.decode_into(room[1:-1], code, references)
        assert room.tobytes() == b"\xaa" + message.tobytes() + b"\xaa"


@pytest.mark.parametrize("type_name", TYPES)
@pytest.mark.parametrize("codec", CODECS)
def test_a_naive_decoder_reads_the_code(coding, codec, type_name):
    cases = [(3001 + order, order, stride) for order, stride in GUESSES]
    for size, order, stride in [*cases, (BLOCK_BYTES + 999, 2, 0)]:
        message, prediction, references = example(size, type_name, size, order, stride)
        code = coding.encode(codec, message, prediction, references)
        assert twin.decode(code, size, references) == message.tobytes()


@given(SEEDS, st.sampled_from(list(CODECS)), st.sampled_from(TYPES), st.integers(0, 3000))
def test_awkward_values_survive_whatever_is_predicted(coding, seed, codec, type_name, count):
    rng = np.random.default_rng(seed)
    message, *earlier = (awkward(rng, np.dtype(type_name), count) for _ in range(8))
    assert coded(coding, message, earlier, codec) <= 1.13 * message.nbytes + 50


def test_the_start_of_a_message_is_coded_with_the_references_of_the_whole(coding, rng):
    *earlier, message = itertools.islice(moving_particles(rng, 5000, "f8"), 7)
    prediction = coding.predict(message, earlier[::-1])
    references = [earlier[::-1][age] for age in prediction.chosen]
    whole = coding.encode("shuffle-zstd", message, prediction, references)
    start = coding.encode("shuffle-zstd", message[:5000], prediction, references)
    assert len(start) == pytest.approx(len(whole) / 3, rel=0.02)
    assert coding.decode(start, 40000, references) == message[:5000].tobytes()


@pytest.mark.parametrize("type_name", ["f4", "f8", "i4", "i8"])
@pytest.mark.parametrize(("lag", "order"), [(1, 1), (1, 2), (2, 6), (3, 4), (5, 5), (21, 3), (64, 1)])
def test_a_planted_lag_and_order_are_found(coding, rng, type_name, lag, order):
    """Each of `lag` fields follows a polynomial in whole numbers, which even single floats hold exactly."""
    levels = rng.integers(2**23, 3 * 2**22, (lag, 1000))
    slopes = rng.integers(1, 4, (lag, 1000))
    message, *earlier = (
        (levels[age % lag] + slopes[age % lag] * min(age // lag, 6) ** (order - 1)).astype(type_name)
        for age in range(65)
    )
    prediction = coding.predict(message, earlier)
    assert prediction.chosen == [lag * step - 1 for step in range(1, order + 1)]
    assert coded(coding, message, earlier) < 40


@pytest.mark.parametrize("unusable", [0, 1, 2, 30])
def test_only_usable_messages_are_references(coding, rng, unusable):
    message, *earlier = reversed(list(itertools.islice(moving_particles(rng, 500, "f8"), 31)))
    lag = unusable + 1
    assert coding.predict(message, earlier, unusable).chosen == list(range(lag - 1, 30, lag))[:6]


@pytest.mark.parametrize("type_name", ["f4", "f8", "i4"])
@pytest.mark.parametrize("stride", [1, 2, 3, 6, 8])
def test_a_planted_stride_is_found(coding, rng, type_name, stride):
    records = rng.uniform(-1e9, 1e9, stride) + np.cumsum(rng.normal(0, 1000, (2000, stride)), axis=0)
    assert coding.predict(records.astype(type_name).ravel()).stride == stride


@pytest.mark.parametrize("type_name", ["f4", "f8", "i4"])
def test_numbers_that_are_sent_as_bytes_shrink_as_much(coding, rng, type_name):
    message = rng.normal(0, 1000, 5000).astype(type_name)
    assert coded(coding, bytes_of(message)) == coded(coding, message) < 0.9 * message.nbytes


def test_noise_costs_little_more_than_its_entropy(coding, rng):
    message, *earlier = rng.normal(size=(65, 5000))
    shares = np.unique(np.frexp(message)[1], return_counts=True)[1] / len(message)
    bits = 53 - np.sum(shares * np.log2(shares))
    assert coded(coding, message, earlier) < 1.02 * len(message) * bits / 8


def test_periodic_images_cost_little(coding, rng):
    atoms = rng.uniform(0, 30, (2000, 3))
    images = atoms + np.array([30, 0, 0])
    assert coded(coding, np.concatenate([atoms, images]).ravel()) < 1.36 * coded(coding, atoms.ravel())


def test_whole_numbers_in_doubles_take_the_bytes_of_their_digits(coding, rng):
    message = rng.integers(0, 256, 5000).astype("f8")
    assert coded(coding, message) < 1.5 * len(message)


@pytest.mark.parametrize("codec", CODECS)
def test_zeros_are_nearly_free(coding, codec):
    assert coded(coding, np.zeros(10**6), codec=codec) < 100


@pytest.mark.parametrize("codec", ["shuffle-lz4", "shuffle-zstd"])
def test_a_repeat_and_a_constant_are_nearly_free(coding, rng, codec):
    message = awkward(rng, np.dtype("f8"), 10**6)
    assert coded(coding, message, [np.flip(message).copy(), message.copy()], codec) < 100
    assert coded(coding, np.tile(rng.normal(size=3), 10**5), codec=codec) < 100


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("type_name", ["u4", "f8"])
def test_a_code_is_written_exactly_if_it_fits(coding, codec, type_name):
    message, prediction, references = example(0, type_name, 605, 0, 3)
    needed = len(coding.encode(codec, message, prediction, references))
    for capacity in range(needed + 1):
        room = np.full(needed + 16, 0xAA, np.uint8)
        written = coding.encode_into(room[:capacity], codec, message, prediction, references)
        assert written == (needed if capacity == needed else 0)
        assert (room[capacity:] == 0xAA).all()


@pytest.mark.parametrize("codec", ["shuffle-lz4", "shuffle-zstd"])
def test_wrong_and_missing_references_are_refused(coding, rng, codec):
    older, newer, message = itertools.islice(moving_particles(rng, 500, "f8"), 3)
    code = coding.encode(codec, message, Prediction(order=2, is_float=True), [newer, older])
    changed = older.copy()
    changed[700] += 1e-9
    assert coding.decode(code, message.nbytes, [newer, older]) == message.tobytes()
    for references in ([older, newer], [newer, newer], [newer, changed], [newer], []):
        assert coding.decode(code, message.nbytes, references) is None


@pytest.mark.parametrize("codec", CODECS)
def test_a_damaged_code_never_gives_another_message(coding, codec):
    message, prediction, references = example(0, "f8", 805, 2, 0)
    code = coding.encode(codec, message, prediction, references)
    for place in range(len(code)):
        assert coding.decode(code[:place], 805, references) is None
        damaged = bytearray(code)
        damaged[place] ^= 1 << place % 8
        # Some bits, such as those that fill the last byte, say nothing.
        assert coding.decode(bytes(damaged), 805, references) in (None, message.tobytes())
    assert coding.decode(code, 804, references) is None


def mutated(content, chance):
    damaged = bytearray(content)
    for _ in range(chance.randint(1, 3)):
        # The sizes and lengths are near the start.
        place = chance.randrange(min(len(damaged), chance.choice([40, len(damaged)])))
        damaged[place : place + chance.choice([1, 1, 1, 0, 5])] = [chance.choice([0, 1, 255, chance.randrange(256)])]
    return damaged


def test_damaged_codes_touch_no_memory_but_their_own(coding):
    require_address_sanitizer()
    target = decoder.target("gcc", "-DWITHOUT_LIBFUZZER")

    def accepted(inputs):
        stream = b"".join(len(content).to_bytes(4, "little") + content for content in inputs)
        done = subprocess.run([target], input=stream, env=decoder.environment(), capture_output=True, timeout=120)
        assert (done.returncode, done.stderr.decode()) == (0, "")
        return int(done.stdout)

    valid = list(decoder.valid_inputs(coding))
    assert accepted(valid) == len(valid)
    chance = random.Random(0)
    damaged = [mutated(content, chance) for content in valid * 25]
    assert accepted(damaged) < len(damaged) / 10


@pytest.mark.parametrize("flag", ["-rdynamic", "-fsanitize=address"])
def test_neither_the_programs_own_zstd_nor_its_floating_point_modes_nor_a_sanitizer_matter(flag):
    require_address_sanitizer()
    host = built("host", [HOST, *SOURCES], [program("gcc")], ["-O0", flag, *LINKED])
    done = subprocess.run([host, *codec_libraries().values()], capture_output=True, text=True, timeout=60)
    assert done.stdout.splitlines() == ["order 3, same code 1, decoded 1, untouched 1"] * len(CODECS), done.stderr


def test_it_compiles_for_aarch64():
    library = built("coding.so", SOURCES, [program("aarch64-linux-gnu-gcc")], ["-shared", "-Werror", *LINKED])
    machine = int.from_bytes(library.read_bytes()[18:20], "little")
    assert machine == 183, "ELF's number for aarch64"
