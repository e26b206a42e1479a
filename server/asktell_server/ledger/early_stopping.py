"""The rule that says which evaluations to stop before their last step.

A curve is judged at *checkpoints*, each about half as late again as the one before. It is stopped
if it is behind most of the latest curves there, and behind the best finished one. From a fifth of
the way on, it is also stopped if it would lose even after gaining as much as the best curves did.

A rule that sees only the ends of what it has let through cannot learn that it is wrong. So, as in
Hyperband (Li et al. 2018), some candidates get more patience, and some run to the end.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asktell_proto.ids import IDS_PER_SESSION
from asktell_server.ledger.earlier_curves import EarlierCurves, beats
from asktell_server.ledger.scoring import Scoring
from asktell_solvers.arrays import Floats
from asktell_solvers.state import Stateful

_SPACING, _CHECKPOINTS = 1.5, 7
_RIVALS, _LEAST_DEFEATS = 16, 3
"""A curve is ranked among so many that have passed a checkpoint before it. To be stopped for its
rank, it must be beaten by so many, or by fewer if that takes a lead in several objectives."""
_FORECAST_FROM = 0.19
"""The share of the steps from which the gains of finished curves tell what another can reach."""
_CONVINCING = 3
"""Curves with hope are spared until so many have finished. A wrong forecast from the first two
could otherwise stop all that would correct it."""
_LARGEST = 1e150


class _Patience(NamedTuple):
    """How one in every `period` candidates is treated."""

    period: int
    least_share: float
    """Of the steps, that it runs for in any case."""
    hope: float
    """See `EarlierCurves.catching_up`."""


_PATIENCES = (
    _Patience(27, 1.0, 0.0),
    _Patience(4, 1 / 9, 2.0),
    _Patience(1, 0.0, 0.0),
)


@dataclass
class _Running(Stateful):
    """The progress of one candidate."""

    curve: Floats
    """As `EarlierCurves` has them."""
    passed: int = 0
    """How many checkpoints."""
    step: int = 0
    """The latest with a value."""
    measurements: Sequence[float] = ()
    longest_blank: int = 0
    """The most steps after a value at which it has reported NaN or infinity."""
    hopeless: bool = False
    latest_step: int = 0


class EarlyStopping(Stateful):
    """What the curves so far have shown. The same calls always give the same answers.

    Measurements are as reported: one for each objective, then one for each limit, where NaN or a
    shorter row means that the limits were not measured.
    """

    def __init__(self, scoring: Scoring, steps: int) -> None:
        self.scoring, self.steps = scoring, steps
        earlier = {round(steps / _SPACING**power) for power in range(1, _CHECKPOINTS + 1)}
        self._checkpoints = sorted(earlier - {0, steps})
        objectives = len(scoring.objectives)
        self._width = objectives + scoring.constraint_count
        self._earlier = EarlierCurves(self._checkpoints, steps, objectives, self._width)
        self._running: dict[int, _Running] = {}
        self._rivals: list[Floats] = [np.empty((0, self._width)) for _ in self._checkpoints]
        """The rows of the latest candidates to have been judged at each checkpoint."""
        self._harmless_blank: int | None = None
        """The longest blank in a curve that has finished."""

    def report(self, id_: int, step: int, measurements: Sequence[float]) -> None:
        """Take a running candidate's progress. Its steps rise, and may leave some out."""
        running = self._running.get(id_)
        if running is None:
            blank = np.full((len(self._checkpoints) + 1, self._width), np.nan)
            running = self._running[id_] = _Running(blank)
        running.latest_step = step
        if not math.isfinite(measurements[0]):
            running.longest_blank = max(running.longest_blank, step - running.step)
            running.hopeless = self._has_diverged(step - running.step)
            return
        passed = bisect_right(self._checkpoints, step)
        if passed > running.passed:
            self._pass_checkpoints(id_, running, passed, step, measurements)
        elif running.longest_blank:
            running.hopeless = False
        running.step, running.measurements = step, measurements

    def should_stop(self, id_: int, left: float, others: int = 0) -> bool:
        """Whether to stop a candidate after its latest report. It changes nothing.

        `left` is how many whole evaluations the budget still has room for beyond those that are
        running, or infinity. `others` is how many other candidates are running.
        """
        running = self._running.get(id_)
        if running is None or not running.hopeless:
            return False
        share = running.latest_step / self.steps
        # Steps that are saved are of use only if another whole evaluation can then begin.
        is_useful = left >= share or (others > 1 and share <= 0.5)
        return is_useful and _patience(id_).least_share <= share < 1

    def finish(self, id_: int, measurements: Sequence[float]) -> None:
        """Take the result of a candidate that ran to its end, whether or not it had reported."""
        if running := self._running.pop(id_, None):
            self._harmless_blank = max(self._harmless_blank or 0, running.longest_blank)
            running.curve[-1] = self._rows(measurements)
            self._earlier.finish(running.curve)

    def stop(self, id_: int) -> None:
        """Note that a candidate was stopped after its latest report, by the rule or its user."""
        if running := self._running.pop(id_, None):
            self._earlier.stopped.append(running.curve)

    def forget(self, id_: int) -> None:
        """Drop the progress of a candidate that failed, was lost, or is to start again."""
        self._running.pop(id_, None)

    def _rows(self, *reported: Sequence[float]) -> Floats:
        width = len(self.scoring.names)
        named = np.array([[*each, *[math.nan] * width][:width] for each in reported])
        return np.maximum(np.minimum(self.scoring.outcomes(named), _LARGEST), -_LARGEST)

    def _has_diverged(self, blank: int) -> bool:
        """Some trainings report NaN until they first validate, or between validations."""
        if self._harmless_blank is None:
            return blank > self.steps / 2
        return blank > 2 * self._harmless_blank + 1

    def _pass_checkpoints(
        self, id_: int, running: _Running, passed: int, step: int, measurements: Sequence[float]
    ) -> None:
        row, before = self._rows(measurements, running.measurements)
        running.curve[index := passed - 1] = row
        for each in range(running.passed, passed) if running.step else ():
            if step > self._checkpoints[each]:
                back = math.log(step / self._checkpoints[each]) / math.log(step / running.step)
                running.curve[each] = np.where(np.isnan(before), row, row + back * (before - row))
        running.passed = passed
        next_step = self._checkpoints[passed] if passed < len(self._checkpoints) else self.steps
        matters = next_step > _patience(id_).least_share * self.steps
        lower = np.fmin(row, before)  # one bad step of a rough curve is forgiven
        running.hopeless = matters and self._is_hopeless(id_, index, lower)
        self._rivals[index] = np.concatenate([self._rivals[index][1 - _RIVALS :], lower[None]])

    def _is_hopeless(self, id_: int, index: int, row: Floats) -> bool:
        earlier, objectives = self._earlier, self._earlier.objectives
        row = earlier.trusted(row, index)
        hope = _patience(id_).hope
        row = row - earlier.catching_up(self._running[id_].curve, index, hope)
        is_late = self._checkpoints[index] >= _FORECAST_FROM * self.steps
        is_sure = is_late and (not hope or earlier.count >= _CONVINCING)
        if is_sure and beats(earlier.front[:, -1], row - earlier.gains[index], objectives).any():
            return True
        best = earlier.front[:, index]
        trails_best = not len(best) or beats(best, row, objectives).any()
        return bool(trails_best) and _trails_most(row, self._rivals[index], objectives)


def _trails_most(row: Floats, rivals: Floats, objectives: int) -> bool:
    """Rows are ranked by how many rivals beat them, which also works for several objectives."""
    defeats = beats(rivals, row, objectives).sum()
    if defeats * objectives < _LEAST_DEFEATS:
        return False
    theirs = beats(rivals[:, None], rivals, objectives).sum(axis=0)
    return bool(2 * np.count_nonzero(theirs < defeats) > len(rivals))


def _patience(id_: int) -> _Patience:
    number = id_ % IDS_PER_SESSION - 1
    return next(each for each in _PATIENCES if number % each.period == 0)
