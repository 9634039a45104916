"""Whether `job` is right, and how it grows. It needs Open MPI, gcc, clang and LAMMPS, and 2 idle cores.

`peers` also needs $HPCSIFT_TALP, the path of DLB's libdlb_mpi.so, and $HPCSIFT_MPIP, that of libmpiP.so.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.job_cost import ENVIRONMENT, RECORDER, output_of
from benchmarks.timing import COMMAND, in_process
from hpcsift import job
from hpcsift.core.words import binary, percent, si
from hpcsift.job import synthetic

PROGRAMS = Path(__file__).parents[1] / "tests" / "job" / "programs"
ON_TWO_RANKS = ["mpirun.openmpi", "-n", "2"]
ON_FOUR_RANKS = ["taskset", "-c", "0,1", "mpirun.openmpi", "--oversubscribe", "--bind-to", "none", "-n", "4"]
LAMMPS = ["lmp", "-log", "none", "-in", str(Path(__file__).parents[1] / "examples" / "slab.lammps")]
SLAB = [*ON_TWO_RANKS, *LAMMPS]
# The findings that each shape of the programs should get, and no others. Four ranks also get `pinning`.
RANK_SHAPES = {
    "fine": ["even", "neighbours", "pipeline"],
    "imbalance": ["heavy", "rotating", "polling", "independent", "pairs", "master_worker"],
    "serial": ["chain", "serial_phase"],
    "blocked": ["sleeping"],
}
ONLY_ON_TWO = {
    "communication": ["halo", "chatty"],
    "imbalance": ["rotating_neighbours"],
    "serial": ["between_barriers"],
}
ONLY_ON_FOUR = {"imbalance": ["slight"]}
TEAM_SHAPES = {
    "fine": ["even", "tasks", "passing", "alone"],
    "imbalance": ["uneven", "rotating", "barriers"],
    "serial": ["serial", "single", "critical", "locking", "passing_serial"],
    "blocked": ["sleeping_thread", "sleeping"],
}
STEPS = "400"
SAVE_SIMULATED = """
import sys
from pathlib import Path
from hpcsift.job.synthetic import simulate
from hpcsift.recording.job.writing import write
write(simulate("imbalance", ranks=int(sys.argv[1]), steps=512)[0], Path(sys.argv[2]))
"""


def met(holds: bool) -> str:
    return "met" if holds else "MISSED"


def recorded(command: list[str], **variables: str) -> tuple[job.JobResult, str]:
    """The answer, and what the program printed on either stream."""
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [*RECORDER, f"{folder}/out", *command],
            env=ENVIRONMENT | variables,
            cwd=folder,
            check=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        reports = [path.read_text() for path in Path(folder).glob("*.mpiP")]
        return job.analyze(f"{folder}/out"), "".join([done.stdout, *reports])


def codes(result: job.JobResult) -> set[str]:
    return {finding.code for finding in result.findings}


def loop_s(printed: str) -> float:
    return float(re.findall(r"Loop time of (\S+)", printed)[-1])


def own_balance(printed: str) -> float:
    """The mean rank over the busiest, in LAMMPS's timers of its computing."""
    rows = re.findall(r"^(?:Pair|Neigh|Modify) *\| *\S+ *\| *(\S+) *\| *(\S+)", printed, re.MULTILINE)
    return sum(float(mean) for mean, _ in rows) / sum(float(most) for _, most in rows)


def slab() -> None:
    errors = []
    predicted = []
    uneven_s = []
    balanced_s = []
    leaders = []
    for _ in range(7):
        result, printed = recorded(SLAB)
        errors.append(abs(result.efficiency.load_balance - own_balance(printed)))
        predicted.append(sum(finding.gain_share for finding in result.findings if finding.code == "imbalance"))
        leaders.append("PairLJCut::compute" in result.functions[0].name)
        uneven_s.append(loop_s(output_of(SLAB)))
        balanced_s.append(loop_s(output_of([*SLAB, "-var", "rebalance", "yes"])))
    error = statistics.median(errors)
    print(f"Slab, load balance against LAMMPS's timers: {error:.3f} off, at most {max(errors):.3f} ", end="")
    print(f"(target 0.02, {met(error <= 0.02)})")
    print(f"Slab, PairLJCut::compute leads in {sum(leaders)} of 7 ({met(all(leaders))})")
    gain = statistics.median(predicted)
    real = 1 - statistics.median(balanced_s) / statistics.median(uneven_s)
    print(f"Slab, gain: {gain:.1%} predicted, {real:.1%} real (target 5 points, {met(abs(gain - real) <= 0.05)})")
    clean = sum("imbalance" not in codes(recorded([*SLAB, "-var", "channel", "32"])[0]) for _ in range(10))
    print(f"The even slab has no imbalance in {clean} of 10 (target 9, {met(clean >= 9)})")


def peers() -> None:
    """Both run behind our library, so that all three see the same run."""
    if not {"HPCSIFT_TALP", "HPCSIFT_MPIP"} <= os.environ.keys():
        print("TALP and mpiP: skipped, since $HPCSIFT_TALP and $HPCSIFT_MPIP are not set")
        return
    result, printed = recorded(_behind_ours(os.environ["HPCSIFT_TALP"]), DLB_ARGS="--talp")
    ours = result.efficiency
    for name, value in {
        "Parallel": ours.parallel,
        "Load Balance": ours.load_balance,
        "Comm": ours.communication,
    }.items():
        theirs = re.findall(rf"{name}[\w ]*: +([\d.]+)", printed)[0]
        print(f"{name}: {value:.3f}; TALP: {theirs}")

    result, printed = recorded(_behind_ours(os.environ["HPCSIFT_MPIP"]))
    for rank, theirs in re.findall(r"^ +(\d) +[\d.]+ +([\d.e-]+) +[\d.]+$", printed, re.MULTILINE):
        print(f"Rank {rank} in MPI: {result.ranks['mpi_s'][int(rank)]:.4f} s; mpiP: {theirs} s")
    by_site = re.findall(r"^(\w+) +\d+ +\* +(\d+) +\S+ +(\S+) +\S+ +\S+ +\S+$", printed, re.MULTILINE)
    for name in ("Send", "Wait", "Allreduce"):
        count, time_s = result.calls.filter(name=f"MPI_{name}").select(pl.col("count", "time_s").sum()).row(0)
        their_count = sum(int(calls) for call, calls, _ in by_site if call == name)
        their_s = sum(int(calls) * float(mean_ms) / 1000 for call, calls, mean_ms in by_site if call == name)
        print(f"MPI_{name}: {count:,} calls in {si(time_s, 's')}; mpiP: {their_count:,} in {si(their_s, 's')}")


def _behind_ours(library: str) -> list[str]:
    return [*ON_TWO_RANKS, "sh", "-c", 'LD_PRELOAD="$LD_PRELOAD:$0" exec "$@"', library, *LAMMPS]


def _built(folder: str, compiler: str, name: str) -> str:
    target = str(Path(folder, f"{name}-{compiler}"))
    output_of([compiler, "-O2", "-fopenmp", str(PROGRAMS / f"{name}.c"), "-o", target])
    return target


def _tally(title: str, command: list[str], tables: list[dict[str, list[str]]], also: set[str]) -> None:
    cases = [(code, shape) for table in tables for code, shapes in table.items() for shape in shapes]
    wrong = []
    for code, shape in cases:
        found = codes(recorded([*command, shape, STEPS])[0])
        if found != ({code} | also) - {"fine"}:
            wrong.append(f"; {shape} got {' and '.join(sorted(found)) or 'fine'}")
    right = len(cases) - len(wrong)
    print(f"{title}: {right} of {len(cases)} get exactly their findings ({met(not wrong)}){''.join(wrong)}")


def planted_ranks() -> None:
    with tempfile.TemporaryDirectory() as folder:
        ranks = _built(folder, "mpicc.openmpi", "ranks")
        _tally("2 ranks", [*ON_TWO_RANKS, ranks], [RANK_SHAPES, ONLY_ON_TWO], set())
        _tally("4 ranks on 2 cores", [*ON_FOUR_RANKS, ranks], [RANK_SHAPES, ONLY_ON_FOUR], {"pinning"})
        for shape in ("heavy", "rotating"):
            balance = recorded([*ON_FOUR_RANKS, ranks, shape, STEPS])[0].efficiency.load_balance
            print(f"Balance of {shape} on 4 ranks: {balance:.3f} (target 0.75, {met(abs(balance - 0.75) <= 0.03)})")
        with subprocess.Popen(["taskset", "-c", "1", "sh", "-c", "while :; do :; done"]) as loop:
            try:
                _tally("Beside a busy loop", [*ON_TWO_RANKS, ranks], [{"contention": RANK_SHAPES["fine"]}], set())
            finally:
                loop.kill()


def planted_threads() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for compiler in ("gcc", "clang"):
            teams = _built(folder, compiler, "teams")
            _tally(f"2 threads, {compiler}", [teams], [TEAM_SHAPES], set())
            _tally(f"2 threads on one core, {compiler}", ["taskset", "-c", "0", teams], [{"pinning": ["even"]}], set())


def simulated() -> None:
    """Jobs of many sizes and amounts of noise."""
    right = 0
    errors = []
    faults = list(synthetic.FAULTS)
    trials = 20 * len(faults)
    for seed in range(trials):
        shape = {"ranks": (2, 5, 16, 100)[seed // len(faults) % 4], "threads": 2 + seed % 5, "steps": 30 + 7 * seed}
        noise = 0.005 * (1 + seed % 7)
        recording, truth = synthetic.simulate(faults[seed % len(faults)], **shape, noise=noise, seed=1000 + seed)
        result = job.analyze(recording)
        if codes(result) == {truth.code} - {"fine"}:
            right += 1
            errors += [abs(found.gain_share - truth.gain_share) for found in result.findings if found.gain_share]
    off = f"{percent(statistics.median(errors))} of the run, at most {percent(max(errors))}"
    print(f"Simulated jobs: {right} of {trials} get exactly their finding. The gain is off by {off}")


def growth() -> None:
    """The whole command, from the snapshots on disk to the page."""
    times_s = {}
    for ranks in (1000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            output_of([sys.executable, "-c", SAVE_SIMULATED, str(ranks), f"{folder}/job"])
            command = [*COMMAND, "job", f"{folder}/job", "-o", f"{folder}/page", "--json", "-q"]
            runs = [in_process(command) for _ in range(3)]
        times_s[ranks] = statistics.median(seconds for seconds, _, _ in runs)
        peak = max(peak for _, peak, _ in runs)
        print(f"{ranks:,} ranks: {si(times_s[ranks], 's')}, {binary(peak)} (target 1 GiB, {met(peak < 2**30)})")
    ratio = times_s[10_000] / times_s[1000]
    print(f"Ten times the ranks take {ratio:.1f} times as long (target 12, {met(ratio <= 12)})")


BENCHMARKS = (slab, peers, planted_ranks, planted_threads, simulated, growth)
