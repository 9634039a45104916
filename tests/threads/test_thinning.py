"""A trace past --sample-memory, beside the same trace kept whole."""

import gzip
from dataclasses import astuple

import numpy as np
import pytest

from hpcsift.threads import analyze, read, synthetic
from hpcsift.threads.findings.timesplit import split_time
from hpcsift.threads.readers.paraver import trace
from hpcsift.threads.rule.partition import by_size

INSTRUCTIONS = synthetic.INSTRUCTIONS
LITTLE = "60kB"


def hybrid_trace(seed):
    """Ranks with teams, nested regions and collectives, in whole ticks that often tie. Most seeds cut it at an end."""
    rng = np.random.default_rng(seed)
    sizes, records, clock = rng.integers(1, 4, size=3), [], 1

    def burst(task, thread, begin, end):
        who = f"1:1:{task + 1}:{thread + 1}"
        records.append((begin, f"1:{who}:{begin}:{end}:1"))
        if (task, thread) != (seed % 4, seed % 2):  # which is left out for lack of counters
            records.append((end, f"2:{who}:{end}:42000050:{rng.integers(1, 1000)}"))

    def mark(task, time, event):
        records.append((time, f"2:1:1:{task + 1}:1:{time}:{event}"))

    for step in range(150):
        ends = []
        for task, size in enumerate(sizes):
            opens = clock + rng.integers(1, 9)
            burst(task, 0, clock, opens)
            lengths = rng.integers(3, 20, size=size)
            closes = opens + lengths.max() - rng.integers(2)
            for time, value in [(opens, 1), *[(opens + 1, 1), (opens + 2, 0)] * int(lengths.max() > 4), (closes, 0)]:
                mark(task, time, f"60000001:{value}")
            for thread, length in enumerate(lengths):
                burst(task, thread, opens, opens + length)
            if step % 3:
                mark(task, closes + rng.integers(2), "50000002:8")
            ends.append(closes + 2)
        clock = max(ends)
    start, stop = rng.integers(100) * (seed % 3 > 0), clock - rng.integers(200) * (seed % 5 > 1)
    lines = [line for time, line in sorted(records, key=lambda record: record[0]) if start <= time <= stop]
    tasks = ",".join(f"{size}:1" for size in sizes)
    return f"#Paraver (01/01/26 at 10:00):{stop}_ns:1(9):1:3({tasks})\n" + "\n".join(lines) + "\n"


def assert_exact_where_promised(path, memory, **options):
    whole, thinned = analyze(path, **options), analyze(path, sample_memory=memory, **options)
    assert "sampled" in [warning.code for warning in thinned.warnings]
    assert "sampled" not in [warning.code for warning in whole.warnings]
    assert astuple(thinned.time) == pytest.approx(astuple(whole.time), abs=1e-9)
    assert thinned.threads.select("id", "samples", "totals").equals(whole.threads.select("id", "samples", "totals"))
    assert thinned.threads["busy_s"].to_list() == pytest.approx(whole.threads["busy_s"].to_list())
    return whole, thinned


@pytest.mark.parametrize("seed", range(24))
def test_totals_and_time_shares_count_every_record(saved, seed):
    samples = "readings" if seed % 7 == 3 else "bursts"
    assert_exact_where_promised(saved(hybrid_trace(seed), "a.prv"), "20kB", samples=samples)


@pytest.mark.parametrize("pattern", ["bt/*", "epoch/*_16proc*", "imagemagick/*", "lulesh/*4+4*", "lulesh/*7+1*"])
def test_totals_and_time_shares_of_real_traces_count_every_record(data, pattern):
    (path,) = (data / "threads").glob(pattern + ".prv*")
    assert_exact_where_promised(path, "40kB")


def written(folder, planted):
    synthetic.write_paraver(planted.run, folder / "run.prv", counters=3)
    return folder / "run.prv"


def test_what_is_kept_depends_on_neither_blocks_nor_workers(tmp_path, monkeypatch):
    path = written(tmp_path, synthetic.groups(8, 1400))
    first = read(path, sample_memory=LITTLE, workers=1)
    monkeypatch.setattr(trace, "BLOCK_BYTES", 3000)
    path.write_bytes(gzip.compress(path.read_bytes(), 1))
    second = read(path, sample_memory=LITTLE, workers=3)
    assert first.offsets[-1] < 700
    assert np.array_equal(first.counters[INSTRUCTIONS], second.counters[INSTRUCTIONS])
    assert np.array_equal(first.whole.periods[INSTRUCTIONS], second.whole.periods[INSTRUCTIONS])


def test_the_kept_samples_are_in_order_and_spread_evenly_over_the_run_and_its_loop(tmp_path):
    planted = synthetic.groups(8, 7000)
    planted.run.counters[INSTRUCTIONS][:] = np.tile(np.arange(7000), 8)
    kept = read(written(tmp_path, planted), sample_memory="600kB").samples(INSTRUCTIONS).values()
    assert all((np.diff(own) > 0).all() for own in kept)
    places = np.concatenate(list(kept)).astype(int)
    for part in (places % 7, places // 1000):
        assert np.bincount(part) == pytest.approx(len(places) / 7, rel=0.15)


def test_a_short_thread_keeps_all_of_its_samples(saved):
    lines = [
        f"1:1:1:{task}:1:{time}:{time + 1}:1\n2:1:1:{task}:1:{time + 1}:42000050:5\n"
        for time in range(0, 10_000, 2)
        for task in (1, 2)[: 1 + (time % 200 == 0)]
    ]
    path = saved("#Paraver (01/01/26 at 10:00):10_ns:1(2):1:2(1:1,1:1)\n" + "".join(lines), "a.prv")
    run = read(path, sample_memory=LITTLE)
    assert np.diff(run.offsets).tolist() == [pytest.approx(700, rel=0.15), 50]
    assert run.sample_counts.tolist() == [5000, 50]


@pytest.mark.parametrize("plant", [synthetic.groups, synthetic.outliers, synthetic.only_ipc])
def test_planted_clusters_are_found_from_a_tenth_of_the_samples(tmp_path, plant):
    planted = plant(16, 4200)
    result = analyze(written(tmp_path, planted), sample_memory="750kB")
    assert np.array_equal(result.threads["cluster"], by_size(planted.labels))


@pytest.mark.parametrize("process", synthetic.PROCESSES)
def test_the_draw_makes_no_clusters(tmp_path, process):
    assert analyze(written(tmp_path, synthetic.alike(process, 16, 2100)), sample_memory="300kB").verdict == "uniform"


def test_a_trace_in_order_of_threads_gets_no_wrong_time_shares(saved):
    header, *lines = hybrid_trace(0).splitlines()
    path = saved("\n".join([header, *sorted(lines, key=lambda line: line.split(":")[3:5]), ""]), "a.prv")
    run = read(path, sample_memory="20kB")
    assert "unsorted" in [notice.code for notice in run.notices]
    assert split_time(run).imbalance_share is None
