"""A client's calls to its server: it finds the server again, retries, and raises exceptions."""

import logging
import os
import random
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from asktell import errors
from asktell.transport.links import Link, NoAnswer, Refused
from asktell.transport.locators import Locator
from asktell.transport.private import PrivateEndpoint
from asktell.transport.socket_link import SocketLink
from asktell_proto.endpoint import Endpoint
from asktell_proto.features import FEATURES

log = logging.getLogger("asktell")
T = TypeVar("T")

_ERRORS: dict[str, type[errors.AskTellError]] = {
    "INVALID_ARGUMENT": errors.InvalidInput,
    "OUT_OF_RANGE": errors.ForgottenCandidate,
    "NOT_FOUND": errors.NotFound,
    "ALREADY_EXISTS": errors.Conflict,
    "FAILED_PRECONDITION": errors.Conflict,
    "ABORTED": errors.SessionChanged,
    "UNAUTHENTICATED": errors.NotAllowed,
    "PERMISSION_DENIED": errors.NotAllowed,
    "UNAVAILABLE": errors.ServerUnavailable,
}
_QUIET_SECONDS = 2.0


def backoff() -> Iterator[float]:
    """Pauses between attempts, scattered so that a crowd of evaluators does not return at once."""
    pause, scatter = 0.05, random.Random()
    while True:
        yield pause * scatter.uniform(0.5, 1.0)
        pause = min(1.5 * pause, 3.0)


class Connection:
    """A link to a server that is made anew whenever it breaks. Safe to share between threads.

    Every call of the service may be sent twice, so each is retried for as long as the caller's
    patience lasts.
    """

    def __init__(self, locator: Locator, timeout: float = 10.0, reconnect: float = 300.0) -> None:
        self.locator = locator
        self.endpoint = Endpoint("")
        """Where the server was last found."""
        self._owner = os.getpid()
        self._patience = timeout  # until the server has answered once
        self._reconnect = reconnect
        self._link: Link | None = None
        self._lock = threading.Lock()
        self._closed = False

    def call(self, method: str, request: Any, patience: float | None = None) -> Any:
        return self.attempt(lambda link: link.call(method, request), patience)

    def supports(self, feature: str) -> bool:
        """Whether the server has that one of `FEATURES`."""
        return self.attempt(lambda link: feature in link.features)

    def require(self, feature: str) -> None:
        """Call before sending what a server without that feature would ignore."""
        meaning = FEATURES[feature]
        if not self.supports(feature):
            raise _too_old(meaning)

    def pages(self, method: str, request: Any) -> Iterator[Any]:
        while True:
            yield (page := self.call(method, request))
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def attempt(self, send: Callable[[Link], T], patience: float | None = None) -> T:
        try:
            return self._send(send)
        except errors.ServerUnavailable:
            if patience == 0:
                raise
        patience = self._patience if patience is None else patience
        start, warned = time.monotonic(), False
        for pause in backoff():
            try:
                return self._send(send)
            except errors.ServerUnavailable as error:
                waited = time.monotonic() - start
                if waited >= patience:
                    raise
                if waited > _QUIET_SECONDS and not warned:
                    log.warning("Waiting for the server: %s", error)
                    warned = True
            time.sleep(min(pause, patience - waited))
        raise AssertionError

    def _send(self, send: Callable[[Link], T]) -> T:
        if self._owner != os.getpid():
            raise errors.AskTellError(
                "this client was made before a fork, and belongs to the parent process; start "
                "processes with the 'spawn' or 'forkserver' method, and connect in each"
            )
        link = self._link or self._connect()
        try:
            answer = send(link)
        except Refused as refusal:
            raise self._translate(refusal, link) from None
        except NoAnswer as cause:
            self._drop(link)
            raise errors.ServerUnavailable(
                f"no server at {link.endpoint.address} ({cause}); {self.locator.advice}"
            ) from None
        except ValueError:
            if link is self._link:
                raise
            raise errors.ServerUnavailable("another thread has closed the channel") from None
        self._patience = self._reconnect
        return answer

    def _connect(self) -> Link:
        with self._lock:
            if self._closed:
                raise errors.AskTellError("this client is closed; connect again")
            self._link = self._link or _link_to(self.locator.locate())
            self.endpoint = self._link.endpoint
            return self._link

    def _translate(self, refusal: Refused, link: Link) -> errors.AskTellError:
        if refusal.code in ("UNAVAILABLE", "UNAUTHENTICATED"):
            self._drop(link)
        # A server that has just started may have written its token after this client looked.
        if refusal.code == "UNAUTHENTICATED" and self._connect().endpoint != link.endpoint:
            return errors.ServerUnavailable(str(refusal))
        if refusal.code == "UNIMPLEMENTED":
            return _too_old("this call")
        return _ERRORS.get(refusal.code, errors.AskTellError)(str(refusal))

    def _drop(self, link: Link) -> None:
        with self._lock:
            if self._link is link:
                self._link = None
                link.close()

    def close(self) -> None:
        if self._owner == os.getpid():
            self._closed = True
            if self._link:
                self._drop(self._link)
            self.locator.close()


def _link_to(place: Endpoint) -> Link:
    if isinstance(place, PrivateEndpoint):
        return SocketLink(place)
    from asktell.transport.grpc_link import GrpcLink  # slow to import

    return GrpcLink(place)


def _too_old(missing: str) -> errors.AskTellError:
    return errors.AskTellError(
        f"the server is older than this client and does not support {missing}; "
        "upgrade asktell where the server runs, and restart it"
    )
