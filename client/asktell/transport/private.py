"""Servers that this process starts as its children."""

import atexit
import json
import os
import secrets
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from asktell.errors import AskTellError, ServerUnavailable
from asktell_proto.endpoint import Endpoint, user_folder


@dataclass(frozen=True)
class PrivateEndpoint(Endpoint):
    shortcut_port: int | None = None


class PrivateServer:
    """Raises `ServerUnavailable` if another server has the store."""

    def __init__(self, **settings: Any) -> None:
        self.store = settings["store"]
        self._owner = os.getpid()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "asktell_server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            # Ctrl-C must spare it, so that it can still take results and report the best.
            process_group=0 if os.name == "posix" else None,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        atexit.register(self.close)
        try:
            self.endpoint = self._handshake(settings | {"parent": self._owner})
        except BaseException:
            self.close()
            raise

    def _handshake(self, settings: dict[str, Any]) -> Endpoint:
        assert self._process.stdin and self._process.stdout
        print(json.dumps(settings, default=str), file=self._process.stdin, flush=True)
        with self._process.stdout as pipe:
            answer = json.loads(pipe.readline() or '{"error": "the server did not start"}')
        if "error" in answer:
            raise (ServerUnavailable if answer.get("in_use") else AskTellError)(answer["error"])
        return PrivateEndpoint(**answer)

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        """Return once it has gone, and so has let go of its store."""
        atexit.unregister(self.close)
        if os.getpid() != self._owner:
            return
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()
        if os.name == "posix":  # a forked child may be keeping the pipe open
            self._process.terminate()
        self._process.wait()


class _Shared:
    lock = threading.Lock()
    server: PrivateServer | None = None
    users: dict[PrivateServer, int] = {}  # noqa: RUF012


@contextmanager
def memory_server() -> Iterator[PrivateServer]:
    """The server that is reused for this process's ephemeral sessions. If a session is saved, the
    server makes a store, and ends with its last user so that the store is free again."""
    with _Shared.lock:
        server = _Shared.server
        if server is None or not server.alive or server.store.exists():
            name = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}.db"
            server = _Shared.server = PrivateServer(store=user_folder() / "runs" / name, lazy=True)
        _Shared.users[server] = _Shared.users.get(server, 0) + 1
    try:
        yield server
    finally:
        with _Shared.lock:
            _Shared.users[server] -= 1
            if not _Shared.users[server] and (server.store.exists() or not server.alive):
                del _Shared.users[server]
                server.close()
