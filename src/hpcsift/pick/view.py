"""The report of `pick` and of `pick run`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from hpcsift.core.words import percent, shorten
from hpcsift.pick import tables
from hpcsift.pick.comparison.changes import Comparison
from hpcsift.pick.labels import LABEL_WIDTH
from hpcsift.pick.quantities import Measure
from hpcsift.pick.result import LEADERS, Contest, PickResult, RunResult
from hpcsift.report.model import Listing, Plot, Report

METHOD = (
    "A candidate's estimate is its mean time in the long run, set by the slowest rank. The method auto separates "
    "ordinary rounds from delayed ones. Delays that hit all candidates alike cancel, and a candidate's own delays "
    "count against it. The shortlist is the smallest set that holds the fastest in 95% of draws from that model. "
    "Unless the candidates were measured in turn, the draws also allow for a shift of the machine's speed between "
    "them. A sole winner must also pass a t test of the times or of their ranks, and a correction for the number of "
    "groups. The filters iqr, heuristic, cluster and robust are those of Benkert, Gabriel and Resch, Outlier Detection "
    "in Performance Data of Parallel Applications."
)
_RATES = "A rate is ranked by the time of one unit of its work, so its estimate is a harmonic mean."
_CHECK = (
    "A change is a candidate's time over the baseline's, less 1, each without its fastest and slowest fifth. It is a "
    "regression if its whole 90% interval lies above the threshold, or if the candidate fails."
)
_ORDERS = {
    "interleaved": "They count as measured in turn.",
    "blocks": "They count as measured one after another.",
    "unknown": "The input does not show that they were measured in turn.",
}
_BADGES = {"winner": "Clear winner", "tie": "No clear winner", "inconclusive": "Too few measurements"}
# A rank that is no further above its candidate's mean is not worth a look.
_SLOW_RANK = 0.05


def report(result: PickResult) -> Report:
    focus = _focus(result)
    method = [result.reading]
    if focus.winner:
        method.append(_ORDERS[focus.order])
    if result.rate_unit is not None:
        method.append(_RATES)
    ranking = Report(
        question="Which implementation is fastest?",
        summary=result.summary,
        advice=result.advice,
        table=_ranking_table(result),
        make_plots=partial(_plots, result),
        method=" ".join([*method, METHOD]),
        badge=_badge(result),
        notes=(*result.notes, result.reading) if len(result.groups) > 1 and focus.winner else result.notes,
    )
    if isinstance(result, RunResult) and result.threshold is not None:
        comparison = Comparison(result.verdict, result.threshold, result.changes, result.geometric_mean)
        return _checked(ranking, comparison, Measure(result.rate_unit))
    if isinstance(result, RunResult) and result.scaling:
        return replace(ranking, table=tables.scaling(result, Measure(result.rate_unit)))
    return ranking


def _checked(ranking: Report, comparison: Comparison, measure: Measure) -> Report:
    """The check against a baseline comes first, and the ranking is further evidence."""
    from hpcsift.pick.comparison import view, wording
    from hpcsift.pick.comparison.tables import table

    changes = table(comparison, measure.text)
    headers = ["candidate", "baseline", measure.noun, "change in time", *changes.headers[4:]]
    return replace(
        ranking,
        question="Is any slower than the baseline?",
        table=Listing("Changes from the baseline, the worst first", headers, changes.rows),
        make_plots=lambda: [*view.plots(comparison), *ranking.plots],
        method=f"{_CHECK} {ranking.method}",
        badge=wording.BADGES[comparison.verdict],
    )


def _focus(result: PickResult) -> Contest:
    return next(group for group in result.groups if group.name == result.focus)


def _warning_codes(result: PickResult) -> set[str]:
    return {warning.code for warning in result.warnings}


def _badge(result: PickResult) -> str:
    verdicts = [group.verdict for group in result.groups if group.winner]
    if not verdicts:
        return "Nothing to compare"
    if len(set(verdicts)) == 1:
        return _BADGES[verdicts[0]]
    if "winner" in verdicts:
        return f"Clear winner in {verdicts.count('winner'):,} of {len(verdicts):,} groups"
    return _BADGES["tie"]


def _ranking_table(result: PickResult) -> Listing:
    focus = _focus(result)
    measure = Measure(result.rate_unit)
    if len(result.groups) == 1:
        return tables.candidates(focus, measure, has_ratios="below_resolution" not in _warning_codes(result))
    if focus.winner:
        return tables.groups(result, measure)
    return tables.measurements(result, measure)


def _plots(result: PickResult) -> Iterator[Plot]:
    from hpcsift.pick import figures, scaling_figure

    if isinstance(result, RunResult) and result.scaling:
        measure = Measure(result.rate_unit)
        # Whichever table the answer itself has no room for.
        table = _ranking_table(result) if result.baseline is None else tables.scaling(result, measure)
        yield scaling_figure.plot(result.scaling, measure.work, table)
    contests = [group.name for group in result.groups if group.winner]
    if len(result.groups) > 1 and not contests:
        caption = "These did different jobs, so their order is no ranking."
        if result.candidates.height > figures.MOST_UNRANKED:
            caption += f" They are the first {figures.MOST_UNRANKED} of {result.candidates.height:,}."
        height = 1.1 + 0.22 * min(figures.MOST_UNRANKED, result.candidates.height)
        yield Plot("groups", "The measurements side by side", caption, partial(figures.unranked, result=result), height)
        return
    if len(contests) > 1:
        yield Plot(
            "groups",
            _groups_title(result, contests),
            "How many times as long each candidate takes as the fastest of its group, which lies at 1x.",
            partial(figures.groups, result=result),
            4.2,
        )
    focus = _focus(result)
    yield from _estimate_plots(result, focus)
    has_repeats = result.rounds.height != _shown(focus)
    if has_repeats:
        yield from _round_plots(result, focus)


def _estimate_plots(result: PickResult, focus: Contest) -> Iterator[Plot]:
    from hpcsift.pick import figures

    caption = f"A point is the estimate by the method {result.method}."
    if any(candidate.low_s is not None for candidate in focus.candidates[:LEADERS]):
        caption += " Its line is the 95% interval for another run on this machine."
        if focus.verdict == "winner" and _leaders_overlap(focus):
            caption += " The lines overlap, since they allow for shifts of the machine's speed that all would share."
    yield Plot(
        "estimates",
        _estimates_title(focus) + _place(result),
        caption + _first_of_many(focus),
        partial(figures.estimates, result=result),
        _rows_height(focus) + 0.2,
    )
    if result.validation:
        averaged = ", averaged over the groups" if len({pick.group for pick in result.validation}) > 1 else ""
        yield Plot(
            "validation",
            "The picks in the long runs",
            f"How much longer each method's pick takes in the long runs than the fastest{averaged}.",
            partial(figures.validation, result=result),
            3.0,
        )
    if len(focus.candidates) > LEADERS:
        measure = Measure(result.rate_unit)
        yield Plot(
            "field",
            f"The slowest of all {measure.verb} {measure.text(focus.candidates[-1].estimate_s)}",
            "Every candidate's estimate, from the fastest to the slowest.",
            partial(figures.field, result=result),
            2.8,
        )


def _round_plots(result: PickResult, focus: Contest) -> Iterator[Plot]:
    """These show nothing of candidates that were each timed once."""
    from hpcsift.pick import figures

    has_several_ranks = result.ranks.height > _shown(focus)
    on_which_rank = ", on its slowest rank" if has_several_ranks else ""
    most_delayed = max(candidate.delayed_share for candidate in focus.candidates[:LEADERS])
    is_noisy = "noisy" in _warning_codes(result)
    yield Plot(
        "distributions",
        _distributions_title(most_delayed, is_noisy) + _place(result),
        f"A point is one round{on_which_rank}. The box holds the middle half, and its line is the median."
        + _first_of_many(focus),
        partial(figures.distributions, result=result),
        _rows_height(focus) + 0.2,
        found_nothing=not most_delayed and not is_noisy,
    )
    yield Plot(
        "order",
        _order_title(result) + _place(result),
        _order_caption(result, focus, figures.MOST_PANELS),
        partial(figures.order, result=result),
        0.9 + 0.95 * min(figures.MOST_PANELS, _shown(focus)),
        series=figures.order_series(result),
    )
    if has_several_ranks:
        yield _ranks_plot(result, focus)
    if focus.winner:
        picks = set(focus.winners_by_method.values())
        title = f"The methods pick {len(picks)} different candidates"
        if len(picks) == 1:
            title = "All methods pick the same candidate"
        yield Plot(
            "methods",
            title + _place(result),
            "How far each method puts a candidate behind its own pick, which is framed. Lighter is further.",
            partial(figures.methods, result=result),
            _rows_height(focus) + 0.2,
            found_nothing=len(picks) == 1,
        )


def _ranks_plot(result: PickResult, focus: Contest) -> Plot:
    from hpcsift.pick import figures

    excess = figures.rank_excess(result).group_by("rank", maintain_order=True).agg(pl.col("excess").mean())
    rank, share = excess.sort("excess", descending=True, maintain_order=True).row(0)
    is_slow = share > _SLOW_RANK
    title = "No rank is slow throughout"
    if is_slow:
        title = f"Rank {shorten(rank)} takes {percent(share)} longer than the average"
    return Plot(
        "ranks",
        title,
        "Each rank's mean time over the candidate's mean on all ranks. Darker is slower.",
        partial(figures.ranks, result=result),
        _rows_height(focus),
        found_nothing=not is_slow,
    )


def _shown(focus: Contest) -> int:
    return min(LEADERS, len(focus.candidates))


def _rows_height(focus: Contest) -> float:
    """In inches, of a figure with a row for each candidate that is shown."""
    return 1.1 + 0.26 * _shown(focus)


def _place(result: PickResult) -> str:
    if len(result.groups) == 1:
        return ""
    return f" at {result.focus}"


def _first_of_many(focus: Contest) -> str:
    if len(focus.candidates) <= LEADERS:
        return ""
    return f" These are the fastest {LEADERS} of {len(focus.candidates):,}."


def _leaders_overlap(focus: Contest) -> bool:
    best, second = focus.candidates[:2]
    return best.high_s is not None and second.low_s is not None and second.low_s < best.high_s


def _groups_title(result: PickResult, contests: list[str]) -> str:
    if result.crossovers:
        count = len(result.crossovers)
        return f"The lead changes {count:,} times with size" if count > 1 else "The lead changes once with size"
    leaders = result.candidates.filter(pl.col("group").is_in(contests)).unique("group", keep="first")
    if leaders["key"].n_unique() == 1:
        return "One candidate leads in every group"
    return "Who leads in each group"


def _estimates_title(focus: Contest) -> str:
    if focus.verdict == "tie":
        return f"{len(focus.shortlist):,} candidates may be the fastest"
    best = shorten(focus.candidates[0].label, LABEL_WIDTH)
    if focus.winner:
        return f"{best} leads"
    return f"{best} has no rival"


def _distributions_title(most_delayed: float, is_noisy: bool) -> str:
    if is_noisy:
        return "The rounds scatter widely"
    if most_delayed < 0.001:
        return "Hardly any round is delayed" if most_delayed else "No round is delayed"
    return f"Up to {percent(most_delayed)} of a candidate's rounds are delayed"


def _order_title(result: PickResult) -> str:
    if _warning_codes(result) & {"drift", "not_interleaved"}:
        return "The speed drifts"
    return "The rounds in the order of measuring"


def _order_caption(result: PickResult, focus: Contest, most_panels: int) -> str:
    shown = focus.candidates[:most_panels]
    rounds = result.rounds.filter(pl.col("name").is_in([candidate.name for candidate in shown]))
    sentences = ["A point is one round."]
    if len(shown) < len(focus.candidates):
        sentences.append(f"These are the fastest {len(shown)} candidates.")
    if rounds["delayed"].any():
        sentences.append("Delayed rounds are red.")
    if rounds.height < sum(candidate.samples for candidate in shown):
        sentences.append("The rounds are thinned evenly.")
    return " ".join(sentences)
