"""Starts the server, says where it is, and stops it cleanly."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from asktell_proto import endpoint
from asktell_proto.endpoint import Endpoint
from asktell_server import standby
from asktell_server.api import tls
from asktell_server.api.addresses import Address
from asktell_server.api.auth import Keys
from asktell_server.api.dispatch import Dispatch
from asktell_server.api.grpc_door import GrpcDoor
from asktell_server.api.private_socket import PrivateSocket
from asktell_server.api.server_servicer import ServerServicer
from asktell_server.api.servicer import Servicer
from asktell_server.api.view_servicer import ViewServicer
from asktell_server.errors import CannotStart
from asktell_server.export.servicer import ExportServicer
from asktell_server.sessions.catalog import Catalog
from asktell_server.storage.store import Store

log = logging.getLogger(__name__)

_SWEEP_SECONDS = 5.0
_DRAIN_SECONDS = 5.0


@dataclass
class Settings:
    """What a server is started with: mostly the options of `asktell serve`."""

    store: Path
    listen: str | None = None
    """None: any free loopback port, with tokens that last only as long as the server."""
    private: bool = False
    """Also open the private socket."""
    lazy: bool = False
    """Make the store only if a session needs it."""
    auth: bool = True
    tls: bool = False
    """Use TLS even on loopback."""
    certificate: Path | None = None
    key: Path | None = None
    advertise: str | None = None
    """The host to name in the connection file."""
    connection_file: Path | None = None
    """Where to write another copy of it."""
    dashboard: str | None = None
    """The HTTP port, as PORT on loopback, HOST:PORT or the dashboard's URL."""
    standby: bool = False
    """Wait until the store's server has stopped or fallen silent, and then take its place."""


class Server:
    """A store, its sessions, and the doors that lead to them."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings.store.resolve())
        self.catalog = Catalog(self.store)
        self._server_servicer = ServerServicer(self.catalog)
        self._views = ViewServicer(self.catalog)
        self.dispatch = Dispatch(
            Servicer(self.catalog), ExportServicer(self.catalog), self._server_servicer, self._views
        )
        self.stopping = asyncio.Event()
        self.keys = Keys()
        self.endpoint = Endpoint("")
        self.socket_port: int | None = None
        self._cleanup = AsyncExitStack()
        self._loop = asyncio.get_running_loop()

    def stop(self) -> None:
        """Safe from any thread or signal handler, at any time."""
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self.stopping.set)

    async def run(self, on_ready: Callable[["Server"], None]) -> None:
        """Serve until `stopping` is set."""
        async with self._cleanup:
            self._cleanup.callback(self._server_servicer.close)
            self._cleanup.callback(self.store.close)
            if self.settings.standby and not await self._stand_by():
                return
            await self._start()
            on_ready(self)
            stopped = asyncio.create_task(self.stopping.wait())
            while not (await asyncio.wait([stopped], timeout=_SWEEP_SECONDS))[0]:
                self.catalog.sweep()

    async def _stand_by(self) -> bool:
        """False if it was stopped first. Bad settings are refused now, not in the hour of need."""
        settings, address = self.settings, self._listening_address()
        standby.check_reach(self.store.path, address)
        for each in (address, *([self._http_address()] if settings.dashboard else [])):
            replace(each, port=0).listen().close()
        if settings.certificate and settings.key:
            tls.from_files(settings.certificate, settings.key)
        return await standby.take_over(self.store, self.stopping)

    async def _start(self) -> None:
        settings, address = self.settings, self._listening_address()
        if not settings.lazy:
            self.store.open()
        if settings.listen:
            self.keys = Keys.of_store(self.store.path)
        self.dispatch.keys = self.keys if settings.auth else None
        door = await self._open_grpc(address)
        if settings.private:
            private = PrivateSocket(self.dispatch, len(self.keys.token))
            self.socket_port = await private.open()
            self._cleanup.callback(private.close)
        if settings.dashboard:
            await self._open_http(wants_tls=settings.dashboard.startswith("https://"))
        self._cleanup.push_async_callback(self._drain, door)
        if settings.lazy:
            self.store.on_open = lambda: self._announce(address)
        else:
            self._announce(address)

    def _listening_address(self) -> Address:
        if bool(self.settings.certificate) != bool(self.settings.key):
            raise CannotStart("--certificate and --key go together; give both or neither")
        return self._address("--listen", self.settings.listen or "127.0.0.1:0")

    def _http_address(self) -> Address:
        given = self.settings.dashboard or ""
        place = given.removeprefix("http://").removeprefix("https://").removesuffix("/")
        return self._address("--http", f"127.0.0.1:{place}" if place.isdecimal() else place)

    def _address(self, option: str, text: str) -> Address:
        address = Address.parse(option, text)
        if not (self.settings.auth or address.is_loopback):
            raise CannotStart(f"--no-auth works on loopback only, and {address.host} is not")
        return address

    def _certificate(self, address: Address, wanted: bool = False) -> tls.Certificate | None:
        settings = self.settings
        if settings.certificate and settings.key:
            return tls.from_files(settings.certificate, settings.key)
        if address.is_loopback and not (wanted or settings.tls):
            return None
        keys = Keys.of_store(self.store.path)
        if keys.certificate and keys.private_key:
            return tls.Certificate(keys.certificate, keys.private_key)
        own = tls.self_signed()
        replace(keys, certificate=own.chain, private_key=own.key).save(self.store.path)
        return own

    async def _open_grpc(self, address: Address) -> GrpcDoor:
        door, certificate = GrpcDoor(self.dispatch), self._certificate(address)
        if self.settings.standby:
            standby.avoid_a_taken_port(address)
        await door.open(address, certificate)
        self._cleanup.push_async_callback(door.close)
        self.endpoint = Endpoint(
            address.for_others(self.settings.advertise),
            self.keys.token if self.settings.auth else None,
            certificate=certificate.chain if certificate else None,
            server_name=certificate.name if certificate else None,
            machine=endpoint.this_machine(),
            local_address=address.for_this_machine(),
        )
        return door

    async def _open_http(self, wants_tls: bool) -> None:
        from asktell_server.api.http_door import HttpDoor
        from asktell_server.api.http_routes import add_routes

        settings, address = self.settings, self._http_address()
        if settings.standby:
            standby.avoid_a_taken_port(address)
        certificate = self._certificate(address, wants_tls)
        name = certificate.name if certificate else None
        door = HttpDoor(self.dispatch, address, [*filter(None, (settings.advertise, name))])
        add_routes(door, self.dispatch, self.catalog)
        await door.open(certificate)
        self._cleanup.push_async_callback(door.close)
        public = address.for_others(None if address.is_loopback else settings.advertise)
        chain = certificate.chain if certificate else None
        http = {"address": public, "certificate": chain, "server_name": name}
        self.endpoint = replace(self.endpoint, http=http)
        # A browser sends the fragment to no server, so it reaches no log and no Referer.
        fragment = f"#token={self.keys.read_token}" if settings.auth else ""
        text = f"Dashboard: {'https' if certificate else 'http'}://{public}/{fragment}"
        if certificate and not settings.certificate:
            text += f"\nA browser will ask about its certificate, SHA-256 {certificate.fingerprint}"
        print(text, file=sys.stderr)  # not logged, as the link holds a token

    def _announce(self, address: Address) -> None:
        """Write the connection files, now that the store is open."""
        settings, store = self.settings, self.store.path
        self._server_servicer.hold_folder()
        inode = str(store.stat().st_ino)
        self.endpoint = replace(self.endpoint, store=str(store), store_inode=inode)
        try:
            self._publish(endpoint.store_connection_file(store), self.endpoint)
        except CannotStart:  # a store in a read-only folder, or on a full disk, can still be read
            if settings.listen:
                raise
        if settings.connection_file:
            self._publish(settings.connection_file, self.endpoint)
        if settings.listen and settings.auth:
            read_only = store.with_name(f"{store.name}.read-only.connection.json")
            self._publish(read_only, replace(self.endpoint, token=self.keys.read_token))
        if settings.listen:
            local = endpoint.local_connection_file(f"{address.host}:{address.port}")
            try:
                self._publish(local, self.endpoint)
            except CannotStart as error:  # a cluster's nodes often cannot write to the home folder
                log.warning("%s. Clients need the store's connection file or its token", error)

    def _publish(self, path: Path, place: Endpoint) -> None:
        content = place.to_json().encode()
        try:
            endpoint.write_private(path, content)
        except OSError as error:
            raise CannotStart(f"cannot write the connection file {path}: {error}") from error
        self._cleanup.callback(_withdraw, path, content)

    async def _drain(self, door: GrpcDoor) -> None:
        """Let the calls that are under way finish, before the doors close."""
        await self._views.see_followers_off()
        await door.announce_closing()
        self.catalog.close()
        # gRPC's own grace period would also wait for streams that are merely open.
        for _ in range(int(_DRAIN_SECONDS / 0.005)):
            if not self.dispatch.under_way:
                break
            await asyncio.sleep(0.005)


def _withdraw(path: Path, content: bytes) -> None:
    """Remove a connection file, unless another server has written its own there."""
    with suppress(OSError):
        if path.read_bytes() == content:
            path.unlink()


def serve(settings: Settings, on_ready: Callable[[Server], None]) -> None:
    """Run a server in this thread until SIGTERM or Ctrl-C. Raises `CannotStart`."""

    async def main() -> None:
        server = Server(settings)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: server.stop())
        await server.run(on_ready)

    gc.freeze()  # so that no collection walks through all that has been imported
    # Calls leave few cycles, but many small records that each collection would walk through.
    gc.set_threshold(20_000)
    gc.enable()
    if sys.platform == "win32":
        asyncio.run(main())
    else:
        import resource

        import uvloop

        # Each evaluator takes a socket, and the usual allowance is 1,024 files.
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):  # macOS calls the ceiling unlimited, and then refuses that
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        uvloop.run(main())
    gc.freeze()  # or the exit would take a tenth of a short run
