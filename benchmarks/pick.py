"""`pick` beside scipy, and the regret of each method."""

import numpy as np
import polars as pl

import hpcsift
from benchmarks.timing import DATA, in_turn, show
from hpcsift.pick import synthetic
from hpcsift.pick.estimates.methods import METHODS, Parameters, estimates
from tests.pick.twins import chosen_and_listed, cluster_by_linkage, t_by_nelder_mead, window_regrets

TRIALS, SHORTLIST_TRIALS, SAMPLED_ROWS = 10_000, 2000, 100


def filters() -> None:
    rng = np.random.default_rng(0)
    times = synthetic.noisy(rng).draw(rng, ranks=1024).times
    rows = times.reshape(-1, times.shape[2])
    sample = rows[rng.choice(len(rows), SAMPLED_ROWS, replace=False)]
    for method, peer, twin, target in (
        ("robust", "Nelder-Mead", t_by_nelder_mead, 200),
        ("cluster", "linkage", cluster_by_linkage, 30),
    ):
        ours, theirs = in_turn(
            lambda method=method: hpcsift.pick.estimate(times, method), lambda twin=twin: [twin(row) for row in sample]
        )
        show(f"{method}, 12 x 1,024 x 50", ours, f"scipy's {peer}", theirs * len(rows) / SAMPLED_ROWS, target)


def _row(name: str, cells: list[object]) -> None:
    print(
        f"{name:34}" + "".join(f"{cell:>10.2f}" if isinstance(cell, float) else f"{cell:>10}" for cell in cells),
        flush=True,
    )


def regret() -> None:
    _row(f"Mean regret in %, {TRIALS:,} trials", list(METHODS))
    for name, regime in synthetic.REGIMES.items():
        rng, total = np.random.default_rng(1), np.zeros(len(METHODS))
        for _ in range(TRIALS):
            planted = regime(rng).draw(rng)
            found = estimates(list(planted.times), METHODS, Parameters())
            total += [synthetic.regret(values, planted.costs) for values in found.values()]
        _row(name, list(100 * total / TRIALS))
    for path in sorted(DATA.glob("pick/mpi/*_interleaved.csv.gz")):
        times = pl.read_csv(path).sort("implementation", "rank", "iteration")["time_us"].to_numpy().reshape(12, 4, -1)
        _row(f"recorded, {path.name.split('_')[3]}", [100 * window_regrets(times, method) for method in METHODS])
    rng = np.random.default_rng(2)
    picks = [
        [values.argmin() for values in estimates(list(synthetic.jitter(rng).times), METHODS, Parameters()).values()]
        for _ in range(200)
    ]
    _row("jitter: % that pick the steady one", list(100 * np.mean(picks, axis=0)))


def shortlists() -> None:
    _row(f"Shortlist, {SHORTLIST_TRIALS:,} trials", ["% hold", "names", "% sole"])
    regimes = synthetic.REGIMES | {"one 10% ahead": synthetic.one_ahead}
    regimes |= {f"{count} identical": lambda _, count=count: synthetic.identical(count) for count in (2, 12)}
    for name, regime in regimes.items():
        rng, facts = np.random.default_rng(3), []
        for _ in range(SHORTLIST_TRIALS):
            planted = regime(rng).draw(rng)
            listed = chosen_and_listed(planted.times, rng)
            facts.append(
                (100 * (planted.costs[listed].min() == planted.costs.min()), len(listed), 100 * (len(listed) == 1))
            )
        _row(name, list(np.mean(facts, axis=0)))


BENCHMARKS = (filters, regret, shortlists)
