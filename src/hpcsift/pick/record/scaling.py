"""Speed-up, efficiency and core-hours, from a sweep over ranks or threads."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hpcsift.core.words import percent, plural
from hpcsift.pick.quantities import Measure
from hpcsift.pick.record.cores import cores_of, counts_ranks, counts_threads
from hpcsift.pick.record.entrants import Entrant, spelled
from hpcsift.pick.result import Contest, Estimate, Scaled
from hpcsift.recording import environment

_HOUR_S = 3600.0
# A common rule of thumb: more cores are worth their cost while the efficiency stays above this.
_FAIR_EFFICIENCY = 0.7


class Outcome(NamedTuple):
    """An entrant, with where and how it was ranked."""

    entrant: Entrant
    group: Contest
    estimate: Estimate


class _Point(NamedTuple):
    cores: int
    label: str
    outcome: Outcome


def scale(outcomes: Sequence[Outcome], measure: Measure) -> list[Scaled]:
    """Entrants are compared that differ in nothing but their ranks and threads. The fastest series is first."""
    given = {outcome.entrant.template for outcome in outcomes}
    commands = [template.command for template in given]
    sweeps = outcomes[0].entrant.setting
    counts = [name for name in sweeps if counts_ranks(name, commands) or counts_threads(name, commands)]
    by_series: dict[str, list[_Point]] = {}
    for outcome in outcomes:
        entrant = outcome.entrant
        own_setting = {name: value for name, value in entrant.setting.items() if entrant.template.depends_on(name)}
        own_counts = {name: own_setting[name] for name in counts if name in own_setting}
        cores = cores_of(entrant.template.command, own_setting, environment.given())
        if own_counts and cores and outcome.estimate.estimate_s > 0:
            series = _series(entrant, counts, has_rival_commands=len(given) > 1)
            by_series.setdefault(series, []).append(_Point(cores, spelled(own_counts, own_counts), outcome))
    rows: list[Scaled] = []
    for series, points in sorted(by_series.items(), key=lambda item: _shortest_s(item[1])):
        if len(points) > 1:
            rows += _scaled(series, sorted(points, key=lambda point: point.cores), measure)
    return rows


def _shortest_s(points: Sequence[_Point]) -> float:
    return min(point.outcome.estimate.estimate_s for point in points)


def _series(entrant: Entrant, counts: Sequence[str], has_rival_commands: bool) -> str:
    others = spelled(entrant.setting, [name for name in entrant.setting if name not in counts])
    title = entrant.title if has_rival_commands else ""
    return ", ".join(filter(None, [title, others]))


def _scaled(series: str, points: Sequence[_Point], measure: Measure) -> Iterator[Scaled]:
    reference = points[0]
    for cores, label, (_, group, estimate) in points:
        speedup = reference.outcome.estimate.estimate_s / estimate.estimate_s
        efficiency = speedup * reference.cores / cores
        core_hours = cores * estimate.estimate_s / _HOUR_S if measure.work else None
        yield Scaled(series, group.name, estimate.name, label, cores, speedup, efficiency, core_hours)


def summary(rows: Sequence[Scaled]) -> Iterator[str]:
    """The gain from the fewest cores to the most, in the first series."""
    series = [row for row in rows if row.series == rows[0].series]
    if not series or series[0].cores == series[-1].cores:
        return
    most = max(series, key=lambda row: (row.cores, row.speedup))
    whose = f" of {most.series}" if most.series else ""
    yield (
        f"From {plural(series[0].cores, 'core')} to {most.cores:,} the speed-up{whose} is {most.speedup:.2f}, "
        f"an efficiency of {percent(most.efficiency)}."
    )


def advice(rows: Sequence[Scaled]) -> Iterator[str]:
    """If the first series is fastest where it wastes cores, its fastest setting that does not."""
    series = [row for row in rows if row.series == rows[0].series]
    if not series:
        return
    least_efficiency = _FAIR_EFFICIENCY * max(row.efficiency for row in series)
    fastest = max(series, key=lambda row: row.speedup)
    thrifty = max((row for row in series if row.efficiency >= least_efficiency), key=lambda row: row.speedup)
    if thrifty is not fastest:
        saving = 1 - fastest.efficiency / thrifty.efficiency
        delay = Measure().behind(fastest.speedup / thrifty.speedup)
        yield (
            f"To save core-hours, use {thrifty.full_label}. It costs {percent(saving)} less than {fastest.label}, "
            f"and {delay}."
        )


def notes(rows: Sequence[Scaled]) -> Iterator[str]:
    if rows:
        first = rows[0]
        yield f"Speed-up and efficiency are relative to {first.label}, counted as {plural(first.cores, 'core')}."
