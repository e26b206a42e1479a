"""What every call passes, whichever door it came by: the token, the size limit, and errors.

A door calls `authorize` before it reads a request, and then `answer` or `pieces`. Each of them
raises only a `Refusal`, which the door carries back.
"""

import logging
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any

from google.protobuf.descriptor_pb2 import MethodOptions
from google.protobuf.message import DecodeError, Message

from asktell_proto import pb
from asktell_proto.frames import SERVICE
from asktell_server import limits
from asktell_server.api.auth import Keys
from asktell_server.api.entry_count import check_entries
from asktell_server.errors import Internal, InvalidArgument, Refusal, TooLarge
from asktell_solvers.options import SpecError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Method:
    """One RPC of service.proto, with the function that answers it."""

    name: str
    request_type: type[Message]
    run: Callable[[Any], Any]
    only_reads: bool
    streams_requests: bool
    streams_file: bool


class Binary:
    """Protobuf's binary form of messages. A door that speaks another form overrides it."""

    async def read(self, request_type: type[Message], request: bytes) -> Message:
        check_entries(request_type.DESCRIPTOR, request)
        return request_type.FromString(request)

    async def write(self, response: Message) -> bytes:
        return response.SerializeToString()


_BINARY = Binary()


class Dispatch:
    """Runs each method of the service on whichever of the servicers has it."""

    def __init__(self, *servicers: object) -> None:
        self.methods = {rpc.name: _method(rpc, servicers) for rpc in SERVICE.methods}
        self.keys: Keys | None = Keys()
        """None lets in everyone."""
        self.under_way = 0
        self.on_call: Callable[[str, float], None] = lambda method, seconds: None

    def authorize(self, token: str, only_reads: bool) -> None:
        if self.keys:
            self.keys.check(token, only_reads)

    async def answer(self, method: Method, request: bytes, form: Binary = _BINARY) -> bytes:
        """For a method that gives one response to each request."""
        self.under_way += 1
        start = time.perf_counter()
        try:
            message = await form.read(method.request_type, _within_limit(request))
            return await form.write(await method.run(message))
        except Exception as error:
            raise _refusal(error, method) from None
        finally:
            self.under_way -= 1
            self.on_call(method.name, time.perf_counter() - start)

    async def pieces(
        self, method: Method, request: bytes, form: Binary = _BINARY
    ) -> AsyncIterator[Any]:
        """For a method that streams a file: messages whose `data` make it up."""
        try:
            message = await form.read(method.request_type, _within_limit(request))
            async for piece in method.run(message):
                yield piece
        except Exception as error:
            raise _refusal(error, method) from None


def _method(rpc: Any, servicers: tuple[object, ...]) -> Method:
    (run,) = [getattr(servicer, rpc.name) for servicer in servicers if hasattr(servicer, rpc.name)]
    return Method(
        rpc.name,
        getattr(pb, rpc.input_type.name),
        run,
        only_reads=rpc.GetOptions().idempotency_level == MethodOptions.NO_SIDE_EFFECTS,
        streams_requests=rpc.client_streaming,
        streams_file=rpc.server_streaming and not rpc.client_streaming,
    )


def _within_limit(request: bytes) -> bytes:
    if len(request) > limits.REQUEST_BYTES:
        raise TooLarge(f"the request is over the limit of {limits.REQUEST_BYTES} bytes")
    return request


def _refusal(error: Exception, method: Method) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, SpecError | DecodeError):
        return InvalidArgument(str(error))
    log.error("a call of %s failed", method.name, exc_info=error)
    return Internal(str(error))
