"""What a parent and its workers lose among themselves, where no OpenMP library says what is serial."""

from dataclasses import dataclass, replace

from hpcsift.core.arrays import Array, Floats, Ints
from hpcsift.job.losses.accounts import Remainder, Team
from hpcsift.job.losses.stepwise import NOISE, balance

# A parent that computes for this share of its workers' time is one of them. Otherwise it only starts and feeds them.
MEMBER_SHARE = 0.25
# Workers of which fewer than this many compute at once, on average, take turns.
IN_TURN_CONCURRENCY = 1.2
# Unless nobody computes for this share of the time. Then they only happen to sleep at different times.
MOST_IDLE_SHARE = 0.2
# A member that computes with a smaller chance than this is asleep.
ASLEEP_CHANCE = 0.05
# From this chance on, it surely computes. A smaller one is a mean over a while, and may belong to other moments.
SURE_CHANCE = 0.9


@dataclass(frozen=True, kw_only=True)
class Pool:
    """A parent, which comes first, and its workers. They may be threads or processes, and need have no barrier."""

    rank: int
    rows: list[Ints]
    cpu_s: Floats
    queue_s: Floats
    runnable: Floats  # [member, moment]
    alive: Array  # the same
    wall_s: float
    sample_s: Floats | None = None
    step_count: int = 0
    # What the members' own OpenMP teams lose, while they count as runnable here.
    inner_blocked_s: float = 0.0
    inner_overhead_s: float = 0.0

    def team(self) -> Team:
        serial_s, members = self._serial()
        parallel_s = self.cpu_s.copy()
        parallel_s[0] -= serial_s
        sample_s = None if self.sample_s is None else self.sample_s[members]
        spread = balance(parallel_s[members], sample_s, self.step_count, self.wall_s - serial_s)

        remainder = Remainder(self.wall_s - serial_s - spread.slowest_s)
        blocked_s = remainder.take(self._idle_share() * self.wall_s + self.inner_blocked_s)
        queue_s = remainder.take(self.queue_s.sum())
        overhead_s = remainder.take(self.inner_overhead_s)

        # In what remains, some compute and the busiest does not.
        turns_s = 0.0
        is_one_at_a_time = parallel_s.sum() < IN_TURN_CONCURRENCY * (spread.slowest_s + remainder.seconds)
        if is_one_at_a_time and blocked_s < MOST_IDLE_SHARE * self.wall_s:
            turns_s = remainder.take(parallel_s.sum() - spread.slowest_s)
        blocked_s += remainder.take(self._asleep_share(members, spread.totals_s) * self.wall_s - blocked_s)
        if not self.step_count and len(spread.totals_s) > 1:
            spread = replace(
                spread, slowest_s=spread.slowest_s + remainder.take(spread.totals_s.sum() - spread.slowest_s)
            )
        return Team(
            rank=self.rank,
            members=self.rows[members],
            parent=self.rows[0],
            serial_s=serial_s,
            balance=spread,
            waited_s=max(self.wall_s - serial_s - spread.mean_s - float(self.queue_s[members].mean()), 0.0),
            turns_s=turns_s,
            blocked_s=blocked_s,
            queue_s=queue_s,
            overhead_s=overhead_s + remainder.seconds,
        )

    def _serial(self) -> tuple[float, slice]:
        """The CPU time in which the parent works alone, and who shares the rest of the work."""
        parent = self.runnable[0]
        workers = self.runnable[1:].sum(axis=0).clip(max=1)
        shares_steps = self.sample_s is not None and self.sample_s[0].any()
        if not shares_steps and (parent * workers).sum() <= MEMBER_SHARE * workers.sum():
            return float(self.cpu_s[0]), slice(1, None)
        alone = parent[~self.alive[1:].any(axis=0)]
        return float(self.cpu_s[0] * alone.sum() / max(parent.sum(), 1)), slice(None)

    def _idle_share(self) -> float:
        """The least share in which nobody computes: while all wait, and what is left if the fewest overlap."""
        surely_running = (self.runnable * (self.runnable >= SURE_CHANCE)).sum(axis=0)
        sure_overlap = (surely_running - 1).clip(0)
        running = self.runnable.sum(axis=0) - sure_overlap
        all_wait = running < ASLEEP_CHANCE
        left_over = max(float((1 - running[~all_wait]).sum()), 0.0)
        return (int(all_wait.sum()) + left_over) / max(len(running), 1)

    def _asleep_share(self, members: slice, totals_s: Floats) -> float:
        """Of sleep in the midst of work: the mean member's, or a busiest member's if that is more."""
        chances = self.runnable[members]
        shares = ((1 - chances) * (chances > ASLEEP_CHANCE)).sum(axis=1) / max(chances.shape[1], 1)
        has_most_work = totals_s >= (1 - NOISE) * totals_s.max()
        return float(max(shares.mean(), shares[has_most_work].max()))
