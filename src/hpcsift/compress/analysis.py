"""When does compressing a message pay, and with what?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hpcsift.compress import frames, notices, wording
from hpcsift.compress.cluster.values import doubts_about
from hpcsift.compress.coding.codecs import RAW
from hpcsift.compress.criteria.thresholds import WORTH_IT
from hpcsift.compress.measurements import SiteStream, Stream
from hpcsift.compress.prediction import traffic, whole_run
from hpcsift.compress.prediction.best_codec import judge_stream
from hpcsift.compress.prediction.codec_speeds import ChunkCosts, measure_for_node
from hpcsift.compress.prediction.network import Network
from hpcsift.compress.prediction.off_host import lay_out
from hpcsift.compress.prediction.traffic import Traffic
from hpcsift.compress.reading import read
from hpcsift.compress.result import BEST, CompressResult, LinkResult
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
    """Time every codec on arrays or on a recording, and predict what each gains on a network.

    Args:
        source: A recording's folder, one path or several, an array, a list of arrays, a mapping of arrays by name,
            a frame, or the streams that `read` returned.
        link: The speed of a node's link, such as "1Gb/s" or "125MB/s". Give either this or `model`.
        model: A cluster's TOML file, or the name of a preset such as "cloud" or "infiniband".
        load: How much of the link other jobs ask for, such as "30%" or 0.3. By default none.
        ranks_per_link: The ranks that share a link. By default the model's count, else one, or as recorded. The ranks
            of a recording are spread over hosts, this many to each.
        dtype: The type of the values in a file of raw bytes, such as "float64".
        format: Read files as "npy", "npz" or "raw", whatever they look like.
        workers: Accepted as in every analysis. The codecs are timed on one thread, so that no timing disturbs another.
        seed: Recorded in the provenance. This analysis samples the same chunks whatever the seed.

    Returns:
        The verdict, the best codec for each stream, and the gain on this link and on others.
    """
    keywords = Keywords(analyze, locals())
    network = keywords.call(Network.of)
    pool.count(workers)

    streams = keywords.call(read, source)
    sites = [stream for stream in streams if isinstance(stream, SiteStream)]
    if not sites and not any(stream.bytes for stream in streams):
        raise InputError("every array is empty.", streams[0].origin)
    origins = dict.fromkeys(stream.origin for stream in streams)
    provenance = Provenance.of(origins, seed, **keywords.recorded())

    costs = pool.map(partial(measure_for_node, network.codec_speed), streams, 1, "Timing the codecs")
    if sites:
        result = _predict_recording(sites, costs, network, ranks_per_link, provenance)
    else:
        result = _predict_arrays(streams, costs, network, provenance)
    return replace(
        result,
        summary=wording.summary(result),
        advice=tuple(wording.advice(result)),
        notes=tuple(wording.notes(result)),
    )


def _predict_arrays(
    streams: Sequence[Stream], costs: Sequence[Mapping[str, ChunkCosts]], network: Network, provenance: Provenance
) -> CompressResult:
    """Each array is one message."""
    sharing_ranks = network.ranks_per_link or 1
    latency_s = network.shared_by(sharing_ranks).latency_s
    sent = [
        traffic.of_array(stream, stream_costs, latency_s) for stream, stream_costs in zip(streams, costs, strict=True)
    ]
    result = _predict_transfers(sent, network, sharing_ranks, provenance)
    return replace(result, warnings=(*notices.of_arrays(streams), *doubts_about(network.cluster)))


def _predict_recording(
    sites: Sequence[SiteStream],
    costs: Sequence[Mapping[str, ChunkCosts]],
    network: Network,
    asked_ranks_per_link: int | None,
    provenance: Provenance,
) -> CompressResult:
    """The transfers of the messages that leave their host, and from them the time of the whole run."""
    recording = sites[0].recording
    layout = lay_out(recording, network.ranks_per_link)
    sharing_ranks = layout.senders if asked_ranks_per_link is None else layout.ranks_per_host
    latency_s = network.shared_by(sharing_ranks).latency_s
    sent = traffic.of_sites(sites, costs, layout.crossing, latency_s)
    result = _predict_transfers(sent, network, sharing_ranks, provenance)

    speeds = result.links["link_bit_per_s"].to_numpy()
    raw_s, compressed_s = whole_run.seconds(recording, layout, sent, speeds)
    this_link = np.searchsorted(speeds, result.link_bit_per_s)
    run = whole_run.describe(recording, layout, result.streams, float(raw_s[this_link]), float(compressed_s[this_link]))

    if layout.hosts == 1 and layout.ranks_per_host > 1:
        spread = _predict_recording(sites, costs, replace(network, ranks_per_link=1), 1, provenance)
        run = replace(run, spread_speedup=spread.speedup)
    return replace(
        result,
        run=run,
        runs=frames.runs(speeds, raw_s, compressed_s),
        warnings=(*notices.of_run(recording, sites, layout, network), *doubts_about(network.cluster)),
    )


def _predict_transfers(
    sent: Sequence[Traffic], network: Network, sharing_ranks: int, provenance: Provenance
) -> CompressResult:
    """The result without its sentences and warnings, when `sharing_ranks` send over each link."""
    link = network.shared_by(sharing_ranks)
    streams = tuple(judge_stream(stream_traffic, link.bit_per_s) for stream_traffic in sent)
    links = frames.links(sent, link.bit_per_s)
    speedup = float(links.filter(link_bit_per_s=link.bit_per_s)[BEST].item())
    return CompressResult(
        verdict="compress" if speedup >= WORTH_IT else RAW,
        summary="",
        advice=(),
        warnings=(),
        provenance=provenance,
        link_bit_per_s=link.bit_per_s,
        speedup=speedup,
        processor=processor.cpu().get("model name", "unknown"),
        streams=streams,
        codecs=frames.codecs(streams),
        links=links,
        network=LinkResult(
            model=network.cluster.name if network.cluster else None,
            bit_per_s=network.link_bit_per_s,
            latency_s=link.latency_s,
            load=network.load,
            ranks_per_link=sharing_ranks,
            codec_speed=network.codec_speed,
        ),
    )
