"""The answer in sentences."""

from collections.abc import Iterator, Sequence

from hpcsift.compress.coding.codecs import CODECS, RAW
from hpcsift.compress.result import CompressResult, RunResult, StreamResult
from hpcsift.compress.runtime.choosing.learning import CANDIDATES
from hpcsift.core.words import listing, percent, plural, shorten, si, significant

# Of a whole run, or of its transfers: what is less than this is not worth a sentence or a change.
_NOTABLE_SHARE = 0.01


def rate(bit_per_s: float, digits: int = 2) -> str:
    return si(bit_per_s, "b/s", digits)


def times(speedup: float) -> str:
    return f"{significant(speedup, 2)} times as fast" if speedup >= 1.25 else f"{percent(speedup - 1)} faster"


def saved_s(stream: StreamResult) -> float:
    return (stream.raw_s or 0) * (1 - 1 / stream.speedup)


def summary(result: CompressResult) -> str:
    if result.run:
        return _of_run(result, result.run)
    return _of_arrays(result.streams, result.link_bit_per_s, result.speedup, result.verdict)


def _of_arrays(streams: Sequence[StreamResult], link: float, speedup: float, verdict: str) -> str:
    limits = [one.break_even_bit_per_s for one in streams if one.break_even_bit_per_s]
    what = shorten(streams[0].name) if len(streams) == 1 else "these arrays"
    if not limits:
        return f"Do not compress: no codec shrinks {what} enough to pay on any link."
    if len(streams) == 1:
        one = streams[0]
        if verdict == RAW:
            gain = "is faster than sending it raw" if one.codec == RAW else f"gains more than {percent(speedup - 1)}"
            return f"Do not compress {what}: at {rate(link, 3)} no codec {gain}. It pays only up to {rate(limits[0])}."
        return (
            f"At {rate(link, 3)}, {one.codec} shrinks {what} {significant(one.ratio, 2)} times and sends it "
            f"{times(speedup)}. Compression pays up to {rate(limits[0])}."
        )
    paying = sum(one.codec != RAW for one in streams)
    reach = f"The arrays break even at link speeds from {rate(min(limits))} to {rate(max(limits))}."
    reach = reach if rate(min(limits)) != rate(max(limits)) else f"It pays up to {rate(limits[0])}."
    if verdict == RAW:
        gain = f"it makes the transfers only {times(speedup)}" if paying else "it pays for none of the arrays"
        return f"Do not compress: at {rate(link, 3)} {gain}. {reach}"
    some = f"{paying:,} of {len(streams):,} arrays"
    return f"At {rate(link, 3)} compression pays for {some}, and the transfers are {times(speedup)}. {reach}"


def _of_run(result: CompressResult, run: RunResult) -> str:
    link = rate(result.link_bit_per_s, 3)
    if not run.network_bytes:
        ranks = f"all {run.ranks:,} ranks" if run.ranks > 2 else "both ranks" if run.ranks == 2 else "the only rank"
        cause = f"{ranks} {'ran' if run.as_recorded else 'would run'} on one host"
        cause = cause if run.hosts == 1 else "no data leaves its host"
        text = f"Do not compress: {cause}, and messages within a host gain nothing."
        if run.spread_speedup is None:
            return text
        gain = f"be {times(run.spread_speedup)}" if run.spread_speedup > 1 else "gain nothing either"
        return f"{text} With a host for each rank, the transfers would {gain}."
    if result.verdict == RAW:
        gain = f"makes the transfers only {times(result.speedup)}" if result.speedup > 1 else "pays at no call site"
        share = percent(1 - run.computing_s / run.raw_s)
        return f"Do not compress: at {link} it {gain}. Transfers are {share} of the whole run's {si(run.raw_s, 's')}."
    some = f"{sum(one.codec != RAW for one in result.streams):,} of {plural(len(result.streams), 'call site')}"
    whole = f"{times(run.speedup)}: {si(run.compressed_s, 's')} in place of {si(run.raw_s, 's')}"
    return (
        f"At {link} compression pays at {some}, and the transfers are {times(result.speedup)}. "
        f"The whole run would be {'only ' * (run.speedup < 1 + _NOTABLE_SHARE)}{whole}."
    )


def advice(result: CompressResult) -> Iterator[str]:
    if result.run and not result.run.network_bytes:
        if result.run.hosts == 1 and result.run.ranks > 1:
            yield "To ask about a cluster, add `--ranks-per-link N`: the ranks are then spread over hosts, N to each."
        return
    if result.verdict != RAW:
        yield from _choices(result)
    if result.run:
        yield from _run_advice(result, result.run)
    yield _link(result)


def _choices(result: CompressResult) -> Iterator[str]:
    streams = sorted(result.streams, key=lambda one: -saved_s(one))
    if result.run:
        # A program has dozens of sites that send next to nothing.
        streams = [one for one in streams if saved_s(one) >= _NOTABLE_SHARE * saved_s(streams[0])]
    chosen: dict[str, list[str]] = {}
    for one in streams:
        chosen.setdefault(one.codec, []).append(shorten(one.name, 70 if result.run else 40))
    for codec, names in chosen.items():
        yield f"Send {listing(names, 4)} raw." if codec == RAW else f"Use `{codec}` for {listing(names, 4)}."
    alone = result.links.filter(link_bit_per_s=result.link_bit_per_s).select(CODECS).row(0, named=True)
    best = max(alone, key=alone.__getitem__)
    if len(chosen) > 1 and alone[best] > 1:
        yield f"With `{best}` for all of them, the transfers are {times(alone[best])}."


def _run_advice(result: CompressResult, run: RunResult) -> Iterator[str]:
    in_python = result.verdict != RAW and any(one.language == "python" for one in result.streams if one.codec != RAW)
    if in_python and result.link_bit_per_s > (fastest := max(CANDIDATES.values())):
        yield f"`Comm` sends raw above {rate(fastest)}, where its own time for each message would take the gain."
    elif in_python:
        yield "Get the gain with `comm = hpcsift.compress.Comm(comm)`. It compresses arrays, as in Send, not pickles."
    elif result.verdict != RAW:
        yield "This is what compression would gain. `Comm` serves Python, and cannot apply it to C, C++ or Fortran."
    everything = sum(one.raw_s or 0 for one in result.streams)
    if (share := sum(one.raw_s or 0 for one in result.streams if one.reduction) / everything) >= 10 * _NOTABLE_SHARE:
        yield f"Reductions take {percent(share)} of the transfers' time, and stay raw: MPI must read their values."
    layout = f"{plural(run.ranks, 'rank')} {'ran' if run.as_recorded else 'are placed in order'} on {run.hosts:,} hosts"
    yield f"The {layout}, and {percent(run.network_bytes / run.bytes)} of their {si(run.bytes, 'B')} cross the network."


def _link(result: CompressResult) -> str:
    network = result.network
    if network is None or not (network.model or network.load or network.ranks_per_link > 1):
        return "One rank has the link to itself here: --ranks-per-link and --load share it." + (
            "" if result.run else " Only transfers gain."
        )
    whose = f"{shorten(network.model)}'s" if network.model else "the"
    sharing = f"{plural(network.ranks_per_link, 'rank')} on a link" + f" and {percent(network.load)} load" * bool(
        network.load
    )
    latency = f", after {si(network.latency_s, 's')} of latency" if network.latency_s else ""
    speed = f" Its cores code at {significant(network.codec_speed)} times this one's speed."
    gets = f"one rank gets {rate(result.link_bit_per_s, 3)} of {whose} {rate(network.bit_per_s, 3)}"
    return f"With {sharing}, {gets}{latency}.{speed * (network.codec_speed != 1)}"
