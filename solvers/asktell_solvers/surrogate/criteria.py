"""What a point promises, given a posterior mean and standard deviation. Higher is better.

All are logarithms, or grow like one, so that they add up and never underflow (Ament et al. 2023).
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import erfcx, log_ndtr

from asktell_solvers.arrays import Floats
from asktell_solvers.surrogate.gp import Partials

_LOG_ROOT_2PI = 0.5 * math.log(2 * math.pi)
_ROOT_HALF_PI = math.sqrt(math.pi / 2)
_FAR = 1e3
"""Beyond so many standard deviations, rounding would swamp the second derivatives."""


def _log_density(u: Floats) -> Floats:
    logs: Floats = -0.5 * u * u - _LOG_ROOT_2PI
    return logs


def _log_unit_improvement(u: Floats) -> Floats:
    """log h(u), where h(u) = φ(u) + u Φ(u) = h(-u) + u."""
    t = np.abs(u)
    # The floor is a true lower bound, and takes over where the difference cancels.
    ratio = np.maximum(1 - _ROOT_HALF_PI * t * erfcx(t * 0.5**0.5), 1 / (t * t + 3))
    tail = _log_density(t) + np.log(ratio)
    logs: Floats = np.where(u > 0, np.log(t + np.exp(tail)), tail)
    return logs


@dataclass
class ExpectedImprovement:
    """The logarithm of the amount by which a value is expected to fall below `best`."""

    best: float

    def __call__(self, mean: Floats, deviation: Floats) -> Floats:
        return _log_unit_improvement((self.best - mean) / deviation) + np.log(deviation)

    def partials(self, mean: Floats, deviation: Floats) -> Partials:
        u = np.maximum((self.best - mean) / deviation, -_FAR)
        log_h = _log_unit_improvement(u)
        by_mean = -np.exp(log_ndtr(u) - log_h) / deviation
        by_deviation = np.exp(_log_density(u) - log_h) / deviation
        bend = by_deviation / deviation
        return Partials(
            by_mean,
            by_deviation,
            bend - by_mean**2,
            bend * u - by_mean * by_deviation,
            bend * u * u - by_deviation**2,
        )


@dataclass
class BoldImprovement(ExpectedImprovement):
    """Expected improvement that explores more. It counts the deviation `boldness` times, and
    multiplies the gain by its root. Both make up for looking only one step ahead: a new basin takes
    several. A point is worth less where `noise` would drown what it can teach (Huang et al. 2006).
    """

    boldness: float
    noise: float
    power: float = 0.5
    """Of the deviation, in place of its root."""

    def __call__(self, mean: Floats, deviation: Floats) -> Floats:
        total = np.hypot(deviation, self.noise)
        informative = deviation**2 / (total * (total + self.noise))  # 1 - noise / total
        gain = super().__call__(mean, self.boldness * deviation)
        return gain + np.log(informative * deviation**self.power)

    def partials(self, mean: Floats, deviation: Floats) -> Partials:
        by, times = super().partials(mean, self.boldness * deviation), self.boldness
        share = self.noise / np.hypot(deviation, self.noise)
        slope = (share * (1 + share) + self.power) / deviation
        bend = -(slope + (1 + 2 * share) * share * (1 - share**2) / deviation) / deviation
        return Partials(
            by.mean,
            times * by.deviation + slope,
            by.mean_mean,
            times * by.mean_deviation,
            times**2 * by.deviation_deviation + bend,
        )


@dataclass
class LowerConfidenceBound:
    """The criterion mean - 2 deviations, for values that range over about 1."""

    best: float
    width = 2.0
    unit = 1e-6

    def _gain(self, mean: Floats, deviation: Floats) -> Floats:
        return self.best - mean + self.width * deviation

    def __call__(self, mean: Floats, deviation: Floats) -> Floats:
        return np.arcsinh(self._gain(mean, deviation) / self.unit)

    def partials(self, mean: Floats, deviation: Floats) -> Partials:
        gain = self._gain(mean, deviation)
        slope = 1 / np.hypot(gain, self.unit)
        bend = -gain * slope**3
        return Partials(-slope, self.width * slope, bend, -self.width * bend, self.width**2 * bend)


def descent(mean: Floats, deviation: Floats) -> Partials:
    """The partials of minus the mean."""
    zero = np.zeros_like(mean)
    return Partials(zero - 1, zero, zero, zero, zero)


class Feasibility:
    """The probability of a value below 0."""

    def __call__(self, mean: Floats, deviation: Floats) -> Floats:
        logs: Floats = log_ndtr(-mean / deviation)
        return logs

    def partials(self, mean: Floats, deviation: Floats) -> Partials:
        u = np.minimum(np.maximum(-mean / deviation, -_FAR), _FAR)
        hazard = np.exp(_log_density(u) - log_ndtr(u))
        slope, bend = hazard / deviation, -hazard * (u + hazard) / deviation**2
        mixed = bend * u + slope / deviation
        return Partials(-slope, -slope * u, bend, mixed, (mixed + slope / deviation) * u)


Improvement = ExpectedImprovement | LowerConfidenceBound
IMPROVEMENTS: dict[str, type[Improvement]] = {
    "ei": ExpectedImprovement,
    "lcb": LowerConfidenceBound,
}
