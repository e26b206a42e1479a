"""The RPCs. Each only translates: the rules are in `ledger`, the checks in `requests`."""

import asyncio
import re
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from asktell_proto import codec, pb
from asktell_proto.limits import most_predicted
from asktell_server import limits
from asktell_server.analysis.recommendation import recommendation
from asktell_server.analysis.uncertainty import uncertainty
from asktell_server.api import amendments, requests, responses, results
from asktell_server.errors import InvalidArgument, Refusal
from asktell_server.ledger import events, reporting
from asktell_server.ledger.asking import AskArgs
from asktell_server.ledger.stopping import Stop
from asktell_server.sessions import description, revisions, updates
from asktell_server.sessions.catalog import Catalog
from asktell_server.sessions.live_session import Session, now
from asktell_solvers.arrays import id_array, id_sequence

_PIECE_BYTES = 2**20


class Servicer:
    """One method for each RPC of the service, from request to response."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog

    async def _in_known_columns(self, reference: str) -> Session:
        """The session, for a call that sends or gets rows."""
        session = await self.catalog.get(reference)
        revisions.check(session, reference, revisions.FOR_ROWS)
        return session

    async def CreateSession(self, request: pb.CreateSessionRequest) -> pb.CreateSessionResponse:
        if not request.HasField("spec"):
            raise InvalidArgument("spec is missing; to join a session by its name, call GetSession")
        session, created = await self.catalog.create(request.name, request.spec)
        return pb.CreateSessionResponse(session=await _committed_view(session), created=created)

    async def GetSession(self, request: pb.GetSessionRequest) -> pb.GetSessionResponse:
        session = await self.catalog.get(request.session)
        if request.HasField("revision"):
            return pb.GetSessionResponse(session=description.at_revision(session, request.revision))
        session.ledger.expire(now())
        response = pb.GetSessionResponse(session=description.full(session))
        await self.catalog.store.committed()
        wanted = request.with_recommendation and session.may_recommend
        if wanted and (found := await recommendation(session)):
            response.session.recommendation.CopyFrom(found)
        if request.with_recommendation and (errors := await uncertainty(session)):
            response.session.uncertainty.CopyFrom(errors)
        return response

    async def ListSessions(self, request: pb.ListSessionsRequest) -> pb.ListSessionsResponse:
        sessions, token = await self.catalog.summaries(request.page_token)
        return pb.ListSessionsResponse(sessions=sessions, next_page_token=token)

    async def UpdateSession(self, request: pb.UpdateSessionRequest) -> pb.UpdateSessionResponse:
        session = await self.catalog.get(request.session)
        earlier = len(session.ledger.unwritten)
        session = await updates.update(self.catalog, session, request)
        kinds = {type(event) for event, _ in session.ledger.unwritten[earlier:]}
        if self.catalog.store.read_only and kinds == {events.Named}:
            # Names change no result, so they may serve the readers without being stored.
            return pb.UpdateSessionResponse(session=description.full(session))
        return pb.UpdateSessionResponse(session=await _committed_view(session))

    async def StopSession(self, request: pb.StopSessionRequest) -> pb.StopSessionResponse:
        session = await self.catalog.get(request.session)
        if not session.state.stopped:
            session.ledger.record(events.Stopped(Stop.STOPPED.value, "stopped on request"), now())
        return pb.StopSessionResponse(session=await _committed_view(session))

    async def DeleteSession(self, request: pb.DeleteSessionRequest) -> pb.DeleteSessionResponse:
        return pb.DeleteSessionResponse(deleted=await self.catalog.delete(request.session))

    async def Ask(self, request: pb.AskRequest) -> pb.AskResponse:
        response = pb.AskResponse()
        session = await self.catalog.get(request.session)
        revisions.check(session, request.session, revisions.FOR_ASKS)
        await _ask(session, requests.ask(request, session), request, response)
        await session.commit()
        return response

    async def Tell(self, request: pb.TellRequest) -> pb.TellResponse:
        response = pb.TellResponse()
        session = await self.catalog.get(request.session)
        await _tell(session, request, response)
        await session.commit()
        return response

    async def ReportProgress(self, request: pb.ReportProgressRequest) -> pb.ReportProgressResponse:
        session = await self.catalog.get(request.session)
        stop_ids = _report(session, request, told=set())
        await session.commit()
        return pb.ReportProgressResponse(stop_ids=stop_ids)

    async def Exchange(self, request: pb.ExchangeRequest) -> pb.ExchangeResponse:
        """One message of the stream."""
        response = pb.ExchangeResponse()
        tell = request.tell if request.HasField("tell") else None
        ask = request.ask if request.HasField("ask") else None
        progress = request.progress if request.HasField("progress") else None
        if (first := tell or ask or progress) is None:
            raise InvalidArgument("give a tell, an ask or progress")
        reference = first.session
        if (ask and ask.session != reference) or (progress and progress.session != reference):
            raise InvalidArgument(
                "ask.session and progress.session must be the same as tell.session"
            )
        session = await self.catalog.get(reference)
        may_ask = reference == session.id or revisions.fits(session, reference, revisions.FOR_ASKS)
        wanted = requests.ask(ask, session) if ask and may_ask else None
        try:
            if progress:
                stop_ids = _report(session, progress, told=set(request.tell.ids))
                response.progress.CopyFrom(pb.ReportProgressResponse(stop_ids=stop_ids))
            if tell:
                await _tell(session, tell, response.tell)
            if ask and wanted:
                await _ask(session, wanted, ask, response.ask)
            elif ask:
                revisions.check(session, reference, revisions.FOR_ASKS)
        except Refusal:
            await session.commit()  # the earlier parts stand
            raise
        await session.commit()
        return response

    async def RenewLease(self, request: pb.RenewLeaseRequest) -> pb.RenewLeaseResponse:
        session = await self.catalog.get(request.session)
        if len(request.ids) > limits.RESPONSE_BYTES // 8:
            raise InvalidArgument(f"ids: renew at most {limits.RESPONSE_BYTES // 8} in one call")
        seconds = requests.lease_seconds(request.lease)
        unwanted = session.ledger.renew(list(request.ids), request.evaluator, seconds, now())
        await session.commit()
        return pb.RenewLeaseResponse(unwanted_ids=unwanted)

    async def AddEvaluations(self, request: pb.AddEvaluationsRequest) -> pb.AddEvaluationsResponse:
        session = await self.catalog.get(request.session)
        await session.solver_idle()
        response = amendments.add(session, request)
        await session.commit()
        return response

    async def AmendEvaluations(
        self, request: pb.AmendEvaluationsRequest
    ) -> pb.AmendEvaluationsResponse:
        session = await self.catalog.get(request.session)
        await session.solver_idle()
        response = amendments.amend(session, request)
        await session.commit()
        return response

    async def ListEvaluations(
        self, request: pb.ListEvaluationsRequest
    ) -> pb.ListEvaluationsResponse:
        session = await self._in_known_columns(request.session)
        if not re.fullmatch(r"[0-9]{0,18}", request.page_token):
            raise InvalidArgument("page_token must be empty or the last page's next_page_token")
        session.ledger.expire(now())
        first, size = int(request.page_token or 1), request.page_size or limits.BUDGET
        if request.pending:
            page = responses.pending_page(session, first, size, request.with_curves)
        else:
            page = responses.history_page(session, first, size, request.front, request.with_curves)
        await self.catalog.store.committed()
        return page

    async def Predict(self, request: pb.PredictRequest) -> pb.PredictResponse:
        from asktell_server.analysis.prediction import predict

        session = await self._in_known_columns(request.session)
        columns = session.spec.columns.at_last_level()
        count = max(len(request.x) // len(columns), len(request.params))
        most = most_predicted(len(session.state.scoring.names))
        limits.at_most("x: the number of points", count, most)
        flat = requests.points("params", request.x, request.params, columns)
        return await predict(session, session.spec.points("x", flat))

    async def ListSolvers(self, _: pb.ListSolversRequest) -> pb.ListSolversResponse:
        return pb.ListSolversResponse(solvers=responses.solvers())

    async def BackupStore(self, _: pb.BackupStoreRequest) -> AsyncIterator[pb.BackupStoreResponse]:
        store = self.catalog.store
        with tempfile.TemporaryDirectory(prefix="asktell-") as folder:
            copy = Path(folder, "copy.db")
            await store.copy_to(copy)
            with copy.open("rb") as file:
                while data := await asyncio.to_thread(file.read, _PIECE_BYTES):
                    yield pb.BackupStoreResponse(data=data)


async def _committed_view(session: Session) -> pb.Session:
    view = description.full(session)
    await session.commit()
    return view


def _report(session: Session, request: pb.ReportProgressRequest, told: set[int]) -> list[int]:
    chain = revisions.conversions(session, request.session)
    scoring = chain[0].old.first_scoring if chain else session.state.scoring
    reports = requests.reports(request, session.state.rules.steps, scoring)
    if chain:
        reports = list(revisions.convert_reports(reports, chain))
    if not reports:
        return []
    return reporting.report(session.ledger, reports, request.evaluator, told, now())


async def _tell(session: Session, request: pb.TellRequest, response: pb.TellResponse) -> None:
    with_points = False
    if request.details:
        with_points = any(detail.x for detail in request.details)
        if max(request.ids, default=0) >= session.state.candidates.next_id:
            await session.solver_idle()  # recovering that candidate takes ids
    limits.at_most("ids: their number in one call", len(request.ids), session.spec.most_results)
    ids = id_sequence(codec.ints(request.ids))
    if chain := revisions.conversions(session, request.session, with_points):
        tell = results.read(ids, request, chain[0].old, chain[0].old.first_scoring)
        revisions.convert_tell(session, tell, chain)
    else:
        tell = results.read(ids, request, session.spec, session.state.scoring)
    tell.evaluator, moment = limits.short_text("evaluator", request.evaluator), now()
    receipt = session.ledger.tell(tell, moment)
    response.accepted = receipt.accepted
    response.finished = session.state.stop(moment) is not None
    if receipt.repeated or receipt.conflicting:
        response.repeated_ids.extend(receipt.repeated)
        response.conflicting_ids.extend(receipt.conflicting)


async def _ask(
    session: Session, ask: AskArgs, request: pb.AskRequest, response: pb.AskResponse
) -> None:
    ids = await session.ask(ask, requests.wait(request))
    response.natural_batch = session.state.natural_batch
    if ids:
        response.state = pb.ASK_STATE_READY
        x = session.state.candidates.points(ids)
        codec.put_arrays(response, ids=id_array(ids), x=x)
        if progress := session.state.progress:
            response.attempts.extend(len(progress.attempts.get(id_, ())) for id_ in ids)
        if request.with_params:
            response.params.extend(description.params(x, session.spec.columns))
    elif stop := session.state.stop(now()):
        response.state, response.stop_reason = (
            pb.ASK_STATE_FINISHED,
            description.stop_reason(stop[0]),
        )
    else:
        response.state = pb.ASK_STATE_WAIT
