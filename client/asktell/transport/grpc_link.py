"""The link to a server over gRPC."""

import os
from collections.abc import Collection, Iterator
from functools import cached_property
from queue import SimpleQueue
from typing import Any

import grpc

from asktell.errors import AskTellError, InvalidInput
from asktell.transport.links import Link, NoAnswer, Refused
from asktell_proto import endpoint, pb
from asktell_proto.endpoint import Endpoint
from asktell_proto.frames import REFUSED
from asktell_proto.v1.service_pb2_grpc import AskTellServiceStub

_OPTIONS = [
    ("grpc.enable_http_proxy", 0),  # clusters set http_proxy for downloads, not for their own nodes
    ("grpc.use_local_subchannel_pool", 1),  # or a new channel would inherit the old one's back-off
    ("grpc.enable_retries", 0),
    # A server that hangs is given up within 20 s, by when a standby has taken its place.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.min_reconnect_backoff_ms", 8_000),  # despite its name, the time allowed for connecting
    ("grpc.http2.max_pings_without_data", 0),
]
# What gRPC itself may say of a connection that it cannot make or has lost.
_LOST = {"UNAVAILABLE", "CANCELLED", "DEADLINE_EXCEEDED", "UNKNOWN", "INTERNAL"}

_grpc_owner: int | None = None  # the process that opened the first channel


class GrpcLink(Link):
    """A gRPC channel. Each calling thread gets an Exchange stream to itself."""

    def __init__(self, place: Endpoint, timeout: float | None = None) -> None:
        self.endpoint = place
        self._channel = _open_channel(place)
        self._stub: Any = AskTellServiceStub(self._channel)  # type: ignore[no-untyped-call]
        metadata = (("authorization", f"Bearer {place.token}"),) if place.token else ()
        self._how = {"metadata": metadata, "timeout": timeout}
        self._idle_streams: list[tuple[SimpleQueue[pb.ExchangeRequest | None], Any]] = []

    @cached_property
    def features(self) -> Collection[str]:
        try:
            return set(self.call("GetServer", pb.GetServerRequest()).features)
        except Refused as refusal:
            # The first release lacks the method, and so does not count it among those that read.
            if refusal.code in ("UNIMPLEMENTED", "PERMISSION_DENIED"):
                return ()
            raise

    def call(self, method: str, request: Any) -> Any:
        try:
            if method == "Exchange":
                return self._exchange(request)
            return getattr(self._stub, method)(request, **self._how)
        except grpc.RpcError as error:
            raise _failure(error) from None

    def _exchange(self, request: pb.ExchangeRequest) -> Any:
        try:
            outgoing, incoming = self._idle_streams.pop()
        except IndexError:
            outgoing = SimpleQueue()
            incoming = self._stub.Exchange(iter(outgoing.get, None), **self._how)
        try:
            outgoing.put(request)
            if (response := next(incoming, None)) is None:
                raise NoAnswer("it ended the stream")
        except BaseException:  # Ctrl-C too: a late answer must not reach the next call
            incoming.cancel()
            outgoing.put(None)
            raise
        self._idle_streams.append((outgoing, incoming))
        return response

    def stream(self, method: str, request: Any) -> Iterator[Any]:
        try:
            yield from getattr(self._stub, method)(request, **self._how)
        except grpc.RpcError as error:
            raise _failure(error) from None

    def close(self) -> None:
        self._channel.close()
        for outgoing, _ in self._idle_streams:
            outgoing.put(None)


def _open_channel(place: Endpoint) -> grpc.Channel:
    global _grpc_owner
    address = place.address_from_here()
    if not (place.certificate or endpoint.is_loopback(address.rpartition(":")[0])):
        raise InvalidInput(
            f"the connection file for {address} has no certificate, and the token "
            "must not leave this machine without one"
        )
    _grpc_owner = _grpc_owner or os.getpid()
    if _grpc_owner != os.getpid():
        raise AskTellError(
            "gRPC does not survive a fork, and this process was forked from one that had used it; "
            "start it with the 'spawn' or 'forkserver' method"
        )
    if not place.certificate:
        return grpc.insecure_channel(address, _OPTIONS)
    trust = grpc.ssl_channel_credentials(place.certificate.encode())
    name = [("grpc.ssl_target_name_override", place.server_name)] if place.server_name else []
    return grpc.secure_channel(address, trust, [*_OPTIONS, *name])


def _failure(error: Any) -> Exception:
    code, details = error.code().name, error.details() or ""
    if code in _LOST and REFUSED not in (error.trailing_metadata() or ()):
        return NoAnswer(details.removeprefix("failed to connect to all addresses; last error: "))
    return Refused(code, details)
