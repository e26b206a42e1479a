"""Adds points that were never asked for, and amends results."""

from collections.abc import Callable, Sequence

import numpy as np

from asktell_proto import codec, pb
from asktell_server import limits
from asktell_server.api import requests, results
from asktell_server.errors import InvalidArgument
from asktell_server.ledger import events
from asktell_server.ledger.ledger import TellArgs
from asktell_server.ledger.result_table import Placement, ResultTable, only
from asktell_server.sessions import revisions
from asktell_server.sessions.live_session import Session, now


def add(session: Session, request: pb.AddEvaluationsRequest) -> pb.AddEvaluationsResponse:
    if (earlier := session.state.receipts.get(request.request_id)) is not None:
        found = session.state.history.find(earlier)  # the spec may have been changed since
        return pb.AddEvaluationsResponse(
            ids=earlier, outside=int(found.outside().sum()) if found else 0
        )
    revisions.check(session, request.session, revisions.FOR_ROWS)
    spec = session.spec
    if max(len(request.x) // len(spec.columns), len(request.params)) > _most(session):
        raise InvalidArgument(f"x: add at most {_most(session)} points in one call")
    flat = requests.points("params", request.x, request.params, spec.columns)
    measured = request.values or request.constraints or request.measurements or request.residuals
    if not (measured or request.details):
        if request.related or request.curves:
            raise InvalidArgument("values: points with curves or from a related run need results")
        x = spec.valid_points("x", flat)
        ids = _once(session, request.request_id, lambda: session.ledger.queue(x, now()))
        return pb.AddEvaluationsResponse(ids=ids)
    x = spec.points("x", flat)
    told = _read(range(len(x)), request, session)
    related = limits.short_text("related", request.related)
    told.evaluator = related or limits.short_text("source", request.source)
    curves = results.curves(request.curves, len(x), spec.message.steps, session.state.scoring)
    if told.handed_back or told.moved:
        raise InvalidArgument("details: an added result cannot be handed back or have its own x")
    ids = _once(
        session,
        request.request_id,
        lambda: session.ledger.add(x, told, curves, bool(related), now()),
    )
    outside = np.count_nonzero(spec.place(x) & Placement.OUTSIDE.value)
    return pb.AddEvaluationsResponse(ids=ids, outside=int(outside))


def amend(session: Session, request: pb.AmendEvaluationsRequest) -> pb.AmendEvaluationsResponse:
    if len(request.ids) > _most(session):
        raise InvalidArgument(f"ids: amend at most {_most(session)} in one call")
    ids = _once(session, request.request_id, lambda: _amend(session, request))
    return pb.AmendEvaluationsResponse(ids=ids)


def _read(ids: Sequence[int], request: results.WithResults, session: Session) -> TellArgs:
    return results.read(ids, request, session.spec, session.state.scoring)


def _most(session: Session) -> int:
    return min(limits.ADDED_POINTS, session.spec.most_results)


def _once(session: Session, request_id: str, action: Callable[[], Sequence[int]]) -> Sequence[int]:
    if limits.short_text("request_id", request_id) in session.state.receipts:
        return session.state.receipts[request_id]
    ids = action()
    if request_id:
        session.ledger.record(events.Answered(request_id, ids), now())
    return ids


def _amend(session: Session, request: pb.AmendEvaluationsRequest) -> Sequence[int]:
    ledger, ids = session.ledger, list(request.ids)
    match request.amendment:
        case pb.AMENDMENT_CANCEL:
            ledger.cancel(ids, now())
        case pb.AMENDMENT_CORRECT:
            revisions.check(session, request.session, revisions.FOR_ROWS)
            _correct(session, request)
        case pb.AMENDMENT_RETRACT:
            ledger.results(ids)
            ledger.record(events.Retracted(ids), now())
            session.rebuild_solver("a result was retracted")
        case pb.AMENDMENT_RETRY:
            ids = ids or _failed_ids(session)
            return _retry(session, ledger.results(ids)) if ids else []
        case pb.AMENDMENT_HAND_BACK:
            told = _read(ids, request, session)
            if told.handed_back != set(ids):
                raise InvalidArgument("details: give each id the outcome HANDED_BACK")
            ledger.tell(told, now())
        case _:
            raise InvalidArgument("amendment must be CORRECT, RETRACT, CANCEL, RETRY or HAND_BACK")
    return ids


def _retry(session: Session, old: ResultTable) -> Sequence[int]:
    space, x = session.spec.space, old.x.copy()
    if (off := old.has(Placement.NEAR)).any():  # only valid points are handed out
        x[off] = space.decode(space.encode(x[off]))
        if space.fidelity is not None:
            x[:, space.fidelity] = old.x[:, space.fidelity]
    ids = session.ledger.retry(old, x, now())
    # A new value replaces a failure by itself, so retrying failures spares the solver's state.
    if not (old.failed() | old.added()).all():
        session.rebuild_solver("a result was retracted")
    return ids


def _correct(session: Session, request: pb.AmendEvaluationsRequest) -> None:
    ids, scoring = list(request.ids), session.state.scoring
    old = session.ledger.results(ids)
    if scoring.limits and not (request.constraints or request.measurements):
        request = _keeping_the_limited(request, old, len(scoring.objectives), scoring.names)
    stopped_at = dict(zip(ids, old.stopped_at().tolist(), strict=True))
    stopped = {id_: step for id_, step in stopped_at.items() if step}
    new = results.read(ids, request, session.spec, scoring, stopped)
    if new.handed_back:
        raise InvalidArgument("details: a correction cannot be handed back")
    fails = np.isnan(new.measurements[:, 0])
    for id_ in old.ids[old.valueless() & ~fails].tolist():
        new.notes.setdefault(id_, ("", {}))  # why it had no value no longer holds
    for id_, (message, info) in new.notes.items():
        new.notes[id_] = (message, info or old.notes.get(id_, ("", {}))[1])
    session.ledger.keep_former_parameters(new.notes, only(list(new.notes), old.notes))
    ends = {id_: step for id_, step in new.stopped_at.items() if step != stopped_at[id_]}
    changed = ends or not np.array_equal(old.measurements, new.measurements, equal_nan=True)
    if changed or request.details:
        session.ledger.record(events.Corrected(ids, new.measurements, new.notes, ends), now())
    if new.moved:
        x = np.array(list(new.moved.values()))
        session.ledger.record(events.Moved(list(new.moved), x), now())
    if changed or new.moved:
        session.rebuild_solver("a result was corrected")


def _keeping_the_limited(
    request: pb.AmendEvaluationsRequest, old: ResultTable, objectives: int, names: list[str]
) -> pb.AmendEvaluationsRequest:
    """The same correction as whole rows, in which all but the objectives are as they were told."""
    if len(request.values) != len(old) * objectives:
        return request
    values, rows = codec.floats(request.values).reshape(len(old), -1), old.measurements.copy()
    if (old.failed() & np.isfinite(values).all(axis=1)).any():
        raise InvalidArgument("constraints: give them with a value that replaces a failure")
    done = [detail.id for detail in request.details if detail.outcome == pb.OUTCOME_DONE]
    needs_all = ~old.stopped() | np.isin(old.ids, done)
    kept = [column for column, name in enumerate(names) if name not in names[:objectives]]
    lacking = np.isnan(rows[:, kept]).any(axis=1)
    if (needs_all & lacking & np.isfinite(values).all(axis=1)).any():
        raise InvalidArgument("constraints: give them, as a result that is corrected lacks some")
    for column, name in enumerate(names):
        if name in names[:objectives]:  # an objective's threshold has a column of its own
            rows[:, column] = values[:, names.index(name)]
    return pb.AmendEvaluationsRequest(
        measurements=rows[:, : len(names)].ravel(),
        residuals=request.residuals,
        details=request.details,
    )


def _failed_ids(session: Session) -> list[int]:
    chunks = session.state.history.read()
    failed = [c.ids[c.failed() & ~c.added() & ~c.outside()].tolist() for c in chunks]
    return [id_ for some in failed for id_ in some][: _most(session)]
