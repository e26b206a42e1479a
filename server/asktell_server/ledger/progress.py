"""The curves of the candidates that are running, and what the rule for early stopping knows.

A *curve* has a row for each reported step: the step, and then each objective and limit.
"""

import math
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asktell_server.ledger.early_stopping import EarlyStopping
from asktell_server.ledger.result_table import ResultTable, join, with_step
from asktell_server.ledger.scoring import Scoring
from asktell_solvers.arrays import Floats
from asktell_solvers.state import Stateful

_RELEARNED = 2_000  # results


class Report(NamedTuple):
    """What a candidate has measured after one of its steps."""

    id: int
    attempt: int  # from 1
    restarts: int
    step: int
    measurements: list[float]


@dataclass
class Attempt(Stateful):
    """One of the times that a candidate was handed out."""

    evaluator: str
    curve: Floats
    restarts: int = 0

    @property
    def last_step(self) -> int:
        return int(self.curve.item(-1, 0)) if len(self.curve) else 0

    def lacks(self, restarts: int, step: int) -> bool:
        if restarts != self.restarts:
            return restarts > self.restarts
        return step > self.last_step or step not in self.curve[:, 0]


class Progress(Stateful):
    """The attempts of each open candidate. Only the latest one of each is judged.

    The rule of a synchronous session hears of a batch only once all of it is back, since what it
    says must not depend on the order of the evaluators.
    """

    def __init__(self, scoring: Scoring, steps: int, synchronous: bool) -> None:
        self.rule = EarlyStopping(scoring, steps)
        self.attempts: dict[int, list[Attempt]] = {}
        self.numbers = 0  # in all their curves
        self.scoring, self._steps, self._synchronous = scoring, steps, synchronous
        self._coarse: set[int] = set()  # their curves say little about those of the last level
        self._unheard: list[ResultTable] = []

    def begin(self, id_: int, evaluator: str, coarse: bool) -> None:
        self.rule.forget(id_)
        self.attempts.setdefault(id_, []).append(Attempt(evaluator, self._no_curve()))
        if coarse:
            self._coarse.add(id_)

    def add(self, report: Report) -> None:
        attempt = self.attempts[report.id][report.attempt - 1]
        heard = attempt is self.attempts[report.id][-1] and self._is_heard(report.id)
        if report.restarts > attempt.restarts:
            attempt.restarts = report.restarts
            self._set_curve(attempt, self._no_curve())
            if heard:
                self.rule.forget(report.id)
        if heard and report.step > attempt.last_step:
            self.rule.report(report.id, report.step, report.measurements)
        self._set_curve(attempt, with_step(attempt.curve, report.step, report.measurements))

    def should_stop(self, id_: int, left: float) -> bool:
        rule = self.rule
        if id_ in self._coarse:
            return False
        if self._synchronous:
            rule = deepcopy(rule)
            _report(rule, id_, self.attempts[id_][-1].curve)
        return rule.should_stop(id_, left, others=len(self.attempts) - 1)

    def abandon(self, id_: int) -> None:
        """Drop the curve of an attempt that was handed back."""
        self.rule.forget(id_)
        for attempt in self.attempts.get(id_, [])[-1:]:
            self._set_curve(attempt, self._no_curve())

    def drop(self, id_: int) -> None:
        self.rule.forget(id_)
        self._remove(id_)

    def curve_of(self, id_: int, evaluator: str) -> Floats:
        """Of that evaluator's latest attempt or, if it had none, of the latest of all."""
        attempts = self.attempts.get(id_, [])
        own = [attempt for attempt in attempts if attempt.evaluator == evaluator] or attempts
        return own[-1].curve if own else self._no_curve()

    def end(self, results: ResultTable, batch_is_back: bool) -> None:
        """Take results, with their curves, in the place of any attempts."""
        unheard = []
        for row, id_ in enumerate(results.ids.tolist()):
            attempts = self._remove(id_)
            # The rule has heard the latest attempt, which may not be the one that has ended.
            if attempts and results.curves.get(id_) is attempts[-1].curve and not self._synchronous:
                continue
            self.rule.forget(id_)
            if id_ in results.curves:
                unheard.append(row)
        if not self._synchronous:
            if unheard:
                self._report_curves(results.take(unheard))
            self._conclude(results)
            return
        self._unheard.append(results)
        if batch_is_back:
            self._learn(join(self._unheard))
            self._unheard = []

    def convert(
        self, curve: Callable[[Floats], Floats], scoring: Scoring, coarse: set[int]
    ) -> None:
        """For a change of the spec, after which the rule has to `relearn`."""
        self.scoring, self._coarse = scoring, coarse
        for attempts in self.attempts.values():
            for attempt in attempts:
                converted = curve(attempt.curve)
                self._set_curve(attempt, converted if _has_values(converted) else converted[:0])

    def relearn(self, history: ResultTable | None) -> None:
        """Start the rule again from results that have been amended or changed."""
        self.rule, self._unheard = EarlyStopping(self.scoring, self._steps), []
        if history:
            self._learn(history.take(history.ids.argsort()[-_RELEARNED:]))
        for id_ in filter(self._is_heard, self.attempts):
            _report(self.rule, id_, self.attempts[id_][-1].curve)

    def _is_heard(self, id_: int) -> bool:
        return not (self._synchronous or id_ in self._coarse)

    def _learn(self, results: ResultTable) -> None:
        for row in results.ids.argsort().tolist():
            self._report_curves(result := results.take([row]))
            self._conclude(result)

    def _report_curves(self, results: ResultTable) -> None:
        for id_, curve in results.take(results.comparable()).curves.items():
            if _has_values(curve):
                _report(self.rule, id_, curve)

    def _conclude(self, results: ResultTable) -> None:
        usable, stopped = results.comparable() & ~results.failed(), results.stopped()
        for row, id_ in enumerate(results.ids.tolist()):
            if not usable[row]:
                self.rule.forget(id_)
            elif stopped[row]:
                self.rule.stop(id_)
            else:
                self.rule.finish(id_, results.measurements[row].tolist())

    def _remove(self, id_: int) -> list[Attempt]:
        attempts = self.attempts.pop(id_, [])
        self.numbers -= sum(attempt.curve.size for attempt in attempts)
        self._coarse.discard(id_)
        return attempts

    def _set_curve(self, attempt: Attempt, curve: Floats) -> None:
        self.numbers += curve.size - attempt.curve.size
        attempt.curve = curve

    def _no_curve(self) -> Floats:
        return np.empty((0, 1 + len(self.scoring.names)))


def _report(rule: EarlyStopping, id_: int, curve: Floats) -> None:
    for step, *measurements in curve.tolist():
        rule.report(id_, int(step), measurements)


def _has_values(curve: Floats) -> bool:
    """After a change of the first objective, a curve may be of other measurements only."""
    return not np.isnan(curve[:, 1]).all()


def result_of(reported: Iterable[float]) -> list[float]:
    """The measurements of a result that is stopped with these. Without a value, it has failed."""
    row = [each if math.isfinite(each) else math.nan for each in reported]
    return [math.nan] * len(row) if math.isnan(row[0]) else row
