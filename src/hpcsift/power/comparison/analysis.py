"""Which configuration to use."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from hpcsift.core.arrays import Floats
from hpcsift.core.compute import memory
from hpcsift.core.compute import workers as pool
from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import InputError, Notice, UsageError, check_choice, suggestion
from hpcsift.core.result import Provenance
from hpcsift.core.units import Quantity, parse_share
from hpcsift.core.words import listing, percent, shorten
from hpcsift.power import frames
from hpcsift.power.comparison import distances
from hpcsift.power.comparison.result import CompareResult, Configuration
from hpcsift.power.comparison.runs import Run, gather
from hpcsift.power.rhythm.decomposition import SAMPLE_BYTES
from hpcsift.power.rhythm.hilbert import Bins

# The powers of energy and of time in each objective.
OBJECTIVES = {"energy": (1, 0), "time": (0, 1), "edp": (1, 1)}
# Two runs under caps that neither reaches differ by 1.4%, so single runs closer than this are a tie.
SINGLE_RUN_SPREAD = 0.03
_MOST_PORTRAYED, _MOST_HISTOGRAMS = 10, 6


def compare(
    runs: Any,
    *,
    objective: str = "energy",
    baseline: str | None = None,
    max_slowdown: Quantity | None = None,
    interval: Quantity | None = None,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    workers: Workers = None,
    seed: int = 0,
) -> CompareResult:
    """Compare runs, each as for `read`: a list, in which one may be NAME=PATH, or a mapping from names to repeats.

    The keywords are the flags of `hpcsift power compare`.
    """
    check_choice("--objective", objective, OBJECTIVES)
    slack = np.inf if max_slowdown is None else parse_share(max_slowdown, "--max-slowdown")
    reading = {
        "interval": interval,
        "format": format,
        "columns": columns,
        "units": units,
        "decimal": decimal,
        "dates": dates,
    }
    notices: list[Notice] = []
    every, arguments = gather(runs, reading, notices, workers)
    repeats: dict[str, list[Run]] = {}
    for run in every:
        repeats.setdefault(run.name, []).append(run)
    if len(every) < 2:
        raise InputError("there must be two finished runs or more to compare.", arguments[0] if arguments else None)
    facts = {name: np.array([(run.energy_j, run.time_s) for run in own]) for name, own in repeats.items()}
    times = {name: float(own[:, 1].mean()) for name, own in facts.items()}
    if (base := baseline or min(times, key=times.__getitem__)) not in repeats:
        raise UsageError(
            f"--baseline cannot be {base!r}.{suggestion(base, repeats)} The names are {listing(list(repeats), 12)}."
        )
    scores = {name: (own ** OBJECTIVES[objective]).prod(axis=1) for name, own in facts.items()}
    order = sorted(repeats, key=lambda name: scores[name].mean())
    allowed = [name for name in order if times[name] <= times[base] * (1 + slack)]
    shortlist = sorted((name for name in allowed if _tied(scores[name], scores[allowed[0]])), key=times.__getitem__)

    longest, period = max(run.time_s for run in every), min(run.total.update_s for run in every)
    bins = Bins.of(int(longest / period) + 1, period, None, None)
    shown = list(dict.fromkeys([shortlist[0], base, *order]))[:_MOST_HISTOGRAMS]
    chosen = [
        (run, not at and name in shown) for name, own in repeats.items() for at, run in enumerate(own[:_MOST_PORTRAYED])
    ]
    workers = memory.fitting(workers, SAMPLE_BYTES * max(len(run.total.times) for run in every))
    portraits: dict[str, list[distances.Portrait]] = {name: [] for name in repeats}
    for one in pool.each(partial(_portrait, bins=bins), chosen, workers, "Decomposing"):
        portraits[one.run.name].append(one)
    means, may = np.array([own.mean(axis=0) for own in facts.values()]).T.copy(), set(allowed)
    rows = {
        name: _configuration(name, facts[name], means, name in may, portraits[name], portraits[base]) for name in order
    }
    histograms = [
        frames.joined([portraits[name][0].studied.tables])["histogram"].with_columns(channel=pl.lit(name))
        for name in shown
    ]
    return CompareResult(
        verdict="winner" if len(shortlist) == 1 else "tie",
        summary=_summary([rows[name] for name in shortlist], rows[base], objective, len(rows)),
        advice=tuple(_advice([rows[name] for name in shortlist], rows[order[0]], rows[base])),
        warnings=tuple(dict.fromkeys(notices)),
        provenance=Provenance.of(
            arguments, seed, objective=objective, baseline=baseline, max_slowdown=max_slowdown, **reading
        ),
        objective=objective,
        baseline=base,
        winner=shortlist[0],
        shortlist=tuple(shortlist),
        configurations=tuple(rows.values()),
        runs=pl.DataFrame(
            [(run.name, run.origin, run.energy_j, run.time_s) for run in every],
            ["name", "run", "energy_j", "time_s"],
            orient="row",
        ),
        histograms=pl.concat(histograms).rename({"channel": "name"}),
    )


def _portrait(task: tuple[Run, bool], bins: Bins) -> distances.Portrait:
    """Only a run that is drawn keeps its tables, which are most of its size."""
    run, drawn = task
    whole = distances.portrait(run, bins)
    return whole if drawn else replace(whole, studied=replace(whole.studied, tables={}))


def _tied(scores: Floats, best: Floats) -> bool:
    """Within the spread of the repeats, taken as two standard deviations."""
    variances = [own.var(ddof=1) for own in (scores, best) if len(own) > 1]
    spread = 2 * np.sqrt(np.mean(variances)) if variances else 0
    return bool(scores.mean() - best.mean() <= max(spread, SINGLE_RUN_SPREAD * best.mean() * (len(variances) < 2)))


def _configuration(
    name: str,
    facts: Floats,
    means: Floats,
    allowed: bool,
    own: Sequence[distances.Portrait],
    base: Sequence[distances.Portrait],
) -> Configuration:
    """`facts` are its runs' energy and time, and `means` the rows of those two over all configurations."""
    mine = facts.mean(axis=0)
    beaten = ((means <= mine[:, None]).all(axis=0) & (means < mine[:, None]).any(axis=0)).any()
    spreads = facts.std(axis=0, ddof=1).tolist() if len(facts) > 1 else [None, None]
    level, duration, shape = (
        distances.distance(one, own, base) for one in (distances.level, distances.duration, distances.shape)
    )
    return Configuration(
        name,
        len(facts),
        float(mine[0]),
        float(mine[1]),
        spreads[0],
        spreads[1],
        not beaten,
        allowed,
        level,
        duration,
        shape,
        distances.recurring(own),
    )


def trade(one: Configuration, base: Configuration) -> str:
    energy, time = one.energy_j / base.energy_j - 1, one.time_s / base.time_s - 1
    spent = f"saves {percent(-energy)} of the energy" if energy < 0 else f"takes {percent(energy)} more energy"
    if math.isclose(one.energy_j, base.energy_j):
        spent, energy = "takes the same energy", 0
    if math.isclose(one.time_s, base.time_s):
        return f"{spent} in the same time"
    link = "for" if energy * time < 0 else "and takes" if energy < 0 else "and"
    return f"{spent} {link} {percent(abs(time))} {'more' if time >= 0 else 'less'} time"


def _summary(shortlist: Sequence[Configuration], base: Configuration, objective: str, count: int) -> str:
    winner, what = shortlist[0], "energy times time" if objective == "edp" else objective
    if count == 1:
        spread = percent((winner.energy_spread_j or 0) / winner.energy_j)
        return f"All {winner.runs} runs are of {shorten(winner.name)}, and their energy spreads by {spread}."
    if winner is base:
        text = f"Stay with {shorten(base.name)}: no other choice is clearly better in {what}."
    else:
        text = f"Against {shorten(base.name)}, {shorten(winner.name)} {trade(winner, base)}."
    if len(shortlist) == 1:
        return text
    ties = listing([shorten(one.name) for one in shortlist[1:]], 3)
    same = [math.isclose(one.time_s, winner.time_s) for one in shortlist[1:]]
    pace = "takes the same time" if all(same) else "is no slower" if any(same) else "is faster"
    return f"{text} It ties with {ties} in {what}" + ("." if all(same) and objective == "time" else f", and {pace}.")


def _advice(shortlist: Sequence[Configuration], best: Configuration, base: Configuration) -> Iterator[str]:
    yield f"Use `{shortlist[0].name}`."
    if not best.allowed:
        yield f"Beyond --max-slowdown, {shorten(best.name)} {trade(best, base)}."
    if any(one.runs == 1 for one in (*shortlist, base)):
        yield f"Single runs within {percent(SINGLE_RUN_SPREAD)} are a tie. Repeat each five times, interleaved."
