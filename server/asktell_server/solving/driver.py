"""Drives a solver: turns the ledger's ids, points and measurements into the solver's, and back."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from asktell_server.ledger.id_map import IdMap
from asktell_server.ledger.result_table import ResultTable, join
from asktell_server.ledger.scoring import Scoring
from asktell_server.ledger.turns import Forget, Turn
from asktell_solvers.arrays import Bools, Floats, Ints, id_sequence
from asktell_solvers.guide.memory import Memory
from asktell_solvers.guide.new_ground import NewGround
from asktell_solvers.guide.origins import THIS_RUN, Origins
from asktell_solvers.solver import FOREIGN, Results, Solver
from asktell_solvers.space.mapping import Space
from asktell_solvers.state import Stateful

if TYPE_CHECKING:
    from asktell_solvers.guide.solver import Guide

_RECALLED = 1000
"""Of how many pending candidates a new guide is told."""

SOLVER_ERRORS = (Exception, SystemExit)
"""A solver may come from another package, and nothing that it raises may end the server."""


@dataclass
class Awaited(Stateful):
    """Candidates with consecutive ids, as the solver knows them.

    Its own points are kept, since the way to the user's units and back may change their last bit.
    """

    first_id: int
    solver_ids: Ints
    points: Floats


class Driver(Stateful):
    """A solver, with what it is waiting for."""

    def __init__(
        self,
        solver: Solver,
        synchronous: bool,
        learns_outside: bool,
        steps: int = 0,
        widened: Bools | None = None,
    ) -> None:
        self.chosen = solver
        self.guide: Guide | None = None
        """In front of the `chosen` solver, from the first pin or indirect result on."""
        self._memory = Memory(solver.problem.domain.dimension)
        self.synchronous = synchronous
        self.learns_outside = learns_outside
        self.steps = steps  # of a whole evaluation
        self.batch_hint = self.population = 1
        self._widened = widened
        """Until the first turn, which low and high bounds have moved outward during the run."""
        self._hint_due = 0  # in candidates
        self._awaited: IdMap[Awaited] = IdMap()

    @property
    def solver(self) -> Solver:
        """The one that takes the turns."""
        return self.guide or self.chosen

    def expected_points(self, turn: Turn) -> int:
        return min(turn.count, self.batch_hint) if turn.natural else turn.count

    def seconds_for(self, turn: Turn) -> float:
        observed = sum([len(item) for item in turn.unobserved if isinstance(item, ResultTable)])
        count = self.expected_points(turn)
        try:
            seconds = self.solver.seconds_for(observed, count)
            if self.guide and turn.pin is not None:
                return max(seconds, self.guide.seconds_to_choose(count))
            return seconds
        except SOLVER_ERRORS:
            return 0.0

    def take(self, turn: Turn, space: Space) -> Floats:
        """The new points, in the user's units."""
        self.solver.problem.budget = turn.budget
        if turn.pin is not None or space.fidelity is not None:
            self._start_guide(space)
        self._catch_up(turn, space)
        if self.guide:
            self.guide.plan(turn.left, turn.budget)
        count = self._count(turn)
        if self.solver.stop_reason:
            return np.empty((0, 0))
        pinned = None if turn.pin is None else space.pinned(turn.pin)
        if self.guide:
            ids, points, levels = self.guide.propose_at(count, pinned)
        else:
            ids, points = self.solver.propose(count)
        if len(points) > count or not _in_cube(points):
            raise ValueError("it proposed too many points, or one outside the unit cube")
        if len(ids) != len(points) or (len(ids) and points.shape[1:] != (space.domain.dimension,)):
            raise ValueError(f"it proposed {len(ids)} ids and points of the shape {points.shape}")
        self._hint_due -= len(ids)
        first = turn.first_id
        self._awaited.put(range(first, first + len(ids)), Awaited(first, np.asarray(ids), points))
        if not len(points):
            return np.empty((0, 0))
        x = space.at_levels(space.decode(points), levels) if self.guide else space.decode(points)
        return pinned.exact(x) if pinned else x

    def _count(self, turn: Turn) -> int:
        """How many points to propose."""
        solver = self.solver
        if turn.pin is not None:
            return 1 if turn.natural else turn.count
        if solver.stop_reason or not (turn.natural or self._hint_due <= 0):
            return turn.count
        natural = solver.natural_batch()
        if natural == 1 or natural != self.population:
            self.population = solver.generation_size()
        self.batch_hint = self._hint_due = max(natural, self.population)
        return min(turn.count, natural) if turn.natural else turn.count

    def _start_guide(self, space: Space) -> None:
        """Put a guide in front of the solver, unless there is one or nothing to search."""
        if self.guide or not space.domain.dimension:
            return
        from asktell_solvers.guide.solver import Guide  # imports SciPy, which is slow

        self.guide = Guide(self.chosen, space.level_costs, self._memory)
        self.guide.recall_pending(*self._look_up(self._awaited.first(_RECALLED)))

    def _catch_up(self, turn: Turn, space: Space) -> None:
        told, forgotten = [], []
        for item in turn.unobserved:
            if isinstance(item, ResultTable):
                told.append(item)
            elif isinstance(item, Forget):
                forgotten += item.ids
            else:
                self._expect(item.ids, item.x, space)
        if forgotten:
            self._forget(forgotten)
        if told:
            self._observe(results := join(told), turn.scoring, space)
            if self._widened is not None:
                self._look_beyond(results, space, self._widened)
        self._widened = None

    def _look_beyond(self, history: ResultTable, space: Space, widened: Bools) -> None:
        """Have the search begin in what wider ranges have added, unless it has been there."""
        points = space.encode(history.x[~history.added()])
        if new_ground := NewGround.beyond(space.domain, points, widened[:, space.free]):
            self._start_guide(space)
            assert self.guide
            self.guide.look_beyond(new_ground)

    def _forget(self, ids: list[int]) -> None:
        if awaited := sorted({id_ for id_ in ids if id_ in self._awaited}):
            solver_ids, _ = self._settle(awaited)
            self.solver.forget(solver_ids[solver_ids != FOREIGN])

    def _expect(self, ids: list[int], x: Floats, space: Space) -> None:
        points = space.encode(x)
        if self.guide:
            solver_ids = self.guide.expect_at(points, space.levels(x))
        else:
            solver_ids = np.asarray(self.solver.expect(points))
        for row, id_ in enumerate(ids):
            self._awaited.put([id_], Awaited(id_, solver_ids[row : row + 1], points[row : row + 1]))

    def _observe(self, told: ResultTable, scoring: Scoring, space: Space) -> None:
        if self.synchronous:
            told = told.take(np.argsort(told.ids))
        if told.curves:
            self._observe_curves(told, scoring, space)
        if not np.count_nonzero(told.placements):
            return self._observe_direct(told, scoring, space)
        stopped = told.stopped() & ~told.failed()  # one that diverged is a failure like any other
        self._forget(told.ids[stopped].tolist())
        told = told.take(~stopped)
        indirect = told.coarse() | told.related() | space.fixed_offsets(told.x).any(axis=1)
        self._observe_direct(told.take(~indirect), scoring, space)
        if indirect.any():
            self._start_guide(space)
            self._observe_indirect(told.take(indirect), scoring, space)

    def _observe_curves(self, told: ResultTable, scoring: Scoring, space: Space) -> None:
        """Only those of the objective itself are used, and not those of a coarse level, say."""
        self._start_guide(space)
        if not self.guide:
            return
        from asktell_solvers.guide.curves import Curve  # as in `_start_guide`

        points = self._foreign_points(told, space)
        other = told.coarse() | told.related() | space.fixed_offsets(told.x).any(axis=1)
        usable = ~(other | told.failed() | np.isnan(points[:, 0]))
        usable &= np.isin(told.ids, list(told.curves))
        told, points = told.take(usable), points[usable]
        stopped, solver_ids = told.stopped(), np.full(len(told), FOREIGN)
        if stopped.any():
            solver_ids[stopped], points[stopped] = self._settle_some(
                told.take(stopped), points[stopped]
            )
        ends = np.where(stopped, told.stopped_at(), self.steps)
        curves = [
            Curve(point, *self._outcomes(told.curves[id_], end, result, scoring))
            for id_, point, end, result in zip(
                told.ids.tolist(), points, ends, told.measurements, strict=True
            )
        ]
        self.guide.observe_curves(solver_ids.tolist(), curves)

    def _outcomes(
        self, curve: Floats, end: int, result: Floats, scoring: Scoring
    ) -> tuple[Floats, Floats]:
        """The shares and outcomes of a curve that ends with this result at this step."""
        curve = curve[(curve[:, 0] < end) & np.isfinite(curve[:, 1])]
        shares = np.append(curve[:, 0], end) / self.steps
        return shares, scoring.outcomes(np.vstack([curve[:, 1:], result]))

    def _observe_direct(self, told: ResultTable, scoring: Scoring, space: Space) -> None:
        if not told:
            return
        ids = id_sequence(told.ids)
        if self._awaited.has_all(ids):
            results = _results(told, scoring, *self._settle(ids))
        else:
            points = self._foreign_points(told, space)
            results = _results(told, scoring, *self._settle_some(told, points))
            results = results.select(~np.isnan(points[:, 0]) if points.size else ~told.outside())
        if len(results.ids):
            self.solver.observe(results)
            if not self.guide:
                self._memory.add(results)

    def _observe_indirect(self, told: ResultTable, scoring: Scoring, space: Space) -> None:
        if not self.guide:
            return self._forget(told.ids.tolist())
        points = space.locate(space.as_searched(told.x))
        results = _results(told, scoring, *self._settle_some(told, points))
        runs = np.where(told.related(), told.evaluators, THIS_RUN)
        origins = Origins(runs, space.levels(told.x), space.fixed_offsets(told.x))
        self.guide.observe_indirect(results, origins)

    def _foreign_points(self, told: ResultTable, space: Space) -> Floats:
        """NaN for a result that this solver cannot use."""
        if self.learns_outside:
            return space.locate(told.x)
        return np.where(told.outside()[:, None], np.nan, space.encode(told.x))

    def _settle_some(self, told: ResultTable, points: Floats) -> tuple[Ints, Floats]:
        """The solver's ids, and the `points` with its own put in where it has any."""
        own = np.array([id_ in self._awaited for id_ in told.ids.tolist()])
        solver_ids = np.full(len(told), FOREIGN)
        if own.any():
            solver_ids[own], points[own] = self._settle(told.ids[own].tolist())
        return solver_ids, points

    def _settle(self, ids: Sequence[int]) -> tuple[Ints, Floats]:
        """The solver's ids and points for candidates that it need not wait for any more."""
        found = self._look_up(ids)
        self._awaited.remove(ids)
        return found

    def _look_up(self, ids: Sequence[int]) -> tuple[Ints, Floats]:
        awaited = self._awaited
        if ids and awaited.leads(ids):
            batch = awaited[ids[0]]
            rows = slice(ids[0] - batch.first_id, ids[-1] + 1 - batch.first_id)
            return batch.solver_ids[rows], batch.points[rows]
        places = [(awaited[id_], id_ - awaited[id_].first_id) for id_ in ids]
        solver_ids = np.array([batch.solver_ids[row] for batch, row in places], dtype=np.int64)
        return solver_ids, np.array([batch.points[row] for batch, row in places])


def _results(told: ResultTable, scoring: Scoring, solver_ids: Ints, points: Floats) -> Results:
    results = Results(
        solver_ids, points, scoring.losses(told), scoring.constraints(told.measurements)
    )
    if scoring.has_front:
        results.objectives = scoring.all_losses(told)
    if scoring.residual_count:
        results.residuals = scoring.residuals(told.measurements)
    return results


def _in_cube(points: Floats) -> bool:
    # On a few numbers, argmin takes a quarter of the time of min.
    return not points.size or bool(
        0 <= points.item(points.argmin()) <= points.item(points.argmax()) <= 1
    )


def take_turn(driver: Driver, turn: Turn, space: Space) -> tuple[Driver, Floats, float]:
    """For a worker process, which changes only its copy: that copy, the points and the seconds."""
    start = time.thread_time()
    return driver, driver.take(turn, space), time.thread_time() - start
