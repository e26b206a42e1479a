"""A model of where evaluations fail.

It learns how far each point is from the nearest one with the other outcome, counted positive for a
failure. Unlike a plain yes or no, that has no cliff and goes on rising into a failing region, so a
few failures tell of the places behind them.
"""

from dataclasses import replace

import numpy as np

from asktell_solvers.arrays import Bools, Floats
from asktell_solvers.space.domain import Domain
from asktell_solvers.surrogate.global_model import SEARCHING, GlobalModel
from asktell_solvers.surrogate.gp import GaussianProcess
from asktell_solvers.surrogate.kernels import squared_distances, squared_norms
from asktell_solvers.surrogate.output_warp import Warp, likeliest_warp

_BELIEFS = replace(SEARCHING, trend=-1.0)
_LATEST = 8
_STRAIGHT = 0.1
"""The depth of a warp that does not bend."""


class FailureModel(GlobalModel):
    """Its values are above 0 where evaluations are expected to fail."""

    def __init__(self, domain: Domain) -> None:
        super().__init__(domain, noisy=True, beliefs=_BELIEFS)
        self.is_in_vain = False
        """Whether most of the latest results are failures. Once a search has little left to gain,
        the faintest chance in a failing region outweighs it, so it should then stop being bold."""

    def learn(self, points: Floats, failed: Bools) -> None:
        """Take all results so far in the order of their arrival, with at least one failure."""
        self.is_in_vain = len(failed) >= 2 * _LATEST and bool(failed[-_LATEST:].mean() > 0.5)
        self.fit(points, np.ones(len(points)) if failed.all() else self._depths(points, failed))

    def _depths(self, points: Floats, failed: Bools) -> Floats:
        features = self.features(points)
        if self.moved_at:  # parameters that have not mattered count less, but can come back
            features = features * np.sqrt(self.gp.kernel.scales / self.gp.kernel.scales.max())
        bad, good = features[failed], features[~failed]
        apart = np.sqrt(squared_distances(bad @ good.T, squared_norms(bad), squared_norms(good)))
        depths = np.empty(len(points))
        depths[failed], depths[~failed] = apart.min(axis=1), -apart.min(axis=0)
        return depths

    def _likeliest(self, gp: GaussianProcess, values: Floats) -> tuple[GaussianProcess, Warp]:
        return gp, likeliest_warp(gp, values, _STRAIGHT)
