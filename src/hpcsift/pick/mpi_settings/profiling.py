"""The runs that are recorded.

The first tells which MPI this is, where the ranks run, and which calls take the time. A later one shows that the ranks
still reach their end with the proposed settings.
"""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from hpcsift.core.errors import InputError, OutputError
from hpcsift.core.files.cache import cache_folder
from hpcsift.core.files.staging import scratch_in
from hpcsift.core.words import printable, shorten, si
from hpcsift.pick.mpi_settings import mpich, open_mpi, survey
from hpcsift.pick.mpi_settings.attributes import Layout, Library
from hpcsift.pick.mpi_settings.program import Outcome, Program
from hpcsift.recording.job import holding
from hpcsift.recording.job.claiming import claim, write_header
from hpcsift.recording.job.contents import Recording
from hpcsift.recording.job.folder import Header, new_token
from hpcsift.recording.job.library import library, variables_for
from hpcsift.recording.job.reader.reading import read
from hpcsift.recording.preloading import Preload

_BY_HAND = "To race settings that you name yourself, use `hpcsift pick run --sweep`."


@dataclass(frozen=True)
class Profile:
    outcome: Outcome
    recording: Recording
    layout: Layout
    library: Library


def profile(program: Program, budget_s: float) -> Profile:
    with _scratch() as scratch:
        outcome = _record(program, {survey.PATH_VARIABLE: str(scratch / "survey")}, budget_s, scratch / "job")
        answers = survey.read_survey(scratch / "survey")
        if answers is not None:
            # An MPI that we do not know may have failed for being asked.
            describe = _describer(answers)
        _check_ended_well(program, outcome, budget_s)
        if answers is None:
            raise InputError(
                "no MPI program with two ranks or more was seen to reach MPI_Finalize. It must be started by the "
                "launcher of its own MPI, and linked with that dynamically, and all hosts must see "
                f"{scratch.parents[1]}. {_BY_HAND}"
            )
        recording = read(scratch / "job")
    if not answers.variables:
        raise InputError(f"the MPI library does not list its settings through MPI_T. {_BY_HAND}")
    layout = _layout(recording)
    return Profile(outcome, recording, layout, describe(layout))


def run_to_its_end(program: Program, first: Profile, settings: Mapping[str, str], limit_s: float) -> Outcome:
    """A run that fails unless as many ranks reach MPI_Finalize as in the first. An exit code may hide that."""
    with _scratch() as scratch:
        outcome = _record(program, settings, limit_s, scratch / "job")
        if outcome.time_s is None:
            return outcome
        finished = _finished_ranks(read(scratch / "job"))
    expected = _finished_ranks(first.recording)
    if finished < expected:
        return Outcome(outcome.spent_s, failure=f"only {finished:,} of {expected:,} ranks reached MPI_Finalize")
    return outcome


def _finished_ranks(recording: Recording) -> int:
    return recording.calls.filter(pl.col("name") == "MPI_Finalize")["rank"].n_unique()


def _scratch() -> AbstractContextManager[Path]:
    """The other hosts must see the cache in any case, since our library lies there."""
    cache = cache_folder("recordings")
    if cache is None:
        raise OutputError("there is no place to record a run. Set HPCSIFT_CACHE to a folder of your own.")
    return scratch_in(cache)


def _describer(answers: survey.Survey) -> Callable[[Layout], Library]:
    if found := open_mpi.VERSION.match(answers.version):
        return partial(open_mpi.library, answers, found[1])
    if found := mpich.VERSION.match(answers.version):
        return partial(mpich.library, answers, found[1])
    name = shorten(printable(answers.version.strip().partition("\n")[0]), 100) or "an MPI with no name"
    raise InputError(f"the program uses {name}, and only the settings of Open MPI and MPICH are known. {_BY_HAND}")


def _record(program: Program, settings: Mapping[str, str], limit_s: float, folder: Path) -> Outcome:
    preload = Preload(library())
    header = claim(folder, Header(list(program.command), new_token()))
    variables = variables_for(folder, header.token) | dict(settings)
    visit, pipe = holding.hold(folder, header.token)
    try:
        outcome = program.run(variables, limit_s, preload)
    finally:
        visit.leave(pipe, must_wait=True)
    header.ended = True
    write_header(folder, header)
    return outcome


def _check_ended_well(program: Program, outcome: Outcome, budget_s: float) -> None:
    if outcome.time_s is not None:
        return
    if outcome.failure is None:
        raise InputError(
            f"the first run did not end within the budget of {si(budget_s, 's')}. "
            "Give the program a short input, of seconds to a minute, or raise --budget."
        )
    plain = program.run({}, budget_s - outcome.spent_s)
    if plain.time_s is not None:
        raise InputError(f"the program failed while it was recorded ({outcome.failure}), but not alone. {_BY_HAND}")
    raise InputError(f"the program gives no time with MPI's defaults: {plain.failure or outcome.failure}")


def _layout(recording: Recording) -> Layout:
    ranks = recording.mpi_size or 1
    if ranks < 2:
        name = shorten(printable(recording.ranks["program"][0]))
        raise InputError(f"the command's longest MPI program, {name}, has one rank. Give only the one to speed up.")
    return Layout(ranks, hosts=recording.ranks["host"].n_unique())
