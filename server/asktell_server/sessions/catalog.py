"""All sessions: finds them by name, and moves them between memory and the store."""

import asyncio
import logging
import random
import re
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import islice
from typing import TypeVar

from asktell_proto import codec, pb
from asktell_server import limits
from asktell_server.errors import (
    DataLoss,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    Refusal,
    ResourceExhausted,
    Unavailable,
)
from asktell_server.ledger import events
from asktell_server.ledger.history import MemoryChunks
from asktell_server.ledger.revisions import Altered
from asktell_server.sessions import description
from asktell_server.sessions.attaching import check_same
from asktell_server.sessions.live_session import Host, Session, now
from asktell_server.sessions.replay import Replay
from asktell_server.sessions.revisions import altered_since
from asktell_server.sessions.spec import check_size, compile_spec, stop_rules, updated
from asktell_server.solving.workers import Workers
from asktell_server.storage import encoding
from asktell_server.storage.journal import MemoryJournal, StoredJournal
from asktell_server.storage.store import Store

log = logging.getLogger(__name__)

T = TypeVar("T")

_TAGS = range(1_000_000, 9_000_000)  # keeps ids, which start with the tag, below 2^53
_IDLE_SECONDS = 300.0
_SESSIONS_IN_MEMORY = 200
_SESSIONS_PER_PAGE = 200
_REPLAY_SECONDS = 0.15  # the most that reopening should have to replay
_REPLAY_PER_SNAPSHOT = 20  # unless snapshots would then take too much of the time


class Catalog:
    """The sessions of a server, whether they are in memory or only in the store."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.host = Host(Workers(self._is_crowded), self._checkpoint)
        self.live: dict[str, Session] = {}
        self._loading: dict[str, asyncio.Task[object]] = {}
        self._aside: dict[str, Session] = {}
        self._summaries_aside: dict[str, pb.Session] = {}  # as they were before the work
        self._snapshot_seconds: dict[int, float] = {}
        self._next_tag = secrets.randbelow(len(_TAGS))
        self._started = now()
        self._closing = False
        store.on_failure = self._forget

    def _is_crowded(self) -> bool:
        """Whether several sessions may have calls. A finished ephemeral one is only read."""
        active = (
            session
            for session in self.live.values()
            if not (session.spec.message.ephemeral and session.state.stop(now()))
        )
        return len(list(islice(active, 2))) > 1

    async def get(self, reference: str) -> Session:
        """The session of that name or id."""
        if self.store.is_crowded:
            await self.store.line.wait()
        name, tag = _name_and_tag(reference)
        session = await self._find(name)
        if session is None:
            raise NotFound(f"session: there is no session {name[:200]!r}; create it first")
        if tag and tag != str(session.tag):
            raise NotFound(f"session: {name!r} was deleted, and is now another session")
        return session

    async def _find(self, name: str) -> Session | None:
        while not self._closing:
            if session := self.live.get(name):
                session.last_used = now()
                return session
            if name not in self._loading:
                if (tag := self.store.tag_of(name)) is None:
                    return None
                self._loading[name] = asyncio.create_task(self._load(name, tag))
            await asyncio.shield(self._loading[name])
        raise Unavailable("the server is stopping")

    async def _load(self, name: str, tag: int) -> None:
        try:
            self._make_room()
            self.live[name] = session = await self._reopen(name, StoredJournal(self.store, tag))
            self._checkpoint(session)
        except encoding.Damaged:
            message = f"the journal of session {name!r} is damaged; restore a backup"
            raise DataLoss(message) from None
        finally:
            del self._loading[name]

    async def _reopen(self, name: str, journal: StoredJournal) -> Session:
        replay = Replay(journal, self.host.workers)
        state = await replay.state()
        session = Session(name, journal.tag, replay.spec, state, journal, self.host)
        if not replay.passed_turns:
            summary = pb.Session.FromString(journal.read_summary())
            session.stored_solver_status = codec.from_scalars(summary.solver_status)
        session.ledger.reopen(now(), self._started)
        if (copies := self.store.copies(journal.tag)) > state.copies:
            session.ledger.skip_ids(copies, random.random(), now())
        return session

    async def create(self, name: str, spec: pb.SessionSpec) -> tuple[Session, bool]:
        """The session, and whether it is new."""
        if not name.strip() or "@" in name or not _is_printable(limits.short_text("name", name)):
            raise InvalidArgument(f"name must be printable text without '@', not {name[:200]!r}")
        check_size(spec)
        if not (session := await self._find(name)):
            compiled = await compile_spec(spec, self.host.workers)
            session = await self._find(name)  # another call may have been quicker
        if session:
            self._attach(session, spec)
            return session, False
        self._make_room()
        ephemeral = (isinstance(other.journal, MemoryJournal) for other in self.live.values())
        if spec.ephemeral and sum(ephemeral) >= limits.EPHEMERAL_SESSIONS:
            raise ResourceExhausted(
                f"there are {limits.EPHEMERAL_SESSIONS} ephemeral sessions; delete some first"
            )
        tag, moment = self._new_tag(), now()
        state = compiled.new_state(tag, MemoryChunks(compiled.first_scoring), moment)
        session = Session(name, tag, compiled, state, MemoryJournal(), self.host)
        session.driver = compiled.new_driver()
        session.ledger.record(events.Created(compiled.message.SerializeToString()), moment)
        if compiled.start is not None:
            session.ledger.queue(compiled.start, moment)
        if not spec.ephemeral:
            self.save(session)
        self.live[name] = session
        log.info("session %r: created, with seed %d", name, compiled.message.seed)
        return session, True

    def _attach(self, session: Session, spec: pb.SessionSpec) -> None:
        rules = session.state.rules
        rescored = Altered.SCORING in altered_since(session, 0)
        check_same(description.full_spec(session), spec, rescored)
        larger = {
            name: value
            for name, value in stop_rules(spec).items()
            if name != "target" and value > (getattr(rules, name) or value)
        }
        if larger:
            session.ledger.record(updated(rules, larger), now())

    async def set_aside(
        self,
        session: Session,
        prepare: Callable[[], Awaitable[T]],
        work: Callable[[Session, T], Awaitable[Session]],
    ) -> Session:
        """For long work that must have a session to itself, while other sessions go on. Its calls
        wait as if it were being loaded, and then find what `work` returns. Its solver must be idle.

        Calls that are under way are ended only once `prepare` has not refused.
        """
        name = session.name
        self._summaries_aside[name] = description.summary(session)
        self._aside[name] = self.live.pop(name)

        async def work_and_put_back() -> Session:
            try:
                prepared = await prepare()
                session.check_open()
                self._drop(session, Unavailable("the run is being changed; send the call again"))
                self._aside[name] = session.successor(session.spec)
                self._aside[name] = done = await work(self._aside[name], prepared)
                return done
            finally:
                session.pause = None
                del self._loading[name], self._summaries_aside[name]
                if not (back := self._aside.pop(name)).closed:
                    self.live[name] = back

        task = asyncio.create_task(work_and_put_back())
        session.pause = self._loading[name] = asyncio.create_task(asyncio.wait([task]))
        return await asyncio.shield(task)  # a caller that hangs up must not leave it half done

    def _new_tag(self) -> int:
        while True:
            self._next_tag += 1
            tag = _TAGS[self._next_tag % len(_TAGS)]
            if not self.store.has_used(tag) and all(s.tag != tag for s in self.live.values()):
                return tag

    def save(self, session: Session) -> None:
        """Make a session durable. If that fails, it stays as it was."""
        memory, chunk_store = session.journal, session.state.history.chunk_store
        if not (isinstance(memory, MemoryJournal) and isinstance(chunk_store, MemoryChunks)):
            return
        session.write_events()
        if memory.entries is None or not chunk_store.complete:
            raise FailedPrecondition("save: this ephemeral session has outgrown its history")
        journal = StoredJournal(self.store, session.tag)
        self.store.create(session.tag, session.name)
        journal.append(memory.entries[:1])  # read on every reopening, so it stands alone
        if memory.entries[1:]:
            journal.append(memory.entries[1:])
        for index, chunk in enumerate(chunk_store.chunks):
            journal.put(index, chunk)
        self.store.flush()
        session.journal = session.state.history.chunk_store = journal
        session.spec.message.ephemeral = False

    async def delete(self, reference: str) -> bool:
        """Works without reading the session, which may be damaged."""
        name, wanted = _name_and_tag(reference)
        while name in self._loading:
            await asyncio.wait([self._loading[name]])
        session = self.live.get(name)
        tag = session.tag if session else self.store.tag_of(name)
        if tag is None or wanted not in ("", str(tag)):
            return False
        if not (session and isinstance(session.journal, MemoryJournal)):
            self.store.delete(tag)
            self.store.flush()
        if session:
            self._drop(session, NotFound(f"session: {name!r} was deleted"))
        log.info("session %r: deleted", name)
        return True

    async def summaries(self, after: str) -> tuple[list[pb.Session], str]:
        """A page of sessions by name, and the name to go on after."""
        stored = self.store.summaries(after, _SESSIONS_PER_PAGE)
        names = sorted({*stored, *(name for name in (*self.live, *self._aside) if name > after)})
        page, size = [], 0
        for name in names[:_SESSIONS_PER_PAGE]:
            with suppress(NotFound):
                page.append(await self._summary(name, stored.get(name)))
                size += page[-1].ByteSize()
            if size > limits.RESPONSE_BYTES // 2:
                return page, name
        return page, names[_SESSIONS_PER_PAGE - 1] if len(names) >= _SESSIONS_PER_PAGE else ""

    async def _summary(self, name: str, stored: bytes | None) -> pb.Session:
        if name in self._summaries_aside:
            return self._summaries_aside[name]
        if stored and name not in self.live:
            with suppress(encoding.Damaged):
                summary = pb.Session.FromString(encoding.unpack(stored))
                if summary.state == "running" and not summary.counters.pending:
                    summary.state = "idle"
                return summary
        try:
            return description.summary(self.live.get(name) or await self.get(name))
        except NotFound:
            raise
        except (Refusal, ValueError) as error:  # one bad session must not hide the others
            return pb.Session(name=name, state="broken", notes=[f"It cannot be opened: {error}"])

    # Memory

    def _make_room(self) -> None:
        surplus = len(self.live) - _SESSIONS_IN_MEMORY
        full = len(self.live) >= limits.OPEN_SESSIONS
        if full or (surplus >= 0 and surplus % 20 == 0):  # the search looks at all of them
            oldest_first = sorted(self._unloadable(), key=lambda s: s.last_used)
            for idle in oldest_first[: max(surplus, 0) + 20]:
                self._unload(idle)
        if len(self.live) >= limits.OPEN_SESSIONS:
            raise ResourceExhausted(
                f"{limits.OPEN_SESSIONS} sessions have leases or are ephemeral; finish some first"
            )

    def sweep(self) -> None:
        """Call now and then: expires leases that nobody is waiting for, and unloads the idle."""
        for session in list(self.live.values()) if self.store.writable else ():
            with suppress(Refusal):
                session.ledger.expire(now())
                session.publish()
        for session in self._unloadable():
            if now() - session.last_used > _IDLE_SECONDS:
                self._unload(session)

    def _unloadable(self) -> list[Session]:
        # Reopening renews leases, so a session with any would never see them expire.
        return [
            session
            for session in self.live.values()
            if isinstance(session.journal, StoredJournal)
            and not session.busy
            and all(lease.seconds is None for lease in session.state.candidates.held.values())
        ]

    def _unload(self, session: Session) -> None:
        self._snapshot(session)
        self._drop(session, Unavailable("the session has left memory; send the call again"))

    def _forget(self, tags: set[int]) -> None:
        """These sessions are ahead of the store, so they have to be read from it again."""
        for session in [*self.live.values(), *self._aside.values()]:
            if session.tag in tags and isinstance(session.journal, StoredJournal):
                self._drop(session, Unavailable("the store failed; send the call again"))

    def _drop(self, session: Session, reason: Refusal) -> None:
        self.live.pop(session.name, None)
        self._snapshot_seconds.pop(session.tag, None)
        session.close(reason)

    def _checkpoint(self, session: Session) -> None:
        journal = session.journal
        if isinstance(journal, StoredJournal):
            records = journal.records - journal.snapshot_records
            replay = session.solver_seconds + 5e-5 * records + 1e-8 * journal.bytes_since_snapshot
            took = self._snapshot_seconds.get(session.tag, 0.0)
            if replay > max(_REPLAY_SECONDS, _REPLAY_PER_SNAPSHOT * took):
                self._snapshot(session)

    def _snapshot(self, session: Session) -> None:
        journal = session.journal
        if not (isinstance(journal, StoredJournal) and self.store.writable):
            return
        if session.ledger.unwritten:
            session.write_events()
        if journal.records == journal.snapshot_records:
            return
        start = time.thread_time()
        session.state.history.compact()
        summary = description.summary(session).SerializeToString()
        journal.write_snapshots(summary, session.state, session.driver)
        session.solver_seconds = 0.0
        self._snapshot_seconds[session.tag] = time.thread_time() - start

    def close(self) -> None:
        """Refuse new calls, answer those that wait, and leave nothing to replay."""
        self._closing = True
        for session in self._aside.values():
            session.close(Unavailable("the server is stopping"))
        for session in list(self.live.values()):
            self._snapshot(session)
            self._drop(session, Unavailable("the server is stopping"))
        self.host.workers.close()


def _name_and_tag(reference: str) -> tuple[str, str]:
    name, _, rest = reference.partition("@")
    return name, rest.rpartition("@")[2]


def _is_printable(text: str) -> bool:
    """Emoji, Persian and Indic scripts need joiners, and some flags need tags."""
    return re.sub("(?<=.)[\u200c\u200d\U000e0020-\U000e007f]", "", text).isprintable()
