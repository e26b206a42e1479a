"""The seal: a small file, STORE.seal, that tells the store which a server left from a copy of it.

A copy may be older than the store was, and must then not use that store's later ids again. The seal
notes the identity and the change time of the store's files. No way of copying a file keeps its
change time, so a store that matches its seal was not put back. The converse does not hold: a crash
between commit and seal may break it too, which costs nothing but some unused ids.

Most commits write only to the log, and to seal each would cost a tenth of a call. So the seal also
vouches for what reaches that same log in the next moment, which is too short to put a copy there.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from asktell_server.storage import write_ahead_log

_BYTES = 160
_RENEWAL_SECONDS = 0.05
_MOMENT = 250_000_000  # in nanoseconds
_LEEWAYS = (0, 0, 0, 0, _MOMENT, _MOMENT)  # for each number of an imprint


class Seal:
    """A store's seal. It is never synced, and one that cannot be written is simply broken."""

    def __init__(self, store: Path) -> None:
        self._path = store.with_name(f"{store.name}.seal")
        self._files = (store, write_ahead_log.path_of(store))
        self._descriptor: int | None = None
        self._due = 0.0

    def is_intact(self) -> bool:
        try:
            sealed = map(int, self._path.read_bytes().split())
            numbers = zip(self._imprint(), sealed, _LEEWAYS, strict=True)
            return all(then <= now <= then + leeway for now, then, leeway in numbers)
        except (OSError, ValueError):
            return False

    def expire(self) -> None:
        """Call when more than the log is written."""
        self._due = 0.0

    def renew_if_due(self, began: float) -> None:
        """After a commit. The moment counts from when that `began`, as a sync may take long."""
        if time.monotonic() >= self._due:
            self.renew()
            self._due = began + _RENEWAL_SECONDS

    def renew(self) -> None:
        with suppress(OSError):
            if self._descriptor is None:
                self._descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600)
            os.lseek(self._descriptor, 0, os.SEEK_SET)
            os.write(self._descriptor, " ".join(map(str, self._imprint())).encode().ljust(_BYTES))

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _imprint(self) -> list[int]:
        """Of the store and then of its log: the identity, and when it was changed and written."""
        imprint = []
        for file in self._files:
            try:
                found = file.stat()
                imprint += [found.st_ino, found.st_ctime_ns, found.st_mtime_ns]
            except FileNotFoundError:
                imprint += [0, 0, 0]
        return imprint
