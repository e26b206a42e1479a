"""Predicts the measurements of a run at any points."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asktell_solvers.arrays import Bools, Floats
from asktell_solvers.penalties import unmeasured
from asktell_solvers.questions.committee import FEWEST, Committee, Signs
from asktell_solvers.questions.explored import Explored
from asktell_solvers.questions.terms import Partial, Role
from asktell_solvers.space.mapping import Space

_SIZE, _LEAST_SIZE = 1000, 100
"""How many results the model of a lone measurement holds, and that of one among very many."""
_BLOCK = 200
"""So many points are predicted at a time, which keeps the matrices small."""


class Prediction(NamedTuple):
    """A row for each point and, in `means` and `deviations`, a column for each measurement."""

    means: Floats
    deviations: Floats
    feasible: Floats
    far: Bools


class CannotPredict(Exception):
    """The message says what is lacking, in words for the user."""


class Predictor:
    """A model of each column of `measurements`, and one of where evaluations fail.

    NaN in the first column is a failure. In another, it was not measured.
    """

    def __init__(
        self,
        space: Space,
        x: Floats,
        measurements: Floats,
        roles: Sequence[Role],
        noisy: bool | None = None,
        partial: Partial | None = None,
    ) -> None:
        if not space.domain.dimension:
            raise CannotPredict("a prediction needs a parameter that is not fixed")
        self.space, self.roles = space, roles
        points, usable = located(space, x)
        points, losses = points[usable], measurements[usable] * [role.sign for role in roles]
        failed = unmeasured(losses[:, 0], _within_limits(measurements[usable], roles))
        losses[failed] = np.nan
        if (count := np.count_nonzero(~failed)) < FEWEST:
            raise CannotPredict(
                f"a prediction needs {FEWEST} whole results with a value, and this run has {count}"
            )
        size = max(int(_SIZE / math.sqrt(len(roles) + failed.any())), _LEAST_SIZE)

        self.models: list[Committee | None] = []
        for column, signs in zip(losses.T, signs_of(space, partial, roles), strict=True):
            known = ~np.isnan(column)
            data = space.domain, points[known], column[known], noisy, size, signs
            self.models.append(Committee(*data) if known.sum() >= FEWEST else None)
        self._failure = None
        if failed.any():
            self._failure = Committee(space.domain, points, failed.astype(float), True, size)
        assert self.models[0]
        self._first = self.models[0]
        self.results = len(self._first.rows)
        self._explored = Explored(space, self._first, points[~failed], partial)

    def predict(self, x: Floats) -> Prediction:
        """A measurement that has no model is NaN, and so is then the chance of being feasible."""
        blocks = [self._predict(x[start : start + _BLOCK]) for start in range(0, len(x), _BLOCK)]
        return Prediction(*map(np.concatenate, zip(*blocks, strict=True)))

    def _predict(self, x: Floats) -> Prediction:
        points, reached = located(self.space, x)
        means, deviations = np.full((2, len(x), len(self.roles)), np.nan)
        feasible = self._failure.chance_below(points, 0.5) if self._failure else np.ones(len(x))
        for column, (role, model) in enumerate(zip(self.roles, self.models, strict=True)):
            feasible *= _chance_within(model, points, role) if model else np.nan
            if model:
                losses, errors = model.estimate(points)
                # The nearest valid point stands in for one that the model has no place for.
                errors[~reached] = np.hypot(errors[~reached], np.ptp(model.losses))
                means[:, column], deviations[:, column] = role.sign * losses, errors
        far = ~reached | self._explored.is_far(points, deviations[:, 0])
        return Prediction(means, deviations, feasible.clip(0, 1), far)


def located(space: Space, x: Floats) -> tuple[Floats, Bools]:
    """Where rows lie in the domain's coordinates, and which have such a place. The others are at
    the nearest valid point. The level of a fidelity makes no difference."""
    if space.fidelity is not None:
        x = space.at_levels(x, len(space.level_costs) - 1)
    points = space.locate(x)
    lost = np.asarray(np.isnan(points).any(axis=1))
    points[lost] = space.encode(x[lost])
    return points, ~lost


def _within_limits(measurements: Floats, roles: Sequence[Role]) -> Bools:
    _, lows, highs = np.array(roles).T
    return np.asarray(~((measurements < lows) | (measurements > highs)).any(axis=1))


def signs_of(space: Space, partial: Partial | None, roles: Sequence[Role]) -> list[Signs | None]:
    """For each measurement."""
    if partial is None:
        return [None] * len(roles)
    points, usable = located(space, partial.x)
    losses = partial.measurements * [role.sign for role in roles]
    usable &= ~unmeasured(losses[:, 0], _within_limits(partial.measurements, roles))
    shortfalls = partial.shortfalls[:, partial.shortfalls.any(axis=0)]
    known = usable[:, None] & np.isfinite(losses)
    return [
        Signs(points[rows], shortfalls[rows], column[rows])
        for rows, column in zip(known.T, losses.T, strict=True)
    ]


def _chance_within(model: Committee, points: Floats, role: Role) -> Floats:
    """Results that lie on a bound meet it, so the line is drawn halfway to the next one."""
    low, high = sorted((role.sign * role.low, role.sign * role.high))
    seen = model.losses
    if (seen == low).any():
        low = low / 2 + seen[seen < low].max(initial=-np.inf) / 2
    if (seen == high).any():
        high = high / 2 + seen[seen > high].min(initial=np.inf) / 2
    return model.chance_below(points, high) - model.chance_below(points, low)
