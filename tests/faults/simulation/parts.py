"""A server's disk and worker processes, simulated in one thread."""

import asyncio
import pickle
import sqlite3
from pathlib import Path
from types import SimpleNamespace

from asktell_server.api.servicer import Servicer
from asktell_server.sessions.catalog import Catalog
from asktell_server.storage import schema
from asktell_server.storage.store import Store

NAME = "simulated"


class Disk(Store):
    """Writes only when someone waits for it, so that a crash loses all that nobody waited for."""

    full = read_only = False

    def __init__(self, connection):
        super().__init__(Path())
        self._connection = connection
        if schema.is_empty(connection):
            connection.executescript(schema.SCHEMA)
        self._database = SimpleNamespace(connection=connection, is_copy=False, writable=True)
        self._database.before_writing = self._database.after_writing = lambda *_: None

    def _flush_quietly(self, with_snapshots=False):
        """The real store's own commit, on the next pass of the loop, may come too late."""

    async def committed(self):
        self.flush()

    def _commit(self, queue):
        if self.full:
            raise sqlite3.OperationalError("database or disk is full")
        super()._commit(queue)


class Server:
    """The RPCs on a `Disk`. It is its own pool of workers, which get copies if `pickles`."""

    def __init__(self, pickles):
        self.pickles = pickles
        self.slow = False
        self.meanwhile = None  # a call that is to arrive during the solver's next turn
        self.database = sqlite3.connect(":memory:", isolation_level=None)
        self.boot()

    def boot(self):
        self.disk = Disk(self.database)
        self.catalog = Catalog(self.disk)
        self.catalog.host.workers = self

    @property
    def session(self):
        return self.catalog.live[NAME]

    def call(self, rpc, request):
        return getattr(Servicer(self.catalog), rpc)(request)

    def back_up(self):
        self.disk.flush()
        self.database.backup(copy := sqlite3.connect(":memory:"))
        return copy

    def restore(self, copy):
        copy.backup(self.database)
        self.boot()
        self.disk.open().is_copy = True
        self.disk._before_writing()

    async def ask_during(self, ask, rpc, request):
        """The answers to the ask and to the other call, or None if there was no turn to overlap."""
        self.slow, self.meanwhile, self._overlapping = True, (rpc, request), None
        answer = await self.call("Ask", ask)
        self.slow, self.meanwhile = False, None
        return answer, self._overlapping and await self._overlapping

    # As `Workers`

    def is_slow(self, seconds):
        return self.slow and seconds > 0

    async def run(self, function, *arguments):
        arguments = self._sent(arguments)
        if self.meanwhile and self.session.driver:  # or else this turn is being replayed
            self._overlapping = asyncio.create_task(self.call(*self.meanwhile))
            self.meanwhile = None
            await asyncio.sleep(0)
        return self._sent(function(*arguments))

    def _sent(self, value):
        return pickle.loads(pickle.dumps(value)) if self.pickles else value

    def close(self):
        pass
