"""`hpcsift power RUN`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from hpcsift.cli import options
from hpcsift.cli.answering import answer, working
from hpcsift.cli.power.tariff import Carbon, Price
from hpcsift.core.keywords import Keywords

_MODES = Group("The search for a rhythm", sort_key=0)


def analyze_command(
    run: Path,
    /,
    *,
    channels: Annotated[list[str] | None, Parameter("--channel", metavar="NAME")] = None,
    totals: Annotated[list[str] | None, Parameter("--total", metavar="NAME")] = None,
    start: Annotated[str | None, Parameter(metavar="TIME")] = None,
    end: Annotated[str | None, Parameter(metavar="TIME")] = None,
    price: Price = None,
    carbon: Carbon = None,
    whole: Annotated[bool, Parameter(group=_MODES, show_default=False)] = False,
    sifts: Annotated[int | None, Parameter(metavar="N", group=_MODES)] = None,
    sd: Annotated[float | None, Parameter(metavar="SHARE", group=_MODES)] = None,
    members: Annotated[int | None, Parameter(metavar="N", group=_MODES)] = None,
    drop_modes: Annotated[str | None, Parameter(metavar="1,2", group=_MODES)] = None,
    time_bin: Annotated[str | None, Parameter(metavar="TIME", group=_MODES)] = None,
    frequency_bin: Annotated[str | None, Parameter(metavar="HZ", group=_MODES)] = None,
    interval: Annotated[str | None, Parameter(metavar="TIME", group=options.INPUT)] = None,
    format: options.Format = None,
    column: options.Columns = None,
    unit: options.Units = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    encoding: options.Encoding = None,
    common: options.Common = options.DEFAULTS,
) -> None:
    """How much energy did the run use, and where?

    Args:
        run: A recording, a log of nvidia-smi, dcgmi, xpu-smi, tegrastats, GEOPM, perf stat, turbostat, PCM, Power
            Gadget, EnergiBridge, PMT or Slurm, or a table of time and watts or joules. A folder holds one for each
            host.
        channels: A channel to draw, and to search for phases and a rhythm. May repeat. By default those of the total,
            and a board's CPU and GPU.
        totals: A channel that counts in the total. May repeat. By default the names and the readings decide.
        start: Leave out what comes before this time, such as 5s, counted from the first sample.
        end: Leave out what comes after this time.
        whole: Search the idle start and end too.
        sifts: The power is split into oscillations, called modes. Sift each this many times. By default 10.
        sd: Sift each mode until a sift changes it by less than this share, such as 0.2.
        members: Average over an ensemble of this many noisy copies (EEMD).
        drop_modes: Leave these modes out of the histogram. The fastest is 1.
        time_bin: The width of a histogram cell. By default 100ms, scaled to the sensor.
        frequency_bin: The height of a histogram cell. By default 2Hz, scaled to the sensor.
        interval: The sampling period of a log with no clock.
    """
    keywords = Keywords(analyze_command, locals())
    columns = options.pairs("--column", "ROLE=NAME", column)
    units = options.pairs("--unit", "COLUMN=UNIT", unit)
    options.check_verbs("power", ["compare", "record"], [run])
    with working(common, "hpcsift.power", [run]) as workers:
        from hpcsift.power import analyze

        result = keywords.call(analyze, run, columns=columns, units=units, workers=workers, seed=common.seed)
        answer(result, common)
