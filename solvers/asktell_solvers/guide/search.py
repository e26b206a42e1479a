"""Chooses points, and a level for each, on models that draw on all sources."""

import math
from typing import NamedTuple

import numpy as np

from asktell_solvers.arrays import Floats, Ints
from asktell_solvers.auto.first_points import AROUND_START, FIRST_POINTS, spread
from asktell_solvers.guide.acquisition import acquisition_on
from asktell_solvers.guide.new_ground import NewGround
from asktell_solvers.guide.origins import THIS_RUN
from asktell_solvers.guide.source import Source
from asktell_solvers.pareto.plan import fill_front
from asktell_solvers.solver import Problem
from asktell_solvers.space.domain import Domain
from asktell_solvers.state import Stateful
from asktell_solvers.surrogate.archive import Proposal
from asktell_solvers.surrogate.designs import near_start

_OPENING_SHARE, _OPENING_PER_PARAMETER = 0.17, 8
"""The most that the cheapest level gets before the last has a turn: of the budget, in points."""
_MIDDLE_PER_PARAMETER = 3
"""The same for each level in between. Together they get that share of the budget once more."""
_OPEN_BUDGET = 50
"""What stands in for the budget there if the run has none."""
_BROKEN_AFTER = 20
"""That opening ends early if it has so many results and all are failures."""
_SPREAD = 0.75
"""The share of that opening that is spread evenly."""
_COMPARED, _GOOD = 3, 0.75
"""How many of an informant's points are evaluated to test it, and from which best share of them."""
_SCOUTS_PER_FINE, _COARSE_PER_FINE = 0.7, 1.5
"""What bold points at coarse levels may cost per point sent to the last, and what all may."""
_KEENNESS = 2.0
"""A coarse result teaches about other points too, so what it teaches about its own counts more."""
_NEW_GROUND_PER_PARAMETER = 3
"""Points that go to what widened ranges have added, of at most half the remaining budget."""
_HOPES = 3
"""Around so many of the other sources' points it also searches: those that score best."""
_RELATED = 8
"""How many sources from related runs are consulted: the latest."""


class _Plan(NamedTuple):
    """How many times the models' uncertainty counts as the share `_PROGRESS` of the budget is
    spent, and what a point loses at first for each parameter on a bound."""

    boldness: tuple[float, float, float]
    shyness: float = 0.0
    polishes: bool = False
    """Whether gains within the `_MARGIN` count."""


_PROGRESS = 0.0, 0.7, 1.0
_MARGIN = (0.0, 0.6, 0.8, 1.0), (0.025, 0.01, 0.002, 0.0)
"""By progress, the share of the values' range by which a gain must exceed the best."""
_DIRECT = _Plan((1.8, 1.1, 0.5))
_SCOUTING = _Plan((2.5, 1.5, 1.0), shyness=1.5)
_PINNED = _Plan((1.0, 0.7, 0.5))
"""What a bold point would teach under one pin may be of no use under the next."""
_STOPPABLE = _Plan((5.5, 2.2, 0.6))
"""Where a poor point is soon stopped, and so costs little."""
_TRUSTING = _Plan((0.3, 0.3, 0.3), polishes=True)
_ON_NEW_GROUND = _Plan((0.7, 0.7, 0.7)), _Plan((3.0, 3.0, 3.0))
"""By turns: following the old results' slope, and looking for other basins."""


class GuidedSearch(Stateful):
    """The sources of a run, and the search on their models."""

    def __init__(self, problem: Problem, costs: Floats, rng: np.random.Generator) -> None:
        self.problem, self.costs, self.rng = problem, costs, rng
        self.levels = [Source(problem) for _ in costs]
        self.related: dict[tuple[int, int], Source] = {}
        self.spent = np.zeros(len(costs))
        """Per level, what the points that it proposed have cost."""
        self.left = math.inf
        """How much of the budget is neither spent nor promised."""
        self.design = np.empty((0, problem.domain.dimension))
        """Points that have been spread and not handed out."""
        self.new_ground: NewGround | None = None
        self.on_new_ground = 0
        """How many points it has proposed there."""

    @property
    def direct(self) -> Source:
        return self.levels[-1]

    def source(self, run: int, level: int) -> Source:
        if run == THIS_RUN:
            return self.levels[level]
        self.related[run, level] = self.related.pop((run, level), Source(self.problem))
        self.related = dict(list(self.related.items())[-_RELATED:])
        return self.related[run, level]

    def learn(self) -> None:
        related = list(self.related.values())
        for source in related:
            source.learn([])
        below: list[Source] = []
        for source in self.levels:
            source.learn(
                [*below[::-1], *related] if source is self.direct else below[-1:] or related
            )
            if source.models:
                below.append(source)

    def is_promising(self) -> bool:
        """Whether other sources have been seen to help, or have not been put to the test."""
        if not (self.related or len(self.costs) > 1):
            return bool(self.direct.aside or self.direct.curves.stopped)
        if self.direct.taken() < FIRST_POINTS:
            return True
        self.learn()
        return self.direct.is_informed()

    def new_ground_left(self) -> int:
        """How many more points go to the new ground."""
        wished = _NEW_GROUND_PER_PARAMETER * (self.problem.domain.dimension + 1)
        size = min(wished, (self.left + self.on_new_ground) / 2) if self.new_ground else 0
        return max(int(size) - self.on_new_ground, 0)

    def propose_on_new_ground(self, count: int) -> tuple[Floats, Ints]:
        """At the last level. With none, that ground is given up."""
        assert self.new_ground
        self.learn()
        batch = Proposal(self.direct.archive, min(count, self.new_ground_left()))
        if self.direct.models:
            plan = _ON_NEW_GROUND[self.on_new_ground % 2 or batch.room > 1]
            self._search(batch, self.direct, self.new_ground, plan, [])
        batch.offer(self.new_ground.sample(self.rng, batch.room))
        self.on_new_ground += len(batch.points)
        self.new_ground = self.new_ground if batch.points else None
        return self.charge(batch.offered(), len(self.costs) - 1)

    def opening_left(self, level: int = 0) -> int:
        """How many more points a coarse level gets before the last has a turn."""
        values, cost = self.levels[level].archive.values, self.costs[level]
        if len(self.costs) == 1 or (len(values) >= _BROKEN_AFTER and np.isnan(values).all()):
            return 0
        budget = self._charged() + self.left if self.left < math.inf else _OPEN_BUDGET
        each = _MIDDLE_PER_PARAMETER if level else _OPENING_PER_PARAMETER
        share = _OPENING_SHARE / (len(self.costs) - 2 if level else 1)
        size = min(each * (self.problem.domain.dimension + 1), share * budget / cost)
        if level and size < _COMPARED:  # too few to learn anything from
            return 0
        return max(int(min(size - self.levels[level].taken(), (self.left - 1) / cost)), 0)

    def propose(
        self, count: int, domain: Domain, level: int | None, modelled: bool
    ) -> tuple[Floats, Ints]:
        """At most `count` new points with their levels, and none only if there are none.
        With a `level`, all are at that one."""
        last = len(self.costs) - 1
        if domain is not self.problem.domain:
            self.direct.prepare_for_pins()
        if modelled:
            self.learn()
        choosing = modelled and level is None and last > 0
        for coarse in range(last):
            if choosing and (opening := self.opening_left(coarse)):
                choosing, level, count = False, coarse, min(count, opening)
        choosing = choosing and self.direct.taken() >= _COMPARED and bool(self.direct.models)
        if choosing and self._allowance(_SCOUTS_PER_FINE) >= self.costs[0]:
            batch = Proposal(self.direct.archive, count)
            self._search(batch, self.direct, domain, _SCOUTING, self.levels[:-1])
            points = batch.offered()
            levels = self._best_levels(points, self._allowance(_SCOUTS_PER_FINE))
            if (levels < last).any():
                return self.charge(points[levels < last], levels[levels < last])
        level = last if level is None else level
        batch = Proposal(self.levels[level].archive, count)
        if modelled:
            self._fill(batch, self.levels[level], domain)
        while batch.room and batch.offer(domain.sample(self.rng, batch.room + 1000)):
            pass
        points = batch.offered()
        if choosing:
            return self.charge(points, self._best_levels(points, self._allowance(_COARSE_PER_FINE)))
        return self.charge(points, level)

    def _allowance(self, per_fine: float) -> float:
        """How much more may be spent on coarse levels. A result at the last level ends the run."""
        return float(min(per_fine * self.spent[-1] - self.spent[:-1].sum(), self.left - 1)) + 1e-9

    def charge(self, points: Floats, levels: Ints | int) -> tuple[Floats, Ints]:
        """Count proposed points as spent, and return them with a level each."""
        levels = np.full(len(points), levels)
        np.add.at(self.spent, levels, self.costs[levels])
        self.left -= self.costs[levels].sum()
        return points, levels

    def _fill(self, batch: Proposal, source: Source, domain: Domain) -> None:
        others = [*self.levels[::-1], *list(self.related.values())[::-1]]
        informants = [each for each in others if each.models and each is not source]
        enough = _COMPARED if informants else FIRST_POINTS
        if source is not self.direct and not informants:
            enough = max(enough, int(_SPREAD * (source.taken() + self.opening_left())))
        if source.models and (source.taken() >= enough or source.aside):
            plan = _DIRECT if source is self.direct else _SCOUTING
            plan = plan if domain is self.problem.domain else _PINNED
            plan = _STOPPABLE if source.curves.stopped else plan
            self._search(batch, source, domain, plan, informants)
        elif informants:
            self._compare(batch, source, domain, max(informants, key=lambda each: each.told))
        else:
            self._spread(batch, domain, enough - source.taken())

    def _search(
        self,
        batch: Proposal,
        source: Source,
        domain: Domain,
        plan: _Plan,
        others: list[Source],
    ) -> None:
        progress = 1.0 if source.failures and source.failures.is_in_vain else self._progress()
        margin = 0.0 if plan.polishes else float(np.interp(progress, *_MARGIN))
        acquisition = acquisition_on(source, domain, self.rng, progress, margin)
        acquisition.boldness = float(np.interp(progress, _PROGRESS, plan.boldness))
        acquisition.shyness = plan.shyness * (1 - progress) ** 2
        for level in self.levels:
            if level.archive is not batch.archive and level.archive.pending:
                acquisition.expect(np.array(list(level.archive.pending.values())[-64:]))
        acquisition.limits += [
            each.failures.relative_to(0.0)
            for each in others
            if each.failures and source.fails_where(each)
        ]
        # Along a limit the peaks are too thin to find by chance, but other sources have been there.
        if tried := [each.points for each in others if each.models]:
            points = domain.snap(np.concatenate(tried))
            hopes = points[np.argsort(-acquisition(points))[:_HOPES]]
            acquisition.leaders = np.concatenate([acquisition.leaders, hopes])
        if self.problem.objectives > 1:
            fill_front(acquisition, batch)
        else:
            acquisition.fill(batch, starts=64)

    def _compare(self, batch: Proposal, source: Source, domain: Domain, informant: Source) -> None:
        """The informant's best guess, and then good points of it that lie far apart. Their results
        show how far it can be trusted."""
        if not source.taken():
            first = Proposal(source.archive, 1)
            self._search(first, informant, domain, _TRUSTING, [])
            batch.offer(first.offered())
        ranks = informant.losses.argsort(axis=0).argsort(axis=0).min(axis=1)
        good = np.lexsort((ranks, informant.violations))[: int(_GOOD * len(ranks)) + 1]
        points, features = domain.snap(informant.points[good]), informant.models[0].features
        while batch.room and len(points):
            taken = features(np.concatenate([source.archive.points, batch.outstanding()]))
            gaps = np.square(features(points)[:, None] - taken[-64:]).sum(axis=2)
            farthest = gaps.min(axis=1, initial=np.inf).argmax()
            batch.offer(points[[farthest]])
            points = np.delete(points, farthest, axis=0)

    def _spread(self, batch: Proposal, domain: Domain, planned: int) -> None:
        whole, start, count = self.problem.domain, self.problem.start, batch.room
        if len(self.design) < count:
            earlier = whole.snap(np.concatenate([batch.archive.points, batch.outstanding()]))
            points = spread(whole, self.rng, max(count, planned), earlier)
            self.design = near_start(whole, start, points, AROUND_START if planned > 0 else 1.0)
        batch.offer(domain.snap(self.design[:count]))
        self.design = self.design[count:]

    def _charged(self) -> float:
        return float(self.direct.taken() - self.direct.curves.saved + self.spent[:-1].sum())

    def _progress(self) -> float:
        spent = self._charged()
        return float(spent / (spent + self.left - 1 + 1e-9)) if self.left < math.inf else 0.5

    def _best_levels(self, points: Floats, allowance: float) -> Ints:
        """For each point, the level that would teach the most about it for its cost (after Huang,
        Allen, Notz and Miller 2006)."""
        last = len(self.costs) - 1
        worth = np.zeros((last + 1, len(points)))
        for index, model in enumerate(self.direct.models):
            forecast = model.gp.forecast(model.features(points))
            whole = model.gp.lessons(forecast, model.gp)
            for level, source in enumerate(self.levels[:-1]):
                if source.models:
                    share = model.gp.lessons(forecast, source.models[index].gp) / whole
                    worth[level] += _KEENNESS * share / len(self.direct.models)
        worth[last] = 1.0
        for level, source in enumerate(self.levels[:-1]):
            if source.failures:
                worth[level] *= source.failures.estimate(points)[0] < 0
            worth[level] *= [Proposal(source.archive, 1).offer(each[None]) for each in points]
        levels: Ints = (worth / self.costs[:, None]).argmax(axis=0)
        spending = np.cumsum(np.where(levels < last, self.costs[levels], 0.0))
        return np.where(spending <= allowance, levels, last)
