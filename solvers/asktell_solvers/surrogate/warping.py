"""Monotone transforms of the values."""

import numpy as np

from asktell_solvers.arrays import Floats
from asktell_solvers.surrogate.gp import GaussianProcess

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
