"""Monotone transforms of the values, and which values are no use to a model."""

import numpy as np

from asktell_solvers.arrays import Bools, Floats
from asktell_solvers.surrogate.gp import GaussianProcess

_APART = 8.0
"""A gap is wide if its top is so many times as far above the lowest value as its bottom."""
_BLIND = 6
"""So many results come before a search knows where to look."""
_LOG = 1e-3
# Box-Cox transforms of value + offset. Each offset is a multiple of one quantile of the values.
_POWERS, _QUANTILES, _MULTIPLES = np.array(
    [
        (1, 1, 1),
        (2, 0.5, 1),
        (0.5, 0.5, 1),
        (0.5, 0.1, 1),
        (_LOG, 0.5, 4),
        (_LOG, 0.5, 1),
        (_LOG, 0.1, 1),
        (-0.5, 0.1, 1),
    ]
).T


def normalized(values: Floats) -> Floats:
    """Finite values of any size, mapped onto [0, 1]."""
    shifted = values / 2 - values.min() / 2
    scaled: Floats = shifted / (shifted.max() or 1.0)
    return scaled


def penalties(values: Floats) -> Bools:
    """Which values lie beyond a gap that dwarfs all below it, as when 1e30 stands for "invalid"."""
    levels = np.unique(values[np.isfinite(values)])
    rises = levels / 2 - levels[0] / 2
    # The floor keeps a tight cluster from making all ordinary values look huge.
    gaps = np.flatnonzero(1e-8 * rises[1:] > np.maximum(rises[:-1], max(abs(levels[0]), 1e-3)))
    gaps = gaps[gaps >= max(len(levels) // 4, 2)]
    return values > (levels[gaps[0]] if len(gaps) else np.inf)


def counts_as_failed(losses: Floats) -> Bools:
    """Which rows have no value or, unless that leaves none, one of the `penalties`. There is a
    column per objective if there are several, and NaN in a later one was not measured."""
    columns = np.atleast_2d(losses.T)
    failed: Bools = np.isnan(columns[0])
    penalized = failed.copy()
    for column in columns:
        if np.isfinite(column).any():
            penalized |= penalties(column)
    return failed if penalized.all() else penalized


def blown_up(losses: Floats, violations: Floats) -> Bools:
    """Which rows stand far above the others, and above a feasible one, in every objective: mild
    penalties, and runs that diverged. To a smooth model the cliff up to them would dwarf all
    differences that matter. The rows are in the order of their arrival."""
    columns = np.atleast_2d(losses.T)
    best = np.fmin.reduce(columns[:, violations == 0], axis=1, initial=np.inf)
    limits = np.maximum([_below_wide_gap(column) for column in columns], best)
    return np.asarray((columns > limits[:, None]).all(axis=0))


def _below_wide_gap(values: Floats) -> float:
    """The last value below the first such gap, or infinity."""
    levels, arrivals = np.unique(values[np.isfinite(values)], return_index=True)
    rises = levels / 2 - levels[:1] / 2
    gaps = np.flatnonzero(rises[1:] / _APART > rises[:-1])
    # A search's own cluster at the optimum must not make all else look blown up.
    best_blind = arrivals.argsort()[:_BLIND].min(initial=len(levels))
    gaps = gaps[gaps >= max(len(levels) // 3, best_blind, 2)]
    return float(levels[gaps[0]]) if len(gaps) else np.inf


def condition_on_likeliest_warp(gp: GaussianProcess, values: Floats) -> None:
    """Of some transforms of `normalized` values, take that under which they are the most
    probable (Snelson, Rasmussen and Ghahramani 2004). All share one factorization."""
    levels = np.unique(values)
    if len(levels) < 4:
        gp.condition(values[:, None])
        return
    ranks = np.maximum(_QUANTILES * len(levels), 1).astype(int).clip(max=len(levels) - 1)
    offsets = np.maximum(_MULTIPLES * levels[ranks], 1e-100)
    logs = np.log1p(values[:, None] / offsets)
    warped = np.expm1(_POWERS * logs) / _POWERS
    ranges = warped.max(axis=0)
    gp.condition(warped / ranges)
    log_jacobians = (_POWERS - 1) * logs.sum(axis=0) - len(values) * np.log(offsets * ranges)
    gp.condition(gp.values[:, [(gp.log_likelihoods() + log_jacobians).argmax()]])
