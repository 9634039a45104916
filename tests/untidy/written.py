"""Small files of the kinds that hpcsift itself writes and reads back, made without a compiler, MPI or a clock."""

import itertools
import json
import struct

import numpy as np

from hpcsift.compress.benchmark import metrics
from hpcsift.compress.criteria import heuristics
from hpcsift.compress.criteria.message_grid import SIZES, TYPES, ZERO_SHARES
from hpcsift.compress.record import layout, ranks
from hpcsift.numa.plan import Plan, Rule
from hpcsift.numa.record import layout as numa_layout
from tests.untidy.measurements import ACCESSES, BASE, NAMES, document, text


def cluster(name="small"):
    nodes = ("[nodes]", "count = 2", "cores = 1", 'core_speed = "4Gflop/s"', 'memory = "64GiB"')
    network = ("[network]", 'bandwidth = "1Gb/s"', 'latency = "50us"', "[switches]", 'oversubscription = "4:1"')
    return text("format_version = 1", f"name = {json.dumps(name)}", *nodes, *network)


def timed_codecs(processor="a made-up one"):
    cases = [
        metrics.Case("lz4", kind, size, share, 1 + 4 * share, 1e9, 2e9)
        for kind, size, share in itertools.product(TYPES, SIZES, ZERO_SHARES)
    ]
    link = metrics.MeasuredLink(1e9, 5e-5, ("a", "b"))
    return metrics.Metrics(processor=processor, quick=False, count_bytes_per_s=1e10, network=link, cases=tuple(cases))


def decisions():
    entries = [heuristics.Entry(0, kind, 100_000, 0.5, "lz4", {"raw": 2.0, "lz4": 1.0}) for kind in TYPES]
    return heuristics.Heuristics(1e9, (heuristics.Level(0, 1e9),), tuple(entries))


def plan():
    rules = (
        Rule("u: 2 blocks", "heat.c:12", "position", 0, 1, (0, 1), None, 16, 800, 0.5, True),
        Rule("v: in turn", "heat.c:13", "cycle", 0, 0.5, (1,), 8192, 16, 800, 0.5, True),
    )
    fields = {"nodes": 2, "threads": 2, "binding": "close", "page_size_bytes": 4096, "allocations": {"heat.c:12": 2}}
    return Plan(verdict="place", rules=rules, **fields).to_json()


def numa_recording(mode, names=NAMES):
    """One process, as pages/layout.h lays it out: a block of first touches, and one of counts for each thread."""
    header = struct.pack("=16s6Iq32s", b"hpcsift.numa", 1, numa_layout.MODES.index(mode), 1, 2, 0, 1, -1, b"token")
    blocks = np.zeros((3, 72), np.int64)
    blocks[:, 0], blocks[:, 2], blocks[0, 8:16] = (1, 3, 4), BASE >> 12, 1
    for thread, address in ACCESSES:
        blocks[1 + thread, 8 + (address - BASE) // 4096] += 1
    sites = {"stacks": [names[0]], "globals": [[names[1], BASE + 6 * 4096, 8192]], "notices": []}
    files = {
        "header": header,
        "counts": blocks.tobytes(),
        "allocations": struct.pack("=4QI2H", 1, 0, BASE, 6 * 4096, 0, 0, 0),
        "sites.json": document(format=numa_layout.FORMAT, format_version=1, **sites),
    }
    if mode == "full":
        files["accesses"] = b"".join(struct.pack("=qI", address, thread + 1) for thread, address in ACCESSES)
    return {f"run/node1.700/{name}": content for name, content in files.items()}


def mpi_recording(names=NAMES[:2]):
    """Two ranks on two hosts, which send each other three messages of doubles from each of their Python files."""
    double = next(code for code, dtype in ranks.DTYPES.items() if dtype == np.float64)
    payload, sites = np.arange(32.0).tobytes(), range(1, len(names) + 1)
    files = {f"run/{layout.HEADER}": document(format=layout.FORMAT, format_version=1, command=["app", *names])}
    for rank in range(2):
        state = np.array([(ranks.MAGIC, 1, rank, 2, 1, 10**9, 10**8, 0, 0)], ranks.STATE)
        totals = np.array([(3 * 256, 1 - rank, site, double, 8, 3) for site in sites], ranks.TOTAL)
        sent = [(10**6 * at, 10**4 * at, 256, 1 - rank, double, site) for at, site in enumerate([*sites] * 3, 1)]
        own = {
            "totals": state.tobytes() + totals.tobytes(),
            "messages": np.array(sent, ranks.MESSAGE).tobytes(),
            "samples": b"".join(np.array([(256, 256, s, double, 8)], ranks.SLOT).tobytes() + payload for s in sites),
            "sites": text(f"host\t{names[rank]}", *(f"python\t{s}\tMPI_Send\t{names[s - 1]}\t7\t-" for s in sites)),
        }
        files |= {f"run/{layout.RANK_PREFIX}{rank}/{name}": content for name, content in own.items()}
    return files
