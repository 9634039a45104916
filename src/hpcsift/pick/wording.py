"""The answer in sentences."""

from collections import Counter
from collections.abc import Iterator, Sequence

from hpcsift.core.words import listing, percent, plural, shorten, si, signed, significant
from hpcsift.pick.judging.contest import LEAST_SAMPLES, Judged
from hpcsift.pick.readers.series import is_size
from hpcsift.pick.result import Contest, Crossover, Estimate, Verified

_FILTERS = ("iqr", "heuristic", "cluster", "robust")
_WIDTH = 70
_MORE = "Give the files of several builds or settings together: they then compete."


def summary(judged: Sequence[Judged], crossovers: Sequence[Crossover]) -> str:
    contested = [one for one in judged if one.contest.winner]
    if not contested:
        rows = [row for one in judged for row in one.contest.candidates]
        if len(rows) == 1:
            return f"{_name(rows[0])} takes {si(rows[0].estimate_s, 's')}. There is nothing to compare it with."
        return f"None of the {len(rows):,} measurements has a rival at the same job, so nothing was ranked."
    if len(contested) == 1:
        place = f"At {contested[0].group.name}, " if len(judged) > 1 else ""
        return place + _one(contested[0])
    return _many(contested, crossovers)


def _name(row: Estimate) -> str:
    return shorten(row.name, _WIDTH)


def _one(judged: Judged) -> str:
    contest = judged.contest
    best, second = contest.candidates[:2]
    time = si(best.estimate_s, "s")
    gap = _gap(best, second, _unresolved(judged))
    behind = f"{_name(second)} takes {gap}"
    if (setting := judged.candidates[0].setting) and contest.verdict != "inconclusive":
        rivals = len(contest.shortlist) - 1
        rest = f"The times cannot tell it from {plural(rivals, 'other')}" if rivals else f"The next takes {gap}"
        return f"The best of {len(contest.candidates):,} settings is {shorten(setting, 200)}, at {time}. {rest}."
    if contest.verdict == "winner":
        return f"{_name(best)} is the fastest of {len(contest.candidates):,}, at {time}. Next, {behind}."
    if contest.verdict == "inconclusive":
        return f"{_name(best)} is ahead at {time} and {behind}, but under {LEAST_SAMPLES} samples prove nothing."
    others = [shorten(name, _WIDTH) for name in contest.shortlist[1:]]
    named = listing(others, 3, "or") if len(others) < 4 else f"{len(others):,} others"
    left = len(contest.candidates) - len(contest.shortlist)
    rest = f" The other {left:,} can be set aside." if left > 1 else ""
    return f"{_name(best)} has the best estimate, {time}, but the times cannot tell it from {named}.{rest}"


def _unresolved(judged: Judged) -> bool:
    return any((one.times == 0).any() for one in judged.candidates[:2])


def _gap(best: Estimate, other: Estimate, unresolved: bool) -> str:
    if unresolved or best.estimate_s <= 0:
        return si(other.estimate_s, "s")
    ratio = other.estimate_s / best.estimate_s
    return f"{significant(ratio, 2)} times as long" if ratio >= 2 else f"{percent(ratio - 1)} longer"


def _many(contested: Sequence[Judged], crossovers: Sequence[Crossover]) -> str:
    wins = Counter(shorten(one.candidates[0].key or one.candidates[0].name, _WIDTH) for one in contested)
    verdicts = Counter(one.contest.verdict for one in contested)
    (leader, count), *rest = wins.most_common()
    verb = "is fastest" if verdicts["winner"] == len(contested) else "is ahead"
    if rest:
        others = listing([f"{name} in {won:,}" for name, won in rest], 3)
        text = f"{leader} {verb} in {count:,} of {len(contested):,} groups, {others}."
    else:
        text = f"{leader} {verb} in {'both' if count == 2 else f'all {count:,}'} groups."
    if 0 < len(crossovers) <= 2:
        for one in crossovers:
            text += f" {shorten(one.winner_above, _WIDTH)} takes over between {one.below} and {one.above}."
    elif crossovers:
        text += f" The lead changes {len(crossovers):,} times with size."
    if verdicts["tie"]:
        text += f" In {verdicts['tie']:,} of them the lead is within the noise."
    if scant := verdicts["inconclusive"]:
        text += f" With under {LEAST_SAMPLES} samples{'' if scant == len(contested) else f' in {scant:,}'}, "
        text += "this is a ranking and no proof."
    return text


def advice(judged: Sequence[Judged], detail: Judged, grouped_by: Sequence[str]) -> Iterator[str]:
    focus = detail.contest
    if not focus.winner:
        rival = next((name for name in grouped_by if not is_size(name)), None)
        yield f"If these do the same job, let them compete with `--candidate {rival}`." if rival else _MORE
        return
    place = f" at {focus.name}" if len(judged) > 1 else ""
    best = focus.candidates[0]
    if place and all(one.contest.winner == best.name and one.contest.verdict == "winner" for one in judged):
        place = " in every group"
    if focus.verdict == "inconclusive":
        yield "Repeat each measurement at least 5 times, with the candidates interleaved."
        return
    if focus.verdict == "winner":
        yield f"Use `{best.name}`{place}."
    else:
        worst = max(row.estimate_s for row in focus.candidates if row.name in focus.shortlist)
        within = "" if _unresolved(detail) else f" Their estimates are within {percent(worst / best.estimate_s - 1)}."
        yield f"Use `{best.name}`{place}, or time the {len(focus.shortlist):,} on the shortlist for longer.{within}"
    yield from _misled(focus)
    yield (
        f"With {plural(best.samples, 'measurement')}, a delay rarer than 1 in {best.samples // 3:,} cannot be excluded."
        if best.samples >= 6
        else f"With {best.samples} measurements, even frequent delays cannot be excluded."
    )


def verified(validation: Sequence[Verified], method: str) -> Iterator[str]:
    own = [one for one in validation if one.method == method]
    known = [one for one in own if one.regret is not None]
    if len(known) < len(own):
        yield f"The long runs lack {listing([shorten(one.winner) for one in own if one not in known], 3)}, the pick."
    if not known:
        return
    worst = max(known, key=lambda one: one.regret or 0)
    if worst.rank == 1:
        yield "The long runs confirm the pick" + (f" in all {len(known):,} groups." if len(known) > 1 else ".")
    else:
        place = f" at {worst.group}" * (len(known) > 1)
        behind = f"{percent(worst.regret or 0)} behind {shorten(worst.best, _WIDTH)}"
        yield f"In the long runs the pick{place} is number {worst.rank} of {worst.candidates:,}, {behind}."
    others = [one for one in validation if one.group == worst.group and one.method != method and one.regret is not None]
    yield (
        "There the other methods' picks rank: "
        + ", ".join(f"{one.method} {one.rank} ({signed(one.regret or 0)})" for one in others)
        + "."
    )


def _misled(contest: Contest) -> Iterator[str]:
    """Where a filter's pick is off the shortlist because of delays of its own."""
    by_name = {row.name: row for row in contest.candidates}
    for name, _ in Counter(contest.winners_by_method[method] for method in _FILTERS).most_common(1):
        if name not in contest.shortlist and (row := by_name[name]).delay_s:
            yield (
                f"An outlier filter would pick {_name(row)}, but {percent(row.delayed_share)} of its rounds are "
                f"delayed by {si(row.delay_s, 's', 2)}. Without those it would take {si(row.body_s, 's')}."
            )
