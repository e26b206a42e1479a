"""The search on models, with which `auto` opens and on which it spends a small budget.

Each point comes from the global model, or from a descent on a local one. Both predict every
result before they learn it, and the descent takes over while its predictions are the better.
It pauses when it only polishes, for as long as the global model hopes for far more elsewhere.
"""

import math
from collections import deque

import numpy as np

from asktell_solvers.arrays import Ints
from asktell_solvers.auto.first_points import AROUND_START, FIRST_POINTS, spread
from asktell_solvers.auto.noise_check import NoiseCheck
from asktell_solvers.auto.zoom import next_side
from asktell_solvers.solver import Problem, Status
from asktell_solvers.surrogate.archive import Proposal
from asktell_solvers.surrogate.designs import near_start
from asktell_solvers.surrogate.global_model import CAPACITY
from asktell_solvers.surrogate.global_search import GlobalSearch
from asktell_solvers.surrogate.local_search import LocalSearch
from asktell_solvers.surrogate.model_solver import ModelSolver
from asktell_solvers.surrogate.selection import GUIDED

_LEAD, _LEAD_TO_STAY, _LEAD_AT_END = 0.4, 0.2, -0.3
"""The lead that the local model needs to take over, to go on, and to get the plan's end."""
_ENDING, _CONSTRAINED_ENDING = 0.9, 0.6
"""Where that end begins. Only the descent finds a point at which several constraints meet."""
_LEAD_PER_DEPTH = 0.06
_POLISH = 0.05
"""A descent only polishes if its latest gains are below this share of the global model's hope."""
_PAUSED, _PAUSE_PROGRESS = 30, 0.55
"""It then pauses, for at most so many points of a run. With a fair result in hand, they are at
least as bold as at this share of the plan."""
_FORGETTING = 0.12
"""The weight of the latest result in the lead."""
_NEGLIGIBLE = 3e-3
"""Errors below this share of the values' range give neither model a lead."""
_STREAK, _UNSURPRISING = 6, 0.01
"""After so many errors in a row below this share, the global model has nothing left to find."""
_COARSE = 30
"""Levels. If no parameter has more, there are no short steps for a descent to take."""
_TINY_SIDE = 0.01
"""A search in a box narrower than this is beyond the global model's sight."""


def usual_length(dimension: int) -> int:
    """Evaluations in which models do most of what they can."""
    return max(25 * dimension, 150)


class ModelSearch(ModelSolver):
    """A solver for some hundreds of evaluations, which plans for `problem.budget`."""

    def __init__(self, problem: Problem, seed: int) -> None:
        super().__init__(problem, seed, FIRST_POINTS)
        self.design = np.empty((0, problem.domain.dimension))
        """Those of the first points that have not been handed out."""
        self.side = AROUND_START
        self.zooming = problem.start is not None
        self.noise_check = NoiseCheck()
        self.descent_ids: list[int] = []
        self.paused = 0
        self._begin_models()

    def _begin_models(self) -> None:
        self.wide = GlobalSearch(self.problem, self.rng)
        self.local = LocalSearch(self.problem, self.rng, "matern52", "ei")
        self.descending = self.pausing = False
        self.lead = 0.0
        """The logarithm of the global model's recent errors over the local model's."""
        self.misses = deque([math.inf], maxlen=_STREAK)
        """The global model's errors at the latest points that it chose."""
        self.judged = self.archive.told

    def fill(self, batch: Proposal) -> None:
        archive = self.archive
        if self.zooming and archive.told >= self.design_size:
            self._zoom()
        if self.noise_check.finds_noise(archive):
            self.problem.noisy = True
            self._begin_models()
        outcomes = np.column_stack([archive.values, archive.constraints])
        alike = (outcomes == outcomes[:1]).all()  # on a plateau a model would try only corners
        informed = np.isfinite(archive.values).sum() > 1 and not alike
        if count := min(self.design_left(), batch.room) if informed else batch.room:
            self._spread(batch, count)
        if informed and batch.room:
            self._choose(batch)

    def status(self) -> Status:
        if self.archive.told < self.design_size:
            return {"phase": "spreading the first points"}
        if self.descending:
            return {"phase": "descending on a local model", "radius": self.local.region.radius}
        return {"phase": "searching everywhere on a global model"}

    def seconds_for(self, observed: int, count: int) -> float:
        told = self.archive.told + observed
        effort = min(count, GUIDED) + count / 50 + min(observed / 20, 20)
        each = self.local.seconds_per_point(told) + 1e-7 * min(told, CAPACITY) ** 2
        return 2e-5 * count + (effort * each if count and told > 1 else 0.0)

    def _spread(self, batch: Proposal, count: int) -> None:
        problem = self.problem
        if len(self.design) < count:
            earlier = np.concatenate([self.archive.points, batch.outstanding()])
            points = spread(problem.domain, self.rng, max(count, self.design_left()), earlier)
            # If the box around a guess has shown nothing but one value, the search has to leave it.
            stuck = not self.design_left() and np.isfinite(self.archive.values).sum() > 1
            side = 1.0 if stuck and not self.zooming else self.side
            self.design = near_start(problem.domain, problem.start, points, side)
        batch.offer(self.design[:count])
        self.design = self.design[count:]

    def _zoom(self) -> None:
        assert self.problem.start is not None
        side = next_side(self.archive, self.problem.start, self.side)
        self.zooming = side != self.side
        if side and self.zooming:
            self.side, self.design = side, self.design[:0]
            self.design_size = self.taken() + FIRST_POINTS // 2
            if side < _TINY_SIDE:
                self.local = LocalSearch(self.problem, self.rng, "matern52", "ei", side / 2)

    def _choose(self, batch: Proposal) -> None:
        archive, region = self.archive, self.local.region
        progress = self._progress(batch.room)
        can_descend = self._can_descend()
        self._judge()
        is_new = not self.wide.learned
        self.wide.learn(archive, self._spread_rows(), lazily=self.descending)
        if is_new and archive.told > 2 * FIRST_POINTS:  # earlier results can test it as well
            errors = np.abs(self.wide.objective.gp.leave_one_out()[0])
            self.misses.extend([float(np.quantile(errors, 0.9))] * _STREAK)
        ending = progress > (_CONSTRAINED_ENDING if self.problem.constraints else _ENDING)
        zoomed = max(self.side, region.radius) < _TINY_SIDE and not self.local.restarts
        was_descending = self.descending
        self.descending = zoomed or (can_descend and self._descends(ending))
        self.pausing = self.descending and not (zoomed or ending) and self._pauses()
        if self.pausing:
            self.descending, progress = False, min(progress, _PAUSE_PROGRESS)
            self.paused += batch.room
        if can_descend and (self.descending or ending) and self.side > _TINY_SIDE:
            self.noise_check.offer(batch, self.wide.objective, self.descent_ids)
        if not batch.room:
            return
        if self.descending:
            first = self.next_id + len(batch.points)
            self.descent_ids += range(first, first + batch.room)
            if not was_descending:
                region.resume(archive)
            self.local.fill(batch)
        else:
            if can_descend:
                region.watch(archive)
            self.wide.fill(batch, progress)

    def _progress(self, room: int) -> float:
        """The share of the plan that is spent. A long or open-ended run is a series of plans."""
        budget, taken = self.problem.budget, self.taken() + room
        horizon = usual_length(self.problem.domain.dimension) if budget else 40
        while horizon < taken:
            horizon *= 2
        return min(taken / (budget if budget and budget < 1.5 * horizon else horizon), 1.0)

    def _judge(self) -> None:
        """Compare what the two models have predicted for the latest results."""
        archive, model, region = self.archive, self.wide.objective, self.local.region
        rows = np.flatnonzero((archive.serials >= self.judged) & archive.inside)[-8:]
        self.judged = archive.told
        # The far points of a pause say nothing of which model is the better near the best one.
        if self.pausing or not (len(rows) and region.model):
            return
        points, measured = archive.points[rows], model.warp(archive.values[rows])
        predicted = np.array([model.predict(points)[0], model.warp(region.predict(points))])
        wide, local = np.abs(predicted - measured)
        if not self.descending:
            self.misses.extend(wide.tolist())
        for ratio in np.log((wide + _NEGLIGIBLE) / (local + _NEGLIGIBLE)).clip(-2, 2).tolist():
            self.lead += _FORGETTING * (ratio - self.lead)

    def _can_descend(self) -> bool:
        """A descent needs room for short steps, values that tell them apart, and enough results."""
        archive, levels = self.archive, self.problem.domain.levels
        values = archive.values[archive.inside]
        varied = len(np.unique(values)) > min(len(values) / 2, 10 * len(levels))
        coarse = 0 < levels.min() <= levels.max() <= _COARSE
        return varied and not coarse and archive.told > 2 * len(levels)

    def _descends(self, ending: bool) -> bool:
        if max(self.misses) < _UNSURPRISING and not self.local.restarts:
            return True
        if ending and not self.problem.noisy and self.lead > _LEAD_AT_END:
            return True
        # Values that fall by orders of magnitude towards the best leave little to find elsewhere.
        depth = self.wide.objective.warp.depth()
        needed = _LEAD_TO_STAY if self.descending or self.pausing else _LEAD
        return self.lead + _LEAD_PER_DEPTH * depth > needed

    def _pauses(self) -> bool:
        """Whether the descent's latest results gained next to nothing, beside what is hoped for."""
        archive, recent = self.archive, self.problem.domain.dimension + 2
        rows = np.flatnonzero(np.isin(archive.ids, self.descent_ids))
        values = np.where(archive.violations == 0, archive.values / 2, np.inf)
        before = values[: rows[-recent]].min(initial=np.inf) if len(rows) >= recent else np.inf
        if self.paused >= _PAUSED or np.isinf(before):
            return False
        return bool(before - values.min() < _POLISH * self.wide.hope() / 2)

    def _spread_rows(self) -> Ints:
        """The archive without a descent's clusters, which would bend the global model to them."""
        return self.archive.uncrowded(np.isin(self.archive.ids, self.descent_ids))
