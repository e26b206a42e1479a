"""The table of results: a whole history, filtered and sorted in one pass over its chunks."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from asktell_proto import ids, pb
from asktell_proto.shortening import shortened
from asktell_server import limits
from asktell_server.analysis import parameters, words
from asktell_server.analysis.kinds import kinds
from asktell_server.analysis.sampling import whole_summary
from asktell_server.errors import InvalidArgument
from asktell_server.ledger.history_summary import HistorySummary
from asktell_server.ledger.result_table import ResultTable
from asktell_server.sessions.live_session import Session
from asktell_solvers.arrays import Floats, Ints

MOST_ROWS = 2_000
_MOST_BYTES = 1_000_000
_MOST_FILTERS = 100
_NOTE_LENGTH = 300

Column = Callable[[ResultTable], Floats]


async def find_results(session: Session, request: pb.FindResultsRequest) -> pb.ResultRows:
    limits.at_most("count", request.count, MOST_ROWS)
    limits.at_most("the number of filters", len(request.filters), _MOST_FILTERS)
    columns = _Columns(session, await whole_summary(session))
    filters = [(columns.named(each.column), *_ends(each)) for each in request.filters]
    major, minor = columns.order(request.sort_by, request.descending)
    table, leaders = pb.ResultRows(), _Leaders(request.skip + request.count)
    for chunk in session.state.history.read():
        passes = np.ones(len(chunk), dtype=bool)
        for column, low, high in filters:
            cells = column(chunk)
            passes &= (cells >= low) & (cells <= high)
        table.found += int(passes.sum())
        leaders.add(major(chunk)[passes], minor(chunk)[passes], chunk.ids[passes])
        await session.give_way()
    wanted, size = leaders.ids()[request.skip :], 0
    if not wanted or not (rows := _rows(session, wanted)):
        return table
    for row in columns.messages(rows):
        table.rows.append(row)
        if (size := size + row.ByteSize()) > _MOST_BYTES:
            break
    return table


def _ends(bounded: pb.Filter) -> tuple[float, float]:
    low = bounded.low if bounded.HasField("low") else -math.inf
    return low, bounded.high if bounded.HasField("high") else math.inf


def _rows(session: Session, wanted: list[int]) -> ResultTable | None:
    """In that order. No more are read than could fit in an answer."""
    state = session.state
    width = 8 * (state.rules.dimension + len(state.scoring.names))
    places = {id_: place for place, id_ in enumerate(wanted[: 1 + _MOST_BYTES // width])}
    rows = state.history.find(list(places))
    return rows and rows.take(np.argsort([places[id_] for id_ in rows.ids.tolist()]))


class _Leaders:
    """The ids that come first by two keys, of all that it is shown. Ties keep their order."""

    def __init__(self, count: int) -> None:
        self._count, self._held = count, 0
        self._parts: list[tuple[Floats, Floats, Ints]] = []

    def add(self, major: Floats, minor: Floats, ids: Ints) -> None:
        self._parts.append((major, minor, ids))
        self._held += len(ids)
        if self._held > 2 * self._count:
            self._thin()

    def ids(self) -> list[int]:
        return self._thin().tolist() if self._parts else []

    def _thin(self) -> Ints:
        major, minor, ids = map(np.concatenate, zip(*self._parts, strict=True))
        first = np.lexsort((minor, major))[: self._count]
        self._parts, self._held = [(major[first], minor[first], ids[first])], len(first)
        return ids[first]


class _Columns:
    """The columns that overview.proto lists, as functions of some rows."""

    def __init__(self, session: Session, summary: HistorySummary) -> None:
        self._session, self._scoring = session, session.state.scoring
        self._causes, self._best_ids = summary.places_of_causes, session.state.front_ids()

    def named(self, name: str) -> Column:
        plain: dict[str, Column] = {
            "number": lambda rows: rows.numbers.astype(float),
            "kind": self._kinds,
            "cause": self._causes,
            "seconds": _seconds,
        }
        if name in plain:
            return plain[name]
        family, _, digits = name.partition(" ")
        place = int(digits) if digits.isdecimal() and len(digits) < 9 else math.inf
        if family == "measurement" and place < len(self._scoring.names):
            return lambda rows: rows.measurements[:, int(place)]
        if family == "parameter" and place < self._session.state.rules.dimension:
            return lambda rows: rows.x[:, int(place)]
        raise InvalidArgument(
            f"this session has no column {name[:200]!r}; use {', '.join(plain)}, "
            "'measurement N' or 'parameter N', from 0"
        )

    def order(self, name: str, descending: bool) -> tuple[Column, Column]:
        """Two keys. NumPy sorts NaN last."""
        if not name:
            return self._kinds, self._shortfalls
        column, sign = self.named(name), -1 if descending else 1
        return lambda rows: sign * column(rows), lambda rows: np.zeros(len(rows))

    def _kinds(self, rows: ResultTable) -> Floats:
        return kinds(rows, self._scoring.violations(rows), self._best_ids).astype(float)

    def _shortfalls(self, rows: ResultTable) -> Floats:
        infeasible = self._kinds(rows) == pb.RESULT_KIND_INFEASIBLE
        return np.where(infeasible, self._scoring.violations(rows), self._scoring.losses(rows))

    def messages(self, rows: ResultTable) -> Iterator[pb.ResultRow]:
        found = zip(self._kinds(rows), _seconds(rows), self._causes(rows), strict=True)
        violations = self._scoring.violations(rows)
        for row, (kind, seconds, cause) in enumerate(found):
            id_, x = int(rows.ids[row]), rows.x[row].tolist()
            yield pb.ResultRow(
                id=ids.to_text(id_),
                number=int(rows.numbers[row]),
                kind=pb.ResultKind.Name(int(kind)),
                measurements=rows.measurements[row, : len(self._scoring.names)].tolist(),
                x=x,
                json=parameters.as_json(x, self._session),
                seconds=None if math.isnan(seconds) else seconds,
                cause=None if math.isnan(cause) else int(cause),
                note=_note(*rows.notes.get(id_, ("", {}))),
                breaks_limit=bool(violations[row] > 0),
            )


def _seconds(rows: ResultTable) -> Floats:
    return rows.told_at - rows.asked_at


def _note(message: str, side_outputs: dict[str, object]) -> str:
    outputs = ", ".join(f"{name} {value}" for name, value in side_outputs.items())
    return shortened("; ".join(filter(None, [words.gist(message), outputs])), _NOTE_LENGTH)
