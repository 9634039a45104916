"""A rank's part of a recording, in terms that all ranks share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from hpcsift.compress.record.ranks import DTYPES, RankFiles
from hpcsift.compress.record.sites import OTHERS, Site, sites_of
from hpcsift.core.arrays import Array, Ints


@dataclass(frozen=True)
class Part:
    files: RankFiles
    # For each of the rank's own site numbers, the index of the recording's site. The last stands for any higher number.
    site_indices: Ints

    def site_index(self, number: int) -> int:
        return int(self.site_indices.take(number, mode="clip"))

    def totals(self) -> pl.DataFrame:
        return self._frame(self.files.totals(), ["size_class", "messages", "bytes"])

    def messages(self) -> pl.DataFrame:
        records = self.files.messages()
        time_s = records["time_ns"] / 1e9
        # Threads that are in MPI together count their time twice, which must not turn the clock back.
        outside_mpi_s = np.maximum(time_s - records["in_mpi_ns"] / 1e9, 0)
        times = pl.DataFrame({"time_s": time_s, "computed_s": np.maximum.accumulate(outside_mpi_s)})
        return times.hstack(self._frame(records, ["bytes"]))

    def _frame(self, records: Array, counts: Sequence[str]) -> pl.DataFrame:
        dtype_names = {value_type: dtype.name for value_type, dtype in DTYPES.items()}
        value_types = pl.Series(records["value_type"].astype(np.int32))
        columns: dict[str, Array | pl.Series] = {
            "source": np.full(len(records), self.files.state["rank"], np.int32),
            "peer": records["peer"].astype(np.int32),
            "site": self.site_indices.take(records["site"], mode="clip"),
            "dtype": value_types.replace_strict(dtype_names, return_dtype=pl.String),
        }
        for name in counts:
            columns[name] = records[name].astype(np.int64)
        return pl.DataFrame(columns)


def with_common_sites(job: Sequence[RankFiles], saved_places: Mapping[str, str]) -> tuple[tuple[Site, ...], list[Part]]:
    """The sites of all ranks, of which the last is OTHERS, and each rank's part."""
    callers = {caller for files in job for caller in files.callers.values()}
    site_of = sites_of(callers, saved_places)
    named = sorted(set(site_of.values()), key=lambda site: (site.name, site.language))
    sites = (*named, OTHERS)
    index_of = {site: index for index, site in enumerate(sites)}

    parts = []
    for files in job:
        highest_number = max(files.callers, default=0)
        site_indices = np.full(highest_number + 2, index_of[OTHERS], np.int32)
        for number, caller in files.callers.items():
            site_indices[number] = index_of[site_of[caller]]
        parts.append(Part(files, site_indices))
    return sites, parts
