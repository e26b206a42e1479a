"""A store's SQLite file, opened by one process: its locks, its log, and commits that last."""

import logging
import os
import sqlite3
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from asktell_proto.folders import sync_folder
from asktell_server.errors import StoreInUse
from asktell_server.storage import fence, files, write_ahead_log
from asktell_server.storage.host_lock import HostLock
from asktell_server.storage.seal import Seal

log = logging.getLogger(__name__)

_SMALL_WRITES_PER_LOOK = 16
_DURABLE = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON"
_LOGGED = f"""
PRAGMA journal_mode = WAL;
PRAGMA wal_autocheckpoint = 0;
PRAGMA journal_size_limit = {write_ahead_log.BYTES};
"""


def connect(path: Path, mode: str) -> sqlite3.Connection:
    # SQLite's own locks fail where the file system has none, so the callers lock the file.
    system = "win32" if sys.platform == "win32" else "unix-none"
    uri = f"{path.absolute().as_uri()}?{mode}&vfs={system}"
    connection = sqlite3.connect(
        uri, uri=True, isolation_level=None, timeout=0, check_same_thread=False
    )
    # This lets the log do without shared memory, which a network file system cannot provide.
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    return connection


class Database:
    """An open SQLite file. If it cannot be written, as in a read-only folder or on a full disk, it
    can still be read, and every write tries again.

    `check` sees the content before anything is written, and raises to refuse it. The other errors
    are `StoreInUse`, OSError and sqlite3.Error. A `standby` opens the file to write or not at all,
    and takes it even from a server that has it locked, if that one has fallen silent.
    """

    def __init__(
        self,
        path: Path,
        check: Callable[[sqlite3.Connection], None],
        read_only: bool = False,
        standby: bool = False,
    ) -> None:
        self.path = path
        self.writable = False
        self._write_began = 0.0
        self._small_writes = 0  # since the last look at the size of the log
        self._host_lock: HostLock | None = None
        self._cleanup = ExitStack()
        with self._cleanup:
            try:
                self._file = path.open("rb" if read_only else "r+b", buffering=0)
            except OSError:
                self._file = path.open("rb", buffering=0)
            self._cleanup.callback(lambda: self._file.close())
            self._locks = self._cleanup.enter_context(ExitStack())
            self._seal = Seal(path)
            self._cleanup.callback(self._seal.close)
            if standby:
                self._acquire_as_standby()
            else:
                self._has_file_lock = files.lock(self._file)
                try:
                    self._acquire()
                except OSError:
                    self._new_host_lock().expect_free()
            self.is_copy = not self._seal.is_intact()
            """Whether the file may have been put back. Clear it once that has been dealt with."""
            self._cleanup.callback(self.after_writing)  # closing writes too
            self.connection = self._new_connection()
            self._cleanup.callback(lambda: self.connection.close())
            check(self.connection)
            if self._host_lock:
                with suppress(OSError, sqlite3.OperationalError):
                    self._start_writing()
            self._cleanup = self._cleanup.pop_all()

    @property
    def read_only(self) -> bool:
        """Unlike a full disk, this lasts for as long as the file is open."""
        return not self._file.writable()

    def _acquire_as_standby(self) -> None:
        try:
            self._has_file_lock = files.lock(self._file)
        except StoreInUse:  # a server keeps its file lock while it is suspended
            if not HostLock.is_taken(self.path):  # it is a reader, or a server that is starting
                raise
            self._has_file_lock = False
        self._acquire(standby=True)

    def _acquire(self, standby: bool = False) -> None:
        if self.read_only:
            raise PermissionError("it is read-only")
        host_lock = self._new_host_lock(standby)
        host_lock.acquire(fence=lambda: self._fence(host_lock))
        try:
            self._set_aside_a_foreign_log(host_lock)
        except BaseException:
            host_lock.release()
            raise
        self._locks.callback(host_lock.release)
        self._host_lock = host_lock

    def _new_host_lock(self, standby: bool = False) -> HostLock:
        host_lock = HostLock(self.path, self._has_file_lock, standby, self._file_lock_is_free)
        if not os.path.samestat(os.fstat(self._file.fileno()), self.path.stat()):
            raise StoreInUse(f"another server has just taken over the store {self.path}")
        return host_lock

    def _file_lock_is_free(self) -> bool:
        with suppress(StoreInUse):
            return not self._has_file_lock and files.lock(self._file)
        return False

    def _fence(self, host_lock: HostLock) -> None:
        sealed = self._seal.is_intact()
        self._file.close()  # Windows cannot replace an open file
        self._has_file_lock = False
        try:
            fence.replace_with_copies(self.path, host_lock.check)
        finally:
            self._file = self.path.open("r+b", buffering=0)
        self._has_file_lock = files.lock(self._file)
        if sealed:  # these copies lack nothing
            self._seal.renew()

    def _set_aside_a_foreign_log(self, host_lock: HostLock) -> None:
        if write_ahead_log.is_foreign(self.path, self._file):
            host_lock.check()  # or it may be a successor's
            kept = files.unused_name(write_ahead_log.path_of(self.path), "foreign")
            write_ahead_log.path_of(self.path).rename(kept)
            sync_folder(self.path.parent)
            log.warning("%s was replaced; the log of the file before it is now %s", self.path, kept)

    def _new_connection(self) -> sqlite3.Connection:
        if self._host_lock:
            return connect(self.path, "mode=rw")
        foreign = write_ahead_log.is_foreign(self.path, self._file)
        if write_ahead_log.size(self.path) and not foreign:
            return connect(self.path, "mode=ro")
        return connect(self.path, "immutable=1")  # neither reads a log nor makes one

    def _start_writing(self) -> None:
        if not self._host_lock:
            self._acquire()
            self.connection.close()
            self._has_file_lock = files.lock(self._file)  # closing has dropped it
            self.connection = self._new_connection()
        self._check_lock()
        self._seal.expire()
        self.connection.executescript(f"{_DURABLE}; {_LOGGED}")
        for _ in range(2):  # the second changes the file, and so tells it from earlier copies
            self._check_lock()  # SQLite has opened its files by name, which a successor's also bear
            write_ahead_log.restart(self.connection)
        self.writable = True

    def before_writing(self, is_small: bool = False) -> None:
        """Call before each transaction. It may replace `connection`."""
        self._write_began = time.monotonic()
        self._small_writes = (self._small_writes + 1) % _SMALL_WRITES_PER_LOOK if is_small else 0
        if not self.writable:
            self._start_writing()
        elif not self._small_writes and write_ahead_log.size(self.path) > write_ahead_log.BYTES:
            self._before_checkpoint()
            self.writable = False  # until the next log has its mark
            write_ahead_log.restart(self.connection)
            self.writable = True

    def after_writing(self) -> None:
        """Call after each transaction, and before anyone is told of it."""
        self._check_lock()
        if self._host_lock and not self.is_copy:
            self._seal.renew_if_due(self._write_began)

    def copy_to(self, path: Path) -> None:
        """Make a consistent copy, which is not synced. Another thread may write meanwhile."""
        with closing(connect(path, "mode=rwc")) as target:
            # Writers wait during each step, and the last one would include the copy's fsync.
            target.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            # Writes through the same connection reach the copy too, without restarting it.
            self.connection.backup(target, pages=256, sleep=0.001)
        with path.open("r+b") as file:  # out of WAL mode, so that no log is taken for the copy's
            file.seek(18)
            file.write(b"\1\1")

    def close(self) -> None:
        if self._host_lock:
            self._before_checkpoint()
            # SQLite removes the log by name, so nothing slow may come between that and the check.
            with suppress(sqlite3.Error):
                self.connection.execute("PRAGMA wal_checkpoint(RESTART)")
            self._check_lock()
        self._cleanup.close()

    def _check_lock(self) -> None:
        if self._host_lock:
            self._host_lock.check()

    def _before_checkpoint(self) -> None:
        """A checkpoint would ruin a copy that was put over the open file."""
        self._check_lock()
        self._seal.expire()
        if write_ahead_log.is_foreign(self.path, self._file):
            log.error("the store %s was overwritten while it was being served", self.path)
            os._exit(1)
