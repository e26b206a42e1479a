"""Where each candidate without a result is: waiting to be handed out, held, or lost."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from asktell_proto.ids import IDS_PER_SESSION
from asktell_server.ledger.id_map import IdMap
from asktell_server.ledger.prices import WHOLE
from asktell_server.ledger.result_table import Notes, only
from asktell_solvers.arrays import Bools, Floats
from asktell_solvers.state import Stateful

# A candidate is lost after three expiries. A hand-back says less about the point, so weighs less.
_EXPIRY_STRIKES = 10
_STRIKES_TO_LOSE = 30
_SETTLED_ASKS_KEPT = 1024

AskKey = tuple[str, str]
"""Evaluator and request id."""


@dataclass
class PointBatch(Stateful):
    """Points with consecutive ids."""

    first_id: int
    x: Floats


@dataclass
class Lease(Stateful):
    """One ask's claim to its candidates, which ends unless it is renewed."""

    evaluator: str
    request_id: str
    ids: Sequence[int]
    asked_at: float
    seconds: float | None
    deadline: float
    held: int  # how many of `ids` it still holds


def fit(x: Floats, pin: Floats) -> Bools:
    fits: Bools = ((x == pin) | np.isnan(pin)).all(axis=1)
    return fits


class Candidates(Stateful):
    """The points that have an id but no result. A map to None serves as an ordered set."""

    def __init__(self, first_id: int) -> None:
        self.first_id = self.next_id = first_id
        self.batches: IdMap[PointBatch] = IdMap()  # every candidate, wherever it is
        self.fresh: IdMap[None] = IdMap()
        self.held: IdMap[Lease] = IdMap()
        self.returned: dict[int, Lease] = {}  # with the lease that ended
        self.expired: dict[int, Lease] = {}  # those of the returned that were not handed back
        self.lost: dict[int, Lease | None] = {}
        self.cancelled: dict[int, None] = {}  # those of the lost that nobody wants
        self.queued: set[int] = set()  # those that a user gave
        self.discounts: dict[int, int] = {}  # how much less than a whole evaluation some cost
        self.outputs: Notes = {}  # the values of removed parameters, with which some are running
        self.skipped: list[tuple[int, int]] = []  # ranges of ids
        self.next_expiry = math.inf  # no lease ends before this
        self._strikes: dict[int, int] = {}
        self._asks: dict[AskKey, Lease] = {}
        self._settled_asks: dict[AskKey, None] = {}

    @property
    def pending(self) -> int:
        return len(self.held) + len(self.returned)

    @property
    def available(self) -> int:
        return len(self.returned) + len(self.fresh)

    @property
    def given_up(self) -> int:
        """The lost ones, but for those that a change has dropped before anyone saw them."""
        return sum(bool(lease) or id_ in self.cancelled for id_, lease in self.lost.items())

    def new_ids(self, count: int) -> range:
        self.next_id += count
        return range(self.next_id - count, self.next_id)

    def skip(self, count: int) -> None:
        self.skipped.append((self.new_ids(count).start, self.next_id))

    def may_be_forgotten(self, id_: int) -> bool:
        """Whether it was skipped, or lies where another restore of the same copy may have gone."""
        if self.skipped and id_ >= self.next_id:
            return id_ - self.next_id < (self.first_id + IDS_PER_SESSION - self.next_id) // 10
        return any(start <= id_ < stop for start, stop in self.skipped)

    def recover(self, ids: Sequence[int], x: Floats) -> None:
        for row, id_ in enumerate(ids):
            self.batches.put([id_], PointBatch(id_, x[row : row + 1]))
            self.lost[id_] = None

    def add(self, x: Floats, queued: bool = False) -> range:
        ids = self.new_ids(len(x))
        self.batches.put(ids, PointBatch(ids.start, x))
        if queued:
            self.queued.update(ids)
            others, self.fresh = list(self.fresh), IdMap()
            self.fresh.put([*ids, *others], None)
        else:
            self.fresh.put(ids, None)
        return ids

    def price(self, ids: Collection[int]) -> int:
        """Of these candidates, if each runs to its end."""
        if not self.discounts:
            return WHOLE * len(ids)
        return WHOLE * len(ids) - sum(self.discounts.get(id_, 0) for id_ in ids)

    def open_price(self) -> int:
        """Of all that are held or in line."""
        return WHOLE * (len(self.batches) - len(self.lost)) - sum(self.discounts.values())

    def open_ids(self) -> list[int]:
        """Those that are held or in line."""
        return [id_ for id_ in self.batches if id_ not in self.lost]

    def fitting(self, pin: Floats) -> list[int]:
        """Those in line that have the pinned values. NaN leaves a parameter free."""
        if not (ids := [*self.returned, *self.fresh]):
            return []
        fits: list[int] = np.array(ids)[fit(self.points(ids), pin)].tolist()
        return fits

    def next_in_line(self, count: int) -> Sequence[int]:
        if not self.returned:
            return self.fresh.first(count)
        return list(islice(chain(self.returned, self.fresh), count))

    def points(self, ids: Sequence[int]) -> Floats:
        batch = self.batches[ids[0]]
        start = ids[0] - batch.first_id
        stop = start + len(ids)
        if stop <= len(batch.x) and (isinstance(ids, range) or len(ids) == 1):
            return batch.x[start:stop]
        return np.array([self.batches[id_].x[id_ - self.batches[id_].first_id] for id_ in ids])

    def handed_out(self) -> list[int]:
        """Those whose results may still come."""
        return [id_ for id_ in self.batches if self.last_lease(id_)]

    def convert(self, points: Callable[[Floats, Sequence[int], Notes], Floats]) -> None:
        for batch in {id(each): each for each in self.batches.values()}.values():
            ids = range(batch.first_id, batch.first_id + len(batch.x))
            # A lost candidate has a batch of its own, and its row here must not use up its outputs.
            rows = [row for row, id_ in enumerate(ids) if self.batches.get(id_) is batch]
            converted = points(batch.x[rows], [ids[row] for row in rows], self.outputs)
            batch.x = np.full((len(ids), converted.shape[1]), math.nan)
            batch.x[rows] = converted
        kept = only(self.handed_out(), self.outputs)
        self.outputs = {id_: note for id_, note in kept.items() if note[1]}

    def forget_outputs(self, ids: Iterable[int]) -> None:
        for id_ in ids:
            self.outputs.pop(id_, None)

    def last_lease(self, id_: int) -> Lease | None:
        return self.held.get(id_) or self.returned.get(id_) or self.lost.get(id_)

    def hand_out(self, ids: Sequence[int], ask: AskKey, seconds: float | None, now: float) -> None:
        self.fresh.remove(ids)
        for id_ in ids if self.returned else ():
            self.returned.pop(id_, None)
            self.expired.pop(id_, None)
        lease = Lease(*ask, ids, now, seconds, math.inf, len(ids))
        self.held.put(ids, lease)
        self.renew(lease, seconds, now)
        if lease.request_id:
            self._asks[ask] = lease

    def held_for(self, ask: AskKey) -> list[int] | None:
        """What an earlier ask still holds, or None if there was no such ask."""
        if lease := self._asks.get(ask):
            return [id_ for id_ in lease.ids if self.held.get(id_) is lease]
        return [] if ask in self._settled_asks else None

    def renew(self, lease: Lease, seconds: float | None, now: float) -> None:
        if seconds is not None:
            lease.seconds, lease.deadline = seconds, now + seconds
            self.next_expiry = min(self.next_expiry, lease.deadline)

    def overdue(self, now: float) -> list[int]:
        deadlines = (lease.deadline for lease in self.held.values())
        self.next_expiry = min((end for end in deadlines if end > now), default=math.inf)
        return [id_ for id_ in self.held if self.held[id_].deadline <= now]

    def take_back(self, ids: Sequence[int], expired: bool) -> None:
        for id_ in ids:
            self.returned[id_] = lease = self.held[id_]
            self._release(lease, 1)
            if expired:
                self.expired[id_] = lease
            self._strikes[id_] = self._strikes.get(id_, 0) + (_EXPIRY_STRIKES if expired else 1)
        self.held.remove(ids)

    def struck_out(self, ids: Iterable[int]) -> list[int]:
        return [id_ for id_ in ids if self._strikes[id_] >= _STRIKES_TO_LOSE]

    def lose(self, ids: Iterable[int], cancelled: bool) -> None:
        for id_ in ids:
            lease, x, outputs = self.last_lease(id_), self.points([id_]), only([id_], self.outputs)
            self.settle([id_], math.nan)
            self.outputs |= outputs
            self.lost[id_] = lease
            if cancelled:
                self.cancelled[id_] = None
            self.batches.put([id_], PointBatch(id_, x.copy()))  # frees the rest

    def settle(self, ids: Sequence[int], now: float) -> Floats:
        """Forget these candidates, and return when each was last handed out, or else `now`."""
        if self.held.leads(ids) and not self._strikes:
            lease = self.held[ids[0]]
            self._release(lease, len(ids))
            asked_at = np.empty(len(ids))
            asked_at.fill(lease.asked_at)
        else:
            asked_at = np.array([self._settle_one(id_, now) for id_ in ids])
            self.fresh.remove([id_ for id_ in ids if id_ in self.fresh])
        self.held.remove(ids)
        self.batches.remove(ids)
        for id_ in ids if self.queued or self.discounts else ():
            self.queued.discard(id_)
            self.discounts.pop(id_, None)
        if self.outputs:
            self.forget_outputs(ids)
        return asked_at

    def _settle_one(self, id_: int, now: float) -> float:
        if lease := self.held.get(id_):
            self._release(lease, 1)
        else:
            lease = self.last_lease(id_)
            for place in (self.returned, self.expired, self.lost, self.cancelled):
                place.pop(id_, None)
        self._strikes.pop(id_, None)
        return lease.asked_at if lease else now

    def _release(self, lease: Lease, count: int) -> None:
        lease.held -= count
        if not lease.held and lease.request_id:
            ask = (lease.evaluator, lease.request_id)
            self._settled_asks[ask] = None
            del self._asks[ask]
            if len(self._settled_asks) > 2 * _SETTLED_ASKS_KEPT:
                self._settled_asks = dict.fromkeys(list(self._settled_asks)[_SETTLED_ASKS_KEPT:])
