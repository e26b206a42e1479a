"""The ways to find a server. A locator is asked again at every reconnection."""

import errno
import os
import secrets
import socket
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from asktell.errors import AskTellError, InvalidInput, ServerUnavailable
from asktell.transport.links import NoAnswer, Refused
from asktell.transport.private import PrivateServer
from asktell_proto import endpoint, pb
from asktell_proto.endpoint import Endpoint

_CHECK_SECONDS = 5.0  # after a crash, the port may be another program's, which never answers


class Locator:
    """One way to find a server."""

    advice = "start one with `asktell serve`"

    def locate(self) -> Endpoint:
        """Raises `ServerUnavailable` if it is worth trying again."""
        raise NotImplementedError

    def close(self) -> None:
        pass


def locator_for(server: str | os.PathLike[str], token: str | None = None) -> Locator:
    """For HOST:PORT or the path of a connection file."""
    if isinstance(server, str) and not server.endswith(".json") and not Path(server).is_file():
        return AtAddress(server, token)
    return InFile(Path(server))


def _read(path: Path) -> Endpoint | None:
    try:
        content = path.read_bytes()
        return Endpoint.from_json(content) if content else None  # it is being copied
    except (OSError, ValueError) as error:
        # NFS answers ESTALE when another host has just replaced the file.
        if getattr(error, "errno", None) in (errno.ENOENT, errno.ESTALE):
            return None
        raise InvalidInput(f"{path} is not a usable connection file: {error}") from None


class AtAddress(Locator):
    """A server at HOST:PORT. If it is this user's, on this machine, its token is found too."""

    def __init__(self, address: str, token: str | None) -> None:
        try:
            self._host, _ = endpoint.split_address(address)
        except ValueError as error:
            raise InvalidInput(f"server: {error}, nor a connection file") from None
        self._address = address
        self._token = token or os.environ.get("ASKTELL_TOKEN")

    def locate(self) -> Endpoint:
        found = self._local_file()
        if found is None and not endpoint.is_loopback(self._host):
            raise InvalidInput(
                f"server: {self._address} is on another machine, so give the path of its "
                "connection file, which holds the token and the certificate"
            )
        found = found or Endpoint(self._address)
        token = self._token or found.token
        return replace(found, address=self._address, local_address=None, token=token)

    def _local_file(self) -> Endpoint | None:
        """The newest that was written on this machine, whatever the machine was called then."""
        pattern, here = endpoint.local_connection_file(self._address, "*"), endpoint.this_machine()
        written: dict[float, Endpoint] = {}
        for path in pattern.parent.glob(pattern.name.replace("[", "[[]")):
            with suppress(OSError, InvalidInput):
                if (found := _read(path)) and found.machine == here:
                    written[path.stat().st_mtime] = found
        if written:
            return written[max(written)]
        return _read(endpoint.local_connection_file(self._address))


class InFile(Locator):
    """The server that a connection file names."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self.advice = f"check that the server of {path} is running"

    def locate(self) -> Endpoint:
        if found := _read(self._path):
            return found
        raise ServerUnavailable(f"there is no connection file {self._path}; is its server running?")


class ServerOfStore(InFile):
    """The server that someone else runs for a store. It never starts one."""

    def __init__(self, store: Path) -> None:
        super().__init__(endpoint.store_connection_file(store))
        self._store = store.resolve()

    def locate(self) -> Endpoint:
        found = super().locate()
        if holds(found, self._store):
            return found
        raise ServerUnavailable(
            f"no server holds {self._store}; start one there. If this folder is a copy, and you "
            f"mean to join the original, add --server {self._path}"
        )


class OfStore(Locator):
    """The store's live server or, if it has none, one that lasts until `close`."""

    def __init__(self, store: Path, **settings: Any) -> None:
        self._store = store.expanduser().absolute()
        self._settings = settings
        self._own: PrivateServer | None = None

    def locate(self) -> Endpoint:
        if self._own and self._own.alive:
            return self._own.endpoint
        self.close()
        with suppress(InvalidInput):  # another user's file, say; the store's lock then decides
            found = _read(endpoint.store_connection_file(self._store))
            if found and not self._settings and holds(found, self._store.resolve()):
                return found
        self._own = PrivateServer(store=self._store, **self._settings)
        return self._own.endpoint

    def close(self) -> None:
        if self._own:
            self._own.close()
            self._own = None


class InMemory(Locator):
    """A private server without a store or, once a session has been saved, that store's server."""

    def __init__(self, server: PrivateServer) -> None:
        self._server = server
        self.store: Path = server.store
        self._saved = OfStore(server.store)

    def locate(self) -> Endpoint:
        if self._server.alive:
            return self._server.endpoint
        if self._server.store.exists():
            return self._saved.locate()
        raise AskTellError("the private server has died, and with it the sessions in its memory")

    def close(self) -> None:
        self._saved.close()


def holds(place: Endpoint, store: Path) -> bool:
    """Whether a live server there has that very store.

    A connection file proves nothing: it outlasts a crash, and is copied along with its folder. Nor
    does a path, which differs through a mount or after a move. So the server is asked whether it
    sees a file that is put beside the store for the purpose.
    """
    if not is_listening(place.address_from_here()):
        return False
    from asktell.transport.grpc_link import GrpcLink  # slow to import

    mark = secrets.token_hex(16)
    path = store.with_name(endpoint.mark_name(store, mark))
    try:
        path.touch()
    except OSError:  # the folder is read-only or full
        return store.exists() and place.store_inode in (None, str(store.stat().st_ino))
    try:
        with closing(GrpcLink(place, _CHECK_SECONDS)) as link:
            return bool(link.call("CheckStore", pb.CheckStoreRequest(mark=mark)).same)
    except Refused as refusal:  # the first release cannot be asked, and names no store
        return refusal.code == "UNIMPLEMENTED" and place.store is None
    except NoAnswer:
        return False
    finally:
        path.unlink(missing_ok=True)


def is_listening(address: str) -> bool:
    host, port = endpoint.split_address(address)
    try:
        socket.create_connection((host.strip("[]"), port), timeout=2).close()
    except OSError:
        return False
    return True
