"""The results of one level of one run, and the models of them."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from asktell_solvers.arrays import Bools, Floats, digest
from asktell_solvers.guide.curves import Curve, Curves
from asktell_solvers.pareto.archive import FrontArchive
from asktell_solvers.pareto.geometry import losses_of
from asktell_solvers.pareto.model_search import CONSTRAINT_MODELS, without_rounding
from asktell_solvers.penalties import blown_up, counts_as_failed, unmeasured
from asktell_solvers.solver import Problem, Results
from asktell_solvers.space.domain import Domain
from asktell_solvers.state import Stateful
from asktell_solvers.surrogate.archive import Archive
from asktell_solvers.surrogate.failure_model import FailureModel
from asktell_solvers.surrogate.features import Features
from asktell_solvers.surrogate.global_model import CAPACITY, search_beliefs
from asktell_solvers.surrogate.gp import GaussianProcess
from asktell_solvers.surrogate.informed_model import InformedModel

_DEEPEST_WITH_PINS = 3.0


class Source(Stateful):
    """Results that measure one function, with a model of each objective and constraint.

    Results at other values of fixed parameters are kept `aside`. The models are then fitted with
    those parameters as further coordinates, and consulted at the values that are now fixed.
    The step of the values in `curves` is one more such coordinate.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.archive = FrontArchive(problem) if problem.objectives > 1 else Archive(problem)
        self.aside: Results | None = None
        """Their points begin with how far each fixed parameter was from its present value."""
        self.curves = Curves(problem)
        self.told = self.learned = 0
        self.is_pinned = False
        self.fitted: list[InformedModel] = []
        self.models: list[InformedModel] = []
        """Of the objectives and then of the constraints. None until two results differ."""
        self.failures: FailureModel | None = None
        self.points = self.losses = np.empty((0, 0))
        """Of the results that the models have learned from."""
        self.violations: Floats = np.empty(0)
        """The same. They are infinite for results that cannot be had again."""

    def add(self, results: Results, offsets: Floats | None = None) -> None:
        """`offsets` has a column for each fixed parameter."""
        self.told += len(results.ids)
        results = replace(results, residuals=None)
        if offsets is not None and offsets.any():
            apart = np.asarray(offsets.any(axis=1))
            aside = replace(results, points=np.hstack([offsets, results.points])).select(apart)
            aside = Results.join([self.aside, aside]) if self.aside else aside
            self.aside, results = (
                aside.select(digest(aside.values, CAPACITY)),
                results.select(~apart),
            )
        self.archive.add(results)

    def add_curves(self, curves: Sequence[Curve]) -> None:
        """The results of those that have finished are to be added as well."""
        self.curves.add(curves)
        for curve in curves:
            if curve.stopped:
                self.told += 1
                self.archive.avoid(curve.point)

    def prepare_for_pins(self) -> None:
        """A pin may rule the best values out, and a deep warp would squeeze all others together."""
        if not self.is_pinned:
            self.is_pinned, self.learned, self.fitted = True, 0, []

    def taken(self) -> int:
        """Results so far, told or pending."""
        return self.told + len(self.archive.pending)

    def is_informed(self) -> bool:
        """Whether its models owe something to other results than those in its archive."""
        return bool(self.aside or self.curves.stopped) or any(
            model.gp.links for model in self.models
        )

    def limits(self) -> list[GaussianProcess]:
        """The processes whose outputs should be below 0."""
        models = [*self.models[self.problem.objectives :], self.failures]
        return [model.relative_to(0.0) for model in models if model]

    def fails_where(self, other: "Source") -> bool:
        """Whether most of its points in the other's failing regions have failed too."""
        if not (self.failures and other.failures):
            return False
        expected = other.failures.estimate(self.archive.points)[0] > 0
        return bool(2 * counts_as_failed(self.archive.values)[expected].sum() > expected.sum())

    def learn(self, informants: Sequence["Source"]) -> None:
        """Fit the models, unless nothing is new. Those of the `informants` are fitted already."""
        informants = [each for each in informants if each.models]
        self.archive.settle()
        if (known := self.told + sum(each.learned for each in informants)) == self.learned:
            return
        self.learned = known
        offsets, points, losses, constraints, violations = self._with_curves(*self._rows())
        steps = offsets[:, -1] if self.curves.stopped else np.full(len(points), 0.5)
        early, far = steps < 0.5, self._far(losses, violations == 0, bool(informants))
        for step in np.unique(steps[far]):  # a healthy curve may begin far above where all end
            rows = steps == step
            far[rows] &= self._far(
                losses[rows], (early | (violations == 0))[rows], bool(informants)
            )
        failed = far | counts_as_failed(losses)
        if not failed.any():
            self.failures = None  # earlier ones have been replaced, or no longer stand apart
        elif not failed.all():
            self.failures = self.failures or FailureModel(self.problem.domain)
            # A curve that was stopped has not shown that it would not fail.
            shown = failed | ~early if (~failed & ~early).any() else np.ones_like(failed)
            self.failures.learn(points[shown], failed[shown])
        self.points, self.losses = points[~failed], losses[~failed]
        self.violations, constraints = violations[~failed], constraints[~failed]
        outcomes = np.hstack([self.losses, constraints])
        known = np.isfinite(outcomes)
        if not (known.any(axis=0).all() and (known & (outcomes != outcomes[:1])).any()):
            self.models = []
            return
        several = self.problem.objectives > 1
        columns = list(self.losses.T.copy())
        for column in columns if several else ():
            column[np.isfinite(column)] = without_rounding(column[np.isfinite(column)])
        groups = range(min(self.problem.constraints, CONSTRAINT_MODELS))
        columns += [constraints[:, group::CONSTRAINT_MODELS] for group in groups]
        self._fit(np.hstack([offsets, points])[~failed], columns, informants)
        if (early := early[~failed]).any():
            ends = [
                each.warp.invert(each.predict(self.points[early])[0])
                for each in self.models[: self.problem.objectives]
            ]
            self.losses[early] = np.array(ends).T
            self._settle_stopped()

    def _far(self, losses: Floats, feasible: Bools, is_informed: bool) -> Bools:
        """The rows whose values are so high that they are best treated as failures."""
        if self.aside or self.is_pinned:  # under a pin, they may be the best there are
            return np.zeros(len(losses), dtype=bool)
        if is_informed:  # its first results may all be at the optimum, and any other far above
            return np.asarray(np.all([unmeasured(each, feasible) for each in losses.T], axis=0))
        return blown_up(losses, feasible)

    def _settle_stopped(self) -> None:
        """Have the objectives' models take their predictions at stopped points for facts. Any doubt
        would draw the search back there, for last values that it is never allowed to see."""
        for model in self.models[: self.problem.objectives]:
            features = model.features(np.array(self.curves.abandoned))
            model.gp = model.gp.believing(features, model.gp.predict(features)[0])

    def _fit(self, points: Floats, columns: list[Floats], informants: list["Source"]) -> None:
        problem = self.problem
        extra = points.shape[1] - problem.domain.dimension
        if not self.fitted or self.fitted[0].dimension != points.shape[1]:
            domain = _widened(problem.domain, extra)
            beliefs, noisy = search_beliefs(domain), problem.noisy
            self.fitted = [InformedModel(domain, noisy, noisy, beliefs) for _ in columns]
        for index, (model, values) in enumerate(zip(self.fitted, columns, strict=True)):
            if values.size == len(values):  # columns that share a kernel cannot share a link
                model.informants = [each.models[index] for each in informants]
            known = np.isfinite(values).reshape(len(values), -1).all(axis=1)
            model.deepest = _DEEPEST_WITH_PINS if self.is_pinned else np.inf
            model.fit(points[known], values[known])
        self.models = (
            [_narrowed(each, problem.domain) for each in self.fitted] if extra else self.fitted
        )

    def _rows(self) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        """Offsets, points, losses, constraint values and violations of the rows to learn from."""
        archive, aside, d = self.archive, self.aside, self.problem.domain.dimension
        losses = archive.losses if isinstance(archive, FrontArchive) else archive.values[:, None]
        rows = archive.digest(CAPACITY) if len(losses) > CAPACITY else np.arange(len(losses))
        own = (
            archive.points[rows],
            losses[rows],
            archive.constraints[rows],
            archive.violations[rows],
        )
        if not aside:
            return np.empty((len(rows), 0)), *own
        offsets = np.vstack(
            [aside.points[:, :-d], np.zeros((len(rows), aside.points.shape[1] - d))]
        )
        offsets = offsets[:, offsets.any(axis=0)]
        widths = offsets.max(axis=0, initial=0) - offsets.min(axis=0, initial=0)
        others = (
            aside.points[:, -d:],
            losses_of(aside) if aside.objectives is not None else aside.values[:, None],
            aside.constraints,
            aside.values + np.inf,
        )
        points, losses, constraints, violations = map(np.concatenate, zip(others, own, strict=True))
        return 0.5 + offsets / widths, points, losses, constraints, violations

    def _with_curves(self, offsets: Floats, *others: Floats) -> tuple[Floats, ...]:
        """Those `_rows` after the ones of the curves, with the step as the last offset."""
        curves, count = self.curves, len(self.curves.points)
        if not curves.stopped:
            return offsets, *others
        wide = np.full((count + len(offsets), offsets.shape[1] + 1), 0.5)
        wide[count:, :-1] = offsets
        wide[:count, -1] -= curves.earliness()
        losses, constraints = np.hsplit(curves.outcomes, [self.problem.objectives])
        early = curves.points, losses, constraints, np.full(count, np.inf)
        return wide, *map(np.concatenate, zip(early, others, strict=True))


def _widened(domain: Domain, extra: int) -> Domain:
    """What a model needs to know of the domain, with more floats in front."""
    wide = Domain(extra + domain.dimension)
    wide.levels[extra:], wide.categorical[extra:] = domain.levels, domain.categorical
    return wide


def _narrowed(model: InformedModel, domain: Domain) -> InformedModel:
    """The model without its first coordinates, which it takes to be at the middle."""
    extra = model.dimension - domain.dimension
    narrow, kernel = copy.copy(model), model.gp.kernel
    narrow.gp = copy.copy(model.gp)
    axes = np.eye(len(kernel.centre))[extra:]
    narrow.gp.kernel = replace(kernel, centre=kernel.centre[extra:], axes=axes)
    narrow.features = Features(domain, model.features.widest_code)
    return narrow
