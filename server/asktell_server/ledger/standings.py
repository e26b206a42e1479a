"""What a session's results add up to: their number, their cost, the best and the front."""

from collections.abc import Iterable

import numpy as np

from asktell_server.ledger import events, prices
from asktell_server.ledger.front import Front
from asktell_server.ledger.history import History
from asktell_server.ledger.prices import WHOLE
from asktell_server.ledger.result_table import Placement, ResultTable
from asktell_server.ledger.scoring import Best, Scoring
from asktell_server.ledger.stopping import Rules
from asktell_solvers.arrays import Bools, Ints

_DIGEST_ROWS = 100_000
_DIGEST_NUMBERS = 5_000_000


class Standings:
    """The part of a session's state that follows from its history."""

    def __init__(self, rules: Rules, history: History) -> None:
        self.rules = rules
        self.history = history
        self.best, self.best_outside = Best(), Best()  # by the first objective
        self.front = Front(len(history.scoring.objectives))  # empty unless there are several
        self.charged = self.added_price = 0  # the prices of the evaluations, and of the added
        self.improved_at = 0  # what had been charged by then
        self.stopped_early = self.related = 0  # results; the related are among the added
        self.evaluations = self.added = 0
        self.failed = self.added_failed = 0  # of the evaluations, and of the added results

    @property
    def scoring(self) -> Scoring:
        return self.history.scoring

    @property
    def spent(self) -> float:
        """How much of the budget the evaluations have cost."""
        return prices.in_evaluations(self.charged)

    @property
    def version(self) -> tuple[int, int]:
        """Changes whenever the results do."""
        return self.history.appended, self.history.amendments

    def patience_left(self) -> int:
        return (self.rules.patience or 0) - (self.charged - self.improved_at) // WHOLE

    def reached_target(self) -> bool:
        target = self.rules.target
        return target is not None and self.best.rank[:2] <= (0.0, self.scoring.sign * target)

    def best_result(self) -> ResultTable | None:
        """The best or the nearest miss. Of several objectives, a balanced point of the front."""
        balanced = self.front.balanced()
        return self.best.result if balanced is None else self.history.find([balanced])

    def front_ids(self) -> Ints:
        """Of one objective, the best result is all the front there is."""
        if self.best.result and self.best.feasible and not self.scoring.has_front:
            return self.best.result.ids
        return self.front.members()[0]

    def digest(self) -> ResultTable | None:
        """As much of the history as a model should be given at once."""
        width = self.rules.dimension + self.scoring.width - 1
        return self.history.digest(min(_DIGEST_ROWS, _DIGEST_NUMBERS // width))

    def _consider(self, results: ResultTable) -> int:
        """Update the best and the front. Returns the number of the last improvement, or 0."""
        scoring = self.scoring
        if np.count_nonzero(results.placements):
            if np.count_nonzero(only_outside := results.placements == Placement.OUTSIDE.value):
                self.best_outside.consider(results.take(only_outside), scoring)
            if not np.count_nonzero(counts := results.counts()):
                return 0
            results = results.take(counts)
        improved = self.best.consider(results, scoring)
        if scoring.has_front and self.best.feasible:
            return self._extend_front(results)
        return int(self.best.result.numbers[0]) if improved and self.best.result else 0

    def _extend_front(self, results: ResultTable) -> int:
        feasible = self.scoring.feasible(results)
        losses, gain = self.scoring.all_losses(results)[feasible], 0
        if self.rules.patience:  # else nobody asks
            numbered = zip(results.numbers[feasible][::-1].tolist(), losses[::-1], strict=True)
            gain = next((number for number, row in numbered if self.front.would_gain(row)), 0)
        self.front.add(results.ids[feasible], losses)
        return gain

    def _find_best_again(self, chunks: Iterable[ResultTable] | None = None) -> None:
        self.best, self.best_outside = Best(), Best()
        self.front = Front(len(self.scoring.objectives))
        for chunk in chunks or self.history.read():
            self._consider(chunk)

    def _found(self, ids: list[int]) -> ResultTable:
        found = self.history.find(ids)
        assert found is not None
        return found

    def _amended(self, event: events.Corrected | events.Retracted) -> None:
        self._count(old := self._found(event.ids), -1)
        if isinstance(event, events.Corrected):
            self.history.correct(event.ids, event.measurements, event.notes, event.stopped_at)
            self._count(self._found(event.ids), 1)
        else:
            self.history.retract(event.ids)
            if old.failed().all():
                return
        self._reconsider(event.ids)
        self.improved_at = self.charged

    def _reconsider(self, ids: list[int]) -> None:
        """After these were amended. The other results matter only if one of them was leading."""
        leading = {self.best.rank[2], self.best_outside.rank[2]}
        if self.scoring.has_front or not leading.isdisjoint(ids):
            self._find_best_again()
        elif found := self.history.find(ids):
            self._consider(found)

    def _prices(self, results: ResultTable) -> Ints:
        return prices.of_results(results, self.rules.fidelity, self.rules.steps)

    def _count(self, results: ResultTable, sign: int) -> None:
        added, failed, price = results.added(), results.failed(), self._prices(results)
        stopped = results.stopped() & ~failed

        def number(rows: Bools) -> int:
            return sign * int(np.count_nonzero(rows))

        if number(added):
            asked, related = ~added, results.related()
            self.added_price += sign * int(price @ (added & ~related))
            self.added += number(added)
            self.added_failed += number(failed & added)
            self.related += number(related)
            price, failed, stopped = price[asked], failed[asked], stopped & ~related
        self.charged += sign * int(price.sum())
        self.evaluations += sign * len(price)
        self.failed += number(failed)
        self.stopped_early += number(stopped)
