"""Scoring: the one place where raw measurements become losses, violations and ranks."""

import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from asktell_server.ledger.result_table import ResultTable
from asktell_solvers.arrays import Bools, Floats, Ints
from asktell_solvers.state import Stateful

Rank = tuple[float, float, int]
"""Violation, loss and id. The least is the best."""

UNRANKED: Rank = (math.inf, math.inf, 0)


@dataclass
class Objective(Stateful):
    """A measurement to minimize or maximize."""

    name: str
    maximize: bool = False


@dataclass
class Limit(Stateful):
    """A measurement that a feasible result keeps within bounds."""

    name: str
    low: float = -math.inf
    high: float = math.inf


class Scoring(Stateful):
    """The roles of a session's measurements. A row has the objectives, then the limits, and then
    any residuals.

    A *loss* is an objective with the sign that makes lower better. A *constraint value* is how far
    a measurement is past one bound, and a *violation* is the sum of the positive ones.
    """

    def __init__(
        self, objectives: Iterable[Objective], limits: Iterable[Limit] = (), residuals: int = 0
    ) -> None:
        self.objectives, self.limits = list(objectives), list(limits)
        self.names = [each.name for each in self.objectives] + [each.name for each in self.limits]
        self.residual_count = residuals
        self.width = len(self.names) + residuals
        self.has_front = len(self.objectives) > 1
        self._signs = np.array([-1.0 if each.maximize else 1.0 for each in self.objectives])
        self.sign = float(self._signs[0])
        bounds = [
            (column, side, bound)
            for column, limit in enumerate(self.limits, len(self.objectives))
            for side, bound in ((-1.0, limit.low), (1.0, limit.high))
            if math.isfinite(bound)
        ]
        self.constraint_count = len(bounds)
        columns, self._sides, self._bounds = np.array(bounds).reshape(-1, 3).T.copy()
        self._columns = columns.astype(np.int64)

    def losses(self, results: ResultTable) -> Floats:
        """Of the first objective."""
        return self.sign * results.values

    def all_losses(self, results: ResultTable) -> Floats:
        """A column for each objective."""
        losses: Floats = self._signs * results.measurements[:, : len(self._signs)]
        return losses

    def outcomes(self, measurements: Floats) -> Floats:
        """A column for each loss and then for each constraint value, with NaN for infinities."""
        known = np.where(np.isinf(measurements), np.nan, measurements)
        losses: Floats = self._signs * known[:, : len(self._signs)]
        return np.hstack([losses, self.constraints(known)]) if self.limits else losses

    def thresholds(self) -> Floats:
        """For each objective, the highest loss that a limit of its name allows."""
        by_name = {limit.name: limit for limit in self.limits}
        limits = [by_name.get(each.name, Limit(each.name)) for each in self.objectives]
        return np.where(self._signs > 0, [it.high for it in limits], [-it.low for it in limits])

    def residuals(self, measurements: Floats) -> Floats:
        return measurements[:, len(self.names) :]

    def with_residuals(self, named: Floats, residuals: Floats) -> Floats:
        """Whole rows, in which the objective is the sum of squares."""
        rows = np.hstack([named, residuals])
        with np.errstate(over="ignore"):
            squares = np.square(residuals).sum(axis=1)
        rows[:, [i for i, name in enumerate(self.names) if name == self.names[0]]] = squares[
            :, None
        ]
        return rows

    def constraints(self, measurements: Floats) -> Floats:
        """A column for each bound. They stay finite, as solvers expect."""
        if not self.limits:
            return measurements[:, :0]
        with np.errstate(over="ignore"):
            past = self._sides * (measurements[:, self._columns] - self._bounds)
        return np.asarray(np.clip(past, -sys.float_info.max, sys.float_info.max))

    def measurements(self, values: Floats, constraints: Floats) -> Floats:
        """The named measurements, from a row of objectives and one of constraint values each."""
        if not self.limits:
            return values
        rows = np.empty((len(values), len(self.names)))
        rows[:, : len(self.objectives)] = values
        # Of a limit's two bounds, the nearer one has cost the measurement fewer digits.
        measured, distances = self._undo(constraints), np.abs(constraints)
        rows[:, self._columns] = measured
        for low in np.flatnonzero(self._columns[1:] == self._columns[:-1]):
            nearer = distances[:, low] < distances[:, low + 1]
            rows[nearer, self._columns[low]] = measured[nearer, low]
        rows[~np.isfinite(constraints).all(axis=1), len(self.objectives) :] = math.nan
        return rows

    def _undo(self, constraints: Floats) -> Floats:
        """What was measured, without the stray last digits that subtracting a bound leaves."""
        with np.errstate(all="ignore"):
            exact = self._sides * constraints + self._bounds
            size = np.maximum(np.abs(exact), np.abs(self._bounds))
            scale = 10.0 ** (13 - np.floor(np.log10(size)))
            tidy = np.rint(exact * scale) / scale
            fits = self._sides * (tidy - self._bounds) == constraints
        return np.asarray(np.where(fits, tidy, exact))

    def violations(self, results: ResultTable) -> Floats:
        with np.errstate(over="ignore"):
            total: Floats = np.maximum(self.constraints(results.measurements), 0.0).sum(axis=1)
        return total

    def feasible(self, results: ResultTable) -> Bools:
        fine: Bools = ~results.valueless()
        return fine & (self.violations(results) == 0) if self.limits else fine

    def ranking(self, results: ResultTable) -> Ints:
        """The rows that did not fail, by violation and then by the first objective."""
        order = np.lexsort((results.ids, self.losses(results), self.violations(results)))
        ranked: Ints = order[~results.valueless()[order]]
        return ranked

    def leader(self, results: ResultTable, rival: Rank = UNRANKED) -> tuple[Rank, int] | None:
        """The rank and the place of the best row, unless all failed. It may be left out if it is
        behind the `rival`."""
        values = results.values
        if not self.limits and len(values):  # then one look at the values usually tells
            row = int(values.argmin() if self.sign > 0 else values.argmax())
            value = values.item(row)
            if (0.0, self.sign * value) > rival[:2]:
                return None
            if value == value and (len(values) == 1 or np.count_nonzero(values == value) == 1):
                return (0.0, self.sign * value, results.ids.item(row)), row
        for row in self.ranking(results)[:1].tolist():
            violation = self.violations(results).item(row)
            return (violation, self.sign * values.item(row), results.ids.item(row)), row
        return None


class Best(Stateful):
    """The best of the results that it has been shown."""

    def __init__(self) -> None:
        self.result: ResultTable | None = None
        self.rank = UNRANKED

    def consider(self, results: ResultTable, scoring: Scoring) -> bool:
        """Whether one of them is an improvement, and not just a tie."""
        before, leader = self.rank, scoring.leader(results, self.rank)
        if leader and (leader[0] < before or self.result is None):
            self.rank, row = leader
            self.result = results.take(slice(row, row + 1))
        return self.rank[:2] < before[:2]

    @property
    def feasible(self) -> bool:
        return self.rank[0] == 0
