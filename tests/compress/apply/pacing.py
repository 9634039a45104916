"""Reading what programs/pacing.c prints."""

import itertools
import statistics

MESSAGE_BYTES = 96_000


def steps_to_follow(printed, is_coded):
    """From the middle of a run with one message a step, to the first ten steps that are mostly coded, or mostly raw."""
    carried = [int(line) for line in printed.split()]
    lengths = [after - before for before, after in itertools.pairwise(carried)]
    second_half = lengths[len(lengths) // 2 :]
    for step in range(len(second_half) - 10):
        if (statistics.median(second_half[step : step + 10]) < MESSAGE_BYTES / 2) == is_coded:
            return step
    return len(second_half)
