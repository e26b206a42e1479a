"""The line in which calls wait when too many of them would share one commit."""

import asyncio
from collections import deque

_LEAST_CALLS = 8
_SECONDS_PER_CALL = 1e-4
"""Of a commit's time, so that a slow disk gets larger commits."""


class Line:
    """Lets in a few calls with each turn of the event loop, in the order of their arrival.

    Calls that share a commit are answered together, so each waits for all. Their evaluators then
    also come back together, and the crowd that one pause has gathered would never disperse.
    """

    def __init__(self) -> None:
        self.calls_per_commit = _LEAST_CALLS
        self.waiting: deque[asyncio.Future[None]] = deque()
        self._commit_seconds = 0.0

    def note_commit(self, seconds: float) -> None:
        self._commit_seconds += 0.05 * (seconds - self._commit_seconds)
        self.calls_per_commit = max(_LEAST_CALLS, int(self._commit_seconds / _SECONDS_PER_CALL))

    async def wait(self) -> None:
        loop = asyncio.get_running_loop()
        if not self.waiting:
            loop.call_soon(self._let_in)
        self.waiting.append(place := loop.create_future())
        await place

    def _let_in(self) -> None:
        for _ in range(min(len(self.waiting), self.calls_per_commit)):
            if not (place := self.waiting.popleft()).cancelled():
                place.set_result(None)
        if self.waiting:
            asyncio.get_running_loop().call_soon(self._let_in)
