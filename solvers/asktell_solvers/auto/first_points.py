"""The points that are evaluated before there is a model."""

from itertools import permutations

import numpy as np

from asktell_solvers.arrays import Floats
from asktell_solvers.space.domain import Domain

FIRST_POINTS = 6
AROUND_START = 0.4
"""The side of the box that they fill if the user has made a guess."""


def spread(domain: Domain, rng: np.random.Generator, count: int, earlier: Floats) -> Floats:
    """A Latin hypercube, whose choices are those that the `earlier` points have had least."""
    strata = rng.random((count, domain.dimension)).argsort(axis=0)
    points: Floats = (strata + rng.random(strata.shape)) / count
    for axis in np.flatnonzero(domain.categorical):
        levels = int(domain.levels[axis])
        uses = np.bincount((earlier[:, axis] * levels).astype(int), minlength=levels)
        rounds = count if count * levels < 10**6 else count // levels + 1  # to bound the memory
        turns = uses + rng.random((rounds, levels)) + np.arange(rounds)[:, None]
        points[:, axis] = (turns.argsort(axis=None)[:count] % levels + 0.5) / levels
    return points


def paired(rng: np.random.Generator, dimension: int) -> Floats:
    """Two Latin hypercubes on the same levels (McKay 1995). They cover the cube as
    other points would. If the parameters' effects add up, their values also have equal sums."""
    count = FIRST_POINTS // 2
    levels = (np.arange(count)[:, None] + rng.uniform(0.15, 0.85, (count, dimension))) / count
    # The second reorders each coordinate of the first. Two that are reordered alike hide their
    # interaction, so all orders are used equally often.
    orders = rng.permutation(np.array(list(permutations(range(count)))))
    turns = orders[rng.permutation(dimension) % len(orders)].T
    first = np.take_along_axis(levels, rng.random(levels.shape).argsort(axis=0), axis=0)
    points = np.concatenate([first, np.take_along_axis(first, turns, axis=0)])
    return points if len(np.unique(points, axis=0)) == FIRST_POINTS else paired(rng, dimension)
