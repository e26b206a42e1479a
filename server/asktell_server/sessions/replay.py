"""Brings back a stored session's state, or its solver, from a snapshot and the journal after it."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator

import numpy as np

from asktell_proto import pb
from asktell_server.ledger import events
from asktell_server.ledger.history import ChunkStore
from asktell_server.ledger.result_table import ResultTable
from asktell_server.ledger.scoring import Scoring
from asktell_server.ledger.state import LedgerState
from asktell_server.ledger.turns import Turn
from asktell_server.sessions.conversion import Conversion
from asktell_server.sessions.spec import CompiledSpec, compile_spec
from asktell_server.solving.driver import SOLVER_ERRORS, Driver, take_turn
from asktell_server.solving.workers import Workers
from asktell_server.storage import encoding
from asktell_server.storage.journal import StoredJournal

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_PAUSES = 0.01


def _creation(journal: StoredJournal) -> tuple[events.Created, float]:
    match next(journal.read(0), None):
        case [(events.Created() as created, moment), *_]:
            return created, moment
    raise encoding.Damaged


class _ReadOnlyChunks:
    """The chunks of a session, for a second copy of its state that must not write them again."""

    complete = True

    def __init__(self, journal: StoredJournal) -> None:
        self._journal = journal

    def put(self, index: int, chunk: ResultTable) -> None:
        pass

    def get(self, index: int) -> ResultTable:
        return self._journal.get(index)

    def supersede(self, scoring: Scoring) -> None:
        pass


class Replay:
    """One pass over a session's journal, during which other sessions go on."""

    spec: CompiledSpec
    """As of the events that have been passed."""

    def __init__(self, journal: StoredJournal, workers: Workers) -> None:
        self._journal, self._workers = journal, workers
        self.passed_turns = False  # whether the solver has moved on since the snapshot
        self.solver_seconds = 0.0

    async def state(self) -> LedgerState:
        """The ledger's state, which needs no solver. Raises `Damaged`."""
        journal = self._journal
        journal.snapshot_records, state = journal.read_snapshot() or (0, None)
        state, journal.records = await self._connected(state, journal), journal.snapshot_records
        async for record in self._records(journal.records):
            for event, moment in record:
                self.passed_turns |= isinstance(event, events.Proposed | events.Rebuilt)
                await self._apply(state, event, moment)
                journal.bytes_since_snapshot += getattr(getattr(event, "x", None), "nbytes", 0)
            journal.records += 1
        return state

    async def caught_up(self, new: Driver, rebuilds: int) -> Driver | None:
        """The session's solver, which was made `new` after so many rebuilds, as it is now.

        None if it does not propose the stored points again. Then those are the truth.
        """
        first, state, driver = self._journal.read_solver_snapshot() or (0, None, new)
        try:
            state = await self._connected(state, _ReadOnlyChunks(self._journal))
            driver = driver if state.rebuilds == rebuilds else new
            async for record in self._records(first):
                for event, moment in record:
                    if isinstance(event, events.Proposed) and state.rebuilds == rebuilds:
                        driver = await self._repeat(event, driver, state)
                    if driver is None:
                        return None
                    await self._apply(state, event, moment)
        except encoding.Damaged:
            return None
        caught_up: Driver = driver
        return caught_up

    async def _connected(self, state: LedgerState | None, chunks: ChunkStore) -> LedgerState:
        created, moment = _creation(self._journal)
        changed = state.revisions[-1].after if state and state.revisions else None
        self.spec = await self._compiled(changed or created.spec)
        if state is None:
            return self.spec.new_state(self._journal.tag, chunks, moment)
        state.history.chunk_store, state.place = chunks, self.spec.place
        return state

    async def _compiled(self, stored: bytes) -> CompiledSpec:
        spec = pb.SessionSpec.FromString(stored)
        spec.ephemeral = False
        return await compile_spec(spec, self._workers)

    async def _apply(self, state: LedgerState, event: events.Event, moment: float) -> None:
        if isinstance(event, events.Changed):
            old, self.spec = await self._compiled(event.before), await self._compiled(event.after)
            conversion = Conversion(old, self.spec, event.fill, event.renamed)
            for _ in state.apply_change(event, conversion, moment):
                await asyncio.sleep(0)
        else:
            state.apply(event, moment)

    async def _records(self, first: int) -> AsyncIterator[events.Entries]:
        pause_due = time.monotonic() + _SECONDS_BETWEEN_PAUSES
        for record in self._journal.read(first):
            yield record
            if time.monotonic() > pause_due:
                await asyncio.sleep(0)
                pause_due = time.monotonic() + _SECONDS_BETWEEN_PAUSES

    async def _repeat(
        self, event: events.Proposed, driver: Driver, state: LedgerState
    ) -> Driver | None:
        unobserved, first_id = state.unobserved[: event.observed], state.candidates.next_id
        turn = Turn(unobserved, state.scoring, first_id, event.wanted, event.natural, event.budget)
        turn.left, turn.pin = event.left, event.pin
        workers, space = self._workers, self.spec.space
        try:
            if workers.is_slow(driver.seconds_for(turn)):
                driver, x, seconds = await workers.run(take_turn, driver, turn, space)
            else:
                driver, x, seconds = take_turn(driver, turn, space)
        except SOLVER_ERRORS:
            log.exception("session %d: the solver failed in the replay", self._journal.tag)
            return None
        self.solver_seconds += seconds
        return driver if np.array_equal(x, event.x, equal_nan=True) else None
