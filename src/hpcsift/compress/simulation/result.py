"""What `compress simulate` found."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.criteria import heuristics
from hpcsift.compress.criteria.heuristics import Entry, Heuristics, Level
from hpcsift.core.result import IN_JSON
from hpcsift.report.shown import ShownResult

ENTRY_COLUMNS = ("load", "type", "bytes", "redundancy", "codec")


@dataclass(frozen=True)
class SimulatedStream:
    """`bytes` go between nodes, most of them by `codec`. Some codec pays on any link up to the break-even speed."""

    name: str
    dtype: str
    bytes: int
    message_bytes: int
    codec: str
    ratio: float
    break_even_bit_per_s: float | None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SimulateResult(ShownResult):
    """The verdict, `compress` or `raw`, `speedup` and `streams` are those of the whole run with `ranks` under `load`.

    Saving it also writes `heuristics.json`.
    """

    format = "hpcsift.compress.simulate"

    cluster: Cluster
    workload: str
    processor: str
    ranks: int
    load: float
    speedup: float
    # The lowest load from which on the verdict would be `compress`.
    pays_from_load: float | None
    loads: tuple[Level, ...]
    streams: tuple[SimulatedStream, ...]
    # ranks, load, raw_s, compressed_s, speedup, and the share of the bytes between nodes that was compressed.
    runs: pl.DataFrame = field(metadata=IN_JSON)
    # ranks, load, phase, raw_s, compressed_s.
    phases: pl.DataFrame
    # The heuristics, flat: `ENTRY_COLUMNS`, and the transfer's seconds with each codec.
    entries: pl.DataFrame

    @property
    def heuristics(self) -> Heuristics:
        codecs = [column.removesuffix("_s") for column in self.entries.columns[len(ENTRY_COLUMNS) :]]
        entries = tuple(
            Entry(load, kind, size, share, codec, dict(zip(codecs, times, strict=True)))
            for load, kind, size, share, codec, *times in self.entries.rows()
        )
        return Heuristics(self.loads[0].bit_per_s, self.loads, entries, self.cluster.name, self.processor)

    def write(self, folder: Path, figures: str) -> dict[str, bytes]:
        heuristics.write(folder / heuristics.FILE, self.heuristics)
        return super().write(folder, figures)
