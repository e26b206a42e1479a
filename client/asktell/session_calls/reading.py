"""The calls that read a session."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from asktell.errors import InvalidInput
from asktell.history import History
from asktell.records import Evaluation, Recommendation, Uncertainty
from asktell.session_calls.base import SessionBase
from asktell.status import Status
from asktell.transport.leases import hand_back_request, has_died
from asktell.transport.revisions import Revision
from asktell_proto import pb
from asktell_proto.measurements import limits_of


class Reading(SessionBase):
    """The part of `Session` that shows its state, results and pending candidates."""

    def status(self, *, recommend: bool = True) -> Status:
        """Without `recommend`, it leaves out what costs more as the history grows: the
        recommendation, the uncertainty, the front and the best result's curve."""
        request = pb.GetSessionRequest(with_recommendation=recommend)
        status = Status.of(message := self._call("GetSession", request).session)
        has_front = len(status.objectives) > 1
        if not (recommend and (has_front or status.steps)):
            return status
        front, best = self.front(), status.best
        return dataclasses.replace(
            status,
            best=best and dataclasses.replace(best, curve=front.curves.get(best.id)),
            front=front.feasible_evaluations(limits_of(message.spec)) if has_front else None,
        )

    def spent(self, *, wait: bool = True) -> float:
        """What the evaluations have cost. Without `wait`, it raises if the server is away."""
        answer = self._call("GetSession", pb.GetSessionRequest(), None if wait else 0)
        return Status.of(answer.session).spent

    @property
    def best(self) -> Evaluation | None:
        """The best feasible result or, if `best.feasible` is false, the nearest miss. Of several
        objectives, a balanced point of the front."""
        return self.status(recommend=False).best

    @property
    def recommendation(self) -> Recommendation | None:
        """For a noisy session: the point that is best allowing for the noise."""
        return self.status().recommendation

    @property
    def uncertainty(self) -> Uncertainty | None:
        """For residuals: standard errors, correlations, and what the data leave open."""
        return self.status().uncertainty

    @property
    def standard_errors(self) -> Any:
        """Those of `uncertainty`, or None. If one is NaN, a warning says why."""
        return (found := self.uncertainty) and found.explained_errors()

    def history(self, *, curves: bool = True) -> History:
        """All results, with the columns that the run has now."""
        return self._list(with_curves=curves)

    def front(self) -> History:
        """The feasible results that no other beats in every objective, sorted by the first."""
        self.connection.require("front")
        front = self._list(front=True, with_curves=True)
        return front.take(next(iter(front.measurements.values())).argsort(stable=True))

    def history_pages(self) -> Iterator[History]:
        """The history in pieces of a few megabytes."""
        known = Revision.of(self._newest())
        for page in self._pages(known, with_curves=True):
            yield History.of([page], known)

    def pending(self) -> History:
        """The candidates that have been handed out and have no result yet."""

        def read(known: Revision) -> History:
            pending = History.of([*self._pages(known, pending=True, with_curves=True)], known)
            self.handouts.note(known, pending.ids, only_listed=True)
            return pending

        return self._following(read)  # as they may be about to be evaluated

    def leased_ids(self) -> list[int]:
        """The pending candidates that an evaluator is working on."""
        return [id_ for page in self._pending_pages() for id_ in page.leased_ids]

    def _list(self, **which: Any) -> History:
        return self._on_newest(lambda known: History.of([*self._pages(known, **which)], known))

    def _pending_pages(self) -> list[pb.ListEvaluationsResponse]:
        return self._on_newest(lambda known: list(self._pages(known, pending=True)))

    def _pages(self, known: Revision, **which: Any) -> Iterator[pb.ListEvaluationsResponse]:
        request = pb.ListEvaluationsRequest(session=known.id, **which)
        return self.connection.pages("ListEvaluations", request)

    def overview(self, *, wait_for_models: bool = False) -> pb.Overview:
        """All that the dashboard shows; overview.proto explains it."""
        request = pb.GetOverviewRequest(wait_for_models=wait_for_models)
        overview: pb.Overview = self._call("GetOverview", request).overview
        return overview

    def advice(self, *, wait_for_models: bool = False) -> list[str]:
        """The dashboard's hints, apart from what the status says."""
        self.connection.require("advice")
        request = pb.GetOverviewRequest(wait_for_models=wait_for_models, only_hints=True)
        return list(self._call("GetOverview", request).overview.search_hints)

    def report(self, path: str | Path) -> None:
        """Write the session's dashboard page as one HTML file that needs no server. It may replace
        an earlier report, but no other file."""
        path = Path(path)
        if path.is_file() and path.stat().st_size:
            with path.open("rb") as file:
                if b"<title>asktell</title>" not in file.read(2000):
                    raise InvalidInput(f"{path} exists and is not a report; choose another name")

        def fetch(known: Revision) -> bytes:
            request = pb.RenderReportRequest(session=known.id)
            attempt = self.connection.attempt
            return attempt(lambda link: b"".join(link.download("RenderReport", request)))

        path.write_bytes(self._on_newest(fetch))

    def free_abandoned(self) -> None:
        """Hand back the leased candidates of processes on this machine that have died, so that a
        resumed run need not wait for their leases to end."""
        by_evaluator = defaultdict(list)
        for page in self._pending_pages():
            evaluators = dict(zip(page.ids, page.evaluators, strict=True))
            for id_ in page.leased_ids:
                by_evaluator[page.evaluator_names[evaluators[id_]]].append(id_)
        for evaluator in filter(has_died, by_evaluator):
            reason = "The evaluator's process had died."
            request = hand_back_request(self.id, evaluator, by_evaluator[evaluator], reason)
            self.connection.call("Tell", request)
