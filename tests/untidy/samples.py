"""One small sample of everything that hpcsift reads, and what a user does with it."""

import functools
import gzip
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import hpcsift
from hpcsift.compress.benchmark import metrics
from hpcsift.compress.benchmark.result import BenchResult
from hpcsift.compress.criteria import heuristics
from hpcsift.compress.simulation.analysis import simulate
from hpcsift.core.result import Provenance
from hpcsift.core.storage import write_result
from hpcsift.numa.plan import read_plan
from tests.pick.mpi_settings.simulated import crashing, raced
from tests.untidy import job, written
from tests.untidy import measurements as made


class Sample(NamedTuple):
    """`make` gives the content of one file, or of several by their names, of which the first is given to `use`."""

    make: Callable
    use: Callable

    def files(self):
        contents = self.make()
        named = contents if isinstance(contents, dict) else {"input": contents}
        return {name: content.encode() if isinstance(content, str) else content for name, content in named.items()}


def lay_out(files, folder):
    """Writes the files, and gives the first, or the folder in which it lies."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / next(iter(files)).partition("/")[0]


def left_by(write):
    """Makes the files that `write` leaves at a path."""

    @functools.cache
    def make():
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder, "out"))
            paths = sorted(path for path in Path(folder).rglob("*") if path.is_file() and "tables" not in path.parts)
            return {str(path.relative_to(folder)): path.read_bytes() for path in paths}

    return make


def threads(path):
    return hpcsift.threads.analyze(path, workers=1)


def slowness(path):
    return hpcsift.job.analyze(path, workers=1)


def pick(path):
    return hpcsift.pick.analyze(path, workers=1)


def by_name(path):
    return hpcsift.pick.analyze(path, candidates=["name"], workers=1)


def power(path):
    return hpcsift.power.analyze(path, workers=1)


def compare(path):
    return hpcsift.power.compare(path, workers=1)


def numa(path):
    return hpcsift.numa.analyze(path, nodes=2, workers=1)


def topology(path):
    return hpcsift.numa.analyze(tuple(np.array(made.ACCESSES).T), topology=path, workers=1)


def compress(path, **options):
    return hpcsift.compress.analyze(path, link="1Gb/s", **options)


def measured(timed):
    fields = {name: getattr(timed, name) for name in ("processor", "quick", "count_bytes_per_s", "network")}
    words = {"verdict": "measured", "summary": "Timed.", "advice": (), "warnings": ()}
    return BenchResult(**words, **fields, provenance=Provenance.of((), 0), cases=pl.DataFrame(timed.cases))


def simulated(**options):
    given = {"model": "paper1", "metrics": measured(written.timed_codecs()), "ranks": 2, "workers": 1}
    return simulate(**given | options)


def decided(path):
    table = heuristics.read(path)
    return table.choose(np.float64, 10**6, 0.3, table.load_at(1e8))


def decoded(path):
    """The checksum is added here, as it would else stop all damage at the door."""
    body = path.read_bytes()
    return hpcsift.compress.decode(body + zlib.crc32(body).to_bytes(4, "little"), max_bytes=2**24)


VALUES = np.arange(64.0) // 4
ACCESS_TABLE = "thread,op,address\n" + made.accesses("{thread},W,{address}")

# By analysis and format. What follows a blank names one of the format's forms.
INPUTS = {
    "threads/paraver": Sample(made.paraver, threads),
    "threads/otf2": Sample(left_by(made.otf2_archive), threads),
    "threads/perf csv": Sample(lambda: made.perf_threads(made.PERF_CSV), threads),
    "threads/perf json": Sample(lambda: made.perf_threads(made.PERF_JSON), threads),
    "threads/table": Sample(made.counters, threads),
    "threads/table parquet": Sample(lambda: made.parquet(made.counters()), threads),
    "job/recording": Sample(job.sealed_files, slowness),
    "job/recording unsealed": Sample(job.unsealed_files, lambda path: slowness(job.sealed(path))),
    "pick/hyperfine": Sample(made.hyperfine, pick),
    "pick/hyperfine 2": Sample(made.hyperfine_2, pick),
    "pick/t4": Sample(made.t4, pick),
    "pick/kernel-tuner": Sample(made.kernel_tuner, pick),
    "pick/pytest-benchmark": Sample(made.pytest_benchmark, pick),
    "pick/gbench json": Sample(made.gbench_json, by_name),
    "pick/gbench csv": Sample(made.gbench_csv, by_name),
    "pick/pyperf": Sample(made.pyperf, pick),
    "pick/mpi-benchmarks osu": Sample(made.osu, pick),
    "pick/mpi-benchmarks intel": Sample(made.intel_mpi, pick),
    "pick/nccl-tests": Sample(made.nccl, pick),
    "pick/reprompi": Sample(made.reprompi, pick),
    "pick/adcl": Sample(made.adcl, pick),
    "pick/table": Sample(made.timings, pick),
    "pick/table gzip": Sample(lambda: gzip.compress(made.timings().encode(), mtime=0), pick),
    "power/recording": Sample(lambda: made.power_recording(["app"]), power),
    "power/recording compared": Sample(made.power_recording, compare),
    "power/geopm": Sample(made.geopm, power),
    "power/energibridge": Sample(made.energibridge, power),
    "power/power-gadget": Sample(made.power_gadget, power),
    "power/nvidia-smi": Sample(made.nvidia_smi, power),
    "power/nvidia-smi bare": Sample(lambda: made.nvidia_smi(header=False), power),
    "power/dmon": Sample(made.dmon, power),
    "power/dcgmi": Sample(made.dcgmi, power),
    "power/xpu-smi": Sample(made.xpu_smi, power),
    "power/tegrastats": Sample(made.tegrastats, power),
    "power/perf csv": Sample(
        lambda: made.perf_energy("{:6}.000000000,{:.2f},Joules,power/energy-{}/,1,100.00,,"), power
    ),
    "power/perf plain": Sample(lambda: made.perf_energy("{:6}.000000000 {:12.2f} Joules power/energy-{}/"), power),
    "power/turbostat": Sample(made.turbostat, power),
    "power/pcm": Sample(made.pcm, power),
    "power/pmt": Sample(made.pmt, power),
    "power/sacct": Sample(made.sacct, compare),
    "power/codecarbon": Sample(made.codecarbon, compare),
    "power/runs": Sample(made.runs_table, compare),
    "power/sh5util": Sample(made.sh5util, power),
    "power/table dated": Sample(made.power_table, power),
    "power/table long": Sample(made.rhythm, power),
    "numa/lackey": Sample(made.lackey, numa),
    "numa/pin": Sample(lambda: made.accesses("0x400810: W {address:#x}; TID: {tid}"), numa),
    "numa/numalize": Sample(lambda: made.page_counts(**{"alloc.location": "a.c:12", "structure.name": "u"}), numa),
    "numa/perf-mem blanks": Sample(lambda: made.perf_mem(" "), numa),
    "numa/perf-mem commas": Sample(lambda: made.perf_mem(","), numa),
    "numa/perf-script": Sample(lambda: made.accesses("  700/{tid} [00{thread}] mem-loads:     {address:x}"), numa),
    "numa/perf-script periods": Sample(
        lambda: made.accesses("  700/{tid} [00{thread}]       {thread}500 mem-loads:     {address:x}"), numa
    ),
    "numa/table accesses": Sample(lambda: {"a.csv": ACCESS_TABLE, "a.alloc.csv": made.allocations()}, numa),
    "numa/table counts": Sample(made.page_counts, numa),
    "numa/topology numactl": Sample(lambda: made.NUMACTL, topology),
    "numa/topology lscpu": Sample(lambda: made.LSCPU, topology),
    "numa/topology parsable": Sample(lambda: made.LSCPU_PARSABLE, topology),
    "numa/recording counts": Sample(lambda: written.numa_recording("counts"), numa),
    "numa/recording full": Sample(lambda: written.numa_recording("full"), numa),
    "numa/plan": Sample(written.plan, read_plan),
    "compress/npy": Sample(lambda: made.arrays(np.save, VALUES), compress),
    "compress/npz": Sample(lambda: made.arrays(np.savez_compressed, values=VALUES), compress),
    "compress/raw": Sample(VALUES.tobytes, lambda path: compress(path, dtype="float64")),
    "compress/recording": Sample(written.mpi_recording, compress),
    "compress/recording replayed": Sample(written.mpi_recording, lambda path: simulated(workload=path, ranks=None)),
    "compress/model": Sample(written.cluster, lambda path: simulated(model=path)),
    "compress/metrics": Sample(
        left_by(lambda path: metrics.write(path, written.timed_codecs())), lambda path: simulated(metrics=path)
    ),
    "compress/heuristics": Sample(left_by(lambda path: heuristics.write(path, written.decisions())), decided),
    **{
        f"compress/frame {codec}": Sample(lambda codec=codec: hpcsift.compress.encode(VALUES, codec)[:-4], decoded)
        for codec in hpcsift.compress.CODECS
    },
}


def saved(analysed):
    def write(folder):
        folder.mkdir()
        write_result(analysed(), folder)

    return Sample(left_by(write), hpcsift.load)


def saved_from(name):
    def analysed():
        with tempfile.TemporaryDirectory() as folder:
            return INPUTS[name].use(lay_out(INPUTS[name].files(), Path(folder)))

    return saved(analysed)


RESULTS = {
    "hpcsift.job": saved(lambda: hpcsift.job.analyze(job.named(2), baseline=job.named(2, "none"))),
    "hpcsift.job.compare": saved(lambda: hpcsift.job.compare([job.named(2, "none"), job.named(4)])),
    "hpcsift.threads": saved_from("threads/paraver"),
    "hpcsift.pick": saved_from("pick/table"),
    "hpcsift.pick.run": saved(lambda: hpcsift.pick.run(["echo 1", "echo 2"], rounds=3, time_from=r"(\d)")),
    "hpcsift.pick.compare": saved(lambda: hpcsift.pick.compare({"a": [1, 2, 3], "b": [1]}, {"a": [7, 8, 9]})),
    "hpcsift.pick.mpi": saved(lambda: raced(crashing("exit code 1"))),
    "hpcsift.power": saved_from("power/table long"),
    "hpcsift.power.compare": saved_from("power/sacct"),
    "hpcsift.numa": saved_from("numa/table accesses"),
    "hpcsift.compress": saved_from("compress/recording"),
    "hpcsift.compress.bench": saved(lambda: measured(written.timed_codecs())),
    "hpcsift.compress.simulate": saved_from("compress/model"),
}
SAMPLES = INPUTS | RESULTS
