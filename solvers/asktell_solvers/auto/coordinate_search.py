"""Searches along all coordinates at once, for as long as their effects add up.

Each line is searched globally, by Brent-STEP: Baudiš and Pošík 2015, "Global line search algorithm
hybridized with quadratic interpolation and its extension to separable functions".
"""

from dataclasses import dataclass, field

import numpy as np

from asktell_solvers.arrays import Floats, Ints
from asktell_solvers.auto.brent_step import BrentStep
from asktell_solvers.auto.first_points import AROUND_START, paired
from asktell_solvers.solver import Problem, Results, Solver, Status
from asktell_solvers.state import Stateful
from asktell_solvers.surrogate.designs import near_start

_INTERACTION = 1e-3
"""The largest share of the differences between values that may be due to interactions."""
_PATIENCE = 6, 100
"""The least and the most rounds without a gain after which a sweep ends."""
_MOST_ROUNDS = 400


@dataclass
class _Round(Stateful):
    """Points with consecutive ids: a base, and then the base moved along each of the `axes`."""

    first_id: int
    points: Floats
    values: Floats
    """Infinite until told."""
    axes: list[int] = field(default_factory=list)
    promise: float = 0.0
    """The lines' heights at the base, summed."""
    handed: int = 0


class CoordinateSearch(Solver):
    """A sweep along every coordinate, if the run's first points show no interactions.
    While a round's results are pending it offers nothing. A failure ends it."""

    def __init__(self, problem: Problem, seed: int) -> None:
        super().__init__(problem, {}, seed)
        points = paired(self.rng, problem.domain.dimension)
        self.lines: list[BrentStep] = []
        self.round = self._round(near_start(problem.domain, problem.start, points, AROUND_START))
        self.last = 0.0, 0.0
        """The value and the promise of the base before."""
        self.rounds = self.last_gain = 0

    def natural_batch(self) -> int:
        if not self.stop_reason and not np.isinf(self.round.values).any():
            self._advance()
        return len(self.round.points) - self.round.handed

    def propose(self, count: int) -> tuple[Ints, Floats]:
        count = min(count, self.natural_batch())
        rows = np.arange(self.round.handed, self.round.handed + count)
        self.round.handed += count
        return self.round.first_id + rows, self.round.points[rows]

    def observe(self, results: Results) -> None:
        values = np.where(np.abs(results.values) < 1e100, results.values, np.nan)
        self.round.values[results.ids - self.round.first_id] = values

    def forget(self, ids: Ints) -> None:
        self.round.values[ids - self.round.first_id] = np.nan

    def status(self) -> Status:
        return {"round": self.rounds}

    def _round(self, points: Floats) -> _Round:
        return _Round(self.new_ids(len(points)).item(0), points, np.full(len(points), np.inf))

    def _advance(self) -> None:
        failed = np.isnan(self.round.values).any()
        if failed or not (self._learn() if self.lines else self._begin()):
            self.stop_reason = "the effects of the parameters do not add up"
            return
        self.rounds += 1
        patience = min(_PATIENCE[0] + self.last_gain, _PATIENCE[1])
        places = [line.next_place(self.rounds, abs(self.last[0])) for line in self.lines]
        axes = [axis for axis, place in enumerate(places) if place is not None]
        if not axes or self.rounds > min(self.last_gain + patience, _MOST_ROUNDS):
            self.stop_reason = "no line has more to give"
            return
        base = np.array([line.best_place() for line in self.lines])
        points = np.tile(base, (len(axes) + 1, 1))
        points[np.arange(1, len(points)), axes] = [places[axis] for axis in axes]
        before, self.round = self.round, self._round(points)
        self.round.axes, self.round.promise = axes, sum(line.lowest() for line in self.lines)
        for row in np.flatnonzero((before.points == base).all(axis=1)):
            self.round.values[0], self.round.handed = before.values[row], 1

    def _begin(self) -> bool:
        values = self.round.values
        interaction = abs(values[: len(values) // 2].sum() - values[len(values) // 2 :].sum())
        if not interaction < _INTERACTION * np.diff(np.sort(values)).min():
            return False
        self.lines = [BrentStep(place) for place in self.round.points[values.argmin()].tolist()]
        self.last = float(values.min()), 0.0
        return True

    def _learn(self) -> bool:
        """Whether the base has kept its promise. If so, the lines take the round's results."""
        done, (value, promise) = self.round, self.last
        base, gain = float(done.values[0]), promise - done.promise
        if not abs(value - gain - base) <= _INTERACTION * gain + 1e-12 * (abs(base) + abs(promise)):
            return False
        self.last = base, done.promise
        if done.values.min() < base - 1e-12 * abs(base):
            self.last_gain = self.rounds
        for row, axis in enumerate(done.axes, 1):
            self.lines[axis].add(done.points[row, axis], done.values[row] - base)
        return True
