"""The rules of a session: what a call may do, decided without a clock or a model.

Each method checks first, and then records what happens as events, so a refused call changes
nothing and replaying the events gives the same state.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from asktell_server.errors import FailedPrecondition, InvalidArgument, OutOfRange
from asktell_server.ledger import events
from asktell_server.ledger.asking import Asking
from asktell_server.ledger.history import Pauses
from asktell_server.ledger.result_table import Curves, Notes, ResultTable, only
from asktell_server.ledger.revisions import Conversion
from asktell_solvers.arrays import Floats


@dataclass(slots=True)
class TellArgs:
    """What a tell brings. The row of a failure is NaN."""

    ids: Sequence[int]
    measurements: Floats
    evaluator: str = ""
    notes: Notes = field(default_factory=dict)
    handed_back: set[int] = field(default_factory=set)
    moved: dict[int, Floats] = field(default_factory=dict)
    stopped_at: dict[int, int] = field(default_factory=dict)  # 0 where said to have run to the end
    completed: set[int] = field(default_factory=set)  # they are said to have run their last step
    incomplete: set[int] = field(default_factory=set)  # see `Placement`

    def has_failed(self, row: int) -> bool:
        return math.isnan(self.measurements[row, 0]) and self.ids[row] not in self.incomplete


class Receipt(NamedTuple):
    """What became of a tell's results."""

    accepted: int
    repeated: Sequence[int] = ()
    conflicting: Sequence[int] = ()


class Ledger(Asking):
    """The keeper of a session's state, which turns calls into events."""

    def change(self, event: events.Changed, conversion: Conversion, now: float) -> Pauses:
        """Held candidates stay. So do those that were returned or queued, unless they have left the
        space. What else the old solver has proposed must not hold up the new one."""
        yield from self.state.apply_change(event, conversion, now)
        self.unwritten.append((event, now))
        candidates = self.candidates
        off = self.state.off_the_space([*candidates.returned, *candidates.fresh])
        if lost := {*off, *(id_ for id_ in candidates.fresh if id_ not in candidates.queued)}:
            self.record(events.Lost(sorted(lost)), now)

    def reopen(self, now: float, away_until: float) -> None:
        """Renewals are not recorded, so every lease gets a full new time."""
        for lease in self.candidates.held.values():
            self.candidates.renew(lease, lease.seconds, now)
        if self.state.ticking and self.state.last_event < away_until:
            self.record(events.Paused(), self.state.last_event)

    def skip_ids(self, copies: int, luck: float, now: float, beyond: int = 0) -> None:
        """Leave out the ids that the store may have handed out after this copy of it was made.

        Nobody knows how many those are, and the same copy may be restored twice. So `luck`, from 0
        to 1, picks between a thousandth and a hundredth of all that are left.
        """
        count = beyond + int((self._unused_ids() - beyond) * (0.001 + 0.009 * luck))
        self.record(events.Skipped(count, copies), now)

    # Leases

    def expire(self, now: float) -> None:
        if now >= self.candidates.next_expiry and (overdue := self.candidates.overdue(now)):
            self._take_back(events.Returned(overdue, True, {}), now)

    def _take_back(self, event: events.Returned, now: float) -> None:
        self.record(event, now)
        if lost := {*self.candidates.struck_out(event.ids), *self.state.off_the_space(event.ids)}:
            self.record(events.Lost(sorted(lost)), now)

    def renew(self, ids: list[int], evaluator: str, seconds: float, now: float) -> list[int]:
        """Extend this evaluator's leases, and return the ids that nobody needs any more."""
        self.check_handed_out(ids)
        candidates = self.candidates
        if evaluator in self.state.last_seen:
            self.state.last_seen[evaluator] = now
        if self.state.reached_target() and self.state.stop(now):
            return ids
        for id_ in ids:
            if (lease := candidates.held.get(id_)) and lease.evaluator == evaluator:
                candidates.renew(lease, seconds, now)
        if untaken := [id_ for id_ in dict.fromkeys(ids) if self._expired_from(evaluator, id_)]:
            self.record(events.Handed(untaken, evaluator, "", seconds, regained=True), now)
        return self.unwanted(ids)

    def unwanted(self, ids: list[int]) -> list[int]:
        """Those that have a result or were cancelled."""
        candidates = self.candidates
        gone = [id_ for id_ in ids if id_ not in candidates.batches or id_ in candidates.cancelled]
        forgotten = set(self._forgotten(gone))
        return [id_ for id_ in gone if id_ not in forgotten]

    def _expired_from(self, evaluator: str, id_: int) -> bool:
        lease = self.candidates.expired.get(id_)
        return lease is not None and lease.evaluator == evaluator

    # Telling

    def tell(self, tell: TellArgs, now: float) -> Receipt:
        ids = tell.ids
        if not ids:
            return Receipt(0)
        unique = isinstance(ids, range) or len(set(ids)) == len(ids)
        if unique and not tell.handed_back and self.candidates.held.has_all(ids):
            self._accept(tell, ids, tell.measurements, now)
            return Receipt(len(ids))
        self.check_handed_out(ids)
        if self.candidates.skipped:
            self._recover(tell, now)
        self._hand_back(tell, now)
        results = [row for row, id_ in enumerate(ids) if id_ not in tell.handed_back]
        first = {ids[row]: row for row in reversed(results) if ids[row] in self.candidates.batches}
        if new := sorted(first.values()):
            new_ids = [ids[row] for row in new]
            self._accept(tell, new_ids, tell.measurements[new], now)
        old = [row for row in results if first.get(ids[row]) != row]
        completed = self._complete(tell, old, now) if tell.completed else set()
        old = [row for row in old if row not in completed]
        return Receipt(len(new) + len(completed), *self._compare(tell, old))

    def _complete(self, tell: TellArgs, rows: list[int], now: float) -> set[int]:
        """Put whole results in the place of stopped ones, and return their rows."""
        whole = {
            tell.ids[row]: row
            for row in reversed(rows)
            if tell.ids[row] in tell.completed and not tell.has_failed(row)
        }
        found = self.state.history.find(list(whole)) if whole else None
        if not found or not (ids := found.ids[found.stopped()].tolist()):
            return set()
        rows = [whole[id_] for id_ in ids]
        if moved := only(ids, tell.moved):
            self.record(events.Moved(list(moved), np.array(list(moved.values()))), now)
        notes = {id_: tell.notes.get(id_, ("", {})) for id_ in ids}
        self.keep_former_parameters(notes, only(ids, found.notes))
        self.record(events.Completed(ids, tell.measurements[rows], notes), now)
        return set(rows)

    def _accept(self, tell: TellArgs, ids: Sequence[int], measurements: Floats, now: float) -> None:
        outputs = self.candidates.outputs
        if not (tell.notes or tell.moved or tell.stopped_at or tell.incomplete or outputs):
            return self.record(events.Told(ids, measurements, tell.evaluator, {}, {}), now)
        notes, moved = only(ids, tell.notes), only(ids, tell.moved)
        self.keep_former_parameters(notes, only(ids, outputs))
        for id_ in [id_ for id_ in moved if id_ not in self.candidates.lost]:
            if np.array_equal(moved[id_], self.candidates.points([id_])[0], equal_nan=True):
                del moved[id_]
        stopped_at = only(ids, tell.stopped_at)
        incomplete = sorted(tell.incomplete.intersection(ids))
        told = events.Told(ids, measurements, tell.evaluator, notes, moved, stopped_at, incomplete)
        self.record(told, now)

    def keep_former_parameters(self, notes: Notes, old: Notes) -> None:
        """Add to `notes` the old side outputs that belong to the point, and not to its result."""
        former = self.state.former_parameters
        for id_, (_, outputs) in old.items():
            if kept := {name: value for name, value in outputs.items() if name in former}:
                message, info = notes.get(id_, ("", {}))
                notes[id_] = (message, kept | info)

    def _forgotten(self, ids: Sequence[int]) -> list[int]:
        """Those that the store may have handed out before it was restored, and lack a result."""
        history = self.state.history
        unknown = [id_ for id_ in dict.fromkeys(ids) if self.candidates.may_be_forgotten(id_)]
        found = history.find(unknown) if unknown else None
        told = set(found.ids.tolist() if found else ())
        return [id_ for id_ in unknown if id_ not in told and not history.is_retracted(id_)]

    def _recover(self, tell: TellArgs, now: float) -> None:
        """Take in the candidates that the store forgot when it was restored."""
        forgotten = [id_ for id_ in self._forgotten(tell.ids) if id_ not in tell.handed_back]
        for id_ in forgotten:
            if id_ not in tell.moved:
                raise OutOfRange(
                    f"ids: {id_} is not known. If it was handed out before the store was restored "
                    "from a backup, tell its point along with its result"
                )
        if forgotten:
            if (ahead := max(forgotten) + 1 - self.candidates.next_id) > 0:
                luck = self.candidates.next_id % 10**6 / 10**6  # as random as the last skip
                self.skip_ids(self.state.copies, luck, now, beyond=ahead)
            x = np.array([tell.moved[id_] for id_ in forgotten])
            self.record(events.Recovered(forgotten, x), now)

    def _hand_back(self, tell: TellArgs, now: float) -> None:
        ids = [
            id_
            for id_ in sorted(tell.handed_back)
            if (lease := self.candidates.held.get(id_))
            and (lease.evaluator == tell.evaluator or lease.seconds is None)
        ]
        if ids:
            self._take_back(events.Returned(ids, False, only(ids, tell.notes)), now)

    def _compare(self, tell: TellArgs, rows: list[int]) -> tuple[list[int], list[int]]:
        """Sort results that were told before into repeats and conflicts."""
        history = self.state.history
        found = history.find([tell.ids[row] for row in rows]) if rows else None
        told = dict(zip(found.ids.tolist(), found.measurements, strict=True)) if found else {}
        stopped = set(found.ids[found.stopped()].tolist() if found else ())
        repeated: list[int] = []
        conflicting: list[int] = []
        for row in rows:
            id_ = tell.ids[row]
            if id_ in told:
                same = np.array_equal(told[id_], tell.measurements[row], equal_nan=True)
                # Ending the work on request may look like a failure to the evaluator.
                same |= id_ in stopped and math.isnan(tell.measurements[row, 0])
            else:  # retracted, or thinned out of an ephemeral history
                same = not history.is_retracted(id_)
            (repeated if same else conflicting).append(id_)
        return repeated, conflicting

    def check_handed_out(self, ids: Sequence[int]) -> None:
        candidates = self.candidates
        # A restored store cannot know which of its older candidates were handed out later.
        certain = candidates.skipped[-1][1] if candidates.skipped else 0
        for id_ in ids:
            unleased = id_ in candidates.batches and candidates.last_lease(id_) is None
            never_held = unleased and id_ >= certain
            used = candidates.first_id <= id_ < candidates.next_id
            if never_held or not (used or candidates.may_be_forgotten(id_)):
                raise InvalidArgument(
                    f"ids: {id_} was not handed out by this session; use the ids that its ask "
                    "returned (those of a deleted session of the same name do not carry over)"
                )

    # Adding and amending

    def queue(self, x: Floats, now: float) -> range:
        self._check_capacity(len(x))
        first = self.candidates.next_id
        self.record(events.Queued(x), now)
        return range(first, self.candidates.next_id)

    def add(self, x: Floats, tell: TellArgs, curves: Curves, related: bool, now: float) -> range:
        """`tell` has the numbers of the rows for ids, and their source for an evaluator."""
        first = self.candidates.next_id

        def by_id(by_row: dict[int, Any]) -> dict[int, Any]:
            return {first + row: each for row, each in by_row.items()}

        results = (x, tell.measurements, by_id(tell.notes), tell.evaluator, related)
        self.record(events.Added(*results, by_id(tell.stopped_at), by_id(curves)), now)
        return range(first, self.candidates.next_id)

    def cancel(self, ids: list[int], now: float) -> None:
        for id_ in ids:
            if id_ not in self.candidates.batches:
                self.check_handed_out([id_])
                raise FailedPrecondition(f"ids: {id_} has a result; retract it instead")
        if ids := [id_ for id_ in dict.fromkeys(ids) if id_ not in self.candidates.cancelled]:
            self.record(events.Lost(ids, cancelled=True), now)

    def results(self, ids: list[int]) -> ResultTable:
        """The results that are to be amended, in the order of `ids`."""
        if not ids or len(set(ids)) != len(ids):
            raise InvalidArgument("ids must name at least one result, and none twice")
        found = self.state.history.find(ids)
        rows = {id_: row for row, id_ in enumerate(found.ids.tolist())} if found else {}
        for id_ in ids:
            if id_ not in rows:
                self.check_handed_out([id_])
                raise FailedPrecondition(f"ids: {id_} has no result to amend")
        assert found is not None
        if not self.state.history.chunk_store.complete and not found.failed().all():
            raise FailedPrecondition("this ephemeral session has thinned its history")
        return found.take([rows[id_] for id_ in ids])

    def retry(self, old: ResultTable, x: Floats, now: float) -> range:
        """Queue `x`, the valid points nearest to the old ones. An added result stays, as it frees
        no budget for the evaluation that would replace it."""
        for id_ in old.ids[old.outside()][:1]:
            raise FailedPrecondition(f"ids: {id_} lies outside the space, so it cannot be tried")
        ids = self.queue(x, now)
        if charged := old.ids[~old.added()].tolist():
            self.record(events.Retracted(charged), now)
        return ids
