"""The global model of a measurement, together with the doubt about that model itself.

A search can afford to trust its one fitted kernel and warp, since the next result corrects it. An
answer cannot. So a committee has the model with its warp and without, and each of those also with
other kernels that the results allow (Laplace's approximation). Their spread adds to the error.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit

from asktell_solvers.arrays import Floats
from asktell_solvers.distinct import hashes
from asktell_solvers.questions.selection import spread_out, telling_coordinates
from asktell_solvers.questions.terms import ENOUGH_WHOLE
from asktell_solvers.space.domain import Domain
from asktell_solvers.surrogate.features import Features
from asktell_solvers.surrogate.fitting import Prior, fit
from asktell_solvers.surrogate.global_model import SEARCHING, GlobalModel
from asktell_solvers.surrogate.gp import GaussianProcess
from asktell_solvers.surrogate.kernels import Kernel
from asktell_solvers.surrogate.likelihood import derivatives, moved
from asktell_solvers.surrogate.output_warp import Warp

FEWEST = 3
"""Results that a committee needs."""

_FITTED = 300
"""How many results the kernels are fitted to."""
_DOUBTS = 4
"""How many other kernels stand beside each fitted one."""
_REACH = 0.25
"""The largest shortfall counts like this share of a parameter's range."""
_LEAST_WEIGHT = 0.05
_ENOUGH_REPEATS = 10
_LARGEST = 1e150
_APART, _LEAST_HELD_OUT = 0.05, 20


@dataclass
class _Member:
    kernel: Kernel
    warp: Warp
    weight: float = 1.0


class Signs(NamedTuple):
    """Losses that were measured short of a whole evaluation, such as on a coarse mesh."""

    points: Floats
    shortfalls: Floats
    """A column for each way of falling short, from 0 for not at all to 1."""
    losses: Floats


class Committee:
    """Models of one loss, which is finite at all `points`. They hold at most `size` results.

    `noisy` is what the user has declared, if anything. Where results are few, the models also hold
    `signs`. Their shortfalls are further coordinates, so it is learned how much they say.
    """

    def __init__(
        self,
        domain: Domain,
        points: Floats,
        losses: Floats,
        noisy: bool | None,
        size: int,
        signs: Signs | None = None,
    ) -> None:
        if not (signs and len(signs.losses) and len(losses) < min(size, ENOUGH_WHOLE)):
            signs = Signs(points[:0], np.empty((0, 0)), losses[:0])
        self.coordinates = telling_coordinates(points, losses)
        self._ways = signs.shortfalls.shape[1]
        part = Domain(len(self.coordinates) + self._ways)
        part.levels[: len(self.coordinates)] = domain.levels[self.coordinates]
        part.categorical[: len(self.coordinates)] = domain.categorical[self.coordinates]
        model = GlobalModel(part, bool(noisy), beliefs=SEARCHING.among(part.dimension))
        self._coding: Features = model.features
        self.rows, gaps = spread_out(self.coded(points), int(losses.argmin()), size)
        """The results that it holds, the most widely spaced first."""
        points, self.losses = points[self.rows], losses[self.rows].clip(-_LARGEST, _LARGEST)
        self.features = self.coded(points)

        held, self._held_losses = self._placed(points), self.losses
        if self._ways:
            others = self._placed(signs.points, signs.shortfalls)
            room = min(size, ENOUGH_WHOLE) - len(held)
            rows, _ = spread_out(self._coding(others), int(signs.losses.argmin()), room)
            held = np.vstack([held, others[rows]])
            self._held_losses = np.r_[self.losses, signs.losses[rows].clip(-_LARGEST, _LARGEST)]
        self.signs_held = len(held) - len(points)
        self._held = self._coding(held)
        model.fit(held[:_FITTED], self._held_losses[:_FITTED])
        fits = [(model.gp, model.warp), _unwarped(model, self._held[:_FITTED], self._held_losses)]
        self._members = [_Member(gp.kernel, warp) for gp, warp in fits]
        self._judge(min(max(int(np.sum(gaps > _APART)), _LEAST_HELD_OUT), len(points)))
        if len(held) <= _FITTED:  # more results leave little doubt
            self._add_doubts(model.prior)
        # However many the signs, what they are worth is known only from the whole results.
        self._caution = float(stdtrit(len(points) - 1, 0.975)) / 1.96 if self._ways else 1.0
        self._real_share = _real_share(domain, held, self._processes[0], noisy)

    def __getstate__(self) -> dict[str, Any]:
        """Without the factorizations, which are large and soon made again."""
        return {name: value for name, value in vars(self).items() if name != "_processes"}

    @cached_property
    def _processes(self) -> list[GaussianProcess]:
        return list(map(self._conditioned, self._members))

    def _conditioned(self, member: _Member) -> GaussianProcess:
        gp = GaussianProcess(member.kernel, self._held)
        gp.condition(member.warp(self._held_losses[:, None]))
        return gp

    def _judge(self, count: int) -> None:
        """Weighs the members by how well they predict each of the first results from the rest.
        The later ones are too near others to tell."""
        losses, misses = self.losses[:count], []
        for member, gp in zip(self._members, self._processes, strict=True):
            errors, deviations = (each[:count, 0] for each in gp.leave_one_out())
            levels = gp.values[:count, 0] - errors
            misses.append(losses - member.warp.averaged(levels, deviations))
        squares = np.mean(np.square(misses), axis=1) + 1e-300
        weights = (squares.min() / squares) ** 2
        weights[weights < _LEAST_WEIGHT] = 0.0
        weights /= weights.sum()
        for place in reversed(range(len(weights))):
            self._members[place].weight = weights.item(place)
            if not weights[place]:
                del self._members[place], self._processes[place]
        self.error = float(np.sqrt(np.mean((weights @ misses) ** 2)))
        self.r_squared = 1 - self.error**2 / variance if (variance := losses.var()) else 0.0

    def _add_doubts(self, prior: Prior) -> None:
        rng = np.random.default_rng(0)
        for member, gp in zip(self._members[:], self._processes[:], strict=True):
            factor = np.linalg.cholesky(derivatives(gp)[1] + prior.precision)
            normals = rng.standard_normal((len(factor), _DOUBTS // 2))
            steps = np.linalg.solve(factor.T, normals).T
            member.weight /= 1 + 2 * len(steps)
            for step in (*steps, *-steps):
                kernel = moved(gp.kernel, step, prior.low, prior.high)
                self._members.append(_Member(kernel, member.warp, member.weight))
                self._processes.append(self._conditioned(self._members[-1]))

    def _scatter(self, gp: GaussianProcess) -> tuple[float, float]:
        """The standard deviations of the detail that it cannot follow, and of the noise."""
        return gp.noise() * self._real_share**0.5, gp.noise() * (1 - self._real_share) ** 0.5

    def _levels(self, points: Floats) -> Iterator[tuple[_Member, Floats, Floats, float]]:
        """Each member with its means, their errors and the noise, on its warped scale."""
        features = self.coded(points)
        for member, gp in zip(self._members, self._processes, strict=True):
            means, errors = (each[:, 0] for each in gp.predict(features))
            real, noise = self._scatter(gp)
            yield member, means, self._caution * np.hypot(errors, real), noise

    def _placed(self, points: Floats, shortfalls: Floats | float = 0.0) -> Floats:
        further = np.broadcast_to(0.5 + _REACH * shortfalls, (len(points), self._ways))
        return np.hstack([points[:, self.coordinates], further])

    def coded(self, points: Floats) -> Floats:
        return self._coding(self._placed(points))

    def estimate(self, points: Floats) -> tuple[Floats, Floats]:
        """What many measurements at each point would average, and the error of that."""
        moments = [
            member.warp.moments(levels, errors, noise)
            for member, levels, errors, noise in self._levels(points)
        ]
        means, variances = np.array(moments).transpose(1, 0, 2)
        weights = np.array([member.weight for member in self._members])
        mean = weights @ means
        return mean, np.sqrt(weights @ (variances + (means - mean) ** 2))

    def chance_below(self, points: Floats, bound: float) -> Floats:
        """That one measurement at each point, with its noise, is below `bound`."""
        if np.isinf(bound):
            return np.full(len(points), float(bound > 0))
        chances = np.zeros(len(points))
        for member, levels, errors, noise in self._levels(points):
            room = member.warp(np.array([bound])) - levels
            chances += member.weight * ndtr(room / np.hypot(errors, noise))
        return chances

    def draws(self, points: Floats, count: int, rng: np.random.Generator) -> Floats:
        """About so many rows, each of which is a possible course of the true loss over the points.
        Their differences between points are known far better than the errors of `estimate` say."""
        features, rows = self.coded(points), []
        for member, gp in zip(self._members, self._processes, strict=True):
            if pairs := round(member.weight * count / 2):
                means, covariance = _joint_posterior(gp, features)
                variances, axes = np.linalg.eigh(covariance)
                real, noise = self._scatter(gp)
                sizes = np.sqrt(variances.clip(0) + real**2)
                offsets = rng.standard_normal((pairs, len(means))) * sizes @ axes.T
                levels = means + np.vstack([offsets, -offsets])
                rows.append(member.warp.averaged(levels, noise))
        return np.vstack(rows)


def _joint_posterior(gp: GaussianProcess, features: Floats) -> tuple[Floats, Floats]:
    embedded = gp.kernel.embed(features)
    cross = gp.kernel.between(embedded, gp.embedded)
    whitened = cross @ gp.whitener.T
    of_mean = 1 - whitened @ gp.ones
    covariance = gp.kernel.between(embedded, embedded) - whitened @ whitened.T
    covariance += np.outer(of_mean, of_mean) / gp.mean_precision
    return (gp.mean + cross @ gp.weights)[:, 0], covariance * gp.variance[0]


def _unwarped(model: GlobalModel, features: Floats, losses: Floats) -> tuple[GaussianProcess, Warp]:
    """The same results on a straight scale, on which a prediction cannot run away."""
    width = max(100 * np.ptp(losses), 1 / _LARGEST)
    warp = Warp(*np.array([[losses.min()], [width], [0.0], [np.arcsinh(0.01)]]))
    gp = GaussianProcess(model.gp.kernel, features)
    gp.condition(warp(losses[: len(features), None]))
    return fit(gp, features, model.prior, steps=8), warp


def _real_share(domain: Domain, points: Floats, gp: GaussianProcess, noisy: bool | None) -> float:
    """How much of the scatter around the model is no noise, but detail that it cannot follow.
    Repeats measure that. Without them, each combination of levels may have an effect of its own,
    while a function of real numbers is taken to be smooth."""
    _, labels, counts = np.unique(hashes(points), return_inverse=True, return_counts=True)
    if (repeats := len(points) - len(counts)) >= _ENOUGH_REPEATS:
        values = gp.values[:, 0]
        noise = np.sum((values - (np.bincount(labels, values) / counts)[labels]) ** 2) / repeats
        return float(np.clip(1 - noise / gp.noise() ** 2, 0, 1))
    if domain.levels.all():
        return 0.5 if noisy else 1.0
    return float(noisy is False)
