"""The RPCs that show sessions to people. Their analysis is imported only once somebody looks."""

import asyncio
from collections.abc import AsyncIterator

from asktell_proto import pb
from asktell_server import limits
from asktell_server.analysis.headline import headline
from asktell_server.sessions.catalog import Catalog
from asktell_server.sessions.live_session import Session, now

_PIECE_BYTES = 2**20
_FOLLOWERS = 1_000
_LONGEST_PAUSE = 10.0
_LATENESS = 3.0  # a browser delays the timers of a hidden tab
_PATIENCE = 10.0  # a page gives up on a slower answer, and asks again
_LAST_LOOK_SECONDS = 30.0


class ViewServicer:
    """Answers those RPCs, and knows which pages have yet to see their session end."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._expected: dict[tuple[str, str], float] = {}  # by session and follower: until when

    async def ListHeadlines(self, request: pb.ListHeadlinesRequest) -> pb.ListHeadlinesResponse:
        summaries, token = await self._catalog.summaries(request.page_token)
        live = {name: session.state for name, session in self._catalog.live.items()}
        headlines = [headline(summary, live.get(summary.name)) for summary in summaries]
        return pb.ListHeadlinesResponse(headlines=headlines, next_page_token=token)

    async def GetOverview(self, request: pb.GetOverviewRequest) -> pb.GetOverviewResponse:
        from asktell_server.analysis.overview import overview, overview_to_keep

        session = await self._catalog.get(request.session)
        key = session.name, limits.short_text("follower.name", request.follower.name)
        if not _is_over(session):
            self._expect(key, min(_LONGEST_PAUSE, request.follower.pause) + _LATENESS)
        elif key in self._expected:
            self._expect(key, _LAST_LOOK_SECONDS)
            start, last = now(), await overview_to_keep(session)
            if now() - start < _PATIENCE:
                self._expected.pop(key, None)
            return pb.GetOverviewResponse(overview=last)
        found = await overview(session, request.wait_for_models, request.only_hints)
        return pb.GetOverviewResponse(overview=found)

    async def FindResults(self, request: pb.FindResultsRequest) -> pb.FindResultsResponse:
        from asktell_server.analysis.finding import find_results

        session = await self._catalog.get(request.session)
        return pb.FindResultsResponse(table=await find_results(session, request))

    async def RenderReport(
        self, request: pb.RenderReportRequest
    ) -> AsyncIterator[pb.RenderReportResponse]:
        from asktell_server.analysis.overview import overview_to_keep
        from asktell_server.dashboard.page import html

        report = html(await overview_to_keep(await self._catalog.get(request.session))).encode()
        for start in range(0, len(report), _PIECE_BYTES):
            yield pb.RenderReportResponse(data=report[start : start + _PIECE_BYTES])

    async def see_followers_off(self) -> None:
        """Return once each page that follows a finished session has seen that, or has gone."""
        live, deadline = self._catalog.live, now() + _LAST_LOOK_SECONDS
        while now() < deadline and any(
            until > now() and name in live and _is_over(live[name])
            for (name, _), until in self._expected.items()
        ):
            await asyncio.sleep(0.05)

    def _expect(self, key: tuple[str, str], seconds: float) -> None:
        if key[1]:
            self._expected.pop(key, None)
            self._expected[key] = now() + seconds
        if len(self._expected) > _FOLLOWERS:
            del self._expected[next(iter(self._expected))]


def _is_over(session: Session) -> bool:
    return bool(session.state.stop(now())) and not session.state.candidates.held
