import gzip
import json

import numpy as np
import pytest

from hpcsift import Error, load
from hpcsift.compress import CODECS, analyze, encode, read
from hpcsift.compress.coding.chunks import CHUNK_BYTES
from hpcsift.compress.prediction import transfer
from hpcsift.compress.prediction.codec_speeds import ChunkCosts

RAMP = np.arange(80_000, dtype=np.int32)


@pytest.mark.parametrize("link", [1e7, 1e9, 1e11])
def test_the_pipeline_equals_following_each_chunk(link):
    rng = np.random.default_rng(0)
    measured = ChunkCosts(np.full(9, float(CHUNK_BYTES)), rng.uniform(1e3, 1e5, 9), *rng.uniform(1e-5, 1e-3, (2, 9)))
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
    halved, whole = (ChunkCosts(*np.array([[1e5], [packed], [1e-3], [1e-3]])) for packed in (5e4, 1e5))
    assert transfer.break_even(halved, 10**5) == pytest.approx((8e5 - 1.02 * 4e5) / (1.02 * 2e-3), rel=1e-6)
    assert transfer.break_even(whole, 10**5) is None


def test_the_verdict_follows_the_link():
    slow, fast = (analyze(RAMP, link=link) for link in ("100kb/s", "100Tb/s"))
    assert (slow.verdict, fast.verdict, fast.streams[0].codec, fast.speedup) == ("compress", "raw", "raw", 1)
    assert slow.speedup == pytest.approx(slow.streams[0].speedup)
    assert "<svg" in fast.page()
    assert (slow.report().badge, fast.report().badge, fast.advice) == ("Compression pays", "Do not compress", ())


def test_a_figure_that_shows_no_gain_is_folded_and_speaks_of_no_frame():
    slow, fast = (analyze(RAMP, link=link).report().plots for link in ("100kb/s", "100Tb/s"))
    assert [plot.name for plot in slow if plot.found_nothing] == []
    assert [plot.name for plot in fast if plot.found_nothing] == ["codecs"]
    assert ["framed" in plots[2].caption for plots in (slow, fast)] == [True, False]


def test_latency_is_paid_either_way():
    """1 ms of latency, then 8 ms raw against 2 ms of coding and 4 ms."""
    halved = ChunkCosts(*np.array([[1e5], [5e4], [1e-3], [1e-3]]))
    assert transfer.speedup(halved, 10**5, np.array(1e8), 1e-3) == pytest.approx(9 / 7)


def test_load_and_neighbours_leave_a_rank_less_of_the_link(cli, tmp_path):
    np.save(tmp_path / "ramp.npy", RAMP)
    found = cli("compress", tmp_path / "ramp.npy", "--link=10Gb/s", "--load=30%", "--ranks-per-link=4", "--json").json
    assert found["link_bit_per_s"] == pytest.approx(1.75e9)
    assert found["streams"][0]["raw_s"] == pytest.approx(8 * RAMP.nbytes / 1.75e9)
    assert "a rank gets 1.75 Gb/s of the 10 Gb/s" in found["notes"][-1]
    assert "1.75 Gb/s per rank" in found["summary"]


def test_a_model_gives_the_link_its_sharing_its_latency_and_the_speed_of_its_cores(saved):
    nodes = "[nodes]\ncount = 2\ncores = 4\ncodec_speed = {}\n"
    network = '[network]\nbandwidth = "400Mb/s"\nlatency = "{}"\n'
    near, far, slow = (
        analyze(RAMP, model=saved(nodes.format(speed) + network.format(latency), "cluster.toml"))
        for speed, latency in [(1, "1us"), (1, "1s"), (0.001, "1us")]
    )
    assert (near.link_bit_per_s, near.verdict, slow.verdict, far.verdict) == (1e8, "compress", "raw", "raw")
    assert far.streams[0].raw_s == pytest.approx(1 + 8 * RAMP.nbytes / 1e8)


def test_on_unloaded_infiniband_with_one_rank_per_link_the_verdict_is_raw(cli, data):
    found = cli("compress", *data.glob("compress/*.npy"), "--model=infiniband", "--ranks-per-link=1", "--json").json
    assert (found["verdict"], {stream["codec"] for stream in found["streams"]}) == ("raw", {"raw"})


@pytest.mark.parametrize(
    "flags", ["", "--link 1Gb/s --model cloud", "--link 1Gb/s --load 130%", "--model cloud --ranks-per-link 0"]
)
def test_a_network_that_makes_no_sense_is_refused_before_the_data_is_read(cli, flags):
    assert cli("compress", "missing.npy", *flags.split()).code == 2


def test_a_result_from_before_models_and_recordings_still_loads_and_draws(tmp_path):
    analyze(RAMP, link="1Gb/s").save(tmp_path)
    document = json.loads((tmp_path / "result.json").read_text())
    del document["network"], document["run"]
    for key in ("messages", "network_bytes", "raw_s", "call", "language", "reduction"):
        del document["streams"][0][key]
    (tmp_path / "result.json").write_text(json.dumps(document))
    (tmp_path / "data/runs.parquet").unlink()
    assert load(tmp_path).page().count("<svg") == 4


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


def test_a_strided_view_larger_than_memory_is_sampled():
    (stream,) = read(np.broadcast_to(RAMP[:1024], (2**30, 1024)))
    assert (stream.bytes, {chunk.tobytes() for chunk in stream.chunks}) == (2**42, {RAMP[:1024].tobytes() * 32})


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
