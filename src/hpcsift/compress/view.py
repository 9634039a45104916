"""The report of `compress`."""

from hpcsift.compress.result import CompressResult, RunResult, StreamResult
from hpcsift.compress.wording import rate, saved_s, times
from hpcsift.core.words import percent, si, significant
from hpcsift.report.model import Cell, Listing, Number, Plot, Report, drawn_by

MOST_STREAMS = 30
# Of a run's bytes. A site that sends less is in the table, and not in the figures.
_LEAST_SHARE = 0.001
METHOD = (
    "Each codec was timed on one core of this machine ({processor}), chunk by chunk, and what it gave back was "
    "compared bit for bit. The transfer is a model: chunks of 128 KiB are encoded, sent and decoded in a pipeline, "
    "until the receiver has them all. {latency} A codec pays if it is 2% faster than sending raw. {run}"
    "After Núñez, Filgueira and Merayo, SANComSim."
)
RUN_METHOD = (
    "The recorder counted every message and kept a sample of them. A collective counts as direct messages between its "
    "ranks. The whole run is the longest time that a rank spent outside MPI, plus the transfers of the busiest rank, "
    "with no overlap between the two. "
)


def report(result: CompressResult) -> Report:
    question = "When does compressing a message pay, and with what?"
    if result.run:
        streams = sorted(result.streams, key=lambda one: (-saved_s(one), -(one.raw_s or 0), -one.bytes))
        table, plots = _sites(streams), _run_plots(result, result.run, streams)
    else:
        streams = sorted(result.streams, key=lambda one: (-one.speedup, -(one.break_even_bit_per_s or 0)))
        table, plots = _arrays(streams), _plots(result, streams)
    latency = result.network.latency_s if result.network else 0
    method = METHOD.format(
        processor=result.processor,
        latency=f"Each message also takes {si(latency, 's')} of latency." if latency else "Latency is left out.",
        run=RUN_METHOD if result.run else "",
    )
    return Report(question, result.summary, result.advice, table, lambda: plots, method)


def _factor(value: float) -> Number:
    return Number(f"{significant(value)}x", value)


def _arrays(streams: list[StreamResult]) -> Listing:
    rows: list[list[Cell]] = [
        [
            one.name,
            one.dtype,
            Number(si(one.bytes, "B"), one.bytes),
            one.codec,
            _factor(one.ratio),
            _factor(one.speedup),
            Number.of(one.break_even_bit_per_s, rate, "never"),
        ]
        for one in streams
    ]
    return Listing("Arrays", ["array", "type", "size", "codec", "ratio", "speed-up", "pays up to"], rows)


def _sites(streams: list[StreamResult]) -> Listing:
    rows: list[list[Cell]] = [
        [
            one.name,
            Number.whole(one.messages),
            Number(si(one.bytes, "B"), one.bytes),
            Number.of((one.network_bytes or 0) / one.bytes if one.bytes else None, percent),
            one.codec,
            _factor(one.ratio),
            _factor(one.speedup),
            Number.of(one.break_even_bit_per_s, rate, "never" if one.codecs and one.network_bytes else "-"),
        ]
        for one in streams
    ]
    headers = ["call site", "messages", "sent", "off host", "codec", "ratio", "speed-up", "pays up to"]
    return Listing("Call sites", headers, rows)


def _run_plots(result: CompressResult, run: RunResult, streams: list[StreamResult]) -> list[Plot]:
    draw = drawn_by("hpcsift.compress.figures", result)
    shown = [one for one in streams if one.bytes >= _LEAST_SHARE * run.bytes or one is streams[0]][:MOST_STREAMS]
    rows = 1.3 + 0.27 * len(shown)
    title = f"{percent(run.network_bytes / max(run.bytes, 1))} of the {si(run.bytes, 'B')} sent cross the network"
    volumes = Plot("volumes", title, "Only what leaves its host can gain.", draw("volumes", shown), rows)
    if not run.network_bytes:
        return [volumes]
    link = rate(result.link_bit_per_s, 3)
    whole = Plot(
        "run",
        f"At {link} the whole run " + (f"would be {times(run.speedup)}" if run.speedup > 1 else "gains nothing"),
        "Computation as it was recorded, plus the transfers of the busiest rank.",
        draw("run"),
    )
    sites = Plot(
        "sites",
        f"Most is gained at {streams[0].name}" if saved_s(streams[0]) else f"Most time goes to {streams[0].name}",
        f"The transfers of all ranks together, at {link}.",
        draw("sites", shown),
        rows,
    )
    measured = [one for one in shown if one.codecs and one.network_bytes]
    return [whole, sites, volumes, *(_plots(result, measured) if measured else ())]


def _plots(result: CompressResult, streams: list[StreamResult]) -> list[Plot]:
    draw, link = drawn_by("hpcsift.compress.figures", result), rate(result.link_bit_per_s, 3)
    shown = [one for one in streams if one.codecs][:MOST_STREAMS]
    rows = 1.1 + 0.27 * len(shown)
    limit = max(filter(None, (one.break_even_bit_per_s for one in streams)), default=None)
    what = "all messages" if result.run else "every array once"
    best = max((codec for one in shown for codec in one.codecs), key=lambda codec: codec.ratio)
    return [
        Plot(
            "links",
            f"At {link} the transfers are {times(result.speedup)}"
            if result.speedup > 1
            else f"At {link} nothing is gained",
            f"Sending {what}. Below the line at 1, a codec is slower than sending raw.",
            draw("links"),
            4.0,
        ),
        Plot(
            "break_even",
            f"Nothing pays beyond {rate(limit)}" if limit else "Nothing pays on any link",
            "A bar covers the link speeds at which some codec pays.",
            draw("break_even", shown),
            rows,
        ),
        Plot(
            "codecs",
            f"The speed-up of every codec at {link}",
            "Blue gains and orange loses. The choice is framed.",
            draw("codecs", shown),
            rows,
        ),
        Plot(
            "tradeoff",
            f"The best ratio is {significant(best.ratio)}, by {best.name} at {rate(8 * best.encode_bytes_per_s)}",
            "A point is a codec on a stream. One that encodes more slowly than the link carries cannot pay.",
            draw("tradeoff", shown),
            4.0,
        ),
    ]
