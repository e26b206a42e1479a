"""Which results and which coordinates a model is given, when there are too many for one."""

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.special import ndtri

from asktell_solvers.arrays import Floats, Ints
from asktell_solvers.gaussian.clustering import farthest_first

_MOST_COORDINATES = 200


def spread_out(features: Floats, first: int, count: int) -> tuple[Ints, Floats]:
    """The rows of `farthest_first`, and how far each is from those before it. A search crowds most
    of its points together, and this sees past them."""
    rows = np.array(farthest_first(features, first, min(count, len(features))))
    distances = squareform(pdist(features[rows]))
    return rows, distances.min(axis=1, where=np.tri(len(rows), k=-1, dtype=bool), initial=np.inf)


def telling_coordinates(points: Floats, values: Floats) -> Ints:
    """All or, of very many, those in which the values' ranks have a slope or a bend that is beyond
    chance (Fan and Lv 2008, "Sure independence screening"). At least one."""
    count, dimension = points.shape
    if dimension <= _MOST_COORDINATES:
        return np.arange(dimension)
    offsets, ranks = points - points.mean(axis=0), values.argsort().argsort()
    target = _standardized(ranks.astype(float))
    slopes, bends = (np.abs(target @ _standardized(term)) for term in (offsets, offsets**2))
    scores = np.maximum(slopes, bends) / np.sqrt(count)
    clear = np.count_nonzero(scores > -ndtri(0.01 / (4 * dimension)))
    return np.sort((-scores).argsort()[: np.clip(clear, 1, _MOST_COORDINATES)])


def _standardized(columns: Floats) -> Floats:
    return np.asarray((columns - columns.mean(axis=0)) / (columns.std(axis=0) + 1e-300))
