"""CMA-ES. Equation numbers are those of Hansen's tutorial (arXiv:1604.00772).

A sample is x = m + σ y with y = A z. Unlike the tutorial, the default takes the Cholesky factor
for A, and accumulates z itself in the step-size path (Krause, Arbonès and Igel 2016).
"""

import math
from dataclasses import dataclass

import numpy as np

from asktell_solvers.arrays import Floats
from asktell_solvers.gaussian.cma_rates import Rates, rates
from asktell_solvers.gaussian.covariance import Diagonal, Full, Symmetric
from asktell_solvers.gaussian.model import (
    DEFAULT_STEP,
    Family,
    Generation,
    Model,
    StartRegion,
    initial_covariance,
)
from asktell_solvers.space.domain import Domain

_CLASSIC_STEP = 0.5
_WIDEST_STEP = 2.0
_RESCALING = 0.12


@dataclass
class CmaFamily(Family):
    """The settings of CMA-ES, from which each run makes its model."""

    diagonal: bool = False
    selection: float = 0.5
    classic: bool = False
    """Hansen's algorithm of 2006, which has no active update."""
    elitist: bool = False
    bold: bool = False
    """Learn the covariance faster, at a small risk that it becomes singular and ends the run."""
    damping: float = 1.0
    """How much slower than usual the step size changes."""
    stride: float = 1.0
    """c_m: how far the mean moves, as a multiple of the selected samples' average step."""
    rescaling: bool = False
    """Learn the coordinates' scales as fast as a diagonal covariance would."""

    def create(
        self, domain: Domain, population: int, region: StartRegion, rng: np.random.Generator
    ) -> Model:
        return CmaModel(self, domain, population, region, rng)


class CmaModel(Model):
    """A Gaussian whose covariance and step size are adapted as in CMA-ES."""

    def __init__(
        self,
        family: CmaFamily,
        domain: Domain,
        population: int,
        region: StartRegion,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(domain, population, region, rng)
        n = domain.dimension
        self.family = family
        self.elitist = family.elitist
        self.scale = region.step or (_CLASSIC_STEP if family.classic else DEFAULT_STEP)
        if region.centre is not None:
            self.mean = region.centre
        elif region.members is not None:
            self.mean = region.members.mean(axis=0)
        else:
            self.mean = domain.sample(rng, 1)[0]
            if not family.classic:
                self.mean = 0.1 + 0.8 * self.mean
        kind = Diagonal if family.diagonal else Symmetric if family.classic else Full
        scatter = None if region.scatter is None else region.scatter / self.scale
        self.covariance = initial_covariance(kind, n, 1.0, scatter)
        self.sigma_path = np.zeros(n)
        self.path = np.zeros(n)
        self.expected_length = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n))
        self.stale = 0
        self.keep_margin()

    def sample(self, count: int) -> tuple[Floats, Floats]:
        normals = self.rng.standard_normal((count, len(self.mean)))
        samples = self.covariance.color(normals)
        samples *= self.scale
        samples += self.mean
        return samples, normals

    def update(self, generation: Generation) -> None:
        family = self.family
        count, n = generation.samples.shape
        r = rates(n, count, family.selection, family.diagonal, family.classic, family.bold)
        if generation.points is not None:
            self._centre_levels(generation, generation.points[: r.mu])
        y, z = self._steps(generation, 1.0)
        y_mean = move = r.positive.dot(y[: r.mu])
        z_move = z
        if generation.drift is not None:
            # A late sample shapes C by the step that made it. For the mean and σ, taking it where
            # it lies would undo the progress made since, and repeating its step would overshoot.
            y_move, z_move = self._steps(generation, 0.5)
            move = r.positive.dot(y_move[: r.mu])
        self.age += 1
        self.mean = self.mean + family.stride * self.scale * move  # (42)
        steady = self._adapt_scale(r, r.positive.dot(z_move[: r.mu]))
        self.path *= 1 - r.c_c  # (45)
        if steady:
            self.path += math.sqrt(r.c_c * (2 - r.c_c) * r.mu_eff) * y_mean
        self._adapt_covariance(r, generation, y, z, steady)
        if family.rescaling:
            self._rescale(r, z)
        self.keep_margin()

    def widen(self, factor: float) -> None:
        self.scale *= factor

    def _centre_levels(self, generation: Generation, points: Floats) -> None:
        """Lengthen a selected step that barely reached another level to that level's centre, so
        that the mean can follow it (after Marty et al. 2024, "LB+IC-CMA-ES")."""
        domain, samples = self.domain, generation.samples[: len(points)]
        short = (domain.levels > 0) & ~domain.categorical & (points != domain.snap(self.mean[None]))
        short &= np.abs(samples - self.mean) < np.abs(points - self.mean)
        if short.any():
            samples[short] = points[short]
            generation.normals = None

    def _steps(self, generation: Generation, carried: float) -> tuple[Floats, Floats]:
        """y and z for each sample, once it is `carried` so far along with the mean."""
        if generation.normals is not None:
            return self.covariance.color(generation.normals), generation.normals
        y = generation.samples - self.mean
        if generation.drift is not None:
            y += carried * generation.drift
        y /= self.scale
        z = self.covariance.whiten(y)
        if self.family.classic:
            return y, z
        # Hansen 2011, "Injecting external solutions into CMA-ES": no step may be improbably long.
        n = len(self.mean)
        longest = math.sqrt(n) + 2 * n / (n + 2)
        shrink = longest / np.maximum(np.sqrt(np.vecdot(z, z)), longest)[:, None]
        return y * shrink, z * shrink

    def _adapt_scale(self, r: Rates, z_mean: Floats) -> bool:
        """(43) and (44). Returns h_σ: whether the step size is not far too small."""
        n = len(z_mean)
        self.sigma_path *= 1 - r.c_sigma
        self.sigma_path += math.sqrt(r.c_sigma * (2 - r.c_sigma) * r.mu_eff) * z_mean
        length = math.sqrt(self.sigma_path.dot(self.sigma_path)) / self.expected_length
        self.scale *= math.exp(min(1.0, r.c_sigma / r.d_sigma * (length - 1) / self.family.damping))
        limit = 1.5 + 1 / (n - 0.5) if self.family.classic else 1.4 + 2 / (n + 1)
        return length < limit * math.sqrt(1 - (1 - r.c_sigma) ** (2 * self.age))

    def _adapt_covariance(
        self, r: Rates, generation: Generation, y: Floats, z: Floats, steady: bool
    ) -> None:
        """(46) and (47)."""
        n, weights = y.shape[1], r.blend.copy()
        keep = 1 - r.c_1 - r.c_mu * r.weight_sum
        worst = z[r.mu :]
        if generation.normals is None:
            # A repaired step can be very short, and must not be blown up.
            weights[r.mu : -1] *= n / np.maximum(np.vecdot(worst, worst), n)
        else:
            weights[r.mu : -1] *= n / np.vecdot(worst, worst)
        if not steady:
            keep += r.c_1 * r.c_c * (2 - r.c_c)
        self.covariance.blend(keep, np.concatenate((y, self.path[None])), weights)
        self.stale += 1
        if self.stale >= r.lag:
            self._factorize()

    def _rescale(self, r: Rates, z: Floats) -> None:
        """After Akimoto and Hansen 2020, "Diagonal acceleration for covariance matrix adaptation
        evolution strategies". It has to slow down as the coordinates become correlated."""
        covariance, n = self.covariance, z.shape[1]
        if not isinstance(covariance, Full) or self.stop_reason:
            return
        independence = float((covariance.factor.diagonal() / covariance.deviations).min())
        rate = min(0.3, _RESCALING * n * r.c_mu) * independence**2
        change = np.dot(r.weights, np.minimum(np.square(z), 9.0))
        covariance.stretch(np.exp(rate / 2 * (change - change.mean())))

    def _factorize(self) -> None:
        self.stale = 0
        if not self.covariance.factorize():
            self.stop_reason = "converged: the covariance matrix has become singular"
            return
        step = self.step_size()
        if step > _WIDEST_STEP:
            self.scale *= _WIDEST_STEP / step
        if not 1e-60 < self.scale < 1e60:
            self.stop_reason = "converged: the step size has degenerated"
