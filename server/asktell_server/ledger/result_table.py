"""A table of results, in columns: where each was measured, what was measured, and when."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np

from asktell_solvers.arrays import Bools, Floats, Ints
from asktell_solvers.state import Stateful

Notes = dict[int, tuple[str, dict[str, Any]]]
"""Message and side outputs, for the ids that have any."""

Curves = dict[int, Floats]
"""For the ids that have reported progress, a row per step: the step, then the measurements."""

_BYTES_PER_CURVE = 500  # apart from its numbers; it also takes as long to store as so many bytes


class Placement(IntEnum):
    """How a result stands to what the session seeks. These are bits, of which it may have several,
    and with any above `NEAR` it cannot be the best."""

    INSIDE = 0
    NEAR = 1  # off a step or a hair outside, as real settings are; it counts in full
    OUTSIDE = 2
    INCOMPLETE = 4  # it has NaN for a measurement that a change of the spec has added
    COARSE = 8  # below the last level of a fidelity
    STOPPED = 16  # at the last step of its curve; it may have NaN for all but the first objective
    RELATED = 32  # measured in another run


OF_THE_POINT = Placement.NEAR | Placement.OUTSIDE | Placement.COARSE
"""The bits that follow from where a result was measured."""


@dataclass
class ResultTable(Stateful):
    """Results in the user's units, one per row."""

    ids: Ints
    numbers: Ints  # the place in the order told, from 1
    x: Floats
    placements: Ints
    measurements: Floats  # the columns that `Scoring` names; all NaN for a failure
    asked_at: Floats  # NaN for an added result
    told_at: Floats
    evaluators: Ints  # places in the ledger's list of evaluators
    notes: Notes
    curves: Curves = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def values(self) -> Floats:
        """The first objective."""
        return self.measurements[:, 0]

    def valueless(self) -> Bools:
        """Which have failed, or were measured before the first objective became another."""
        return np.isnan(self.values)

    def failed(self) -> Bools:
        return self.valueless() & ~self.incomplete()

    def incomplete(self) -> Bools:
        return self.has(Placement.INCOMPLETE)

    def added(self) -> Bools:
        """Which were never asked for, and so are not charged to the budget."""
        return np.isnan(self.asked_at)

    def outside(self) -> Bools:
        return self.has(Placement.OUTSIDE)

    def unusable(self) -> Bools:
        """Which lie outside or lack a measurement. Users see both as outside."""
        return self.has(Placement.OUTSIDE | Placement.INCOMPLETE)

    def near(self) -> Bools:
        return self.has(Placement.NEAR) & ~self.unusable()

    def coarse(self) -> Bools:
        return self.has(Placement.COARSE)

    def stopped(self) -> Bools:
        return self.has(Placement.STOPPED)

    def related(self) -> Bools:
        return self.has(Placement.RELATED)

    def indirect(self) -> Bools:
        """Which are only a sign of what the objective is at their points."""
        return self.has(Placement.COARSE | Placement.STOPPED | Placement.RELATED)

    def counts(self) -> Bools:
        """Which are ranked, and so may be the best unless they failed."""
        counts: Bools = self.placements <= Placement.NEAR.value
        return counts

    def comparable(self) -> Bools:
        """Which count, or would if they had not been stopped."""
        comparable: Bools = self.placements & ~Placement.STOPPED.value <= Placement.NEAR.value
        return comparable

    def has(self, bits: int) -> Bools:
        """Which have any of these bits of `Placement`."""
        has: Bools = self.placements & int(bits) != 0
        return has

    def stopped_at(self) -> Ints:
        """The last step of each that was stopped, and 0 for the others."""
        steps = np.zeros(len(self), np.int64)
        for row, step in self.last_steps():
            steps[row] = step
        return steps

    def last_steps(self) -> list[tuple[int, int]]:
        """The row and the last step of each that was stopped."""
        rows = self.stopped().nonzero()[0].tolist() if self.curves else []
        return [(row, int(self.curves[self.ids.item(row)].item(-1, 0))) for row in rows]

    def stop_at(self, row: int, step: int) -> None:
        """Mark a row as stopped after that step or, for 0, as having run to its end."""
        self.placements[row] &= ~Placement.STOPPED.value
        if step:
            id_, measured = self.ids.item(row), self.measurements[row].tolist()
            curve = self.curves.get(id_, np.empty((0, 1 + len(measured))))
            if not len(curve) or curve[-1, 0] != step:
                self.curves[id_] = with_step(curve[curve[:, 0] < step], step, measured)
            self.placements[row] |= Placement.STOPPED.value

    def mark_if_incomplete(self, row: int, may_have_failed: bool) -> None:
        """For a row with new measurements. A stopped or failed one need not have them all."""
        self.placements[row] &= ~Placement.INCOMPLETE.value
        absent = np.isnan(self.measurements[row])
        failed = absent[0] and may_have_failed
        if absent.any() and not (failed or self.placements[row] & Placement.STOPPED.value):
            self.placements[row] |= Placement.INCOMPLETE.value

    def size(self) -> int:
        """About how many bytes they take."""
        size = 6 * self.ids.nbytes + self.x.nbytes + self.measurements.nbytes
        size += len(repr(self.notes)) if self.notes else 0
        if self.curves:
            size += sum(_BYTES_PER_CURVE + curve.nbytes for curve in self.curves.values())
        return size

    def take(self, index: Ints | Bools | Sequence[int] | slice) -> "ResultTable":
        """A copy of some rows."""
        *columns, notes, curves = vars(self).values()
        if isinstance(index, slice):
            taken = [column[index].copy() for column in columns]
        else:
            taken = [column[index] for column in columns]
        ids = taken[0].tolist() if notes or curves else ()
        return ResultTable(*taken, only(ids, notes), only(ids, curves))  # type: ignore[call-arg]


def only(ids: Sequence[int], by_id: dict[int, Any]) -> dict[int, Any]:
    return {id_: by_id[id_] for id_ in ids if id_ in by_id} if by_id else {}


def with_step(curve: Floats, step: int, measurements: list[float]) -> Floats:
    """A copy of the curve with one more row, in its place."""
    if not len(curve) or curve.item(-1, 0) < step:
        return np.concatenate([curve, [[step, *measurements]]])
    place = int(curve[:, 0].searchsorted(step))
    return np.concatenate([curve[:place], [[step, *measurements]], curve[place:]])


def join(parts: Sequence[ResultTable]) -> ResultTable:
    if len(parts) == 1:
        return parts[0]
    *columns, notes, curves = zip(*[vars(part).values() for part in parts], strict=True)
    noted = {id_: note for some in notes for id_, note in some.items()}
    drawn = {id_: curve for some in curves for id_, curve in some.items()}
    return ResultTable(*map(np.concatenate, columns), noted, drawn)  # type: ignore[call-arg, arg-type]
