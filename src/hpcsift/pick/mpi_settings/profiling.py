"""The first run, which is recorded: which MPI is this, where do the ranks run, and which calls take the time?"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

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
    # The other hosts must see the cache in any case, since our library lies there.
    cache = cache_folder("recordings")
    if cache is None:
        raise OutputError("there is no place for the first run's recording. Set HPCSIFT_CACHE to a folder of your own.")
    with scratch_in(cache) as scratch:
        outcome = _record(program, budget_s, scratch / "job", scratch / "survey")
        answers = survey.read_survey(scratch / "survey")
        if answers is not None:
            # An MPI that we do not know may have failed for being asked.
            describe = _describer(answers)
        _check_ended_well(program, outcome, budget_s)
        if answers is None:
            raise InputError(
                "no call of MPI_Finalize was seen, so the MPI library is unknown. The program must be linked with MPI "
                f"dynamically, and all hosts must see {cache.parent}. {_BY_HAND}"
            )
        recording = read(scratch / "job")
    if not answers.variables:
        raise InputError(f"the MPI library does not list its settings through MPI_T. {_BY_HAND}")
    layout = _layout(recording)
    return Profile(outcome, recording, layout, describe(layout))


def _describer(answers: survey.Survey) -> Callable[[Layout], Library]:
    if found := open_mpi.VERSION.match(answers.version):
        return partial(open_mpi.library, answers, found[1])
    if found := mpich.VERSION.match(answers.version):
        return partial(mpich.library, answers, found[1])
    name = shorten(printable(answers.version.strip().partition("\n")[0]), 100) or "an MPI with no name"
    raise InputError(f"the program uses {name}, and only the settings of Open MPI and MPICH are known. {_BY_HAND}")


def _record(program: Program, limit_s: float, folder: Path, survey_path: Path) -> Outcome:
    preload = Preload(library())
    header = claim(folder, Header(list(program.command), new_token()))
    variables = variables_for(folder, header.token) | {survey.PATH_VARIABLE: str(survey_path)}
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
        raise InputError(
            "the program ran as one MPI rank, so it sent no messages. Start it with the launcher of its own MPI, "
            "and with two ranks or more."
        )
    return Layout(ranks, hosts=recording.ranks["host"].n_unique())
