"""Slurm's accounting, which needs no root: `sacct -P` for totals, and `sh5util -E` for a series of watts."""

import re
from pathlib import Path

import polars as pl

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.formats import Head
from hpcsift.core.tables.sources import open_table
from hpcsift.core.tables.table import LINE, Kind, Table
from hpcsift.core.words import plural
from hpcsift.power.readers import clock
from hpcsift.power.readers.log import Log, Meaning, Readings, Request, Stretch

# Slurm writes a number near 2**64 for a value that it lacks.
_NO_VALUE = 2.0**63


def sniff_sacct(head: Head) -> bool:
    return "consumedenergy" in head.text[:4096].lower()


def read_sacct(path: Path, request: Request) -> Log:
    """The jobs follow each other, each at its mean power. A job's steps are inside it."""
    table = open_table(path, request.hints)
    energy, elapsed = table.find("energy", "ConsumedEnergyRaw"), table.find("time", "ElapsedRaw")
    job, name, state = (
        table.find(role, names) for role, names in (("job", "JobID JobIDRaw"), ("name", "JobName"), ("state", "State"))
    )
    if energy is None or elapsed is None or job is None:
        raise table.error("a column is missing. Run sacct -P -o JobID,JobName,State,ElapsedRaw,ConsumedEnergyRaw.")
    wanted = {
        "joules": (energy, Kind.NUMBER),
        "seconds": (elapsed, Kind.NUMBER),
        "job": (job, Kind.RAW),
        "name": (name or job, Kind.RAW),
    }
    rows = table.read(wanted | ({"state": (state, Kind.LABEL)} if state else {})).with_columns(
        pl.col("job", "name").cast(pl.String)
    )
    # Without -P, a line of dashes gives each column's width, and a longer cell is cut to end in a plus.
    is_rule = pl.col("job").str.contains(r"^\s*-+\s*$")
    rule, jobs = rows.filter(is_rule), rows.filter(~is_rule & ~pl.col("job").str.contains(".", literal=True))
    if (cut := jobs.filter(pl.col("job").str.ends_with("+"))).height:
        raise InputError(
            "the JobID is cut off, so a job cannot be told from its steps. Run sacct with -P.", path, cut[LINE][0]
        )
    usable = pl.col("joules").is_between(0, _NO_VALUE, "none") & (pl.col("seconds") > 0)
    usable = (usable & (pl.col("state").str.to_uppercase() == "COMPLETED") if state else usable).fill_null(False)
    if (lost := jobs.filter(~usable)).height:
        has = "has" if lost.height == 1 else "have"
        table.warn(
            "jobs_left_out",
            f"left out {plural(lost.height, 'job')} that did not complete or {has} no energy",
            lost[LINE][0],
        )
    if (jobs := jobs.filter(usable)).is_empty():
        raise table.error("no completed job has an energy. Slurm counts it only where AcctGatherEnergyType is set.")
    if rule.height:
        jobs = _cut_names_apart(table, jobs, len(rule["name"][0] or ""))
    ends = jobs["seconds"].cum_sum().to_numpy()
    stretches = [
        Stretch(str(title), end - seconds, end)
        for title, seconds, end in zip(jobs["name"], jobs["seconds"], ends, strict=True)
    ]
    readings = Readings("nodes", Meaning.INTERVAL, ends, jobs["joules"].to_numpy(), jobs[LINE].to_numpy(), start=0.0)
    return Log(str(path), [readings], table.notices, stretches)


def _cut_names_apart(table: Table, jobs: pl.DataFrame, width: int) -> pl.DataFrame:
    """Jobs whose names are alike only as far as they are shown may not be repeats, so each gets its JobID."""
    name = pl.col("name")
    unsure = name.str.ends_with("+") & (name.str.len_chars() >= width) & name.is_duplicated()
    if (cut := jobs.filter(unsure)).height:
        message = (
            f"{table.origin}, line {cut[LINE][0]}: {plural(cut.height, 'job')} have names that are cut off, such as "
            f"{cut['name'][0]}, and were not taken for repeats. Run sacct with -P for whole names."
        )
        table.notices.append(Notice("names_cut", message))
    return jobs.with_columns(name=pl.when(unsure).then(pl.format("{} ({})", name, "job")).otherwise(name))


def sniff_series(head: Head) -> bool:
    return bool(re.match(r"(?i)\W*Job\W+Step\W+Node\W+Series\W", head.text))


def read_series(path: Path, request: Request) -> Log:
    """Steps that run together read the same sensor of a node, so their readings are merged and not added."""
    table = open_table(path, request.hints)
    absolute = table.find("time", "EpochTime Date_Time")
    time = absolute or table.require("time", "ElapsedTime")
    wanted = {
        "time": (time, Kind.NUMBER if time.numeric else Kind.RAW),
        "watts": (table.require("power", "Power"), Kind.NUMBER),
    }
    wanted |= {role: (table.require(role, role), Kind.LABEL) for role in ("node", "step")}
    rows = table.complete(table.read(wanted), list(wanted))
    if absolute is None and rows["step"].n_unique() > 1:
        raise table.error("each step has a clock of its own. Extract one step, with sh5util -j JOB.STEP.")
    rows = rows.with_columns(time=clock.seconds(table, time, rows, known_unit=True)).sort("time")
    readings = [
        Readings.of("node", Meaning.POWER, own, "watts", host=str(node))
        for (node,), own in rows.partition_by("node", as_dict=True, maintain_order=True).items()
    ]
    return Log(str(path), readings, table.notices)
