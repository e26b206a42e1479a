"""A session's state, and how each event changes it. `ledger` decides which events happen."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from asktell_server.ledger import events, prices
from asktell_server.ledger.candidates import Candidates, fit
from asktell_server.ledger.history import History, Pauses
from asktell_server.ledger.prices import WHOLE
from asktell_server.ledger.progress import Progress, Report
from asktell_server.ledger.result_table import Placement, ResultTable
from asktell_server.ledger.revisions import Conversion, Revision
from asktell_server.ledger.scoring import Limit, Scoring
from asktell_server.ledger.standings import Standings
from asktell_server.ledger.stopping import Rules, Stop
from asktell_server.ledger.turns import Expect, Forget, Unobserved
from asktell_solvers.arrays import Floats, Ints, id_array
from asktell_solvers.state import Stateful

SNAPSHOT_VERSION = 16
"""A snapshot holds the attributes of `LedgerState` and of all its parts. Raise this whenever they
change, or what they mean; older snapshots are then made again from the journal."""

_INCIDENTS = 200

Place = Callable[[Floats], Ints]
"""Gives the `Placement` of each point."""


@dataclass
class Incident(Stateful):
    """An ask that ended without a result."""

    id: int
    evaluator: str
    asked_at: float
    ended_at: float
    expired: bool  # or else handed back
    message: str


class LedgerState(Standings, Stateful):
    """All that is known of a session apart from its solver. Only events change it."""

    __slots__ = ("place",)  # a slot is not part of the saved state

    def __init__(
        self, first_id: int, rules: Rules, history: History, place: Place, now: float
    ) -> None:
        super().__init__(rules, history)
        self.place = place
        self.candidates = Candidates(first_id)
        self.unobserved: list[Unobserved] = []
        self.progress: Progress | None = None
        if rules.steps:
            self.progress = Progress(history.scoring, rules.steps, rules.synchronous)
        self.left_after_batch = math.inf  # in evaluations, as of the solver's last turn
        self.expired = 0
        self.evaluators: dict[str, int] = {}  # each one's place in this dict
        self.last_seen: dict[str, float] = {}
        self.incidents: deque[Incident] = deque(maxlen=_INCIDENTS)
        self.notes: deque[str] = deque(maxlen=10)
        self.revisions: list[Revision] = []
        self.former_parameters: set[str] = set()  # their values live on as side outputs
        self.receipts: dict[str, Sequence[int]] = {}
        self.copies = 0  # for how many copies of the store ids have been skipped
        self.stopped: tuple[str, str] | None = None
        self.rebuilds = self.turns = 0  # the turns are those of the present solver
        self.unevaluated = self._unevaluated_before = 0
        self.natural_batch = 1
        self.solver_stop: str | None = None
        self.used_up: set[bytes] = set()  # the `pin_key` of each ask that the solver left short
        self.created = self.last_event = now
        self.ticking = False
        self._elapsed = 0.0

    def elapsed(self, now: float) -> float:
        if not self.ticking:
            return self._elapsed
        elapsed, limit = self._elapsed + max(0.0, now - self.last_event), self.rules.time_limit
        return min(elapsed, max(self._elapsed, limit)) if limit else elapsed

    def stop(self, now: float) -> tuple[Stop, str] | None:
        """Why the session has finished, if it has."""
        rules = self.rules
        # Less than a whole evaluation is of no use, as it cannot give a new best.
        spent = rules.budget is not None and self.charged + WHOLE > rules.budget * WHOLE
        # Within a synchronous batch, the values seen so far depend on the evaluators' order.
        if not rules.synchronous or spent or self._is_settled():
            if rules.target is not None and self.reached_target():
                return Stop.TARGET, f"reached the target of {rules.target:g}"
            if rules.patience and self.patience_left() <= 0:
                return Stop.STAGNATION, f"no improvement in {rules.patience} evaluations"
        if spent and self.charged < (rules.budget or 0) * WHOLE:
            message = f"no whole evaluation fits in the rest of the budget of {rules.budget}"
            return Stop.BUDGET, message
        if spent:
            return Stop.BUDGET, f"used the budget of {rules.budget} evaluations"
        if self.stopped:
            return Stop(self.stopped[0]), self.stopped[1]
        if rules.time_limit is not None and self.elapsed(now) >= rules.time_limit:
            return Stop.TIME_LIMIT, f"reached the time limit of {rules.time_limit:g} s"
        if self.solver_stop is not None and self._is_settled():
            return Stop.SOLVER_FINISHED, self.solver_stop
        return None

    def _is_settled(self) -> bool:
        return not (self.candidates.held or self.candidates.available)

    def evaluator_number(self, name: str) -> int:
        return self.evaluators.setdefault(name, len(self.evaluators))

    def apply(self, event: events.Event, now: float) -> None:
        self._elapsed, self.last_event = self.elapsed(now), now
        match event:
            case events.Told():
                self._told(event, now)
                self._stop_clock_if_finished(now)
            case events.Proposed():
                self._proposed(event)
                if not len(event.x):
                    self._stop_clock_if_finished(now)
            case events.Handed():
                ask = (event.evaluator, event.request_id)
                self.candidates.hand_out(event.ids, ask, event.lease_seconds, now)
                if self.candidates.outputs and not event.regained:
                    self.candidates.forget_outputs(event.ids)  # this evaluation goes without them
                self.last_seen[event.evaluator] = now
                self.evaluator_number(event.evaluator)
                self.ticking = True
                if self.progress and not event.regained:
                    for id_ in event.ids:
                        self.progress.begin(id_, event.evaluator, id_ in self.candidates.discounts)
            case events.Progressed():
                assert self.progress
                for report in event.reports:
                    self.progress.add(Report(*report))
            case _:
                self._apply_other(event, now)
                self._stop_clock_if_finished(now)

    def apply_change(self, event: events.Changed, conversion: Conversion, now: float) -> Pauses:
        """The one event that needs the knowledge of spaces and of their names. Nothing may look at
        the state during a pause."""
        self.apply(event, now)
        self.revisions.append(Revision(*event, self.history.appended, now))
        self.former_parameters.update(conversion.removed_parameters)
        chunks = []
        for chunk in self.history.read():
            self._count(chunk, -1)
            chunks.append(conversion.results(chunk))
            yield
        rules, candidates, scoring = self.rules, self.candidates, conversion.scoring
        rules.steps, rules.fidelity = conversion.steps, conversion.fidelity
        rules.dimension, self.place = conversion.dimension, conversion.place
        for chunk in chunks:
            self._count(chunk, 1)
        yield from self.history.rewrite(chunks, scoring)
        self._find_best_again(chunks)
        self.improved_at = self.charged
        candidates.convert(conversion.points)
        candidates.discounts = {}
        if waiting := candidates.open_ids():
            self._note_discounts(waiting, candidates.points(waiting))
        if rules.steps:
            self.progress = self.progress or Progress(scoring, rules.steps, rules.synchronous)
            self.progress.convert(conversion.curve, scoring, set(candidates.discounts))

    def off_the_space(self, ids: list[int]) -> list[int]:
        """Those candidates that a change has left at points which may not be handed out."""
        if not (self.revisions and ids):
            return []
        off = self.place(self.candidates.points(ids)) & (Placement.NEAR | Placement.OUTSIDE)
        return [id_ for id_, is_off in zip(ids, off.tolist(), strict=True) if is_off]

    def _stop_clock_if_finished(self, now: float) -> None:
        if self.stop(now) and not self.candidates.held:
            self.ticking = False

    def _apply_other(self, event: events.Event, now: float) -> None:
        if not isinstance(event, events.Paused | events.Returned | events.Skipped | events.Named):
            self.solver_stop, self.used_up = None, set()  # the solver may see a way on
        match event:
            case events.Queued():
                ids = self._add_candidates(event.x, queued=True)
                self.unobserved.append(Expect(list(ids), event.x))
            case events.Returned():
                self._returned(event, now)
            case events.Lost():
                self._lost(event)
            case events.Added():
                self._added(event)
            case events.Completed():
                self._completed(event)
            case events.Corrected() | events.Retracted():
                self._amended(event)
            case events.Moved():
                self._count(self._found(event.ids), -1)
                self.history.move(event.ids, event.x, self.place(event.x))
                self._count(self._found(event.ids), 1)
                self._reconsider(event.ids)
            case events.Answered():
                self.receipts[event.request_id] = event.ids
            case events.Updated():
                vars(self.rules).update(event._asdict())
            case events.Named():
                self._named(event)
            case events.Stopped():
                self.stopped = (event.reason, event.message)
            case events.Resumed():
                self.stopped, self.improved_at = None, self.charged
            case events.Paused():
                self.ticking = False
            case events.Rebuilt():
                self._rebuilt(event)
            case events.Skipped():
                self.candidates.skip(event.size)
                self.copies = event.copies
            case events.Recovered():
                self.candidates.recover(event.ids, event.x)

    def _add_candidates(self, x: Floats, queued: bool = False) -> range:
        ids = self.candidates.add(x, queued)
        if self.rules.fidelity:
            self._note_discounts(ids, x)
        return ids

    def _note_discounts(self, ids: Sequence[int], x: Floats) -> None:
        priced = zip(ids, prices.of_points(x, self.rules.fidelity).tolist(), strict=True)
        self.candidates.discounts |= {id_: WHOLE - price for id_, price in priced if price < WHOLE}

    def _proposed(self, event: events.Proposed) -> None:
        del self.unobserved[: event.observed]
        self.turns, self.natural_batch = self.turns + 1, event.natural_batch
        self.unevaluated = self._unevaluated_before + event.unevaluated
        if len(event.x):
            self._add_candidates(event.x)
        self.left_after_batch = math.inf if event.left is None else event.left - len(event.x)
        given = len(event.x)
        if given and event.pin is not None:
            given = int(fit(event.x, event.pin).sum())
        if self.used_up and (event.observed or len(event.x)):
            self.used_up = set()
        if given < (1 if event.natural else event.wanted):
            self.used_up.add(pin_key(event.pin))
        if self.unobserved:  # it came during the turn, and may change the solver's mind
            return
        self.solver_stop = event.stop
        if not event.stop and event.pin is None and self._is_settled():
            self.solver_stop = "the solver has no more points to propose"

    def _told(self, event: events.Told, now: float) -> None:
        x, placements = self.candidates.points(event.ids), np.zeros(len(event.ids), np.int64)
        asked_at = self.candidates.settle(event.ids, now)
        if self.rules.fidelity or self.revisions:
            placements = self.place(x)
        if event.moved:
            x, rows = x.copy(), [row for row, id_ in enumerate(event.ids) if id_ in event.moved]
            x[rows] = [event.moved[event.ids[row]] for row in rows]
            placements[rows] = self.place(x[rows])
            self.unobserved.append(Forget(list(event.moved)))
        if event.incomplete:
            placements[np.isin(event.ids, event.incomplete)] |= Placement.INCOMPLETE.value
            self.unobserved.append(Forget(list(event.incomplete)))
        self.last_seen[event.evaluator] = now
        results = self._table(event.ids, event, x, placements, asked_at, event.evaluator)
        if self.progress:
            curves = ((id_, self.progress.curve_of(id_, event.evaluator)) for id_ in event.ids)
            results.curves = {id_: curve for id_, curve in curves if len(curve)}
            _mark_stopped(results, event.stopped_at)
        if self.progress or self.rules.fidelity or event.incomplete:
            self._count(results, 1)
        else:  # the same, only quicker
            self.evaluations += len(event.ids)
            self.charged += WHOLE * len(event.ids)
            self.failed += _count_nan(event.measurements[:, 0])
        self._append(results)

    def _added(self, event: events.Added) -> None:
        ids, placements = self.candidates.new_ids(len(event.x)), self.place(event.x)
        if event.related:
            placements |= Placement.RELATED.value
        never = np.full(len(ids), np.nan)
        results = self._table(ids, event, event.x, placements, never, event.source)
        results.curves = dict(event.curves)
        _mark_stopped(results, event.stopped_at)
        self._count(results, 1)
        self._append(results)

    def _table(
        self,
        ids: Sequence[int],
        event: events.Told | events.Added,
        x: Floats,
        placements: Ints,
        asked_at: Floats,
        evaluator: str,
    ) -> ResultTable:
        count, first = len(ids), self.history.appended + 1
        told_at, evaluators = np.empty(count), np.empty(count, np.int64)  # np.full takes longer
        told_at.fill(self.last_event)
        evaluators.fill(self.evaluator_number(evaluator))
        return ResultTable(
            id_array(ids),
            np.arange(first, first + count),
            x,
            placements,
            event.measurements,
            asked_at,
            told_at,
            evaluators,
            event.notes,
        )

    def _append(self, results: ResultTable) -> None:
        self.history.append(results)
        self.unobserved.append(_complete(results) if self.revisions else results)
        if self.progress:
            self.progress.end(results, self._is_settled())
        if improvement := self._consider(results):
            self._note_improvement(results, self.history.appended - improvement)
        if self.rules.synchronous and self._is_settled():  # some may have cost less than expected
            self.improved_at = min(self.improved_at, self.charged)

    def _note_improvement(self, results: ResultTable, later: int) -> None:
        """It came with these results, before so many `later` ones."""
        self.improved_at = self.charged
        if self.rules.synchronous:
            self.improved_at += WHOLE * (self.candidates.pending + len(self.candidates.fresh))
        elif later and not math.isnan(results.asked_at[0]):  # however they were grouped into tells
            mixed = self.progress or self.rules.fidelity
            since = int(self._prices(results)[-later:].sum()) if mixed else later * WHOLE
            self.improved_at -= since

    def _returned(self, event: events.Returned, now: float) -> None:
        for id_ in event.ids[-_INCIDENTS:]:
            lease = self.candidates.held[id_]
            message = event.notes[id_][0] if id_ in event.notes else ""
            incident = Incident(id_, lease.evaluator, lease.asked_at, now, event.expired, message)
            self.incidents.append(incident)
        self.expired += len(event.ids) if event.expired else 0
        self.candidates.take_back(event.ids, event.expired)
        if self.progress and not event.expired:  # after an expiry, it may still be running
            for id_ in event.ids:
                self.progress.abandon(id_)

    def _lost(self, event: events.Lost) -> None:
        self.candidates.lose(event.ids, event.cancelled)
        self.unobserved.append(Forget(event.ids))
        if self.progress:
            for id_ in event.ids:
                self.progress.drop(id_)

    def _completed(self, event: events.Completed) -> None:
        self._count(self._found(event.ids), -1)
        self.history.complete(event.ids, event.measurements, event.notes)
        self._count(results := self._found(event.ids), 1)
        self.unobserved.append(_complete(results))
        if self._consider(results):
            self.improved_at = self.charged

    def _named(self, event: events.Named) -> None:
        old = self.scoring
        objectives = [replace(old.objectives[0], name=event.objective), *old.objectives[1:]]
        limits = [Limit(*each) for each in event.limits]
        scoring = Scoring(objectives, limits or old.limits, old.residual_count)
        if not limits:
            self.history.scoring = scoring
            return
        self.history.name_limits(scoring)
        self.unobserved = [
            replace(item, measurements=self.history.named(item.measurements))
            if isinstance(item, ResultTable)
            else item
            for item in self.unobserved
        ]
        self._find_best_again()

    def _rebuilt(self, event: events.Rebuilt) -> None:
        self.rebuilds, self.turns = self.rebuilds + 1, 0
        self.unevaluated = self._unevaluated_before = event.unevaluated
        self.notes.append(event.note)
        candidates = self.candidates
        self.unobserved = [_complete(digest)] if (digest := self.digest()) else []
        if self.progress:
            self.progress.scoring = self.scoring
            self.progress.relearn(digest)
        waiting = candidates.open_ids()
        off = set(self.off_the_space(waiting))  # their results will come as foreign ones
        if waiting := [id_ for id_ in waiting if id_ not in off]:
            self.unobserved.append(Expect(waiting, candidates.points(waiting)))


def pin_key(pin: Floats | None) -> bytes:
    return b"" if pin is None else pin.tobytes()


def _complete(results: ResultTable) -> ResultTable:
    return results.take(~results.incomplete())


def _mark_stopped(results: ResultTable, stopped_at: dict[int, int]) -> None:
    for row, id_ in enumerate(results.ids.tolist() if stopped_at else ()):
        results.stop_at(row, stopped_at.get(id_, 0))


def _count_nan(column: Floats) -> int:
    if not math.isnan(column.item(column.argmax())):  # far quicker, and a NaN would be found first
        return 0
    return int(np.count_nonzero(np.isnan(column)))
