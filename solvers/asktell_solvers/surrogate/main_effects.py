"""The covariance of a sum of random functions, each of one coordinate alone.

It lets a model carry what it has seen of one parameter into regions where it has no results
(Duvenaud, Nickisch and Rasmussen 2011). Each function is a sum of a few waves, so that the
covariances of many points are one matrix product.
"""

import numpy as np

from asktell_solvers.arrays import Floats

_FREQUENCIES = np.pi * (np.arange(5) + 0.5)
_POWERS = np.exp(-_FREQUENCIES / 4.5)
_POWERS /= _POWERS.sum()
"""With these, the correlation over a distance r of up to 1 is about 1 / (1 + (4.5 r)²)."""


def waves(points: Floats) -> Floats:
    """A row per point. The product of two rows is the covariance of their points."""
    lowest = np.exp(1j * _FREQUENCIES[0] * points)
    # Each wave is the one before times a fixed factor, which is far quicker than its own sine.
    phases, factor = [_POWERS[0] ** 0.5 * lowest], (_POWERS[1] / _POWERS[0]) ** 0.5 * lowest**2
    while len(phases) < len(_FREQUENCIES):
        phases.append(phases[-1] * factor)
    return np.ascontiguousarray(np.concatenate(phases, axis=1)).view(float)


def expansion(offsets: Floats) -> tuple[Floats, Floats, Floats]:
    """Each coordinate's covariance at these offsets, and its first two derivatives."""
    angles = offsets[..., None] * _FREQUENCIES
    cosines = np.cos(angles)
    slopes = -np.sin(angles) @ (_POWERS * _FREQUENCIES)
    return cosines @ _POWERS, slopes, -cosines @ (_POWERS * _FREQUENCIES**2)
