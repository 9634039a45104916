"""The report of `pick`."""

from collections.abc import Iterator

import polars as pl

from hpcsift.core.words import percent, plural, shorten, si, signed, significant
from hpcsift.pick.frames import LEADERS
from hpcsift.pick.result import Contest, PickResult
from hpcsift.report.model import Cell, Listing, Number, Plot, Report, drawn_by

METHOD = (
    "The cost of a candidate is its mean in the long run, set by the slowest rank. The method auto splits the rounds "
    "into a body and delays, and pools the delays over the candidates, so that one which all suffer cancels and one's "
    "own counts. The shortlist is the smallest set that holds the best in 95% of draws from that model; real timings "
    "need not follow the model. The filters iqr, heuristic, cluster and robust are those of Benkert, Gabriel and "
    "Resch, Outlier Detection in Performance Data of Parallel Applications."
)


def report(result: PickResult) -> Report:
    focus = next(group for group in result.groups if group.name == result.focus)
    several = len(result.groups) > 1
    exact = all(warning.code != "below_resolution" for warning in result.warnings)
    table = _groups(result) if several else _candidates(focus, exact)
    advice = [*result.advice, *[result.reading] * (several and bool(focus.winner))]
    plots = list(_plots(result, focus))
    return Report(
        "Which implementation is fastest?", result.summary, advice, table, lambda: plots, f"{result.reading} {METHOD}"
    )


def _seconds(value: float | None) -> Number:
    return Number.of(value, lambda seconds: si(seconds, "s"))


def _behind(value: float, best: float) -> Number:
    ratio = value / best if best > 0 else None
    return Number.of(ratio, lambda r: f"{significant(r)}x" if r >= 2 else signed(r - 1) if r > 1 else "")


def _candidates(contest: Contest, exact: bool) -> Listing:
    rows: list[list[Cell]] = [
        [
            row.name,
            _seconds(row.estimate_s),
            _behind(row.estimate_s, contest.candidates[0].estimate_s * exact),
            _seconds(row.body_s),
            Number.of(row.delayed_share, percent),
            Number.whole(row.samples),
            "yes" if row.name in contest.shortlist else "",
        ]
        for row in contest.candidates
    ]
    headers = ["candidate", "estimate", "behind", "undelayed", "delayed rounds", "samples", "shortlist"]
    return Listing("Candidates", headers, rows)


def _groups(result: PickResult) -> Listing:
    rows: list[list[Cell]] = []
    for group in sorted(result.groups, key=lambda group: group.winner is None):
        if group.candidates:
            best, second = group.candidates[0], group.candidates[1] if group.winner else None
            rival: list[Cell] = [second.name, _behind(second.estimate_s, best.estimate_s)] if second else ["", ""]
            rows.append(
                [group.name, best.name, _seconds(best.estimate_s), *rival, group.verdict if second else "alone"]
            )
    if not any(group.winner for group in result.groups):
        return Listing("Measurements", ["group", "candidate", "estimate"], [row[:3] for row in rows])
    return Listing("Groups", ["group", "fastest", "estimate", "next", "behind", "verdict"], rows)


def _plots(result: PickResult, focus: Contest) -> Iterator[Plot]:
    draw = drawn_by("hpcsift.pick.figures", result)
    shown = min(LEADERS, len(focus.candidates))
    rows = 1.1 + 0.26 * shown
    best = focus.candidates[0]
    place = f" at {focus.name}" if len(result.groups) > 1 else ""
    of_many = f" These are the first {shown} of {len(focus.candidates):,}." if shown < len(focus.candidates) else ""
    contested = [group for group in result.groups if group.winner]
    if len(contested) > 1:
        leaders = (
            result.candidates.filter(pl.col("group").is_in([g.name for g in contested]))
            .unique("group", keep="first")["key"]
            .n_unique()
        )
        title = f"The lead changes {plural(len(result.crossovers), 'time')} with size" if result.crossovers else ""
        title = title or ("One candidate leads in every group" if leaders == 1 else "Who leads in each group")
        caption = "Each candidate's estimate over the best in its group. The leader lies on the line at 1."
        yield Plot("groups", title, caption, draw("groups"), 4.2)
    elif len(result.groups) > 1 and not contested:
        caption = "These did different jobs, so their order is no ranking. At most the first 30 are shown."
        height = 1.1 + 0.22 * min(30, result.candidates.height)
        yield Plot("groups", "What each measurement took", caption, draw("unranked"), height)
        return
    tied = f"{len(focus.shortlist):,} candidates may be the best"
    title = tied if focus.verdict == "tie" else f"{shorten(best.name)} {'leads' if focus.winner else 'stands alone'}"
    caption = f"A point is the estimate by {result.method}; a line is the 95% interval of the long-run cost.{of_many}"
    yield Plot("estimates", title + place, caption, draw("estimates"), rows + 0.2)
    if result.validation:
        caption = "How much longer each method's pick takes in the long runs than the best, averaged over the groups."
        yield Plot("validation", "The picks in the long runs", caption, draw("validation"), 3.0)
    if len(focus.candidates) > LEADERS:
        title = f"The slowest of all takes {si(focus.candidates[-1].estimate_s, 's')}"
        yield Plot("field", title, "Every candidate's estimate, in order.", draw("field"), 2.8)
    if result.rounds.height == shown:
        return
    delayed = [row.delayed_share for row in focus.candidates[:shown]]
    title = (
        f"Up to {percent(max(delayed))} of a candidate's rounds are delayed" if any(delayed) else "No round is delayed"
    )
    caption = "Each round's slowest rank. The box holds half of the rounds, and its line is the median."
    yield Plot("distributions", title + place, caption + of_many, draw("distributions"), rows + 0.2)
    codes = {warning.code for warning in result.warnings}
    title = "The times drift" if codes & {"drift", "not_interleaved"} else "The rounds in the order of measuring"
    caption = "The leading candidates, with delayed rounds marked. Long series are thinned evenly."
    yield Plot("order", title + place, caption, draw("order"), 0.9 + 0.95 * min(5, shown))
    if result.ranks.height > shown:
        caption = "Each rank's mean over the candidate's mean on all ranks. A dark column is a slow rank."
        yield Plot("ranks", "Which ranks are slow", caption, draw("ranks"), rows)
    if focus.winner:
        picks = len(set(focus.winners_by_method.values()))
        title = (
            "All methods pick the same candidate" if picks == 1 else f"The methods pick {picks} different candidates"
        )
        caption = "How far each method puts a candidate behind its own pick, which is framed."
        yield Plot("methods", title + place, caption, draw("methods"), rows + 0.2)
