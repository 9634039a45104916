"""The answer in sentences: the summary, the actions, and the notes."""

from collections import Counter
from collections.abc import Iterator

from hpcsift.compress.apply.advice import FASTEST_BIT_PER_S, HOW_IT_DIFFERS, command_for, leaves_raw
from hpcsift.compress.coding.codecs import CODECS, RAW
from hpcsift.compress.criteria.thresholds import WORTH_IT
from hpcsift.compress.result import CompressResult, LinkResult, RunResult, StreamResult
from hpcsift.compress.runtime.choosing.learning import CANDIDATES
from hpcsift.core.words import listing, percent, plural, shorten, si, significant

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


def link_in_words(result: CompressResult) -> str:
    """A shared link's speed is not the one that the user gave, so it is said whose it is."""
    speed = rate(result.link_bit_per_s, 3)
    if result.network and result.network.bit_per_s != result.link_bit_per_s:
        return f"{speed} per rank"
    return speed


def badge(result: CompressResult) -> str:
    if result.verdict == RAW:
        return "Do not compress"
    if result.run and result.run.speedup < WORTH_IT:
        return "Little to gain"
    return "Compression pays"


def summary(result: CompressResult) -> str:
    if result.run and result.run.network_bytes:
        return _summary_of_run(result, result.run)
    if result.run:
        return _summary_without_traffic(result, result.run)
    if len(result.streams) == 1:
        return _summary_of_one_array(result)
    return _summary_of_arrays(result)


def _summary_of_one_array(result: CompressResult) -> str:
    (stream,) = result.streams
    name = shorten(stream.name)
    if not stream.break_even_bit_per_s:
        return f"Do not compress: no codec shrinks {name} enough to pay on any link."

    link = link_in_words(result)
    limit = rate(stream.break_even_bit_per_s)
    if result.verdict != RAW:
        return (
            f"At {link}, {stream.codec} shrinks {name} {significant(stream.ratio, 2)} times and sends it "
            f"{times(result.speedup)}. Compression pays on links of up to {limit}."
        )
    gain = "beats sending it as it is" if stream.codec == RAW else f"gains more than {percent(result.speedup - 1)}"
    return f"Do not compress {name}: at {link} no codec {gain}. Compression pays only on links of up to {limit}."


def _summary_of_arrays(result: CompressResult) -> str:
    limits = [stream.break_even_bit_per_s for stream in result.streams if stream.break_even_bit_per_s]
    if not limits:
        return "Do not compress: no codec shrinks these arrays enough to pay on any link."

    link = link_in_words(result)
    reach = f"No array gains on links faster than {rate(max(limits))}."
    paying = _count_paying(result)
    if result.verdict != RAW:
        arrays = f"{paying:,} of {len(result.streams):,} arrays"
        return f"At {link} compression pays for {arrays}, and sending them all is {times(result.speedup)}. {reach}"
    if paying:
        return f"Do not compress: at {link} it makes the transfers only {times(result.speedup)}. {reach}"
    return f"Do not compress: at {link} it pays for none of the arrays. {reach}"


def _summary_without_traffic(result: CompressResult, run: RunResult) -> str:
    cause = "no data leaves its host"
    if run.hosts == 1:
        cause = f"{_all_ranks(run.ranks)} {_on_one_host(result, run)}"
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


def _on_one_host(result: CompressResult, run: RunResult) -> str:
    if result.network and result.network.model:
        return f"would fit on one host of {shorten(result.network.model)}"
    return "ran on one host" if run.as_recorded else "would run on one host"


def _summary_of_run(result: CompressResult, run: RunResult) -> str:
    link = link_in_words(result)
    raw_time = si(run.raw_s, "s")
    if result.verdict == RAW:
        gain = f"makes the transfers only {times(result.speedup)}" if result.speedup > 1 else "pays at no call site"
        transfer_share = percent(1 - run.computing_s / run.raw_s)
        return f"Do not compress: at {link} it {gain}. The transfers take {transfer_share} of the run's {raw_time}."

    run_gain = times(run.speedup)
    if run.speedup < WORTH_IT:
        run_gain = f"only {run_gain}"
    sites = f"{_count_paying(result):,} of {plural(len(result.streams), 'call site')}"
    return (
        f"At {link}, compression would make the whole run {run_gain}: {si(run.compressed_s, 's')} in place of "
        f"{raw_time}. It pays at {sites}, and the transfers alone would be {times(result.speedup)}."
    )


def _count_paying(result: CompressResult) -> int:
    return sum(stream.codec != RAW for stream in result.streams)


def advice(result: CompressResult) -> Iterator[str]:
    """A program gets no codec for each call site, since `compress run` and `Comm` choose their own."""
    run = result.run
    if run and not run.network_bytes:
        yield from _spread_the_ranks(result, run)
    if result.verdict == RAW:
        return
    if run is None:
        yield from _codecs_to_use(result)
        yield "To see what a whole run would gain, record the program with `hpcsift compress record`."
    elif not _why_not_to_apply(result, run):
        yield _how_to_apply(result, run)


def _spread_the_ranks(result: CompressResult, run: RunResult) -> Iterator[str]:
    if run.hosts > 1 or run.ranks == 1:
        return
    if "ranks_per_link" in result.provenance.options:
        yield f"Give a `--ranks-per-link` under {run.ranks:,}, so that the ranks take several hosts."
    elif result.network and result.network.model:
        yield "Record the program with as many ranks as the real job has, so that they take several hosts."
        yield "Or leave cores idle: `--ranks-per-link 1` gives each recorded rank a host of its own."
    else:
        yield "To ask about a cluster, add `--ranks-per-link 1`, or as many ranks as each of its hosts will run."


def _codecs_to_use(result: CompressResult) -> Iterator[str]:
    names_by_codec: dict[str, list[str]] = {}
    for stream in sorted(result.streams, key=lambda stream: -saved_s(stream)):
        names_by_codec.setdefault(stream.codec, []).append(shorten(stream.name))
    for codec, names in names_by_codec.items():
        if codec == RAW:
            yield f"Do not compress {listing(names, 4, 'or')}."
        else:
            yield f"Use `{codec}` for {listing(names, 4)}."

    this_link = result.links.filter(link_bit_per_s=result.link_bit_per_s)
    speedup_for_all = this_link.select(CODECS).row(0, named=True)
    best = max(speedup_for_all, key=lambda codec: speedup_for_all[codec])
    if len(names_by_codec) > 1 and speedup_for_all[best] > 1:
        yield f"Or use `{best}` for all of them, which makes the transfers {times(speedup_for_all[best])}."


def _how_to_apply(result: CompressResult, run: RunResult) -> str:
    if is_in_python(result):
        return "Get the gain with `comm = hpcsift.compress.Comm(comm)`."
    return f"Get the gain with {command_for(run.command, run.mpicc)}."


def _why_not_to_apply(result: CompressResult, run: RunResult) -> str:
    """Why nothing is advised although the transfers would gain. It is empty if there is no such reason."""
    tool = "`compress run`"
    fastest_link = FASTEST_BIT_PER_S
    if is_in_python(result):
        tool = "`Comm`"
        fastest_link = max(CANDIDATES.values())
    if result.link_bit_per_s > fastest_link:
        return f"{tool} does not compress above {rate(fastest_link)}, where its own work would take up the gain."
    if run.speedup < WORTH_IT:
        return f"A gain of under {percent(WORTH_IT - 1)} would be lost in the differences from run to run."
    return ""


def is_in_python(result: CompressResult) -> bool:
    """Whether Python's own calls send most of the bytes that leave their host and might shrink."""
    bytes_by_language: Counter[str | None] = Counter()
    for stream in result.streams:
        if stream.break_even_bit_per_s:
            bytes_by_language[stream.language] += stream.network_bytes or 0
    return bytes_by_language["python"] > bytes_by_language["native"]


def notes(result: CompressResult) -> Iterator[str]:
    run = result.run
    if run and not run.network_bytes:
        return
    if run and result.verdict != RAW:
        yield _why_not_to_apply(result, run) or _how_a_real_run_differs(result)
    if run:
        yield from _what_crosses(result, run)
    if result.network:
        yield _how_the_link_is_shared(result.network, result.link_bit_per_s)


def _how_a_real_run_differs(result: CompressResult) -> str:
    if is_in_python(result):
        return "`Comm` chooses its codecs by itself. It compresses arrays, as in `Send`, and no pickled objects."
    return HOW_IT_DIFFERS


def _what_crosses(result: CompressResult, run: RunResult) -> Iterator[str]:
    all_s = sum(stream.raw_s or 0 for stream in result.streams)
    reduction_s = sum(stream.raw_s or 0 for stream in result.streams if stream.reduction)
    share = reduction_s / all_s
    if share >= _NOTABLE_RAW:
        reason = "They cannot be compressed, since MPI must read their values."
        yield f"Reductions take {percent(share)} of the transfers' time. {reason}"

    left_raw = [stream for stream in result.streams if _is_left_raw(stream)]
    share = sum(stream.raw_s or 0 for stream in left_raw) / all_s
    if share >= _NOTABLE_RAW:
        calls = listing(sorted({f"`{stream.call}`" for stream in left_raw}), 4)
        yield f"The messages of {calls} take {percent(share)} of the transfers' time. hpcsift does not compress them."

    verb = "ran" if run.as_recorded else "are taken to run"
    layout = f"{plural(run.ranks, 'rank')} {verb} on {run.hosts:,} hosts"
    crossing = percent(run.network_bytes / run.bytes)
    yield f"The {layout}. They send {si(run.bytes, 'B')}, of which {crossing} cross the network."


def _is_left_raw(stream: StreamResult) -> bool:
    return stream.language == "native" and not stream.reduction and leaves_raw(stream.call or "")


def _how_the_link_is_shared(network: LinkResult, rank_bit_per_s: float) -> str:
    if not (network.model or network.load or network.ranks_per_link > 1):
        return "Each rank is taken to have a link to itself. `--ranks-per-link` and `--load` describe a shared one."

    text = f"With {plural(network.ranks_per_link, 'rank')} on a link"
    if network.load:
        text += f" and {percent(network.load)} load from other jobs"
    whose = f"{shorten(network.model)}'s" if network.model else "the"
    share = "all" if rank_bit_per_s == network.bit_per_s else rate(rank_bit_per_s, 3)
    text += f", a rank gets {share} of {whose} {rate(network.bit_per_s, 3)}."
    if network.latency_s:
        text += f" The latency is {si(network.latency_s, 's')}."
    if network.codec_speed != 1:
        text += f" Its cores are taken to compress at {significant(network.codec_speed)} times this machine's speed."
    return text
