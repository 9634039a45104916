"""When does compressing a message pay, and with what?"""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from hpcsift.compress import transfer, wording
from hpcsift.compress.codecs import CODECS, RAW
from hpcsift.compress.measuring import Measured, measure
from hpcsift.compress.reading import read
from hpcsift.compress.result import CodecResult, CompressResult, StreamResult
from hpcsift.compress.streams import Stream
from hpcsift.core.arrays import Floats
from hpcsift.core.compute import machine
from hpcsift.core.compute import workers as pool
from hpcsift.core.errors import InputError, Notice, UsageError
from hpcsift.core.result import Provenance
from hpcsift.core.units import Quantity, parse_rate
from hpcsift.core.words import binary, listing

BEST = "best"
# Of all transfers together: a smaller gain is not worth changing a program for.
_WORTH_IT = 1.05
# Below this size latency rules, and no codec shortens it.
_SMALL_BYTES = 4096


def analyze(
    source: Any,
    *,
    link: Quantity,
    dtype: str | None = None,
    format: str | None = None,
    workers: int | None = None,
    seed: int = 0,
) -> CompressResult:
    """Time every codec on arrays, given as for `read`. The keywords are the flags of `hpcsift compress`."""
    speed = parse_rate(link, "--link")
    if not 1e3 <= speed <= 1e15:
        raise UsageError(f"--link must be between 1kb/s and 1000Tb/s, not {link!r}.")
    pool.count(workers)
    streams = read(source, dtype=dtype, format=format)
    filled = [stream for stream in streams if stream.bytes]
    if not filled:
        raise InputError("every array is empty.", streams[0].origin)
    # Timings taken side by side would disturb each other, so there is one worker whatever was asked for.
    measured = dict(zip((one.name for one in filled), pool.map(measure, filled, 1, "Timing the codecs"), strict=True))
    results = tuple(_judged(stream, measured.get(stream.name, {}), speed) for stream in streams)
    speeds = np.unique(np.append(np.geomspace(min(1e7, speed / 3), max(1e11, speed * 3), 65), speed))
    curves = _together(filled, measured, speeds)
    here = {name: float(curve[np.searchsorted(speeds, speed)]) for name, curve in curves.items()}
    speedup = here.pop(BEST)
    verdict = "compress" if speedup >= _WORTH_IT else RAW
    return CompressResult(
        verdict=verdict,
        summary=wording.summary(results, speed, speedup, verdict),
        advice=tuple(wording.advice(results, verdict, here)),
        warnings=tuple(_notices(results)),
        provenance=Provenance.of(
            dict.fromkeys(one.origin for one in streams), seed, link=link, dtype=dtype, format=format
        ),
        link_bit_per_s=speed,
        speedup=speedup,
        processor=machine.cpu().get("model name", "unknown"),
        streams=results,
        codecs=pl.DataFrame(
            [{"stream": one.name} | asdict(codec) for one in results for codec in one.codecs], infer_schema_length=None
        ),
        links=pl.DataFrame({"link_bit_per_s": speeds, **curves}),
    )


def _judged(stream: Stream, measured: dict[str, Measured], speed: float) -> StreamResult:
    codecs = tuple(
        CodecResult(
            name,
            float(own.raw.sum() / own.packed.sum()),
            float(own.raw.sum() / own.encode_s.sum()),
            float(own.raw.sum() / own.decode_s.sum()),
            float(transfer.speedup(own, stream.bytes, np.array(speed))),
            transfer.break_even(own, stream.bytes),
        )
        for name, own in measured.items()
    )
    best = max(
        (codec for codec in codecs if codec.speedup >= transfer.PAYS), key=lambda codec: codec.speedup, default=None
    )
    choice = (best.name, best.ratio, best.speedup) if best else (RAW, 1.0, 1.0)
    limit = max(filter(None, (codec.break_even_bit_per_s for codec in codecs)), default=None)
    return StreamResult(
        stream.name, str(stream.dtype), stream.bytes, sum(map(len, stream.chunks)), *choice, limit, codecs
    )


def _together(streams: Sequence[Stream], measured: dict[str, dict[str, Measured]], speeds: Floats) -> dict[str, Floats]:
    """The speed-up of sending every stream once, by each codec and by the best for each."""
    each = np.array(
        [[transfer.speedup(measured[one.name][codec], one.bytes, speeds) for codec in CODECS] for one in streams]
    )
    best = np.where(each.max(axis=1) >= transfer.PAYS, each.max(axis=1), 1)
    sizes = np.array([one.bytes for one in streams], float)
    choices = {BEST: best, **dict(zip(CODECS, each.swapaxes(0, 1), strict=True))}
    return {name: sizes.sum() / (sizes[:, None] / speedups).sum(axis=0) for name, speedups in choices.items()}


def _notices(streams: Sequence[StreamResult]) -> list[Notice]:
    notices = []
    if sampled := [one for one in streams if one.measured_bytes < one.bytes]:
        names, size = listing([one.name for one in sampled], 3), binary(sampled[0].measured_bytes)
        notices.append(Notice("sampled", f"of {names}, a sample of {size} from all over the array was measured."))
    if small := [one.name for one in streams if one.bytes < _SMALL_BYTES]:
        message = f"{listing(small, 3)}: under {binary(_SMALL_BYTES)} latency rules, and no codec shortens it."
        notices.append(Notice("small_messages", message))
    return notices
