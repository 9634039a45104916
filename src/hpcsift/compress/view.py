"""The report of `compress`."""

from hpcsift.compress.result import CompressResult, StreamResult
from hpcsift.compress.wording import rate, times
from hpcsift.core.words import si, significant
from hpcsift.report.model import Cell, Listing, Number, Plot, Report, drawn_by

MOST_STREAMS = 30
METHOD = (
    "Each codec was timed on one core of this machine ({processor}), chunk by chunk, and what it gave back was "
    "compared bit for bit. The transfer is a model: chunks of 128 KiB are encoded, sent and decoded in a pipeline, "
    "until the receiver has them all. Latency is left out, as it is the same either way. A codec pays if it is 2% "
    "faster than sending raw. After Núñez, Filgueira and Merayo, SANComSim."
)


def report(result: CompressResult) -> Report:
    question = "When does compressing a message pay, and with what?"
    streams = sorted(result.streams, key=lambda one: (-one.speedup, -(one.break_even_bit_per_s or 0)))
    method = METHOD.format(processor=result.processor)
    return Report(question, result.summary, result.advice, _table(streams), _plots(result, streams), method)


def _factor(value: float) -> Number:
    return Number(f"{significant(value)}x", value)


def _table(streams: list[StreamResult]) -> Listing:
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


def _plots(result: CompressResult, streams: list[StreamResult]) -> list[Plot]:
    draw, link = drawn_by("hpcsift.compress.figures", result), rate(result.link_bit_per_s, 3)
    shown = [one for one in streams if one.codecs][:MOST_STREAMS]
    rows = 1.1 + 0.27 * len(shown)
    limit = max(filter(None, (one.break_even_bit_per_s for one in streams)), default=None)
    best = max((codec for one in shown for codec in one.codecs), key=lambda codec: codec.ratio)
    return [
        Plot(
            "links",
            f"At {link} the transfers are {times(result.speedup)}"
            if result.speedup > 1
            else f"At {link} nothing is gained",
            "Sending every array once. Below the line at 1, a codec is slower than sending raw.",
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
            f"The best ratio is {significant(best.ratio)}, by {best.name} at {si(best.encode_bytes_per_s, 'B/s', 2)}",
            "A point is a codec on an array. One that encodes more slowly than the link carries cannot pay.",
            draw("tradeoff", shown),
            4.0,
        ),
    ]
