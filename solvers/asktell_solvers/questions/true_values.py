"""Estimates the true values of the leading results in a noisy history, with global models.

One model holds only some hundreds of results. So in a longer history, those that are clearly worse
than the best are dropped, and a new model is fitted to the region that is left.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import expit

from asktell_solvers.arrays import Bools, Floats, Ints
from asktell_solvers.noise import CLOSE, TWINS, close_pairs, of_closest, squared_gaps
from asktell_solvers.space.domain import Domain
from asktell_solvers.surrogate.global_model import PASS_OR_FAIL, SMOOTHING, GlobalModel

_MODELLED = 300
"""How many results one model is fitted to."""
_CANDIDATES = 3000
"""How many results one model is asked about."""
_LOWEST = 100
_RIPPLE_LENGTHS = (0.03, 0.06, 0.12)
"""As shares of each parameter's range."""
_TWINS_DIFFER = 0.1
"""Of the model's noise. No ripple makes two values at one point differ by so much."""


class Estimates(NamedTuple):
    """What the models say of the results in `rows`."""

    rows: Ints
    means: Floats
    errors: Floats
    leaders: Ints
    """The places in `rows` of the best quarter by their means, none chosen for a lucky value."""
    noise: float
    """The standard deviation of results around the means, near the best point."""
    doubt: float
    """The chance that this scatter is no noise, but ripples that the models cannot follow."""


def estimate(domain: Domain, points: Floats, values: Floats) -> Estimates:
    """The mean of the last two models. Their disagreement adds to the errors."""
    rng = np.random.default_rng(0)
    drawn = rng.permutation(len(values)) < _CANDIDATES
    # The lowest results are always candidates, but to fit to them as well would bias the models.
    rows = np.union1d(np.flatnonzero(drawn), values.argsort(kind="stable")[:_LOWEST])
    seen = points[rows]  # as the model sees them
    model, sample = _fitted(domain, seen, values[rows], drawn[rows], rng)
    doubt = _chance_of_ripples(domain, model, seen[sample], values[rows[sample]])
    wide = close = np.array(model.estimate(seen))
    while len(rows) > _MODELLED:
        kept = _contenders(model, seen)
        if kept.mean() > 0.8 or len(np.unique(values[rows[kept & drawn[rows]]])) < 2:
            break
        rows, wide = rows[kept], close[:, kept]
        seen = _zoomed(domain, points[rows])
        model, _ = _fitted(domain, seen, values[rows], drawn[rows], rng)
        close = np.array(model.estimate(seen))
    errors = np.sqrt((wide[1] ** 2 + close[1] ** 2) / 2 + (wide[0] - close[0]) ** 2 / 4)
    around_best = model.predict(seen)[0].min() + np.array([-1, 1]) * model.noise()
    noise = float(np.ptp(model.warp.invert(around_best))) / 2
    means = (wide[0] + close[0]) / 2
    ranking = means.argsort(kind="stable")
    leaders = ranking[drawn[rows[ranking]]][: max(len(rows) // 4, 10)]
    return Estimates(rows, means, errors, leaders, noise, doubt)


def _fitted(
    domain: Domain, points: Floats, values: Floats, usable: Bools, rng: np.random.Generator
) -> tuple[GlobalModel, Ints]:
    sample = np.sort(rng.permutation(np.flatnonzero(usable))[:_MODELLED])
    beliefs = PASS_OR_FAIL if len(np.unique(values)) == 2 else SMOOTHING
    model = GlobalModel(domain, noisy=True, robust=True, beliefs=beliefs)
    model.fit(points[sample], values[sample])
    return model, sample


def _contenders(model: GlobalModel, points: Floats) -> Bools:
    """The points within a few times the noise of the best."""
    means = model.predict(points)[0]
    limit = max(means.min() + 4 * model.noise(), np.quantile(means, 1 / 8))
    if len(means) > 2 * _MODELLED:  # so that the next model sees a larger share of them
        limit = min(limit, np.quantile(means, 0.4))
    return np.asarray(means <= limit)


def _zoomed(domain: Domain, points: Floats) -> Floats:
    """Stretched to fill the cube, except for unordered choices."""
    low, widths = points.min(axis=0), np.ptp(points, axis=0)
    return np.where(domain.categorical, points, (points - low) / np.maximum(widths, 1e-12))


def _chance_of_ripples(domain: Domain, model: GlobalModel, points: Floats, values: Floats) -> float:
    """Compares the likelihoods of noise and ripples, which differ only if some points are close."""
    gp, white = model.gp, np.eye(len(points))
    gaps, differences = close_pairs(domain, points, gp.values[:, 0])
    twins = differences[gaps < TWINS]
    if len(twins) and np.median(twins) > _TWINS_DIFFER * gp.noise():
        return 0.0
    smooth = gp.kernel.between(gp.embedded, gp.embedded) * (1 + 1e-10 * white)
    smooth += 0.0 if gp.slack is None else np.diag(gp.slack)
    squares = squared_gaps(domain, points)
    ripples = [gp.kernel.shape.value(squares / each**2) + 0.05 * white for each in _RIPPLE_LENGTHS]
    as_noise, *as_ripples = (
        _log_likelihood(smooth + gp.kernel.nugget * each, gp.values[:, 0])
        for each in (white, *ripples, *(4 * each for each in ripples))
    )
    return float(expit(_prior_odds(of_closest(gaps), values) + max(as_ripples) - as_noise))


def _prior_odds(gap: float, values: Floats) -> float:
    """The log odds of ripples. They are high if the points are far apart, or if the values are
    crowded at their low end, where noise would have spread them out."""
    odds = float(np.clip(100 * (gap - CLOSE), -2, 3))
    if len(np.unique(values)) > 3:
        lowest, next_lowest = np.log(np.diff(np.quantile(values, [0, 0.3, 0.6])) + 1e-300)
        odds += np.clip(12 * (next_lowest - lowest - 0.18), 0, 20)
    return odds


def _log_likelihood(covariance: Floats, values: Floats) -> float:
    """At the best mean and variance, less a constant."""
    factor = np.linalg.cholesky(covariance)
    whitened, ones = solve_triangular(factor, np.c_[values, np.ones(len(values))], lower=True).T
    residuals = whitened - ones * (ones @ whitened) / (ones @ ones)
    misfit = 0.5 * len(values) * np.log(residuals @ residuals + 1e-300)
    return -float(misfit + np.log(factor.diagonal()).sum())
