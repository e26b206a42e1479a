"""The link to a private server, over its private socket."""

import socket
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from asktell.transport.links import Link, NoAnswer, Refused
from asktell.transport.private import PrivateEndpoint
from asktell_proto import pb
from asktell_proto.features import FEATURES
from asktell_proto.frames import HEADER, SERVICE, STATUSES

_METHODS = {
    rpc.name: (rpc.index, getattr(pb, rpc.output_type.name).FromString) for rpc in SERVICE.methods
}
_USUAL_ANSWER_BYTES = 16_384  # read along with the header, to save a system call
_NO_SIGPIPE = getattr(socket, "MSG_NOSIGNAL", 0)  # scripts often let that signal end them


class SocketLink(Link):
    """The private socket to this process's own server. Only files go by gRPC."""

    def __init__(self, place: PrivateEndpoint) -> None:
        self.endpoint = place
        self._address = ("127.0.0.1", place.socket_port)
        self._sockets: set[socket.socket] = set()
        self._idle_sockets: list[socket.socket] = []
        self._grpc: Link | None = None

    def __del__(self) -> None:
        for each in self._sockets:  # without a shutdown, as this may be a forked child
            each.close()

    @property
    def features(self) -> Collection[str]:
        return FEATURES  # the server is this very installation

    def call(self, method: str, request: Any) -> Any:
        index, parse = _METHODS[method]
        message = request.SerializeToString()
        try:
            code, answer = self._round_trip(HEADER.pack(index, len(message)) + message)
        except OSError as error:
            if not (error.errno or isinstance(error, ConnectionError)):
                raise  # a signal handler's
            raise NoAnswer(str(error)) from None
        if code:
            raise Refused(STATUSES[code], answer.decode())
        return parse(answer)

    def _round_trip(self, frame: bytes) -> tuple[int, bytes]:
        try:
            sock = self._idle_sockets.pop()
        except IndexError:
            sock = self._connect()
        try:
            sock.sendall(frame, _NO_SIGPIPE)
            start = _read(sock, HEADER.size, sock.recv(_USUAL_ANSWER_BYTES))
            code, size = HEADER.unpack_from(start)
            answer = _read(sock, size, start[HEADER.size :])
        except BaseException:  # Ctrl-C too: a late answer must not reach the next call
            self._sockets.discard(sock)
            _hang_up(sock)
            raise
        self._idle_sockets.append(sock)
        return code, answer

    def _connect(self) -> socket.socket:
        self._sockets.add(sock := socket.create_connection(self._address, timeout=None))
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        sock.sendall(str(self.endpoint.token).encode(), _NO_SIGPIPE)
        return sock

    def stream(self, method: str, request: Any) -> Iterator[Any]:
        from asktell.transport.grpc_link import GrpcLink  # slow to import

        self._grpc = self._grpc or GrpcLink(self.endpoint)
        return self._grpc.stream(method, request)

    def close(self) -> None:
        if self._grpc:
            self._grpc.close()
        self._idle_sockets.clear()
        for each in list(self._sockets):
            _hang_up(each)


def _read(sock: socket.socket, size: int, data: bytes) -> bytes:
    """Add to `data` until it has at least that size."""
    while len(data) < size:
        if not (more := sock.recv(size - len(data), socket.MSG_WAITALL)):
            raise ConnectionError("it hung up")
        data += more
    return data


def _hang_up(sock: socket.socket) -> None:
    with suppress(OSError):
        sock.shutdown(socket.SHUT_RDWR)  # wakes a thread that is reading
    sock.close()
