"""The report of `compress`."""

from functools import partial

from hpcsift.compress.coding.codecs import RAW
from hpcsift.compress.criteria.thresholds import PAYS
from hpcsift.compress.prediction.transfer import highest_break_even
from hpcsift.compress.result import CompressResult, RunResult, StreamResult
from hpcsift.compress.wording import badge, link_in_words, rate, saved_s, times
from hpcsift.core.words import percent, si, significant
from hpcsift.report.model import Cell, Listing, Number, Plot, Report

# A figure with more rows no longer fits a page. The table has them all.
_MOST_STREAMS = 30
# A site that sends a smaller share of a run's bytes is in the table, and not in the figures.
_LEAST_SHARE = 0.001
# The height of one stream's row in a figure.
ROW_INCHES = 0.27

_METHOD = (
    "Each codec was timed on one core of this machine ({processor}), chunk by chunk, and what it gave back was "
    "compared bit for bit. The transfer is a model: chunks of 128 KiB are encoded, sent and decoded in a pipeline, "
    "until the receiver has them all. {latency} A codec pays if it is 2% faster than sending raw, which is "
    "uncompressed. {run}After Núñez, Filgueira and Merayo, SANComSim."
)
_RUN_METHOD = (
    "The recorder counted every message and kept a sample of them. A collective counts as direct messages between its "
    "ranks. The whole run is the longest time that a rank spent outside MPI, plus the transfers of the busiest rank, "
    "with no overlap between the two. "
)


def report(result: CompressResult) -> Report:
    streams = _largest_first(result)
    return Report(
        question="When does compressing a message pay, and with what?",
        summary=result.summary,
        advice=result.advice,
        table=_site_table(streams) if result.run else _array_table(streams),
        make_plots=partial(_plots, result),
        method=_method(result),
        badge=badge(result),
        notes=result.notes,
    )


def _largest_first(result: CompressResult) -> list[StreamResult]:
    """By the bytes that cross the network, and then by all bytes."""
    return sorted(result.streams, key=lambda stream: (-(stream.network_bytes or 0), -stream.bytes))


def _method(result: CompressResult) -> str:
    latency = "Latency is left out."
    if result.network and result.network.latency_s:
        latency = f"Each message also takes {si(result.network.latency_s, 's')} of latency."
    return _METHOD.format(processor=result.processor, latency=latency, run=_RUN_METHOD if result.run else "")


def factor_cell(value: float) -> Number:
    return Number(f"{significant(value)}x", value)


def _array_table(arrays: list[StreamResult]) -> Listing:
    rows: list[list[Cell]] = []
    for array in arrays:
        rows.append(
            [
                array.name,
                array.dtype,
                Number(si(array.bytes, "B"), array.bytes),
                *_codec_cells(array),
                Number.of(array.break_even_bit_per_s, rate, "never"),
            ]
        )
    return Listing("Arrays", ["array", "type", "size", "best codec", "ratio", "speed-up", "pays up to"], rows)


def _site_table(sites: list[StreamResult]) -> Listing:
    rows: list[list[Cell]] = []
    for site in sites:
        off_host_share = (site.network_bytes or 0) / site.bytes if site.bytes else None
        rows.append(
            [
                site.name,
                Number.whole(site.messages),
                Number(si(site.bytes, "B"), site.bytes),
                Number.of(off_host_share, percent),
                *_codec_cells(site),
                Number.of(site.break_even_bit_per_s, rate, "never" if _could_gain(site) else "-"),
            ]
        )
    headers = ["call site", "messages", "sent", "off host", "best codec", "ratio", "speed-up", "pays up to"]
    return Listing("Call sites", headers, rows)


def _codec_cells(stream: StreamResult) -> list[Cell]:
    """The codec, its ratio and its speed-up. Where none pays, the ratio is the best that could be had."""
    if stream.codec != RAW:
        return [stream.codec, factor_cell(stream.ratio), factor_cell(stream.speedup)]
    ratio = Number("-", 0)
    if stream.codecs:
        best = max(codec.ratio for codec in stream.codecs)
        ratio = Number(f"up to {significant(best)}x", best) if best >= PAYS else factor_cell(1)
    return ["none", ratio, Number("-", 1)]


def _could_gain(site: StreamResult) -> bool:
    """The codecs were timed on it, and some of its messages cross the network."""
    return bool(site.codecs and site.network_bytes)


def _plots(result: CompressResult) -> list[Plot]:
    streams = _largest_first(result)
    if result.run:
        return _run_plots(result, result.run, streams)
    return _codec_plots(result, streams)


def _run_plots(result: CompressResult, run: RunResult, sites: list[StreamResult]) -> list[Plot]:
    from hpcsift.compress import figures

    notable = [site for site in sites if site.bytes >= _LEAST_SHARE * run.bytes or site is sites[0]]
    shown = notable[:_MOST_STREAMS]
    height = 1.3 + ROW_INCHES * len(shown)
    volumes = Plot(
        "volumes",
        f"{percent(run.network_bytes / max(run.bytes, 1))} of the {si(run.bytes, 'B')} sent cross the network",
        "The bytes that each call site sends. Only those between hosts can gain.",
        partial(figures.volumes, streams=shown),
        height,
    )
    if not run.network_bytes:
        return [volumes]

    link = link_in_words(result)
    run_gain = f"would be {times(run.speedup)}" if run.speedup > 1 else "gains nothing"
    plots = [
        Plot(
            "run",
            f"At {link} the whole run {run_gain}",
            "The run's time on links of any speed: the recorded computing, plus the transfers of the busiest rank.",
            partial(figures.run, result=result, computing_s=run.computing_s),
        ),
        Plot(
            "sites",
            _leading_site(shown),
            f"The time that each call site's transfers take at {link}, summed over all ranks.",
            partial(figures.sites, streams=shown),
            height,
        ),
        volumes,
    ]
    candidates = [site for site in shown if _could_gain(site)]
    if candidates:
        plots += _codec_plots(result, candidates)
    return plots


def _leading_site(sites: list[StreamResult]) -> str:
    if any(map(saved_s, sites)):
        return f"Most is gained at {max(sites, key=saved_s).name}"
    slowest = max(sites, key=lambda site: site.raw_s or 0)
    return f"Most time goes to {slowest.name}"


def _codec_plots(result: CompressResult, streams: list[StreamResult]) -> list[Plot]:
    from hpcsift.compress import figures

    shown = [stream for stream in streams if stream.codecs][:_MOST_STREAMS]
    height = 1.1 + ROW_INCHES * len(shown)
    link = link_in_words(result)
    gain = f"the transfers are {times(result.speedup)}" if result.speedup > 1 else "nothing is gained"
    sent = "all messages" if result.run else "each array once"
    row = "call site" if result.run else "array"
    limit = highest_break_even(stream.break_even_bit_per_s for stream in streams)
    pays_here = any(stream.codec != RAW for stream in shown)
    framed = " The best codec is framed." if pays_here else ""
    return [
        Plot(
            "links",
            f"At {link} {gain}",
            f"The speed-up of sending {sent}, on links of any speed. Under 1, compressing loses time.",
            partial(figures.links, result=result),
            4.0,
            found_nothing=not limit,
        ),
        Plot(
            "break_even",
            f"No {row} gains on links faster than {rate(limit)}" if limit else f"No {row} gains on any link",
            "A bar covers the link speeds at which some codec pays." if limit else "",
            partial(figures.break_even, result=result, streams=shown),
            height,
            found_nothing=not limit,
        ),
        Plot(
            "codecs",
            f"The speed-up of every codec at {link}" if pays_here else f"No codec pays at {link}",
            f"Each codec's speed-up on each {row}. Over 1 it saves time, and under 1 it loses time.{framed}",
            partial(figures.codecs, streams=shown),
            height,
            found_nothing=not pays_here,
        ),
        Plot(
            "tradeoff",
            _best_ratio(shown),
            f"A point is one codec on one {row}. A codec that compresses more slowly than the link sends cannot pay.",
            partial(figures.tradeoff, result=result, streams=shown),
            4.0,
            found_nothing=not limit,
        ),
    ]


def _best_ratio(streams: list[StreamResult]) -> str:
    codecs = [codec for stream in streams for codec in stream.codecs]
    best = max(codecs, key=lambda codec: codec.ratio)
    speed = rate(8 * best.encode_bytes_per_s)
    return f"The best ratio is {significant(best.ratio)}, by {best.name}, which compresses at {speed}"
