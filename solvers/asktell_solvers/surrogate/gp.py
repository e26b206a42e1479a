"""Ordinary Kriging (Jones, Schonlau and Welch 1998) of several outputs under one kernel.

Each output has its own constant mean and variance, both estimated in closed form. With K = L Lᵀ,
the class keeps the `whitener` L⁻¹: predictions are then matrix products, and a new point adds
one row. Shapes: n points, d features, m outputs.
"""

import copy
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack

from asktell_solvers.arrays import Floats
from asktell_solvers.state import Stateful
from asktell_solvers.surrogate import main_effects
from asktell_solvers.surrogate.kernels import Kernel, squared_norms

_JITTER = 1e-13
_TINY_VARIANCE = 1e-60


class Partials(NamedTuple):
    """Derivatives of a score by each output's posterior mean and standard deviation."""

    mean: Floats
    deviation: Floats
    mean_mean: Floats
    mean_deviation: Floats
    deviation_deviation: Floats


def _inverse_factor(covariance: Floats) -> Floats | None:
    factor, failed = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
    if failed:
        return None
    inverse: Floats = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    return inverse


class GaussianProcess(Stateful):
    """A posterior over functions. Call `condition` before anything else, and after `extend`.

    `slack` is a variance that each point has on top of the nugget, which discounts outliers.
    """

    def __init__(self, kernel: Kernel, points: Floats, slack: Floats | None = None) -> None:
        self.kernel, self.slack = kernel, slack
        self.embedded = kernel.embed(points)
        self.jitter = _JITTER
        self._factorize()

    def refitted(self, kernel: Kernel, points: Floats, slack: Floats | None) -> Self:
        """A process for the same points and values, under another kernel or slack."""
        other = copy.copy(self)
        GaussianProcess.__init__(other, kernel, points, slack)
        other.condition(self.values)
        return other

    def _own_covariance(self, embedded: Floats, slack: Floats | None = None) -> Floats:
        covariance = self.kernel.between(embedded, embedded)
        diagonal = covariance.reshape(-1)[:: len(embedded) + 1]
        diagonal += self.kernel.nugget + self.jitter * diagonal
        if slack is not None:
            diagonal[: len(slack)] += slack
        return covariance

    def _factorize(self) -> None:
        while (
            whitener := _inverse_factor(self._own_covariance(self.embedded, self.slack))
        ) is None:
            self.jitter *= 100
        self.whitener = whitener

    def extend(self, points: Floats) -> None:
        """Add points in O(n²) each."""
        new, n = self.kernel.embed(points), len(self.embedded)
        cross = self.kernel.between(new, self.embedded) @ self.whitener.T
        corner = _inverse_factor(self._own_covariance(new) - cross @ cross.T)
        self.embedded = np.concatenate([self.embedded, new])
        # No pivot can truly be below the nugget: rounding has taken over.
        if corner is None or corner.diagonal().max() ** 2 * self.kernel.nugget > 2:
            self._factorize()
            return
        whitener = np.empty((len(self.embedded),) * 2, order="F")
        whitener[:n, :n], whitener[:n, n:] = self.whitener, 0.0
        whitener[n:, :n], whitener[n:, n:] = -corner @ (cross @ self.whitener), corner
        self.whitener = whitener

    def condition(self, values: Floats) -> None:
        """Take the (n, m) values at the points."""
        self.values = values
        self.ones = self.whitener @ np.ones(len(values))
        self.mean_precision = float(self.ones @ self.ones)
        whitened = self.whitener @ values
        self.mean = self.ones @ whitened / self.mean_precision
        self.residuals = whitened - self.ones[:, None] * self.mean
        self.variance = squared_norms(self.residuals.T) / len(values) + _TINY_VARIANCE
        self.weights = self.whitener.T @ self.residuals

    def believing(self, points: Floats, values: Floats) -> Self:
        """A copy that has also seen made-up values, which leave its variance as it is."""
        believer = copy.copy(self)
        believer.extend(points)
        believer.condition(np.concatenate([self.values, values]))
        believer.variance = self.variance
        return believer

    def log_likelihoods(self) -> Floats:
        """Per output, at the best mean and variance."""
        fit = -0.5 * len(self.values) * (np.log(2 * np.pi * self.variance) + 1)
        likelihoods: Floats = fit + np.log(self.whitener.diagonal()).sum()
        return likelihoods

    def noise(self) -> float:
        """The standard deviation that the nugget stands for, in the first output."""
        return float(np.sqrt(self.kernel.nugget * self.variance[0]))

    def fitted(self) -> Floats:
        """The posterior means at its own points, without the cost of `predict`."""
        noise = np.full(len(self.values), self.kernel.nugget)
        if self.slack is not None:
            noise[: len(self.slack)] += self.slack
        means: Floats = self.values - noise[:, None] * self.weights
        return means

    def leave_one_out(self) -> tuple[Floats, Floats]:
        """How far each value lies above its prediction from all the others, and the standard
        deviation of that error (Dubrule 1983). One column per output."""
        of_mean = (self.ones @ self.whitener) ** 2 / self.mean_precision
        precisions = np.maximum(squared_norms(self.whitener.T) - of_mean, 1e-12)[:, None]
        return self.weights / precisions, np.sqrt(self.variance / precisions)

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """Posterior means and standard deviations, free of noise, with one column per output."""
        embedded = self.kernel.embed(points)
        cross = self.kernel.between(embedded, self.embedded)
        share = self._unexplained(self.kernel.variances(embedded), cross @ self.whitener.T)
        return self.mean + cross @ self.weights, np.sqrt(share[:, None] * self.variance)

    def mean_and_slopes(self, point: Floats) -> tuple[Floats, Floats]:
        """The (m,) posterior means and their (m, d) gradients."""
        near = _Expansion(self.kernel, self.kernel.embed(point), self.embedded)
        slopes = self.weights.T @ near.jacobian @ self.kernel.matrix().T
        return self.mean + near.cross @ self.weights, slopes

    def _unexplained(self, prior: Floats | float, whitened: Floats) -> Floats:
        of_mean = (1 - whitened @ self.ones) ** 2 / self.mean_precision
        return np.maximum(prior - squared_norms(whitened) + of_mean, 0.1 * _JITTER * prior)

    def differentiate(
        self, point: Floats, partials: Callable[[Floats, Floats], Partials]
    ) -> tuple[Floats, Floats]:
        """The gradient and Hessian, by the point, of a score that is a sum over outputs
        of functions of the posterior mean and standard deviation."""
        near = _Expansion(self.kernel, self.kernel.embed(point), self.embedded)
        whitened, slopes = self.whitener @ near.cross, self.whitener @ near.jacobian
        share = float(self._unexplained(near.prior, whitened))
        deviations = np.sqrt(share * self.variance)
        by = partials(self.mean + near.cross @ self.weights, deviations)

        shortfall = (1 - whitened @ self.ones) / self.mean_precision
        kriging_weights = (whitened + shortfall * self.ones) @ self.whitener
        # All deviations are multiples of one, so they share the derivative of their logarithm.
        log_slope = (0.5 * near.prior_gradient - kriging_weights @ near.jacobian) / share
        mean_slopes = self.weights.T @ near.jacobian
        by_log = float(by.deviation @ deviations)
        gradient = by.mean @ mean_slopes + by_log * log_slope

        pull, along_ones = by_log / share, self.ones @ slopes
        hessian = near.hessian(self.weights @ by.mean - pull * kriging_weights, 0.5 * pull)
        hessian -= pull * (
            slopes.T @ slopes - along_ones[:, None] * along_ones / self.mean_precision
        )
        mixed = (by.mean_deviation * deviations) @ mean_slopes
        mixed += 0.5 * (by.deviation_deviation @ deviations**2 - by_log) * log_slope
        outer = mixed[:, None] * log_slope
        hessian = hessian + outer + outer.T + (mean_slopes.T * by.mean_mean) @ mean_slopes
        if self.kernel.axes is None:
            scales = self.kernel.scales
            return scales * gradient, scales[:, None] * hessian * scales
        matrix = self.kernel.matrix()
        return matrix @ gradient, matrix @ hessian @ matrix.T


class _Expansion:
    """The covariances of z with the data and with itself, to second order in z."""

    def __init__(self, kernel: Kernel, z: Floats, data: Floats) -> None:
        self.trend, self.z, self.data = kernel.trend, z, data
        self.offsets = z - data
        squared = squared_norms(self.offsets)
        self.slope, self.curvature = kernel.shape.slope(squared), kernel.shape.curvature(squared)
        self.cross = kernel.shape.value(squared)
        self.jacobian = (2 * self.slope)[:, None] * self.offsets
        self.prior = kernel.variances(z)
        self.prior_slope = 0.0
        if self.trend is not None:
            linear, quadratic, bowl = self.trend
            products, norm, bowls = data @ z, z @ z, bowl * squared_norms(data)
            self.cross += products * (linear + quadratic * products) + norm * bowls
            self.jacobian += (linear + 2 * quadratic * products)[:, None] * data
            self.jacobian += bowls[:, None] * (2 * z)
            self.slope += bowls
            self.prior_slope = linear + 2 * (quadratic + bowl) * norm
        self.bends: Floats | None = None
        if kernel.effects:
            values, slopes, bends = main_effects.expansion(self.offsets / kernel.scales)
            self.cross += kernel.effects * values.sum(axis=1)
            self.jacobian += kernel.effects / kernel.scales * slopes
            self.bends = kernel.effects / kernel.scales**2 * bends
        self.prior_gradient = 2 * self.prior_slope * z

    def hessian(self, weights: Floats, prior_weight: float) -> Floats:
        """Of weights · cross + prior_weight * prior."""
        hessian: Floats = (self.offsets.T * (4 * weights * self.curvature)) @ self.offsets
        if self.trend is not None:
            _, quadratic, bowl = self.trend
            hessian += (self.data.T * (2 * quadratic * weights)) @ self.data
            hessian += (8 * prior_weight * (quadratic + bowl) * self.z)[:, None] * self.z
        hessian.flat[:: len(self.z) + 1] += 2 * (
            weights @ self.slope + prior_weight * self.prior_slope
        )
        if self.bends is not None:
            hessian.flat[:: len(self.z) + 1] += weights @ self.bends
        return hessian
