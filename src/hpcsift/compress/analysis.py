"""When does compressing a message pay, and with what?"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from hpcsift.compress import notices, wording
from hpcsift.compress.coding.codecs import CODECS, RAW
from hpcsift.compress.criteria.thresholds import WORTH_IT
from hpcsift.compress.measurements import Stream
from hpcsift.compress.prediction import traffic, transfer, whole_run
from hpcsift.compress.prediction.codec_speeds import ChunkCosts, measure
from hpcsift.compress.prediction.network import Network
from hpcsift.compress.prediction.off_host import Placement, place
from hpcsift.compress.prediction.traffic import CHOICES, Traffic
from hpcsift.compress.readers.recorded import SiteStream
from hpcsift.compress.reading import read
from hpcsift.compress.record.recording import Recording
from hpcsift.compress.result import BEST, CodecResult, CompressResult, LinkResult, RunResult, StreamResult
from hpcsift.core.arrays import Floats
from hpcsift.core.compute import processor
from hpcsift.core.compute import workers as pool
from hpcsift.core.errors import InputError
from hpcsift.core.files.opening import PathLike
from hpcsift.core.keywords import Keywords
from hpcsift.core.result import Provenance
from hpcsift.core.units import Quantity


def analyze(
    source: Any,
    *,
    link: Quantity | None = None,
    model: PathLike | None = None,
    load: Quantity | None = None,
    ranks_per_link: int | None = None,
    dtype: str | None = None,
    format: str | None = None,
    workers: pool.Workers = None,
    seed: int = 0,
) -> CompressResult:
    """Time every codec on arrays or a recording, given as for `read`. The keywords are the command's flags."""
    keywords = Keywords(analyze, locals())
    network = keywords.call(Network.of)
    pool.count(workers)
    streams = keywords.call(read, source)
    sites = [stream for stream in streams if isinstance(stream, SiteStream)]
    if not sites and not any(stream.bytes for stream in streams):
        raise InputError("every array is empty.", streams[0].origin)
    # Timings taken side by side would disturb each other, so there is one worker whatever was asked for.
    measured = pool.map(partial(_measured, network.codec_speed), streams, 1, "Timing the codecs")
    origins = dict.fromkeys(one.origin for one in streams)
    provenance = Provenance.of(origins, seed, **keywords.recorded())
    if sites:
        return _of_run(sites, measured, network, ranks_per_link, provenance)
    sharing = network.ranks_per_link or 1
    latency = network.shared_by(sharing).latency_s
    sent = [traffic.of_array(stream, own, latency) for stream, own in zip(streams, measured, strict=True)]
    result = _of_transfers(sent, network, sharing, provenance)
    return _worded(replace(result, warnings=tuple(notices.of_arrays(streams))))


def _measured(codec_speed: float, stream: Stream) -> dict[str, ChunkCosts]:
    timed = measure(stream) if stream.chunks else {}
    return {
        codec: replace(own, encode_s=own.encode_s / codec_speed, decode_s=own.decode_s / codec_speed)
        for codec, own in timed.items()
    }


def _of_run(
    sites: Sequence[SiteStream],
    measured: Sequence[Mapping[str, ChunkCosts]],
    network: Network,
    ranks_per_link: int | None,
    provenance: Provenance,
) -> CompressResult:
    recording = sites[0].recording
    placement = place(recording, network.ranks_per_link)
    sharing = placement.senders if ranks_per_link is None else placement.ranks_per_host
    sent = traffic.of_sites(sites, measured, placement.crossing, network.shared_by(sharing).latency_s)
    result = _of_transfers(sent, network, sharing, provenance)
    speeds = result.links["link_bit_per_s"].to_numpy()
    raw, best = whole_run.seconds(recording, placement, sent, speeds)
    here = np.searchsorted(speeds, result.link_bit_per_s)
    run = _run_result(recording, placement, result.streams, float(raw[here]), float(best[here]))
    if placement.hosts == 1 and placement.ranks_per_host > 1:
        spread = _of_run(sites, measured, replace(network, ranks_per_link=1), 1, provenance)
        run = replace(run, spread_speedup=spread.speedup)
    runs = pl.DataFrame({"link_bit_per_s": speeds, "raw_s": raw, "compressed_s": best})
    warnings = tuple(notices.of_run(recording, sites, placement, network))
    return _worded(replace(result, run=run, runs=runs, warnings=warnings))


def _run_result(
    recording: Recording, placement: Placement, streams: Sequence[StreamResult], raw_s: float, compressed_s: float
) -> RunResult:
    return RunResult(
        speedup=raw_s / compressed_s if compressed_s else 1.0,
        raw_s=raw_s,
        compressed_s=compressed_s,
        computing_s=whole_run.computing_seconds(recording),
        recorded_s=float(recording.elapsed_s.max()),
        ranks=len(recording.hosts),
        hosts=placement.hosts,
        as_recorded=placement.as_recorded,
        messages=sum(one.messages for one in streams),
        bytes=sum(one.bytes for one in streams),
        network_bytes=sum(one.network_bytes or 0 for one in streams),
        command=recording.command,
    )


def _of_transfers(sent: Sequence[Traffic], network: Network, sharing: int, provenance: Provenance) -> CompressResult:
    """Still without its sentences."""
    speed, latency = network.shared_by(sharing)
    streams = tuple(_judged(one, speed) for one in sent)
    speeds = np.unique(np.append(np.geomspace(min(1e7, speed / 3), max(1e11, speed * 3), 65), speed))
    curves = _together(sent, speeds)
    speedup = float(curves[BEST][np.searchsorted(speeds, speed)])
    name = network.cluster.name if network.cluster else None
    columns = {"stream": pl.String, **{field.name: pl.Float64 for field in fields(CodecResult)}, "name": pl.String}
    return CompressResult(
        verdict="compress" if speedup >= WORTH_IT else RAW,
        summary="",
        advice=(),
        warnings=(),
        provenance=provenance,
        link_bit_per_s=speed,
        speedup=speedup,
        processor=processor.cpu().get("model name", "unknown"),
        streams=streams,
        codecs=pl.DataFrame([{"stream": one.name} | asdict(own) for one in streams for own in one.codecs], columns),
        links=pl.DataFrame({"link_bit_per_s": speeds, **curves}),
        network=LinkResult(name, network.link_bit_per_s, latency, network.load, sharing, network.codec_speed),
    )


def _worded(result: CompressResult) -> CompressResult:
    return replace(result, summary=wording.summary(result), advice=tuple(wording.advice(result)))


def _judged(sent: Traffic, speed: float) -> StreamResult:
    stream, here = sent.stream, np.array([speed])
    codecs = tuple(
        CodecResult(
            name,
            float(own.raw.sum() / own.packed.sum()),
            float(own.raw.sum() / own.encode_s.sum()),
            float(own.raw.sum() / own.decode_s.sum()),
            float(sent.speedup(name, here)[0]),
            transfer.fastest_paying(partial(sent.speedup, name)),
        )
        for name, own in sent.measured.items()
    )
    seconds, (chosen,) = sent.choices(here)
    best = next((codec for codec in codecs if codec.name == CHOICES[chosen]), None)
    choice = (best.name, best.ratio, best.speedup) if best else (RAW, 1.0, 1.0)
    limit = max(filter(None, (codec.break_even_bit_per_s for codec in codecs)), default=None)
    measured_bytes, network_bytes = sum(map(len, stream.chunks)), sum(batch.bytes for batch in sent.batches)
    result = StreamResult(stream.name, str(stream.dtype), stream.bytes, measured_bytes, *choice, limit, codecs)
    result = replace(result, network_bytes=network_bytes, raw_s=float(seconds[0, 0]))
    if not isinstance(stream, SiteStream):
        return result
    site = stream.recording.sites[stream.site]
    return replace(result, messages=stream.messages, call=site.call, language=site.language, reduction=site.reduces)


def _together(sent: Sequence[Traffic], speeds: Floats) -> dict[str, Floats]:
    """The speed-up of all transfers, by the best codec for each stream and by each codec for all."""
    each, best = np.zeros((len(CHOICES), len(speeds))), np.zeros(len(speeds))
    for one in sent:
        seconds, chosen = one.choices(speeds)
        each += seconds
        best += seconds[chosen, np.arange(len(speeds))]
    return {name: traffic.ratio(each[0], own) for name, own in zip((BEST, *CODECS), (best, *each[1:]), strict=True)}
