"""The report of `pick mpi`."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from hpcsift.core.words import percent, sentence, si
from hpcsift.pick.mpi_settings.result import MpiResult
from hpcsift.pick.mpi_settings.search import CONFIRMATION, PROPOSED, UNCHANGED
from hpcsift.pick.mpi_settings.trials import DEFAULTS, RECORDED
from hpcsift.pick.mpi_settings.wording import times_as_fast
from hpcsift.report.model import Cell, Listing, Number, Plot, Report

METHOD = (
    "One recorded run tells which MPI the program uses, which settings that has, and which calls take the time. The "
    "settings that can matter are then raced one after another, each on top of the winners before it. Every option "
    "runs once, in random order, and the best two run again until one is clearly ahead of the unchanged settings or "
    "none is. The best of many noisy runs seems faster than it is, so the outcome is then timed against the defaults "
    "in fresh pairs of runs. It is recommended if it gains 2% or more there, and passes a paired t test."
)
_MOST_CALLS = 10
# Inches: a figure's margins, and each of its rows.
_MARGIN = 0.9
_ROW = 0.3


def report(result: MpiResult) -> Report:
    return Report(
        question="Which of MPI's settings make this program faster?",
        badge=_badge(result),
        summary=result.summary,
        advice=result.advice,
        notes=result.notes,
        table=_table(result),
        make_plots=partial(_plots, result),
        method=METHOD,
    )


def _badge(result: MpiResult) -> str:
    if result.verdict == "change":
        return "Change the settings"
    return "Keep the defaults" if result.is_complete else "Undecided"


def _stages(result: MpiResult) -> dict[str, pl.DataFrame]:
    """For each stage, the confirmation first, a row for each option with its times, the fastest first."""
    trials = result.trials.filter(~pl.col("stage").is_in([DEFAULTS.label, RECORDED]))
    options = trials.group_by("stage", "option", maintain_order=True).agg(
        times=pl.col("time_s").drop_nulls(),
        median_s=pl.col("time_s").median(),
        has_failed=pl.col("failure").is_not_null().any(),
    )
    options = options.filter(pl.col("median_s").is_not_null() | pl.col("has_failed"))
    stages = {}
    for (stage,), rows in options.group_by("stage", maintain_order=True):
        stages[stage] = rows.sort("has_failed", "median_s")
    return dict(sorted(stages.items(), key=lambda item: item[0] != CONFIRMATION))


def _winners(result: MpiResult) -> dict[str, str]:
    winners = {winner.stage: winner.option for winner in result.winners}
    if result.verdict == "change":
        winners[CONFIRMATION] = PROPOSED
    return winners


def _table(result: MpiResult) -> Listing:
    winners = _winners(result)
    seconds = partial(si, unit="s")
    rows: list[list[Cell]] = []
    for stage, options in _stages(result).items():
        medians_s = dict(options.select("option", "median_s").iter_rows())
        unchanged_s = medians_s.pop(DEFAULTS.label if stage == CONFIRMATION else UNCHANGED, None)
        winner = winners.get(stage, UNCHANGED)
        changed_s = medians_s.get(PROPOSED if stage == CONFIRMATION else winner)
        times = [Number.of(unchanged_s, seconds), Number.of(changed_s, seconds)]
        rows.append([stage.removeprefix("the "), Number.whole(len(medians_s)), winner, *times])
    return Listing("Each race, with its median times", ["race", "options", "winner", "before", "after"], rows)


def _plots(result: MpiResult) -> Iterator[Plot]:
    from hpcsift.pick.mpi_settings import figures

    for number, (stage, options) in enumerate(_stages(result).items()):
        is_confirmation = stage == CONFIRMATION
        winner = _winners(result).get(stage)
        yield Plot(
            CONFIRMATION if is_confirmation else f"race-{number}",
            _confirmation_title(result) if is_confirmation else _race_title(stage, winner),
            "Each dot is one run, and each bar ends at an option's median.",
            partial(figures.times, options=options),
            _MARGIN + _ROW * options.height,
            found_nothing=not is_confirmation and winner is None,
        )
    if calls := result.calls[:_MOST_CALLS]:
        yield Plot(
            "calls",
            f"{calls[0].name} is the costliest call, with {percent(calls[0].share)} of the run",
            "Each call's share of the time from MPI_Init to MPI_Finalize, with the defaults. None counts for more than "
            "the busiest rank's computing leaves, since the rest is waiting for that rank.",
            partial(figures.shares, calls=calls),
            _MARGIN + _ROW * len(calls),
        )


def _confirmation_title(result: MpiResult) -> str:
    if result.speedup is None:
        return "The new settings were not confirmed"
    return f"In fresh runs, the new settings are {times_as_fast(result.speedup)} as the defaults"


def _race_title(stage: str, winner: str | None) -> str:
    return sentence(f"{stage}: {winner} won" if winner else f"{stage}: no option was clearly faster")
