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
# Notes on more codecs than these would bury the ones that matter.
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
    def ever_pays(self) -> bool:
        return self.pays or self.pays_from is not None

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
    return f"at {percent(load)} network load" if load else "on an idle network"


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
        return f"Compress only {under(finding.pays_from)} or more. On {where}, {here}, but {saturated}."
    best_load = max(finding.speedups, key=lambda load: finding.speedups[load])
    best_speedup = finding.speedups[best_load]
    if best_speedup < 1 + VISIBLE_GAIN:
        return f"Do not compress: on {where}, it makes {run} no faster at any load."
    return f"Do not compress: on {where}, {here}, and at best {effect(best_speedup)}, {under(best_load)}."


def badge(pays: bool, pays_from: float | None) -> str:
    if pays:
        return "Compression pays"
    return "Do not compress" if pays_from is None else "Compress only on a busy network"


def advice(finding: Finding, recording: Recording | None) -> Iterator[str]:
    """No stream gets a codec of its own, since `compress run` and `Comm` choose theirs."""
    if recording is None:
        yield "To ask about your own program, record it with `hpcsift compress record`, and give that as `--workload`."
    if not finding.ever_pays:
        return
    opening = "Get" if finding.pays else "Under such load, get"
    in_python = "`comm = hpcsift.compress.Comm(comm)`"
    if recording is None:
        yield f"{opening} the gain with `hpcsift compress run -- COMMAND`, or in Python with {in_python}."
    elif _is_in_python(recording):
        yield f"{opening} the gain with {in_python}."
    else:
        yield f"{opening} the gain with {command_for(recording.command, recording.mpicc)}."


def notes(finding: Finding, recording: Recording | None) -> Iterator[str]:
    if recording is None:
        yield f"The {finding.workload} workload is a model of a program, with generated messages."
    if finding.pays:
        yield from _codecs_used(finding)
    if not finding.ever_pays:
        return
    if recording is not None and _is_in_python(recording):
        yield "`Comm` chooses its codecs by itself. With `heuristics=` it follows the heuristics.json that `-o` writes."
    else:
        yield HOW_IT_DIFFERS
        yield "With `--heuristics`, it takes its codecs from the heuristics.json that `-o` writes."


def _is_in_python(recording: Recording) -> bool:
    return any(site.language == "python" for site in recording.sites)


def _codecs_used(finding: Finding) -> Iterator[str]:
    names_by_codec: dict[str, list[str]] = {}
    for stream in sorted(finding.streams, key=lambda stream: -stream.bytes):
        if stream.codec != RAW:
            names_by_codec.setdefault(stream.codec, []).append(brief(stream.name))
    for codec in list(names_by_codec)[:_MOST_CODECS]:
        yield f"The simulation uses `{codec}` for {listing(names_by_codec[codec], 3)}."
