"""GEOPM's trace: a table in SI units that names none, whose energies are counters."""

from pathlib import Path

from hpcsift.core.files.formats import Head
from hpcsift.core.tables.sources import open_table
from hpcsift.power.readers.log import Log, Request
from hpcsift.power.readers.table import from_table


def sniff(head: Head) -> bool:
    start = head.text[:8192]
    return "geopm_version" in start or all(word in start for word in ("REGION_HASH", "EPOCH_COUNT"))


def read(path: Path, request: Request) -> Log:
    table = open_table(path, request.hints)
    # Signals with a prefix, such as MSR::PKG_ENERGY_STATUS:ENERGY, repeat the plain ones.
    return from_table(table, request, in_si=True, ignored=[column for column in table.columns if "::" in column.title])
