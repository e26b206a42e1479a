"""A live session: runs its solver when the ledger needs points, and makes asks wait."""

import asyncio
import logging
import time
import zlib
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field

from asktell_proto import codec
from asktell_server import limits
from asktell_server.errors import FailedPrecondition, InvalidArgument, Refusal, ResourceExhausted
from asktell_server.ledger import events
from asktell_server.ledger.asking import AskArgs
from asktell_server.ledger.ledger import Ledger
from asktell_server.ledger.result_table import ResultTable
from asktell_server.ledger.state import LedgerState
from asktell_server.ledger.stopping import Stop
from asktell_server.ledger.turns import Turn
from asktell_server.sessions import replay
from asktell_server.sessions.spec import CompiledSpec, linear_seconds
from asktell_server.solving.driver import SOLVER_ERRORS, Driver, take_turn
from asktell_server.solving.workers import Workers
from asktell_server.storage.journal import MemoryJournal, StoredJournal
from asktell_solvers.arrays import Floats
from asktell_solvers.options import SpecError

log = logging.getLogger(__name__)

_EXPIRY_CHECK_SECONDS = 0.05
_EPOCH = time.time() - time.monotonic()


def now() -> float:
    """Wall time that does not jump, so that setting the clock expires no lease."""
    return _EPOCH + time.monotonic()


@dataclass
class Host:
    """What all the sessions of a server share."""

    workers: Workers
    checkpoint: Callable[["Session"], None]  # takes a snapshot if one is due
    waiting_asks: int = 0
    on_turn: Callable[[float], None] = field(default=lambda seconds: None)


class Session:
    """A session in memory. Its solver is loaded at the first ask, so results never depend on it."""

    def __init__(
        self,
        name: str,
        tag: int,
        spec: CompiledSpec,
        state: LedgerState,
        journal: MemoryJournal | StoredJournal,
        host: Host,
    ) -> None:
        self.name = name
        self.tag = tag
        # By revision. The checksum tells apart two changes that a restore has given one number.
        self.ids = [f"{name}@{tag}"] + [
            f"{name}@{number}-{zlib.crc32(each.after):08x}@{tag}"
            for number, each in enumerate(state.revisions, 1)
        ]
        self.id = self.ids[-1]
        self.spec = spec
        self.state = state
        self.ledger = Ledger(state)
        self.driver: Driver | None = None
        self.stored_solver_status: dict[str, codec.Value] = {}
        self.journal = journal
        self.host = host
        self.opened = self.last_used = now()
        self.solver_seconds = 0.0  # since the last snapshot
        self.closed: Refusal | None = None
        self.pause: asyncio.Task[object] | None = None  # calls under way add no point until it ends
        self._seconds_per_point = linear_seconds(spec.message)
        self._solving: asyncio.Task[None] | None = None
        self._awaiting_idle = 0  # calls in `solver_idle`
        self._waiters: set[asyncio.Future[None]] = set()
        self._expiry_check: asyncio.TimerHandle | None = None

    @property
    def may_recommend(self) -> bool:
        return not (self.spec.exact or self.state.scoring.has_front)

    async def give_way(self) -> None:
        """Let other calls in, between two parts of a long read."""
        await asyncio.sleep(0)
        self.check_open()

    async def chunks(self) -> AsyncIterator[ResultTable]:
        """The whole history, with other calls let in after each chunk."""
        for chunk in self.state.history.read():
            yield chunk
            await self.give_way()

    def successor(self, spec: CompiledSpec) -> "Session":
        """Another object for this session, on which no call is under way."""
        successor = Session(self.name, self.tag, spec, self.state, self.journal, self.host)
        successor.ledger = self.ledger  # with the events that are yet to be written
        successor.driver, successor.stored_solver_status = self.driver, self.stored_solver_status
        successor.opened, successor.solver_seconds = self.opened, self.solver_seconds
        return successor

    @property
    def busy(self) -> bool:
        return bool(self._solving or self._waiters)

    def close(self, reason: Refusal) -> None:
        """Calls that are under way, and any that still find this object, are refused."""
        self.closed = reason
        self._wake()

    def check_open(self) -> None:
        if self.closed:
            raise type(self.closed)(*self.closed.args)

    # Durability

    def publish(self) -> None:
        """Send the ledger's new events toward the disk, and wake the asks that they help."""
        self.check_open()
        if self.ledger.unwritten:
            self.write_events()
            self.host.checkpoint(self)
        if self._waiters and not self.ledger.must_wait(now()):
            self._wake()

    def write_events(self) -> None:
        entries, self.ledger.unwritten = self.ledger.unwritten, []
        self.journal.append(entries)

    async def commit(self) -> None:
        """Return once all that has happened is on disk. No answer leaves before this."""
        self.publish()
        if isinstance(self.journal, StoredJournal):
            await self.journal.store.committed()

    # Asking

    async def ask(self, ask: AskArgs, wait: float) -> Sequence[int]:
        deadline = now() + wait
        while True:
            self.check_open()
            if self.pause:
                await asyncio.wait([self.pause])
                continue
            moment = now()
            self.ledger.expire(moment)
            population = self.driver.population if self.driver else 1
            if turn := self.ledger.plan(ask, moment, population):
                if self._solving or not self.driver or self._is_slow(self.driver, turn):
                    self.publish()
                    if self._awaiting_idle and not self._solving:  # or they might wait for ever
                        await asyncio.sleep(0)
                        continue
                    self._solving = self._solving or asyncio.create_task(self._work_apart(turn))
                    await asyncio.shield(self._solving)
                    continue
                self._turn_inline(self.driver, turn)
                if self.state.rules.fidelity and not turn.natural:
                    continue  # cheap points leave room for more
            ids = self.ledger.hand_out(ask, now())
            if ids is not None or moment >= deadline:
                return ids or []
            if self.ledger.unwritten:  # or pinned asks would wake each other without end
                self.publish()
            await self._wait(deadline - moment)

    async def solver_idle(self) -> None:
        """A turn's points take the next ids, so nothing else may take ids while one runs."""
        self._awaiting_idle += 1
        try:
            while task := self._solving or self.pause:
                await asyncio.wait([task])
        finally:
            self._awaiting_idle -= 1
        self.check_open()

    async def _wait(self, seconds: float) -> None:
        if self.host.waiting_asks >= limits.WAITING_ASKS:
            raise ResourceExhausted(f"{limits.WAITING_ASKS} asks are waiting already; try later")
        loop = asyncio.get_running_loop()
        waiter = loop.create_future()
        self._waiters.add(waiter)
        self.host.waiting_asks += 1
        if self._expiry_check is None:
            self._expiry_check = loop.call_later(_EXPIRY_CHECK_SECONDS, self._check_expiry)
        try:
            await asyncio.wait([waiter], timeout=seconds)
        finally:
            self._waiters.discard(waiter)
            self.host.waiting_asks -= 1

    def _check_expiry(self) -> None:
        self._expiry_check = None
        if self._waiters and not self.closed:
            loop = asyncio.get_running_loop()
            self._expiry_check = loop.call_later(_EXPIRY_CHECK_SECONDS, self._check_expiry)
            self.ledger.expire(now())
            self.publish()

    def _wake(self) -> None:
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)

    # The solver

    def _is_slow(self, driver: Driver, turn: Turn) -> bool:
        count = driver.expected_points(turn)
        seconds = max(driver.seconds_for(turn), self._seconds_per_point * count)
        return self.host.workers.is_slow(seconds)

    def _turn_inline(self, driver: Driver, turn: Turn) -> None:
        try:
            taken = take_turn(driver, turn, self.spec.space)
        except SOLVER_ERRORS as error:
            self._solver_failed(error)
        else:
            self._turn_taken(turn, *taken)

    async def _work_apart(self, turn: Turn) -> None:
        try:
            await (self._turn_in_worker(turn) if self.driver else self._load_solver())
        finally:
            self._solving = None

    async def _turn_in_worker(self, turn: Turn) -> None:
        try:
            taken = await self.host.workers.run(take_turn, self.driver, turn, self.spec.space)
        except SOLVER_ERRORS as error:
            if not self.closed:
                self._solver_failed(error)
        else:
            self._turn_taken(turn, *taken)

    async def _load_solver(self) -> None:
        try:
            driver: Driver | None = self.spec.new_driver(self.state.rebuilds, self.state.revisions)
        except (SpecError, InvalidArgument) as error:
            raise FailedPrecondition(
                f"{error}. Until the server has this solver again, the session can be read and "
                "told, but has no new candidates"
            ) from None
        if self.state.turns:
            assert driver and isinstance(self.journal, StoredJournal)
            reader = replay.Replay(self.journal, self.host.workers)
            driver = await reader.caught_up(driver, self.state.rebuilds)
            self.solver_seconds += reader.solver_seconds
        self.driver = driver
        if driver is None:
            log.warning("session %r: the solver does not repeat the stored points", self.name)
            self.rebuild_solver("this version or machine does not repeat the stored points")

    def _turn_taken(self, turn: Turn, driver: Driver, x: Floats, seconds: float) -> None:
        self.driver, solver = driver, driver.solver
        self.solver_seconds += seconds
        self.host.on_turn(seconds)
        # It has to be slow for a few turns, as the first ones also pay for imports.
        self._seconds_per_point += 0.1 * (seconds / max(1, len(x)) - self._seconds_per_point)
        call = (len(turn.unobserved), turn.count, turn.natural, turn.budget)
        answer = (x, solver.stop_reason, int(solver.unevaluated), int(driver.batch_hint))
        self.ledger.record(events.Proposed(*call, *answer, turn.left, turn.pin), now())

    def _solver_failed(self, error: BaseException) -> None:
        log.error("session %r: the solver failed", self.name, exc_info=error)
        message = f"the solver failed with {error!r:.500}; update the session to start it again"
        self.rebuild_solver("it had failed")  # what is left of the old one cannot be trusted
        self.ledger.record(events.Stopped(Stop.SOLVER_FAILED.value, message), now())

    def rebuild_solver(self, why: str) -> None:
        told = self.state.evaluations
        note = f"After {told} evaluations the solver was started again from the history, as {why}."
        self.ledger.record(events.Rebuilt(note, self.state.unevaluated), now())
        self.driver, self.stored_solver_status = None, {}
