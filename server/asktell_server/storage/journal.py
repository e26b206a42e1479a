"""Where a session's events and old results go: into the store or, if it is ephemeral, memory."""

import hashlib
import logging
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import asktell_solvers
from asktell_server import limits
from asktell_server.errors import Unavailable
from asktell_server.ledger import events
from asktell_server.ledger.result_table import ResultTable
from asktell_server.ledger.scoring import Scoring
from asktell_server.ledger.state import SNAPSHOT_VERSION
from asktell_server.storage import encoding, records
from asktell_server.storage.store import Store
from asktell_solvers.state import restore, save

log = logging.getLogger(__name__)

_SMALL_RECORD = 16_000  # in bytes; a larger one would gain little in a run


class MemoryJournal:
    """The events of an ephemeral session, kept while they are few, so that it can be saved."""

    def __init__(self) -> None:
        self.entries: events.Entries | None = []
        self._bytes = 0

    def append(self, entries: events.Entries) -> None:
        if self.entries is None:
            return
        self.entries += entries
        for event, _ in entries:
            self._bytes += 400 + _size(event)
        if self._bytes > limits.EPHEMERAL_BYTES:
            self.entries = None


def _size(event: events.Event) -> int:
    """About how many bytes its points, measurements and texts take."""
    match event:
        case events.Handed():
            return 0
        case events.Told():
            return event.measurements.nbytes + (len(repr(event.notes)) if event.notes else 0)
        case events.Proposed() | events.Queued():
            return event.x.nbytes + 100 * len(event.x)
        case events.Added():
            arrays = (event.x, event.measurements, *event.curves.values())
            return sum(each.nbytes for each in arrays) + 100 * len(event.x) + len(repr(event.notes))
        case events.Progressed():
            return len(event.reports) * (200 + 32 * len(event.reports[0][-1]))
        case events.Changed():
            return len(event.before) + len(event.after)
    return len(repr(getattr(event, "notes", "")))


class StoredJournal:
    """One session's part of the store: its events, its snapshots, and its history's chunks."""

    complete = True

    def __init__(self, store: Store, tag: int) -> None:
        self.store = store
        self.tag = tag
        self.records = self.snapshot_records = 0
        self.bytes_since_snapshot = 0
        self._run: list[bytes] = []  # the latest small records, which are still rows of their own
        self._run_bytes = 0

    # Events

    def append(self, entries: events.Entries) -> None:
        """Small records waste much of their pages and repeat each other, so they are joined."""
        record = records.encode(entries)
        self._run.append(record)
        self._run_bytes += len(record)
        if len(record) > _SMALL_RECORD or self._run_bytes < records.RUN_BYTES:
            self.store.append(self.tag, self.records, record)
        else:
            run = records.encode_run(self._run)
            self.store.append(self.tag, self.records, run, replacing=len(self._run) - 1)
        if len(record) > _SMALL_RECORD or self._run_bytes >= records.RUN_BYTES:
            self._run, self._run_bytes = [], 0
        self.records += 1
        self.bytes_since_snapshot += len(record)

    def read(self, first: int) -> Iterator[events.Entries]:
        """The records from that number on, including those that come meanwhile."""
        return records.decode(self.store.journal_rows(self.tag, first), first)

    # Chunks

    def put(self, index: int, chunk: ResultTable) -> None:
        # Points and measurements are nearly incompressible, and the other columns nearly vanish.
        columns = dict(vars(chunk))
        numbers = {name: columns.pop(name) for name in ("x", "measurements")}
        content = encoding.pack([numbers, encoding.pack(columns, compress=True)])
        self.store.put_chunk(self.tag, index, content)

    def get(self, index: int) -> ResultTable:
        try:
            numbers, others = encoding.unpack(self.store.chunk(self.tag, index))
            return ResultTable(**numbers, **encoding.unpack(others))
        except encoding.Damaged:
            self.store.on_failure({self.tag})
            self.store.drop_snapshots(self.tag)
            message = "a damaged part of the history is being rebuilt; send the call again"
            raise Unavailable(message) from None

    def supersede(self, scoring: Scoring) -> None:
        pass

    # Snapshots

    def write_snapshots(self, summary: bytes, state: Any, driver: Any) -> None:
        """The ledger's, and the solver's unless `driver` is None. That one has the ledger's state
        too, as the ledger's own snapshot moves on while the solver is not loaded."""
        saved = encoding.pack(save(state))
        content = encoding.pack([SNAPSHOT_VERSION, self.records, saved])
        self.store.put_snapshot(self.tag, self.records, encoding.pack(summary), content)
        self.snapshot_records, self.bytes_since_snapshot = self.records, 0
        if driver is None:
            return
        try:
            content = encoding.pack([_code_version(), self.records, saved, save(driver)])
        except Exception:  # from another package's solver; the journal still has everything
            log.exception("session %d: cannot take a snapshot of its solver", self.tag)
        else:
            self.store.put_solver_snapshot(self.tag, content)

    def read_snapshot(self) -> tuple[Any, ...] | None:
        """The number of records that it covers, and the ledger's state."""
        return _restored(self.store.snapshot(self.tag), SNAPSHOT_VERSION)

    def read_solver_snapshot(self) -> tuple[Any, ...] | None:
        """The same, and the solver's driver."""
        return _restored(self.store.solver_snapshot(self.tag), _code_version())

    def read_summary(self) -> bytes:
        """As of the last snapshot; empty if there is none."""
        try:
            return bytes(encoding.unpack(self.store.summary(self.tag)))
        except encoding.Damaged:
            return b""


def _restored(snapshot: bytes, wanted_version: int | str) -> tuple[Any, ...] | None:
    try:
        version, *content = encoding.unpack(snapshot)
        if version != wanted_version:
            return None
        covered, state, *driver = content
        return covered, restore(encoding.unpack(state)), *map(restore, driver)
    except (encoding.Damaged, KeyError):  # or another package has renamed a solver's class
        return None


@cache
def _code_version() -> str:
    """A solver's snapshot mirrors its attributes, so only the code that wrote it may read it."""
    digest = hashlib.sha256(str(SNAPSHOT_VERSION).encode())
    solving = Path(__file__).parents[1] / "solving"
    for folder in (solving, Path(asktell_solvers.__file__).parent):
        for path in sorted(folder.rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


_code_version()  # now, as the files may be upgraded under a running server
