"""The publication's methods as a person would write them with scipy, and a plain way of scoring a recording."""

import numpy as np
from scipy.cluster.hierarchy import linkage, to_tree
from scipy.optimize import minimize
from scipy.special import gammaln

from hpcsift.pick import estimate, synthetic
from hpcsift.pick.estimates.delays import split
from hpcsift.pick.estimates.pooling import Posterior
from hpcsift.pick.judging.shortlist import odds, shortlist


def cluster_by_linkage(times, most_dropped=0.2):
    node = to_tree(linkage(times[:, None], "average"))
    while not node.is_leaf():
        larger = max(node.left, node.right, key=lambda branch: (branch.count, -times[branch.pre_order()[0]]))
        if len(times) - larger.count > most_dropped * len(times) + 1e-9:
            break
        node = larger
    return times[node.pre_order()].mean()


def t_by_nelder_mead(times, freedom=4, **options):
    """With `freedom` None it is fitted too, between 1 and 200."""
    median = np.median(times)
    scale = 1.483 * np.median(np.abs(times - median))
    z = (times - median) / scale

    def cost(point):
        degrees = freedom or np.exp(np.clip(point[2], 0, np.log(200)))
        constant = gammaln((degrees + 1) / 2) - gammaln(degrees / 2) - np.log(degrees) / 2 - point[1]
        return (degrees + 1) / 2 * np.log1p(((z - point[0]) / np.exp(point[1])) ** 2 / degrees).sum() - len(
            z
        ) * constant

    start = np.array([0.0, 0.0] if freedom else [0.0, 0.0, 1.4])
    simplex = np.vstack([start, start + 0.2 * np.eye(len(start))])
    return (
        median
        + scale * minimize(cost, start, method="Nelder-Mead", options={"initial_simplex": simplex, **options}).x[0]
    )


def window_regrets(times, method):
    """The mean regret of windows of 50 rounds, one every 10, each against the other rounds."""
    windows = [np.s_[start : start + 50] for start in range(0, times.shape[2] - 49, 10)]
    costs = [np.delete(times, window, axis=2).mean(axis=2).max(axis=1) for window in windows]
    return np.mean([synthetic.regret(estimate(times[..., w], method), c) for w, c in zip(windows, costs, strict=True)])


def chosen_and_listed(times, rng):
    """The shortlist, with the choice first."""
    posterior = Posterior(split(list(times)))
    return shortlist(odds(posterior, rng).chances, posterior.costs())
