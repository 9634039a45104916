import gzip

import numpy as np
import pytest

from hpcsift import Error
from hpcsift.compress import CODECS, analyze, encode, read, transfer
from hpcsift.compress.chunks import CHUNK_BYTES
from hpcsift.compress.measuring import Measured

RAMP = np.arange(80_000, dtype=np.int32)


@pytest.mark.parametrize("link", [1e7, 1e9, 1e11])
def test_the_pipeline_equals_following_each_chunk(link):
    rng = np.random.default_rng(0)
    measured = Measured(np.full(9, float(CHUNK_BYTES)), rng.uniform(1e3, 1e5, 9), *rng.uniform(1e-5, 1e-3, (2, 9)))
    encoded = sent = decoded = 0
    for size, encoding, decoding in zip(measured.packed, measured.encode_s, measured.decode_s, strict=True):
        encoded += encoding
        sent = max(sent, encoded) + 8 * size / link
        decoded = max(decoded, sent) + decoding
    assert transfer.speedup(measured, 9 * CHUNK_BYTES, np.array(link)) == pytest.approx(
        9 * CHUNK_BYTES * 8 / link / decoded
    )


def test_the_break_even_speed_of_one_chunk_is_as_worked_by_hand():
    """8e5 bits raw against 1.02 x (2 ms of coding and 4e5 bits)."""
    halved, whole = (Measured(*np.array([[1e5], [packed], [1e-3], [1e-3]])) for packed in (5e4, 1e5))
    assert transfer.break_even(halved, 10**5) == pytest.approx((8e5 - 1.02 * 4e5) / (1.02 * 2e-3), rel=1e-6)
    assert transfer.break_even(whole, 10**5) is None


def test_the_verdict_follows_the_link():
    slow, fast = (analyze(RAMP, link=link) for link in ("100kb/s", "100Tb/s"))
    assert (slow.verdict, fast.verdict, fast.streams[0].codec, fast.speedup) == ("compress", "raw", "raw", 1)
    assert slow.speedup == pytest.approx(slow.streams[0].speedup)
    assert "<svg" in fast.page()


def test_every_codec_is_measured_on_every_real_array(cli, data):
    paths = sorted(data.glob("compress/*.npy"))
    streams = cli("compress", *paths, "--link", "1Gb/s", "--json").json["streams"]
    for path, stream in zip(paths, streams, strict=True):
        array = np.load(path)
        assert (stream["name"], stream["bytes"]) == (path.stem, array.nbytes)
        assert [codec["name"] for codec in stream["codecs"]] == list(CODECS)
        assert stream["codecs"][-1]["ratio"] == pytest.approx(array.nbytes / len(encode(array, CODECS[-1])), rel=0.02)
        assert (stream["codec"] != "raw") == ((stream["break_even_bit_per_s"] or 0) >= 1e9)


def test_every_way_of_saving_an_array_gives_its_bytes(tmp_path, saved):
    np.save(tmp_path / "a.npy", RAMP)
    np.savez_compressed(tmp_path / "b.npz", ramp=RAMP)
    paths = [
        tmp_path / "a.npy",
        tmp_path / "b.npz",
        saved(gzip.compress((tmp_path / "a.npy").read_bytes()), "c.npy.gz"),
    ]
    streams = read([*paths, saved(RAMP.tobytes(), "d.bin")], dtype="int32")
    assert [stream.name for stream in streams] == ["a", "b:ramp", "c", "d"]
    assert all(b"".join(stream.chunks) == RAMP.tobytes() and stream.dtype == np.int32 for stream in streams)


def test_an_array_larger_than_memory_is_sampled(tmp_path):
    np.lib.format.open_memmap(tmp_path / "huge.npy", "w+", float, (2**35,))
    result = analyze(tmp_path / "huge.npy", link="1Gb/s")
    assert (result.streams[0].bytes, result.streams[0].measured_bytes, result.warnings[0].code) == (
        2**38,
        2**22,
        "sampled",
    )


def test_a_cut_off_file_an_object_array_and_a_wrong_type_are_refused(tmp_path, saved):
    np.save(tmp_path / "objects.npy", np.array([{}]))
    np.save(tmp_path / "a.npy", RAMP)
    cases = {
        "Python objects": tmp_path / "objects.npy",
        "cut off": saved((tmp_path / "a.npy").read_bytes()[:-1], "b.npy"),
    }
    for message, path in (cases | {"no whole number": saved(b"\1" * 9, "c.bin")}).items():
        with pytest.raises(Error, match=message):
            read(path, dtype="float64")
