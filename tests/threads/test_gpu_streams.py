"""A rank's GPU streams are credited to it."""

from dataclasses import astuple

import pytest

from hpcsift.threads import analyze
from tests.threads.traces import Paraver, codes, otf2_metric, otf2_ranks

STEPS = 120
KERNEL_TICKS = (880, 200, 200, 200)
# In a step of 1,000 ticks a rank is busy for 100 and then its GPU is: 980 ticks at most, and 470 on average.
SHARES = (0, 0.51, 0.02, 0.47)
CUDA_LAUNCH = "63000001:1"


def offloading(streams=1, workers=0, unit="ns", counters=True):
    """Each stream runs the same kernel at the same time. Workers share a parallel region with their master."""
    trace = Paraver([1 + workers + streams] * 4, unit=unit)
    compute = trace.burst if counters else trace.state
    for start in range(0, 1000 * STEPS, 1000):
        for rank, ticks in enumerate(KERNEL_TICKS, 1):
            for thread in range(1, 2 + workers):
                compute(rank, start, start + 100, thread)
            if workers:
                trace.event(rank, start, "60000001:1")
                trace.event(rank, start + 100, "60000001:0")
            trace.event(rank, start + 100, CUDA_LAUNCH)
            for stream in range(streams):
                trace.state(rank, start + 100, start + 100 + ticks, 2 + workers + stream)
            trace.collective(rank, start + 100 + ticks, call=10)
    trace.end = 1000 * STEPS
    return trace


def row(*stream_names):
    return [name for rank in range(1, 5) for name in (f"THREAD 1.{rank}.1", *stream_names)]


def gpu_times(result):
    return result.threads["totals"].struct["gpu_time_ns"].to_list()


@pytest.mark.parametrize("name", ["CUDA-D1.S1-node", "GPU-D1.S1", "GPU_a2f80454.1", "OpenCL-GPU-CQ1-node", None])
def test_the_rank_whose_gpu_has_more_work_is_an_outlier(tmp_path, name):
    result = analyze(offloading().save(tmp_path, row(name) if name else ()))
    assert result.summary.startswith("Rank 0 has 4.4 times the GPU time of the other 3.")
    assert astuple(result.time)[1:] == pytest.approx(SHARES)
    assert codes(result) == ([] if name else ["streams_assumed"])


@pytest.mark.parametrize("memory", ["1GB", "20kB"])
@pytest.mark.parametrize("samples", ["bursts", "readings"])
def test_kernels_side_by_side_add_up_as_work_but_not_as_time(tmp_path, samples, memory):
    result = analyze(offloading(streams=2, unit="us").save(tmp_path), samples=samples, sample_memory=memory)
    assert gpu_times(result) == [2 * STEPS * ticks * 1000 for ticks in KERNEL_TICKS]
    assert astuple(result.time)[1:] == pytest.approx(SHARES)
    assert result.threads["cluster"].to_list() == [1, 0, 0, 0]
    assert ("sampled" in codes(result)) == (memory == "20kB")


@pytest.mark.parametrize("memory", ["1GB", "20kB"])
def test_a_kernel_outside_parallel_regions_is_no_serial_work(tmp_path, memory):
    result = analyze(offloading(workers=2).save(tmp_path), sample_memory=memory)
    assert astuple(result.time)[1:] == pytest.approx(SHARES)
    assert "The GPU of thread 0 of rank 0 works 4.4 times as long as the other GPUs." in result.summary


@pytest.mark.parametrize("memory", ["1GB", "20kB"])
def test_named_streams_need_no_hardware_counters(tmp_path, memory):
    result = analyze(offloading(counters=False).save(tmp_path, row("GPU-D1.S1")), sample_memory=memory)
    assert (result.counters, result.verdict) == (("gpu_time_ns",), "outliers")
    assert astuple(result.time)[1:] == pytest.approx(SHARES)


def test_several_gpus_of_one_rank_get_a_warning(tmp_path):
    assert codes(analyze(offloading(streams=2).save(tmp_path, row("GPU-D1.S1", "GPU-D1.S2")))) == []
    assert codes(analyze(offloading(streams=2).save(tmp_path, row("GPU-D1.S1", "GPU-D2.S1")))) == ["several_gpus"]


def test_representatives_keep_their_streams(tmp_path):
    analyze(offloading().save(tmp_path), representatives=tmp_path / "few.prv")
    assert sorted(gpu_times(analyze(tmp_path / "few.prv"))) == [200 * STEPS, 880 * STEPS]


def test_in_otf2_neither_an_idle_gpu_nor_a_host_that_waits_for_it_is_busy(tmp_path):
    otf2 = pytest.importorskip("otf2")
    with otf2_ranks(tmp_path / "trace", 4) as (archive, masters):
        known = archive.definitions
        main = known.region("main")
        synchronize = known.region("cudaDeviceSynchronize", paradigm=otf2.Paradigm.CUDA)
        kernel = known.region("stencil", paradigm=otf2.Paradigm.CUDA)
        idle = known.region("COMPUTE IDLE", paradigm=otf2.Paradigm.CUDA, region_role=otf2.RegionRole.ARTIFICIAL)
        instructions = otf2_metric(archive, "PAPI_TOT_INS", "ACCUMULATED_START")
        for master, ticks in zip(masters, KERNEL_TICKS, strict=True):
            context = known.location_group(
                f"CUDA of {master.group.name}",
                location_group_type=otf2.LocationGroupType.ACCELERATOR,
                system_tree_parent=master.group.system_tree_parent,
                creating_location_group=master.group,
            )
            host = archive.event_writer_from_location(master)
            stream = archive.event_writer_from_location(known.location("0", type=otf2.LocationType.GPU, group=context))
            host.enter(0, main)
            for start in range(0, 1000 * STEPS, 1000):
                host.metric(start, instructions, [start])
                host.metric(start + 100, instructions, [start + 100])
                host.enter(start + 100, synchronize)
                host.metric(start + 1000, instructions, [start + 1000])
                host.leave(start + 1000, synchronize)
                stream.enter(start, idle)
                stream.leave(start + 100, idle)
                stream.enter(start + 100, kernel)
                stream.leave(start + 100 + ticks, kernel)
    result = analyze(tmp_path / "trace")
    assert gpu_times(result) == [STEPS * ticks * 1000 for ticks in KERNEL_TICKS]
    assert result.threads["cluster"].to_list() == [1, 0, 0, 0]
    assert astuple(result.time)[1:] == pytest.approx(SHARES)
