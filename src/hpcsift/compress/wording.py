"""The answer in sentences."""

from collections.abc import Iterator, Sequence

from hpcsift.compress.codecs import RAW
from hpcsift.compress.result import StreamResult
from hpcsift.core.words import listing, percent, shorten, si, significant


def rate(bit_per_s: float, digits: int = 2) -> str:
    return si(bit_per_s, "b/s", digits)


def times(speedup: float) -> str:
    return f"{significant(speedup, 2)} times as fast" if speedup >= 1.25 else f"{percent(speedup - 1)} faster"


def summary(streams: Sequence[StreamResult], link: float, speedup: float, verdict: str) -> str:
    limits = [one.break_even_bit_per_s for one in streams if one.break_even_bit_per_s]
    what = shorten(streams[0].name) if len(streams) == 1 else "these arrays"
    if not limits:
        return f"Do not compress: no codec shrinks {what} enough to pay on any link."
    if len(streams) == 1:
        one = streams[0]
        if verdict == RAW:
            gain = "is faster than sending it raw" if one.codec == RAW else f"gains more than {percent(speedup - 1)}"
            return f"Do not compress {what}: at {rate(link, 3)} no codec {gain}. It pays only up to {rate(limits[0])}."
        return (
            f"At {rate(link, 3)}, {one.codec} shrinks {what} {significant(one.ratio, 2)} times and sends it "
            f"{times(speedup)}. Compression pays up to {rate(limits[0])}."
        )
    paying = sum(one.codec != RAW for one in streams)
    reach = f"The arrays break even at link speeds from {rate(min(limits))} to {rate(max(limits))}."
    reach = reach if rate(min(limits)) != rate(max(limits)) else f"It pays up to {rate(limits[0])}."
    if verdict == RAW:
        gain = f"it makes the transfers only {times(speedup)}" if paying else "it pays for none of the arrays"
        return f"Do not compress: at {rate(link, 3)} {gain}. {reach}"
    some = f"{paying:,} of {len(streams):,} arrays"
    return f"At {rate(link, 3)} compression pays for {some}, and the transfers are {times(speedup)}. {reach}"


def advice(streams: Sequence[StreamResult], verdict: str, alone: dict[str, float]) -> Iterator[str]:
    """`alone` is the speed-up with one codec for everything."""
    chosen: dict[str, list[str]] = {}
    for one in sorted(streams, key=lambda one: -one.bytes * (1 - 1 / one.speedup)):
        chosen.setdefault(one.codec, []).append(shorten(one.name))
    if verdict != RAW:
        for codec, names in chosen.items():
            yield f"Send {listing(names, 4)} raw." if codec == RAW else f"Use `{codec}` for {listing(names, 4)}."
        best = max(alone, key=alone.__getitem__)
        if len(chosen) > 1 and alone[best] > 1:
            yield f"With `{best}` for all of them, the transfers are {times(alone[best])}."
    yield "The link is what one rank gets: divide a node's by the ranks that send at once. Only transfers gain."
