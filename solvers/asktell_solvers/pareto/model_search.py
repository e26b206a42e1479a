"""The search for a front on models, for evaluations that are dear."""

import numpy as np

from asktell_solvers.arrays import Bools, Floats, Ints
from asktell_solvers.auto import first_points
from asktell_solvers.pareto.acquisition import FrontAcquisition
from asktell_solvers.pareto.archive import FrontArchive
from asktell_solvers.pareto.plan import aim, fill_front, front_rows
from asktell_solvers.penalties import blown_up, counts_as_failed
from asktell_solvers.solver import Problem, Status
from asktell_solvers.surrogate.archive import Proposal
from asktell_solvers.surrogate.designs import near_start
from asktell_solvers.surrogate.failure_model import FailureModel
from asktell_solvers.surrogate.global_model import GlobalModel
from asktell_solvers.surrogate.gp import GaussianProcess
from asktell_solvers.surrogate.model_solver import ModelSolver
from asktell_solvers.surrogate.selection import GUIDED

_MODELLED = 200
"""About the most results that the models learn from."""
CONSTRAINT_MODELS = 8
"""With more constraints than this, some share a kernel."""


class ModelSearch(ModelSolver):
    """Each objective and constraint has a global model. The next point is that which is expected
    to add the most hypervolume."""

    archive: FrontArchive

    def __init__(self, problem: Problem, seed: int, design_size: int) -> None:
        super().__init__(problem, seed, design_size)
        self.archive = FrontArchive(problem)
        domain, noisy = problem.domain, problem.noisy
        self.objectives = [GlobalModel(domain, noisy, noisy) for _ in range(problem.objectives)]
        groups = min(problem.constraints, CONSTRAINT_MODELS)
        self.constraints = [GlobalModel(domain, noisy) for _ in range(groups)]
        self.failures = FailureModel(domain)
        self.design = np.empty((0, domain.dimension))
        """Those of the first points that have not been handed out."""

    def fill(self, batch: Proposal) -> None:
        archive = self.archive
        outcomes = np.column_stack([archive.losses, archive.constraints])
        outcomes = outcomes[~np.isnan(archive.values)]
        informed = (outcomes != outcomes[:1]).any()
        if count := min(self.design_left(), batch.room) if informed else batch.room:
            self._spread(batch, count)
        if informed and batch.room:
            fill_front(self._acquisition(), batch)

    def status(self) -> Status:
        if self.archive.told < self.design_size:
            return {"phase": "spreading the first points"}
        return {"phase": "widening the front on a model of each objective"}

    def seconds_for(self, observed: int, count: int) -> float:
        told = min(self.archive.told + observed, _MODELLED)
        each = (len(self.objectives) + len(self.constraints)) * (3e-3 + 2e-7 * told**2)
        effort = min(count, GUIDED) + count / 50 if told > 1 else 0
        return 2e-5 * (observed + count) + effort * each

    def _spread(self, batch: Proposal, count: int) -> None:
        domain, start = self.problem.domain, self.problem.start
        if len(self.design) < count:
            earlier = np.concatenate([self.archive.points, batch.outstanding()])
            size = max(count, self.design_left())
            points = first_points.spread(domain, self.rng, size, earlier)
            if not len(earlier):
                points[0, ~domain.categorical] = 0.5
            side = first_points.AROUND_START if self.design_left() else 1.0
            self.design = near_start(domain, start, points, side)
        batch.offer(self.design[:count])
        self.design = self.design[count:]

    def _acquisition(self) -> FrontAcquisition:
        archive, problem = self.archive, self.problem
        failed = counts_as_failed(archive.losses)
        failed |= blown_up(archive.losses, archive.violations == 0)
        limits = self._learn(failed)
        feasible = np.flatnonzero((archive.violations == 0) & ~failed)
        losses = self._believed(feasible) if problem.noisy else archive.losses[feasible]
        front = front_rows(losses)
        leaders = feasible[front] if len(front) else archive.violations.argsort(kind="stable")[:4]
        parents = problem.domain.snap(archive.points[leaders])
        acquisition = FrontAcquisition(problem.domain, self.rng, self.objectives, limits, parents)
        if len(front):
            progress = min(self.taken() / (problem.budget or 2 * self.taken()), 1)
            aim(acquisition, losses[front], archive.losses[~failed], progress, problem.thresholds)
        return acquisition

    def _learn(self, failed: Bools) -> list[GaussianProcess]:
        """Fit all models. Returns those whose outputs should be below 0."""
        archive, limits = self.archive, []
        # A model moves its kernel only when the number of its results changes.
        rows = archive.digest(_MODELLED + archive.told % 20)
        if failed[rows].any():
            self.failures.learn(archive.points[rows], failed[rows])
            limits.append(self.failures.relative_to(0.0))
        rows = np.flatnonzero(~failed)[:1] if failed[rows].all() else rows[~failed[rows]]
        for column, model in enumerate(self.objectives):
            model.fit(archive.points[rows], without_rounding(archive.losses[rows, column]))
        for group, model in enumerate(self.constraints):
            model.fit(archive.points[rows], archive.constraints[rows, group::CONSTRAINT_MODELS])
            limits.append(model.relative_to(0.0))
        return limits

    def _believed(self, rows: Ints) -> Floats:
        """The models' losses. Under noise, the measured front is mostly that of the luckiest."""
        points = self.archive.points[rows]
        return np.array([each.warp.invert(each.predict(points)[0]) for each in self.objectives]).T


def without_rounding(losses: Floats) -> Floats:
    """A model's warp would stretch the gap between 0 and 1e-17 over most of its range."""
    best = losses.min()
    return np.where(losses - best < 1e-6 * (np.median(losses) - best), best, losses)
