"""From commands and sweeps to the candidates of a race: what each runs, what it is called, and whom it meets."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from hpcsift.core.errors import UsageError
from hpcsift.core.sweeps import filled
from hpcsift.core.words import plural
from hpcsift.pick.grouping.fields import Fields, assign_fields
from hpcsift.pick.labels import shortened
from hpcsift.pick.readers.series import Request, Series, Sheet, as_times, is_size, worded
from hpcsift.pick.record.cores import counts_ranks
from hpcsift.pick.record.shell import check_is_text

MAX_COMMANDS = 1000
# The field that tells the commands apart, beside one for each sweep.
COMMAND = "command"

Sweeps = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Template:
    """A command as it was given, with its name. All four texts may hold the `{NAME}` of a sweep."""

    command: str
    name: str = ""
    prepare: str = ""
    check: str = ""

    @property
    def identity(self) -> str:
        """One command may be given twice, under two names."""
        return f"{self.command} # {self.name}" if self.name else self.command

    def depends_on(self, sweep: str) -> bool:
        return f"{{{sweep}}}" in self.command + self.prepare


@dataclass(eq=False)
class Entrant:
    """A command with one value of each sweep. The race fills in its times, and the turn of each.

    `title` is what its command is called, whatever the setting. `label` adds the settings that tell it from its rivals,
    and `job` has those of its group.
    """

    template: Template
    setting: Mapping[str, str]
    name: str = ""
    title: str = ""
    label: str = ""
    job: str = ""
    times: list[float] = field(default_factory=list)
    turns: list[int] = field(default_factory=list)
    failure: str | None = None

    @property
    def command(self) -> str:
        return filled(self.template.command, self.setting)

    @property
    def prepare(self) -> str:
        return filled(self.template.prepare, self.setting)

    @property
    def check(self) -> str:
        return filled(self.template.check, self.setting)

    @property
    def full_label(self) -> str:
        """What tells it from the entrants of all groups."""
        return f"{self.label} at {self.job}" if self.job else self.label

    @property
    def was_timed(self) -> bool:
        return bool(self.times) and self.failure is None


@dataclass(frozen=True)
class Lineup:
    """The entrants, in the groups within which they compete. `rivals` are the fields that do so by default."""

    groups: Sequence[Sequence[Entrant]]
    rivals: Sequence[str]

    @property
    def everyone(self) -> list[Entrant]:
        return [entrant for group in self.groups for entrant in group]

    def sheet(self) -> Sheet:
        """The times so far. Those that never had a turn are left out."""
        measured = [entrant for entrant in self.everyone if entrant.times or entrant.failure]
        return _sheet(measured, self.everyone, self.rivals)


def templates(commands: Sequence[str], names: Sequence[str], prepare: str | None, check: str | None) -> list[Template]:
    if names and len(names) != len(commands):
        raise UsageError(
            f"found {plural(len(names), 'name')} for {plural(len(commands), 'command')}. Give one --name for each "
            "command, in their order. A name may hold the {NAME} of a sweep."
        )
    pairs = itertools.zip_longest(commands, names, fillvalue="")
    return list(dict.fromkeys(Template(command, name, prepare or "", check or "") for command, name in pairs))


def line_up(given: Sequence[Template], sweeps: Sweeps, request: Request) -> Lineup:
    """Every command with every setting. A value goes into the command as it is, so it may be several words."""
    if len(given) * math.prod(len(values) for values in sweeps.values()) > MAX_COMMANDS:
        raise UsageError(f"the sweeps make more than {MAX_COMMANDS:,} commands, which is the limit.")
    _check_sweeps(given, sweeps)
    everyone = [Entrant(template, setting) for setting in _settings(sweeps) for template in given]
    _check_entrants(everyone)
    rivals = _usual_rivals(given, sweeps, everyone)
    sheet = _sheet(everyone, everyone, rivals)
    fields = assign_fields([sheet], sheet.series, request)

    groups: dict[tuple[str, ...], dict[tuple[str, ...], Entrant]] = {}
    for entrant, series in zip(everyone, sheet.series, strict=True):
        group = groups.setdefault(tuple(series.fields[name] for name in fields.of_groups), {})
        # A command that a sweep leaves unchanged runs once in each group.
        group.setdefault((entrant.command, entrant.prepare, entrant.template.name), entrant)
    lineup = Lineup([list(group.values()) for group in groups.values()], rivals)
    if len(lineup.everyone) < 2:
        raise UsageError("give two different commands or more, or one with a --sweep.")
    for members in lineup.groups:
        _label(members, given, fields)
        _name(members)
    return lineup


def spelled(setting: Mapping[str, str], names: Iterable[str]) -> str:
    return ", ".join(f"{name}={setting[name]}" for name in names)


def _check_sweeps(given: Sequence[Template], sweeps: Sweeps) -> None:
    names = [name for sweep in sweeps for name in sweep.split(":")]
    for name in names:
        if not re.fullmatch(r"\w+", name) or name == COMMAND:
            raise UsageError(f"a sweep cannot be called {name!r}. Use letters, digits and _, as in block_size.")
        if names.count(name) > 1:
            raise UsageError(f"{name} is in two sweeps. Give all its values in one.")
        if not any(template.depends_on(name) for template in given):
            raise UsageError(f"--sweep {name} has no effect, since no command holds {{{name}}}.")


def _settings(sweeps: Sweeps) -> list[dict[str, str]]:
    choices = [[_paired(sweep, value) for value in values] for sweep, values in sweeps.items()]
    return [dict(itertools.chain(*combination)) for combination in itertools.product(*choices)]


def _paired(sweep: str, value: str) -> list[tuple[str, str]]:
    """`ranks:threads` and `1:4` as two pairs. The value of a single name may hold colons."""
    names = sweep.split(":")
    values = value.split(":") if len(names) > 1 else [value]
    if len(values) != len(names):
        raise UsageError(
            f"--sweep {sweep} needs {len(names)} values joined by colons, and {value!r} has {len(values)}."
        )
    return list(zip(names, values, strict=True))


def _check_entrants(everyone: Sequence[Entrant]) -> None:
    if not everyone:
        raise UsageError("there is nothing to time. Give a command, and a value for each sweep.")
    for entrant in everyone:
        for text in (entrant.command, entrant.prepare, entrant.check, entrant.template.name):
            check_is_text(text)


def _usual_rivals(given: Sequence[Template], sweeps: Sweeps, everyone: Sequence[Entrant]) -> list[str]:
    """A sweep of numbers makes groups, unless it is paired with words or nothing else could compete.

    One that is called a size always does. In `mpirun -n {n}`, n is no size.
    """
    names = list(everyone[0].setting)
    commands = [template.command for template in given]
    sizes = [name for name in names if is_size(name) and not counts_ranks(name, commands)]
    words = worded([entrant.setting for entrant in everyone])
    rivals = [name for sweep in sweeps if set(sweep.split(":")) & set(words) for name in sweep.split(":")]
    if len({(entrant.template, *(entrant.setting[name] for name in rivals)) for entrant in everyone}) == 1:
        rivals = names
    return [COMMAND, *(name for name in rivals if name not in sizes)]


def _sheet(measured: Sequence[Entrant], everyone: Sequence[Entrant], rivals: Sequence[str]) -> Sheet:
    given = {entrant.template for entrant in everyone}
    is_repeated = len({template.command for template in given}) < len(given)
    all_series = []
    for entrant in measured:
        command = entrant.template.identity if is_repeated else entrant.template.command
        times = as_times([] if entrant.failure else entrant.times)
        turns = np.array(entrant.turns, float)
        fields = {COMMAND: command, **entrant.setting}
        all_series.append(Series(fields, times, turns, label=entrant.name, title=entrant.label))
    return Sheet("the commands", all_series, rivals)


def _label(group: Sequence[Entrant], given: Sequence[Template], fields: Fields) -> None:
    """Its name or else its command, if that tells it from others, and then the settings that the name lacks."""
    rival_sweeps = [name for name in fields.of_candidates if name != COMMAND]
    group_sweeps = [name for name in fields.of_groups if name != COMMAND]
    titles = _titles(given, has_sweeps=bool(group[0].setting))
    is_told_by_settings = len(given) == 1 and bool(rival_sweeps)
    for entrant in group:
        template = entrant.template
        entrant.title = template.name or ("" if is_told_by_settings else titles[template])
        unsaid = [name for name in rival_sweeps if template.depends_on(name) and f"{{{name}}}" not in entrant.title]
        parts = [filled(entrant.title, entrant.setting), spelled(entrant.setting, unsaid)]
        entrant.label = ", ".join(filter(None, parts))
        entrant.job = spelled(entrant.setting, group_sweeps)
    label, count = Counter(entrant.label for entrant in group).most_common(1)[0]
    if count > 1:
        raise UsageError(f"{count} candidates would be called {label!r}. Give each command a --name of its own.")


def _titles(given: Sequence[Template], has_sweeps: bool) -> dict[Template, str]:
    """What to call each command that has no name. In a sweep, its program is enough if no other has the same."""
    commands = [template.command for template in given]
    programs = [command.strip().partition(" ")[0] for command in commands]
    are_told_by_programs = has_sweeps and 1 < len(set(programs)) == len(programs)
    return dict(zip(given, shortened(programs if are_told_by_programs else commands), strict=True))


def _name(group: Sequence[Entrant]) -> None:
    """A name is the command. Where that is the same for several, a shell comment tells them apart."""
    counts = Counter(entrant.command for entrant in group)
    for entrant in group:
        entrant.name = entrant.command if counts[entrant.command] == 1 else f"{entrant.command} # {entrant.label}"
