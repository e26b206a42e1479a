"""Picks the best of noisy results, which is seldom the lowest.

The choice follows the models' estimates of the true values, and for a point that was repeated,
also its own results. A wrong model must not do much harm, so only points whose own results are low
can win, and the lowest result stands where the scatter is likelier to be ripples than noise.
"""

import math
from dataclasses import dataclass

import numpy as np

from asktell_solvers.arrays import Bools, Floats, Ints
from asktell_solvers.distinct import hashes
from asktell_solvers.noise import CLOSE
from asktell_solvers.penalties import blown_up, counts_as_failed
from asktell_solvers.questions.true_values import Estimates, estimate
from asktell_solvers.space.domain import Domain

_FEWEST = 4
"""Results that a model needs."""
_ENOUGH_REPEATS = 10
"""So many measure the noise by themselves."""
_MISFIT = 0.07
"""The least share of the variance around the models that is taken to be real."""
_OUTLYING = 4.0
"""Standard deviations."""

_Choice = tuple[int, float, float]
"""A row, its estimate and the standard error."""


@dataclass(frozen=True)
class Recommendation:
    """The result whose point is expected to be the best."""

    row: int
    value: float
    """The estimate of the point's true value."""
    standard_error: float


def recommend(
    domain: Domain, points: Floats, values: Floats, constraints: Floats
) -> Recommendation | None:
    """The feasible row with the lowest expected value. None if there is no feasible row, or if
    all values are the same, which says nothing of the size of the noise.

    `points` are in the unit cube, and a value of NaN is a failure.
    """
    rows = np.flatnonzero(~np.isnan(values))
    labels = np.unique(hashes(points[rows]), return_inverse=True)[1]
    feasible = _feasible(labels, constraints[rows])
    values = values / 4  # so that no difference overflows
    if not feasible.any() or not np.ptp(values[rows]):
        return None
    if feasible.sum() < _FEWEST or not np.ptp(values[rows[feasible]]):
        # With nothing to fit a model to, all differences may be noise.
        row = int(rows[feasible][values[rows[feasible]].argmin()])
        return Recommendation(row, 4 * float(values[row]), 3 * float(np.ptp(values[rows])))

    kept = np.flatnonzero(feasible)[_ordinary(values[rows[feasible]], labels[feasible])]
    rows, labels = rows[kept], labels[kept]
    low, span = float(values[rows].min()), float(np.ptp(values[rows]))
    points, values = points[rows], (values[rows] - low) / span
    if not np.ptp(labels):  # all are results of one point
        error = float(values.std(ddof=1)) / math.sqrt(len(values))
        return Recommendation(
            int(rows[0]), 4 * (low + span * float(values.mean())), 4 * span * error
        )
    found = estimate(domain, points, values)
    row, value, error = _lone_find(found, points, values) or _choose(found, values, labels)
    # Coarse values, such as a pass or a failure, can fit a model exactly by chance.
    coarseness = float(np.diff(np.unique(values)).min()) / math.sqrt(len(values))
    error = max(math.hypot(error, _unproven(values, domain.dimension)), coarseness)
    value = low + span * min(max(value, 0.0), 1.0)
    return Recommendation(int(rows[row]), 4 * value, 4 * (span * error))


def _feasible(labels: Ints, constraints: Floats) -> Bools:
    """Rows that met the constraints, and if possible whose point does so on average."""
    met = np.asarray((constraints <= 0).all(axis=1))
    on_average = met.copy()
    for column in constraints.T:
        on_average &= (np.bincount(labels, column / len(labels)) <= 0)[labels]
    return on_average if on_average.any() else met


def _ordinary(values: Floats, labels: Ints) -> Bools:
    """Rows of points that never blew up, since such results would blur all others. If every point
    did, that is their noise."""
    valid = ~counts_as_failed(values)
    steady = valid & ~np.isin(labels, labels[valid & blown_up(values)])
    return steady if len(np.unique(values[steady])) > 1 else valid


def _lone_find(found: Estimates, points: Floats, values: Floats) -> _Choice | None:
    """The lowest result, if it leads by far more than the noise has ever reached, no neighbour
    contradicts it, and it is not so low as to be a glitch."""
    row = int(values.argmin())
    if len(values) < 20:
        return None
    others = np.delete(values, row)
    lead = float(others.min() - values[row])
    reach = np.abs(values[found.rows] - found.means)[found.rows != row].max()
    gap = np.partition(((points - points[row]) ** 2).mean(axis=1), 1)[1] ** 0.5
    alone = 3 * reach < lead < 10 * np.ptp(others) and gap > CLOSE / 2
    return (row, float(values[row]), lead) if alone else None


def _choose(found: Estimates, values: Floats, labels: Ints) -> _Choice:
    rows, means, errors, leaders, _, doubt = found
    counts = np.bincount(labels)[labels]
    observed = np.bincount(labels, values)[labels] / counts
    eligible = _eligible(observed, counts)[rows]
    counts, observed = counts[rows], observed[rows]

    # The variance around the models is noise, and a real part that they miss.
    total = noise = _scatter(found, values) ** 2
    if (repeats := (1 - 1 / counts[leaders]).sum()) >= _ENOUGH_REPEATS:
        # As if one more had scattered fully, since a run of passes does not rule out a failure.
        squares = ((values[rows] - observed)[leaders] ** 2).sum() + total
        doubt, noise = 0.0, squares / (repeats + 1)
    real = max(_MISFIT * total, total - noise)
    surprises = observed - means
    outlying = surprises**2 > _OUTLYING**2 * total * counts

    if doubt > 0.5:
        glitches = outlying & (-surprises > np.ptp(np.quantile(values, [0.1, 0.9])))
        best = np.lexsort((observed, glitches))[0]
        means, errors = observed, np.sqrt(errors**2 + real + (0.6 * surprises) ** 2)
    else:
        trust = real / (real + noise / counts)
        trust[outlying | ((counts == 1) & (trust < 0.5))] = 0.0  # it would mostly add luck
        means = means + trust * surprises
        errors = np.sqrt((1 - trust) ** 2 * errors**2 + (1 - trust) * real)
        best = np.lexsort((means, outlying & (surprises > 0) | ~eligible))[0]
    return int(rows[best]), float(means[best]), float(errors[best])


def _unproven(values: Floats, dimension: int) -> float:
    """An error for want of data. Results that are few for their dimension cannot show how much of
    the best one's lead is luck, although a model will settle on some level of noise."""
    shortage = min(4 * (dimension + 1) / len(values), 1.0)
    return 0.8 * shortage**2 * float(np.ptp(np.quantile(values, [0.1, 0.5])))


def _scatter(found: Estimates, values: Floats) -> float:
    """The standard deviation of the leaders' results, which may exceed a model's overall one."""
    residuals = np.abs(values[found.rows] - found.means)[found.leaders]
    residuals = np.minimum(residuals, _OUTLYING * np.quantile(residuals, 0.8))
    return float(max(found.noise, np.sqrt(np.pi / 2) * residuals.mean(), 1e-12))


def _eligible(observed: Floats, counts: Ints) -> Bools:
    """Points that were repeated, or that noise could have kept from being the lowest. Noise
    spreads the lowest results apart, so it is small if they lie close together."""
    lowest = np.sort(observed)[: max(5, len(observed) // 20)]
    return np.asarray((counts > 1) | (observed <= lowest[0] + 4 * np.ptp(lowest)))
