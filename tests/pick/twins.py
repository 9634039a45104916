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
    def size_then_speed(branch):
        return branch.count, -times[branch.pre_order()[0]]

    node = to_tree(linkage(times[:, None], "average"))
    while not node.is_leaf():
        larger = max(node.left, node.right, key=size_then_speed)
        if len(times) - larger.count > most_dropped * len(times) + 1e-9:
            break
        node = larger
    return times[node.pre_order()].mean()


def t_by_nelder_mead(times, freedom=4, **options):
    """With `freedom` None it is fitted too, between 1 and 200."""
    median = np.median(times)
    scale = 1.483 * np.median(np.abs(times - median))
    standardised = (times - median) / scale

    def negative_log_likelihood(point):
        location, log_scale = point[:2]
        degrees = freedom or np.exp(np.clip(point[2], 0, np.log(200)))
        normalization = gammaln((degrees + 1) / 2) - gammaln(degrees / 2) - np.log(degrees) / 2 - log_scale
        scores = (standardised - location) / np.exp(log_scale)
        tails = (degrees + 1) / 2 * np.log1p(scores**2 / degrees).sum()
        return tails - len(times) * normalization

    start = np.array([0.0, 0.0] if freedom else [0.0, 0.0, 1.4])
    simplex = np.vstack([start, start + 0.2 * np.eye(len(start))])
    fit = minimize(
        negative_log_likelihood, start, method="Nelder-Mead", options={"initial_simplex": simplex, **options}
    )
    return median + scale * fit.x[0]


def window_regrets(times, method):
    """The mean regret of windows of 50 rounds, one every 10, each against the other rounds."""
    regrets = []
    for start in range(0, times.shape[2] - 49, 10):
        window = np.s_[start : start + 50]
        other_rounds = np.delete(times, window, axis=2)
        costs = other_rounds.mean(axis=2).max(axis=1)
        regrets.append(synthetic.regret(estimate(times[..., window], method), costs))
    return np.mean(regrets)


def chosen_and_listed(times, rng):
    """The shortlist, with the choice first."""
    posterior = Posterior(split(list(times)))
    return shortlist(odds(posterior, rng).chances, posterior.costs())
