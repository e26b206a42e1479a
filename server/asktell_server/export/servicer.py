"""ExportEvaluations: a session as a file, in pieces small enough to keep no evaluator waiting."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from dataclasses import dataclass, field

import msgspec
import numpy as np
from numpy.typing import NDArray

from asktell_proto import pb
from asktell_proto import table_text as text
from asktell_proto.table import Layout, ResultColumns, Table
from asktell_server.ledger.result_table import ResultTable
from asktell_server.sessions import description
from asktell_server.sessions.catalog import Catalog
from asktell_server.sessions.live_session import Session

_CELLS_PER_PIECE = 20_000
_BYTES_PER_MESSAGE = 1_000_000
_BYTE_ORDER_MARK = "\ufeff".encode()


@dataclass
class _Survey:
    """What the start of a file must know of all its rows."""

    last_number: int = 0
    """Later results are left out, as they may need columns that the header lacks."""
    info_keys: set[str] = field(default_factory=set)
    any_marked: bool = False
    any_related: bool = False
    is_ascii: bool = True


class ExportServicer:
    """The part of the service that writes tables."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    async def ExportEvaluations(
        self, request: pb.ExportEvaluationsRequest
    ) -> AsyncIterator[pb.ExportEvaluationsResponse]:
        session = await self._catalog.get(request.session)
        layout = Layout.of(description.full_spec(session))
        if request.pending:
            survey, tables = _Survey(), _candidate_tables(session, layout, list(request.ids))
        else:
            read = _front(session) if request.front else session.state.history.read
            survey = await _survey(session, read())
            tables = _result_tables(session, read(), layout, survey)
        decimal, names, header = "," if request.decimal_comma else ".", next(tables), b""
        if not request.json_lines:
            is_ascii = survey.is_ascii and _is_ascii([layout.names, layout.columns.indexed])
            mark = _BYTE_ORDER_MARK if request.byte_order_mark and not is_ascii else b""
            header = mark + text.csv_header(names, decimal)
        for piece in _messages(header, 0):
            yield piece
        session.check_open()
        for table in tables:
            data = text.json_lines(table) if request.json_lines else text.csv_rows(table, decimal)
            for piece in _messages(data, len(table[layout.id])):
                yield piece
            await session.give_way()


def _messages(data: bytes, rows: int) -> Iterator[pb.ExportEvaluationsResponse]:
    """At least one. Long texts can make even a few rows too much for a message."""
    yield pb.ExportEvaluationsResponse(data=data[:_BYTES_PER_MESSAGE], rows=rows)
    for start in range(_BYTES_PER_MESSAGE, len(data), _BYTES_PER_MESSAGE):
        yield pb.ExportEvaluationsResponse(data=data[start : start + _BYTES_PER_MESSAGE])


def _candidate_tables(session: Session, layout: Layout, wanted: list[int]) -> Iterator[Table]:
    """The first has no rows, and gives the header."""
    candidates = session.state.candidates
    pending = {*candidates.held, *candidates.returned}
    ids = np.array([id_ for id_ in wanted or sorted(pending) if id_ in pending], dtype=np.int64)
    x = candidates.points(ids.tolist()) if len(ids) else np.empty((0, len(layout.columns)))
    for rows in (slice(0), *_slices(len(ids), len(layout.names))):
        yield layout.candidates(ids[rows], x[rows])


def _front(session: Session) -> Callable[[], Iterator[ResultTable]]:
    """Reads like the history, but always gives the front as it is now."""
    front = session.state.history.find(session.state.front_ids().tolist())
    chunks = [front.take(front.values.argsort(stable=True))] if front else []
    return lambda: iter(chunks)


def _result_tables(
    session: Session, chunks: Iterable[ResultTable], layout: Layout, survey: _Survey
) -> Iterator[Table]:
    """The first has no rows, and gives the header."""
    nothing, width = np.empty(0), session.state.scoring.width
    x, no = np.empty((0, len(layout.columns))), np.empty(0, dtype=bool)
    empty = ResultColumns(
        np.empty(0, np.int64), x, np.empty((0, width)), no, no, [], nothing, nothing, {}, {}
    )
    optional = (survey.info_keys, survey.any_marked, survey.any_related)
    header = layout.results(empty, *optional)
    yield header
    for chunk in chunks:
        evaluators = np.array(list(session.state.evaluators), dtype=object)
        count = int(np.count_nonzero(chunk.numbers <= survey.last_number))
        for rows in _slices(count, len(header) + layout.steps * width):
            results = _columns(chunk.take(rows), evaluators)
            yield layout.results(results, *optional)


def _slices(count: int, width: int) -> list[slice]:
    size = 1 + _CELLS_PER_PIECE // width
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def _columns(results: ResultTable, evaluators: NDArray[np.object_]) -> ResultColumns:
    stopped = results.take(results.stopped() & ~results.failed())
    return ResultColumns(
        results.ids,
        results.x,
        results.measurements,
        near=results.near(),
        outside=results.unusable(),
        evaluators=evaluators[results.evaluators].tolist(),
        asked_at=results.asked_at,
        told_at=results.told_at,
        messages={id_: message for id_, (message, _) in results.notes.items()},
        info={id_: info for id_, (_, info) in results.notes.items()},
        stopped_at=dict(zip(stopped.ids.tolist(), stopped.stopped_at().tolist(), strict=True)),
        related=set(results.ids[results.related()].tolist()),
        curves=results.curves,
        incomplete=set(results.ids[results.incomplete()].tolist()),
    )


async def _survey(session: Session, chunks: Iterable[ResultTable]) -> _Survey:
    state = session.state
    survey = _Survey(state.history.appended, is_ascii=_is_ascii(list(state.evaluators)))
    for chunk in chunks:
        survey.info_keys.update(*(info for _, info in chunk.notes.values()))
        survey.any_marked |= bool((chunk.near() | chunk.unusable()).any())
        survey.any_related |= bool(chunk.related().any())
        survey.is_ascii = survey.is_ascii and _is_ascii(chunk.notes)
        await session.give_way()
    return survey


def _is_ascii(content: object) -> bool:
    return msgspec.json.encode(content).isascii()
