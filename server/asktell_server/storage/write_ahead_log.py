"""Ties SQLite's write-ahead log, STORE-wal, to the one state of the file that it continues.

SQLite replays whatever log it finds, which ruins a copy that was put in a crashed store's place.
So every log begins by changing a mark in the database, from one random name to the next. A file
that bears neither name is not that log's. The offsets are from sqlite.org/fileformat2.html.
"""

import re
import secrets
import sqlite3
import struct
from pathlib import Path
from typing import BinaryIO

BYTES = 4 << 20
"""The size at which a log is moved into the file."""

_MARK = re.compile(rb"log from (\w{16}) to (\w{16})")
_HEADERS = struct.Struct(">8xI20xI20x")  # the page size, and the first frame's page number
_LARGEST_PAGE = 65536


def path_of(store: Path) -> Path:
    return store.with_name(f"{store.name}-wal")


def size(store: Path) -> int:
    try:
        return path_of(store).stat().st_size
    except FileNotFoundError:
        return 0


def restart(connection: sqlite3.Connection) -> None:
    """Move the log into the file, and begin the next. Nothing else may make a checkpoint."""
    connection.execute("CREATE TABLE IF NOT EXISTS log_mark (key INTEGER PRIMARY KEY, mark TEXT)")
    marks = connection.execute("SELECT substr(mark, -16) FROM log_mark").fetchall()
    old, new = marks[0][0] if marks else "0" * 16, secrets.token_hex(8)
    ((busy, _, _),) = connection.execute("PRAGMA wal_checkpoint(RESTART)").fetchall()
    if busy:
        raise sqlite3.OperationalError("its log is being read")
    connection.execute("REPLACE INTO log_mark VALUES (0, ?)", (f"log from {old} to {new}",))


def is_foreign(store: Path, file: BinaryIO) -> bool:
    """Whether the log beside the store was written for another file than this one."""
    if size(store) <= _HEADERS.size:
        return False
    file.seek(18)
    if file.read(1) in (b"", b"\1"):  # empty, or not in WAL mode, as a backup is not
        return True
    with path_of(store).open("rb") as log:
        page_size, page = _HEADERS.unpack(log.read(_HEADERS.size))
        in_log = _MARK.search(log.read(min(page_size, _LARGEST_PAGE)))
    if not (in_log and page):  # another program or an earlier release wrote it
        return False
    file.seek((page - 1) * page_size)
    if in_file := _MARK.search(file.read(page_size)):
        return in_file[2] not in in_log.groups()  # the second, if a checkpoint had begun
    return in_log[1] != b"0" * 16
