"""A plan, mapped to the addresses of one build: the text that the shim reads.

hpcsift.numa.placement 1
machine 4 8 0 4096                  nodes, threads, whether they are spread, and the size of a page
site 1 stencil.c:31                 how many allocations it made, and its name
rule 0 0.0 1.0 0 0 0 1 2 3          of that site: along, start, end, period, whether interleaved, and the nodes
module 9f3ac1... stencil            a build id or -, and the file's name
code 11d4 11e0 0                    in that module: addresses, and the number of their site or -1
global 4060 804060 1
end
"""

import mmap
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import nullcontext, suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from hpcsift.core.errors import InputError
from hpcsift.core.words import listing, percent
from hpcsift.numa.plan import ALONG, Plan
from hpcsift.recording.symbols import binaries
from hpcsift.recording.symbols.binaries import Span
from hpcsift.recording.symbols.source_lines import Lines

FORMAT, VERSION = "hpcsift.numa.placement", 1
_LARGEST_PAGE = 2**40
# A program's own libraries are searched for sites. These, which are large and many, are not.
_SYSTEM_FOLDERS = ("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/")


class Module(NamedTuple):
    path: Path
    build_id: str | None
    described: bool  # it has debug information
    static: bool
    code: list[Span]
    globals: list[Span]


class Placement(NamedTuple):
    text: str | None  # None if there is nothing to apply
    warnings: list[str]


def mapped(plan: Plan, command: Sequence[str], programs: Sequence[Path] = ()) -> Placement:
    """The sites are looked for in `programs`, in each binary that the command names, and in their libraries."""
    if not plan.rules:
        return Placement(None, ["the plan has no rules, so the program runs unplaced."])
    sites = list(dict.fromkeys(rule.site for rule in plan.rules))
    named = _named(command, programs)
    paths = list(dict.fromkeys([*named, *(path for one in named for path in _own_libraries(one))]))
    variables = {} if all(map(_is_line, sites)) else binaries.global_variables(paths)
    modules = []
    for path in paths:
        # Somebody else's library that cannot be read is no reason not to run.
        with nullcontext() if path in named else suppress(InputError):
            modules.append(_searched(path, sites, variables.get(path, [])))
    # After a launcher's name, the program's comes last.
    program = next((module for module in modules if module.path == named[-1]), None) if named else None
    held = {module.path: {span.site for span in module.code + module.globals} & set(sites) for module in modules}
    used = [module for module in modules if held[module.path]]
    missing = [site for site in sites if not any(site in own for own in held.values())]
    if program is not None and program.static:
        return Placement(None, [f"{program.path} is static and loads no library, so it runs unplaced."])
    if not used:
        return Placement(None, [f"{_why_missing(missing, program, command)} The program runs unplaced."])
    warnings = [f"{_why_missing(missing, program, command)} The other rules apply."] if missing else []
    found = [site for site in sites if site not in missing]
    return Placement("\n".join(_lines(plan, found, used)) + "\n", [*warnings, *_unbindable(plan)])


def _named(command: Sequence[str], programs: Sequence[Path]) -> list[Path]:
    for path in programs:
        if not binaries.is_binary(path):
            raise InputError("is no program or shared library, which --program must name.", path)
    # Only the first word is surely a command. Another, such as `test`, is a program only if it is one here.
    words = [shutil.which(command[0]), *(word for word in command[1:] if "/" in word or _is_own(word))]
    paths = (Path(shutil.which(word) or word) for word in words if word)
    return list(dict.fromkeys(path.resolve() for path in [*filter(binaries.is_binary, paths), *programs]))


def _is_own(word: str) -> bool:
    path = shutil.which(word)
    return path is None or not path.startswith(("/usr/bin/", "/bin/", "/usr/sbin/", "/sbin/"))


def _own_libraries(program: Path) -> list[Path]:
    return [path.resolve() for path in binaries.libraries(program) if not str(path).startswith(_SYSTEM_FOLDERS)]


def _searched(path: Path, sites: Collection[str], variables: Sequence[Span]) -> Module:
    with binaries.opened(path) as binary:
        lines = Lines(binary)
        by_line = [site for site in sites if _is_line(site)]
        return Module(
            path,
            binaries.build_id(binary),
            bool(lines),
            binaries.is_static(binary),
            lines.around(by_line) if by_line else [],
            [span for span in variables if span.site in sites],
        )


def _is_line(site: str) -> bool:
    return site.rpartition(":")[2].isdecimal()


def _why_missing(sites: Sequence[str], program: Module | None, command: Sequence[str]) -> str:
    if all(site.startswith("region ") for site in sites):
        return "the plan's rules name addresses of another run. Learn it from a trace that has its allocations."
    if program is None:
        return f"{command[0]} is a script. Name the binary that it starts with --program."
    names = listing(sites)
    if not program.described:
        remedy = "Build it with -g, and do not strip it. If it only starts your program, name that with --program."
        return f"{program.path} has no debug information, so {names} cannot be found. {remedy}"
    return f"no site in {program.path} matches {names}. If the source has changed since, record it again."


def _unbindable(plan: Plan) -> Iterator[str]:
    small = [rule for rule in plan.rules if not rule.bindable]
    if small:
        share = sum(rule.gain for rule in small) / max(1, sum(rule.gain for rule in plan.rules))
        sites = listing(list(dict.fromkeys(rule.site for rule in small)))
        yield (
            f"{percent(share)} of the plan's gain is in allocations under a page ({sites}), which cannot be bound. "
            "Allocate those as one block, or in the threads that use them."
        )


def _lines(plan: Plan, sites: Sequence[str], modules: Sequence[Module]) -> Iterator[str]:
    yield f"{FORMAT} {VERSION}"
    page_size = min(max(plan.page_size_bytes, mmap.PAGESIZE), _LARGEST_PAGE)
    yield f"machine {plan.nodes} {plan.threads} {int(plan.binding == 'spread')} {page_size}"
    for site in sites:
        yield f"site {plan.allocations.get(site, 1)} {_one_line(site)}"
        for rule in (rule for rule in plan.rules if rule.site == site):
            shape = ALONG.index(rule.along), rule.start, rule.end, rule.period_bytes or 0, int(rule.interleaved)
            yield " ".join(map(str, ["rule", *shape, *rule.nodes]))
    numbers = {site: number for number, site in enumerate(sites)}
    for module in modules:
        yield f"module {module.build_id or '-'} {_one_line(module.path.name)}"
        yield from (f"code {low:x} {high:x} {number}" for low, high, number in _joined(module.code, numbers))
        yield from (f"global {low:x} {high:x} {numbers[site]}" for low, high, site in module.globals)
    yield "end"


def _joined(spans: Sequence[Span], numbers: dict[str, int]) -> Iterator[tuple[int, int, int]]:
    """To the shim all lines that have no rule are alike."""
    for number, alike in groupby(spans, lambda span: numbers.get(span.site, -1)):
        first, *rest = alike
        low, high = first.low, first.high
        for span in rest:
            if span.low > high:
                yield low, high, number
                low = span.low
            high = span.high
        yield low, high, number


def _one_line(name: str) -> str:
    return name.replace("\n", " ")
