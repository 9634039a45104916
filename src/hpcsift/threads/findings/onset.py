"""When a cluster begins to differ, where it does so for only a part of the run."""

from typing import NamedTuple

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.threads.findings.explanation import Findings
from hpcsift.threads.measurements import Run, rows_of
from hpcsift.threads.result import Change
from hpcsift.threads.rule import changes
from hpcsift.threads.rule.cosines import POSITIONS
from hpcsift.threads.rule.gaps import widest_gap_between
from hpcsift.threads.rule.steps import Steps, log_levels


class _Moment(NamedTuple):
    share: float
    sample: int | None
    time_s: float | None


def changes_of(findings: Findings) -> tuple[Change, ...]:
    """At most one change for each cluster. That between the two clusters which the summary compares comes first."""
    pairs = [(cluster.id, 0) for cluster in findings.clusters[1:]]
    if findings.contrast is not None and findings.gradient is None:
        leading = (findings.contrast.cluster.id, findings.contrast.against.id)
        pairs = [leading, *[pair for pair in pairs if set(pair) != set(leading)]]
    found = [_change_between(findings, cluster, against) for cluster, against in pairs]
    return tuple(change for change in found if change is not None)


def _change_between(findings: Findings, cluster: int, against: int) -> Change | None:
    members = np.flatnonzero(findings.clustering.labels == cluster)
    reference = np.flatnonzero(findings.clustering.labels == against)
    steps = _steps_that_show_change(findings, members, reference)
    if steps is None:
        return None
    own = steps.sums[members].mean(axis=0)
    others = steps.sums[reference].mean(axis=0)
    if not others.all():
        return None
    stretch = _stretch_that_differs(own, others, changes.shortest_stretch(steps))
    inside = slice(stretch.first, stretch.stop)

    begin = _moment(findings.run, steps, int(members[0]), stretch.first)
    end = None
    if stretch.stop < len(own):
        end = _moment(findings.run, steps, int(members[0]), stretch.stop)
    return Change(
        cluster=cluster,
        against=against,
        counter=steps.measure.name,
        ratio=float(own[inside].sum() / others[inside].sum()),
        begin_share=begin.share,
        begin_sample=begin.sample,
        begin_s=begin.time_s,
        end_share=None if end is None else end.share,
        end_sample=None if end is None else end.sample,
        end_s=None if end is None else end.time_s,
    )


def _steps_that_show_change(findings: Findings, members: Ints, reference: Ints) -> Steps | None:
    """Those of the first measure in which one of the two clusters changes against the other."""
    for band in findings.evidence.bands:
        if band.profile.view == changes.VIEW and widest_gap_between(band, members, reference).significant:
            return findings.evidence.changing[band.profile.measure.name]
    return None


def _stretch_that_differs(own: Floats, others: Floats, shortest: int) -> changes.Stretch:
    """A shift that lasts to the end has two sides. The one that is further from the other threads is the difference."""
    levels = log_levels(own, others)
    stretches, *_ = changes.fit_shifts(levels[None], shortest)
    first, stop = stretches[0].tolist()
    if stop == len(levels) and abs(levels[:first].mean()) > abs(levels[first:].mean()):
        return changes.Stretch(0, first)
    return changes.Stretch(first, stop)


def _moment(run: Run, steps: Steps, thread: int, step: int) -> _Moment:
    """When a step begins in one thread."""
    series = steps.series
    position = int(steps.first_positions[step])
    timeline = run.timeline
    if run.whole is not None and series.by_clock and timeline is not None:
        # A thinned run knows its periods, and not the samples in them.
        share = position / POSITIONS
        return _Moment(share, None, share * timeline.elapsed_s)

    positions = series.positions[rows_of(series.offsets, thread)]
    rows = rows_of(run.offsets, thread)
    with_value = np.flatnonzero(~np.isnan(steps.measure.values(rows)))
    earlier = np.count_nonzero(positions < position) / len(positions)
    sample = int(with_value[min(round(earlier * len(with_value)), len(with_value) - 1)])
    known_sample = sample if run.whole is None else None
    if timeline is None or run.sample_kind != "bursts":
        return _Moment(sample / int(rows.stop - rows.start), known_sample, None)
    time_s = float(timeline.begin_s[rows][sample])
    return _Moment(time_s / timeline.elapsed_s, known_sample, time_s)
