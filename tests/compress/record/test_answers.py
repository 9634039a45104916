import json
import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import hpcsift
from hpcsift.compress import analyze, read, wording
from hpcsift.compress.readers.recorded import streams_of
from hpcsift.compress.record import ranks
from hpcsift.compress.record.recording import Recording
from hpcsift.compress.record.samples import Sample
from hpcsift.compress.record.sites import Site

ZEROS = np.zeros(100_000, np.uint8)
NOISE = np.random.default_rng(0).integers(0, 256, 100_000, dtype=np.uint8)
# 100,000 bytes take one second, so the time of coding does not show.
LINK = "800kb/s"


def run_of(hosts, *flows, computing_s=10.0, **facts):
    """A flow is a call, its payload, and the count of its messages by (source, peer)."""
    rows = [
        (*pair, site, "uint8", 17, count, count * len(data))
        for site, (_, data, counts) in enumerate(flows)
        for pair, count in counts.items()
    ]
    recording = Recording(
        origin="a run",
        hosts=tuple(hosts),
        elapsed_s=np.full(len(hosts), 99.0),
        in_mpi_s=99 - np.linspace(1, computing_s, len(hosts)),
        sites=tuple(Site(call, f"main.c:{line}", "native") for line, (call, _, _) in enumerate(flows)),
        totals=pl.DataFrame(rows, ["source", "peer", "site", "dtype", "size_class", "messages", "bytes"], orient="row"),
        samples=tuple(Sample(site, data.dtype, 17, len(data), data) for site, (_, data, _) in enumerate(flows)),
        warnings=(),
        **{"command": ("mpirun", "-n", "2", "./my app")} | facts,
    )
    return streams_of(recording)


def test_the_transfers_and_the_whole_run_are_as_worked_by_hand():
    """Rank 0 sends 6 s of zeros and 2 s of noise, while rank 1 sends 4 s of noise back."""
    result = analyze(
        run_of("ab", ("MPI_Send", ZEROS, {(0, 1): 6}), ("MPI_Send", NOISE, {(0, 1): 2, (1, 0): 4})), link=LINK
    )
    assert [(stream.name, stream.messages, stream.bytes, stream.codec == "raw") for stream in result.streams] == [
        ("main.c:0 MPI_Send", 6, 600_000, False),
        ("main.c:1 MPI_Send", 6, 600_000, True),
    ]
    assert (result.speedup, result.run.raw_s, result.run.compressed_s) == pytest.approx((2, 18, 14), rel=0.01)
    assert "make the whole run 1.3 times as fast: 14 s in place of 18 s." in result.summary


def test_messages_within_a_host_gain_nothing():
    result = analyze(run_of("aab", ("MPI_Send", ZEROS, {(0, 1): 50}), ("MPI_Send", NOISE, {(1, 2): 1})), link=LINK)
    zeros = result.streams[0]
    assert (zeros.bytes, zeros.network_bytes, zeros.codec, zeros.break_even_bit_per_s) == (5_000_000, 0, "raw", None)
    assert (result.verdict, result.speedup, result.run.speedup, result.run.raw_s) == ("raw", 1, 1, 11)
    assert "<svg" in result.page()


def test_ranks_that_ran_on_one_host_can_be_spread():
    ring = run_of("aaaa", ("MPI_Send", ZEROS, {(rank, (rank + 1) % 4): 1 for rank in range(4)}))
    here = analyze(ring, link=LINK)
    assert (here.verdict, here.run.network_bytes, here.run.spread_speedup > 100) == ("raw", 0, True)
    assert "--ranks-per-link" in here.advice[0]
    assert "<svg" in here.page()
    pairs, apart = (analyze(ring, link=LINK, ranks_per_link=count).run for count in (2, 1))
    assert (pairs.hosts, pairs.network_bytes, apart.hosts, apart.network_bytes) == (2, 200_000, 4, 400_000)
    assert analyze(ring, model="paper1").run.hosts == 2
    assert analyze(ring, model="cloud").run.network_bytes == 0


@pytest.mark.parametrize(
    ("network", "opening"),
    [
        ({"link": LINK}, "To ask about a cluster, add `--ranks-per-link 1`"),
        ({"model": "cloud"}, "Record the program with as many ranks as the real job has"),
        ({"model": "cloud", "ranks_per_link": 8}, "Give a `--ranks-per-link` under 2"),
    ],
)
def test_the_advice_for_ranks_on_one_host_fits_what_was_asked(network, opening):
    result = analyze(run_of("aa", ("MPI_Send", ZEROS, {(0, 1): 1})), **network)
    assert result.advice[0].startswith(opening)
    assert ("would fit on one host of cloud" in result.summary) == ("model" in network)


def test_the_largest_site_leads_the_table_though_only_a_small_one_gains():
    half_noise = NOISE & 15
    sends = [("MPI_Send", ZEROS, {(0, 1): 1}), ("MPI_Send", NOISE, {(0, 1): 60}), ("MPI_Reduce", ZEROS, {(0, 1): 5})]
    report = analyze(run_of("ab", *sends), link=LINK).report()
    assert [row[2].text for row in report.table.rows] == ["6 MB", "500 kB", "100 kB"]
    assert "Most is gained at main.c:0 MPI_Send" in [plot.title for plot in report.plots]

    (row,) = analyze(run_of("ab", ("MPI_Send", half_noise, {(0, 1): 1})), link="100Tb/s").report().table.rows
    codec, ratio, speedup = row[4:7]
    assert (codec, ratio.text[:5], ratio.value, speedup.text) == ("none", "up to", pytest.approx(2, rel=0.03), "-")


@pytest.mark.parametrize(("share", "hosts", "codes"), [(0.05, "ab", []), (0.5, "ab", ["starved"]), (0.5, "aa", [])])
def test_a_whole_run_from_starved_ranks_gets_a_warning(share, hosts, codes):
    result = analyze(run_of(hosts, ("MPI_Send", ZEROS, {(0, 1): 6}), core_wait_share=share), link=LINK)
    assert [warning.code for warning in result.warnings] == codes


def test_the_recorded_hosts_are_kept_and_only_ranks_that_send_share_a_link():
    both = run_of("abab", ("MPI_Send", NOISE, {(0, 1): 1, (2, 3): 1}))
    one = run_of("abab", ("MPI_Send", NOISE, {(0, 1): 1, (2, 0): 1}))
    assert [analyze(run, link=LINK).link_bit_per_s for run in (both, one)] == [4e5, 8e5]
    assert analyze(both, link=LINK, ranks_per_link=2).run.network_bytes == 200_000


def test_a_reduction_stays_raw_and_the_root_of_a_broadcast_does_not_send_every_copy():
    to_all = {(0, peer): 1 for peer in (1, 2, 3)}
    broadcast, scatter, reduction = (
        analyze(run_of("abcd", (call, ZEROS, to_all)), link=LINK) for call in ("MPI_Bcast", "MPI_Scatter", "MPI_Reduce")
    )
    assert (broadcast.run.raw_s, scatter.run.raw_s) == pytest.approx((11, 13))
    assert (scatter.verdict, reduction.verdict) == ("compress", "raw")
    assert reduction.notes[0].startswith("Reductions take 100%")
    assert "<svg" in reduction.page()


@pytest.mark.parametrize(
    ("facts", "ending"),
    [
        ({}, "-- mpirun -n 2 './my app'`."),
        ({"mpicc": "/opt/mpicc"}, "--mpicc /opt/mpicc -- mpirun -n 2 './my app'`."),
        ({"command": ("./app",)}, "-- ./app`, after the launcher if the recorder stood there."),
    ],
)
def test_the_advice_for_a_compiled_program_is_its_own_command_and_no_codec(facts, ending):
    result = analyze(run_of("ab", ("MPI_Send", ZEROS, {(0, 1): 6}), **facts), link=LINK)
    assert result.advice == (f"Get the gain with `hpcsift compress run {ending}",)
    assert "predicts each message from earlier ones" in result.notes[0]
    assert result.report().badge == "Compression pays"


def test_the_command_is_not_advised_where_the_whole_run_gains_too_little():
    """The codec saves 1 s of 91."""
    result = analyze(run_of("ab", ("MPI_Send", ZEROS, {(0, 1): 1}), computing_s=90), link=LINK)
    assert (result.verdict, result.advice, result.report().badge) == ("compress", (), "Little to gain")
    assert "only 1.1% faster" in result.summary


def test_the_command_is_not_advised_on_a_link_on_which_it_sends_raw():
    result = analyze(run_of("ab", ("MPI_Send", ZEROS, {(0, 1): 60})), link=LINK)
    for bit_per_s, is_advised in [(3e9, True), (4e9, False)]:
        advice = wording.advice(replace(result, link_bit_per_s=bit_per_s, links=at_speed(result, bit_per_s)))
        assert ("compress run" in " ".join(advice)) == is_advised


def at_speed(result, bit_per_s):
    """Its row of the table of links, as if that held on another link."""
    return result.links.filter(link_bit_per_s=result.link_bit_per_s).with_columns(link_bit_per_s=bit_per_s)


@pytest.mark.parametrize(
    "call", ["Ssend", "Issend", "Psend_init", "Ibcast", "Ialltoallv", "Alltoallw", "Neighbor_alltoall"]
)
def test_no_gain_is_promised_for_a_call_that_is_never_coded(call):
    result = analyze(run_of("ab", (f"MPI_{call}", ZEROS, {(0, 1): 6})), link=LINK)
    assert (result.verdict, result.run.speedup, result.warnings) == ("raw", 1, ())
    assert result.notes[0].startswith(f"The messages of `MPI_{call}` take 100%")
    assert "compress run" not in " ".join(result.advice)
    assert "<svg" in result.page()


@pytest.mark.parametrize("call", ["Isend", "Sendrecv", "Bcast", "Allgatherv", "Alltoall"])
def test_a_coded_call_gains_from_4_kib_on(call):
    runs = [run_of("ab", (f"MPI_{call}", ZEROS[:size], {(0, 1): 600})) for size in (4095, 4096)]
    assert [analyze(run, link=LINK).verdict for run in runs] == ["raw", "compress"]


def test_a_recorded_python_program_is_answered_saved_and_loaded(cli, exchange, tmp_path):
    found = cli("compress", exchange[0], "--link", "1Mb/s", "--ranks-per-link", 1, "--json", "-o", tmp_path).json
    ramp, reduction, noise = found["streams"][:3]
    assert (ramp["bytes"], ramp["dtype"], ramp["call"], ramp["ratio"] > 20) == (
        8_000_000,
        "int32",
        "MPI_Sendrecv",
        True,
    )
    assert (reduction["codec"], noise["codec"], noise["break_even_bit_per_s"]) == ("raw", "raw", None)
    assert found["speedup"] == pytest.approx(9.3e6 / (1.3e6 + 8e6 / ramp["speedup"]), rel=0.001)
    assert any("hpcsift.compress.Comm" in line for line in found["advice"])
    assert hpcsift.load(tmp_path).to_dict() == found
    assert ramp["name"] in (tmp_path / "report.html").read_text()


@pytest.fixture
def copy(exchange, tmp_path):
    return shutil.copytree(exchange[0], tmp_path / "copy")


def test_a_recording_stands_alone(copy, exchange, tmp_path):
    for source, message in [([copy, exchange[0]], "by itself"), (copy / "recording.json", "Give its folder")]:
        with pytest.raises(hpcsift.Error, match=message):
            read(source)


def test_a_newer_recording_is_refused_by_name(copy):
    (copy / "recording.json").write_text(json.dumps({"format": "hpcsift.compress.recording", "format_version": 2}))
    with pytest.raises(hpcsift.Error, match="version 2"):
        read(copy)


def test_a_missing_rank_is_a_warning(copy):
    shutil.rmtree(copy / "rank-0")
    result = analyze(copy, link="1Gb/s")
    assert (result.streams[0].bytes, result.warnings[0].code) == (4_000_000, "missing_ranks")


def test_a_site_without_samples_counts_as_raw_and_is_named(copy):
    for path in copy.glob("rank-*/samples"):
        path.write_bytes(b"")
    result = analyze(copy, link="1Mb/s", ranks_per_link=1)
    assert (result.speedup, result.warnings[0].code) == (1, "unsampled")


def test_a_record_for_a_rank_that_does_not_exist_is_an_error(copy):
    np.memmap(copy / "rank-1/totals", ranks.TOTAL, "r+", ranks.STATE.itemsize)["peer"] = 2
    with pytest.raises(hpcsift.Error, match="rank-1/totals: this part of the recording is damaged"):
        read(copy)


@pytest.mark.parametrize("name", ["totals", "sites", "samples"])
def test_any_damage_gives_an_error_or_an_answer_and_never_a_traceback(copy, name):
    rng, path, refused = np.random.default_rng(0), copy / "rank-0" / name, 0
    whole = path.read_bytes()
    for _ in range(60):
        damaged = bytearray(whole[: rng.integers(1, len(whole))] if rng.random() < 0.3 else whole)
        damaged[rng.integers(min(len(damaged), 16 if name == "samples" else 200))] = rng.integers(256)
        path.write_bytes(damaged)
        try:
            assert read(copy)[0].bytes >= 4_000_000
        except hpcsift.Error:
            refused += 1
    assert refused
