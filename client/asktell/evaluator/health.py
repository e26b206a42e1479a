"""Tells a broken evaluator from one that has met bad points.

A fault is an evaluation that raised, crashed or timed out. After an unlikely run of faults the
evaluator starts nothing new, and runs a probe: a point that has worked before. If that fails too,
the machine is to blame, and the run of faults goes back to the budget. So do many faults at the
last level of a fidelity that has never worked, whatever the coarse levels do.
"""

import logging
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from asktell.errors import BrokenEvaluator, NotYet, ServerUnavailable
from asktell.evaluator.objective import Done, Job
from asktell.history import are_coarse
from asktell.session_calls import SessionCalls
from asktell_proto import pb

log = logging.getLogger("asktell")

_FAULTS_TO_SHOW = 3
_FAULTS_AT_FIRST = 10  # before any evaluation has worked
_FAULTS_LATER = 5  # doubles after each false alarm, as a probe may be costly
_FAULTS_WHEN_IDLE = 3
_HAND_BACKS_LATER = 100
_CHANCE_TO_SUSPECT = 0.05
_CHANCE_TO_CONVICT = 0.01
_START_UP_SECONDS = 5.0


class _Fault(NamedTuple):
    """An evaluation that raised, crashed or timed out."""

    id: int
    started: float  # its job
    seconds: float
    kind: type  # of the exception


class Health:
    """What one evaluator's results say about its machine.

    Faults are withheld until one evaluation has worked. From then on they are told at once, so
    that the solver learns from them and they outlive a crash, and are retracted if need be.
    """

    def __init__(self, session: SessionCalls) -> None:
        self.has_worked = False
        self.is_suspect = False
        self.is_broken = False
        self.withheld: list[Done] = []
        self._session = session
        self._faults: list[_Fault] = []  # that no success has followed
        self._first: Done | None = None  # of those
        self._good_point: Job | None = None
        self._working_at = 0.0  # the start of the latest job that outlasted the faults
        self._evaluations = self._fault_count = self._shown = 0
        self._hand_backs = self._failed_probes = 0  # in a row
        self._faults_at_first, self._faults_later = _FAULTS_AT_FIRST, _FAULTS_LATER
        self._doubts_last_level = any(p.HasField("fidelity") for p in session.spec.space.parameters)
        self._last_level_faults: list[_Fault] = []

    def allow_for_earlier_runs(self) -> None:
        """If nothing has ever worked, the points that others gave up on come first. They do not
        count, so that each rerun tries new ones."""
        status = self._session.status(recommend=False)
        self._doubts_last_level &= status.best is None
        if status.pending and (status.evaluations <= status.failed or self._doubts_last_level):
            self._faults_at_first += max(0, status.pending - len(self._session.leased_ids()))

    # Evidence

    def review(self, done: Done, job: Job, started: float, now: float) -> list[Done]:
        """Take a job's results, and return those that may be told now."""
        ids = done.results.ids
        if self._doubts_last_level:
            self._review_last_level(done, job, started, now)
        if self.has_worked and not (done.results.notes or self._first or self.withheld):
            self._evaluations += len(ids)  # the usual case, in which nothing is or was amiss
            self._good_point, self._hand_backs = job.part(len(ids) - 1, len(ids)), 0
            return [done]
        self._show(done)
        faults = set(done.faults)
        outcomes = {id_: note.outcome for id_, note in done.results.notes.items()}
        if list(outcomes.values()).count(pb.OUTCOME_HANDED_BACK) == len(ids):
            self._first = self._first or done
            self._hand_backs += len(ids)
            most = _HAND_BACKS_LATER if self.has_worked else _FAULTS_AT_FIRST
            self.is_broken |= self._hand_backs >= most
            return [done]
        self._hand_backs = 0
        self._evaluations += len(ids)
        for row in range(len(ids)) if outcomes else [len(ids) - 1]:
            outcome = outcomes.get(ids[row], pb.OUTCOME_DONE)
            if outcome == pb.OUTCOME_DONE:
                self._good_point = job.part(row, row + 1)
                self._excuse_faults_before(started)
            elif outcome == pb.OUTCOME_FAILED and ids[row] in faults:
                self._first = self._first or done
                self._faults.append(_Fault(ids[row], started, now - started, type(done.error)))
                self._fault_count += 1
        self.is_broken |= done.is_fatal
        only_faults = len(faults) == len(ids)
        self.has_worked |= not only_faults
        if only_faults:
            self.withheld.append(done)
        return self._reassess() + ([] if only_faults else [done])

    def _review_last_level(self, done: Done, job: Job, started: float, now: float) -> None:
        coarse = are_coarse(job.x, (job.revision or self._session.known).spec.space)
        for id_, is_coarse in zip(done.results.ids, coarse, strict=False):
            if id_ in done.faults and not is_coarse:
                self._last_level_faults.append(
                    _Fault(id_, started, now - started, type(done.error))
                )
            elif not is_coarse:
                self._doubts_last_level = False
        if self._doubts_last_level and len(self._last_level_faults) >= self._faults_at_first:
            self.is_broken, self._faults, self._first = True, self._last_level_faults, done

    def review_running(self, starts: Iterable[float], now: float) -> list[Done]:
        """A job that far outlasts the faults has got past whatever ended them."""
        if self.is_broken or not (run := self._run_of_faults()):
            return []
        latest = now - 2 * max(fault.seconds for fault in run) - _START_UP_SECONDS
        if (started := max((t for t in starts if t <= latest), default=0.0)) <= self._working_at:
            return []
        self._working_at = started
        return self._reassess()

    def review_probe(self, done: Done) -> list[Done]:
        """The probe's value is dropped, as its point has one."""
        kinds = {fault.kind for fault in self._faults}
        # Another error may only mean that the objective cannot run one point twice.
        if not done.faults or type(done.error) not in kinds:
            return self.acquit()
        self._failed_probes += 1  # one is not enough, as some objectives fail at random
        by_chance = self._fault_rate() ** self._failed_probes
        self.is_broken |= self._failed_probes > 1 and by_chance < _CHANCE_TO_CONVICT
        return []

    def acquit(self) -> list[Done]:
        """Blame the points, and wait for a longer run of faults next time."""
        self.has_worked = True
        self._faults_later *= 2
        self._excuse_faults_before(np.inf)
        return self._reassess()

    def suspect_when_idle(self, finished: bool) -> None:
        """With nothing else to do, fewer faults are worth a probe. They may be the last ones."""
        least = 1 if finished and not self.has_worked else _FAULTS_WHEN_IDLE
        if not self._has_unlikely_run(least):
            return
        if self.good_point():
            self.is_suspect = True
        elif finished and not self.has_worked:  # this is all the evidence there will be
            self.is_broken = self._session.best is None

    def good_point(self) -> Job | None:
        """A point that has worked here or, failing that, for another evaluator."""
        with suppress(ServerUnavailable):
            for page in () if self._good_point else self._session.history_pages():
                worked = page.counts | (page.coarse & ~(page.failed | page.stopped | page.outside))
                known, usable = self._session.known, worked & ~np.isnan(page.asked_at)
                if vars(page.columns) != vars(known.columns):  # the space has been changed
                    break
                if rows := np.flatnonzero(usable).tolist():
                    id_ = int(page.ids[rows[-1]])
                    self._good_point = Job([id_], page.x[rows[-1:]], revision=known)
                    break
        return self._good_point

    def _excuse_faults_before(self, started: float) -> None:
        """A job that started before the machine broke may still succeed, and excuses nothing."""
        if self._first and not self.is_broken:
            self._faults = [fault for fault in self._faults if fault.started > started]
            self._first = self._first if self._faults else None

    def _run_of_faults(self) -> list[_Fault]:
        return [fault for fault in self._faults if fault.started > self._working_at]

    def _fault_rate(self) -> float:
        """Before the present run of faults, by Laplace's rule of succession."""
        run = len(self._run_of_faults())
        return (self._fault_count - run + 1) / (self._evaluations - run + 2)

    def _has_unlikely_run(self, least: int) -> bool:
        if (run := len(self._run_of_faults())) < least:
            return False
        return not self.has_worked or self._fault_rate() ** run < _CHANCE_TO_SUSPECT

    def _reassess(self) -> list[Done]:
        """The fault that raises suspicion is withheld, so that the others wait for the verdict."""
        least = self._faults_later if self.has_worked else self._faults_at_first
        self.is_suspect = self._has_unlikely_run(least)
        if self.is_suspect or self.is_broken:
            return []
        self._failed_probes = 0
        return self.release() if self.has_worked else []

    def _show(self, done: Done) -> None:
        if done.faults and self._shown < _FAULTS_TO_SHOW:
            self._shown += len(done.faults)
            last = self._shown >= _FAULTS_TO_SHOW
            more = "\nFurther failures are only kept in the history." if last else ""
            log.warning("An evaluation failed:\n%s%s", _message(done), more)

    # Consequences

    def release(self) -> list[Done]:
        released, self.withheld = self.withheld, []
        return released

    def refund(self) -> None:
        """Retract the faults that were told, and offer their points again."""
        if not (ids := [fault.id for fault in self._faults]):
            return
        session = self._session
        # Another evaluator may have given one of these candidates a value.
        pages = session.history_pages()
        failed = [id_ for page in pages for id_ in page.ids[np.isin(page.ids, ids) & page.failed]]
        session.retry(failed)
        self._faults.clear()
        if failed and (self._doubts_last_level or not self._good_point):
            with suppress(NotYet):  # as pending points, `allow_for_earlier_runs` finds them
                session.hand_back(session.ask(len(failed), timeout=0).ids)

    def verdict(self) -> BrokenEvaluator:
        assert self._first is not None
        even = ", even at a point that has worked before" if self._failed_probes else ""
        even = " at the last level" if self._faults is self._last_level_faults else even
        cost = "use `retry` on them" if self._faults else "they were not charged to the budget"
        error = BrokenEvaluator(
            f"this evaluator has stopped because its evaluations all fail{even}; {cost}. "
            f"The first failure:\n{_message(self._first)}"
        )
        error.__cause__ = self._first.error
        return error


def _message(done: Done) -> str:
    notes = done.results.notes.values()
    return max((note.message for note in notes), key=len).rstrip()
