"""The score of points on a source's models."""

import numpy as np

from asktell_solvers.arrays import Floats
from asktell_solvers.guide.source import Source
from asktell_solvers.pareto.acquisition import FrontAcquisition
from asktell_solvers.pareto.improvement import Goal
from asktell_solvers.pareto.plan import aim, front_rows
from asktell_solvers.space.domain import Domain
from asktell_solvers.surrogate.criteria import ExpectedImprovement

_LEADERS = 5


class _BestAcquisition(FrontAcquisition):
    """The acquisition for one objective, whose front is its best value."""

    margin = 0.0

    def improve(self, front: Floats, goal: Goal | None = None) -> None:
        self.front, self.goal = front, goal  # type: ignore[assignment]
        expected = ExpectedImprovement(float(self.warps[0](front.min(axis=0))[0]) - self.margin)
        self.improvement = lambda means, deviations: expected(means[0], deviations[0])


def acquisition_on(
    source: Source, domain: Domain, rng: np.random.Generator, progress: float, margin: float
) -> FrontAcquisition:
    """With one objective, a gain counts as far as it exceeds the `margin`."""
    problem = source.problem
    models, limits = source.models[: problem.objectives], source.limits()
    points, feasible = source.points, source.violations == 0
    # With a pin, the results to beat are those that the same settings would give under it.
    supposed = domain is not problem.domain or not np.isfinite(source.violations).any()
    if supposed:
        points, feasible = domain.snap(points), np.ones(len(points), dtype=bool)
        for gp in limits:
            feasible &= (gp.predict(models[0].features(points))[0] <= 0).all(axis=1)
    losses = source.losses[feasible]
    if supposed or problem.noisy or problem.objectives == 1:
        believed = [each.warp.invert(each.predict(points[feasible])[0]) for each in models]
        losses = np.array(believed).T
    several = problem.objectives > 1
    best = front_rows(losses) if several else losses[:, 0].argsort(kind="stable")[:_LEADERS]
    nearest = source.violations.argsort(kind="stable")[:_LEADERS]
    leaders = domain.snap(points[feasible][best] if len(best) else points[nearest])
    if several:
        acquisition = FrontAcquisition(domain, rng, models, limits, leaders)
        if len(best):
            aim(acquisition, losses[best], source.losses, progress, problem.thresholds)
        return acquisition
    single = _BestAcquisition(domain, rng, models, limits, leaders)
    if not source.curves.stopped:  # or it would shun the best places, once one was stopped there
        single.noises = [models[0].noise()]
    single.margin = 0.0 if supposed else margin
    if len(best):
        single.improve(losses[best])
    return single
