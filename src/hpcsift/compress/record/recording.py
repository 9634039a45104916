"""A recording's folder, read into tables."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
import polars as pl

from hpcsift.compress.record import causes, layout, ranks
from hpcsift.compress.record.gaps import gaps_in
from hpcsift.compress.record.parts import Part, with_common_sites
from hpcsift.compress.record.ranks import RankFiles
from hpcsift.compress.record.samples import Sample, chosen_samples
from hpcsift.compress.record.sites import Site
from hpcsift.core.arrays import Floats
from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.versions import read_versioned

# Their table then takes about a gigabyte.
MAX_TOTALS = 20_000_000


@dataclass(frozen=True, eq=False)
class Recording:
    """Ranks are those of MPI_COMM_WORLD, and a peer of -1 is unknown. A `site` is an index into `sites`."""

    origin: str
    command: tuple[str, ...]
    hosts: tuple[str, ...]  # of each rank
    elapsed_s: Floats  # of each rank, from MPI_Init to MPI_Finalize
    in_mpi_s: Floats
    sites: tuple[Site, ...]
    # source, peer, site, dtype, size_class (up to 2**size_class bytes), messages, bytes: exact for the whole run.
    totals: pl.DataFrame
    samples: tuple[Sample, ...]
    warnings: tuple[Notice, ...]
    mpicc: str | None = None  # if the user named it
    core_wait_share: float = 0.0  # of the time of the rank that waited most for a core
    _parts: Sequence[Part] = field(default=(), repr=False)

    def messages(self) -> pl.DataFrame:
        """time_s, computed_s (outside MPI until then), source, peer, site, dtype and bytes, by source and then time.

        A rank lists only its first messages, so compare the height with the sum of `totals["messages"]`.
        """
        return pl.concat([part.messages() for part in self._parts])


class _Header(msgspec.Struct):
    command: tuple[str, ...] = ()
    mpicc: str | None = None


class _Names(msgspec.Struct):
    places: dict[str, str] = {}


Shape = TypeVar("Shape", bound=msgspec.Struct)


def is_recording(path: str | os.PathLike[str]) -> bool:
    return Path(path, layout.HEADER).is_file()


def read(path: str | os.PathLike[str]) -> Recording:
    folder = Path(path)
    if not is_recording(folder):
        raise InputError("is not a folder from `hpcsift compress record`.", folder)
    header = _document(folder / layout.HEADER, _Header)
    recorded = _recorded_ranks(folder)
    # A later and larger job finds the folders of its higher ranks still free.
    size = int(recorded[0].state["ranks"])
    job = {int(files.state["rank"]): files for files in recorded if files.state["ranks"] == size}
    sites, parts = with_common_sites(list(job.values()), _saved_places(folder))
    totals = _totals(parts, folder)

    hosts = ["unknown"] * size
    elapsed_s = np.zeros(size)
    in_mpi_s = np.zeros(size)
    for rank, files in job.items():
        hosts[rank] = files.host
        elapsed_s[rank] = files.state["elapsed_ns"] / 1e9
        in_mpi_s[rank] = files.state["in_mpi_ns"] / 1e9
    return Recording(
        origin=str(folder),
        command=header.command,
        hosts=tuple(hosts),
        elapsed_s=elapsed_s,
        # Threads can be in MPI at the same time.
        in_mpi_s=np.minimum(in_mpi_s, elapsed_s),
        sites=sites,
        totals=pl.concat(totals),
        samples=chosen_samples(parts, totals),
        warnings=tuple(gaps_in(folder, job, size, has_other_jobs=len(recorded) > len(job))),
        mpicc=header.mpicc,
        core_wait_share=max(files.core_wait_share() for files in job.values()),
        _parts=parts,
    )


def _recorded_ranks(folder: Path) -> list[RankFiles]:
    recorded = []
    for rank, rank_folder in layout.rank_folders(folder).items():
        files = ranks.opened(rank_folder, rank)
        if files:
            recorded.append(files)
    if not recorded:
        raise InputError(causes.why_nothing_was_recorded(folder), folder)
    return recorded


def _saved_places(folder: Path) -> dict[str, str]:
    if not (folder / layout.NAMES).exists():
        return {}
    return _document(folder / layout.NAMES, _Names).places


def _totals(parts: Sequence[Part], folder: Path) -> list[pl.DataFrame]:
    totals = []
    count = 0
    for part in parts:
        totals.append(part.totals())
        count += totals[-1].height
        if count > MAX_TOTALS:
            raise InputError(f"holds more than {MAX_TOTALS:,} pairs of call site and peer. Record fewer ranks.", folder)
    return totals


def _document(path: Path, shape: type[Shape]) -> Shape:
    document, _ = read_versioned(path, path.name, layout.FORMAT, layout.VERSION, shape)
    return document
