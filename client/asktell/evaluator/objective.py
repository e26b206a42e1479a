"""Calls the user's function on a job's points, wherever that job runs."""

import math
import signal
import subprocess
import time
import traceback
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from dataclasses import dataclass, field
from itertools import islice
from types import TracebackType
from typing import Any, NamedTuple

import numpy as np

from asktell.evaluator.steps import (
    AsyncReport,
    Curve,
    Report,
    Stopped,
    run_async_steps,
    run_steps,
)
from asktell.outcome import HandBack, Infeasible
from asktell.transport.result_forms import MalformedResult, from_vectorized, unmasked
from asktell.transport.results import Results
from asktell.transport.revisions import Revision
from asktell.transport.roles import Roles
from asktell_proto.codec import Floats
from asktell_proto.params import Columns

JOB_SECONDS = 0.05
"""Enough work to hide a round trip, and little enough to lose."""

_ENDED_FROM_OUTSIDE = (signal.SIGINT, signal.SIGTERM)


def was_preempted(exit_code: int | None) -> bool:
    """Whether a process was told to end, which says nothing about its point."""
    return any(exit_code in (-number, 128 + number) for number in _ENDED_FROM_OUTSIDE)


class Job(NamedTuple):
    """Candidates that one slot evaluates in one go."""

    ids: list[int]
    x: Floats
    alone: bool = False
    """Whether nothing else may run beside it."""
    revision: Revision | None = None
    """The one that gave `x`, unless it is the one for which the slots were made."""

    def part(self, start: int, stop: int | None = None) -> "Job":
        return Job(self.ids[start:stop], self.x[start:stop], revision=self.revision)


@dataclass
class Done:
    """The results for the first points of a job, or for all. The rest is tried again."""

    results: Results
    seconds: float = 0.0
    faults: list[int] = field(default_factory=list)
    """The ids that raised, crashed or timed out. Such results alone mark a broken evaluator."""
    error: BaseException | None = None
    """What the first of them raised."""
    interrupt: BaseException | None = None
    """The Ctrl-C or SIGTERM that cut the job short."""
    is_fatal: bool = False
    """Whether a fault cannot be its point's, so that the evaluator stops at once, uncharged."""
    retry_alone: bool = False
    """Whether it died in a crash that another job may have caused."""
    warning: str = ""
    """About how its steps were reported. Each text is shown once."""
    revision: Revision | None = None
    """That of its job, in whose terms the results are. The loop fills it in."""

    @property
    def has_value(self) -> bool:
        return any(map(math.isfinite, self.results.values))

    def add_fault(self, id_: int, message: str, **more: Any) -> "Done":
        self.results.add_failure(id_, message, **more)
        self.faults.append(id_)
        return self


@dataclass
class ObjectiveCall:
    """The user's function, wrapped so that it turns a `Job` into a `Done`."""

    function: Callable[[Any], Any]
    columns: Columns | None  # if the function takes dicts
    vectorized: bool
    roles: Roles
    sign: float
    target: float  # to minimize; -inf if there is none

    @classmethod
    def of(cls, revision: Revision, function: Any, vectorized: bool) -> "ObjectiveCall":
        spec, columns = revision.spec, revision.columns
        sign = -1.0 if spec.maximize else 1.0
        target = sign * spec.target if spec.HasField("target") else -math.inf
        named = columns if columns.named else None
        return cls(function, named, vectorized, revision.roles, sign, target)

    def for_job(self, job: Job) -> "ObjectiveCall":
        return self.of(job.revision, self.function, self.vectorized) if job.revision else self

    def __call__(self, job: Job, report: Report) -> Done:
        done, start = Done(Results(self.roles)), time.perf_counter()
        try:
            if self.vectorized:
                self._evaluate_together(job.ids, self._points(job), done, report)
            else:
                self._evaluate_each(job.ids, self._points(job), done, report, start + JOB_SECONDS)
        except KeyboardInterrupt as interrupt:
            done.interrupt = interrupt
            del done.results.values[len(done.results.ids) :]
        done.seconds = time.perf_counter() - start
        return done

    async def call_async(self, job: Job, report: AsyncReport) -> Done:
        """For a job of one point, unless the function is vectorized."""
        done, points = Done(Results(self.roles)), self._points(job)
        argument = points if self.vectorized else points[0]
        await self._await(lambda: self.function(argument), job.ids, done, report)
        return done

    def _points(self, job: Job) -> Any:
        columns = self.columns
        return [columns.params(row) for row in job.x.tolist()] if columns else job.x.copy()

    def _evaluate_each(
        self, ids: list[int], points: Any, done: Done, report: Report, deadline: float
    ) -> None:
        """Stops early so that a slow result, or one that hits the target, is told at once."""
        function, is_one_number, clock = self.function, self.roles.is_one_number, time.perf_counter
        results = done.results
        for id_, point in zip(ids, points, strict=True):
            try:
                value = function(point)
                if is_one_number and isinstance(value, float):
                    results.values.append(value)
                    results.ids.append(id_)
                else:
                    self._complete(value, [id_], done, report)
                    if not _may_go_on(done, id_):
                        return
            except (Exception, SystemExit) as error:
                _record(error, [id_], done)
                if not _may_go_on(done, id_):
                    return
            if clock() > deadline or self.sign * results.values[-1] <= self.target:
                return

    def _evaluate_together(self, ids: list[int], points: Any, done: Done, report: Report) -> None:
        try:
            self._complete(self.function(points), ids, done, report)
        except (Exception, SystemExit) as error:
            _record(error, ids, done)

    def _complete(self, returned: Any, ids: list[int], done: Done, report: Report) -> None:
        """Take what the function has returned, which may have yet to run, as a lambda's can."""
        if isinstance(returned, Awaitable | AsyncGenerator):
            from asktell.evaluator.event_loops import in_thread, run_to_end

            run_to_end(self._await(lambda: returned, ids, done, in_thread(report)), None)
        elif self.roles.steps and isinstance(returned, Generator):
            self._add(run_steps(returned, ids[0], curve := self._new_curve(), report), ids, done)
            done.warning = curve.miscount()
        else:
            self._add(returned, ids, done)

    async def _await(
        self, start: Callable[[], Any], ids: list[int], done: Done, report: AsyncReport
    ) -> None:
        from asyncio import CancelledError

        from asktell.evaluator.event_loops import raise_if_cancelled

        try:
            value = start()
            if isinstance(value, AsyncGenerator):
                value = await run_async_steps(value, ids[0], curve := self._new_curve(), report)
                done.warning = curve.miscount()
            elif isinstance(value, Awaitable):
                value = await value
            raise_if_cancelled()
            self._add(value, ids, done)
        except KeyboardInterrupt as interrupt:  # it would end the loop
            done.interrupt = interrupt
        except (Exception, SystemExit, CancelledError) as error:
            raise_if_cancelled()
            _record(error, ids, done)

    def _new_curve(self) -> Curve:
        if self.vectorized or not self.roles.steps:
            raise MalformedResult("a generator needs steps=N, and cannot be vectorized")
        return Curve(self.roles)

    def _add(self, value: Any, ids: list[int], done: Done) -> None:
        if not self.vectorized:
            return done.results.add(ids[0], value)
        value, results = unmasked(value), Results(self.roles)
        plain = isinstance(value, np.ndarray) and value.dtype != object
        if plain and value.shape == (len(ids),) and self.roles.is_one_number:
            results.ids, results.values = ids, value.astype(float, casting="same_kind").tolist()
        else:
            for id_, one in zip(ids, from_vectorized(value, len(ids), self.roles), strict=True):
                results.add(id_, one)
        done.results = results


def _may_go_on(done: Done, id_: int) -> bool:
    """Results must be those of a job's first points, without a gap."""
    return not done.is_fatal and id_ in done.results.ids[-1:]


def _users_frames(error: BaseException) -> TracebackType | None:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next
    return frames


def _traceback_text(error: BaseException) -> str:
    report = traceback.TracebackException(type(error), error, frames := _users_frames(error))
    _restore_file_names(report, error, frames)
    return "".join(report.format())


def _restore_file_names(
    report: traceback.TracebackException, error: BaseException, frames: TracebackType | None
) -> None:
    """cloudpickle sends a script's functions without their file name, but with its `__file__`."""
    for place, (frame, line) in enumerate(islice(traceback.walk_tb(frames), len(report.stack))):
        code, file = frame.f_code, frame.f_globals.get("__file__")
        if file and code.co_filename == "<dynamic-code>":
            report.stack[place] = traceback.FrameSummary(file, line, code.co_name)
    for link in ("__cause__", "__context__"):
        if its_report := getattr(report, link):
            earlier = getattr(error, link)
            _restore_file_names(its_report, earlier, earlier.__traceback__)


def _record(error: BaseException, ids: list[int], done: Done) -> None:
    if isinstance(error, Stopped):
        return
    if isinstance(error, subprocess.CalledProcessError) and was_preempted(error.returncode):
        error = HandBack(str(error))
    if isinstance(error, Infeasible):
        for id_ in ids:
            done.results.add(id_, error)
        return
    text = _traceback_text(error)
    handed_back = isinstance(error, HandBack)
    for id_ in ids:
        done.add_fault(id_, str(error) if handed_back else text, handed_back=handed_back)
    done.error = done.error or error
    done.is_fatal |= isinstance(error, MalformedResult)
