"""Expected improvement on the global model, anywhere in the domain."""

from dataclasses import dataclass, replace

import numpy as np

from asktell_solvers.arrays import Floats, Ints
from asktell_solvers.penalties import blown_up, counts_as_failed
from asktell_solvers.solver import Problem
from asktell_solvers.state import Stateful
from asktell_solvers.surrogate.archive import Archive, Proposal
from asktell_solvers.surrogate.criteria import BoldImprovement
from asktell_solvers.surrogate.failure_model import FailureModel
from asktell_solvers.surrogate.global_model import PASS_OR_FAIL, GlobalModel, search_beliefs
from asktell_solvers.surrogate.gp import GaussianProcess
from asktell_solvers.surrogate.inward import Inward
from asktell_solvers.surrogate.sampling import mutants
from asktell_solvers.surrogate.whole_domain import WholeDomain

# The plan: these change along straight lines as the share `_PROGRESS` of it is spent.
_PROGRESS = 0.0, 0.35, 0.7, 0.85, 1.0
_BOLDNESS = 3.0, 2.0, 1.2, 1.0, 0.6
"""How many times the model's uncertainty counts."""
_MARGIN = 0.02, 0.02, 0.02, 0.005, 0.0
"""The share of the values' range by which a gain must exceed the best, so that it is no polish."""
_EFFECTS, _MANY = -1.0, 20
"""See `Beliefs.effects` and `Beliefs.among`."""
_HOPEFUL, _WORTHWHILE = 2.0, 0.02
"""A hope reaches so many standard deviations, and counts from this share of the values' spread."""


class GlobalSearch(Stateful):
    """A search of the whole domain, on models of the objective, constraints and failures."""

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.problem, self.rng = problem, rng
        self.two_valued = False
        self.objective = self._new_objective()
        self.constraints: GlobalModel | None = None
        self.failures: FailureModel | None = None
        self.learned = 0
        self.points, self.violations = np.empty((0, 0)), np.empty(0)
        """Of the results that the objective's model holds."""

    def _new_objective(self) -> GlobalModel:
        domain, noisy = self.problem.domain, self.problem.noisy
        if self.two_valued:
            return GlobalModel(domain, noisy=True, beliefs=PASS_OR_FAIL)
        beliefs = replace(search_beliefs(domain, _MANY), effects=_EFFECTS)
        return GlobalModel(domain, noisy, robust=noisy, beliefs=beliefs)

    def learn(self, archive: Archive, rows: Ints, lazily: bool) -> None:
        """Fit the models to these rows. `lazily`, only once there are a twentieth more."""
        if lazily and archive.told < 1.05 * self.learned:
            return
        self.learned, problem = archive.told, self.problem
        points, values = archive.points[rows], archive.values[rows]
        failed = counts_as_failed(values) | blown_up(values, archive.violations[rows] == 0)
        if failed.any():
            self.failures = self.failures or FailureModel(problem.domain)
            self.failures.learn(points, failed)
            rows, points, values = rows[~failed], points[~failed], values[~failed]
        else:
            self.failures = None  # earlier ones have been replaced, or no longer stand apart
        if problem.constraints:
            self.constraints = self.constraints or GlobalModel(problem.domain, problem.noisy)
            self.constraints.fit(points, archive.constraints[rows])
        two_valued = len(values) > 4 and len(np.unique(values)) == 2
        if two_valued != self.two_valued:
            self.two_valued = two_valued
            self.objective = self._new_objective()
        self.objective.fit(points, values)
        rows = rows[self.objective.rows]
        self.points, self.violations = archive.points[rows], archive.violations[rows]

    def hope(self) -> float:
        """By how much some valid point may yet beat the best result, in the values' own units.
        It is 0 if that is too little to look for."""
        model, domain = self.objective, self.problem.domain
        values = model.gp.values[:, 0]
        ranking = np.lexsort((values, self.violations))
        parents = domain.snap(self.points[ranking[: max(len(ranking) // 3, 4)]])
        points = np.concatenate(
            [domain.sample(self.rng, 96), mutants(domain, self.rng, parents, 96, 0.3)]
        )
        means, deviations = model.predict(points)
        valid = np.ones(len(points), dtype=bool)
        for limit in filter(None, self._limits()):
            valid &= (limit.predict(model.features(points))[0] <= 0).all(axis=1)
        lowest = max((means - _HOPEFUL * deviations)[valid].min(initial=1.0), -0.5)
        levels = np.array([lowest, values[ranking[0]], np.quantile(values, 0.75)])
        hoped, best, poor = model.warp.invert(levels).tolist()
        return best - hoped if best - hoped > _WORTHWHILE * abs(poor - best) else 0.0

    def fill(self, batch: Proposal, progress: float) -> None:
        """`progress` runs from 0 to 1 as the evaluations are spent."""
        model, domain = self.objective, self.problem.domain
        progress = 1.0 if self.failures and self.failures.is_in_vain else progress
        means = model.gp.fitted()[:, 0]
        ranking = np.lexsort((means, self.violations))
        improvement = None
        if not (self.problem.constraints and self.violations[ranking[0]]):
            # Under noise the lowest value is mostly the luckiest, so the model's word counts.
            # But until noise is evident, what it smooths away may as well be a narrow dip.
            values = means if model.noisy else (means + model.gp.values[:, 0]) / 2
            best = values[self.violations == 0].min(initial=values.max())
            boldness = float(np.interp(progress, _PROGRESS, _BOLDNESS))
            # Where evaluations fail the model stays unsure for ever, which must earn no bonus.
            power = 0.0 if self.failures else 0.5
            improvement = BoldImprovement(best, boldness, model.noise(), power)
        acquisition = Inward(domain, model.features, model.gp, improvement, *self._limits())
        acquisition.demand(float(np.interp(progress, _PROGRESS, _MARGIN)))
        leaders = domain.snap(self.points[[*ranking[:4], means.argmin()]])
        _GlobalLandscape(acquisition, domain, self.rng, leaders, batch).fill(batch, starts=128)

    def _limits(self) -> tuple[GaussianProcess | None, GaussianProcess | None]:
        """Of the constraints and of the failures. Their outputs should be below 0."""
        constraints = self.constraints.relative_to(0.0) if self.constraints else None
        return constraints, self.failures.relative_to(0.0) if self.failures else None


@dataclass
class _GlobalLandscape(WholeDomain):
    """An acquisition whose candidates are screened once and then mutated."""

    acquisition: Inward
    batch: Proposal

    def candidates(self, count: int) -> Floats:
        """Of points from all over and near the leaders, the best and their mutants."""
        domain, rng, archive = self.domain, self.rng, self.batch.archive
        # Many real optima lie on bounds, so every other point is free to go there.
        self.acquisition.holds = (archive.told + len(self.batch.outstanding())) % 2 == 0
        near = mutants(domain, rng, self.leaders, count, 0.3)
        pool = np.concatenate([domain.sample(rng, count), near])
        pool = pool[np.argsort(-self(pool))[: max(count // 16, 4)]]
        return np.concatenate([pool, mutants(domain, rng, pool, count, 0.2)])

    def climb(self, point: Floats, score: float) -> Floats:
        if self.domain.categorical.all():
            return point[None]
        return super().climb(point, score)
