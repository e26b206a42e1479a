"""A Gaussian process that draws on the processes of related measurements.

As in Kennedy and O'Hagan 2000, the function is a multiple of each related one plus a discrepancy
with a kernel of its own. Each related process has been fitted beforehand (Le Gratiet and Garnier
2014). If it has the mean h and the covariance S, and its multiple is normal with the variance w,
it adds w (h hᵀ + S) to the kernel. So a weight of 0 leaves the plain process.
"""

import copy
from dataclasses import dataclass
from typing import Self

import numpy as np

from asktell_solvers.arrays import Floats
from asktell_solvers.state import Stateful
from asktell_solvers.surrogate.gp import GaussianProcess
from asktell_solvers.surrogate.kernels import Kernel
from asktell_solvers.surrogate.output_warp import Warp

_STEP = 1e-4
"""Of the difference that gives a warp's slope."""


@dataclass
class Forecast(Stateful):
    """A process's posterior at some points, with all that their covariances need."""

    means: Floats
    shares: Floats
    """The variances, as multiples of the process's own."""
    embedded: Floats
    whitened: Floats
    hints: "list[Hint]"


@dataclass
class Hint(Stateful):
    """What a `Link` says at some points: h, and the slopes that scale the forecast's S."""

    levels: Floats
    slopes: Floats
    forecast: Forecast


@dataclass
class Link(Stateful):
    """A related process, and the scale on which it is compared."""

    process: "InformedProcess"
    warp: Warp | None
    """If set, it is undone, so that the measurements themselves are compared."""
    weight: float = 0.0

    def hint(self, features: Floats) -> Hint:
        # Leading features are those of fixed parameters, which the related process lacks.
        forecast = self.process.forecast(features[:, -len(self.process.kernel.centre) :])
        levels, known = forecast.means[:, 0], self.process.values[:, 0]
        slopes = np.ones(len(levels))
        if self.warp:
            levels = levels.clip(-0.5, 1.2)  # beyond its values, an undone logarithm explodes
            slopes = (self.warp.invert(levels + _STEP) - self.warp.invert(levels)) / _STEP
            levels, known = self.warp.invert(levels), self.warp.invert(known)
        unit = known.std() or 1.0
        return Hint((levels - known.min()) / unit, slopes / unit, forecast)

    def between(self, left: Hint, right: Hint) -> Floats:
        """h hᵀ + S, without the weight."""
        doubt = self.process.covariance(left.forecast, right.forecast)
        return np.outer(left.levels, right.levels) + left.slopes[:, None] * doubt * right.slopes

    def doubt(self, hint: Hint) -> Floats:
        """The diagonal of S."""
        return np.asarray(hint.slopes**2 * hint.forecast.shares * self.process.variance[0])


class InformedProcess(GaussianProcess):
    """A process with `links` to others. With any, it cannot be differentiated."""

    def __init__(self, kernel: Kernel, points: Floats) -> None:
        self.points = points
        self.links: list[Link] = []
        self.hints: list[Hint] = []
        self.shared: Floats | float = 0.0
        """What the links add to the covariance of its points."""
        super().__init__(kernel, points)

    def linked(self, links: list[Link], hints: list[Hint], shared: Floats | float) -> Self:
        """A copy with other links. It has to be conditioned."""
        other = copy.copy(self)
        other.links, other.hints, other.shared = links, hints, shared
        GaussianProcess.__init__(other, self.kernel, self.points)
        return other

    def extend(self, points: Floats) -> None:
        if not self.links:
            return super().extend(points)
        self.points = np.concatenate([self.points[:, -points.shape[1] :], points])
        self.embedded = np.concatenate([self.embedded, self.kernel.embed(points)])
        self.hints = [link.hint(self.points) for link in self.links]
        self.shared = self._through_links(self.hints, self.hints)
        self._factorize()

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        forecast = self.forecast(points)
        return forecast.means, np.sqrt(forecast.shares[:, None] * self.variance)

    def forecast(self, points: Floats) -> Forecast:
        embedded, hints = self.kernel.embed(points), [link.hint(points) for link in self.links]
        cross = self.kernel.between(embedded, self.embedded)
        cross += self._through_links(hints, self.hints)
        prior, whitened = self.kernel.variances(embedded), cross @ self.whitener.T
        for link, hint in zip(self.links, hints, strict=True):
            prior = prior + link.weight * (hint.levels**2 + link.doubt(hint))
        shares = self._unexplained(prior, whitened)
        return Forecast(self.mean + cross @ self.weights, shares, embedded, whitened, hints)

    def covariance(self, left: Forecast, right: Forecast) -> Floats:
        """Of the first output, under the posterior."""
        shares = self.kernel.between(left.embedded, right.embedded)
        shares += self._through_links(left.hints, right.hints) - left.whitened @ right.whitened.T
        of_mean = np.outer(1 - left.whitened @ self.ones, 1 - right.whitened @ self.ones)
        return np.asarray((shares + of_mean / self.mean_precision) * self.variance[0])

    def multiples(self) -> list[float]:
        """Per link, the likeliest multiple of the related function."""
        pairs = zip(self.links, self.hints, strict=True)
        return [link.weight * float(hint.levels @ self.weights[:, 0]) for link, hint in pairs]

    def lessons(self, forecast: Forecast, other: "InformedProcess") -> Floats:
        """By how much a result of `other` at each point would lower this one's variance there,
        directly or through the processes between them."""
        if other is self:
            return np.asarray(forecast.shares**2 / (forecast.shares + self.kernel.nugget))
        total = np.zeros(len(forecast.shares))
        for link, hint, multiple in zip(self.links, forecast.hints, self.multiples(), strict=True):
            lessons = link.process.lessons(hint.forecast, other) * link.process.variance[0]
            # Of a function whose multiple has turned out to be near 0, there is nothing to learn.
            # One below 0 is chance, as no coarse level runs against the last.
            weight = min(link.weight, 10 * max(multiple, 0) ** 2 / self.variance[0])
            total += weight * hint.slopes**2 * lessons
        return np.minimum(total, forecast.shares)

    def _through_links(self, left: list[Hint], right: list[Hint]) -> Floats | float:
        parts = zip(self.links, left, right, strict=True)
        return sum((link.weight * link.between(one, other) for link, one, other in parts), 0.0)

    def _own_covariance(self, embedded: Floats, slack: Floats | None = None) -> Floats:
        covariance = super()._own_covariance(embedded, slack)
        if self.links:
            covariance += self.shared * (1 + self.jitter * np.eye(len(embedded)))
        return covariance
