"""A session's results in the order told. The newest are held here, and the rest in chunks."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from asktell_server import limits
from asktell_server.ledger.front import nondominated
from asktell_server.ledger.history_summary import HistorySummary
from asktell_server.ledger.result_table import OF_THE_POINT, Notes, ResultTable, join
from asktell_server.ledger.scoring import Scoring
from asktell_solvers.arrays import Floats, Ints
from asktell_solvers.state import Stateful

CHUNK_BYTES = 1_000_000
_PARTS_PER_JOIN = 128

Pauses = Iterator[None]
"""Work on a whole history, which is done by iterating. It pauses after each chunk."""


class ChunkStore(Protocol):
    """Where a history keeps its older results. It is the ledger's only way out of memory."""

    @property
    def complete(self) -> bool:
        """Whether every row that was put is still there."""

    def put(self, index: int, chunk: ResultTable) -> None: ...

    def get(self, index: int) -> ResultTable: ...

    def supersede(self, scoring: Scoring) -> None:
        """Note that the chunks so far are put again under later indexes, for this scoring."""


class MemoryChunks:
    """The chunks of an ephemeral session: the newest whole, and of the others the improvements."""

    def __init__(self, scoring: Scoring) -> None:
        self.scoring = scoring
        self.chunks: list[ResultTable] = []
        self._thinned = self._superseded = self._whole_bytes = 0

    @property
    def complete(self) -> bool:
        return not self._thinned

    def put(self, index: int, chunk: ResultTable) -> None:
        self.chunks.append(chunk)
        self._whole_bytes += chunk.size()
        while self._whole_bytes > limits.EPHEMERAL_BYTES:
            self._whole_bytes -= self.chunks[self._thinned].size()
            self._thin_oldest()

    def get(self, index: int) -> ResultTable:
        return self.chunks[index]

    def supersede(self, scoring: Scoring) -> None:
        self.scoring, self._superseded = scoring, len(self.chunks)

    def _thin_oldest(self) -> None:
        thin = self._own_front if self.scoring.has_front else self._improvements
        chunk, needless = self.chunks[self._thinned], self._thinned < self._superseded
        self.chunks[self._thinned] = chunk.take(slice(0)) if needless else thin(chunk)
        self._thinned += 1

    def _own_front(self, chunk: ResultTable) -> ResultTable:
        """Or else its nearest miss."""
        counted, scoring = chunk.take(chunk.counts()), self.scoring
        if feasible := counted.take(scoring.feasible(counted)):
            return feasible.take(nondominated(scoring.all_losses(feasible)))
        return counted.take(scoring.ranking(counted)[:1])

    def _improvements(self, chunk: ResultTable) -> ResultTable:
        scoring = self.scoring
        earlier = next((c for c in reversed(self.chunks[: self._thinned]) if len(c)), None)
        rivals = chunk.counts()
        if earlier and not scoring.limits:  # most cannot be improvements
            rivals &= scoring.losses(chunk) <= scoring.losses(earlier)[-1]
        rows = join([earlier.take([-1]), chunk.take(rivals)]) if earlier else chunk.take(rivals)
        ranking = scoring.ranking(rows)
        # A row is an improvement if every better one came later.
        improvements = ranking[ranking == np.minimum.accumulate(ranking)][::-1]
        return rows.take(improvements[1:] if earlier else improvements)


class History(Stateful):
    """The results of a session. Chunks never change, so amendments are laid over them."""

    __slots__ = ("chunk_store",)  # a slot is not part of the saved state

    def __init__(self, chunk_store: ChunkStore, scoring: Scoring) -> None:
        self.chunk_store = chunk_store
        self.scoring = scoring
        self.summary = HistorySummary(scoring)  # of the first chunks; all, unless just amended
        self.appended = self.amendments = 0
        self._chunks: list[tuple[int, int, int]] = []  # last number, lowest id, highest id
        self._superseded = 0  # so many chunks of the store come before those
        self._tail: list[ResultTable] = []
        self._joined = 0  # how many parts of the tail are joins of smaller ones
        self._tail_bytes = 0
        self._corrected: dict[int, Floats] = {}
        self._corrected_notes: Notes = {}
        self._moved: dict[int, tuple[Floats, int]] = {}  # the point and its placement
        self._stopped_at: dict[int, int] = {}
        self._completed: set[int] = set()  # those of the corrected that cannot be failures
        self._retracted: set[int] = set()
        self._unnamed_chunks = 0  # they hold constraint values, which `_named_as` has since named
        self._named_as = scoring

    def append(self, results: ResultTable) -> None:
        self.appended += len(results)
        self._tail.append(results)
        self._tail_bytes += results.size()
        if self._tail_bytes >= CHUNK_BYTES:
            self._store_tail()
        elif len(self._tail) - self._joined >= _PARTS_PER_JOIN:
            self._tail[self._joined :] = [join(self._tail[self._joined :])]
            self._joined += 1

    def compact(self) -> None:
        self._tail = [join(self._tail)] if self._tail else []
        self._joined = len(self._tail)

    def _store_tail(self) -> None:
        """A large tell makes several chunks, as a page has to read whole ones."""
        results = join(self._tail)
        count = min(len(results), max(1, self._tail_bytes // CHUNK_BYTES))
        for part in np.array_split(np.arange(len(results)), count):
            self._put(results if count == 1 else results.take(part))
        self._tail, self._joined, self._tail_bytes = [], 0, 0

    def _put(self, chunk: ResultTable) -> None:
        self.chunk_store.put(self._superseded + len(self._chunks), chunk)
        if self.summary.chunks == len(self._chunks):
            self.summary = self.summary.plus(self._amend(chunk))
        self._chunks.append((int(chunk.numbers[-1]), int(chunk.ids.min()), int(chunk.ids.max())))

    # Amending

    def correct(
        self, ids: list[int], measurements: Floats, notes: Notes, stopped_at: dict[int, int]
    ) -> None:
        self._completed.difference_update(ids)
        self._stopped_at |= stopped_at
        self._corrected.update(zip(ids, measurements, strict=True))
        self._corrected_notes |= notes
        self._note_amendment()

    def complete(self, ids: list[int], measurements: Floats, notes: Notes) -> None:
        """Put whole results in the place of stopped ones."""
        self.correct(ids, measurements, notes, dict.fromkeys(ids, 0))
        self._completed.update(ids)

    def move(self, ids: list[int], x: Floats, placements: Ints) -> None:
        self._moved.update(zip(ids, zip(x, placements.tolist(), strict=True), strict=True))
        self._note_amendment()

    def retract(self, ids: list[int]) -> None:
        self._retracted.update(ids)
        self._note_amendment()

    def name_limits(self, scoring: Scoring) -> None:
        """Read the constraint values so far as those of this scoring's limits."""
        if self._tail:
            self._store_tail()
        self._unnamed_chunks = len(self._chunks)
        self.scoring = self._named_as = scoring
        self._corrected = {id_: self.named(row[None])[0] for id_, row in self._corrected.items()}
        self._note_amendment()

    def rewrite(self, chunks: list[ResultTable], scoring: Scoring) -> Pauses:
        """Take these for all results, as `read` gave them but converted. The old chunks stay in the
        store, where a replay of the journal needs them."""
        chunks, tail = (chunks[:-1], chunks[-1:]) if self._tail else (chunks, [])
        self._superseded += len(self._chunks)
        self._chunks, self._unnamed_chunks, self.scoring = [], 0, scoring
        self._corrected, self._corrected_notes, self._moved, self._stopped_at = {}, {}, {}, {}
        self._completed = set()
        self._note_amendment()
        self.chunk_store.supersede(scoring)
        for chunk in filter(None, chunks):
            self._put(chunk)
            yield
        self._tail = list(filter(None, tail))
        self._joined, self._tail_bytes = len(self._tail), sum(part.size() for part in self._tail)

    def named(self, measurements: Floats) -> Floats:
        """Rows from before the limits had names, as they would be told now."""
        scoring = self._named_as
        first = len(scoring.objectives)
        values, constraints, residuals = np.hsplit(
            measurements, [first, first + scoring.constraint_count]
        )
        return np.hstack([scoring.measurements(values, constraints), residuals])

    def _note_amendment(self) -> None:
        self.amendments += 1
        self.summary = HistorySummary(self.scoring)

    # Reading

    def extend_summary(self) -> bool:
        """Add the next chunk to the summary, and say whether it lacked one."""
        behind = self.summary.chunks < len(self._chunks)
        if behind:
            self.summary = self.summary.plus(self._chunk(self.summary.chunks))
        return behind

    def newest(self) -> ResultTable | None:
        """The results that are not in a chunk yet."""
        return next(self._chunks_and_tail(()), None)

    def is_retracted(self, id_: int) -> bool:
        return id_ in self._retracted

    def read(self, first_number: int = 1, among: Ints | None = None) -> Iterator[ResultTable]:
        """The results from that place on, or just those `among` some ids, a chunk at a time.
        Chunks may be empty."""
        first_chunk = bisect_left(self._chunks, first_number, key=lambda chunk: chunk[0])
        places = [
            index
            for index, (_, low, high) in enumerate(self._chunks[first_chunk:], first_chunk)
            if among is None or ((among >= low) & (among <= high)).any()
        ]
        for chunk in self._chunks_and_tail(places):
            if among is not None:
                chunk = chunk.take(np.isin(chunk.ids, among))
            whole = len(chunk) == 0 or chunk.numbers[0] >= first_number
            yield chunk if whole else chunk.take(chunk.numbers >= first_number)

    def find(self, ids: Sequence[int]) -> ResultTable | None:
        """Those of the results that exist, in the order told."""
        found = list(self.read(among=np.array(ids)))
        return join(found) if any(found) else None

    def digest(self, size: int) -> ResultTable | None:
        """All results or, if they are more than `size`, the best half of that many and the newest
        half of those that count."""

        def thinned(parts: list[ResultTable]) -> ResultTable:
            rows = join(parts)
            if len(rows) > size:
                rows = rows.take(rows.counts())
            if len(rows) <= size:
                return rows
            kept = np.arange(len(rows)) >= len(rows) - size // 2
            kept[self._foremost(rows, size // 2)] = True
            return rows.take(np.flatnonzero(kept))

        parts = []
        for chunk in self.read():
            parts.append(chunk)
            if sum(map(len, parts)) > 2 * size:
                parts = [thinned(parts)]
        return thinned(parts) if any(parts) else None

    def _foremost(self, rows: ResultTable, count: int) -> Ints:
        """The best rows. Of a front that is too large, they are spread evenly."""
        scoring = self.scoring
        if not (scoring.limits or scoring.has_front):  # spares most of the sorting
            losses = scoring.losses(rows)
            worst = np.nan_to_num(np.partition(losses, count)[count], nan=np.inf)
            rivals = np.flatnonzero(losses <= worst)
            return rivals[np.lexsort((rows.ids[rivals], losses[rivals]))][:count]
        ranking = scoring.ranking(rows)
        if scoring.has_front and len(feasible := ranking[scoring.feasible(rows)[ranking]]):
            front = feasible[nondominated(scoring.all_losses(rows)[feasible])]
            return front[:: math.ceil(len(front) / count)]
        return ranking[:count]

    def _chunks_and_tail(self, places: Sequence[int]) -> Iterator[ResultTable]:
        self.compact()
        tail = self._tail[:]  # as it is now, since results may come while the chunks are read
        yield from map(self._chunk, places)
        yield from map(self._amend, tail)

    def _chunk(self, index: int) -> ResultTable:
        chunk = self.chunk_store.get(self._superseded + index)
        if index < self._unnamed_chunks:
            chunk = replace(chunk, measurements=self.named(chunk.measurements))
        return self._amend(chunk)

    def _amend(self, chunk: ResultTable) -> ResultTable:
        if not (self._corrected or self._moved or self._retracted):
            return chunk
        ids = chunk.ids.tolist()
        if not self._retracted.isdisjoint(ids):
            chunk = chunk.take(np.array([id_ not in self._retracted for id_ in ids]))
            ids = chunk.ids.tolist()
        if self._corrected.keys().isdisjoint(ids) and self._moved.keys().isdisjoint(ids):
            return chunk
        chunk = chunk.take(slice(None))
        for row, id_ in enumerate(ids):
            if id_ in self._moved:
                chunk.x[row], placement = self._moved[id_]
                chunk.placements[row] = chunk.placements[row] & ~OF_THE_POINT | placement
            if id_ in self._corrected:
                chunk.measurements[row] = self._corrected[id_]
            if id_ in self._stopped_at:
                chunk.stop_at(row, self._stopped_at[id_])
            if id_ in self._corrected:
                chunk.mark_if_incomplete(row, may_have_failed=id_ not in self._completed)
            if id_ in self._corrected_notes:
                chunk.notes[id_] = self._corrected_notes[id_]
        return chunk
