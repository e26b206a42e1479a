"""Shares a run between the user's solver and the search that draws on indirect results."""

import math
from dataclasses import replace

import numpy as np

from asktell_solvers.arrays import Floats, Ints
from asktell_solvers.auto.model_search import usual_length
from asktell_solvers.guide.curves import Curve
from asktell_solvers.guide.memory import Memory
from asktell_solvers.guide.new_ground import NewGround
from asktell_solvers.guide.origins import Origins
from asktell_solvers.guide.rehearsal import Rehearsal
from asktell_solvers.guide.search import GuidedSearch
from asktell_solvers.solver import FOREIGN, Results, Solver, Status
from asktell_solvers.space.pins import PinnedDomain
from asktell_solvers.surrogate.selection import GUIDED
from asktell_solvers.wrapper import Wrapper

_FIRST_ID = 2**62
"""Ids below this are the inner solver's."""
_MOST_RESULTS_PER_EVALUATION = 8.0
"""How many results a whole evaluation of the budget is expected to bring, if some are stopped."""


class Guide(Wrapper):
    """A solver in front of another, which is told all direct results, and a guess for
    each one that was stopped.

    The guide proposes every pinned point, and other points while the indirect results help and the
    inner solver's `guided_share` lasts. `costs` has an entry for each level, and ends with 1.
    """

    def __init__(self, inner: Solver, costs: Floats, memory: Memory) -> None:
        super().__init__(inner, replace(inner.problem), int(inner.rng.integers(2**63)))
        self.next_id = _FIRST_ID
        self.search = GuidedSearch(self.problem, costs, self.rng)
        self.last_level = len(costs) - 1
        self.inner_ids: dict[int, int] = {}
        self.guiding = False
        if memory.parts:
            self.search.direct.add(Results.join(memory.parts))
            self.search.direct.archive.drop_clusters()
        self.search.direct.told = self.began = memory.told
        """How many direct results there were when indirect ones last came from outside."""
        memory.parts = []
        self.rehearsal = None
        if inner.needs_only_a_start and self.last_level and not inner.next_id + memory.told:
            self.rehearsal = Rehearsal(inner)

    def plan(self, left: float | None, results: int | None) -> None:
        """Take how much of the budget is `left`, and how many direct `results` to expect in all."""
        self.search.left = math.inf if left is None else left
        self.inner.problem.budget = results
        if left is not None and (self.last_level or self.search.direct.curves.stopped):
            to_come = int(left * self._results_per_evaluation() + 1e-9)
            self.inner.problem.budget = self.search.direct.taken() + to_come

    def natural_batch(self) -> int:
        return 1 if self._has_the_turn() else self.inner.natural_batch()

    def generation_size(self) -> int:
        return 1 if self.guiding else self.inner.generation_size()

    def propose(self, count: int) -> tuple[Ints, Floats]:
        return self._propose(count, None, self.last_level)[:2]

    def propose_at(self, count: int, pinned: PinnedDomain | None) -> tuple[Ints, Floats, Ints]:
        """Ids, points and levels. There are fewer only if all other points have been tried."""
        level = pinned.level if pinned else None
        return self._propose(count, pinned if pinned and pinned.held.any() else None, level)

    def _propose(
        self, count: int, pinned: PinnedDomain | None, level: int | None
    ) -> tuple[Ints, Floats, Ints]:
        domain = pinned or self.problem.domain
        parts = [(np.empty(0, np.int64), np.empty((0, domain.dimension)), np.empty(0, np.int64))]
        is_pinned = pinned is not None or level not in (None, self.last_level)
        while count:
            if is_pinned:
                points, levels = self.search.propose(
                    count, domain, level, self.inner.guided_share > 0
                )
            elif self._has_the_turn():
                points, levels = self._choose(count, level)
            else:
                points = np.empty(0)
            if not len(points):
                break
            parts.append((self.expect_at(points, levels), points, levels))
            count -= len(points)
        if count and not is_pinned:
            ids, points = self.inner.propose(count)
            self.search.direct.archive.expect(ids, points)
            parts.append((ids, points, np.full(len(ids), self.last_level)))
        ids, points, levels = map(np.concatenate, zip(*parts, strict=True))
        return ids, points, levels

    def _choose(self, count: int, level: int | None) -> tuple[Floats, Ints]:
        """Some points without a pin."""
        search, rehearsal = self.search, self.rehearsal
        if search.new_ground_left():
            return search.propose_on_new_ground(count)
        if rehearsal and level is None and search.opening_left() and not rehearsal.is_over():
            return search.charge(
                rehearsal.propose(min(count, search.opening_left()), self.next_id), 0
            )
        self.rehearsal = None
        if rehearsal and rehearsal.best is not None:
            return search.charge(rehearsal.best[None], self.last_level)
        level = self.last_level if self.inner.needs_only_a_start else level
        return search.propose(min(count, self._room()), self.problem.domain, level, modelled=True)

    def look_beyond(self, new_ground: NewGround) -> None:
        """Search first in what widened ranges have added."""
        if self.inner.guided_share and not self.inner.needs_only_a_start:
            self.search.direct.archive.drop_clusters()
            self.search.new_ground = new_ground

    def expect(self, points: Floats) -> Ints:
        return self.expect_at(points, np.full(len(points), self.last_level))

    def expect_at(self, points: Floats, levels: Ints) -> Ints:
        ids, direct = self.new_ids(len(points)), levels == self.last_level
        for level, source in enumerate(self.search.levels):
            source.archive.expect(ids[levels == level], points[levels == level])
        if direct.any():
            inner_ids = np.asarray(self.inner.expect(points[direct]))
            self.inner_ids.update(zip(ids[direct].tolist(), inner_ids.tolist(), strict=True))
        return ids

    def observe(self, results: Results) -> None:
        self.search.direct.add(results)
        self.inner.observe(replace(results, ids=self._release(results.ids)))

    def observe_indirect(self, results: Results, origins: Origins) -> None:
        """Rows whose points are NaN are left out."""
        if self.rehearsal:
            self.rehearsal.observe(results)
        usable = ~np.isnan(results.points[:, 0])
        pairs = np.column_stack([origins.runs, origins.levels])
        for run, level in np.unique(pairs[usable], axis=0).tolist():
            rows = usable & (origins.runs == run) & (origins.levels == level)
            self.search.source(run, level).add(results.select(rows), origins.offsets[rows])
        self.forget(results.ids[results.ids != FOREIGN])
        if (results.ids[usable] == FOREIGN).any():
            self.began = self.search.direct.taken()

    def observe_curves(self, ids: list[int], curves: list[Curve]) -> None:
        """Of this run, at the last level. Those that have finished must also be `observe`d."""
        direct = self.search.direct
        direct.add_curves(curves)
        if stopped := [row for row, curve in enumerate(curves) if curve.stopped]:
            results = direct.curves.stand_ins(
                [ids[i] for i in stopped], [curves[i] for i in stopped]
            )
            direct.archive.forget(results.ids)
            self.inner.observe(replace(results, ids=self._release(results.ids)))

    def recall_pending(self, inner_ids: Ints, points: Floats) -> None:
        """Take note of points that the inner solver proposed before there was a guide."""
        known = inner_ids != FOREIGN
        self.search.direct.archive.expect(inner_ids[known], points[known])

    def forget(self, ids: Ints) -> None:
        for source in self.search.levels:
            source.archive.forget(ids)
        if self.rehearsal:
            self.rehearsal.forget(ids)
        inner_ids = self._release(ids)
        if len(inner_ids := inner_ids[inner_ids != FOREIGN]):
            self.inner.forget(inner_ids)

    def status(self) -> Status:
        if not self.guiding:
            return self.inner.status()
        if self.search.new_ground_left():
            return {"phase": "searching what the wider ranges have added"}
        return {"phase": "searching on a model that draws on indirect results"}

    def seconds_for(self, observed: int, count: int) -> float:
        may_choose = self.rehearsal or self.search.new_ground_left() or self._room() > 0
        own = self.seconds_to_choose(count) if may_choose else 0.0
        return own + self.inner.seconds_for(observed, count)

    def seconds_to_choose(self, count: int) -> float:
        return 0.03 * min(count, GUIDED) * (self.problem.objectives + self.problem.constraints)

    def _room(self) -> int:
        """How many more points at the last level it may choose."""
        most = usual_length(self.problem.domain.dimension) * self._results_per_evaluation()
        allowed = self.inner.guided_share * min(self.inner.problem.budget or most, most)
        allowed = 1 if self.inner.needs_only_a_start else allowed
        return math.ceil(allowed) + self.began - self.search.direct.taken()

    def _results_per_evaluation(self) -> float:
        direct = self.search.direct
        if not direct.curves.stopped:
            return 1.0
        return min(direct.told / (direct.told - direct.curves.saved), _MOST_RESULTS_PER_EVALUATION)

    def _has_the_turn(self) -> bool:
        is_due = bool(self.rehearsal or self.search.new_ground_left())
        self.guiding = is_due or (self._room() > 0 and self.search.is_promising())
        return self.guiding

    def _release(self, ids: Ints) -> Ints:
        inner = [i if i < _FIRST_ID else self.inner_ids.pop(i, FOREIGN) for i in ids.tolist()]
        return np.array(inner, dtype=np.int64)
