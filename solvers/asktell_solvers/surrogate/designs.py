"""Initial designs: `count` points spread over the unit cube."""

import math
from collections.abc import Callable
from itertools import count as integers
from itertools import islice

import numpy as np

from asktell_solvers.arrays import Floats
from asktell_solvers.space.domain import Domain

_LHS_CANDIDATES = 100


def uniform(rng: np.random.Generator, count: int, dimension: int) -> Floats:
    return rng.random((count, dimension))


def improved_lhs(rng: np.random.Generator, count: int, dimension: int) -> Floats:
    """Beachkofski and Grandhi (2002): each point is that of some random candidates, among the
    strata still free, whose distance to its nearest neighbour is closest to the ideal one."""
    ideal = count ** (1 - 1 / dimension)
    cells = np.tile(np.arange(count, dtype=float)[:, None], dimension)
    axes = np.arange(dimension)
    for placed in range(count):
        rows = rng.integers(placed, count, (min(5 * (count - placed), _LHS_CANDIDATES), dimension))
        chosen = rows[0]
        if placed:
            candidates, others = cells[rows, axes], cells[:placed]
            nearest = ((others**2).sum(axis=1) - 2 * candidates @ others.T).min(axis=1)
            distances = np.sqrt(nearest + (candidates**2).sum(axis=1))
            chosen = rows[np.abs(distances - ideal).argmin()]
        cells[placed], cells[chosen, axes] = cells[chosen, axes], cells[placed].copy()
    return (cells + rng.random(cells.shape)) / count


def sobol(rng: np.random.Generator, count: int, dimension: int) -> Floats:
    from scipy.stats import qmc  # slow to import

    points: Floats = qmc.Sobol(dimension, rng=rng).random_base2(math.ceil(math.log2(count)))
    return points[:count].copy()


def halton(rng: np.random.Generator | None, count: int, dimension: int) -> Floats:
    """Points 1 to `count`. With a generator, each digit is permuted at random (Owen 2017)."""
    primes = (n for n in integers(2) if all(n % p for p in range(2, math.isqrt(n) + 1)))
    points = np.zeros((count, dimension))
    for axis, base in enumerate(islice(primes, dimension)):
        rest, weight = np.arange(1, count + 1), 1.0
        while rest[-1]:
            rest, digits = np.divmod(rest, base)
            weight /= base
            points[:, axis] += weight * (rng.permutation(base)[digits] if rng else digits)
        if rng:
            points[:, axis] += weight * rng.random(count)
    return points


DESIGNS: dict[str, Callable[[np.random.Generator, int, int], Floats]] = {
    "uniform": uniform,
    "lhs": improved_lhs,
    "sobol": sobol,
    "halton": halton,
}


def design_seconds(name: str, count: int, dimension: int) -> float:
    """A rough guess."""
    more = {
        "lhs": 5e-5 * count + 1e-9 * count**2 * (100 + 5 * dimension),
        "sobol": 0.2,  # to import it
        "halton": 5e-8 * dimension**2,  # each digit's permutation is as long as its prime
    }
    return 5e-8 * count * dimension + more.get(name, 0.0)


def near_start(domain: Domain, start: Floats | None, points: Floats, side: float) -> Floats:
    """Valid points: those of the cube, moved into a box around the user's guess if there is one."""
    if start is not None:
        corner = np.clip(start - side / 2, 0, 1 - side)
        points = np.where(domain.categorical, points, corner + side * points)
    return domain.snap(points)
