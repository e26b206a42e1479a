"""Tells from a history whether its values scatter. It needs no model, and takes milliseconds.

The values of an exact function differ less the closer two points are. Noise does not fade like
that. Neither do ripples finer than the closest points are apart, so those count as noise.
A pair's gap is the root mean square of its differences in the unit cube.
"""

import math

import numpy as np

from asktell_solvers.arrays import Floats, Ints
from asktell_solvers.penalties import blown_up
from asktell_solvers.space.domain import Domain

CLOSE = 0.06
"""The gap up to which pairs can tell noise from ripples."""
TWINS = 1e-5
"""The gap up to which two points count as one."""

_SAMPLE = 300
_WORK = 2_000_000
"""The most coordinates to compare, which makes the sample smaller in many dimensions."""
_BLOCK = 64
"""So many rows of gaps stay in the processor's cache."""
_FEWEST_PAIRS = 6
_FAINT = 0.012
"""Differences below this share of the values' span are too small to act on."""
_STEEP = 4.0
"""A slope that would cross the span so many times over the cube is unlikely to be real."""
_FADING = 0.5
"""The rank correlation of gaps and differences that shows values to be continuous."""


def noise_is_evident(domain: Domain, points: Floats, values: Floats) -> bool:
    """`points` are in the unit cube. Lower values are better, and NaN is a failure."""
    measured, far = ~np.isnan(values), blown_up(values)
    # Values that blew up hide the scatter of the others, unless they are the scatter themselves.
    subsets = (measured, measured & ~far) if far.any() else (measured,)
    return any(_shows_noise(domain, points, values, np.flatnonzero(rows)) for rows in subsets)


def _shows_noise(domain: Domain, points: Floats, values: Floats, rows: Ints) -> bool:
    if len(rows) < 2:
        return False
    count = min(len(rows), _SAMPLE, math.isqrt(_WORK // max(domain.dimension, 1)))
    rows = rows[np.linspace(0, len(rows) - 1, count).astype(int)]
    points, values = points[rows], values[rows] / 4  # so that no difference overflows
    # Values that span decades are steep at one end, which their ranks are not.
    return _scatter(domain, points, values) and _scatter(domain, points, _centred_ranks(values))


def _scatter(domain: Domain, points: Floats, values: Floats) -> bool:
    gaps, differences = close_pairs(domain, points, values)
    span = float(np.ptp(np.quantile(values, [0.1, 0.9])))
    if differences[gaps == 0].any():
        return True
    # Medians ignore the few pairs that lie on two sides of a cliff.
    twins = differences[(gaps > 0) & (gaps < TWINS)]
    if len(twins) and (difference := float(np.median(twins))):
        return difference > span * _FAINT / 10

    gaps, differences = gaps[gaps > 0], differences[gaps > 0]
    if len(gaps) < 3 * _FEWEST_PAIRS:
        return False
    gap, difference, half = of_closest(gaps), of_closest(differences), slice(len(gaps) // 2)
    if len(np.unique(values)) <= 3:  # as of an outcome that passes or fails: most pairs are tied
        difference, span = float(differences[half].mean()), 4 * float(np.ptp(values))
    if gap > CLOSE or difference <= span * max(_FAINT, _STEEP * gap):
        return False
    return _rank_correlation(gaps[half], differences[half]) < _FADING


def close_pairs(domain: Domain, points: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Pairs each result with the nearest later one. Returns their gaps, rising, and the
    differences of their values."""
    squares = np.empty((len(points), len(points)))
    for first in range(0, len(points), _BLOCK):
        squares[first : first + _BLOCK, first:] = squared_gaps(domain, points[first:], _BLOCK)
    squares[np.tri(len(points), dtype=bool)] = np.inf
    gaps, partners = np.sqrt(squares.min(axis=1)[:-1]), squares.argmin(axis=1)[:-1]
    order = gaps.argsort(kind="stable")
    return gaps[order], np.abs(values[order] - values[partners[order]])


def of_closest(per_pair: Floats) -> float:
    """The median over the closest sixth of the pairs."""
    return float(np.median(per_pair[: max(len(per_pair) // 6, _FEWEST_PAIRS)]))


def squared_gaps(domain: Domain, points: Floats, rows: int | None = None) -> Floats:
    """From the first `rows`, or all, to all. Any two levels of an unordered choice are a whole
    range apart."""
    squares = np.zeros((len(points[:rows]), len(points)))
    differences = np.empty_like(squares)  # reused, as fresh memory costs more than the arithmetic
    for column, unordered in zip(points.T.copy(), domain.categorical, strict=True):
        np.subtract(column[:rows, None], column, out=differences)
        squares += (differences != 0) if unordered else np.square(differences, out=differences)
    return squares / max(domain.dimension, 1)


def _rank_correlation(left: Floats, right: Floats) -> float:
    """Spearman's, or 0 if either is constant."""
    a, b = _centred_ranks(left), _centred_ranks(right)
    return float(a @ b / (np.sqrt((a @ a) * (b @ b)) or 1.0))


def _centred_ranks(values: Floats) -> Floats:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[places] - len(values) / 2)
