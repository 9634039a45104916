"""Kinds of traces that look rhythmic and are not, and rhythms that are hard to see. The benchmarks use them too."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from hpcsift.power import analyze, read, synthetic
from hpcsift.power.rhythm.sentences import strongest_band

SAMPLES = 1200
POLL_S = 0.1
# A period is right within this share.
TOLERANCE = 0.1


class Kind(NamedTuple):
    """`log(rng, sine)` gives what `analyze` reads. `sine(times)` is added to the power before the sensor sees it."""

    log: Callable
    amplitude_w: float
    hertz: tuple[float, float]  # the range from which the sine's frequency is drawn


def _timed(watts, poll_s=POLL_S):
    return poll_s * np.arange(len(watts)), watts


def _load(sine, noise, poll_s=POLL_S):
    return 200 + noise + sine(poll_s * np.arange(len(noise)))


def _pink(rng, sine):
    return _timed(_load(sine, 5 * synthetic.pink_noise(rng, SAMPLES)))


def _averaged(rng, sine):
    window = rng.choice([3, 5, 10, 20])
    return _timed(synthetic.moving_average(_load(sine, rng.normal(0, 20, rng.choice([600, 1200, 3600]))), window))


def _averaged_counter(rng, sine):
    """Errors in a counter's readings cancel in the next interval, so all lobes of their average are equally high."""
    noise = np.diff(rng.normal(0, 20, SAMPLES))
    return _timed(synthetic.moving_average(_load(sine, noise), rng.choice([3, 5, 10, 20])))


def _forgetting(rng, sine):
    return _timed(synthetic.exponential_average(_load(sine, rng.normal(0, 20, SAMPLES)), rng.choice([3, 10, 30])))


def _held(rng, sine):
    polls = rng.uniform(1.5, 8)
    shown = synthetic.moving_average(_load(sine, rng.normal(0, 20, SAMPLES)), rng.choice([1, 10]))
    return _timed(synthetic.held(shown, polls), POLL_S / polls)


def _bursts(rng, sine):
    length = rng.choice([3, 10, 10, 30])
    bursts = synthetic.random_bursts(rng, SAMPLES, length, int(rng.uniform(0.1, 0.7) * SAMPLES / length))
    return _timed(_load(sine, 40 * bursts + rng.normal(0, 3, SAMPLES)))


def _counter(rng, sine, ticks_s, jitter_s, as_watts=False):
    poll_s = rng.choice([0.002, 0.005, 0.005, 0.01, 0.02])
    watts = _load(sine, rng.normal(0, rng.uniform(0, 4), int(10 / poll_s)), poll_s)
    times, joules = synthetic.counter(rng, watts, poll_s, rng.uniform(*ticks_s), jitter_s)
    if as_watts:
        return times[1:], np.diff(joules) / np.diff(times)
    return pl.DataFrame({"time_s": times, "energy_j": joules})


SLOW_HZ = (0.15, 0.3)
COUNTER_HZ = (1.5, 6)
RAPL_TICKS_S = (0.000976, 0.001)
KINDS = {
    "1/f noise": Kind(_pink, 3, (0.1, 1.9)),
    "white noise under a moving average": Kind(_averaged, 10, SLOW_HZ),
    "a counter's noise under a moving average": Kind(_averaged_counter, 10, SLOW_HZ),
    "white noise under an exponential average": Kind(_forgetting, 10, SLOW_HZ),
    "held readings": Kind(_held, 10, SLOW_HZ),
    "bursts at random times": Kind(_bursts, 25, (0.2, 1.9)),
    "RAPL's tick, polled evenly": Kind(partial(_counter, ticks_s=RAPL_TICKS_S, jitter_s=0), 10, COUNTER_HZ),
    "RAPL's tick, polled with jitter": Kind(partial(_counter, ticks_s=RAPL_TICKS_S, jitter_s=6e-5), 10, COUNTER_HZ),
    "RAPL's tick, logged as watts": Kind(
        partial(_counter, ticks_s=RAPL_TICKS_S, jitter_s=2e-5, as_watts=True), 10, COUNTER_HZ
    ),
    "ticks of 0.5 to 16 ms, polled evenly": Kind(partial(_counter, ticks_s=(5e-4, 0.016), jitter_s=0), 10, COUNTER_HZ),
    "ticks of 0.5 to 16 ms, polled with jitter": Kind(
        partial(_counter, ticks_s=(5e-4, 0.016), jitter_s=1e-4), 10, COUNTER_HZ
    ),
}
# Each wave's period in samples, and the share of it that the dip takes.
WAVES = {
    "a square wave of 2 s": (20, 0.5),
    "a square wave of 15 s": (150, 0.5),
    "dips of 0.1 s every 2 s": (20, 0.05),
    "dips of 0.5 s every 5 s": (50, 0.1),
    "dips of 1 s every 15 s": (150, 1 / 15),
}


def _real_noise(rng, sine, channels, poll_s=None, window_s=1.0):
    """Most of one channel, under a moving average. With a `poll_s`, its readings are taken to lie so far apart."""
    channel = channels[rng.integers(len(channels))]
    watts = channel.watts(np.arange(channel.times[0], channel.times[-1], channel.update_s))
    samples = int(0.8 * len(watts))
    first = rng.integers(len(watts) - samples)
    part = watts[first : first + samples]
    poll_s = poll_s or channel.update_s
    # The sine is given for 200 W.
    part = part + sine(poll_s * np.arange(samples)) * part.mean() / 200
    return _timed(synthetic.moving_average(part, round(window_s / poll_s)), poll_s)


def real_kinds(data):
    """Steady runs, in whose own readings no rhythm is found. The method was worked out on the runs named `_a`."""
    rapl = [
        channel for name in ("compute", "matmul") for channel in read(data / f"power/rapl5ms/{name}_b.txt").channels
    ]
    nodes = [channel for path in sorted(data.glob("power/geopm/*.csv")) for channel in read(path).channels]
    return {
        "real RAPL, averaged over 1 s": Kind(partial(_real_noise, channels=rapl), 10, (2.3, 2.7)),
        "real RAPL as readings of 100 ms, averaged over 1 s": Kind(
            partial(_real_noise, channels=rapl, poll_s=POLL_S), 10, SLOW_HZ
        ),
        "real GEOPM, averaged over 1 s": Kind(partial(_real_noise, channels=nodes), 10, (0.4, 0.7)),
    }


def false_share(kind, trials, seed):
    rng = np.random.default_rng(seed)
    return np.mean([analyze(kind.log(rng, np.zeros_like)).verdict == "bands" for _ in range(trials)])


def found_share(kind, trials, seed):
    rng = np.random.default_rng([seed, 1])
    found = 0
    for _ in range(trials):
        hertz = rng.uniform(*kind.hertz)
        sine = partial(_sine, amplitude=kind.amplitude_w, hertz=hertz, phase=rng.uniform(0, 2 * np.pi))
        found += leads_with(analyze(kind.log(rng, sine)), hertz)
    return found / trials


def _sine(times, amplitude, hertz, phase):
    return amplitude * np.sin(2 * np.pi * hertz * times + phase)


def right_share(wave, jitter, trials, seed):
    rng = np.random.default_rng(seed)
    planted = (synthetic.dips(rng, SAMPLES, *wave, jitter) for _ in range(trials))
    return np.mean([leads_with(analyze(_timed(watts)), 1 / (period * POLL_S)) for watts, period in planted])


def leads_with(result, hertz):
    """Whether the summary names this rhythm."""
    strongest = strongest_band(result.channels)
    return strongest is not None and abs(strongest[1].peak_hz / hertz - 1) <= TOLERANCE
