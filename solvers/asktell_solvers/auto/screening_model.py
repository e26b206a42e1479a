"""Predicts a population's results from its latest ones."""

from dataclasses import replace

import numpy as np

from asktell_solvers.arrays import Floats, Ints
from asktell_solvers.penalties import penalties
from asktell_solvers.solver import Problem, Results
from asktell_solvers.state import Stateful
from asktell_solvers.surrogate.features import Features
from asktell_solvers.surrogate.gp import GaussianProcess
from asktell_solvers.surrogate.kriging import LocalKriging
from asktell_solvers.surrogate.warping import normalized

_HUGE = 1e100
_POINTS_PER_FEATURE = 12


class ScreeningModel(Stateful):
    """Local models of the objective and the constraints, on the latest results."""

    def __init__(self, problem: Problem) -> None:
        self.features = Features(problem.domain)
        count = self.features.count
        self.capacity = min(_POINTS_PER_FEATURE * count + 10, 400)
        self.objective = LocalKriging("matern52", count, noisy=False, warps=True)
        self.constraints = LocalKriging("matern52", count, noisy=False)
        self.recent: list[Results] = []
        self.news: list[Results] = []
        self.models: list[GaussianProcess] = []
        """Of the objective, and of the constraints if there are any."""
        self.values = self.sizes = np.empty(0)
        """The values behind the first model, and the units of the second."""

    def add(self, results: Results) -> None:
        self.news.append(results)

    def is_ready(self) -> bool:
        return bool(self.models)

    def seconds(self) -> float:
        return 1e-3 + 1.5e-7 * self.capacity**2

    def refit(self) -> None:
        if not self.news:
            return
        rows = Results.join([*self.recent, *self.news])
        rows = rows.select(np.arange(len(rows.ids))[-self.capacity :])
        self.recent, self.news, self.models = [rows], [], []
        usable = (np.abs(rows.values) < _HUGE) & (np.abs(rows.constraints) < _HUGE).all(axis=1)
        if usable.any():
            usable &= ~penalties(rows.values)
        # The models know nothing of failures, and would lead the search straight into them.
        if usable.sum() < self.features.count + 2 or not usable[-self.capacity // 4 :].all():
            return
        rows = rows.select(usable)
        rows = rows.select(np.lexsort((rows.values, rows.violations())))
        if np.ptp(rows.values) == 0:
            return
        points, self.values = self.features(rows.points), rows.values
        self.models.append(self.objective.update(points, normalized(rows.values)[:, None]))
        if rows.constraints.size:
            self.sizes = np.abs(rows.constraints).max(axis=0) + 1 / _HUGE
            self.models.append(self.constraints.update(points, rows.constraints / self.sizes))

    def rank(self, points: Floats) -> tuple[Ints, float]:
        """The rows, the most promising first, and how the uncertainty of the predictions compares
        with their differences."""
        features = self.features(points)
        means, deviations = self.models[0].predict(features)
        hopes, excess = (means - deviations)[:, 0], np.zeros(len(points))
        for model in self.models[1:]:
            limits, errors = model.predict(features)
            excess = np.maximum(limits - errors, 0.0).sum(axis=1)
            binding = (limits + 2 * errors > 0).any(axis=0)
            means = np.column_stack([means, limits[:, binding]])
            deviations = np.column_stack([deviations, errors[:, binding]])
        doubts = np.square(deviations).mean(axis=0) / (means.var(axis=0) + 1 / _HUGE)
        return np.lexsort((hopes, excess)), float(np.sqrt(doubts.max()))

    def complete(self, told: list[Results], ids: Ints, points: Floats) -> Results:
        """A whole generation: what was `told`, and predictions for the other points."""
        features, model = self.features(points), self.models[0]
        limits = np.empty((len(ids), 0))
        if len(self.models) > 1:
            limits = self.models[1].predict(features)[0] * self.sizes
        # The model has warped the values. Beyond their range, the way back is a straight line.
        warped, values = np.sort(model.values[:, 0]), np.sort(self.values)
        means = model.predict(features)[0][:, 0]
        middle = max(len(values) // 2, int(values.searchsorted(values[0], "right")))
        slope = (values[middle] - values[0]) / max(warped[middle] - warped[0], 1 / _HUGE)
        beyond = means - np.clip(means, warped[0], warped[-1])
        predicted = np.interp(means, warped, values) + slope * beyond
        generation = Results.join([*told, Results(ids, points, predicted, limits)])
        # No prediction may set a record, or the run could never be seen to improve on it.
        shift = max(0.0, values[0] - predicted.min(initial=np.inf))
        return replace(generation, values=generation.values + shift)
