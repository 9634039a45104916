"""Which new benchmark is which old one?"""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

from hpcsift.core.arrays import Floats
from hpcsift.core.errors import InputError, Notice
from hpcsift.core.tables.columns import key_of
from hpcsift.core.words import listing, shorten
from hpcsift.pick.comparison.measurements import Pair
from hpcsift.pick.comparison.reading import Side
from hpcsift.pick.grouping.groups import to_timings
from hpcsift.pick.readers.series import Request, Series, Sheet, number_in

# If such a field has one value on each side, as `./old` and `./new`, it names the side and not a benchmark.
_NAMES_A_VERSION = ("command", "version", "implementation", "impl")
# The name of a benchmark in a table that has nothing but times.
_UNNAMED = "the benchmark"


@dataclass(eq=False)
class _Benchmark:
    """One side's measurements of one benchmark."""

    fields: dict[str, str]
    tool_name: str
    name: str = ""
    runs: list[Floats] = field(default_factory=list)
    failed_runs: int = 0


@dataclass(frozen=True)
class Matched:
    """The pairs, and the names of the benchmarks that have no old time."""

    pairs: list[Pair]
    added: list[str]
    failed_before: list[str]
    notices: list[Notice]


def match(old: Side, new: Side) -> Matched:
    old_benchmarks = _benchmarks(old)
    new_benchmarks = _benchmarks(new)
    versions = _versions(old_benchmarks, new_benchmarks)
    _name([*old_benchmarks, *new_benchmarks], versions)
    partners = _partners(old_benchmarks, new_benchmarks, versions)
    if not partners:
        raise InputError(
            f"the two sides have no benchmark in common. The old has {_names(old_benchmarks)}, and the new has "
            f"{_names(new_benchmarks)}."
        )
    if not any(benchmark.runs for benchmark in old_benchmarks):
        raise InputError(f"every benchmark of the old side failed: {_names(old_benchmarks)}.", old.origins[0])

    are_means = old.has_means or new.has_means
    pairs = [_pair(before, partners.get(before), are_means) for before in old_benchmarks if before.runs]
    paired = set(partners.values())
    notices = [
        Notice("renamed", f"{shorten(after, 80)} was taken for the new version of {shorten(before, 80)}.")
        for before, after in versions.values()
    ]
    return Matched(
        pairs,
        added=[benchmark.name for benchmark in new_benchmarks if benchmark not in paired],
        failed_before=[benchmark.name for benchmark in old_benchmarks if not benchmark.runs],
        notices=[*notices, *_flaky(partners)],
    )


def _benchmarks(side: Side) -> list[_Benchmark]:
    by_fields: dict[Hashable, _Benchmark] = {}
    for run in side.runs:
        parts_by_fields: dict[Hashable, list[Series]] = {}
        for series in run:
            parts_by_fields.setdefault(frozenset(series.fields.items()), []).append(series)
        for key, parts in parts_by_fields.items():
            first = parts[0]
            tool_name = first.problem or first.label or first.title
            benchmark = by_fields.setdefault(key, _Benchmark(dict(first.fields), tool_name))
            if any(part.failed for part in parts):
                benchmark.failed_runs += 1
            else:
                benchmark.runs.append(_rounds(parts))

    uses = Counter(benchmark.tool_name for benchmark in by_fields.values())
    for benchmark in by_fields.values():
        if uses[benchmark.tool_name] > 1:
            # As hyperfine's name for one command that it ran twice. The fields tell such benchmarks apart.
            benchmark.tool_name = ""
    return list(by_fields.values())


def _rounds(parts: Sequence[Series]) -> Floats:
    """Each round's time on its slowest rank, from the parts in which one file or one run holds a benchmark."""
    (group,) = to_timings([Sheet("a run", parts, [])], Request()).groups
    return group.candidates[0].timed_rounds()


def _versions(old: Sequence[_Benchmark], new: Sequence[_Benchmark]) -> dict[str, tuple[str, str]]:
    """The fields that name the side, each with its old and its new value."""
    versions = {}
    for name in old[0].fields:
        before = {benchmark.fields.get(name, "") for benchmark in old}
        after = {benchmark.fields.get(name, "") for benchmark in new}
        names_the_side = len(before) == len(after) == 1 and before != after and "" not in after
        if key_of(name) in _NAMES_A_VERSION and names_the_side:
            versions[name] = (before.pop(), after.pop())
    return versions


def _name(benchmarks: Sequence[_Benchmark], versions: dict[str, tuple[str, str]]) -> None:
    """By the tool's own names, unless those are bare numbers, and else by the fields that tell benchmarks apart."""
    settings = {setting for benchmark in benchmarks for setting in benchmark.fields.items()}
    value_counts = Counter(name for name, _ in settings)
    new_version = next((after for _, after in versions.values()), _UNNAMED)
    for benchmark in benchmarks:
        fields = {name: value for name, value in benchmark.fields.items() if value and name not in versions}
        telling = [name for name in fields if value_counts[name] > 1]
        worded = [name for name in fields if number_in(fields[name]) is None]
        if set(worded).isdisjoint(telling):
            telling = worded[:1] + telling
        title = "/".join(fields[name] if name in worded else f"{name}={fields[name]}" for name in telling)
        is_a_name = any(map(str.isalpha, benchmark.tool_name))
        benchmark.name = benchmark.tool_name if is_a_name else title or benchmark.tool_name or new_version


def _partners(
    old: Sequence[_Benchmark], new: Sequence[_Benchmark], versions: dict[str, tuple[str, str]]
) -> dict[_Benchmark, _Benchmark]:
    """By their fields. Those that are left, as when the sides differ in their format, are matched by name."""

    def by_fields(benchmark: _Benchmark) -> Hashable:
        return frozenset((key_of(name), value) for name, value in benchmark.fields.items() if name not in versions)

    partners = _with_equal(by_fields, old, new)
    paired = set(partners.values())
    old_left = [benchmark for benchmark in old if benchmark not in partners]
    new_left = [benchmark for benchmark in new if benchmark not in paired]
    return partners | _with_equal(lambda benchmark: benchmark.name, old_left, new_left)


def _with_equal(
    key: Callable[[_Benchmark], Hashable], old: Sequence[_Benchmark], new: Sequence[_Benchmark]
) -> dict[_Benchmark, _Benchmark]:
    """A key that several benchmarks of a side have matches nothing."""
    old_counts = Counter(map(key, old))
    new_counts = Counter(map(key, new))
    new_by_key = {key(benchmark): benchmark for benchmark in new}
    is_unique = {value for value, count in old_counts.items() if count == new_counts[value] == 1}
    return {benchmark: new_by_key[key(benchmark)] for benchmark in old if key(benchmark) in is_unique}


def _pair(before: _Benchmark, after: _Benchmark | None, are_means: bool) -> Pair:
    if after is None:
        return Pair(before.name, before.runs, [])
    if not after.runs or (after.failed_runs and not before.failed_runs):
        return Pair(after.name, before.runs, [], failed=True)
    return Pair(after.name, before.runs, after.runs, are_means=are_means)


def _flaky(partners: dict[_Benchmark, _Benchmark]) -> list[Notice]:
    flaky = [after for before, after in partners.items() if before.failed_runs and before.runs and after.runs]
    if not flaky:
        return []
    return [Notice("failed", f"{_names(flaky)} already failed in some old runs, so only the runs that worked count.")]


def _names(benchmarks: Sequence[_Benchmark]) -> str:
    return listing([shorten(benchmark.name, 60) for benchmark in benchmarks], 4)
