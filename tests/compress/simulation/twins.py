"""The simulator's slow twin: every rate is solved afresh at every event, and other jobs' flows are flows."""

import numpy as np


def fair_rates(capacity, routes):
    """Progressive filling. `routes` are [flow, hop], with -1 for no resource."""
    room, rates = np.append(capacity, np.inf), np.full(len(routes), np.nan)
    while (rising := np.isnan(rates)).any():
        counts = np.bincount(routes[rising].ravel() % len(room), minlength=len(room))
        levels = np.where(counts, room / np.maximum(counts, 1), np.inf)
        held = rising & (routes == levels.argmin()).any(axis=1)
        rates[held] = levels.min()
        np.subtract.at(room, routes[held].ravel(), levels.min())
    return rates


def finish_times(resources, tasks):
    counts = resources.rivals.astype(int) * (resources.load > 0)
    shared = np.repeat(np.arange(len(counts)), counts)
    capacity = np.append(resources.capacity, resources.load * resources.capacity[shared] / counts[shared])
    rivals = np.full((len(shared), tasks.route.shape[1]), -1)
    rivals[:, 0], rivals[:, 1] = shared, len(counts) + np.arange(len(shared))
    left = np.where((tasks.route >= 0).any(axis=1), tasks.amount, 0.0)
    ends, now = np.full(len(left), np.inf), 0.0
    while np.isinf(ends).any():
        ready = np.zeros(len(left))
        np.maximum.at(ready, tasks.order[:, 1], ends[tasks.order[:, 0]])
        starts = ready + tasks.delay_s
        active = (starts <= now) & np.isinf(ends)
        if (done := active & (left <= 1e-13 * tasks.amount)).any():
            ends[done] = now
            continue
        rates = fair_rates(capacity, np.vstack([tasks.route[active], rivals]))[: active.sum()]
        due = now + left[active] / rates
        then = min(due.min(initial=np.inf), starts[starts > now].min(initial=np.inf))
        left[active] = np.where(due <= then, 0, left[active] - rates * (then - now))
        now = then
    return ends
