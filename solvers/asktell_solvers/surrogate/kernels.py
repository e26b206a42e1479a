"""Covariance functions.

A kernel maps a point x to z = (x - centre) @ axes * scales, and there it is

    shape(|z - z'|²) + w₁ z·z' + w₂ (z·z')² + w₃ |z|²|z'|²,

with the nugget added on the diagonal. The optional trend terms are a random slope, a random
quadratic and a bowl. The bowl's Hessian is the metric itself, so fitting the one teaches the other.
The covariance of `main_effects`, which does not depend on the scales, can be added too.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from asktell_solvers.arrays import Floats
from asktell_solvers.state import Stateful
from asktell_solvers.surrogate.main_effects import waves


class Matern32:
    """The shape of functions with one derivative. Each shape is a function of the squared distance,
    and two derivatives by it."""

    @staticmethod
    def value(squared: Floats) -> Floats:
        r = np.sqrt(3 * squared)
        decay = np.exp(-r)
        r += 1
        r *= decay
        return r

    @staticmethod
    def slope(squared: Floats) -> Floats:
        return -1.5 * np.exp(-np.sqrt(3 * squared))

    @staticmethod
    def curvature(squared: Floats) -> Floats:
        r = np.sqrt(3 * squared)
        return 2.25 * np.exp(-r) / (r + 1e-12)


class Matern52:
    """The shape of functions with two derivatives."""

    @staticmethod
    def value(squared: Floats) -> Floats:
        r = np.sqrt(5 * squared)
        value: Floats = (1 + r + 5 / 3 * squared) * np.exp(-r)
        return value

    @staticmethod
    def slope(squared: Floats) -> Floats:
        r = np.sqrt(5 * squared)
        slope: Floats = -5 / 6 * (1 + r) * np.exp(-r)
        return slope

    @staticmethod
    def curvature(squared: Floats) -> Floats:
        return 25 / 12 * np.exp(-np.sqrt(5 * squared))


class Gaussian:
    """The shape of functions with all derivatives."""

    @staticmethod
    def value(squared: Floats) -> Floats:
        return np.exp(-0.5 * squared)

    @staticmethod
    def slope(squared: Floats) -> Floats:
        return -0.5 * np.exp(-0.5 * squared)

    @staticmethod
    def curvature(squared: Floats) -> Floats:
        return 0.25 * np.exp(-0.5 * squared)


Shape = type[Matern32 | Matern52 | Gaussian]


def squared_norms(rows: Floats) -> Floats:
    norms: Floats = np.vecdot(rows, rows)
    return norms


def squared_distances(products: Floats, left_norms: Floats, right_norms: Floats) -> Floats:
    squared = -2 * products
    squared += left_norms[:, None]
    squared += right_norms
    return np.abs(squared, out=squared)


@dataclass
class Kernel(Stateful):
    """A covariance function and its parameters. It is never changed in place: a fit makes new
    ones."""

    shapes: ClassVar[dict[str, Shape]] = {
        "matern32": Matern32,
        "matern52": Matern52,
        "gaussian": Gaussian,
    }

    name: str
    centre: Floats
    scales: Floats
    """Inverse length scales."""
    nugget: float
    axes: Floats | None = None
    """The directions of the length scales as orthonormal columns, if not the coordinates."""
    trend: Floats | None = None
    """w₁, w₂ and w₃."""
    effects: float = 0.0
    """The variance of each coordinate's main effect. It goes with a trend, and without axes."""

    @property
    def shape(self) -> Shape:
        return self.shapes[self.name]

    def embed(self, points: Floats) -> Floats:
        offsets = points - self.centre
        return (offsets if self.axes is None else offsets @ self.axes) * self.scales

    def matrix(self) -> Floats:
        """The linear part of `embed`."""
        return np.diag(self.scales) if self.axes is None else self.axes * self.scales

    def between(self, left: Floats, right: Floats) -> Floats:
        """Covariances of embedded points, without the nugget."""
        products = left @ right.T
        left_norms, right_norms = squared_norms(left), squared_norms(right)
        covariance = self.shape.value(squared_distances(products, left_norms, right_norms))
        if self.trend is not None:
            linear, quadratic, bowl = self.trend
            covariance += products * (linear + quadratic * products)
            covariance += (bowl * left_norms)[:, None] * right_norms
        if self.effects:
            covariance += self.between_effects(left, right)
        return covariance

    def between_effects(self, left: Floats, right: Floats) -> Floats:
        own = waves(left / self.scales)
        return self.effects * (own @ (own if right is left else waves(right / self.scales)).T)

    def variances(self, embedded: Floats) -> Floats | float:
        if self.trend is None:
            return 1.0
        linear, quadratic, bowl = self.trend
        norms = squared_norms(embedded)
        variances: Floats = 1 + norms * (linear + (quadratic + bowl) * norms)
        return variances + self.effects * len(self.scales)
