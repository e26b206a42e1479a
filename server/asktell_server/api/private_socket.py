"""The door for the process that started this server. `asktell_proto.frames` has the framing."""

import asyncio
from typing import cast

from asktell_proto.frames import HEADER, STATUSES
from asktell_server.api.dispatch import Dispatch
from asktell_server.errors import Refusal


class PrivateSocket:
    """Listens on a free loopback port, and carries frames to the dispatch."""

    def __init__(self, dispatch: Dispatch, token_length: int) -> None:
        self.dispatch = dispatch
        self.token_length = token_length
        self.methods = list(dispatch.methods.values())
        self.connections: set[asyncio.Transport] = set()

    async def open(self) -> int:
        """Returns the port."""
        loop = asyncio.get_running_loop()
        self._listener = await loop.create_server(lambda: _Connection(self), "127.0.0.1", 0)
        return int(self._listener.sockets[0].getsockname()[1])

    def close(self) -> None:
        self._listener.close()
        for connection in list(self.connections):
            connection.abort()


class _Connection(asyncio.Protocol):
    """One connection, which has one call under way at a time."""

    def __init__(self, door: PrivateSocket) -> None:
        self._door = door
        self._received = bytearray()
        self._loop = asyncio.get_running_loop()
        self._arrival = self._loop.create_future()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._door.connections.add(self._transport)
        self._serving = self._loop.create_task(self._serve())
        self._serving.add_done_callback(lambda _: self._transport.abort())

    def connection_lost(self, _: Exception | None) -> None:
        self._door.connections.discard(self._transport)
        self._serving.cancel()  # or a waiting ask would take candidates for nobody

    def data_received(self, data: bytes) -> None:
        self._received += data
        if not self._arrival.done():
            self._arrival.set_result(None)

    async def _read(self, size: int) -> bytes:
        while len(self._received) < size:
            self._arrival = self._loop.create_future()
            await self._arrival
        data = bytes(self._received[:size])
        del self._received[:size]
        return data

    async def _serve(self) -> None:
        dispatch, methods = self._door.dispatch, self._door.methods
        token = await self._read(self._door.token_length)
        try:
            dispatch.authorize(token.decode(errors="replace"), only_reads=False)
        except Refusal:
            return
        while True:
            index, size = HEADER.unpack(await self._read(HEADER.size))
            try:
                code, response = 0, await dispatch.answer(methods[index], await self._read(size))
            except Refusal as refusal:
                code, response = STATUSES.index(refusal.code), refusal.message.encode()
            self._transport.write(HEADER.pack(code, len(response)) + response)
