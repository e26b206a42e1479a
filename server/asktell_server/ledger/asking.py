"""The rules for asks: how many points the solver owes, and which candidates the budget allows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from asktell_proto.ids import IDS_PER_SESSION
from asktell_server import limits
from asktell_server.errors import FailedPrecondition, ResourceExhausted
from asktell_server.ledger import events
from asktell_server.ledger.prices import WHOLE, in_evaluations
from asktell_server.ledger.state import LedgerState, pin_key
from asktell_server.ledger.turns import Turn
from asktell_solvers.arrays import Floats

_HELD_PER_POINT_AHEAD = 32


@dataclass(slots=True)
class AskArgs:
    """What an ask wants."""

    count: int
    natural: bool = False  # whether `count` is only a ceiling on the solver's natural batch
    evaluator: str = ""
    request_id: str = ""
    lease_seconds: float | None = None
    pin: Floats | None = None  # a point with NaN for each parameter that is free


class Asking:
    """The part of `Ledger` that hands out candidates."""

    def __init__(self, state: LedgerState) -> None:
        self.state = state
        self.candidates = state.candidates
        self.unwritten: events.Entries = []  # applied, but not yet in the journal

    def record(self, event: events.Event, now: float) -> None:
        self.state.apply(event, now)
        self.unwritten.append((event, now))

    def _free(self) -> int:
        """What is left of the budget if the held candidates run to their end, as a price."""
        budget = self.state.rules.budget or limits.BUDGET
        return budget * WHOLE - self.state.charged - self.candidates.price(self.candidates.held)

    def plan(self, ask: AskArgs, now: float, population: int = 1) -> Turn | None:
        """The solver's turn that must come before `hand_out` can serve this ask."""
        state, candidates = self.state, self.candidates
        count, natural = self._wanted(ask, population)
        if count <= 0 or state.solver_stop:
            return None
        if pin_key(ask.pin) in state.used_up and not state.unobserved:
            return None
        if state.stop(now) or candidates.held_for((ask.evaluator, ask.request_id)) is not None:
            return None
        count = min(count, self._check_capacity(1 if natural else count))
        budget, left = self._planned_evaluations(now), None
        if budget:
            left = max(0.0, (budget * WHOLE - state.charged - candidates.open_price()) / WHOLE)
            budget += state.added_price // WHOLE
        unobserved, first_id = state.unobserved[:], candidates.next_id
        return Turn(unobserved, state.scoring, first_id, count, natural, budget, left, ask.pin)

    def _wanted(self, ask: AskArgs, population: int) -> tuple[int, bool]:
        """How many new points, and whether that is only a ceiling on the natural batch."""
        candidates, rules = self.candidates, self.state.rules
        if ask.pin is not None:  # never more than it takes, as the next ask may pin other values
            ready = candidates.fitting(ask.pin)
            room = (self._free() - candidates.price(ready)) // WHOLE
            return 0 if ask.natural and ready else min(ask.count - len(ready), room), ask.natural
        # A lone evaluator will work through a generation, so one turn can serve all its asks.
        lone = ask.count == 1 < population and not candidates.held
        if not (ask.natural or lone or rules.synchronous):
            taken = self.state.charged + candidates.open_price()
            room = ((rules.budget or limits.BUDGET) * WHOLE - taken) // WHOLE
            lacking = ask.count - candidates.available
            # In a crowd, the next asks come long before a population learns anything more.
            ahead = len(candidates.held) // _HELD_PER_POINT_AHEAD if population > 1 else 0
            ahead = ahead and min(ahead, self._capacity())
            return min(max(lacking, ahead) if lacking > 0 else 0, room), False
        if candidates.available or (rules.synchronous and candidates.held):
            return 0, True
        # All of the natural batch, so that the run does not depend on the ask's count.
        fits_a_message = 1 + limits.RESPONSE_BYTES // (8 * rules.dimension)
        most = self._capacity() if rules.synchronous else fits_a_message
        return min(self._free() // WHOLE, most), True

    def _planned_evaluations(self, now: float) -> int | None:
        """How many whole evaluations to plan for: the budget, or what the time allows."""
        state, rules = self.state, self.state.rules
        if not rules.time_limit or rules.synchronous or not state.evaluations:
            return rules.budget
        if not (elapsed := state.elapsed(now)):
            return rules.budget
        spent = state.charged / WHOLE
        in_time = math.ceil(min(spent * rules.time_limit / elapsed, limits.BUDGET))
        least = math.ceil(spent) + self.candidates.pending + 1
        return min(rules.budget or limits.BUDGET, max(in_time, least))

    def _pending_price(self) -> int:
        candidates = self.candidates
        return candidates.price(candidates.held) + candidates.price(candidates.returned)

    def evaluations_left(self, now: float) -> float:
        """How many more are planned, beyond those that are pending."""
        if self.state.rules.synchronous:  # it must not depend on what is back already
            return self.state.left_after_batch
        if not (budget := self._planned_evaluations(now)):
            return math.inf
        return (budget * WHOLE - self.state.charged - self._pending_price()) / WHOLE

    def _unused_ids(self) -> int:
        return IDS_PER_SESSION - 1 - (self.candidates.next_id - self.candidates.first_id)

    def _capacity(self) -> int:
        candidates = self.candidates
        most = min(limits.OPEN_CANDIDATES, limits.OPEN_COORDINATES // self.state.rules.dimension)
        return min(most - len(candidates.batches) + len(candidates.lost), self._unused_ids())

    def _check_capacity(self, count: int) -> int:
        if count > (capacity := self._capacity()):
            raise ResourceExhausted(
                f"{len(self.candidates.batches)} candidates have no result, and there is no room "
                f"for {count} more; tell or cancel some first"
            )
        return capacity

    def hand_out(self, ask: AskArgs, now: float) -> Sequence[int] | None:
        """The candidates for this ask: none if the session has finished, or if the ask is a
        retry whose candidates are gone. None means that it has to wait."""
        again = self.candidates.held_for((ask.evaluator, ask.request_id))
        if again is not None:
            return again
        if self.state.stop(now):
            return []
        count = ask.count
        if ask.natural and self.state.rules.patience and not self.state.rules.synchronous:
            count = min(count, self.state.patience_left())  # so the end ignores the ceiling too
        ids = self._affordable(max(0, count), ask.pin)
        if not ids:
            self._check_pin_has_points(ask.pin)
            return None
        self.record(events.Handed(ids, ask.evaluator, ask.request_id, ask.lease_seconds), now)
        if ask.pin is not None:
            self._give_up_passed_over(now)
        return ids

    def _affordable(self, count: int, pin: Floats | None) -> Sequence[int]:
        """The next in line. Each needs a whole evaluation to be free, even if it takes less."""
        candidates, free = self.candidates, self._free()
        if pin is None and not candidates.discounts:
            return candidates.next_in_line(max(0, min(count, free // WHOLE)))
        line = candidates.next_in_line(count) if pin is None else candidates.fitting(pin)[:count]
        for place, id_ in enumerate(line):
            if free < WHOLE:
                return line[:place]
            free -= candidates.price([id_])
        return line

    def _check_pin_has_points(self, pin: Floats | None) -> None:
        if pin is None or self.candidates.held:
            return
        if self.state.solver_stop or pin_key(pin) in self.state.used_up:
            raise FailedPrecondition("pin: the solver has no new point with these values")

    def _give_up_passed_over(self, now: float) -> None:
        """Returned candidates that do not fit a pin must not keep the last of the budget."""
        returned, lost = list(self.candidates.returned), []
        lacking = self.candidates.price(returned) - self._free()
        while lacking > 0 and returned:
            lost.append(returned.pop())
            lacking -= self.candidates.price(lost[-1:])
        if lost:
            self.record(events.Lost(lost), now)

    def must_wait(self, now: float) -> bool:
        """Whether a new ask would have to."""
        if self.state.stop(now) or (self.candidates.available and self._free() >= WHOLE):
            return False
        return self._capacity() > 0 and self.plan(AskArgs(1), now) is None

    def check_budget(self, budget: int | None) -> None:
        committed = self.state.charged + self._pending_price()
        if budget and budget != self.state.rules.budget and budget * WHOLE < committed:
            raise FailedPrecondition(
                f"budget: {in_evaluations(committed):.15g} evaluations are told or pending, so it "
                f"cannot be {budget}; stop the session instead"
            )
