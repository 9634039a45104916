"""The answer in sentences."""

from collections import Counter
from collections.abc import Iterator

from hpcsift.compress.apply.advice import FASTEST_BIT_PER_S, HOW_IT_DIFFERS, command_for, leaves_raw
from hpcsift.compress.coding.codecs import CODECS, RAW
from hpcsift.compress.criteria.thresholds import WORTH_IT
from hpcsift.compress.result import CompressResult, RunResult, StreamResult
from hpcsift.compress.runtime.choosing.learning import CANDIDATES
from hpcsift.core.words import listing, percent, plural, shorten, si, significant

# A smaller share of a whole run, or of the largest saving, is not worth a sentence or a change.
_NOTABLE_SHARE = 0.01
# Calls that stay raw are mentioned if they take this share of the transfers' time.
_NOTABLE_RAW = 0.1
# From this speed-up on, a factor is easier to grasp than a percentage.
_FACTOR_FROM = 1.25


def rate(bit_per_s: float, digits: int = 2) -> str:
    return si(bit_per_s, "b/s", digits)


def times(speedup: float) -> str:
    if speedup >= _FACTOR_FROM:
        return f"{significant(speedup, 2)} times as fast"
    return f"{percent(speedup - 1)} faster"


def saved_s(stream: StreamResult) -> float:
    return (stream.raw_s or 0) * (1 - 1 / stream.speedup)


def summary(result: CompressResult) -> str:
    if result.run and result.run.network_bytes:
        return _summary_of_run(result, result.run)
    if result.run:
        return _summary_without_traffic(result.run)
    if len(result.streams) == 1:
        return _summary_of_one_array(result)
    return _summary_of_arrays(result)


def _summary_of_one_array(result: CompressResult) -> str:
    (stream,) = result.streams
    name = shorten(stream.name)
    if not stream.break_even_bit_per_s:
        return f"Do not compress: no codec shrinks {name} enough to pay on any link."

    link = rate(result.link_bit_per_s, 3)
    limit = rate(stream.break_even_bit_per_s)
    if result.verdict != RAW:
        return (
            f"At {link}, {stream.codec} shrinks {name} {significant(stream.ratio, 2)} times and sends it "
            f"{times(result.speedup)}. Compression pays up to {limit}."
        )
    gain = "is faster than sending it raw" if stream.codec == RAW else f"gains more than {percent(result.speedup - 1)}"
    return f"Do not compress {name}: at {link} no codec {gain}. It pays only up to {limit}."


def _summary_of_arrays(result: CompressResult) -> str:
    limits = [stream.break_even_bit_per_s for stream in result.streams if stream.break_even_bit_per_s]
    if not limits:
        return "Do not compress: no codec shrinks these arrays enough to pay on any link."

    lowest = rate(min(limits))
    highest = rate(max(limits))
    reach = f"The arrays break even at link speeds from {lowest} to {highest}."
    if lowest == highest:
        reach = f"It pays up to {highest}."

    link = rate(result.link_bit_per_s, 3)
    paying = _count_paying(result)
    if result.verdict != RAW:
        arrays = f"{paying:,} of {len(result.streams):,} arrays"
        return f"At {link} compression pays for {arrays}, and the transfers are {times(result.speedup)}. {reach}"
    if paying:
        return f"Do not compress: at {link} it makes the transfers only {times(result.speedup)}. {reach}"
    return f"Do not compress: at {link} it pays for none of the arrays. {reach}"


def _summary_without_traffic(run: RunResult) -> str:
    cause = "no data leaves its host"
    if run.hosts == 1:
        verb = "ran" if run.as_recorded else "would run"
        cause = f"{_all_ranks(run.ranks)} {verb} on one host"
    answer = f"Do not compress: {cause}, and messages within a host gain nothing."
    if run.spread_speedup is None:
        return answer
    if run.spread_speedup > 1:
        return f"{answer} With a host for each rank, the transfers would be {times(run.spread_speedup)}."
    return f"{answer} With a host for each rank, the transfers would gain nothing either."


def _all_ranks(ranks: int) -> str:
    if ranks > 2:
        return f"all {ranks:,} ranks"
    return "both ranks" if ranks == 2 else "the only rank"


def _summary_of_run(result: CompressResult, run: RunResult) -> str:
    link = rate(result.link_bit_per_s, 3)
    raw_time = si(run.raw_s, "s")
    if result.verdict == RAW:
        gain = f"makes the transfers only {times(result.speedup)}" if result.speedup > 1 else "pays at no call site"
        transfer_share = percent(1 - run.computing_s / run.raw_s)
        return f"Do not compress: at {link} it {gain}. Transfers are {transfer_share} of the whole run's {raw_time}."

    sites = f"{_count_paying(result):,} of {plural(len(result.streams), 'call site')}"
    run_gain = times(run.speedup)
    if run.speedup < 1 + _NOTABLE_SHARE:
        run_gain = f"only {run_gain}"
    return (
        f"At {link} compression pays at {sites}, and the transfers are {times(result.speedup)}. "
        f"The whole run would be {run_gain}: {si(run.compressed_s, 's')} in place of {raw_time}."
    )


def _count_paying(result: CompressResult) -> int:
    return sum(stream.codec != RAW for stream in result.streams)


def advice(result: CompressResult) -> Iterator[str]:
    run = result.run
    if run and not run.network_bytes:
        if run.hosts == 1 and run.ranks > 1:
            yield "To ask about a cluster, add `--ranks-per-link N`: the ranks are then spread over hosts, N to each."
        return
    if result.verdict != RAW:
        yield from _codecs_to_use(result)
    if run:
        yield from _what_crosses(result, run)
    yield _how_the_link_is_shared(result)
    if run and result.verdict != RAW:
        yield from _how_to_apply(result, run)


def _codecs_to_use(result: CompressResult) -> Iterator[str]:
    streams = sorted(result.streams, key=lambda stream: -saved_s(stream))
    name_width = 40
    if result.run:
        # A program has dozens of sites that send next to nothing, and the others have long names.
        least_saved_s = _NOTABLE_SHARE * saved_s(streams[0])
        streams = [stream for stream in streams if saved_s(stream) >= least_saved_s]
        name_width = 70

    names_by_codec: dict[str, list[str]] = {}
    for stream in streams:
        names_by_codec.setdefault(stream.codec, []).append(shorten(stream.name, name_width))
    for codec, names in names_by_codec.items():
        if codec == RAW:
            yield f"Send {listing(names, 4)} raw."
        else:
            yield f"Use `{codec}` for {listing(names, 4)}."

    this_link = result.links.filter(link_bit_per_s=result.link_bit_per_s)
    speedup_for_all = this_link.select(CODECS).row(0, named=True)
    best = max(speedup_for_all, key=lambda codec: speedup_for_all[codec])
    if len(names_by_codec) > 1 and speedup_for_all[best] > 1:
        yield f"With `{best}` for all of them, the transfers are {times(speedup_for_all[best])}."


def _how_to_apply(result: CompressResult, run: RunResult) -> Iterator[str]:
    if is_in_python(result):
        yield _how_to_apply_in_python(result)
    elif result.link_bit_per_s > FASTEST_BIT_PER_S:
        yield f"hpcsift sends raw above {rate(FASTEST_BIT_PER_S)}, where coding at both ends would take the gain."
    elif run.speedup < WORTH_IT:
        yield f"A gain of under {percent(WORTH_IT - 1)} of the whole run would be lost in its noise."
    else:
        yield HOW_IT_DIFFERS
        yield f"Get the gain with {command_for(run.command, run.mpicc)}."


def is_in_python(result: CompressResult) -> bool:
    """Whether Python's own calls send most of the bytes that leave their host and might shrink."""
    bytes_by_language: Counter[str | None] = Counter()
    for stream in result.streams:
        if stream.break_even_bit_per_s:
            bytes_by_language[stream.language] += stream.network_bytes or 0
    return bytes_by_language["python"] > bytes_by_language["native"]


def _how_to_apply_in_python(result: CompressResult) -> str:
    fastest_link = max(CANDIDATES.values())
    if result.link_bit_per_s > fastest_link:
        return f"`Comm` sends raw above {rate(fastest_link)}, where its own time for each message would take the gain."
    return "Get the gain with `comm = hpcsift.compress.Comm(comm)`. It compresses arrays, as in Send, not pickles."


def _what_crosses(result: CompressResult, run: RunResult) -> Iterator[str]:
    all_s = sum(stream.raw_s or 0 for stream in result.streams)
    reduction_s = sum(stream.raw_s or 0 for stream in result.streams if stream.reduction)
    share = reduction_s / all_s
    if share >= _NOTABLE_RAW:
        yield f"Reductions take {percent(share)} of the transfers' time, and stay raw: MPI must read their values."

    left_raw = [stream for stream in result.streams if _is_left_raw(stream)]
    share = sum(stream.raw_s or 0 for stream in left_raw) / all_s
    if share >= _NOTABLE_RAW:
        calls = listing(sorted({f"`{stream.call}`" for stream in left_raw}), 4)
        yield f"The messages of {calls} take {percent(share)} of the transfers' time, and hpcsift leaves them raw."

    verb = "ran" if run.as_recorded else "are placed in order"
    layout = f"{plural(run.ranks, 'rank')} {verb} on {run.hosts:,} hosts"
    yield f"The {layout}, and {percent(run.network_bytes / run.bytes)} of their {si(run.bytes, 'B')} cross the network."


def _is_left_raw(stream: StreamResult) -> bool:
    return stream.language == "native" and not stream.reduction and leaves_raw(stream.call or "")


def _how_the_link_is_shared(result: CompressResult) -> str:
    network = result.network
    if network is None or not (network.model or network.load or network.ranks_per_link > 1):
        alone = "One rank has the link to itself here: --ranks-per-link and --load share it."
        return alone if result.run else f"{alone} Only transfers gain."

    text = f"With {plural(network.ranks_per_link, 'rank')} on a link"
    if network.load:
        text += f" and {percent(network.load)} load"
    whose = f"{shorten(network.model)}'s" if network.model else "the"
    text += f", one rank gets {rate(result.link_bit_per_s, 3)} of {whose} {rate(network.bit_per_s, 3)}"
    if network.latency_s:
        text += f", after {si(network.latency_s, 's')} of latency"
    text += "."
    if network.codec_speed != 1:
        text += f" Its cores code at {significant(network.codec_speed)} times this one's speed."
    return text
