"""Whether a change helped."""

from pathlib import PurePath

from hpcsift.core.words import listing, percent, shorten, si
from hpcsift.threads.result import Baseline, ThreadsResult

# Of the earlier run's time. Two runs of one program differ by about this much.
_NOTABLE = 0.02
_PARTS = {"imbalance_share": "imbalance", "serial_share": "serial time", "waiting_share": "other waiting"}


def baseline_of(before: ThreadsResult) -> Baseline:
    return Baseline(
        before.provenance.inputs[0], before.verdict, before.threads.height, before.clusters.height, before.time
    )


def compared(before: Baseline, now: ThreadsResult) -> str:
    name = shorten(PurePath(before.run).name)
    changes = [f"clusters from {before.clusters} to {now.clusters.height}"] * (before.clusters != now.clusters.height)
    changes += [f"threads from {before.threads:,} to {now.threads.height:,}"] * (before.threads != now.threads.height)
    then, since = before.time.elapsed_s, now.time.elapsed_s
    if then is None or since is None:
        return f" Against {name}, with no times to compare: {listing(changes) or 'as many clusters'}."
    seconds = {
        words: (getattr(before.time, key) * then, getattr(now.time, key) * since) for key, words in _PARTS.items()
    }
    moved = [
        f"{words} from {si(old, 's', 2)} to {si(new, 's', 2)}"
        for words, (old, new) in seconds.items()
        if abs(new - old) >= _NOTABLE * then
    ]
    gain = 1 - since / then
    length = "as long" if abs(gain) < _NOTABLE else f"{percent(abs(gain))} {'shorter' if gain > 0 else 'longer'}"
    return f" Against {name} the run is {length}" + (f", with {listing(moved + changes)}." if moved + changes else ".")
