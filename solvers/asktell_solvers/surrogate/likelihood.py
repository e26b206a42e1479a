"""Derivatives of a Gaussian process's log-likelihood by its kernel's parameters.

A step in those parameters is one vector: the diagonal of a symmetric S that turns the embedded
metric I into exp(S); the logarithms of the nugget, the trend weights and the main effects'
variance; and, if the kernel has axes, the upper triangle of √2 S.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from asktell_solvers.arrays import Floats, Ints
from asktell_solvers.surrogate.gp import GaussianProcess
from asktell_solvers.surrogate.kernels import Kernel, squared_distances, squared_norms

_HALF_ROOT = 0.5**0.5


@cache
def _pairs(dimension: int) -> tuple[Ints, Ints]:
    first, second = np.triu_indices(dimension, 1)
    return first, second


def log_parameters(kernel: Kernel) -> Floats:
    """The values that a step's first entries add to."""
    trend = () if kernel.trend is None else kernel.trend
    effects = [kernel.effects] if kernel.effects else []
    logs: Floats = np.log(np.concatenate([kernel.scales**2, [kernel.nugget], trend, effects]))
    return logs


def moved(kernel: Kernel, step: Floats, low: Floats, high: Floats) -> Kernel:
    """`kernel` after a step, with its `log_parameters` held between `low` and `high`."""
    d, axes = len(kernel.scales), kernel.axes
    logs = log_parameters(kernel) + step[: len(low)]
    if axes is not None:
        change = np.diag(step[:d])
        change[_pairs(d)] = _HALF_ROOT * step[len(low) :]
        rates, directions = np.linalg.eigh(change, UPLO="U")
        axes, scales, _ = np.linalg.svd(kernel.matrix() @ (directions * np.exp(rates / 2)))
        logs[:d] = 2 * np.log(scales + 1e-300)
    values = np.exp(np.minimum(np.maximum(logs, low), high))
    trend = None if kernel.trend is None else values[d + 1 : d + 4].copy()
    scales, nugget = np.sqrt(values[:d]), float(values[d])
    effects = float(values[-1]) if kernel.effects else 0.0
    return replace(kernel, scales=scales, nugget=nugget, axes=axes, trend=trend, effects=effects)


def derivatives(gp: GaussianProcess) -> tuple[Floats, Floats]:
    """The gradient of the outputs' mean log-likelihood, and the average information matrix
    (Gilmour, Thompson and Cullis 1995), which stands in for minus the Hessian at O(n²) per
    parameter."""
    kernel, z = gp.kernel, gp.embedded
    weights = gp.weights / np.sqrt(gp.variance * len(gp.variance))
    # The gradient is ½ Σ excess ∘ dK. The information is ½ (dK probe)ᵀ K⁻¹ (dK probe).
    excess = weights @ weights.T - gp.whitener.T @ gp.whitener
    probe = weights.sum(axis=1)

    products, norms = z @ z.T, squared_norms(z)
    by_norm = kernel.shape.slope(squared_distances(products, norms, norms))
    by_product = -2 * by_norm
    traces, images = [kernel.nugget * excess.trace()], [kernel.nugget * probe]
    if kernel.trend is not None:
        linear, quadratic, bowl = kernel.trend
        by_norm += bowl * norms
        by_product += linear + 2 * quadratic * products
        terms = [linear * products, quadratic * products**2, (bowl * norms)[:, None] * norms]
        for term in [*terms, kernel.between_effects(z, z)] if kernel.effects else terms:
            traces.append(np.vdot(excess, term))
            images.append(term @ probe)

    own, shared = by_norm @ probe, by_product @ (probe[:, None] * z)
    by_metric = (z.T * (2 * np.vecdot(excess, by_norm))) @ z + z.T @ (excess * by_product) @ z

    def through_norms(changes: Floats) -> Floats:
        image: Floats = own[:, None] * changes + by_norm.T @ (probe[:, None] * changes)
        return image

    gradient = [by_metric.diagonal(), np.array(traces)]
    columns = [through_norms(z * z) + z * shared, np.array(images).T]
    if kernel.axes is not None:
        a, b = _pairs(z.shape[1])
        gradient.append(2 * _HALF_ROOT * by_metric[a, b])
        crossed = z[:, a] * shared[:, b] + z[:, b] * shared[:, a]
        columns.append(_HALF_ROOT * (through_norms(2 * z[:, a] * z[:, b]) + crossed))

    whitened = gp.whitener @ np.concatenate(columns, axis=1)
    # The mean and the variance follow every step, so what they can absorb carries no information.
    for absorbed in gp.ones, gp.residuals @ gp.variance**-0.5:
        whitened -= absorbed[:, None] * (absorbed @ whitened / (absorbed @ absorbed + 1e-300))
    return 0.5 * np.concatenate(gradient), 0.5 * whitened.T @ whitened
