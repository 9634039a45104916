"""What `compress simulate` found."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.criteria import heuristics
from hpcsift.compress.criteria.heuristics import Entry, Heuristics, Level
from hpcsift.core.result import IN_JSON
from hpcsift.report.shown import ShownResult

# The first columns of `entries`. After them comes the transfer's time with each codec, such as `lz4_s`.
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
    """Whether compressing pays for a whole run, with `ranks` and under `load`. The verdict is `compress` or `raw`.

    Saving it also writes `heuristics.json`.

    Attributes:
        cluster: The model that was simulated.
        workload: The name of a built-in workload, or the folder of a recording.
        processor: The one on which the codecs were timed.
        ranks: The largest process count, which the verdict is about.
        load: The load that the verdict is about, from 0 to 1.
        speedup: Of that run: its time without compression, over its time with it.
        pays_from_load: The lowest load from which on the verdict would be `compress`, or None.
        loads: Each `load` of the table, with the `bit_per_s` that a lone transfer gets under it.
        streams: Each kind of message in that run, with its codec.
        runs: A row for each `ranks` and `load`, with `raw_s`, `compressed_s`, `speedup`, and the `compressed_share` of
            the bytes between nodes.
        phases: A row for each `ranks`, `load` and `phase`, with `raw_s` and `compressed_s`.
        entries: The table of best codecs: a row for each `load`, `type`, `bytes` and `redundancy`, with the best
            `codec`, and the transfer's seconds with each.
    """

    format = "hpcsift.compress.simulate"

    cluster: Cluster
    workload: str
    processor: str
    ranks: int
    load: float
    speedup: float
    pays_from_load: float | None
    loads: tuple[Level, ...]
    streams: tuple[SimulatedStream, ...]
    runs: pl.DataFrame = field(metadata=IN_JSON)
    phases: pl.DataFrame
    entries: pl.DataFrame

    @property
    def heuristics(self) -> Heuristics:
        """The content of `heuristics.json`."""
        time_columns = self.entries.columns[len(ENTRY_COLUMNS) :]
        codecs = [column.removesuffix("_s") for column in time_columns]
        entries = []
        for load, kind, size, share, codec, *seconds in self.entries.rows():
            times_s = dict(zip(codecs, seconds, strict=True))
            entries.append(Entry(load, kind, size, share, codec, times_s))
        idle_bit_per_s = self.loads[0].bit_per_s
        return Heuristics(idle_bit_per_s, self.loads, tuple(entries), self.cluster.name, self.processor)

    def write(self, folder: Path, figures: str) -> dict[str, bytes]:
        """Write what every result writes, and `heuristics.json`. `save` does this all or nothing.

        Args:
            folder: An empty folder.
            figures: The kind of file for the figures: "svg", "png" or "pdf".

        Returns:
            Each figure as SVG, by name.
        """
        heuristics.write(folder / heuristics.FILE, self.heuristics)
        return super().write(folder, figures)
