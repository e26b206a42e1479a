"""Carries an evaluator's results to the server and candidates back, across outages."""

import logging
import time
from pathlib import Path

from asktell.errors import ServerUnavailable, SessionChanged
from asktell.evaluator.objective import Done
from asktell.evaluator.reporter import Reporter
from asktell.session_calls import SessionCalls
from asktell.transport.connection import backoff
from asktell.transport.results import Results
from asktell_proto import pb

log = logging.getLogger("asktell")

_SECONDS_WORTH_A_FILE = 1.0
_QUIET_SECONDS = 2.0


class Outbox:
    """The results that the server has yet to take. Costly ones are also kept on disk."""

    def __init__(self, session: SessionCalls, reporter: Reporter) -> None:
        self.session = session
        self.revision = self._first = session.known
        """The one under which it asks."""
        self.waiting: list[Done] = []
        self.unanswered_ask: pb.AskRequest | None = None
        self.retry_at = 0.0
        self._reporter = reporter
        self._files: list[Path] = []
        self._on_disk = 0  # how many of those waiting
        self._away_since: float | None = None
        self._needs_file = self._warned = False
        self._pauses = backoff()

    def post(self, done: Done) -> None:
        if done.results.roles.steps:
            done.results.mark_as_whole(done.results.ids)
        self.waiting.append(done)
        # A server whose machine has vanished looks alive for most of a minute.
        self._needs_file |= done.seconds >= _SECONDS_WORTH_A_FILE or bool(self._away_since)

    def keep_safe(self) -> None:
        """Call before anything that may take long. Results that ended together share one file."""
        if self._needs_file:
            self._spool()

    def hand_back(self, ids: list[int], reason: str) -> None:
        if ids:
            results = Results(self.revision.roles)
            for id_ in ids:
                results.add_failure(id_, reason, handed_back=True)
            self._reporter.forget(ids)
            self.post(Done(results, revision=self.revision))

    def _spool(self) -> None:
        self._needs_file = False
        if self._on_disk < len(self.waiting) and not self.session.spec.ephemeral:
            for request in self._tells(self.waiting[self._on_disk :]).values():
                self._files += filter(None, [self.session.channel.keep(request.tell)])
            self._on_disk = len(self.waiting)

    def _tells(self, waiting: list[Done]) -> dict[str, pb.ExchangeRequest]:
        """By session id, as results are told under the revision that asked for them."""
        parts: dict[str, list[Results]] = {}
        for done in waiting:
            parts.setdefault((done.revision or self._first).id, []).append(done.results)
        requests = {}
        for session_id, results in parts.items():
            request = requests[session_id] = pb.ExchangeRequest()
            tell = request.tell
            tell.session, tell.evaluator = session_id, self.session.channel.evaluator
            Results.joined(results).write_to(tell)
            self._reporter.write_backlog(request)
        return requests

    def exchange(
        self, ask: tuple[int | None, bool, float] | None, patience: float = 0
    ) -> pb.ExchangeResponse | None:
        """Tell what waits and ask for (count, natural, wait). None if the server is away.

        If it raises `SessionChanged`, the results have been told.
        """
        self.keep_safe()
        tells, channel = self._tells(self.waiting), self.session.channel
        request = tells.pop(self.revision.id, None) or pb.ExchangeRequest()
        if ask:
            count, natural, wait = ask
            channel.write_ask(asking := request.ask, self.revision.id, count, wait)
            asking.natural = natural
            if self.unanswered_ask:  # the server may have served it
                asking.request_id = self.unanswered_ask.request_id
            self.unanswered_ask = asking
        requests = [*tells.values(), request] if ask or request.tell.ids else tells.values()
        try:
            for each in requests:
                response = channel.send(each, patience)
        except SessionChanged:
            self._note_delivery(asked=True)
            raise
        except ServerUnavailable as error:
            self._spool()
            self._note_outage(error)
            return None
        self._note_delivery(asked=bool(ask))
        return response

    def _note_delivery(self, asked: bool) -> None:
        self.waiting, self._on_disk = [], 0
        if asked:
            self.unanswered_ask = None
        while self._files:
            self._files.pop().unlink(missing_ok=True)
        if self._away_since:
            self._note_return()

    def check_delivered(self) -> None:
        """For an evaluator that has reached its limit, and so cannot wait any longer."""
        if self._away_since:
            raise ServerUnavailable(
                "this evaluator has reached its limit while the server is away. Its results are "
                f"kept in {self.session.channel.spool.folder}, where the next evaluator finds them"
            )

    def _note_outage(self, error: ServerUnavailable) -> None:
        now = time.monotonic()
        self._away_since = self._away_since or now
        self.retry_at = now + next(self._pauses)
        if now - self._away_since > _QUIET_SECONDS and not self._warned:
            log.warning("Waiting for the server, with results kept on disk: %s", error)
            self._warned = True

    def _note_return(self) -> None:
        if self._warned:
            log.warning("The server is back.")
        self._away_since, self._warned, self._pauses = None, False, backoff()
        self.session.channel.spool.deliver()  # of evaluators that did not last
