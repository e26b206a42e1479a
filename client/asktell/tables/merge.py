"""Works out what rows change in a session. Every row is checked before anything is sent."""

import hashlib
import logging
import math
import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from asktell.errors import Conflict
from asktell.outcome import HandBack, Infeasible, Outcome
from asktell.tables.cells import Number
from asktell.tables.changes import Changes
from asktell.tables.known import Known
from asktell.tables.matching import pair_up
from asktell.tables.rows import Cancel, LeftOut, Row, by_run, outcome
from asktell_proto import ids
from asktell_proto.codec import Value

log = logging.getLogger("asktell")

_NO_ROW = "%s no longer has a row for %s. Those results stay until you `asktell retract` them."

Differences = Literal["refuse", "correct", "repeat", "follow"]
"""What to make of a row that disagrees with a result. `follow` is for the files in `earlier`."""

FOLLOWED = "earlier: "
"""How the source of a result from such a file begins."""


def merge(known: Known, rows: Sequence[Row], source: str, how: Differences) -> Counter[str]:
    """Returns the number of rows by what became of them. Added results remember `source`."""
    changes, named_ids = Changes(), {row.id for row in rows}
    for run, its_rows in by_run(rows).items():
        plan = _Plan(known, changes, run or source, how, run)
        for row in its_rows:
            plan.take(row)
        plan.drop_known(named_ids)
    return changes.send(known, source, _sheet_key(rows, source))


def _sheet_key(rows: Sequence[Row], source: str) -> str:
    """The same whenever one sheet is told. A lone row may be a script's next report on its id."""
    if len(rows) == 1:
        return secrets.token_hex(8)
    content = ascii([source, sorted({row.id for row in rows} - {0})])
    return hashlib.sha256(content.encode()).hexdigest()[:16]


class _Plan:
    """Works out the changes that a table's rows call for. They are all of one `related` run, or all
    of this run itself, and are compared only with its results."""

    def __init__(
        self, known: Known, changes: Changes, source: str, how: Differences, related: str
    ) -> None:
        self._known = known
        self._source = source
        self._how = how
        self._related = related
        self._new: list[Row] = []
        self.changes = changes

    def take(self, row: Row) -> None:
        changes, is_pending = self.changes, row.id in self._known.pending
        if row.result is None:
            changes.counts["still pending" if is_pending else "without a value"] += 1
        elif isinstance(row.result, LeftOut):
            changes.counts[str(row.result)] += 1
        elif isinstance(row.result, Cancel | HandBack) and not is_pending:
            changes.counts["no longer pending"] += 1
        elif isinstance(row.result, Cancel):
            changes.cancel.append(row.id)
        elif isinstance(row.result, HandBack):
            changes.again.append(row)
        elif row.id in self._known.places:
            self._compare(row, self._known.places[row.id])
        else:
            (changes.tell if row.id else self._new).append(row)

    def _compare(self, row: Row, place: int) -> None:
        known, changes, strictly = self._known, self.changes, self._how == "correct"
        told = known.measured[place].tolist()
        moved = not all(map(Number.stands_for, row.point, known.x[place].tolist()))
        same = [n.stands_for(t, strictly=strictly) for n, t in zip(row.measured, told, strict=True)]
        if row.stopped_at != known.stopped_at[place]:
            same = [False] * len(same)
        if all(same) and not moved and self._has_new_info(row, place):
            if isinstance(row.result, Outcome):
                row = replace(row, result=self._outcome(row, told, row.result.info))
            changes.correct.append(replace(row, id=known.ids[place]))
        elif all(same) and not moved:
            changes.counts["already known"] += 1
        elif self._how == "repeat":
            changes.add.append(row)
        elif self._how != "correct":
            raise Conflict(self._disagreement(row, place, moved))
        else:  # what is merely rounded keeps its digits
            kept = [t if s else n.value for n, t, s in zip(row.measured, told, same, strict=True)]
            row = replace(row, id=known.ids[place])
            if isinstance(row.result, Outcome):
                row.result = self._outcome(row, kept, {})
            (changes.move if moved else changes.correct).append(row)

    def _outcome(self, row: Row, numbers: list[float], info: Mapping[str, Value]) -> Outcome:
        return replace(outcome(self._known.layout, numbers, info), stopped_at=row.stopped_at)

    def _has_new_info(self, row: Row, place: int) -> bool:
        """Whether the file that a result follows now has other side outputs for it."""
        known, info = self._known, row.info
        if not (self._how == "follow" and info and known.sources[place] == self._source):
            return False
        old = known.info.get(known.ids[place], {})
        new = {name: old[name] for name in known.former_parameters.intersection(old)} | dict(info)
        return repr(sorted(new.items())) != repr(sorted(old.items()))  # NaN differs from itself

    def _disagreement(self, row: Row, place: int, moved: bool) -> str:
        known, id_ = self._known, ids.to_text(self._known.ids[place])
        told = dict(zip(known.layout.given, known.measured[place].tolist(), strict=True))
        if known.layout.residuals:  # too many to list
            pairs = zip(told.items(), row.measured, strict=True)
            told = dict([entry for entry, number in pairs if not number.stands_for(entry[1])][:3])
        if step := known.stopped_at[place]:
            told["stopped at step"] = step
        if moved:
            told |= known.parameters.params(known.x[place].tolist())
        words = ", ".join(f"{name} {value}" for name, value in told.items())
        advice = (
            "Mend or remove the row, or `asktell retract` that result"
            if self._how == "follow"
            else "To replace that, tell or import it with --correct; if it is another "
            "measurement, with --repeats"
        )
        return (
            f"{row.place}: this differs from what {id_} already has ({words}), so none of the "
            f"rows was taken. {advice}"
        )

    def drop_known(self, named_ids: set[int]) -> None:
        """Recognize the rows that are to be added, first by all their numbers, then by point."""
        known, how, rows = self._known, self._how, self._new
        select = partial(known.places_from, related=self._related)
        # As a repeat, even an equal row is new, unless this very file has brought it before.
        places = select(lambda name: how != "repeat" or name in (self._source, ""))
        if how == "follow" and known.session.spec.noisy:  # each file has its own measurements
            places = select(lambda n: n == self._source or not n.startswith(FOLLOWED))
        places = [place for place in places if known.ids[place] not in named_ids]
        pairs = pair_up([row.numbers for row in rows], known.numbers, places)
        if not self._takes_repeats(is_new_file=not pairs):
            others = {index: row for index, row in enumerate(rows) if index not in pairs}
            pairs |= self._pair_by_point(others, set(places).difference(pairs.values()))
        if how == "correct" and self._source:
            others = {index: row for index, row in enumerate(rows) if index not in pairs}
            pairs |= self._pair_by_result(others, set(places).difference(pairs.values()))
        for index, row in enumerate(rows):
            if index in pairs:
                self._compare(row, pairs[index])
            else:
                self.changes.add.append(row)

    def _pair_by_result(self, rows: dict[int, Row], places: set[int]) -> dict[int, int]:
        """Rows whose point has been mended since this file brought them. A result that has no row
        at all stays, as the file's name may have been used again."""
        rows = {index: row for index, row in rows.items() if isinstance(row.result, Outcome)}
        known, indexes = self._known, list(rows)
        own = [place for place in sorted(places) if known.sources[place] == self._source]
        pairs = pair_up([row.measured for row in rows.values()], known.measured, own)
        if left := sorted(set(own).difference(pairs.values())):
            names = " ".join(ids.to_text(known.ids[place]) for place in left[:20])
            log.warning(_NO_ROW, self._source, names)
        return {indexes[index]: place for index, place in pairs.items()}

    def _takes_repeats(self, is_new_file: bool) -> bool:
        """Whether another value at a known point is simply one more measurement."""
        if self._how in ("repeat", "correct"):
            return self._how == "repeat"
        if self._related:  # its points may differ in parameters that this run lacks
            return True
        return self._known.session.spec.noisy and (is_new_file or self._how == "follow")

    def _pair_by_point(self, rows: dict[int, Row], places: set[int]) -> dict[int, int]:
        known = self._known
        if self._how == "follow":  # a file may hold repeats, and a failure may have been retried
            places = places.difference(known.places_from(lambda name: name == self._source))
            places = {place for place in places if not math.isnan(known.measured[place, 0])}
            rows = {i: row for i, row in rows.items() if not isinstance(row.result, Infeasible)}
        indexes = list(rows)
        pairs = pair_up([row.point for row in rows.values()], known.x, sorted(places))
        return {indexes[index]: place for index, place in pairs.items()}
