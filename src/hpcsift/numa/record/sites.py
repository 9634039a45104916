"""The name of an allocation site: the innermost line of the user's on its stack, such as `grid.c:31`.

Many programs get all of their arrays from one wrapper, such as `xmalloc`. If several lines called a wrapper, each is a
site of its own, such as `util.c:8 from grid.c:31`. The caller may be a wrapper too.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from hpcsift.numa.plan import CALLED_FROM
from hpcsift.recording.symbols.compile_units import Chain, SourceFrame
from hpcsift.recording.symbols.entries import Entry, declaration_of
from hpcsift.recording.symbols.signatures import hands_out_memory

# A name has the allocating line and three callers at most. Longer ones could not be read in a table.
MOST_LINES = 4
_BETWEEN_LINES = re.compile(rf"(?<=\d){CALLED_FROM}")


def name_of(chain: Chain) -> str:
    return CALLED_FROM.join(chain)


def chain_of(site: str) -> Chain:
    """The lines that a site's name consists of. A global's name has none."""
    for chain in (tuple(_BETWEEN_LINES.split(site)), (site,)):
        if all(line.rpartition(":")[2].isdecimal() for line in chain):
            return chain
    return ()


def chain_through_wrappers(frames: Iterable[SourceFrame]) -> Chain:
    """The lines of a stack from the innermost to the first that is in no wrapper."""
    lines: list[str] = []
    functions: list[Entry | None] = []
    for frame in frames:
        function = None if frame.function is None else declaration_of(frame.function)
        # The levels of a recursion are no separate sites.
        if any(function is earlier for earlier in functions):
            break
        lines.append(frame.line)
        functions.append(function)
        if len(lines) == MOST_LINES or frame.function is None or not hands_out_memory(frame.function):
            break
    return tuple(lines)


def shortest_chains(chains: Sequence[Chain], depth: int = 1) -> dict[Chain, Chain]:
    """For each chain, as many of its lines as tell it from the others. They all share their first `depth` lines.

    A rule applies to every stack that starts with its site's lines. So no result is the start of another: if one of the
    chains ends here, they all do.
    """
    distinct = list(dict.fromkeys(chains))
    if len(distinct) == 1 or any(len(chain) == depth for chain in distinct):
        return {chain: chain[:depth] for chain in distinct}
    by_caller = defaultdict(list)
    for chain in distinct:
        by_caller[chain[depth]].append(chain)
    shortest: dict[Chain, Chain] = {}
    for group in by_caller.values():
        shortest |= shortest_chains(group, depth + 1)
    if len(set(shortest.values())) == 1:
        return {chain: chain[:depth] for chain in distinct}
    return shortest
