"""An acquisition that holds points away from the bounds.

A model is least sure at the bounds, so expected improvement goes there first. But half of what a
point on a face teaches is about places outside the domain, and in a corner nearly all of it.
"""

import numpy as np

from asktell_solvers.arrays import Floats
from asktell_solvers.space.domain import Domain
from asktell_solvers.surrogate.acquisition import Acquisition
from asktell_solvers.surrogate.criteria import Improvement
from asktell_solvers.surrogate.features import Features
from asktell_solvers.surrogate.gp import GaussianProcess

_COST = 4.5
"""What a bound takes off the log score, before it is shared out among the parameters."""
_LONG = 0.6
"""A length scale from which a point tells about all of its parameter's range, and costs less."""


class Inward(Acquisition):
    """While it `holds`, each ordered coordinate costs the fourth power of its distance from the
    middle."""

    def __init__(
        self,
        domain: Domain,
        features: Features,
        objective: GaussianProcess,
        improvement: Improvement | None,
        constraints: GaussianProcess | None,
        failures: GaussianProcess | None,
    ) -> None:
        super().__init__(features, objective, improvement, constraints, failures)
        self.holds = True
        levels = domain.levels[features.ordered]
        reach = np.where(levels > 1, 0.5 - 0.5 / np.maximum(levels, 1), 0.5)
        shortness = 1 - 1 / (1 + (_LONG * objective.kernel.scales[: len(levels)]) ** 3)
        self.costs = _COST * shortness / max(len(levels), 1) ** 0.8 / reach**4

    def __call__(self, points: Floats) -> Floats:
        scores = super().__call__(points)
        if self.holds:
            scores -= np.square(np.square(points[:, self.features.ordered] - 0.5)) @ self.costs
        return scores

    def derivatives(self, point: Floats) -> tuple[Floats, Floats]:
        gradient, hessian = super().derivatives(point)
        if self.holds:
            offsets, first = point[self.features.ordered] - 0.5, np.arange(len(self.costs))
            gradient[first] -= 4 * self.costs * offsets**3
            hessian[first, first] -= 12 * self.costs * offsets**2
        return gradient, hessian
