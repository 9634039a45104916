"""Run the benchmarks, or those named: `power` is a whole script, and `power.emd` one function of it."""

import importlib
import sys

from hpcsift.core.compute import libraries, processor, workers

SCRIPTS = (
    "startup",
    "threads",
    "threads_findings",
    "pick",
    "pick_baseline",
    "pick_compare",
    "pick_mpi",
    "tuning",
    "power",
    "power_compare",
    "numa",
    "numa_verdicts",
    "numa_recording",
    "compress",
    "compress_coding",
    "compress_run",
    "simulator",
    "comm",
    "job",
    "job_cost",
    "scaling",
)


def main(names: list[str]) -> None:
    libraries.prepare(None)
    # This loads numpy, which must come after the line above.
    from hpcsift.core.compute import kernel

    # Else a small input that warms up would leave the loading of its kernels to a timed one.
    kernel.retire_stand_ins()
    print(f"{processor.cpu().get('model name', 'unknown processor')}, {workers.count()} cores")
    for name in names or SCRIPTS:
        script, _, function = name.partition(".")
        module = importlib.import_module(f"benchmarks.{script}")
        print(f"\n== {script}")
        for benchmark in [getattr(module, function)] if function else module.BENCHMARKS:
            benchmark()
            sys.stdout.flush()


main(sys.argv[1:])
