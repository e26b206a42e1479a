"""Keeps an evaluator's leases on its candidates, and frees those of evaluators that have died."""

import os
import socket
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from asktell.errors import AskTellError, NotFound
from asktell.transport.connection import Connection
from asktell_proto import codec, pb
from asktell_proto.endpoint import this_machine

_IDS_PER_CALL = 100_000


def evaluator_name() -> str:
    """HOST:PID/MACHINE. The last part tells apart containers that share a host name."""
    return f"{socket.gethostname()}:{os.getpid()}/{this_machine('pid')}"


def has_died(evaluator: str) -> bool:
    """Whether that name is of a process that this one could see, and that no longer exists."""
    pid, _, machine = evaluator.rpartition(":")[2].partition("/")
    return machine == this_machine("pid") and pid.isdecimal() and not _is_alive(int(pid))


def _is_alive(pid: int) -> bool:
    import psutil

    if os.name != "posix":
        return psutil.pid_exists(pid)
    try:
        os.kill(pid, 0)  # /proc may hide processes, or be that of the container's host
    except (OSError, OverflowError) as error:
        return not isinstance(error, ProcessLookupError)
    with suppress(OSError, psutil.Error):
        if sys.platform != "linux" or Path("/proc/self").readlink().name == str(os.getpid()):
            return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    return True


def hand_back_request(
    session: str, evaluator: str, ids: Iterable[int], reason: str
) -> pb.TellRequest:
    details = [pb.Detail(id=id_, outcome=pb.OUTCOME_HANDED_BACK, message=reason) for id_ in ids]
    ids = [detail.id for detail in details]
    return pb.TellRequest(session=session, evaluator=evaluator, ids=ids, details=details)


class Leases:
    """The candidates that an evaluator holds. A thread renews them, while there are any."""

    def __init__(self, connection: Connection, session: str, evaluator: str, term: float) -> None:
        self.held: set[int] = set()
        """Candidates leave this set when they are told, or when nobody wants them any more."""
        self._connection = connection
        self._session = session
        self._evaluator = evaluator
        self._term = term
        self._lock = threading.Lock()
        self._renewing = False
        self._closed = threading.Event()

    def hold(self, ids: Iterable[int]) -> None:
        with self._lock:
            self.held.update(ids)
            if self.held and not self._renewing:
                self._renewing = True
                threading.Thread(target=self._renew_while_held, daemon=True).start()

    def _renew_while_held(self) -> None:
        pause = self._term / 3
        while not self._closed.wait(pause):
            with self._lock:
                self._renewing = bool(self.held)
                if not self._renewing:
                    return
            try:
                self._renew()
                pause = self._term / 3
            except NotFound:
                self.held.clear()
            except AskTellError:  # no reason to abort an evaluation, whose result can be spooled
                pause = min(self._term / 3, 1.0)

    def _renew(self) -> None:
        ids, term = iter(self.held.copy()), codec.to_duration(self._term)
        while some := list(islice(ids, _IDS_PER_CALL)):
            request = pb.RenewLeaseRequest(
                session=self._session, evaluator=self._evaluator, ids=some, lease=term
            )
            answer = self._connection.call("RenewLease", request, patience=0)
            self.held.difference_update(answer.unwanted_ids)

    def close(self) -> None:
        """Hand back what is still held. If that fails, the leases run out by themselves."""
        self._closed.set()
        if self.held:
            reason = "The client was closed."
            request = hand_back_request(self._session, self._evaluator, self.held.copy(), reason)
            with suppress(AskTellError):
                self._connection.call("Tell", request, patience=0)
            self.held.clear()
