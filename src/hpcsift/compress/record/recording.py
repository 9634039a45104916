"""A recording's folder, read into tables."""

import heapq
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np
import polars as pl

from hpcsift.compress.record import layout, ranks
from hpcsift.compress.record.ranks import RankFiles, Slot
from hpcsift.compress.record.sites import OTHERS, Site, sites_of
from hpcsift.core.arrays import Array, Bytes, Floats, Ints
from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.documents import read_json
from hpcsift.core.words import listing, plural, runs

MAX_TOTALS = 20_000_000
# Of each call site, type and size class, over all ranks, and of all of them together.
MOST_SAMPLES, MOST_SAMPLE_BYTES = 16, 256 * 2**20


class Sample(NamedTuple):
    """A message, or one chunk of a longer one."""

    site: int
    dtype: np.dtype[Any]
    size_class: int
    message_bytes: int
    data: Bytes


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
    _parts: Sequence[tuple[RankFiles, Ints]] = field(default=(), repr=False)

    def messages(self) -> pl.DataFrame:
        """time_s, computed_s (outside MPI until then), source, peer, site, dtype and bytes, by source and then time.

        A rank lists only its first messages, so compare the height with the sum of `totals["messages"]`.
        """
        frames = []
        for files, numbers in self._parts:
            records = files.messages()
            outside = np.maximum.accumulate(np.maximum(records["time_ns"] / 1e9 - records["in_mpi_ns"] / 1e9, 0))
            times = pl.DataFrame({"time_s": records["time_ns"] / 1e9, "computed_s": outside})
            frames.append(times.hstack(_frame(files, numbers, records, "bytes")))
        return pl.concat(frames)


class _Document(msgspec.Struct):
    format: str
    format_version: int


class _Header(_Document):
    command: tuple[str, ...] = ()


class _Names(_Document):
    places: dict[str, str] = {}


Shape = TypeVar("Shape", bound=_Document)


def is_recording(path: str | os.PathLike[str]) -> bool:
    return Path(path, layout.HEADER).is_file()


def read(path: str | os.PathLike[str]) -> Recording:
    folder = Path(path)
    if not is_recording(folder):
        raise InputError("is not a folder from `hpcsift compress record`.", folder)
    header = _document(folder / layout.HEADER, _Header)
    found = [files for rank, entry in layout.rank_folders(folder).items() if (files := ranks.opened(entry, rank))]
    if not found:
        raise InputError(layout.NOTHING_SEEN, folder)
    size = int(found[0].state["ranks"])
    job = {int(files.state["rank"]): files for files in found if files.state["ranks"] == size}
    saved = _document(folder / layout.NAMES, _Names).places if (folder / layout.NAMES).exists() else {}
    sites, parts = _numbered(list(job.values()), saved)
    if sum((files.folder / "totals").stat().st_size for files in job.values()) > MAX_TOTALS * ranks.TOTAL.itemsize:
        raise InputError(f"holds more than {MAX_TOTALS:,} pairs of call site and peer. Record fewer ranks.", folder)
    totals = [_frame(files, numbers, files.totals(), "size_class", "messages", "bytes") for files, numbers in parts]
    elapsed, inside = np.zeros((2, size))
    for rank, files in job.items():
        elapsed[rank], inside[rank] = files.state["elapsed_ns"] / 1e9, files.state["in_mpi_ns"] / 1e9
    return Recording(
        origin=str(folder),
        command=header.command,
        hosts=tuple(job[rank].host if rank in job else "unknown" for rank in range(size)),
        elapsed_s=elapsed,
        # Threads can be in MPI at the same time.
        in_mpi_s=np.minimum(inside, elapsed),
        sites=sites,
        totals=pl.concat(totals),
        samples=_samples(parts, totals),
        warnings=tuple(_notices(job, size, len(found))),
        _parts=parts,
    )


def _document(path: Path, shape: type[Shape]) -> Shape:
    head = read_json(path, _Document, [])
    if head.format != layout.FORMAT:
        raise InputError("is not from `hpcsift compress record`.", path)
    if head.format_version > layout.VERSION:
        raise layout.newer(head.format_version, path)
    return read_json(path, shape, [])


def _numbered(
    job: Sequence[RankFiles], saved: Mapping[str, str]
) -> tuple[tuple[Site, ...], list[tuple[RankFiles, Ints]]]:
    """The sites, and for each rank what its own numbers stand for. The last entry is for those without a caller."""
    named = sites_of({caller for files in job for caller in files.callers.values()}, saved)
    sites = (*sorted(set(named.values()), key=lambda site: (site.name, site.language)), OTHERS)
    index = {site: number for number, site in enumerate(sites)}
    parts: list[tuple[RankFiles, Ints]] = []
    for files in job:
        own = (files.callers.get(number) for number in range(len(files.callers) + 2))
        parts.append((files, np.array([index[named[caller] if caller else OTHERS] for caller in own], np.int32)))
    return sites, parts


def _frame(files: RankFiles, numbers: Ints, records: Array, *counts: str) -> pl.DataFrame:
    names = {code: dtype.name for code, dtype in ranks.DTYPES.items()}
    return pl.DataFrame(
        {
            "source": np.full(len(records), files.state["rank"], np.int32),
            "peer": records["peer"].astype(np.int32),
            "site": numbers.take(records["site"], mode="clip"),
            "dtype": pl.Series(records["value_type"].astype(np.int32)).replace_strict(names, return_dtype=pl.String),
            **{name: records[name].astype(np.int64) for name in counts},
        }
    )


def _samples(parts: Sequence[tuple[RankFiles, Ints]], totals: Sequence[pl.DataFrame]) -> tuple[Sample, ...]:
    """Drawn in proportion to what each rank sent, by the weighted reservoir of Efraimidis and Spirakis."""
    rng = np.random.default_rng(0)
    drawn: dict[tuple[int, str, int], list[tuple[float, Path, Slot]]] = {}
    for (files, numbers), own in zip(parts, totals, strict=True):
        sent = {row[:3]: row[3] for row in own.group_by("site", "dtype", "size_class").agg(pl.sum("bytes")).rows()}
        for slot in files.slots():
            stream = (int(numbers.take(slot.site, mode="clip")), ranks.DTYPES[slot.value_type].name, slot.size_class)
            best = drawn.setdefault(stream, [])
            entry = (-rng.exponential() / max(sent.get(stream, 1), 1), files.folder / "samples", slot)
            (heapq.heappush if len(best) < MOST_SAMPLES else heapq.heappushpop)(best, entry)
    # Every stream gets its first sample before any gets its second.
    turns = sorted((turn, stream, *entry) for stream in drawn for turn, entry in enumerate(sorted(drawn[stream])[::-1]))
    samples, room = [], MOST_SAMPLE_BYTES
    for _, (site, dtype, power), _, path, slot in turns:
        if (room := room - slot.length) < 0:
            break
        data = np.fromfile(path, np.uint8, slot.length, offset=slot.offset)
        samples.append(Sample(site, np.dtype(dtype), power, slot.message_bytes, data))
    return tuple(samples)


def _notices(job: Mapping[int, RankFiles], size: int, found: int) -> Iterator[Notice]:
    if missing := [rank for rank in range(size) if rank not in job]:
        message = f"the recording lacks {_ranks(missing)} of {size:,}, whose messages are left out."
        yield Notice("missing_ranks", f"{message} All hosts must share the folder, and get LD_PRELOAD.")
    if cut := [rank for rank, files in job.items() if not files.state["finished"]]:
        yield Notice("unfinished", f"{_ranks(cut)} did not reach MPI_Finalize, so this is the run up to there.")
    if found > len(job):
        yield Notice("several_jobs", "the command started several MPI jobs, and this is the first.")
    if calls := sum(int(files.state["one_sided"]) for files in job.values()):
        yield Notice("one_sided", f"{plural(calls, 'one-sided transfer')}, such as MPI_Put, went uncounted.")
    if lost := sum(int(files.state["lost"]) for files in job.values()):
        yield Notice("lost", f"{plural(lost, 'call')} could not be recorded. Was the disk full?")


def _ranks(numbers: Sequence[int]) -> str:
    return f"rank{'s' * (len(numbers) > 1)} {listing(runs(numbers))}"
