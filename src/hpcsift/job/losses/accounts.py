"""The accounts of a team's and a rank's time, and the means to book each second only once."""

from dataclasses import dataclass

from hpcsift.core.arrays import Bools, Floats, Ints
from hpcsift.job.losses.stepwise import Balance


@dataclass(frozen=True, kw_only=True)
class Team:
    """A process's threads, or the processes of a job without MPI, over the time that they spend outside of MPI.

    That time is `critical_s + blocked_s + queue_s + overhead_s`.
    """

    rank: int  # the process's row, or the first one's
    members: list[Ints]  # for each member, its rows in `threads`
    parent: Ints  # the rows that do the serial work
    serial_s: float  # CPU time in which the parent works alone
    balance: Balance  # of the other CPU time
    waited_s: float = 0.0  # in a pool, the mean member's time without work, outside of the serial time
    turns_s: float = 0.0  # spent waiting for each other's turn, as at a lock
    blocked_s: float = 0.0
    queue_s: float = 0.0
    overhead_s: float = 0.0  # starting regions and passing barriers
    sampling_loss_s: float = 0.0  # as much imbalance as may come from knowing the time at locks only by samples
    is_openmp: bool = False
    is_fine_grained: bool = False  # the steps are too short to be measured

    @property
    def critical_s(self) -> float:
        """How long the team would take on idle cores if it never slept."""
        return self.serial_s + self.balance.slowest_s + self.turns_s

    @property
    def serial_loss_s(self) -> float:
        return self.serial_s * (1 - 1 / len(self.members))

    @property
    def useful_s(self) -> float:
        """The mean member's CPU time."""
        return self.serial_s / len(self.members) + self.balance.mean_s


@dataclass(frozen=True)
class Paths:
    """Each rank's time outside of MPI, by what it waited for. With threads, that is their critical path."""

    work_s: Floats
    blocked_s: Floats
    queue_s: Floats
    mpi_s: Floats  # the rest of its span
    working_rows: Bools  # the threads that count
    has_team: Bools


class Remainder:
    """Time that no cause has explained yet."""

    def __init__(self, seconds: float) -> None:
        self.seconds = max(float(seconds), 0.0)

    def take(self, most_s: float) -> float:
        taken = min(max(float(most_s), 0.0), self.seconds)
        self.seconds -= taken
        return taken
