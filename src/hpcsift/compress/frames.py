"""The tables of a result."""

from collections.abc import Sequence
from dataclasses import asdict, fields

import numpy as np
import polars as pl

from hpcsift.compress.coding.codecs import CODECS
from hpcsift.compress.prediction.traffic import CHOICES, Traffic, speedup_between
from hpcsift.compress.result import BEST, CodecResult, StreamResult
from hpcsift.core.arrays import Floats

# The curves reach from a slow link between sites to InfiniBand.
_SLOWEST_BIT_PER_S = 1e7
_FASTEST_BIT_PER_S = 1e11
# They also reach this factor beyond the given link, so that it never lies on the figure's edge.
_MARGIN = 3
# Sixteen points a decade make a smooth curve.
_POINTS = 65


def codecs(streams: Sequence[StreamResult]) -> pl.DataFrame:
    """A row for every codec on every stream. The schema is explicit, since there may be no rows."""
    schema: dict[str, type[pl.DataType]] = {"stream": pl.String}
    for field in fields(CodecResult):
        schema[field.name] = pl.String if field.name == "name" else pl.Float64
    rows = []
    for stream in streams:
        for codec in stream.codecs:
            rows.append({"stream": stream.name, **asdict(codec)})
    return pl.DataFrame(rows, schema)


def links(sent: Sequence[Traffic], link_bit_per_s: float) -> pl.DataFrame:
    """The speed-up of all transfers by link speed: with the best codec for each stream, and with one codec for all."""
    speeds = _speeds_around(link_bit_per_s)
    total_s = np.zeros((len(CHOICES), len(speeds)))
    best_s = np.zeros(len(speeds))
    for stream_traffic in sent:
        seconds, chosen = stream_traffic.choices(speeds)
        total_s += seconds
        best_s += seconds[chosen, np.arange(len(speeds))]

    raw_s = total_s[0]
    columns = {"link_bit_per_s": speeds, BEST: speedup_between(raw_s, best_s)}
    for codec, coded_s in zip(CODECS, total_s[1:], strict=True):
        columns[codec] = speedup_between(raw_s, coded_s)
    return pl.DataFrame(columns)


def runs(speeds: Floats, raw_s: Floats, compressed_s: Floats) -> pl.DataFrame:
    """The time of a recorded program's whole run, by link speed."""
    return pl.DataFrame({"link_bit_per_s": speeds, "raw_s": raw_s, "compressed_s": compressed_s})


def _speeds_around(link_bit_per_s: float) -> Floats:
    """In rising order, with the given speed among them."""
    slowest = min(_SLOWEST_BIT_PER_S, link_bit_per_s / _MARGIN)
    fastest = max(_FASTEST_BIT_PER_S, link_bit_per_s * _MARGIN)
    return np.unique(np.append(np.geomspace(slowest, fastest, _POINTS), link_bit_per_s))
