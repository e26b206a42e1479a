"""The sessions on disk. The journal is the truth; snapshots and chunks can be rebuilt from it."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from asktell_server.errors import CannotStart, DataLoss, FailedPrecondition, Refusal, Unavailable
from asktell_server.storage import files, schema, upgrade
from asktell_server.storage.database import Database
from asktell_server.storage.line import Line
from asktell_server.storage.schema import key

log = logging.getLogger(__name__)

# A replay makes the same chunks again. Unlike REPLACE, an update writes only the pages that differ.
_PUT_CHUNK = (
    "INSERT INTO chunks VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET content = excluded.content"
)
_SMALL_COMMIT = 64_000  # bytes
_SNAPSHOT_DELAY = 0.2  # seconds

_Writes = list[tuple[int, str, tuple[Any, ...]]]
"""Tag, statement and parameters."""


class Store:
    """Reads and writes the tables of `schema`. Writes are queued, and all that one turn of the
    event loop queues share a commit."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.on_open: Callable[[], None] = lambda: None
        self.on_failure: Callable[[set[int]], None] = lambda tags: None
        self.on_commit: Callable[[float], None] = lambda seconds: None
        self.line = Line()
        self._database: Database | None = None
        self._connection: sqlite3.Connection | None = None
        self._is_old = False  # then the connection is to an upgraded copy in memory
        self._unsaved_chunks: dict[tuple[int, int], bytes] = {}
        self._queue: _Writes = []
        self._snapshots: _Writes = []
        self._waiters: list[asyncio.Future[None]] = []

    def open(self, standby: bool = False) -> Database:
        """Until this is called, or something is written, the store is empty and has no file.

        A `standby` also takes the store from a silent server that still has the file locked.
        """
        if self._database is None:
            try:
                _check_is_no_folder(self.path)
                files.create(self.path)
                self._connect(standby)
                self._bring_up_to_date()
            except (OSError, sqlite3.Error) as error:
                self._disconnect()
                raise CannotStart(f"cannot open the store {self.path}: {error}") from error
            self.on_open()
        assert self._database is not None
        return self._database

    def _connect(self, standby: bool = False) -> None:
        check = partial(schema.check_format, self.path)
        self._database = Database(self.path, check, standby=standby)
        self._connection = self._database.connection
        if schema.is_empty(self._connection):
            self._connection.executescript(schema.SCHEMA)
        self._is_old = schema.format_of(self._connection) < schema.FORMAT

    def _bring_up_to_date(self) -> None:
        """A store that cannot be written can still be read, and every write tries again."""
        with suppress(OSError, sqlite3.OperationalError):
            self._before_writing()
            self.open().after_writing()
        if self._database is None:
            self._connect()
        if self._is_old and self._database:
            self._connection = sqlite3.connect(":memory:", isolation_level=None)
            upgrade.copy(self._database.connection, self._connection)

    def _before_writing(self, is_small: bool = False) -> None:
        database = self.open()
        try:
            database.before_writing(is_small)
        finally:
            if not self._is_old:
                self._connection = database.connection  # a new one, if it was read-only
        if self._is_old:
            upgrade.replace_file(self.path, database.connection)
            self._disconnect()
            self._connect()
            database = self.open()
        if database.is_copy:
            database.connection.execute("UPDATE sessions SET copies = copies + 1")
            database.is_copy = False

    @property
    def writable(self) -> bool:
        """False in a read-only folder or on a full disk, until a write succeeds."""
        database = self._database
        return not database or (database.writable and not (self._is_old or database.is_copy))

    @property
    def read_only(self) -> bool:
        """Whether no write will ever succeed."""
        return self._database is not None and self._database.read_only

    def close(self) -> None:
        with suppress(Refusal):
            self.flush()
        self._disconnect()

    def _disconnect(self) -> None:
        if self._database:
            self._database.close()
        self._database = self._connection = None

    # Writing

    def create(self, tag: int, name: str) -> None:
        self._write(tag, "INSERT INTO sessions VALUES (?, ?, 0)", tag, name)

    def append(self, tag: int, number: int, row: bytes, replacing: int = 0) -> None:
        """Add a row to the journal, in the place of so many before it."""
        if replacing:
            statement = "DELETE FROM journal WHERE key >= ? AND key < ?"
            self._write(tag, statement, key(tag, number - replacing), key(tag, number))
        self._write(tag, "INSERT INTO journal VALUES (?, ?)", key(tag, number), row)

    def put_chunk(self, tag: int, number: int, content: bytes) -> None:
        if self.writable:
            self._write(tag, _PUT_CHUNK, key(tag, number), content)
        else:  # replaying a journal makes chunks, and must work without writing
            self._unsaved_chunks[tag, number] = content

    def put_snapshot(self, tag: int, records: int, summary: bytes, state: bytes) -> None:
        self._drop_snapshot("snapshots", tag)
        statement = "INSERT INTO snapshots VALUES (?, ?, ?, ?)"
        self._write_later(tag, statement, tag, records, summary, state)

    def put_solver_snapshot(self, tag: int, state: bytes) -> None:
        self._drop_snapshot("solver_snapshots", tag)
        self._write_later(tag, "INSERT INTO solver_snapshots VALUES (?, ?)", tag, state)

    def drop_snapshots(self, tag: int) -> None:
        for table in ("snapshots", "solver_snapshots"):
            self._drop_snapshot(table, tag)

    def _drop_snapshot(self, table: str, tag: int) -> None:
        """A new one then takes its pages, while REPLACE would touch twice as many."""
        self._write_later(tag, f"DELETE FROM {table} WHERE tag = ?", tag)

    def delete(self, tag: int) -> None:
        self._write(tag, "UPDATE sessions SET name = NULL WHERE tag = ?", tag)
        self.drop_snapshots(tag)
        for table in ("journal", "chunks"):
            statement = f"DELETE FROM {table} WHERE key >= ? AND key < ?"
            self._write(tag, statement, key(tag, 0), key(tag + 1, 0))

    def _write(self, tag: int, statement: str, *parameters: Any) -> None:
        if not self._queue:
            asyncio.get_running_loop().call_soon(self._flush_quietly)
        self._queue.append((tag, statement, parameters))

    def _write_later(self, tag: int, statement: str, *parameters: Any) -> None:
        """Calls have waited while a snapshot was taken, and are answered before it is written."""
        if not self._snapshots:
            asyncio.get_running_loop().call_later(_SNAPSHOT_DELAY, self._flush_quietly, True)
        self._snapshots.append((tag, statement, parameters))

    @property
    def is_crowded(self) -> bool:
        """Whether a new call should wait in `line`."""
        return bool(self.line.waiting) or len(self._waiters) >= self.line.calls_per_commit

    async def committed(self) -> None:
        """Return once all that was written so far is on disk."""
        if self._queue:
            waiter = asyncio.get_running_loop().create_future()
            self._waiters.append(waiter)
            await asyncio.sleep(0)  # the commit comes first; to be woken would take another turn
            await waiter

    def _flush_quietly(self, with_snapshots: bool = False) -> None:
        with suppress(Refusal):  # the waiters have been told
            self.flush(with_snapshots)

    def flush(self, with_snapshots: bool = True) -> None:
        """Commit now. This blocks the loop on purpose: a hop to a thread costs about as much as
        the fsync, and the calls that arrive meanwhile gather for the next commit."""
        if self._queue:
            self._flush_journal()
        if with_snapshots and self._snapshots:
            self._flush_snapshots()

    def _flush_snapshots(self) -> None:
        """Apart, so that one which is damaged or does not fit costs no result."""
        snapshots, self._snapshots = self._snapshots, []
        if self.writable:
            try:
                self._commit(snapshots)
            except (sqlite3.Error, OSError, OverflowError) as error:
                log.warning("cannot write a snapshot to the store %s: %s", self.path, error)

    def _flush_journal(self) -> None:
        queue, waiters = self._queue, self._waiters
        self._queue, self._waiters = [], []
        failure: Refusal | None = None
        chunks = self._unsaved_chunks
        try:
            self._commit([(t, _PUT_CHUNK, (key(t, n), c)) for (t, n), c in chunks.items()] + queue)
            chunks.clear()
        except (sqlite3.Error, OSError, CannotStart) as error:
            cause = f"cannot write to the store {self.path}: {error}"
            if isinstance(error, PermissionError):  # waiting would not help
                failure = FailedPrecondition(f"{cause}; work on a copy")
            else:
                failure = Unavailable(
                    f"{cause}. Nothing was changed; send the call again once it can be written"
                )
                log.warning("%s", failure)
            tags = {tag for tag, _, _ in queue}
            self._unsaved_chunks = {key: c for key, c in chunks.items() if key[0] not in tags}
            self._snapshots = []  # they may be ahead of the journal
            self.on_failure(tags)
        for waiter in waiters:
            if not waiter.done():
                waiter.set_exception(failure) if failure else waiter.set_result(None)
        if failure:
            raise failure

    def _commit(self, queue: _Writes) -> None:
        start = time.perf_counter()
        size = sum([len(each[-1]) for _, _, each in queue if isinstance(each[-1], bytes)])
        self._before_writing(is_small=size < _SMALL_COMMIT)
        assert self._connection is not None
        with self._connection:
            if len(queue) > 1:  # one statement is a transaction by itself
                self._connection.execute("BEGIN")
            for _, statement, parameters in queue:
                self._connection.execute(statement, parameters)
        self.open().after_writing()
        self.on_commit(seconds := time.perf_counter() - start)
        self.line.note_commit(seconds)

    # Reading

    def _read(self, query: str, *parameters: Any) -> list[Any]:
        self.flush()
        if self._connection is None:
            return []
        try:
            return self._connection.execute(query, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            message = f"cannot read the store {self.path}: {error}; restore a backup"
            raise DataLoss(message) from error

    def tag_of(self, name: str) -> int | None:
        rows = self._read("SELECT tag FROM sessions WHERE name = ?", name)
        return int(rows[0][0]) if rows else None

    def has_used(self, tag: int) -> bool:
        return bool(self._read("SELECT 1 FROM sessions WHERE tag = ?", tag))

    def copies(self, tag: int) -> int:
        """How often the store has been found to be a copy since this session began."""
        ((count,),) = self._read("SELECT copies FROM sessions WHERE tag = ?", tag)
        return int(count) + self.open().is_copy

    def summaries(self, after: str, count: int) -> dict[str, bytes | None]:
        """The next sessions by name, each with its summary unless the journal has moved on."""
        query = """
            SELECT name, (
                SELECT summary FROM snapshots WHERE snapshots.tag = sessions.tag
                AND NOT EXISTS (
                    SELECT 1 FROM journal
                    WHERE key >= sessions.tag << 36 | records AND key < (sessions.tag + 1) << 36
                )
            ) FROM sessions WHERE name > ? ORDER BY name LIMIT ?
        """
        return dict(self._read(query, after, count))

    def snapshot(self, tag: int) -> bytes:
        return self._blob("SELECT state FROM snapshots WHERE tag = ?", tag)

    def summary(self, tag: int) -> bytes:
        return self._blob("SELECT summary FROM snapshots WHERE tag = ?", tag)

    def solver_snapshot(self, tag: int) -> bytes:
        return self._blob("SELECT state FROM solver_snapshots WHERE tag = ?", tag)

    def _blob(self, query: str, tag: int) -> bytes:
        """Empty if it is missing or unreadable."""
        with suppress(DataLoss):
            for (blob,) in self._read(query, tag):
                return bytes(blob)
        return b""

    def chunk(self, tag: int, number: int) -> bytes:
        """Empty if it is missing."""
        if unsaved := self._unsaved_chunks.get((tag, number)):
            return unsaved
        rows = self._read("SELECT content FROM chunks WHERE key = ?", key(tag, number))
        return bytes(rows[0][0]) if rows else b""

    def journal_rows(self, tag: int, first: int) -> Iterator[tuple[int, bytes]]:
        """Each with its number, from that one on."""
        query = "SELECT key, record FROM journal WHERE key >= ? AND key < ? ORDER BY key LIMIT 16"
        while page := self._read(query, key(tag, first), key(tag + 1, 0)):
            yield from ((row_key - key(tag, 0), row) for row_key, row in page)
            first = page[-1][0] - key(tag, 0) + 1

    async def copy_to(self, path: Path) -> None:
        """Make a consistent copy while sessions go on."""
        database = self.open()
        self.flush()
        try:
            await asyncio.to_thread(database.copy_to, path)
        except (OSError, sqlite3.Error) as error:
            raise Unavailable(f"cannot copy the store {self.path}: {error}") from error


def _check_is_no_folder(path: Path) -> None:
    if path.is_dir():
        inside = path / "store.db"  # where a problem's folder has it
        advice = inside if inside.is_file() else f"one such as {inside}"
        raise IsADirectoryError(f"it is a folder, but a store is a file; give {advice}")
