"""Each planted fault is found in a simulated job, with what mending it really gains there, and nothing else is."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from hpcsift.job import analyze
from hpcsift.job.findings.rotation import cause_among_threads
from hpcsift.job.simulation.hanging import STUCK_S
from hpcsift.job.simulation.plan import EXTRA_FUNCTION
from hpcsift.job.synthetic import simulate

EVERYWHERE = ("none", "pinning", "contention", "blocked")
WITH_RANKS = ("imbalance", "rotating", "turns", "communication", "stuck")
WITH_THREADS = ("thread_imbalance", "serial", "placement")
CASES = [
    *((fault, 24, 1) for fault in EVERYWHERE + WITH_RANKS),
    *((fault, 4, 3) for fault in EVERYWHERE + WITH_RANKS + WITH_THREADS),
    *((fault, None, 4) for fault in EVERYWHERE + WITH_THREADS),
]


def codes(result):
    return [finding.code for finding in result.findings]


@pytest.mark.parametrize(("fault", "ranks", "threads"), CASES)
def test_the_planted_fault_is_the_only_finding(fault, ranks, threads):
    recording, truth = simulate(fault, ranks=ranks, threads=threads, steps=700, noise=0.01)
    result = analyze(recording)
    assert result.verdict == truth.code
    assert len(result.findings) == (truth.code != "fine")
    for finding in result.findings:
        assert finding.gain_share == pytest.approx(truth.gain_share, abs=0.03)
        if fault != "rotating":
            assert finding.ranks == truth.ranks
        if truth.function and fault != "rotating":
            assert finding.functions[0] == truth.function


def test_the_json_has_the_documented_keys():
    document = json.loads(analyze(simulate(ranks=4)[0]).to_json())
    assert {"duration_s", "finished", "not_measured"} <= document.keys()
    assert list(document["efficiency"]) == [
        "parallel",
        "load_balance",
        "communication",
        "openmp_balance",
        "serial_share",
    ]
    assert list(document["findings"][0]) == ["code", "gain_share", "ranks", "functions", "summary", "action"]
    times = {"compute_s", "mpi_s", "queue_s", "blocked_s"}
    assert {"rank", "host", "cpus", "peak_memory_bytes", "cluster", "in_call"} | times <= document["ranks"][0].keys()
    assert list(document["calls"][0]) == ["name", "site", "count", "time_s"]


def test_the_efficiencies_are_those_of_the_planted_work():
    # One rank of four has 1.5 units, so the mean has 1.125.
    efficiency = analyze(simulate("imbalance", ranks=4, noise=0)[0]).efficiency
    assert efficiency.load_balance == pytest.approx(0.75, abs=0.001)
    assert efficiency.parallel == pytest.approx(efficiency.load_balance * efficiency.communication)
    assert efficiency.openmp_balance is None

    efficiency = analyze(simulate("serial", ranks=None, threads=2, size=1, noise=0)[0]).efficiency
    assert efficiency.serial_share == pytest.approx(0.5, abs=0.001)
    assert efficiency.parallel == pytest.approx(0.75, abs=0.001)
    assert efficiency.load_balance is None


def test_a_rotating_excess_is_measured_from_a_twentieth_of_the_steps():
    result = analyze(simulate("rotating", ranks=4, steps=10_000)[0])
    assert result.efficiency.load_balance == pytest.approx(0.75, abs=0.01)
    assert "rotates" in result.summary
    assert result.ranks["cluster"].max() == 0


def test_a_rotating_excess_is_put_down_to_the_only_function_of_its_size():
    recording, _ = simulate("rotating", ranks=4, steps=700)
    name = pl.when(pl.col("function") == EXTRA_FUNCTION).then(pl.lit(EXTRA_FUNCTION)).otherwise(pl.lit("solve"))
    two_functions = recording.functions.with_columns(function=name.cast(pl.Categorical))
    (finding,) = analyze(replace(recording, functions=two_functions)).findings
    assert finding.functions == (EXTRA_FUNCTION, "solve")
    assert "first suspect" in finding.summary


def test_the_busiest_ranks_form_a_cluster_with_its_own_function():
    recording, truth = simulate("imbalance", ranks=16)
    result = analyze(recording)
    assert tuple(result.ranks.filter(cluster=1)["rank"]) == truth.ranks
    (extra,) = (function for function in result.functions if function.name == EXTRA_FUNCTION)
    assert extra.cluster_shares == pytest.approx((0, 1 / 3), abs=0.02)


def test_the_busiest_threads_form_a_cluster():
    threads = analyze(simulate("thread_imbalance", ranks=3, threads=4)[0]).threads
    assert threads["cluster"].to_list() == [0, 0, 0, 1] * 3


@pytest.mark.parametrize(("ranks", "noise"), [(2, 0.15), (4, 0.08), (64, 0.035), (2000, 0.035)])
def test_noise_is_no_imbalance(ranks, noise):
    result = analyze(simulate("none", ranks=ranks, noise=noise, steps=100)[0])
    assert result.efficiency.load_balance < 0.94
    assert result.verdict == "fine"
    assert "noise" in result.summary


def test_a_slight_excess_in_a_function_of_its_own_is_found_within_that_noise():
    recording, truth = simulate("imbalance", ranks=4, size=0.1, noise=0.04)
    result = analyze(recording)
    assert result.efficiency.load_balance > 0.91
    assert [(finding.code, finding.ranks) for finding in result.findings] == [("imbalance", truth.ranks)]


def test_a_slight_excess_in_every_step_is_found_without_samples():
    recording, truth = simulate("imbalance", ranks=4, size=0.1, noise=0.01)
    (finding,) = analyze(replace(recording, functions=recording.functions.clear())).findings
    assert (finding.code, finding.ranks, finding.functions) == ("imbalance", truth.ranks, ())


@pytest.mark.parametrize("fault", ["imbalance", "communication", "blocked"])
def test_nothing_under_five_percent_is_advised_on(fault):
    assert analyze(simulate(fault, ranks=4, size=0.045, noise=0.001)[0]).verdict == "fine"
    assert analyze(simulate(fault, ranks=4, size=0.08, noise=0.001)[0]).verdict == fault


def test_a_run_that_is_too_short_gets_no_finding():
    result = analyze(simulate("imbalance", steps=1)[0])
    assert result.verdict == "fine"
    assert "too short to judge" in result.summary


def in_the_same_functions(recording):
    renamed = pl.col("function").cast(pl.String).replace(EXTRA_FUNCTION, "compute_forces").cast(pl.Categorical)
    functions = recording.functions.with_columns(renamed).group_by("row", "function", maintain_order=True).sum()
    return replace(recording, functions=functions)


def test_only_instruction_counts_tell_more_work_from_a_slower_core():
    uncounted = in_the_same_functions(simulate(ranks=4)[0])
    assert "cannot be told from a slower core" in analyze(uncounted).summary

    counted = in_the_same_functions(simulate(ranks=4, counters=True)[0])
    assert "more work: 1.5 times the instructions" in analyze(counted).summary

    slower = replace(counted, threads=counted.threads.with_columns(instructions=1e10))
    assert "each takes longer" in analyze(slower).summary


def test_turns_are_not_claimed_across_hosts_whose_clocks_differ():
    recording, _ = simulate("turns", ranks=32, steps=20)
    offsets_s = np.repeat([0, 0.3], 16)[:, None]
    skewed = replace(recording, steps=replace(recording.steps, end_s=recording.steps.end_s + offsets_s))
    assert codes(analyze(recording)) == ["serial"]
    result = analyze(skewed)
    assert codes(result) == ["communication"]
    assert [warning.code for warning in result.warnings] == ["clocks_differ"]


@pytest.mark.parametrize(
    ("command", "threads", "flags"),
    [
        ("mpirun.openmpi -n 4 ./app", 1, "`--bind-to core`"),
        ("mpirun.openmpi -n 4 ./app", 4, "`--map-by slot:PE=4 --bind-to core`"),
        ("mpiexec.hydra -n 4 ./app", 4, "`-bind-to core:4`"),
        ("srun -n 4 ./app", 4, "`--cpus-per-task=4 --cpu-bind=cores`"),
        ("./app", 2, "`--bind-to none`, and set `OMP_PROC_BIND=false`"),
        ("taskset -c 0 mpirun -n 4 ./app", 1, "drop `taskset`"),
    ],
)
def test_pinning_names_the_flag_of_the_launcher(command, threads, flags):
    recording, _ = simulate("pinning", ranks=4, threads=threads)
    assert flags in analyze(replace(recording, command=command.split())).findings[0].action


def test_a_control_group_with_too_few_cpus_is_pinning_and_not_contention():
    recording, _ = simulate("pinning", ranks=None, threads=4)
    unbound = recording.threads.with_columns(cpus=pl.lit("0-63"))
    assert codes(analyze(replace(recording, threads=unbound))) == ["contention"]
    (finding,) = analyze(replace(recording, threads=unbound, hosts=recording.hosts.with_columns(cpu_count=2))).findings
    assert finding.code == "pinning"
    assert "OMP_NUM_THREADS=2" in finding.action


def test_threads_of_a_library_on_the_ranks_cores_are_pinning_and_not_contention():
    recording, _ = simulate("contention", ranks=4)
    with_blas = recording.ranks.with_columns(library_threads=(pl.col("rank") == 3).cast(pl.Int32))
    (finding,) = analyze(replace(recording, ranks=with_blas)).findings
    assert (finding.code, finding.ranks) == ("pinning", (3,))
    assert "OPENBLAS_NUM_THREADS=1" in finding.action


def test_tasks_that_go_to_the_thread_that_has_a_core_are_no_imbalance():
    recording, _ = simulate("contention", ranks=None, threads=2, noise=0)
    # In every other step, the first thread takes nearly all of the tasks.
    shift = pl.when(pl.col("step") % 2 == 0).then(0.8).otherwise(0) * (1 - 2 * pl.col("row"))
    steps = recording.team_steps.with_columns(pl.col("cpu_s") * (1 + shift))
    threads = recording.threads.with_columns(pl.col("parallel_s") * (1.4 - 0.8 * pl.col("thread")))
    result = analyze(replace(recording, team_steps=steps, threads=threads))
    assert result.efficiency.openmp_balance == pytest.approx(1 / 1.4, abs=0.01)
    assert codes(result) == ["contention"]


def test_long_transfers_are_communication_also_where_the_ranks_share_their_cores_while_they_spin():
    recording, truth = simulate("communication", ranks=2, size=20)
    sharing = recording.threads.with_columns(mpi_queue_s=pl.col("mpi_s") / 2)
    first = analyze(replace(recording, threads=sharing)).findings[0]
    assert first.code == "communication"
    assert first.gain_share == pytest.approx(truth.gain_share, abs=0.05)


@pytest.mark.parametrize(
    ("ranks", "call", "is_named"), [(32, "MPI_Waitall", True), (32, "MPI_Allreduce", False), (2, "MPI_Waitall", False)]
)
def test_compressing_is_named_only_for_long_transfers_between_hosts(ranks, call, is_named):
    recording, _ = simulate("communication", ranks=ranks)
    calls = recording.calls.with_columns(pl.col("name").cast(pl.String).replace("MPI_Waitall", call))
    first = analyze(replace(recording, calls=calls.cast(recording.calls.schema), command=["srun", "a.out"])).findings[0]
    assert first.code == "communication"
    assert first.action.endswith("try `hpcsift compress run -- srun a.out`.") == is_named


def test_a_rank_that_goes_on_after_finalize_is_serial():
    recording, _ = simulate("none", ranks=4)
    later = recording.ranks.with_columns(pl.col("end_s") + recording.duration_s * (pl.col("rank") == 0))
    (finding,) = analyze(replace(recording, ranks=later, duration_s=2 * recording.duration_s)).findings
    assert (finding.code, finding.ranks) == ("serial", (0,))
    assert finding.gain_share == pytest.approx(0.5 * 3 / 4, abs=0.01)


def test_a_stuck_job_names_the_calls_grouped():
    result = analyze(simulate("stuck", ranks=8)[0])
    assert not result.finished
    assert "still running" in result.summary
    assert "ranks 1-7 are in `MPI_Allreduce`" in result.summary
    assert "rank 0 is in `MPI_Recv`" in result.summary


def test_a_call_that_has_not_lasted_long_is_not_stuck():
    recording, _ = simulate("stuck", ranks=8)
    lately = pl.when(pl.col("rank") == 3).then(0.2).otherwise(STUCK_S)
    result = analyze(replace(recording, ranks=recording.ranks.with_columns(in_call_s=lately)))
    assert "stuck" not in codes(result)
    assert "rank 0 is in `MPI_Recv`" in result.summary


def test_a_job_that_failed_says_so():
    recording, _ = simulate("none")
    assert analyze(replace(recording, exit_code=3)).summary.startswith("The job failed with exit code 3")


def test_a_rotating_excess_is_called_work_only_where_the_instructions_rotate_too():
    recording, _ = simulate("rotating", ranks=4)
    assert "cannot be told from a slower core" in analyze(recording).summary

    def summary_with(instructions):
        return analyze(replace(recording, steps=replace(recording.steps, instructions=instructions))).summary

    assert "That is more work" in summary_with(1e9 * recording.steps.compute_s)
    assert "the cores' speed" in summary_with(np.ones_like(recording.steps.compute_s))


def test_the_same_holds_among_threads():
    recording, _ = simulate("thread_imbalance", ranks=1, threads=2)
    everyone = np.ones(2, bool)

    def cause_with(instructions):
        steps = recording.team_steps.with_columns(instructions=instructions)
        return cause_among_threads(replace(recording, team_steps=steps), everyone)

    assert "cannot be told" in cause_with(pl.lit(np.nan))
    assert "more work" in cause_with(1e9 * pl.col("cpu_s"))
    assert "the cores' speed" in cause_with(pl.lit(1e6))


def gains(result):
    return {finding.code: finding.gain_share for finding in result.findings}


@pytest.mark.parametrize(("asleep", "expected"), [(0, {"pinning": 0.5}), (1, {"pinning": 0.375, "serial": 0.125})])
def test_on_a_shared_core_spinning_at_a_lock_is_the_fault_of_pinning_and_sleeping_there_is_not(asleep, expected):
    recording, _ = simulate("pinning", ranks=None, threads=2)
    # One thread of the two spends a quarter of the run at a lock, which is booked as computing.
    in_lock = recording.duration_s / 4 * pl.col("thread")
    threads = recording.threads.with_columns(
        lock_s=in_lock,
        lock_sleep_s=asleep * in_lock,
        parallel_s=pl.col("parallel_s") + in_lock,
        queue_s=pl.col("queue_s") - in_lock,
    )
    assert gains(analyze(replace(recording, threads=threads))) == pytest.approx(expected, abs=0.02)


def test_many_threads_that_each_wait_a_little_for_a_core_do_not_hide_a_lock():
    recording, _ = simulate("none", ranks=None, threads=32)
    queue_s = 0.02 * recording.duration_s
    threads = recording.threads.with_columns(
        lock_s=0.4 * recording.duration_s, parallel_s=pl.col("parallel_s") - queue_s, queue_s=queue_s
    )
    assert gains(analyze(replace(recording, threads=threads)))["serial"] == pytest.approx(0.4, abs=0.02)


@pytest.mark.parametrize(("steps", "expected"), [(10, {"serial"}), (1000, {"serial", "imbalance"})])
def test_times_at_a_lock_make_a_team_uneven_only_if_they_differ_by_more_than_samples_do(steps, expected):
    recording, _ = simulate("none", ranks=None, threads=2, steps=steps, noise=0.001)
    threads = recording.threads.with_columns(lock_s=pl.col("parallel_s") * (0.35 + 0.17 * pl.col("thread")))
    assert set(codes(analyze(replace(recording, threads=threads)))) == expected
