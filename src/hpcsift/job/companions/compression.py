"""Whether compressing the job's messages would pay. A recording does not know the speed of its links."""

import shlex

import numpy as np
import polars as pl

from hpcsift.compress.apply.advice import FASTEST_BIT_PER_S, HOW_IT_DIFFERS, command_for
from hpcsift.compress.criteria.thresholds import WORTH_IT
from hpcsift.compress.result import CompressResult, RunResult
from hpcsift.compress.wording import is_in_python, rate
from hpcsift.core.words import percent
from hpcsift.job.result import Compression

# The slowest network that is common among clusters and clouds. What gains nothing here gains nothing on the others.
ASSUMED_LINK_BIT_PER_S = 10e9
# A smaller gain has no digit to show.
_LEAST_GAIN = 0.001


def compression_of(result: CompressResult, origin: str, communication: float | None) -> Compression:
    """`result` is for the assumed link, `origin` is the job's recording, and `communication` is that efficiency."""
    run = result.run
    assert run is not None
    command = f"hpcsift compress {shlex.quote(origin)} --link 25Gb/s"
    if not run.network_bytes:
        summary = "Compressing the messages would gain nothing, since none left its host."
        action = f"To ask about several hosts, give their link and ranks: `{command} --ranks-per-link 1`."
        return Compression(ASSUMED_LINK_BIT_PER_S, 0.0, None, None, summary, action)

    # The table has the speed that one rank gets of its host's link.
    ranks_on_link = ASSUMED_LINK_BIT_PER_S / result.link_bit_per_s
    by_link = result.runs.with_columns(pl.col("link_bit_per_s") * ranks_on_link)
    paying = by_link.filter(pl.col("raw_s") >= WORTH_IT * pl.col("compressed_s"))["link_bit_per_s"].to_list()
    break_even = max(paying, default=None)
    fitting = _fitting_link(by_link, run)
    gain_share = 1 - 1 / run.speedup

    sentences = [_where_it_pays(break_even, by_link["link_bit_per_s"][0])]
    sentences.append(
        f"The links were not measured: on an assumed {rate(ASSUMED_LINK_BIT_PER_S)} for each host, "
        f"it would save {percent(gain_share) + ' of the run' if gain_share >= _LEAST_GAIN else 'nothing'}."
    )
    pays = False
    if fitting is not None and break_even is not None and fitting <= break_even:
        pays = fitting <= FASTEST_BIT_PER_S * ranks_on_link
        compressed_s = np.interp(np.log(fitting), np.log(by_link["link_bit_per_s"]), by_link["compressed_s"])
        sentences.append(
            f"If the job's time in MPI was all transfer, its links give about {rate(fitting)}, "
            f"where it would save {percent(1 - float(compressed_s) / run.recorded_s)}."
        )
    action = f"Ask with your own link's speed, as in `{command}`."
    # Waiting for a late rank passes for a slow link here, but not in the efficiency.
    loses_enough = communication is not None and communication * WORTH_IT <= 1
    if pays and loses_enough:
        action += f" {_how_to_apply(result, run)}"
    return Compression(ASSUMED_LINK_BIT_PER_S, gain_share, break_even, fitting, " ".join(sentences), action)


def _how_to_apply(result: CompressResult, run: RunResult) -> str:
    if is_in_python(result):
        return "Get the gain with `comm = hpcsift.compress.Comm(comm)`."
    return f"{HOW_IT_DIFFERS} Get the gain with {command_for(run.command, run.mpicc)}."


def _fitting_link(by_link: pl.DataFrame, run: RunResult) -> float | None:
    """Waiting for a late rank passes for a slow link, so the real one may be much faster."""
    raw_s = by_link["raw_s"].to_numpy()[::-1]
    if not raw_s[0] < run.recorded_s < raw_s[-1]:
        return None
    log_speeds = np.log(by_link["link_bit_per_s"].to_numpy()[::-1])
    return float(np.exp(np.interp(run.recorded_s, raw_s, log_speeds)))


def _where_it_pays(break_even: float | None, slowest: float) -> str:
    gain = f"make the run {percent(WORTH_IT - 1)} faster"
    if break_even is None:
        return f"Compressing the messages would not {gain} on any link from {rate(slowest)} up."
    return f"Compressing the messages would {gain} or more on links of up to about {rate(break_even)}."
