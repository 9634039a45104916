"""What to do next. Every line is an action."""

import shlex
from collections.abc import Iterator, Sequence

from hpcsift.core.words import flag, listing
from hpcsift.pick.judging.contest import Judged
from hpcsift.pick.judging.overview import contested, group_in_focus
from hpcsift.pick.readers.series import is_size

# A line with more commands than this is no longer one to paste.
_MOST_COMMANDS = 12


def advice(judged: Sequence[Judged], focus: Judged, grouped_by: Sequence[str]) -> Iterator[str]:
    if not focus.contest.winner:
        yield _how_to_get_rivals(judged, grouped_by)
    elif focus.contest.verdict == "inconclusive":
        run = _run_command(focus)
        yield "Measure each candidate at least 5 times, in turn with the others" + (f": {run}" if run else ".")
    else:
        yield _what_to_use(judged, focus)
        yield from _how_to_decide(judged)
        yield from _leads_by_chance(judged)


def _how_to_get_rivals(judged: Sequence[Judged], grouped_by: Sequence[str]) -> str:
    measured = [outcome.group for outcome in judged if outcome.candidates]
    failed = dict.fromkeys(group.label_of(name) for group in measured for name in group.failed)
    if failed:
        return f"Fix the failure of {listing(list(failed), 3)}, and measure again. No other rival is left."
    for field in grouped_by:
        if field and not is_size(field):
            return f"If they do the same job after all, let them compete with `{flag('--candidate', field)}`."
    return "To compare builds or settings, give their files together."


def _what_to_use(judged: Sequence[Judged], focus: Judged) -> str:
    best = focus.candidates[0]
    label = focus.contest.candidates[0].label
    place = ""
    if len(judged) > 1:
        wins_all = all(group.contest.winner == best.name and group.contest.verdict == "winner" for group in judged)
        place = " in every group" if wins_all else f" at {focus.group.name}"
    use = "Use" if focus.contest.verdict == "winner" else "If you must choose now, use"
    only_shortens_the_name = best.name.startswith(label) or "\N{HORIZONTAL ELLIPSIS}" in label
    if best.setting or only_shortens_the_name:
        return f"{use} `{best.setting or best.name}`{place}."
    return f"{use} {label}{place}: `{best.name}`."


def _how_to_decide(judged: Sequence[Judged]) -> Iterator[str]:
    """For the tie with the largest lead, and first of all for one that measuring in turn would have decided."""
    ties = [group for group in judged if group.contest.verdict == "tie" and group.contest.undecided_by != "groups"]
    if not ties:
        return
    by_order = [group for group in ties if group.contest.undecided_by == "order"]
    tie = group_in_focus(by_order or ties)
    place = f" at {tie.group.name}" if len(judged) > 1 else ""
    decide = f"To decide{place}, measure the {len(tie.contest.shortlist):,} on the shortlist"
    if tie.contest.order == "interleaved":
        yield f"{decide} for longer."
        return
    run = _run_command(tie)
    yield f"{decide} in turn: {run}" if run else f"{decide} in turn, as `hpcsift pick run` does with commands."
    if by_order and tie.contest.order == "unknown":
        yield "If they were measured in turn, say so with `--order interleaved`."


def _run_command(judged: Judged) -> str | None:
    """The `pick run` that times the shortlist, where the input tells the commands and they differ."""
    shortlist = set(judged.contest.shortlist)
    commands = [candidate.command for candidate in judged.candidates if candidate.name in shortlist][:_MOST_COMMANDS]
    is_known = all(command and command.isprintable() and not command.startswith("-") for command in commands)
    if not is_known or len(set(commands)) < len(commands):
        return None
    line = f"`hpcsift pick run {shlex.join(commands)}`"
    # Version 1 of hyperfine exports a command's name in its place.
    if any(" " not in command and "/" not in command for command in commands):
        return f"{line}. If these are names from --command-name, give the commands instead."
    return f"{line}."


def _leads_by_chance(judged: Sequence[Judged]) -> Iterator[str]:
    names = [group.group.name for group in judged if group.contest.undecided_by == "groups"]
    if names:
        yield (
            f"Measure again at {listing(names, 3)}. The lead there would count on its own, but among "
            f"{len(contested(judged)):,} groups it may be chance."
        )
