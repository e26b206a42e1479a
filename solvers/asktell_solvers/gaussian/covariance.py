"""A covariance matrix C, full or diagonal, with a factor A such that C = A Aᵀ.

Vectors are rows. The factor changes only in `factorize` and `stretch`, so it may lag behind C.
"""

from abc import ABC, abstractmethod

import numpy as np

from asktell_solvers.arrays import Floats
from asktell_solvers.state import Stateful


class Covariance(Stateful, ABC):
    """The shape of a Gaussian, in a form from which samples can be drawn."""

    deviations: Floats
    """The standard deviation of each coordinate under the factor."""

    @abstractmethod
    def __init__(self, variances: Floats) -> None: ...

    @abstractmethod
    def blend(self, keep: float, vectors: Floats, weights: Floats | float) -> None:
        """C = keep C + Σ weight v vᵀ."""

    @abstractmethod
    def factorize(self) -> bool:
        """Renew the factor. If C is not positive definite, use its diagonal and return False."""

    @abstractmethod
    def stretch(self, factors: Floats) -> None:
        """Scale each coordinate."""

    @abstractmethod
    def color(self, normals: Floats) -> Floats:
        """A z."""

    @abstractmethod
    def whiten(self, steps: Floats) -> Floats:
        """A⁻¹ y, with 0 for a coordinate that has no variance."""


class Diagonal(Covariance):
    """A variance per coordinate, and no correlations."""

    def __init__(self, variances: Floats) -> None:
        self.variances = variances
        self.deviations = np.sqrt(variances)

    def blend(self, keep: float, vectors: Floats, weights: Floats | float) -> None:
        self.variances = keep * self.variances + (np.square(vectors).T * weights).sum(axis=1)

    def factorize(self) -> bool:
        self.deviations = np.sqrt(np.maximum(self.variances, 0.0))
        return bool(self.deviations.all())

    def stretch(self, factors: Floats) -> None:
        self.variances = self.variances * np.square(factors)
        self.deviations = self.deviations * factors

    def color(self, normals: Floats) -> Floats:
        return normals * self.deviations

    def whiten(self, steps: Floats) -> Floats:
        return steps * _reciprocals(self.deviations)


class Full(Covariance):
    """A whole covariance matrix. It is factorized by Cholesky's method, which costs a tenth of an
    eigendecomposition and does not mind how differently the coordinates are scaled."""

    def __init__(self, variances: Floats) -> None:
        self.matrix = np.diag(variances)
        self._use_diagonal()

    def blend(self, keep: float, vectors: Floats, weights: Floats | float) -> None:
        update = (vectors.T * weights).dot(vectors)
        if keep:
            update += keep * self.matrix
        self.matrix = update

    def factorize(self) -> bool:
        try:
            self.factor = self._root()
        except np.linalg.LinAlgError:
            self._use_diagonal()
            return False
        self.deviations = np.sqrt(self.matrix.diagonal())
        self.inverse: Floats | None = None
        return True

    def stretch(self, factors: Floats) -> None:
        self.matrix = self.matrix * np.outer(factors, factors)
        self.factor = self.factor * factors[:, None]
        self.deviations = self.deviations * factors
        if self.inverse is not None:
            self.inverse = self.inverse / factors

    def color(self, normals: Floats) -> Floats:
        colored: Floats = normals.dot(self.factor.T)
        return colored

    def whiten(self, steps: Floats) -> Floats:
        if self.inverse is None:
            if steps.ndim == 1:
                return np.asarray(np.linalg.solve(self.factor, steps), dtype=float)
            self.inverse = np.asarray(np.linalg.inv(self.factor), dtype=float)
        whitened: Floats = np.dot(steps, self.inverse.T)
        return whitened

    def _root(self) -> Floats:
        return np.asarray(np.linalg.cholesky(self.matrix), dtype=float)

    def _use_diagonal(self) -> None:
        self.deviations = np.sqrt(np.maximum(self.matrix.diagonal(), 0.0))
        self.factor = np.diag(self.deviations)
        self.inverse = np.diag(_reciprocals(self.deviations))


class Ridged(Full):
    """A whole matrix with a ridge on its diagonal. It keeps its correlations when samples lie in a
    plane, such as a bound or a linear equality."""

    def _root(self) -> Floats:
        ridge = np.diag(1e-14 * len(self.matrix) * self.matrix.diagonal() + 1e-60)
        return np.asarray(np.linalg.cholesky(self.matrix + ridge), dtype=float)


class Symmetric(Full):
    """A whole covariance matrix. It is factorized by the symmetric root B D Bᵀ, as CMA-ES was
    published."""

    def _root(self) -> Floats:
        values, vectors = np.linalg.eigh(self.matrix)
        if values[0] <= 0:
            raise np.linalg.LinAlgError
        root: Floats = (vectors * np.sqrt(values)) @ vectors.T
        return root


def _reciprocals(deviations: Floats) -> Floats:
    return 1 / np.where(deviations > 0, deviations, np.inf)
