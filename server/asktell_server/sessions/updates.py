"""Updates a session: its stop rules, the names of its measurements, or its whole spec."""

import logging
from functools import partial

from asktell_proto import codec, pb
from asktell_server import limits
from asktell_server.errors import Aborted, FailedPrecondition, InvalidArgument
from asktell_server.ledger import events
from asktell_server.sessions import changes, description
from asktell_server.sessions.catalog import Catalog
from asktell_server.sessions.conversion import Conversion
from asktell_server.sessions.live_session import Session, now
from asktell_server.sessions.scoring_spec import check_target, compile_scoring, has_plain_limits
from asktell_server.sessions.spec import CompiledSpec, check_size, compile_spec, stop_rules, updated
from asktell_server.storage.journal import StoredJournal

log = logging.getLogger(__name__)

_Plan = tuple[events.Changed, Conversion]


async def update(catalog: Catalog, session: Session, request: pb.UpdateSessionRequest) -> Session:
    """Checks the whole request first. The session may become another object."""
    specs = await _old_and_new(session, request) if request.HasField("spec") else None
    found = _events_for(session, request, specs[1] if specs else None)
    if specs:
        prepare = partial(_prepare, catalog, session, request, specs)
        return await catalog.set_aside(session, prepare, partial(_change, found))
    if request.save:
        catalog.save(session)
    for event in found:
        session.ledger.record(event, now())
    return session


async def _prepare(
    catalog: Catalog,
    session: Session,
    request: pb.UpdateSessionRequest,
    specs: tuple[CompiledSpec, CompiledSpec],
) -> _Plan:
    """All that may refuse the change."""
    texts = (session.state.rules.objective, request.objective)
    other_objective = request.HasField("objective") and texts[0] not in ("", texts[1])
    fill = codec.from_scalars(request.fill.values)
    plan = await changes.plan(session, *specs, fill, other_objective)
    if request.save:
        catalog.save(session)
    return plan


async def _change(others: list[events.Event], session: Session, plan: _Plan) -> Session:
    """The session gets another object, so that nothing that was worked out for the old one meets
    the new columns."""
    change, conversion = plan
    conversion.new.message.ephemeral = session.spec.message.ephemeral
    for _ in session.ledger.change(change, conversion, now()):
        await session.give_way()
    session.rebuild_solver("the run was changed")
    for event in others:
        session.ledger.record(event, now())
    session.write_events()
    if isinstance(session.journal, StoredJournal):  # a later failure would hide its cause
        session.journal.store.flush(with_snapshots=False)
    log.info("session %r: changed. %s", session.name, " ".join(change.sentences))
    return session.successor(conversion.new)


async def _old_and_new(
    session: Session, request: pb.UpdateSessionRequest
) -> tuple[CompiledSpec, CompiledSpec] | None:
    """None if the spec is as it was. Otherwise the solver is idle on return."""
    if request.objectives or request.limits:
        raise InvalidArgument("spec: it has the objectives and limits, so give none beside it")
    check_size(request.spec)
    while True:
        own = description.full_spec(session)
        if (wanted := changes.merged(own, request.spec)) == own:
            return None
        if request.spec.revision != own.revision:
            raise Aborted(
                f"spec.revision: the run is at revision {own.revision}, not "
                f"{request.spec.revision}, so it has been changed since; read its spec again"
            )
        wanted.revision += 1
        old, new = [await compile_spec(each, session.host.workers) for each in (own, wanted)]
        new.new_driver()  # which refuses a solver that does not suit
        await session.solver_idle()
        if description.full_spec(session) == own:  # or else another update came in between
            return old, new


def _events_for(
    session: Session, request: pb.UpdateSessionRequest, new: CompiledSpec | None
) -> list[events.Event]:
    state, rules = session.state, stop_rules(request)
    if request.replace_stop_rules:
        rules = dict.fromkeys(("budget", "target", "time_limit", "patience")) | rules
    if request.replace_stop_rules:  # the same call again leaves a stagnated session finished
        resumes = updated(state.rules, rules) != updated(state.rules, {}) or bool(state.stopped)
    else:  # an empty request is how one asks to go on
        other = request.save or request.HasField("objective") or request.HasField("spec")
        resumes = bool(rules) or not (other or request.objectives or request.limits)
    if request.HasField("objective"):
        rules["objective"] = limits.short_text("objective", request.objective)
    if new and not new.message.HasField("target"):
        rules.setdefault("target", None)
    event = updated(state.rules, rules)
    check_target(event.target, new.first_scoring if new else state.scoring)
    session.ledger.check_budget(event.budget)
    found = _naming(session, request) if request.objectives or request.limits else []
    if event != updated(state.rules, {}):
        found.append(event)
    return [*found, events.Resumed()] if resumes or new else found


def _naming(session: Session, request: pb.UpdateSessionRequest) -> list[events.Event]:
    old = session.state.scoring
    spec = pb.SessionSpec(objectives=request.objectives, limits=request.limits)
    spec.maximize = not spec.objectives and old.sign < 0
    new = compile_scoring(spec)
    if new.objectives[1:] != old.objectives[1:] or new.sign != old.sign:
        raise FailedPrecondition("objectives: only the name of the first can be changed")
    if new.limits in ([], old.limits):
        return [] if new.names[0] == old.names[0] else [events.Named(new.names[0], [])]
    if not has_plain_limits(old) or new.constraint_count != old.constraint_count:
        raise FailedPrecondition(
            f"limits: they can only name the session's {old.constraint_count} unnamed constraints"
        )
    if session.state.revisions:  # results may still come in the columns of an older spec
        raise FailedPrecondition("limits: they can no longer be named, as the run has been changed")
    if session.state.rules.steps:  # its curves would keep their constraint values
        raise FailedPrecondition("limits: a session with steps has to name them when it is created")
    if session.spec.message.ephemeral:
        raise FailedPrecondition("limits: an ephemeral session has to be saved first")
    return [events.Named(new.names[0], [(each.name, each.low, each.high) for each in new.limits])]
