"""`minimize`: a server, a session and an evaluator in one call."""

import logging
import math
import secrets
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from asktell.client import Client, PathLike, connect, in_memory
from asktell.display.progress import live_progress
from asktell.errors import AskTellError, BrokenEvaluator, Conflict, InvalidInput, NotFound
from asktell.evaluator import check_arguments, evaluator_for
from asktell.evaluator.functions import check_generator
from asktell.evaluator.loop import Evaluator
from asktell.fingerprint import Fingerprint
from asktell.fingerprint.sessions import new_mark
from asktell.finished_runs import Whereabouts, keep_in_memory, overview_of
from asktell.history import History
from asktell.records import Recommendation, Uncertainty
from asktell.session import Session
from asktell.space import Linear, Space
from asktell.status import Status
from asktell.transport.locators import InMemory
from asktell.transport.roles import Constraints, Objectives
from asktell_proto import pb
from asktell_proto.codec import Floats, Value
from asktell_proto.endpoint import default_store

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger("asktell")

# A run is worth a file once its evaluations have taken this long, in all and on average.
_SECONDS_TO_SAVE = 5.0
_MEAN_SECONDS_TO_SAVE = 0.05


@dataclass(frozen=True, eq=False)
class Result:
    """What `minimize` found, and how its run ended.

    Attributes:
        x: The best point; None if no evaluation gave a value.
        fun: Its value: a float or, of several objectives, an array.
        nfev: How many evaluations were made, with failed, stopped and coarse ones.
        params: The best point by name.
        feasible: If false, nothing was feasible and the point is the nearest miss.
        measurements: By name: the objectives, and what has limits, as measured.
        constraints: One for each bound, which is met if it is <= 0.
        residuals, info: Its residuals and side outputs.
        reason: As in `Status.reason`, "interrupted" by Ctrl-C or the callback, or "broken" if `f`
            stopped working. `message` says it in words.
        seed: The one that repeats the run.
        recommendation: If the values are noisy, the point that is best allowing for that.
        name, store: Where the run is kept, if it is.
        history: All results.
        front: The feasible results that no other dominates. `x` is a balanced one among them.
    """

    x: Floats | None
    fun: Any
    nfev: int
    params: dict[str, Value]
    feasible: bool
    measurements: dict[str, float]
    constraints: Floats
    residuals: Floats = field(repr=False)
    info: dict[str, Value]
    reason: str
    message: str
    seed: int
    recommendation: Recommendation | None
    name: str | None
    store: Path | None
    status: Status = field(repr=False)
    history: History = field(repr=False)
    front: History = field(repr=False)
    spec: pb.SessionSpec = field(repr=False)
    whereabouts: Whereabouts = field(repr=False)

    @property
    def uncertainty(self) -> Uncertainty | None:
        """For residuals: standard errors, correlations, and what the data leave open."""
        return self.status.uncertainty

    @property
    def standard_errors(self) -> Any:
        """Those of `uncertainty`, or None. If one is NaN, a warning says why."""
        return self.uncertainty and self.uncertainty.explained_errors()

    def plot(self) -> "Figure":
        """The progress, with the front, the fit or the leading parameters against the value."""
        from asktell.display.plots import figure

        return figure(overview_of(self.spec, self.history, self.name or "", self.status.changes))

    def report(self, path: str | Path) -> None:
        """Write the run's dashboard page as one HTML file, as `Session.report` does.

        Of runs that stayed in memory, this works for the last 20 of a process.
        """
        self.whereabouts.report(path)

    def _repr_html_(self) -> str:
        return self.status._repr_html_()


def minimize(
    f: Callable[[Any], Any],
    space: Space,
    *,
    budget: float | None = None,
    solver: str = "auto",
    options: Mapping[str, Any] | None = None,
    seed: int | None = None,
    x0: Any = None,
    target: float | None = None,
    time_limit: float | None = None,
    patience: int | None = None,
    maximize: bool = False,
    objectives: Objectives | None = None,
    constraints: Constraints = 0,
    residuals: int | None = None,
    linear: Iterable[Linear] = (),
    noisy: bool | None = None,
    steps: int | None = None,
    earlier: Any = None,
    related: Any = None,
    synchronous: bool = False,
    workers: int | None = None,
    executor: Any = None,
    timeout: float | None = None,
    vectorized: bool = False,
    server: PathLike | None = None,
    store: PathLike | None = None,
    name: str | None = None,
    same_objective: bool = False,
    progress: bool | None = None,
    callback: Callable[[Status], object] | None = None,
) -> Result:
    """Find the point of `space` at which `f` is least or, with `maximize`, greatest.

    `space` is a list or a dict of (low, high) pairs, `Float`, `Int`, `Choice` or `Fidelity`. `f`
    takes an array or, if the space is a dict, a dict. If it is an `async def`, `workers` of its
    calls are in flight at a time. With `steps`, it is a generator that yields its value after each
    step, and is stopped early if that looks hopeless.

    `f` returns a number, an `Outcome`, or a dict of measurements. Of those, `objectives` such as
    {"mass": "min"} says which are sought (by default "value"), and `constraints` such as
    {"stress": (None, 250)} which have a low or high bound. Either may also be just a count; such
    constraint values must be at most 0. With `residuals=N`, it returns N numbers whose squares are
    summed. It may raise `Infeasible` or `HandBack`. `linear` lists `Linear` constraints. `noisy`
    says whether its values vary; by default asktell finds out.

    The run ends after `budget` evaluations, at a value as good as `target`, after `time_limit`
    seconds, or after `patience` evaluations without a gain. It starts at `x0`. The command
    `asktell solvers` lists each `solver` and its `options`. A `seed` repeats a run that has one
    worker or is `synchronous`, which waits for whole batches. `progress` shows a bar. `callback`
    gets the `Status` after each result, and may raise `StopIteration`.

    `earlier` and `related` each take a `Result`, a `History`, a data frame, or a list of those.
    Earlier results are of `f` itself. Related ones are of a similar function, and only guide.

    `workers` and `timeout` run `f` in other processes, also if it is a lambda or from a notebook.
    An `executor` is one of `concurrent.futures`, or a Dask client. `timeout` is in seconds for one
    evaluation, leaves out time in suspension, and cannot go with `executor`. A `vectorized`
    function takes many points. It returns an array with a row for each, or an `Outcome` with a
    vector for each constraint.

    A run with a `name` is kept in the file `store`, by default one in your data folder. It is
    resumed under this call's stop rules, so a larger budget or a harder target continues it. On a
    `server`, where others may share it, only a larger limit is taken over; a `budget` or
    `time_limit` that it lacks ends just this call, whose own seconds then count. Its function is
    known by the code of `f` and of your functions that it calls, and by the constants, captured
    values and attributes that they use, but not by comments, counters or caches. `same_objective`
    resumes it although those have changed.

    After Ctrl-C the result holds the best point so far. If the first evaluations all raise, this
    raises the first of those exceptions.
    """
    if budget is None and target is None and time_limit is None and patience is None:
        raise InvalidInput(
            "budget: say how many evaluations may be spent, or give a target, time_limit or "
            "patience; budget=math.inf runs until Ctrl-C"
        )
    check_arguments(f, workers, executor, timeout)  # before a session is stored
    check_generator(f, steps, vectorized, several=bool(objectives or residuals))
    if name is not None and server is None and store is None:
        store = default_store()
    kept = server is not None or store is not None
    resumable = name is not None and server is None  # a server's session may be others' too
    limit: Any = None if budget == math.inf else budget
    fingerprint = Fingerprint(f)  # now, as evaluations may change what `f` holds
    with ExitStack() as cleanup:
        client = cleanup.enter_context(connect(server, store=store) if kept else in_memory())
        stored = None if name is None else _stored_session(client, name)
        mark = fingerprint.text() if kept and not stored else None
        remedy = None if same_objective else "same_objective=True"
        changed = stored and new_mark(stored, fingerprint.text(stored.id), remedy)
        session = client.session(
            f"run-{secrets.token_hex(4)}" if name is None else name,
            space,
            solver=solver,
            options=options,
            budget=limit,
            seed=seed,
            x0=x0,
            target=None if resumable else target,  # attaching would refuse a new one
            time_limit=time_limit,
            patience=patience,
            maximize=maximize,
            objectives=objectives,
            constraints=constraints,
            residuals=residuals,
            linear=linear,
            noisy=noisy,
            steps=steps,
            synchronous=synchronous,
            ephemeral=not kept,
            objective=mark,
        )
        closing = cleanup.enter_context(ExitStack())
        closing.callback(_close, session, fingerprint)
        if changed:
            session.update(objective=changed)
        if stored and (count := session.status(recommend=False).evaluations):
            log.warning("Resuming the run %r after %s evaluations.", name, f"{count:,}")
        if resumable:
            resume(session, limit, target=target, time_limit=time_limit, patience=patience)
        own_budget = own_time = None
        if stored and server:
            own_budget = _own_budget(session, limit, budget == math.inf or time_limit is not None)
            own_time = None if session.spec.time_limit.ToNanoseconds() else time_limit
        evaluator = evaluator_for(
            session,
            f,
            workers=workers,
            executor=executor,
            timeout=timeout,
            vectorized=vectorized,
            max_time=own_time,
        )
        if own_budget:
            evaluator.keep_within(own_budget)
        for history in _listed(earlier):
            session.add_history(history)
        for number, history in enumerate(_listed(related), 1):
            has_name = isinstance(history, History)
            session.add_history(history, related=has_name or f"data frame {number}")
        if not kept:
            evaluator.on_results = lambda: _save_if_expensive(evaluator, client, fingerprint)
        if callback:
            evaluator.on_told = lambda: _call_back(callback, evaluator)
            if not vectorized:
                evaluator.slots.largest_job = 1
        broken = _run(evaluator, progress)
        is_out_of_time = evaluator.allowance.is_out_of_time
        result = _result(session, server, Path(store) if store else _saved_to(client))
        if session.spec.ephemeral:
            closing.pop_all()
            if not result.status.finished:
                session.stop()
            keep_in_memory(session, result.whereabouts)
        if not result.status.finished:
            if own_budget and result.status.spent + 1 > own_budget:
                result = replace(result, reason="budget", message="this call's budget is spent")
            elif is_out_of_time:
                result = replace(result, reason="time_limit", message="this call's time is up")
        return replace(result, reason="broken", message=str(broken)) if broken else result


async def minimize_async(f: Callable[[Any], Any], space: Space, **options: Any) -> Result:
    """As `minimize`, with the `async def` objective `f` running on the caller's event loop.

    So `f` can use that loop's connections, queues and tasks, and the loop stays free meanwhile.
    If this is cancelled, so are the evaluations, and their candidates are handed back. There is
    no result then, so give a `name` to keep even a cheap run.
    """
    from asktell.evaluator.event_loops import await_evaluator

    return await await_evaluator(minimize, f, space, **options)


def _listed(histories: Any) -> list[Any]:
    listed = histories if isinstance(histories, list | tuple) else [histories]
    return [
        each.history if isinstance(each, Result) else each for each in listed if each is not None
    ]


def _stored_session(client: Client, name: str) -> Session | None:
    with suppress(NotFound):
        return client.session(name)
    return None


def resume(session: Session, budget: int | None, **rules: Any) -> None:
    """Go on under the stop rules that this run was given, and no others."""
    status = session.status(recommend=False)
    if budget and budget < (status.budget or math.inf):  # what is spent cannot be taken back
        used = math.ceil(status.spent) + status.pending
        budget = max(budget, min(used, status.budget or used))
    session.update(budget=budget, **rules, replace=True)


def _own_budget(session: Session, budget: int | None, needs_none: bool) -> int | None:
    """The budget that only this call keeps to. A shared session does not take over a limit that it
    lacks, as that would end it for the others too."""
    status, spec = session.status(recommend=False), session.spec
    if status.budget or status.finished:
        return None
    if budget or needs_none:
        return budget
    if not (spec.HasField("target") or spec.time_limit.ToNanoseconds() or spec.patience):
        raise Conflict(
            f"the run {session.name!r} on the server has no stop rule, and as others may share it, "
            "it takes none from this call. Give a budget or a time_limit, or set the rule with "
            "Session.update"
        )
    return None


def _run(evaluator: Evaluator, progress: bool | None) -> BrokenEvaluator | None:
    """An objective that breaks after it has worked must not cost the caller the results."""
    try:
        with live_progress(evaluator.session.status, progress):
            evaluator.run()
    except KeyboardInterrupt:
        if evaluator.session.best is None:
            raise
        log.warning("Interrupted. The result holds the best point so far.")
    except BrokenEvaluator as broken:
        if evaluator.has_worked and evaluator.session.best:
            log.warning("The result holds the best point so far, as %s", broken)
            return broken
        if (error := broken.__cause__) is None:
            raise
        error.add_note(f"asktell: {broken}" if error.__traceback__ is None else _STOPPED)
        raise error from error.__cause__
    return None


def _call_back(callback: Callable[[Status], object], evaluator: Evaluator) -> None:
    try:
        callback(evaluator.session.status(recommend=False))
    except StopIteration:
        evaluator.on_told = lambda: None
        evaluator.leave()


_STOPPED = "asktell stopped because the first evaluations all failed. None was charged."


def _save_if_expensive(evaluator: Evaluator, client: Client, fingerprint: Fingerprint) -> None:
    if evaluator.seconds < max(_SECONDS_TO_SAVE, _MEAN_SECONDS_TO_SAVE * evaluator.evaluations):
        return
    session, evaluator.on_results = evaluator.session, lambda: None
    try:
        session.update(objective=fingerprint.text())
        session.save()
    except AskTellError as error:
        log.warning("This run is expensive, but cannot be saved: %s", error)
    else:
        log.warning(
            "This run is expensive, so it is being saved. To resume it, repeat the call with\n"
            "    store=%r, name=%r",
            str(_saved_to(client)),
            session.name,
        )


def _saved_to(client: Client) -> Path | None:
    locator = client.connection.locator
    return locator.store if isinstance(locator, InMemory) else None


def _close(session: Session, fingerprint: Fingerprint) -> None:
    if session.spec.ephemeral:
        with suppress(AskTellError):
            session.delete()
    else:
        fingerprint.note_run(session.id)


def _result(session: Session, server: PathLike | None, store: Path | None) -> Result:
    status = session.status()
    best, kept = status.best, not session.spec.ephemeral
    if status.reason == "solver_failed":
        log.warning("The run ended early: %s", status.message)
    if best and not best.feasible:
        log.warning("No evaluation met the constraints. The result is the nearest miss.")
    history, best_id = session.history(), best.id if best and best.feasible else 0
    return Result(
        x=best.x if best else None,
        fun=best.value if best else math.nan,
        nfev=status.evaluations,
        params=best.params if best else {},
        feasible=bool(best and best.feasible),
        measurements=best.measurements if best else {},
        constraints=best.constraints if best else np.empty(0),
        residuals=best.residuals if best else np.empty(0),
        info=best.info if best else {},
        reason=status.reason or "interrupted",
        message=status.message or "interrupted",
        seed=status.seed,
        recommendation=status.recommendation,
        name=session.name if kept else None,
        store=store if kept else None,
        status=status,
        history=history,
        front=session.front() if status.front_size else history.take(history.ids == best_id),
        spec=session.spec,
        whereabouts=Whereabouts(
            session.id, server, store.expanduser().absolute() if store and kept else None
        ),
    )
