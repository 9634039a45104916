"""Which implementation is fastest?"""

from collections.abc import Mapping, Sequence
from typing import Any

from hpcsift.core.compute import memory
from hpcsift.core.compute import workers as pool
from hpcsift.core.compute.seeds import generator
from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import check_choice
from hpcsift.core.result import Provenance
from hpcsift.core.units import Quantity
from hpcsift.pick import frames, wording
from hpcsift.pick import notices as checks
from hpcsift.pick.estimates.methods import METHODS, Parameters
from hpcsift.pick.judging.contest import crossovers, judge
from hpcsift.pick.judging.verification import verify
from hpcsift.pick.measurements import Timings
from hpcsift.pick.reading import read
from hpcsift.pick.result import VERDICTS, PickResult

# As measured: a time, a time of the candidate that is being sorted, and a candidate's draws from its posterior.
_TIME_BYTES, _SORTED_BYTES, _DRAWN_BYTES, _MOST_DRAWN_BYTES = 32, 64, 200_000, 10**9


def analyze(
    source: Any,
    *,
    method: str = "auto",
    candidates: Sequence[str] = (),
    group_by: Sequence[str] = (),
    validate: Sequence[Any] = (),
    bound: float = 3.0,
    max_outliers: Quantity = "20%",
    iqr_factor: float = 1.5,
    freedom: Quantity = 4,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    decimal: str | None = None,
    workers: Workers = None,
    seed: int = 0,
) -> PickResult:
    """Rank the candidates of each group, given as for `read`. The keywords are the flags of `hpcsift pick`."""
    check_choice("--method", method, METHODS)
    tuning: dict[str, Any] = dict(bound=bound, max_outliers=max_outliers, iqr_factor=iqr_factor, freedom=str(freedom))  # noqa: C408
    parameters = Parameters.of(**tuning)
    reading: dict[str, Any] = {"format": format, "columns": columns, "units": units, "decimal": decimal}
    timings = read(source, candidates=candidates, group_by=group_by, **reading)
    others = validate if isinstance(validate, list | tuple) else [validate]
    long_runs = [read(one, candidates=candidates, group_by=group_by, decimal=decimal) for one in others]
    tasks = [(group, method, parameters, generator(seed, at)) for at, group in enumerate(timings.groups)]
    judged = pool.map(lambda task: judge(*task), tasks, _fitting(timings, workers), "Ranking")
    changes = tuple(crossovers(judged))
    contested = [one for one in judged if one.contest.winner]
    # Groups rise in size, and the largest job is the one that matters most.
    focus = (contested or [one for one in judged if one.candidates])[-1]
    validation = tuple(verify([one.contest for one in judged], long_runs)) if long_runs else ()
    tuning["validate"] = [origin for run in long_runs for origin in run.origins]
    options = {"method": method, "candidates": candidates, "group_by": group_by, **tuning, **reading}
    return PickResult(
        verdict=min((one.contest.verdict for one in contested), key=VERDICTS.index, default="inconclusive"),
        summary=wording.summary(judged, changes),
        advice=(*wording.advice(judged, focus, timings.grouped_by), *wording.verified(validation, method)),
        warnings=(
            *dict.fromkeys(notice for run in (timings, *long_runs) for notice in run.notices),
            *checks.notices(judged),
        ),
        provenance=Provenance.of(timings.origins, seed, **options),
        method=method,
        reading=timings.reading,
        groups=tuple(one.contest for one in judged),
        crossovers=changes,
        validation=validation,
        candidates=frames.candidates(judged),
        focus=focus.group.name,
        rounds=frames.rounds(focus),
        ranks=frames.ranks(focus),
    )


def _fitting(timings: Timings, workers: Workers) -> Workers:
    sizes = [[one.times.size for one in group.candidates] or [0] for group in timings.groups]
    each = max(_SORTED_BYTES * max(own) + min(_DRAWN_BYTES * len(own), _MOST_DRAWN_BYTES) for own in sizes)
    times = sum(map(sum, sizes))
    memory.check(_TIME_BYTES * times + each, f"{times:,} ranks times rounds", next(iter(timings.origins), None))
    return memory.fitting(workers, each)
