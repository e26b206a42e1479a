"""What evaluations have measured before their last step.

The models take the step as one more coordinate, and are consulted at the last step. So they learn
from the curves how much an early value says about the final one.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asktell_solvers.arrays import Floats, digest
from asktell_solvers.solver import Problem, Results
from asktell_solvers.state import Stateful
from asktell_solvers.surrogate.global_model import CAPACITY

_EXAMPLES = 8
"""How many finished curves are kept to show how curves usually go on: the latest."""
_EXAMPLE_ROWS = 100
_OF_STOPPED, _OF_FINISHED = (0.5, 1.0), (0.125, 0.5)
"""The values of a curve that the models learn from, by the share of its length. More of them hardly
improve the predictions, and cost time."""
_LARGEST = 1e150


@dataclass
class Curve(Stateful):
    """The progress of one evaluation, which ends with its result."""

    point: Floats
    shares: Floats
    """Of the steps of a whole evaluation, rising. The last is 1 unless it was stopped."""
    outcomes: Floats
    """For each, the losses and then the constraint values. All but the first may be NaN."""

    @property
    def stopped(self) -> bool:
        return bool(self.shares[-1] < 1)

    def __post_init__(self) -> None:
        self.outcomes = self.outcomes.clip(-_LARGEST, _LARGEST)

    def at(self, shares: Floats) -> Floats:
        return np.array([np.interp(shares, self.shares, each) for each in self.outcomes.T]).T

    def thinned(self) -> "Curve":
        rows = np.unique(np.geomspace(1, len(self.shares), _EXAMPLE_ROWS).round().astype(int)) - 1
        return Curve(self.point, self.shares[rows], self.outcomes[rows])


class Curves(Stateful):
    """A few values from along each curve."""

    def __init__(self, problem: Problem) -> None:
        self.objectives = problem.objectives
        width = problem.objectives + problem.constraints
        self.shares: Floats = np.empty(0)
        self.points: Floats = np.empty((0, problem.domain.dimension))
        self.outcomes: Floats = np.empty((0, width))
        self.stopped = 0
        self.abandoned: deque[Floats] = deque(maxlen=CAPACITY // 2)
        """The latest points that were stopped."""
        self.saved = 0.0
        """The whole evaluations that stopping has saved."""
        self.examples: deque[Curve] = deque(maxlen=_EXAMPLES)
        self.least_losses: Floats = np.full(problem.objectives, np.inf)
        """Of the finished curves."""

    def add(self, curves: Sequence[Curve]) -> None:
        parts = [(self.shares, self.points, self.outcomes)]
        for curve in curves:
            outcomes = curve.outcomes
            wished = np.array(_OF_STOPPED if curve.stopped else _OF_FINISHED) * curve.shares[-1]
            rows = np.unique(np.searchsorted(curve.shares, wished, "right").clip(1) - 1)
            rows = rows[curve.shares[rows] < 1]
            if curve.stopped:
                self.abandoned.append(curve.point)
                self.stopped += 1
                self.saved += 1 - curve.shares.item(-1)
            else:
                self.examples.append(curve.thinned())
                self.least_losses = np.fmin(self.least_losses, outcomes[-1, : self.objectives])
            # One bad step of a rough curve is forgiven.
            lower = np.fmin(outcomes[rows], outcomes[(rows - 1).clip(0)])
            parts.append((curve.shares[rows], np.tile(curve.point, (len(rows), 1)), lower))
        shares, points, outcomes = map(np.concatenate, zip(*parts, strict=True))
        kept = digest(outcomes[:, 0], CAPACITY)
        self.shares, self.points, self.outcomes = shares[kept], points[kept], outcomes[kept]

    def earliness(self) -> Floats:
        """The coordinate of each value, from 0 at the end to at most 1. Curves mostly fall like the
        inverse root of the step, and so along a straight line in this."""
        distances = self.shares**-0.5 - 1
        return np.asarray(distances / distances.max(initial=1.0))

    def stand_ins(self, ids: Sequence[int], stopped: Sequence[Curve]) -> Results:
        """Results for a solver that knows nothing of steps: as if each curve had gone on as
        finished ones do on average, but never as good as the best of those."""
        last = np.array([curve.outcomes[-1] for curve in stopped])
        outcomes, count = np.nan_to_num(last), self.objectives
        if self.examples:
            shares = np.array([curve.shares[-1] for curve in stopped])
            ends = np.array([each.outcomes[-1:] for each in self.examples])
            changes = np.nan_to_num(ends - [each.at(shares) for each in self.examples])
            outcomes = np.where(np.isnan(last), ends.mean(axis=0), last + changes.mean(axis=0))
            # A soft floor, so that those which seem to beat the best keep their order.
            gaps, doubts = outcomes[:, :count] - self.least_losses, changes.std(axis=0)[:, :count]
            floored = self.least_losses + (gaps + np.hypot(gaps, doubts)) / 2
            outcomes[:, :count] = np.nextafter(floored, np.inf)
        points = np.array([curve.point for curve in stopped])
        results = Results(np.array(ids), points, outcomes[:, 0], outcomes[:, count:])
        results.objectives = outcomes[:, :count] if count > 1 else None
        return results
