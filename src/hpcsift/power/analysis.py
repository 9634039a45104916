"""How much energy did the run use, and where?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import Notice
from hpcsift.core.keywords import Keywords, as_texts
from hpcsift.core.result import Provenance
from hpcsift.core.units import Quantity
from hpcsift.power import frames, notices, wording
from hpcsift.power.energy.breakdown import break_down
from hpcsift.power.energy.peak_power import find_peak
from hpcsift.power.measurements import Trace
from hpcsift.power.readers.runs.totals import as_one_run
from hpcsift.power.reading import read
from hpcsift.power.result import ChannelResult, PowerResult
from hpcsift.power.rhythm.channel import Study, channel_results, study_channels
from hpcsift.power.rhythm.selection import choose_channels
from hpcsift.power.rhythm.settings import Settings
from hpcsift.power.tariff import JOULES_PER_KWH, Tariff


def analyze(
    source: Any,
    *,
    channels: Sequence[str] = (),
    totals: Sequence[str] = (),
    start: Quantity | None = None,
    end: Quantity | None = None,
    price: Quantity | None = None,
    carbon: Quantity | None = None,
    whole: bool = False,
    interval: Quantity | None = None,
    sifts: int | None = None,
    sd: float | None = None,
    members: int | None = None,
    drop_modes: str | Sequence[int] = (),
    time_bin: Quantity | None = None,
    frequency_bin: Quantity | None = None,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    encoding: str | None = None,
    workers: Workers = None,
    seed: int = 0,
) -> PowerResult:
    """Find the energy, the phases and the rhythm of one run.

    A time is a number of seconds or a text with a unit, such as "5ms". A frequency is in hertz, or such as "2Hz".

    Args:
        source: The run, in any form that `read` takes, or what `read` returned.
        channels: The channels to decompose, each by its whole name or by a part between colons. By default those of
            the total, and a board's CPU and GPU.
        totals: The channels that add up to the total, each by its whole name or by a part between colons. By default
            their format, their names and their readings decide.
        start: Leave out what comes before this time, counted from the first sample.
        end: Leave out what comes after this time.
        price: The price of electricity, such as "0.30EUR/kWh", "30ct/kWh" or "$120/MWh". A number is per kWh.
        carbon: Its carbon intensity, such as "400g/kWh". A number is in grams of CO2 per kWh.
        whole: Decompose the idle ends too, as the publication does.
        interval: The sampling period of a log with no clock.
        sifts: Sift each mode this many times. By default 10.
        sd: In place of `sifts`, sift each mode until a sift changes it by less than this share, such as 0.2.
        members: Average the modes over an ensemble of this many noisy copies (EEMD).
        drop_modes: The modes to leave out of the histogram, such as [1, 2] or "1,2". The fastest is 1.
        time_bin: The width of a histogram cell. By default 100 ms, scaled to the sensor.
        frequency_bin: The height of a histogram cell. By default 2 Hz, scaled to the sensor.
        format: The name of the file's format, such as "turbostat". By default it is recognised by content.
        columns: Which column of a table has which role, such as {"power": "PSU1"}.
        units: The units of a table's columns, such as {"PSU1": "mW"}.
        decimal: A table's decimal mark, "point" or "comma", where the table leaves it in doubt.
        dates: Whether a table's dates have the day first, "dmy", or the month, "mdy", where it leaves that in doubt.
        encoding: The encoding of text files, such as "cp1251" or "shift_jis". By default UTF-8, UTF-16 and UTF-32 are
            recognised, and anything else is read as cp1252, with a warning.
        workers: A number of threads, or a Dask client. By default, the cores that this process may use.
        seed: The seed of the ensemble's noise, and of the surrogates against which bands are tested.

    Returns:
        The total energy, the mean and peak power, the cost, and each channel's energy, phases, modes and bands.
    """
    keywords = Keywords(analyze, locals())
    settings = keywords.call(Settings.of)
    tariff = Tariff.of(price, carbon)
    channel_names = as_texts(channels)

    trace = keywords.call(read, source)
    if len(trace.stretches) > 1 and start is None and end is None:
        trace = as_one_run(trace)
    chosen, choice_notices = choose_channels(trace, channel_names, settings)
    studies = study_channels(chosen, settings)

    dropped_modes = ",".join(str(number) for number in settings.dropped_modes)
    options = keywords.recorded(
        always=["whole"], channels=channel_names, totals=totals or None, drop_modes=dropped_modes or None
    )
    provenance = Provenance.of([trace.origin], seed, **options)
    return _describe(trace, studies, settings, tariff, choice_notices, provenance)


def _describe(
    trace: Trace,
    studies: Sequence[Study],
    settings: Settings,
    tariff: Tariff,
    choice_notices: Sequence[Notice],
    provenance: Provenance,
) -> PowerResult:
    results = _with_peaks(channel_results(trace, studies, settings), trace, settings)
    breakdown = break_down(trace, settings.start, settings.end)
    peak_w, peak_start_s, peak_window_s = breakdown.peak or (None, None, None)
    tables = frames.concatenate([study.tables for study in studies])
    total_power = tables["power"].clear()
    counted = [channel for channel in trace.channels if channel.counted]
    if len(counted) > 1:
        total_power = frames.total_power(breakdown.total, counted, breakdown.start_s, breakdown.end_s)
    return PowerResult(
        verdict=_verdict(results),
        summary=wording.summary(results, breakdown, trace, tariff),
        advice=tuple(wording.advice(results, breakdown, trace)),
        notes=tuple(wording.notes(results, breakdown, trace, tariff)),
        warnings=notices.warnings(trace, choice_notices, results, breakdown),
        provenance=provenance,
        total_energy_j=breakdown.energy_j,
        duration_s=breakdown.duration_s,
        hosts=len({channel.host for channel in trace.channels}),
        job_hosts=trace.job_hosts,
        channels=tuple(results),
        power=tables["power"],
        modes=tables["modes"],
        histogram=tables["histogram"],
        spectrum=tables["spectrum"],
        total_energy_kwh=breakdown.energy_j / JOULES_PER_KWH,
        start_s=breakdown.start_s,
        mean_w=breakdown.mean_w,
        peak_w=peak_w,
        peak_start_s=peak_start_s,
        peak_window_s=peak_window_s,
        part_energy_j=breakdown.part_energy_j,
        device_energy_j=breakdown.device_energy_j,
        tariff=tariff,
        cost=tariff.cost(breakdown.energy_j),
        co2_g=tariff.co2_g(breakdown.energy_j),
        total_power=total_power,
    )


def _with_peaks(results: Sequence[ChannelResult], trace: Trace, settings: Settings) -> list[ChannelResult]:
    with_peaks = []
    for result, channel in zip(results, trace.channels, strict=True):
        peak = find_peak(channel, *settings.window(channel))
        with_peaks.append(replace(result, peak_w=peak.watts if peak else None))
    return with_peaks


def _verdict(channels: Sequence[ChannelResult]) -> str:
    if any(channel.bands for channel in channels):
        return "bands"
    if any(channel.decomposed for channel in channels):
        return "no_bands"
    return "inconclusive"
