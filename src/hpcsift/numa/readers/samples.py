"""What perf's two kinds of text have in common: samples of loads and stores, and page faults."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.words import percent, plural
from hpcsift.numa.measurements import PageCounts
from hpcsift.numa.readers.events import EventLog
from hpcsift.numa.readers.request import Request
from hpcsift.numa.readers.tally import Tally, thread_order

# Blocks with `line`, `address`, `thread`, `process`, `cpu`, `source` (perf_mem_data_src in hexadecimal) and `fault`,
# which is null where the text does not tell.
Parser = Callable[[EventLog], Iterator[pl.DataFrame]]

RECORD = "Record with `perf mem record` or `perf record -e EVENT -d --sample-cpu`"
# Of perf_mem_data_src.mem_op: load, store, prefetch and execute. Other events have only the bit for "not available".
OPERATIONS = 0b11110
# Of mem_lvl, which starts at bit 5: a hit in local or remote memory, or in another socket's cache.
_BEYOND_CACHES = 0b1111_1000_0000 << 5
# mem_lvl_num has 4 bits from bit 33, and mem_remote follows.
_LEVEL_SHIFT, _LEVEL_RAM, _REMOTE = 33, 0xD, 1 << 37
# Faults must be known for this share of the sampled pages to tell the first touch.
_LEAST_FAULTED = 0.9
# Of a few hundred samples of real loads, some share a page. Faults come once or twice for each.
_FEW_SAMPLES, _FAULTS_PER_PAGE = 200, 1.1


def counted(path: Path, parse: Parser, request: Request) -> PageCounts:
    if request.phase == "parallel":
        raise InputError("--phase parallel needs every access, and perf has samples. Cut them with --time.", path)
    log, plain = EventLog(path, request.hints.encoding), replace(request, events="accesses")
    tally, cpus, faults, loads, named = Tally(str(path), plain, simulate=False), set(), [], 0, False
    for rows in _of_one_process(log, parse):
        named |= rows["fault"].is_not_null().any()
        rows = rows.with_columns(pl.col("fault").fill_null(False))
        cpus |= set(rows["cpu"].unique().cast(pl.Int64, strict=False).drop_nulls())
        faults.append(rows.filter("fault").select("thread", page=pl.col("address") // request.page_size))
        loads += rows.height - faults[-1].height
        weights = (_misses(path, rows) if request.events == "misses" else ~rows["fault"]).cast(pl.Int64)
        tally.add(rows["thread"], rows["address"].to_numpy(), np.zeros(rows.height, bool), weights.to_numpy())
    if not faults:
        raise InputError(f"no sample has a data address in user space. {RECORD}.", path)
    if not loads:
        return replace(_only_faults(path, pl.concat(faults), plain, log.notices), cpus=frozenset(cpus))
    trace = replace(tally.finish(log.notices), next=None, cpus=frozenset(cpus))
    sparse = _FEW_SAMPLES < loads < _FAULTS_PER_PAGE * len(trace.pages) and request.page_size >= 2**12
    if sparse and not named and not request.events:
        message = (
            f"{path} names no event, and its {loads:,} samples lie on {plural(len(trace.pages), 'page')}, so they "
            "were taken for page faults. If they are loads, give --events accesses."
        )
        return replace(trace, events="faults", notices=[*trace.notices, Notice("taken_for_faults", message)])
    trace = replace(trace, first=None, sampled=True, events=request.events or "accesses")
    return _with_first_touch(trace, pl.concat(faults), tally)


def _of_one_process(log: EventLog, parse: Parser) -> Iterator[pl.DataFrame]:
    """Processes have addresses of their own, so of several the one with the most samples is read."""
    processes: Counter[str] = Counter()
    for rows in filter(len, parse(EventLog(log.path, log.encoding))):
        if rows["process"].null_count() == rows.height:
            break
        processes.update(dict(rows["process"].drop_nulls().value_counts().iter_rows()))
    busiest = min(processes, key=lambda process: (-processes[process], process), default=None)
    for rows in parse(log):
        if len(processes) > 1:
            rows = log.without(rows, pl.col("process") != busiest, "other_processes", f"not of process {busiest}")
        if rows.height:
            yield rows


def _misses(path: Path, rows: pl.DataFrame) -> pl.Series:
    source = rows["source"].str.to_integer(base=16, dtype=pl.UInt64, strict=False)
    if (source.is_null() & ~rows["fault"]).any() or (rows.height and not (source & OPERATIONS).fill_null(0).max()):
        raise InputError("--events misses needs the data source of loads, which `perf mem record` keeps.", path)
    beyond: pl.Series = (source & (_BEYOND_CACHES | _REMOTE) > 0) | (source // 2**_LEVEL_SHIFT % 16 == _LEVEL_RAM)
    return beyond.fill_null(False) & ~rows["fault"]


def _only_faults(path: Path, faults: pl.DataFrame, request: Request, notices: list[Notice]) -> PageCounts:
    tally = Tally(str(path), request, simulate=False)
    tally.add(faults["thread"], faults["page"].to_numpy() * request.page_size, np.zeros(faults.height, bool))
    return replace(tally.finish(notices), events="faults", next=None)


def _with_first_touch(trace: PageCounts, faults: pl.DataFrame, tally: Tally) -> PageCounts:
    """From the faults recorded beside the samples. The few pages without one go to the main thread."""
    if faults.is_empty():
        return trace
    pages = pl.DataFrame({"page": trace.pages})
    threads = pages.join(faults.unique("page", keep="first"), "page", "left", maintain_order="left")["thread"]
    if (share := 1 - threads.null_count() / len(threads)) < _LEAST_FAULTED:
        message = f"only {percent(share)} of the sampled pages have a fault. Record all (`-e page-faults/period=1/`)."
        return replace(trace, notices=[*trace.notices, Notice("few_faults", f"{trace.origin}: {message}")])
    return replace(trace, first=threads.replace_strict(tally.names, thread_order(tally.names), default=0).to_numpy())
