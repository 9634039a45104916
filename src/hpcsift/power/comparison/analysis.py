"""Which configuration should be used?"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import check_choice
from hpcsift.core.keywords import Keywords, as_texts
from hpcsift.core.result import Provenance
from hpcsift.core.tables.columns import Hints
from hpcsift.core.units import Quantity, parse_share
from hpcsift.power.comparison import distances, frames, notices, wording
from hpcsift.power.comparison.measurements import Runs
from hpcsift.power.comparison.ranking import OBJECTIVES, Ranking, rank
from hpcsift.power.comparison.reading import read_runs
from hpcsift.power.comparison.reduction import Reader
from hpcsift.power.comparison.result import CompareResult, Configuration
from hpcsift.power.comparison.signatures import Signature, leading_names, take_signatures
from hpcsift.power.reading import read
from hpcsift.power.tariff import JOULES_PER_KWH, Tariff


def compare(
    runs: Any,
    *,
    objective: str = "energy",
    baseline: str | None = None,
    max_slowdown: Quantity | None = None,
    price: Quantity | None = None,
    carbon: Quantity | None = None,
    totals: Sequence[str] = (),
    interval: Quantity | None = None,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    encoding: str | None = None,
    workers: Workers = None,
    seed: int = 0,
) -> CompareResult:
    """Compare the energy and time of runs, and say which configuration to use.

    Args:
        runs: A list of runs, in which a path may be written "NAME=PATH", or a mapping from each configuration's name
            to a run or a list of repeats. A run is anything that `read` takes. Runs of one name are repeats, and a
            recording brings its own names. So does a table with a row of time and energy for each run, such as sacct's
            or CodeCarbon's. A folder of such tables or of GEOPM's traces stands for the runs in it.
        objective: What to minimise: "energy", "time", or "edp", which is energy times time.
        baseline: The name of the configuration that the others are set against. By default the fastest.
        max_slowdown: Choose nothing that is slower than the baseline by more than this share, such as "10%" or 0.1.
        price: The price of electricity, such as "0.30EUR/kWh", "30ct/kWh" or "$120/MWh". A number is per kWh.
        carbon: Its carbon intensity, such as "400g/kWh". A number is in grams of CO2 per kWh.
        totals: The channels that add up to a run's total, each by its whole name or by a part between colons. By
            default their format, their names and their readings decide.
        interval: The sampling period of logs with no clock, such as "5ms", or in seconds.
        format: The name of the files' format, such as "turbostat". By default it is recognised by content.
        columns: Which column of a table has which role, such as {"power": "PSU1"}. In a table of runs, "name" is
            the column that tells configurations apart, and in sacct's, "step" does so for the steps of the jobs.
        units: The units of a table's columns, such as {"PSU1": "mW"}.
        decimal: A table's decimal mark, "point" or "comma", where the table leaves it in doubt.
        dates: Whether a table's dates have the day first, "dmy", or the month, "mdy", where it leaves that in doubt.
        encoding: The encoding of text files, such as "cp1251" or "shift_jis". By default UTF-8, UTF-16 and UTF-32 are
            recognised, and anything else is read as cp1252, with a warning.
        workers: A number of threads, or a Dask client. By default, the cores that this process may use.
        seed: Kept in the result's provenance. The bands of all runs are tested against one fixed set of surrogates.

    Returns:
        The winner, the shortlist, and each configuration's energy, time, power, cost and distances to the baseline.
    """
    keywords = Keywords(compare, locals())
    check_choice("--objective", objective, OBJECTIVES)
    allowed_slowdown = math.inf if max_slowdown is None else parse_share(max_slowdown, "--max-slowdown")
    tariff = Tariff.of(price, carbon)
    totals = as_texts(totals)

    reader = Reader(keywords.bind(read), keywords.call(Hints.of), totals, format, interval)
    measured = read_runs(runs, reader, workers)
    ranking = rank(measured, objective, baseline, allowed_slowdown)
    signatures = take_signatures(measured, leading_names(ranking), workers)

    provenance = Provenance.of(
        measured.arguments, seed, **keywords.recorded(always=["objective"], totals=totals or None)
    )
    return _describe(measured, ranking, signatures, tariff, provenance)


def _describe(
    measured: Runs,
    ranking: Ranking,
    signatures: Mapping[str, Sequence[Signature]],
    tariff: Tariff,
    provenance: Provenance,
) -> CompareResult:
    configurations = {name: _configuration(name, ranking, signatures, tariff) for name in ranking.order}
    return CompareResult(
        verdict="winner" if len(ranking.shortlist) == 1 else "tie",
        summary=wording.summary(ranking),
        advice=tuple(wording.advice(ranking)),
        notes=tuple(wording.notes(ranking, tariff)),
        warnings=notices.warnings(measured, ranking),
        provenance=provenance,
        objective=ranking.objective,
        baseline=ranking.baseline,
        winner=ranking.shortlist[0],
        shortlist=tuple(ranking.shortlist),
        configurations=tuple(configurations.values()),
        runs=frames.runs(measured),
        histograms=frames.histograms(leading_names(ranking), signatures),
        tariff=tariff,
    )


def _configuration(
    name: str, ranking: Ranking, signatures: Mapping[str, Sequence[Signature]], tariff: Tariff
) -> Configuration:
    costs = ranking.costs[name]
    repeats = signatures[name]
    baseline = signatures[ranking.baseline]
    return Configuration(
        name=name,
        runs=costs.runs,
        energy_j=costs.energy_j,
        time_s=costs.time_s,
        energy_spread_j=costs.energy_spread_j,
        time_spread_s=costs.time_spread_s,
        pareto=name in ranking.pareto_front,
        allowed=name in ranking.allowed,
        level=distances.distance(distances.level, repeats, baseline),
        duration=distances.distance(distances.duration, repeats, baseline),
        shape=distances.distance(distances.shape, repeats, baseline),
        bands=distances.recurring_bands(repeats),
        energy_margin=ranking.margins["energy"][name],
        time_margin=ranking.margins["time"][name],
        energy_kwh=costs.energy_j / JOULES_PER_KWH,
        mean_w=costs.mean_w,
        part_energy_j=costs.part_energy_j,
        cost=tariff.cost(costs.energy_j),
        co2_g=tariff.co2_g(costs.energy_j),
    )
