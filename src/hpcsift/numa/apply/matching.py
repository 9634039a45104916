"""The table by which the shim tells a call's site, as it walks up the stack.

The walk starts at stage 0. A line whose callers the plan names takes it to another stage, which stands for the lines
so far. A site matches every stack that starts with its lines, and the longest match holds. So a rule for a wrapper's
own line applies to all of its callers.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hpcsift.numa.record.sites import chain_of
from hpcsift.recording.symbols.compile_units import Chain
from hpcsift.recording.symbols.source_lines import Lines
from hpcsift.recording.symbols.spans import Span, flattened, joined
from hpcsift.recording.symbols.tail_calls import hidden_chains

NO_SITE = -1
FIRST_STAGE = 0

# The chains that a call in some code may stand for. There are several where it may lead to a tail call.
Code = Span[tuple[Chain, ...]]


class Step(NamedTuple):
    """What a walk learns from one call."""

    site: int  # The number of the site that matches so far.
    next_stage: int  # FIRST_STAGE if the walk ends here.


_DEAD_END = Step(NO_SITE, FIRST_STAGE)


def code_around(lines: Lines, wanted: set[str]) -> list[Code]:
    """The user's code in the compile units that use the wanted lines' files, in order of address.

    Other lines are there too: a walk must stop at one, and not go on to a site's line that only called it.
    """
    units = lines.units_using({line.rpartition(":")[0] for line in wanted})
    code: list[Code] = []
    for unit in units:
        code += [Span(span.low, span.high, (span.label,)) for span in unit.chains]
    for address, chains in hidden_chains(lines, units, wanted).items():
        own = tuple(frame.line for frame in lines.frames_at(address))
        code.append(Span(address, address + 1, (*chains, own)))
    return flattened(code)


def lines_in(code: Sequence[Code]) -> set[str]:
    found: set[str] = set()
    for span in code:
        for chain in span.label:
            found.update(chain)
    return found


class Matcher:
    def __init__(self, sites: Sequence[str]) -> None:
        """A site's number is its place in `sites`."""
        self._sites: dict[Chain, int] = {}
        self._stages: dict[Chain, int] = {(): FIRST_STAGE}
        for number, site in enumerate(sites):
            chain = chain_of(site)
            if chain:
                self._sites[chain] = number
            for length in range(1, len(chain)):
                self._stages.setdefault(chain[:length], len(self._stages))
        self._lines = {line for chain in self._sites for line in chain}

    def table(self, code: Sequence[Code]) -> Iterator[tuple[int, Span[Step]]]:
        """Each stage with its steps, in order of stage and then of address.

        The first stage has all of the code. The others have only the calls that take the walk further.
        """
        relevant = [span for span in code if any(self._lines.intersection(chain) for chain in span.label)]
        for so_far, stage in self._stages.items():
            steps = []
            for span in code if stage == FIRST_STAGE else relevant:
                step = self._step(so_far, span.label)
                if step is not None:
                    steps.append(Span(span.low, span.high, step))
                elif stage == FIRST_STAGE:
                    steps.append(Span(span.low, span.high, _DEAD_END))
            for joined_span in joined(steps):
                yield stage, joined_span

    def _step(self, so_far: Chain, chains: Sequence[Chain]) -> Step | None:
        """The step for the chain that matches furthest, and of equals the first. It is None if none gets further."""
        best = None
        best_length = len(so_far)
        for chain in chains:
            stack = so_far + chain
            length, site = self._longest_site(stack)
            next_stage = self._stages.get(stack, FIRST_STAGE)
            if next_stage != FIRST_STAGE:
                length = len(stack)
            if length > best_length:
                best = Step(site, next_stage)
                best_length = length
        return best

    def _longest_site(self, stack: Chain) -> tuple[int, int]:
        """The number of its lines, and its own number."""
        for length in range(len(stack), 0, -1):
            if stack[:length] in self._sites:
                return length, self._sites[stack[:length]]
        return 0, NO_SITE
