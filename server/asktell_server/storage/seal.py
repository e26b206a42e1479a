"""The seal: a small file, STORE.seal, that tells the store which a server left from a copy of it.

A copy may be older than the store was, and must then not use that store's later ids again. The seal
notes the identity and the change time of the store's files after every commit. No way of copying a
file keeps its change time, so a store that matches its seal was not put back. The converse does not
hold: a crash between commit and seal breaks it too, which costs nothing but some unused ids.
"""

import os
from contextlib import suppress
from pathlib import Path

from asktell_server.storage import write_ahead_log

_BYTES = 160


class Seal:
    """A store's seal. It is never synced, and one that cannot be written is simply broken."""

    def __init__(self, store: Path) -> None:
        self._path = store.with_name(f"{store.name}.seal")
        self._files = (str(store), str(write_ahead_log.path_of(store)))
        self._descriptor: int | None = None

    def is_intact(self) -> bool:
        try:
            return self._path.read_bytes() == self._imprint()
        except OSError:
            return False

    def renew(self) -> None:
        with suppress(OSError):
            if self._descriptor is None:
                self._descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600)
            os.lseek(self._descriptor, 0, os.SEEK_SET)
            os.write(self._descriptor, self._imprint())

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _imprint(self) -> bytes:
        imprint = b""
        for file in self._files:
            try:
                found = os.stat(file)  # noqa: PTH116 (twice as fast, on every commit)
            except FileNotFoundError:
                continue
            imprint += b"%d %d %d " % (found.st_ino, found.st_ctime_ns, found.st_mtime_ns)
        return imprint.ljust(_BYTES)
