"""The warnings of `pick mpi`."""

from collections.abc import Iterator

from hpcsift.core.errors import Notice
from hpcsift.core.words import listing, percent, plural
from hpcsift.pick.mpi_settings.wording import Findings

# Among runs that differ by more than this, a gain of the size that an eager limit gives is easily missed.
_NOISY_SPREAD = 0.25
_LEAST_RUNS_FOR_SPREAD = 3


def warnings(findings: Findings) -> tuple[Notice, ...]:
    return (*_unfinished(findings), *_set_aside(findings), *_noise(findings), *_other_size(findings))


def _unfinished(findings: Findings) -> Iterator[Notice]:
    search = findings.search
    if findings.was_interrupted:
        yield Notice("interrupted", "interrupted. The answer is from the runs so far.")
    elif search.defaults_failure:
        yield Notice("defaults_failed", f"a run with the defaults gave no time: {search.defaults_failure}.")
    elif search.waiting:
        names = listing([attribute.name for attribute in search.waiting])
        yield Notice("budget", f"the budget was too small to finish racing {names}.")


def _set_aside(findings: Findings) -> Iterator[Notice]:
    for trial in findings.search.trials.made:
        if trial.settings and trial.outcome.failure:
            yield Notice("failed", f"set aside {trial.label} ({trial.stage}): {trial.outcome.failure}.")


def _noise(findings: Findings) -> Iterator[Notice]:
    times = findings.search.trials.times_with({})
    if len(times) < _LEAST_RUNS_FOR_SPREAD or findings.search.is_confirmed:
        return
    spread = max(times) / min(times) - 1
    if spread > _NOISY_SPREAD:
        yield Notice(
            "noisy",
            f"runs with the defaults differ by up to {percent(spread)}, so a smaller gain may have been missed. "
            "Use nodes that nothing else runs on.",
        )


def _other_size(findings: Findings) -> Iterator[Notice]:
    ranks = findings.first.layout.ranks
    if findings.given is not None and findings.given.mpi_size != ranks:
        recorded = plural(findings.given.mpi_size or 0, "rank")
        yield Notice(
            "other_size",
            f"the job of --from had {recorded}, and this command has {ranks:,}. The best settings depend on that.",
        )
