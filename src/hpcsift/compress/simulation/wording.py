"""The answer of `compress simulate` in sentences."""

from collections.abc import Iterator
from dataclasses import dataclass

from hpcsift.compress.apply.advice import HOW_IT_DIFFERS, command_for
from hpcsift.compress.coding.codecs import RAW
from hpcsift.compress.criteria.thresholds import WORTH_IT
from hpcsift.compress.record.recording import Recording
from hpcsift.compress.simulation.result import SimulatedStream
from hpcsift.compress.simulation.workloads.built_in import PROGRAMS
from hpcsift.compress.wording import times
from hpcsift.core.words import listing, percent, shorten

# A smaller gain or loss is called none.
VISIBLE_GAIN = 0.005
# Advice on more codecs than these would bury the ones that matter.
_MOST_CODECS = 4


@dataclass(frozen=True)
class Finding:
    """With the largest number of ranks. `speedups` are by load."""

    cluster: str
    workload: str
    ranks: int
    load: float
    speedups: dict[float, float]
    streams: tuple[SimulatedStream, ...]

    @property
    def pays(self) -> bool:
        return self.speedups[self.load] >= WORTH_IT

    @property
    def pays_from(self) -> float | None:
        """The lowest load at which compression pays, as it does at every higher one."""
        lowest = None
        for load in sorted(self.speedups, reverse=True):
            if self.speedups[load] < WORTH_IT:
                break
            lowest = load
        return lowest


def effect(speedup: float) -> str:
    """What follows "makes the run"."""
    if abs(speedup - 1) < VISIBLE_GAIN:
        return "no faster"
    if speedup > 1:
        return times(speedup)
    return f"{percent(1 / speedup - 1)} slower"


def brief(name: str) -> str:
    """A C++ function without its namespaces, which would leave no room for what tells it from others."""
    return shorten(name.rpartition("::")[2], 48)


def under(load: float) -> str:
    return f"at {percent(load)} load" if load else "on an idle network"


def summary(finding: Finding) -> str:
    run = f"the {finding.workload} run" if finding.workload in PROGRAMS else f"the run in {shorten(finding.workload)}"
    where = f"{finding.ranks:,} ranks of {shorten(finding.cluster)}"
    here = f"compression makes {run} {effect(finding.speedups[finding.load])} {under(finding.load)}"
    saturated = f"{effect(finding.speedups[1.0])} {under(1.0)}"
    if finding.pays and finding.load == 1:
        return f"On {where}, {here}."
    if finding.pays:
        return f"On {where}, {here}, and {saturated}."
    if finding.pays_from is not None:
        return f"Do not compress below {percent(finding.pays_from)} load: on {where}, {here}. It is {saturated}."
    best_load = max(finding.speedups, key=lambda load: finding.speedups[load])
    best_speedup = finding.speedups[best_load]
    if best_speedup < 1 + VISIBLE_GAIN:
        return f"Do not compress: on {where}, it makes {run} no faster at any load."
    return f"Do not compress: on {where}, {here}, and at best {effect(best_speedup)}, {under(best_load)}."


def advice(finding: Finding, recording: Recording | None) -> Iterator[str]:
    if finding.pays:
        yield from _codecs_to_use(finding)
    if finding.workload in PROGRAMS:
        yield "This workload is a model. For your own program, give --workload a folder from `hpcsift compress record`."
    if finding.pays or finding.pays_from is not None:
        yield from _how_to_apply(finding, recording)


def _how_to_apply(finding: Finding, recording: Recording | None) -> Iterator[str]:
    """A built-in workload may stand for a program in any language."""
    is_in_python = recording is not None and any(site.language == "python" for site in recording.sites)
    if recording is None or is_in_python:
        yield (
            "In Python, `hpcsift.compress.Comm(comm)` compresses where it pays, and with `heuristics=` follows the "
            "heuristics.json that -o writes."
        )
    if is_in_python:
        return
    yield HOW_IT_DIFFERS
    yield "`compress run` learns its codecs, or with `--heuristics` follows the heuristics.json that -o writes."
    opening = "Get" if finding.pays else "Under such load, get"
    if recording is None:
        yield f"{opening} the gain for a compiled program with `hpcsift compress run -- COMMAND`."
    else:
        yield f"{opening} the gain with {command_for(recording.command, recording.mpicc)}."


def _codecs_to_use(finding: Finding) -> Iterator[str]:
    names_by_codec: dict[str, list[str]] = {}
    for stream in sorted(finding.streams, key=lambda stream: -stream.bytes):
        if stream.codec != RAW:
            names_by_codec.setdefault(stream.codec, []).append(brief(stream.name))
    for codec in list(names_by_codec)[:_MOST_CODECS]:
        yield f"Use `{codec}` for {listing(names_by_codec[codec], 3)}."
