"""An evaluator's channel to a session: its name, its requests, its leases and its spool."""

import itertools
import logging
import secrets
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from asktell.errors import (
    Conflict,
    ForgottenCandidate,
    InvalidInput,
    ServerUnavailable,
    SessionChanged,
)
from asktell.transport import arguments
from asktell.transport.connection import Connection
from asktell.transport.leases import Leases, evaluator_name
from asktell.transport.spool import Spool
from asktell_proto import pb
from asktell_proto.json_form import json_object

log = logging.getLogger("asktell")

# The asks whose points are remembered. A larger one is of evaluations that cost next to nothing.
_ASKS_KEPT = 1_000
_NUMBERS_PER_ASK = 5_000
_REPORTS_KEPT = 10_000  # of progress, while the server is away


class Channel:
    """Sends one evaluator's asks and tells, and sees that none of its results is lost."""

    def __init__(self, connection: Connection, session_id: str, lease: float | None) -> None:
        self.evaluator = evaluator_name()
        self.leases = Leases(connection, session_id, self.evaluator, lease) if lease else None
        self.spool = Spool(connection, session_id)
        self.request_ids = map(f"{secrets.token_hex(6)}-{{}}".format, itertools.count())
        self.at_last_step: set[int] = set()
        """The candidates that have reported their last step, and have not been told."""
        self._connection = connection
        self._asks: deque[tuple[str, pb.AskResponse]] = deque(maxlen=_ASKS_KEPT)
        self._unsent_progress: deque[tuple[str, pb.Progress]] = deque(maxlen=_REPORTS_KEPT)
        ask = pb.AskRequest(evaluator=self.evaluator)
        self._ask_template = arguments.fill(ask, lease=lease)

    def rename(self, evaluator: str) -> None:
        """For a channel without leases, whose candidates are a person's and not a process's."""
        self.evaluator = self._ask_template.evaluator = evaluator

    def write_ask(
        self, ask: pb.AskRequest, session_id: str, count: int | None, wait: float | None
    ) -> None:
        ask.CopyFrom(self._ask_template)
        ask.session, ask.request_id = session_id, next(self.request_ids)
        if count is None:
            ask.natural = True
        elif isinstance(count, int | np.integer) and count > 0:
            ask.count = min(int(count), 2**32 - 1)
        else:
            raise InvalidInput(f"count must be a whole number, 1 or more, not {count!r}")
        if wait is not None:
            ask.wait.seconds, ask.wait.nanos = divmod(int(wait * 1e9), 10**9)

    def send_safely(self, request: pb.ExchangeRequest, durable: bool) -> pb.ExchangeResponse:
        """Results for a `durable` session wait on the disk while the server is away."""
        try:
            return self.send(request, patience=0)
        except ServerUnavailable:
            copy = self.keep(request.tell) if durable and request.tell.ids else None
        response = self.send(request)
        if copy:
            copy.unlink(missing_ok=True)
        return response

    def send(
        self, request: pb.ExchangeRequest, patience: float | None = None
    ) -> pb.ExchangeResponse:
        """One round trip, with the leases kept in step."""
        try:
            response: pb.ExchangeResponse = self._connection.call("Exchange", request, patience)
        except ForgottenCandidate:
            self._add_points(request.tell)
            response = self._connection.call("Exchange", request, patience)
        except SessionChanged:
            if request.tell.ids:
                self._tell_alone(request.tell, patience)
            raise
        asked = response.ask
        if self.at_last_step:
            self.at_last_step.difference_update(request.tell.ids)
        if 0 < len(asked.x) <= _NUMBERS_PER_ASK:
            self._asks.append((request.ask.session, asked))
        if self.leases:
            self.leases.held.difference_update(request.tell.ids[:])
            self.leases.hold(asked.ids[:])
        if conflicting := response.tell.conflicting_ids:
            log.warning(
                "Ignored, as told before with another value (`correct` changes it) or retracted "
                "(`add` or `import` brings in a new result): %s",
                ", ".join(map(str, conflicting[:5])),
            )
        return response

    def _tell_alone(self, tell: pb.TellRequest, patience: float | None) -> None:
        """`SessionChanged` promises that the results stand. They do, unless the store has been
        restored to a time before their revision."""
        try:
            self._connection.call("Tell", tell, patience)
        except SessionChanged as refusal:
            self._add_points(tell)
            raise Conflict(
                f"{refusal}. To `add` these results later, keep them: {json_object(tell)}"
            ) from None
        self._release(tell.ids[:])

    def report(self, session_id: str, progress: pb.Progress) -> bool:
        """Whether that candidate should go on. It does while the server is away, and what could
        not be sent goes along with the next report."""
        request, reports = pb.ExchangeRequest(), [*self.take_unsent(session_id), progress]
        self.write_progress(request, session_id, reports)
        try:
            stop_ids = self._connection.call("Exchange", request, patience=0).progress.stop_ids[:]
        except ServerUnavailable:
            self._unsent_progress.extend((session_id, each) for each in reports)
            return True
        stopped = set(stop_ids) - self.at_last_step
        self._release(stopped)
        return progress.id not in stopped

    def take_unsent(self, session_id: str) -> list[pb.Progress]:
        """The progress that has had no answer. That of another revision is dropped."""
        reports = []
        with suppress(IndexError):
            while self._unsent_progress:
                reports.append(self._unsent_progress.popleft())
        return [progress for revision, progress in reports if revision == session_id]

    def write_progress(
        self, request: pb.ExchangeRequest, session_id: str, reports: list[pb.Progress]
    ) -> None:
        if reports:
            request.progress.session, request.progress.evaluator = session_id, self.evaluator
            request.progress.progress.extend(reports)

    def _release(self, ids: Iterable[int]) -> None:
        if self.leases:
            self.leases.held.difference_update(ids)

    def keep(self, tell: pb.TellRequest) -> Path | None:
        """Spool results with their points, as the store may be restored before they arrive."""
        self._add_points(tell)
        return self.spool.keep(tell)

    def _add_points(self, tell: pb.TellRequest) -> None:
        """Say where the results were measured, for a store that has forgotten it."""
        told, details = set(tell.ids), {detail.id: detail for detail in tell.details}
        # The points of another revision may have other columns.
        asks = [ask for session_id, ask in list(self._asks) if session_id == tell.session]
        for ask in [ask for ask in asks if not told.isdisjoint(ask.ids)]:
            for id_, x in zip(ask.ids, np.reshape(ask.x, (len(ask.ids), -1)), strict=True):
                if id_ in told:
                    detail = details[id_] = details.get(id_) or tell.details.add(id=id_)
                    detail.x[:] = detail.x or x
