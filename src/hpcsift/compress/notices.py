"""What limits an answer."""

from collections.abc import Iterator, Sequence

from hpcsift.compress.criteria.thresholds import SMALLEST_BYTES
from hpcsift.compress.measurements import SiteStream, Stream
from hpcsift.compress.prediction.network import Network
from hpcsift.compress.prediction.off_host import HostLayout
from hpcsift.compress.record.recording import Recording
from hpcsift.core.errors import Notice
from hpcsift.core.words import binary, listing, percent

# A smaller share of a run's bytes could not change the answer.
_NOTABLE_SHARE = 0.01
# A rank that waits this much for a core seems to compute a quarter longer than it does.
_STARVED_SHARE = 0.2


def of_arrays(streams: Sequence[Stream]) -> Iterator[Notice]:
    sampled = [stream for stream in streams if _sample_bytes(stream) < stream.bytes]
    if sampled:
        names = listing([stream.name for stream in sampled], 3)
        size = binary(_sample_bytes(sampled[0]))
        yield Notice("sampled", f"the codecs were timed on only {size} of {names}, taken from all over the array.")

    small_names = [stream.name for stream in streams if stream.bytes < SMALLEST_BYTES]
    if small_names:
        message = (
            f"{listing(small_names, 3)}: a message under {binary(SMALLEST_BYTES)} spends most of its time in latency, "
            "which no codec shortens."
        )
        yield Notice("small_messages", message)


def of_run(
    recording: Recording, streams: Sequence[SiteStream], layout: HostLayout, network: Network
) -> Iterator[Notice]:
    yield from recording.warnings

    compressible = [stream for stream in streams if stream.bytes and not recording.sites[stream.site].stays_raw]
    unsampled = [stream for stream in compressible if not stream.chunks]
    all_bytes = sum(stream.bytes for stream in streams)
    share = sum(stream.bytes for stream in unsampled) / max(all_bytes, 1)
    if share >= _NOTABLE_SHARE:
        names = listing([stream.name for stream in unsampled], 3)
        causes = "a buffer on a GPU, a partitioned send, an item of over 32 MiB or a full sample file"
        message = f"{percent(share)} of the bytes count as uncompressed, since there is no sample of {names}."
        yield Notice("unsampled", f"{message} The cause may be {causes}.")

    cluster = network.cluster
    if cluster and layout.hosts > cluster.nodes:
        message = f"the run needs {layout.hosts:,} hosts, and {cluster.name} has {cluster.nodes:,}."
        yield Notice("too_few_nodes", message)

    if not layout.crossing.is_empty():
        yield from of_starved_ranks(recording)


def of_starved_ranks(recording: Recording) -> Iterator[Notice]:
    if recording.core_wait_share >= _STARVED_SHARE:
        message = (
            f"a rank waited for a core during {percent(recording.core_wait_share)} of the recording. Outside MPI "
            "that counts as computing, so the whole run may look too long, and its gain too small. Record again on an "
            "idle machine, with a core for each rank."
        )
        yield Notice("starved", message)


def _sample_bytes(stream: Stream) -> int:
    return sum(len(chunk) for chunk in stream.chunks)
