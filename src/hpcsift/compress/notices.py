"""What limits an answer."""

from collections.abc import Iterator, Sequence

from hpcsift.compress.criteria.thresholds import SMALLEST_BYTES
from hpcsift.compress.measurements import Stream
from hpcsift.compress.prediction.network import Network
from hpcsift.compress.prediction.off_host import Placement
from hpcsift.compress.readers.recorded import SiteStream
from hpcsift.compress.record.recording import Recording
from hpcsift.core.errors import Notice
from hpcsift.core.words import binary, listing, percent

# Of a run's bytes. Less could not change the answer.
_NOTABLE_SHARE = 0.01


def of_arrays(streams: Sequence[Stream]) -> Iterator[Notice]:
    if sampled := [one for one in streams if sum(map(len, one.chunks)) < one.bytes]:
        names, size = listing([one.name for one in sampled], 3), binary(sum(map(len, sampled[0].chunks)))
        yield Notice("sampled", f"of {names}, a sample of {size} from all over the array was measured.")
    if small := [one.name for one in streams if one.bytes < SMALLEST_BYTES]:
        message = f"{listing(small, 3)}: under {binary(SMALLEST_BYTES)} latency rules, and no codec shortens it."
        yield Notice("small_messages", message)


def of_run(
    recording: Recording, streams: Sequence[SiteStream], placement: Placement, network: Network
) -> Iterator[Notice]:
    yield from recording.warnings
    unsampled = [one for one in streams if one.bytes and not one.chunks and not recording.sites[one.site].reduces]
    share = sum(one.bytes for one in unsampled) / max(sum(one.bytes for one in streams), 1)
    if share >= _NOTABLE_SHARE:
        names = listing([one.name for one in unsampled], 3)
        causes = "a buffer on a GPU, a partitioned send, an item of over 32 MiB or a full sample file"
        yield Notice("unsampled", f"{names}: {percent(share)} of the bytes count as raw, with no sample ({causes}).")
    if network.cluster and placement.hosts > network.cluster.nodes:
        message = f"the run needs {placement.hosts:,} hosts, and {network.cluster.name} has {network.cluster.nodes:,}."
        yield Notice("too_few_nodes", message)
