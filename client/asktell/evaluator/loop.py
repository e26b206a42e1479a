"""The evaluator loop: keeps its slots busy, and tells each result as soon as it is worth it."""

import logging
import math
import signal
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from typing import NamedTuple

from asktell.errors import AskTellError, ServerUnavailable, SessionChanged
from asktell.evaluator.allowance import Allowance
from asktell.evaluator.caller import Cancelled
from asktell.evaluator.health import Health
from asktell.evaluator.objective import JOB_SECONDS, Done, Job
from asktell.evaluator.outbox import Outbox
from asktell.evaluator.reporter import Reporter
from asktell.evaluator.signals import Terminated, first_ctrl_c_calls, sigterm_interrupts
from asktell.evaluator.slots import Slots
from asktell.session_calls import SessionCalls
from asktell.transport.revisions import Revision
from asktell_proto import codec, pb

log = logging.getLogger("asktell")

_POLL_SECONDS = 0.25  # while a slot is idle, or a job might become unwanted
_WAIT_SECONDS = 2.0
_PARTING_SECONDS = 3.0
_SIGTERM_SECONDS = 1.0
_FINISHED = "The run had finished."

_ENDS_THAT_FAULTS_HASTEN = (
    pb.STOP_REASON_BUDGET,
    pb.STOP_REASON_STAGNATION,
    pb.STOP_REASON_SOLVER_FINISHED,
)


class _Running(NamedTuple):
    """A job that is in a slot."""

    job: Job
    started: float
    is_probe: bool


class Evaluator:
    """Asks one session for candidates, runs them in its slots, and tells the results."""

    def __init__(
        self,
        session: SessionCalls,
        slots: Slots,
        *,
        max_evals: int | None = None,
        max_time: float | None = None,
        whole_batches: bool = False,
    ) -> None:
        self.session = session
        self.slots = slots
        self.evaluations = 0
        self.seconds = 0.0
        """Spent in the objective, over all slots."""
        self.on_results: Callable[[], None] = lambda: None
        """Called when evaluations have ended, before they are told."""
        self.on_told: Callable[[], None] = lambda: None
        """Called when the server has taken new results."""
        self.allowance = Allowance(max_evals, max_time)
        self._whole_batches = whole_batches
        self._reporter = Reporter(session)
        self._outbox = Outbox(session, self._reporter)
        self._revision: Revision | None = None  # once the session has been changed
        self._obstacle: SessionChanged | None = None  # to following such a change
        self._has_steps = bool(session.spec.steps)
        self._health = Health(session)
        self._queue: deque[Job] = deque()
        self._running: dict[Future[Done], _Running] = {}
        self._probe: Future[Done] | None = None  # the one whose outcome is awaited
        self._awaiting_sigterm: dict[Future[Done], float] = {}  # until when
        self._terminated = threading.Event()
        self._job_size = 1
        self._natural_batch = 1
        self._ask_at = 0.0
        self._finished = False
        self._interrupted = False

    def run(self) -> None:
        """Work until the session finishes or a limit is reached. Raises `BrokenEvaluator`, or
        `SessionChanged` if the session has become one that the objective was not written for.

        However it ends, finished results are told and the other candidates handed back. After
        that, Ctrl-C goes on as KeyboardInterrupt and SIGTERM as SystemExit. On a terminal, the
        first Ctrl-C lets running evaluations finish.
        """
        try:
            with sigterm_interrupts(self._terminated):
                try:
                    self.session.free_abandoned()
                    self._health.allow_for_earlier_runs()
                    with first_ctrl_c_calls(self._interrupt, self.slots.shares_terminal):
                        self._work()
                except BaseException as error:
                    self._wind_down(error)
                    raise
                self._wind_down(None)
        except Terminated:
            raise SystemExit(128 + signal.SIGTERM) from None
        if self._interrupted:
            raise KeyboardInterrupt
        if self._health.is_broken:
            raise self._health.verdict()
        self._outbox.check_delivered()
        if self._obstacle:
            raise self._obstacle

    @property
    def has_worked(self) -> bool:
        """Whether any of its evaluations has ended without a fault."""
        return self._health.has_worked

    def leave(self) -> None:
        """Start nothing more, but finish and tell what is running."""
        self.allowance.withdraw()

    def keep_within(self, budget: int) -> None:
        """End once no whole evaluation fits in this budget, of which the session knows nothing."""
        self.allowance.budget = budget
        self._count_what_fits()

    def _interrupt(self) -> None:
        if self._probe:
            self.slots.abort(self._probe)
        self._interrupted = True
        self.leave()
        log.warning("\nLetting running evaluations finish. Press Ctrl-C again to end them now.")

    def _work(self) -> None:
        cancelled = self.slots.cancelled
        while True:
            if cancelled and cancelled.is_set():
                raise Cancelled
            self._collect()
            self._outbox.keep_safe()
            if self._may_have_room_again():
                self._count_what_fits()
            self._check_health()
            ending = self._finished or self._room() <= 0
            if ending and self._queue:
                self._hand_back_queue(self._why_it_ends())
            if ending and not self._running:
                if self._interrupted:
                    return
                self._post(self._health.release())
                if not self._outbox.waiting or self.allowance.is_past_deadline:
                    return
            self._exchange()
            self._dispatch()
            self._pause()

    def _room(self) -> float:
        """How many more evaluations may be started."""
        left = 0 if self._health.is_broken else self.allowance.left(self.evaluations)
        if left == math.inf:
            return left
        return left - sum(len(running.job.ids) for running in self._running.values())

    def _may_have_room_again(self) -> bool:
        may_have_grown = self.allowance.may_have_grown(self.evaluations)
        return may_have_grown and not self._outbox.waiting and self._room() <= 0

    def _count_what_fits(self) -> None:
        """While evaluations run it does not wait for the server, as their results need saving."""
        try:
            spent = self.session.spent(wait=not self._running)
        except ServerUnavailable:
            if not self._running:
                raise
        else:
            untold = sum(len(done.results.ids) for done in self._health.withheld)
            self.allowance.count(self.evaluations, spent + untold)

    # Broken machines

    def _check_health(self) -> None:
        health = self._health
        if self._running:
            starts = (running.started for running in self._running.values())
            self._post(health.review_running(starts, time.perf_counter()))
        if self._probe and not health.is_suspect:  # it need not run to its end
            self.slots.abort(self._probe)
            self._probe = None
            self._post(health.acquit())
        if health.is_suspect and not (health.is_broken or self._probe or self._interrupted):
            if self._room() > 0 and (point := health.good_point()):
                if len(self._running) < self.slots.size:
                    self._probe = self._start(point._replace(alone=True), is_probe=True)
            elif health.has_worked:
                self._post(health.acquit())
            else:  # what is still running may yet succeed
                health.is_broken = not self._running
        if health.is_broken:
            ids = [id_ for done in health.release() for id_ in done.results.ids]
            self._outbox.hand_back(ids, self._why_it_ends())
            if not self._outbox.waiting:
                with suppress(AskTellError):  # no reason to end what is running
                    health.refund()

    # The server

    def _exchange(self) -> None:
        now, outbox = time.monotonic(), self._outbox
        ask = self._next_ask() if now >= self._ask_at or outbox.waiting else None
        if now < outbox.retry_at or not (ask or outbox.waiting):
            return
        try:
            if (response := outbox.exchange(ask)) is None:
                return
        except SessionChanged as refusal:
            return self._follow_change(refusal)
        if ask:
            self._take(response.ask, now)
        elif response.tell.finished:
            self._hand_back_queue(_FINISHED)
        else:  # a late improvement ends a stagnation
            self._finished = False
        if response.tell.accepted:
            self.on_told()

    def _follow_change(self, refusal: SessionChanged) -> None:
        """What is running goes on either way, and is told in the terms that it was asked in."""
        try:
            self.session.follow(by_name=self.slots.reads_names)
            if self.session.id == self._outbox.revision.id:
                raise refusal
        except ServerUnavailable:
            return  # the next ask is refused again
        except SessionChanged as obstacle:
            self._obstacle = obstacle
            self.leave()
            if self._running:
                log.warning("The run has been changed. Letting running evaluations finish.")
        else:
            self._revision = self._outbox.revision = self.session.known

    def _take(self, answer: pb.AskResponse, now: float) -> None:
        self._natural_batch = answer.natural_batch
        if answer.state == pb.ASK_STATE_READY:
            ids = answer.ids[:]
            x = codec.floats(answer.x).reshape(len(ids), -1)
            self._queue.append(Job(ids, x, revision=self._revision))
            if attempts := answer.attempts:
                self._reporter.expect(self._outbox.revision.id, ids, attempts)
        elif answer.state == pb.ASK_STATE_FINISHED:
            self._finished = True
            if answer.stop_reason == pb.STOP_REASON_TARGET:
                for future in self._running:
                    self._abort(future)
            elif answer.stop_reason in _ENDS_THAT_FAULTS_HASTEN and not self._running:
                self._health.suspect_when_idle(finished=True)
        elif self._running:
            self._ask_at = now + _POLL_SECONDS
        else:
            self._health.suspect_when_idle(finished=False)
            if not self._health.is_suspect:  # the session may be waiting for just these
                self._post(self._health.release())

    def _next_ask(self) -> tuple[int | None, bool, float] | None:
        idle, room = self.slots.size - len(self._running), self._room()
        if self._finished or self._queue or not idle or room <= 0 or self._health.is_suspect:
            return None
        wait = 0.0 if self._running or self._health.withheld else _WAIT_SECONDS
        if self.slots.size == 1:  # natural batches, so that the run repeats
            # Whatever it takes beyond one job waits here, while other evaluators may be idle.
            most = room if self._whole_batches else min(room, self._job_size)
            return None if most == math.inf else int(most), True, wait
        # More in flight than a generation would save round trips, but waste evaluations.
        share = math.ceil(self._natural_batch / self.slots.size)
        return int(min(idle * min(self._job_size, share), room)), False, wait

    def _post(self, finished: list[Done]) -> None:
        for done in finished:
            self._outbox.post(done)

    def _hand_back_queue(self, reason: str) -> None:
        self._outbox.hand_back([id_ for job in self._queue for id_ in job.ids], reason)
        self._queue.clear()

    # The slots

    def _dispatch(self) -> None:
        while self._queue and (idle := self.slots.size - len(self._running)):
            waiting = self._queue[0]
            size = math.ceil(len(waiting.ids) / idle)
            size = int(min(size, self.slots.largest_job or size, self._room()))
            if size <= 0 or self._health.is_suspect or not self._may_run_beside_others(waiting):
                return
            job = waiting if size == len(waiting.ids) else waiting.part(0, size)
            if self._is_wanted(job):
                self._start(job)
            self._queue.popleft()
            if size < len(waiting.ids):
                self._queue.appendleft(waiting.part(size))

    def _may_run_beside_others(self, job: Job) -> bool:
        oldest = next(iter(self._running.values()), None)
        return oldest is None or not (job.alone or (oldest.job.alone and not oldest.is_probe))

    def _start(self, job: Job, is_probe: bool = False) -> Future[Done]:
        started = time.perf_counter()
        future = self.slots.submit(job, self._reporter)
        if self._terminated.is_set() and not (future.done() and future.result().interrupt):
            raise Terminated  # a bare `except` in the objective made a value of it
        self._running[future] = _Running(job, started, is_probe)
        return future

    def _is_wanted(self, job: Job) -> bool:
        leases = self.session.channel.leases
        return not leases or not leases.held.isdisjoint(job.ids)

    def _abort(self, future: Future[Done]) -> None:
        """One that was stopped is ending already, and may be cleaning up."""
        ids = self._running[future].job.ids
        if not self._reporter.is_stopped(ids[0]):
            self._reporter.abandon(ids)
            self.slots.abort(future)

    def _pause(self) -> None:
        if not self._running:
            if (pause := self._outbox.retry_at - time.monotonic()) > 0:
                time.sleep(pause)
            return
        busy = [future for future in self._running if future not in self._awaiting_sigterm]
        for future in busy:
            if future.done():
                return
        if not busy:
            time.sleep(_POLL_SECONDS)
        elif not wait(busy, _POLL_SECONDS, FIRST_COMPLETED).done:
            for future, (job, _, is_probe) in self._running.items():
                if not (is_probe or self._is_wanted(job)):
                    self._abort(future)

    def _is_settled(self, future: Future[Done]) -> bool:
        """A scheduler may end the child first, so a failure waits a moment for a SIGTERM."""
        done = future.result()
        if not done.faults or done.interrupt or done.seconds < _SIGTERM_SECONDS / 2:
            return True
        now = time.monotonic()
        until = now + min(_SIGTERM_SECONDS, done.seconds / 2)
        if now < self._awaiting_sigterm.setdefault(future, until):
            return False
        del self._awaiting_sigterm[future]
        return True

    def _collect(self) -> None:
        for future in [f for f in self._running if f.done() and self._is_settled(f)]:
            done, (job, started, is_probe) = future.result(), self._running[future]
            count, done.revision = len(done.results.ids), job.revision
            if future is self._probe:
                self._probe = None
                self._post(self._health.review_probe(done) if count else [])
            elif self._has_steps and self._reporter.review(job.ids[0], done):
                # It says nothing of the machine's health, as faults may come at later steps.
                self._measure(done, count := 1)
                self.on_told()
            elif count and not is_probe:
                self._measure(done, count)
                self._post(self._health.review(done, job, started, time.perf_counter()))
            del self._running[future]
            if count < len(job.ids) and not is_probe:
                self._requeue(job, count, done.retry_alone)
            if done.interrupt:
                raise done.interrupt
            self.on_results()

    def _requeue(self, job: Job, count: int, alone: bool) -> None:
        """The points after the first `count`. If it crashed, one at a time shows the cause."""
        if count:
            self._queue.appendleft(job.part(count))
        else:
            rows = reversed(range(len(job.ids)))
            self._queue.extendleft(job.part(i, i + 1)._replace(alone=alone) for i in rows)

    def _measure(self, done: Done, count: int) -> None:
        self.evaluations += count
        self.seconds += done.seconds
        each = done.seconds / count
        self.allowance.note_duration(each)
        if not self._has_steps:  # or else waiting candidates would hold the budget that stops free
            self._job_size = max(1, int(min(2 * self._job_size, JOB_SECONDS / max(each, 1e-9))))

    # The end

    def _why_it_ends(self, error: BaseException | None = None) -> str:
        """The reason that goes with the candidates which it hands back."""
        if self._terminated.is_set():
            return "The evaluator was ended by SIGTERM."
        if self._interrupted or isinstance(error, KeyboardInterrupt):
            return "The evaluator was interrupted by Ctrl-C."
        if isinstance(error, Cancelled):
            return "The evaluator was cancelled."
        if error:
            return f"The evaluator ended with {type(error).__name__}."
        if self._health.is_broken:
            return "The evaluator stopped, as its evaluations all failed."
        if self._obstacle:
            return "The evaluator could not follow a change of the run."
        return _FINISHED if self._finished else "The evaluator reached a limit, or was told to end."

    def _wind_down(self, error: BaseException | None) -> None:
        """A failure that arrives now may be the interrupt's doing, so it is handed back too."""
        jobs = {future: job for future, (job, _, is_probe) in self._running.items() if not is_probe}
        unfinished = [*jobs.values(), *self._queue]
        self._reporter.close()
        for future, job in jobs.items():
            if future.done() and not future.exception() and not (done := future.result()).faults:
                done.revision = job.revision
                self._post([done])
        withheld = [id_ for done in self._health.withheld for id_ in done.results.ids]
        told = {id_ for done in self._outbox.waiting for id_ in done.results.ids}
        ids = [id_ for job in unfinished for id_ in job.ids if id_ not in told]
        try:
            with suppress(AskTellError):
                self._part_with([*ids, *withheld], self._why_it_ends(error))
                if self._health.is_broken and not self._outbox.waiting:
                    self._health.refund()
        finally:
            self.slots.close()

    def _part_with(self, ids: list[int], reason: str) -> None:
        outbox = self._outbox
        with suppress(SessionChanged):
            if outbox.unanswered_ask and (answer := outbox.exchange((1, False, 0.0))):
                ids += answer.ask.ids
        outbox.hand_back(ids, reason)
        if outbox.waiting:
            outbox.exchange(None, _PARTING_SECONDS)
