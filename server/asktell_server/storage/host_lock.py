"""The host lock, which keeps a second server out of a store where file locks do not.

Many clusters mount their shared file system so that a lock counts only on its own host, or not at
all. So a server keeps rewriting STORE.host, and a newcomer watches that file before it opens the
store. No clocks are compared.

A silent server may only be suspended, and can wake between any two of its steps. So the newcomer
puts a new STORE.host in the old one's place, and a server writes only through a descriptor from
which it has just read its own token. A lock that was lost therefore stays lost.
"""

import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from asktell_server.errors import StoreInUse
from asktell_server.storage import files
from asktell_server.storage.fence import draft_path

log = logging.getLogger(__name__)

_BEAT_SECONDS = 1.0
_SILENT_BEATS = 15
_SILENT_BEATS_OF_A_LEFTOVER = 3
_BYTES = 400


class _Holder(NamedTuple):
    """What STORE.host says of the server that wrote it."""

    host: str = ""
    token: str = ""
    mount: str = ""
    """Servers that agree on this see each other's file locks."""
    inode: str = ""
    beat: str = ""

    @classmethod
    def of(cls, content: bytes) -> "_Holder":
        return cls(*content.decode(errors="replace").split()[:5])

    def next_beat(self) -> bytes:
        """Always as long, so that it can be written in place on a full disk."""
        return " ".join(self._replace(beat=secrets.token_hex(8))).encode().ljust(_BYTES)


class HostLock:
    """One process's hold on STORE.host. Its methods raise `StoreInUse` or OSError.

    A `standby` expects another server, and so reads no sign as proof that there is none.
    If it was refused the file lock, `file_lock_is_free` says whether that has changed since.
    """

    def __init__(
        self,
        store: Path,
        has_file_lock: bool,
        standby: bool = False,
        file_lock_is_free: Callable[[], bool] = lambda: False,
    ) -> None:
        self._store = store
        self._path = _path_of(store)
        self._folder: int | None = None
        self._has_file_lock = has_file_lock
        self._standby = standby
        self._file_lock_is_free = file_lock_is_free
        host = "-".join(socket.gethostname().split()) or "?"
        self._own = _Holder(host, secrets.token_hex(8))
        self._note_file()
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)
        self._beating = threading.RLock()
        self._last_beat = 0.0

    @staticmethod
    def is_taken(store: Path) -> bool:
        """Whether a server, live or not, has the lock."""
        return _path_of(store).exists()

    def _note_file(self) -> None:
        status = self._store.stat()
        mount = f"{_boot_id()}/{status.st_dev}"
        self._own = self._own._replace(mount=mount, inode=str(status.st_ino))

    def expect_free(self) -> None:
        """Return once it is clear that no server holds the store. This writes nothing."""
        if self._file_lock_decides(seen := self._read()):
            return
        # It came along in a copied folder, or is from before this host's last start.
        leftover = seen.inode not in ("", self._own.inode) or seen.host in ("", self._own.host)
        brief = leftover and not self._standby
        self._expect_silence(seen, _SILENT_BEATS_OF_A_LEFTOVER if brief else _SILENT_BEATS)

    def acquire(self, fence: Callable[[], None] = lambda: None) -> None:
        """If the last holder may yet wake, this calls `fence` to shut it out of the store."""
        if os.name == "posix":  # where a folder can be moved while it is in use
            self._folder = os.open(self._store.parent, os.O_RDONLY)
        try:
            if (not self._standby and self._create()) or self._succeed_the_dead():
                self._heart.start()
            else:
                self._succeed_the_silent(fence)
        except BaseException:
            self._let_go()
            raise

    def check(self) -> None:
        """End this process if it has a successor. Whatever it wrote before a check that passed,
        any successor will find."""
        with self._beating:
            if self._own.token.encode() not in self._content():  # quick, as each commit waits
                self._beat_once()

    def release(self) -> None:
        with self._beating, suppress(OSError):
            self._released.set()
            if self._read().token == self._own.token:
                os.unlink(self._name(self._path), dir_fd=self._folder)
        self._let_go()

    def _name(self, path: Path) -> str:
        return str(path) if self._folder is None else path.name

    def _open(self, flags: int) -> int:
        return os.open(self._name(self._path), flags, 0o600, dir_fd=self._folder)

    def _create(self) -> bool:
        try:
            descriptor = self._open(os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        except FileExistsError:
            return False
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(self._own.next_beat())
        except OSError:  # a full disk has room for a name, but not for content
            with suppress(OSError):
                os.unlink(self._name(self._path), dir_fd=self._folder)
            raise
        self._last_beat = time.time()
        return True

    def _succeed_the_dead(self) -> bool:
        with suppress(FileNotFoundError):
            return self._rewrite_if(self._file_lock_decides)
        return False

    def _succeed_the_silent(self, fence: Callable[[], None]) -> None:
        silent = self._read()
        self.expect_free()
        # Until the fence stands, no file lock may decide, and a failure must leave the file behind.
        self._own = self._own._replace(mount="?")
        try:
            with files.draft_of(self._store, draft := draft_path(self._store)) as file:
                file.write(self._own.next_beat())
            if (holder := self._read()) not in (silent, _Holder()):
                raise self._in_use(holder)
            draft.replace(self._path)
        finally:
            draft.unlink(missing_ok=True)
        self._expect_silence(self._read_own(), 1)  # a third may have waited too
        self._heart.start()
        fence()
        self._note_file()
        self._beat_once()

    def _rewrite_if(self, condition: Callable[[_Holder], bool]) -> bool:
        with os.fdopen(self._open(os.O_RDWR), "r+b", buffering=0) as file:
            if not condition(_Holder.of(file.read(_BYTES))):
                return False
            file.seek(0)
            file.write(self._own.next_beat())
        self._last_beat = time.time()
        return True

    def _file_lock_decides(self, holder: _Holder) -> bool:
        return self._has_file_lock and holder.mount == self._own.mount and self._is_same_file()

    def _is_same_file(self) -> bool:
        """False once another server's fence has replaced the store."""
        with suppress(FileNotFoundError):
            status = os.stat(self._name(self._store), dir_fd=self._folder)
            return str(status.st_ino) == self._own.inode
        return False

    def _read(self) -> _Holder:
        return _Holder.of(self._content())

    def _content(self) -> bytes:
        """It opens the file each time, as NFS may answer anything less from its cache."""
        try:
            descriptor = self._open(os.O_RDONLY)
        except (FileNotFoundError, PermissionError):  # a reader may be another user
            return b""
        try:
            return os.read(descriptor, _BYTES)
        finally:
            os.close(descriptor)

    def _read_own(self) -> _Holder:
        if (holder := self._read()).token != self._own.token:
            raise self._in_use(holder)
        return holder

    def _expect_silence(self, seen: _Holder, beats: int) -> None:
        for _ in range(10 * beats):
            if not self._path.exists():  # it was released
                return
            time.sleep(_BEAT_SECONDS / 10)
            if (holder := self._read()) not in (seen, _Holder()):
                raise self._in_use(holder)
            is_neighbour = seen.mount == self._own.mount and seen.token != self._own.token
            if is_neighbour and self._file_lock_is_free():
                raise self._in_use(seen)  # it has died, so the next try need not wait or fence

    def _in_use(self, holder: _Holder) -> StoreInUse:
        return StoreInUse(
            f"the store {self._store} is in use by a server on {holder.host}; "
            "stop that one, or reach it through its connection file"
        )

    def _beat(self) -> None:
        while not self._released.wait(_BEAT_SECONDS):
            with self._beating, suppress(OSError):
                if not self._released.is_set():
                    self._beat_once()

    def _beat_once(self) -> None:
        with self._beating:
            try:
                own = self._rewrite_if(lambda holder: holder.token == self._own.token)
            except FileNotFoundError:
                own = self._is_same_file() and self._put_back()
            if not own:
                log.error("the store %s was taken over by another server", self._store)
                os._exit(1)  # closing the store would write to it

    def _put_back(self) -> bool:
        """Either someone has tidied the folder, or a successor has come and gone meanwhile."""
        last_beat = self._last_beat  # by the wall clock, which also counts a machine's sleep
        longest = _SILENT_BEATS_OF_A_LEFTOVER * _BEAT_SECONDS
        return self._create() and self._is_same_file() and time.time() - last_beat < longest

    def _let_go(self) -> None:
        self._released.set()
        if self._heart.is_alive():
            self._heart.join()
        if self._folder is not None:
            os.close(self._folder)
            self._folder = None


def _path_of(store: Path) -> Path:
    return store.with_name(f"{store.name}.host")


def _boot_id() -> str:
    """Names the running system, which a host's name does not: it can change, and be shared."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        import psutil  # slow to import

        return str(psutil.boot_time())
