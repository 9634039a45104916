"""The answer in sentences, and the notes beside it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from hpcsift.core.words import listing, percent, plural, si, signed
from hpcsift.pick.judging.contest import Judged
from hpcsift.pick.judging.evidence import LEAST_SAMPLES
from hpcsift.pick.judging.overview import contested, lead_of
from hpcsift.pick.labels import LABEL_WIDTH, across_groups
from hpcsift.pick.quantities import Measure
from hpcsift.pick.result import Contest, Crossover, Verified

# The publication's methods, which drop outliers.
_FILTERS = ("iqr", "heuristic", "cluster", "robust")
# More crossovers are counted, not named.
_MOST_NAMED_CROSSOVERS = 2
# More rivals in a tie are counted, not named.
_MOST_NAMED_RIVALS = 3
# The rule of three: an event that n trials did not show has a rate under 3 / n, at 95% confidence.
_RULE_OF_THREE = 3
# Fewer measurements miss even a delay that hits one round in six.
_ENOUGH_FOR_DELAYS = 20


def summary(judged: Sequence[Judged], focus: Judged, crossovers: Sequence[Crossover], measure: Measure) -> str:
    contests = contested(judged)
    if not contests:
        return _nothing_ranked(judged, measure)
    if len(contests) > 1:
        return " ".join([*_largest_lead(focus, measure), *_several_contests(contests, crossovers)])
    if len(judged) > 1:
        return f"At {focus.group.name}, {_one_contest(focus, measure)}"
    return _one_contest(focus, measure)


def _nothing_ranked(judged: Sequence[Judged], measure: Measure) -> str:
    estimates = [estimate for group in judged for estimate in group.contest.candidates]
    if len(estimates) > 1:
        return f"The {len(estimates):,} measurements are all of different jobs, so nothing was ranked."
    only = estimates[0]
    return f"{only.label} {measure.verb} {measure.text(only.estimate_s)}. There is nothing to compare it with."


def _one_contest(judged: Judged, measure: Measure) -> str:
    contest = judged.contest
    best, second = contest.candidates[:2]
    value = measure.text(best.estimate_s)
    behind = _runner_up(judged, measure)
    # A setting of many parameters is spelled out only once.
    runner_up = f"Next, {second.label} {behind}" if len(second.label) <= LABEL_WIDTH else f"The next {behind}"
    leads = f"{best.label} is ahead"
    if judged.candidates[0].setting:
        leads = f"The best of {len(contest.candidates):,} settings is {best.label}"
    elif contest.verdict == "winner":
        leads = f"{best.label} is the fastest of {len(contest.candidates):,}"
    if contest.verdict == "winner":
        return f"{leads}, at {value}. {runner_up}."
    if contest.verdict == "inconclusive":
        return f"{leads}, at {value}. {runner_up}, but under {LEAST_SAMPLES} samples prove nothing."

    text = f"{leads}, at {value}, but the measurements cannot tell it from {_rivals(judged)}."
    if contest.undecided_by == "order":
        text += f" The next {behind}, but {_shift_may_explain(contest)}."
    ruled_out = len(contest.candidates) - len(contest.shortlist)
    if ruled_out > 1:
        text += f" The other {ruled_out:,} can be set aside."
    return text


def _shift_may_explain(contest: Contest) -> str:
    if contest.order == "blocks":
        return "they were measured one after another, and the machine's speed can shift that much in between"
    return "the machine's speed can shift that much unless they were measured in turn"


def _rivals(judged: Judged) -> str:
    labels = [judged.group.label_of(name) for name in judged.contest.shortlist[1:]]
    if len(labels) > _MOST_NAMED_RIVALS or max(map(len, labels)) > LABEL_WIDTH:
        return plural(len(labels), "other")
    return listing(labels, _MOST_NAMED_RIVALS, "or")


def _runner_up(judged: Judged, measure: Measure) -> str:
    """What the next candidate does: relative to the best, where a ratio means anything."""
    value = measure.text(judged.contest.candidates[1].estimate_s)
    lead = lead_of(judged)
    if not lead:
        return f"{measure.verb} {value}"
    if measure.is_rate:
        return f"{measure.behind(lead)} ({value})"
    return measure.behind(lead)


def _largest_lead(focus: Judged, measure: Measure) -> Iterator[str]:
    if lead_of(focus) <= 1:
        return
    best, second = focus.contest.candidates[:2]
    text = (
        f"The largest lead is at {focus.group.name}: {best.label} {measure.verb} {measure.text(best.estimate_s)}, "
        f"and {second.label} {_runner_up(focus, measure)}"
    )
    if focus.contest.undecided_by == "order":
        text += f", but {_shift_may_explain(focus.contest)}"
    elif focus.contest.verdict == "tie":
        text += ", which may be noise"
    yield f"{text}."


def _several_contests(contests: Sequence[Judged], crossovers: Sequence[Crossover]) -> Iterator[str]:
    labels = across_groups(
        (candidate.identity, outcome.group.label_of(candidate.name))
        for outcome in contests
        for candidate in outcome.candidates
    )
    verdicts = Counter(group.contest.verdict for group in contests)
    yield _who_leads(contests, labels, is_certain=verdicts["winner"] == len(contests))
    if verdicts["tie"] == len(contests):
        yield "No candidate is clearly the fastest in any of them."
        return
    if verdicts["tie"]:
        yield _clear_wins(contests, labels, verdicts["tie"])

    if len(crossovers) > _MOST_NAMED_CROSSOVERS:
        yield f"The lead changes {len(crossovers):,} times with size."
    else:
        for change in crossovers:
            yield f"{labels[change.winner_above]} takes over between {change.below} and {change.above}."
    if not crossovers and not verdicts["winner"] and _leaders_differ_by_size(contests):
        yield "No change of the lead with size stands out from the noise."
    if inconclusive := verdicts["inconclusive"]:
        where = "" if inconclusive == len(contests) else f" in {plural(inconclusive, 'group')}"
        yield f"With under {LEAST_SAMPLES} samples{where}, this is a ranking and no proof."


def _leaders_differ_by_size(contests: Sequence[Judged]) -> bool:
    sized = [outcome for outcome in contests if outcome.group.size is not None]
    leads = {(outcome.group.series, outcome.leader_key) for outcome in sized}
    return len(leads) > len({series for series, _ in leads})


def _clear_wins(contests: Sequence[Judged], labels: Mapping[str, str], ties: int) -> str:
    """Where several candidates lead somewhere, it matters which of the leads are more than noise."""
    wins = Counter(labels[group.leader_key] for group in contests if group.contest.verdict == "winner")
    if not wins or len({group.leader_key for group in contests}) == 1:
        return f"In {plural(ties, 'group')} the lead may be noise."
    counts = [f"{label} in {plural(count, 'group')}" for label, count in wins.most_common()]
    return f"The lead is clear only for {listing(counts, 3)}."


def _who_leads(contests: Sequence[Judged], labels: Mapping[str, str], is_certain: bool) -> str:
    wins = Counter(labels[group.leader_key] for group in contests)
    (leader, leader_wins), *followers = wins.most_common()
    leads = f"{leader} is fastest" if is_certain else f"{leader} is ahead"
    if followers:
        others = listing([f"{label} in {count:,}" for label, count in followers], 3)
        return f"{leads} in {leader_wins:,} of {len(contests):,} groups, {others}."
    if leader_wins == 2:
        return f"{leads} in both groups."
    return f"{leads} in all {leader_wins:,} groups."


def notes(judged: Sequence[Judged], focus: Judged, measure: Measure) -> Iterator[str]:
    if focus.contest.verdict == "inconclusive":
        return
    yield from _width_of_the_tie(focus, measure, place=f" at {focus.group.name}" if len(judged) > 1 else "")
    yield from _misleading_filter(focus.contest, measure)
    yield _unseen_delays(focus.contest.candidates[0].samples)


def _width_of_the_tie(focus: Judged, measure: Measure, place: str) -> Iterator[str]:
    contest = focus.contest
    # Of two, the summary or the table's second row says as much.
    if len(contest.shortlist) > 2 and lead_of(focus):
        slowest_s = max(row.estimate_s for row in contest.candidates if row.name in contest.shortlist)
        behind = measure.behind(slowest_s / contest.candidates[0].estimate_s)
        yield f"Of the {len(contest.shortlist):,} that may be the fastest{place}, the last {behind}."


def _misleading_filter(contest: Contest, measure: Measure) -> Iterator[str]:
    """Where the filters' usual pick is off the shortlist because of delays of its own."""
    picks = Counter(contest.winners_by_method[method] for method in _FILTERS)
    name, _ = picks.most_common(1)[0]
    pick = next(estimate for estimate in contest.candidates if estimate.name == name)
    if name not in contest.shortlist and pick.delay_s:
        by = "" if measure.is_rate else f" by {si(pick.delay_s, 's', 2)}"
        yield (
            f"An outlier filter would pick {pick.label}, but {percent(pick.delayed_share)} of its rounds are "
            f"delayed{by}. Without those it {measure.verb} {measure.text(pick.body_s)}."
        )


def _unseen_delays(samples: int) -> str:
    if samples < _ENOUGH_FOR_DELAYS:
        return f"{samples} measurements are too few to see occasional delays. That takes {_ENOUGH_FOR_DELAYS} or more."
    return f"{samples:,} measurements may miss a delay that hits under 1 round in {samples // _RULE_OF_THREE:,}."


def verified(validation: Sequence[Verified], method: str, judged: Sequence[Judged]) -> Iterator[str]:
    """What the long runs say about this method's picks, in the group where it did worst."""
    groups = {outcome.group.name: outcome.group for outcome in judged}
    picks = [pick for pick in validation if pick.method == method]
    ranked = [pick for pick in picks if pick.regret is not None]
    missing = [groups[pick.group].label_of(pick.winner) for pick in picks if pick.regret is None]
    if missing:
        yield f"The long runs lack {listing(missing, 3)}, the pick."
    if ranked:
        worst = max(ranked, key=lambda pick: pick.regret or 0)
        yield _standing(worst, groups[worst.group].label_of(worst.best), len(ranked))
        yield _other_methods(validation, worst)


def _standing(worst: Verified, best: str, groups: int) -> str:
    if worst.rank == 1 and groups > 1:
        return f"The long runs confirm the pick in all {groups:,} groups."
    if worst.rank == 1:
        return "The long runs confirm the pick."
    subject = f"the pick at {worst.group}" if groups > 1 else "the pick"
    behind = f"{percent(worst.regret or 0)} behind {best}"
    return f"In the long runs {subject} is number {worst.rank} of {worst.candidates:,}, {behind}."


def _other_methods(validation: Sequence[Verified], own: Verified) -> str:
    methods_by_standing: dict[str, list[str]] = {}
    for pick in validation:
        if pick.group == own.group and pick.method != own.method and pick.regret is not None:
            standing = "the fastest" if pick.rank == 1 else f"number {pick.rank} ({signed(pick.regret)})"
            methods_by_standing.setdefault(standing, []).append(pick.method)
    standings = [f"{listing(methods, 8)} chose {standing}" for standing, methods in methods_by_standing.items()]
    return f"Of the other methods, {'; '.join(standings) or 'none chose a candidate that the long runs have'}."
