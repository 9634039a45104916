"""What sets the busiest ranks or threads apart from the others, and the words for it."""

from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Bools
from hpcsift.core.words import percent, significant
from hpcsift.job import functions
from hpcsift.job.findings.clues import most_in, quoted
from hpcsift.job.functions import Difference
from hpcsift.recording.job.contents import Recording

# Where this share of the loss comes from steps in which one member computes alone, the finding is `serial`.
MOSTLY_ALONE = 2 / 3
# Members with under this share of the busiest one's CPU time are idle.
IDLE_RATIO = 0.1

NO_COUNTERS = "Without instruction counts, more work cannot be told from a slower core."


def instructions_explain(instruction_ratio: float, time_ratio: float) -> bool:
    """Whether more instructions explain most of an excess in CPU time."""
    return instruction_ratio - 1 > (time_ratio - 1) / 2


@dataclass(frozen=True)
class Contrast:
    """The busiest members beside the others."""

    rows: Bools  # the threads of the busiest
    ratio: float  # of the two groups' mean CPU time
    difference: Difference
    instruction_ratio: float | None

    @property
    def has_more_instructions(self) -> bool:
        return self.instruction_ratio is not None and instructions_explain(self.instruction_ratio, self.ratio)

    @property
    def is_proven(self) -> bool:
        return self.difference.is_other_work or self.has_more_instructions


def contrast(recording: Recording, rows: Bools, members: int, other_rows: Bools, others: int, ratio: float) -> Contrast:
    instructions = recording.threads["instructions"].to_numpy()
    ours = instructions[rows].sum() / members
    theirs = instructions[other_rows].sum() / others
    instruction_ratio = float(ours / theirs) if np.isfinite(ours) and theirs > 0 else None
    return Contrast(rows, ratio, functions.difference(recording, rows, members, other_rows, others), instruction_ratio)


def ratio_of(busiest_s: float, others_s: float) -> float:
    return float(busiest_s / others_s) if others_s > 0 else np.inf


def suspects_of(recording: Recording, surplus_s: float, rows: Bools | None = None) -> tuple[tuple[str, ...], str]:
    """Samples are not kept by step, so work that moves among the members can be recognised only by its size."""
    names = functions.leading(recording, rows)
    match = functions.matching(recording, surplus_s, rows)
    if match is None:
        return names, most_in(names)
    others = [name for name in names if name != match]
    return (match, *others), f" The extra time equals that in {quoted([match])}, which is therefore the first suspect."


def longer(ratio: float) -> str:
    if ratio > 1 / IDLE_RATIO:
        return "far longer than"
    if ratio >= 2:
        return f"{significant(ratio, 2)} times as long as"
    return f"{percent(ratio - 1)} longer than"


def excess_in(found: Contrast) -> str:
    names = found.difference.names
    if not names:
        return ""
    if found.difference.shares[0] > 2 / 3:
        return f", mostly in {quoted(names[:1])}"
    return f", above all in {quoted(names)}"


def cause_of(found: Contrast) -> str:
    if found.instruction_ratio is not None and found.has_more_instructions:
        return f" That is more work: {significant(found.instruction_ratio)} times the instructions."
    if found.instruction_ratio is not None:
        return " The number of instructions is about the same, so each takes longer."
    if found.difference.is_other_work:
        return ""
    if not found.difference.is_shared:
        return f" {NO_COUNTERS}"
    return f" The functions are the same. {NO_COUNTERS}"
