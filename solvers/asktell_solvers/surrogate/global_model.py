"""One Gaussian process of a measurement over the whole domain.

Its kernel is Matérn 5/2 with a length scale per parameter, plus a quadratic trend and noise, and
may include each parameter's main effect. It sees choices as `Features`, and values through a
`Warp`. All of these are fitted to the results.
"""

import copy
import math
from dataclasses import dataclass, replace

import numpy as np

from asktell_solvers.arrays import Floats, Ints, digest
from asktell_solvers.space.domain import Domain
from asktell_solvers.state import Stateful
from asktell_solvers.surrogate.features import Features
from asktell_solvers.surrogate.fitting import Prior, fit
from asktell_solvers.surrogate.gp import GaussianProcess
from asktell_solvers.surrogate.kernels import Kernel
from asktell_solvers.surrogate.output_warp import Warp, likeliest_warp

CAPACITY = 400
"""The most results that a model holds."""

_MOST_FEATURES = 400
_MOST_EFFECTS = 50
"""With more features, their main effects would take most of a fit's time."""
_LEAST_NUGGET = 1e-8
_OUTLYING = 3.5
"""Standard deviations."""


@dataclass
class Beliefs(Stateful):
    """What a model expects before it has seen results."""

    length: float
    """The usual length scale, over the root of the dimension."""
    variances: tuple[float, float, float]
    """Of the log of a squared length: what all share, what is one parameter's, one feature's."""
    trend: float
    """The usual log of the trend's variance, beside the kernel's."""
    noise: float
    """The same of the noise, if there is known to be some."""
    effects: float | None = None
    """The same of all main effects together, if the model is to have them."""

    def among(self, dimension: int, many: int = 8) -> "Beliefs":
        """Of `many` parameters few may matter, but of a few each probably does. So their lengths
        are held closer together, and a handful of results cannot dismiss one of them."""
        shared, by_parameter, by_feature = self.variances
        share = min(dimension / many, 1) ** 1.5
        return replace(self, variances=(shared, share * by_parameter, share * by_feature))


SEARCHING = Beliefs(0.4, (1.5, 6.5, 1.5), trend=-6.0, noise=-3.0)
CHOOSING = Beliefs(0.4, (1.5, 6.5, 0.3), trend=-1.0, noise=-3.0)
"""For spaces that are mostly choices, where the trend is each choice's effect on its own."""
PASS_OR_FAIL = Beliefs(0.2, (0.2, 0.5, 0.3), trend=-6.0, noise=1.0)
"""Such outcomes say so little that looser beliefs would run to extremes."""
SMOOTHING = Beliefs(0.35, (1.0, 2.0, 0.3), trend=1.0, noise=0.0)
"""For averaging noise out. Unlike a search, that loses little by smoothing too much."""


def search_beliefs(domain: Domain, many: int = 8) -> Beliefs:
    beliefs = CHOOSING if domain.categorical.mean() > 0.5 else SEARCHING
    return beliefs.among(domain.dimension, many)


class GlobalModel(Stateful):
    """A model of one measurement, or of several columns that share a kernel.

    Points are in the domain's coordinates, and may lie outside the cube or between levels.
    `noisy` says that noise is known to be there. A `robust` model discounts outliers.
    """

    gp: GaussianProcess
    """Of the warped values at the `features` of the points. The first `fit` makes it."""
    warp: Warp
    rows: Ints
    """Which of the results it holds."""

    def __init__(
        self,
        domain: Domain,
        noisy: bool = False,
        robust: bool = False,
        beliefs: Beliefs = SEARCHING,
    ) -> None:
        self.dimension, self.noisy, self.robust = domain.dimension, noisy, robust
        choices = max(int(domain.categorical.sum()), 1)
        self.features = Features(domain, min(max(_MOST_FEATURES // choices, 2), 32))
        self.beliefs, self.prior = beliefs, self._prior(beliefs)
        # How many results there were when the kernel was last moved, and last fitted from scratch.
        self.moved_at = self.restarted_at = 0

    def fit(self, points: Floats, values: Floats) -> None:
        """Take all results so far: at least one, with finite values of the shape (n,) or (n, m).
        A later call goes on from the kernel of the one before, and is far quicker."""
        count, self.output_shape = len(values), values.shape[1:]
        values = values.reshape(count, -1)
        self.rows = digest(values[:, 0], CAPACITY)
        features, values = self.features(points[self.rows]), values[self.rows]
        fits = []
        if self.moved_at:
            due = count <= CAPACITY / 4 or not 0 <= count - self.moved_at < 0.03 * len(values)
            fits.append(self._fitted(self.gp.kernel, features, values, rounds=1, steps=int(due)))
            self.moved_at = count if due else self.moved_at
        # The likelihood has several peaks, and more results can change which is the highest.
        if count >= 1.5 * self.restarted_at:
            fits.append(self._fitted(self._first_kernel(), features, values, rounds=3, steps=4))
            self.moved_at = self.restarted_at = count
        if len(fits) > 1:
            fits.sort(key=lambda each: -self._log_posterior(each[0], each[1], values))
        self.gp, self.warp = fits[0]

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """Means and standard deviations on the warped scale, free of noise."""
        means, deviations = self.gp.predict(self.features(points))
        return self._shaped(means), self._shaped(deviations)

    def estimate(self, points: Floats) -> tuple[Floats, Floats]:
        """In the caller's units: what many measurements at each point would average, and the
        standard deviation of that estimate."""
        means, deviations = self.gp.predict(self.features(points))
        noise = np.sqrt(self.gp.kernel.nugget * self.gp.variance)
        mean, variance = self.warp.moments(means, deviations, noise)
        return self._shaped(mean), self._shaped(np.sqrt(variance))

    def relative_to(self, level: float) -> GaussianProcess:
        """A copy of `gp` whose values are 0 where the measurements are at `level`."""
        gp = copy.copy(self.gp)
        gp.condition(gp.values - self.warp(np.array([level])).clip(-1e6, 1e6))
        return gp

    def noise(self) -> float:
        """The standard deviation of the noise, on the warped scale of the first column."""
        return self.gp.noise()

    def noise_evidence(self) -> float:
        """The log of how much likelier the results are with noise than without. A function that
        is rugged on a finer scale than the points are apart also counts as noisy."""
        gp, d = self.gp, self.features.count
        features = gp.embedded / gp.kernel.scales + gp.kernel.centre
        prior = replace(self.prior, high=self.prior.high.copy(), precision=self.prior.precision + 0)
        prior.precision[d, d] = 0.0
        with_noise = prior.log_posterior(gp)
        prior.high[d] = prior.low[d]
        exact = GaussianProcess(replace(gp.kernel, nugget=_LEAST_NUGGET), features)
        exact.condition(gp.values)
        return with_noise - prior.log_posterior(fit(exact, features, prior, steps=15))

    def _shaped(self, columns: Floats) -> Floats:
        return columns.reshape(len(columns), *self.output_shape)

    def _fitted(
        self, kernel: Kernel, features: Floats, values: Floats, rounds: int, steps: int
    ) -> tuple[GaussianProcess, Warp]:
        """Each round chooses the warp for the kernel, and then moves the kernel."""
        gp = self._process(kernel, features)
        for _ in range(rounds):
            gp, warp = self._likeliest(gp, values)
            gp = fit(_discounted(gp, features) if self.robust else gp, features, self.prior, steps)
        return gp, warp

    def _process(self, kernel: Kernel, features: Floats) -> GaussianProcess:
        return GaussianProcess(kernel, features)

    def _likeliest(self, gp: GaussianProcess, values: Floats) -> tuple[GaussianProcess, Warp]:
        return gp, likeliest_warp(gp, values)

    def _log_posterior(self, gp: GaussianProcess, warp: Warp, values: Floats) -> float:
        """Comparable between warps."""
        log_slopes = -np.log(np.hypot(values.clip(-1e150, 1e150) - warp.centre, warp.width))
        log_jacobians = (log_slopes - np.log(warp.span)).sum(axis=0)
        return self.prior.log_posterior(gp) + float(log_jacobians.mean())

    def _first_kernel(self) -> Kernel:
        d, values = self.features.count, np.exp(self.prior.mean)
        scales, trend, effects = values[:d] ** 0.5, values[d + 1 : d + 4], values[d + 4 :].sum()
        return Kernel("matern52", self.features.middle, scales, 0.01, None, trend, float(effects))

    def _prior(self, beliefs: Beliefs) -> Prior:
        """Lengths grow with the root of the dimension (Hvarfner, Hellsten and Nardi 2024). They
        resemble each other, and those of one choice's features even more."""
        owners = self.features.owners
        d, level = len(owners), -math.log(beliefs.length**2 * self.dimension)
        shared, by_parameter, by_feature = beliefs.variances
        # Each row: low, high, mean, variance.
        scale = (level - 12, 8.0, level, by_feature)
        noise = (beliefs.noise, 4.0) if self.noisy else (-6.0, 12.0)
        nugget = (math.log(_LEAST_NUGGET), 4.0, *noise)
        trend = (-12.0, 12.0, beliefs.trend, 6.0)
        rows = [*[scale] * d, nugget, *[trend] * 3]
        if beliefs.effects is not None and d <= _MOST_EFFECTS:
            rows.append((-15.0, 12.0, beliefs.effects - math.log(self.dimension), 6.0))
        low, high, mean, variances = np.array(rows).T
        covariance = np.diag(variances)
        covariance[:d, :d] += shared + by_parameter * (owners[:, None] == owners)
        return Prior(low, high, mean, np.linalg.inv(covariance), damping=0.0)


def _discounted(gp: GaussianProcess, features: Floats) -> GaussianProcess:
    """Gives a value that the others cannot explain the variance that does (Ament et al. 2024)."""
    errors, deviations = (each[:, 0] for each in gp.leave_one_out())
    slack = np.zeros(len(errors)) if gp.slack is None else gp.slack
    usual = np.maximum(deviations**2 / gp.variance[0] - slack, _LEAST_NUGGET)
    surprises = errors**2 / usual
    typical = np.median(surprises) / 0.455  # the median of a squared standard normal
    # With mostly tied values, as of a pass-or-fail outcome, the rare ones are the signal.
    if len(np.unique(gp.values[:, 0])) < max(len(errors) / 2, 8) or not typical:
        return gp
    excess = surprises / typical
    return gp.refitted(gp.kernel, features, usual * (excess - 1) * (excess > _OUTLYING**2))
