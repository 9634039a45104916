"""How a pool's time divides, from each worker's chance of computing in each second of the run."""

import numpy as np
import pytest

from hpcsift.job.losses.pools import Pool


def team_of(*workers):
    """Their parent does nothing."""
    runnable = np.array([np.zeros(len(workers[0])), *workers])
    pool = Pool(
        rank=0,
        rows=[np.array([row]) for row in range(len(runnable))],
        cpu_s=runnable.sum(axis=1),
        queue_s=np.zeros(len(runnable)),
        runnable=runnable,
        alive=np.ones(runnable.shape, bool),
        wall_s=runnable.shape[1],
    )
    return pool.team()


# The recorder spreads a worker's last second of computing over the three seconds of sleep that follow it.
SLEEPS_AFTER_WORK = [1, 1, 0.25, 0.25, 0.25, 0.25]
WAITS_AFTER_WORK = [1, 1, 1, 0, 0, 0]


@pytest.mark.parametrize("other", [SLEEPS_AFTER_WORK, WAITS_AFTER_WORK])
def test_workers_that_compute_together_and_then_sleep_neither_take_turns_nor_differ(other):
    team = team_of(SLEEPS_AFTER_WORK, other)
    assert (team.blocked_s, team.turns_s, team.balance.loss_s) == pytest.approx((3, 0, 0))


@pytest.mark.parametrize(
    "workers",
    [
        ([1, 0, 1, 0, 1, 0], [0, 1, 0, 1, 0, 1]),
        ([0.5] * 6, [0.5] * 6),
        ([1, 1, 0.25, 0.25, 0.25, 0.25], [0.5] * 6),
    ],
    ids=["seen", "blurred", "one blurred"],
)
def test_workers_that_never_surely_overlap_take_turns(workers):
    team = team_of(*workers)
    assert (team.blocked_s, team.turns_s) == pytest.approx((0, 3))
