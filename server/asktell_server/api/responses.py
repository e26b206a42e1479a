"""Pages of results, and the list of solvers, as messages."""

import math
from itertools import islice

import numpy as np

from asktell_proto import codec, pb
from asktell_server import limits
from asktell_server.ledger.result_table import Placement, ResultTable, only
from asktell_server.sessions import scoring_spec
from asktell_server.sessions.live_session import Session
from asktell_server.solving.driver import SOLVER_ERRORS
from asktell_solvers.arrays import Bools
from asktell_solvers.registry import solver_class, solver_names


def history_page(
    session: Session, first: int, size: int, only_front: bool, with_curves: bool
) -> pb.ListEvaluationsResponse:
    """The results from that place in the order told."""
    chunks = session.state.history.read(first, session.state.front_ids() if only_front else None)
    page, room = pb.ListEvaluationsResponse(), limits.RESPONSE_BYTES
    for chunk in filter(None, chunks):
        added, room = _add_rows(page, session, chunk, size - len(page.ids), room, with_curves)
        if added < len(chunk):
            page.next_page_token = str(chunk.numbers[added])
            break
    return page


def pending_page(
    session: Session, first: int, size: int, with_curves: bool
) -> pb.ListEvaluationsResponse:
    """The pending candidates from that id on."""
    state = session.state
    candidates = state.candidates
    leases = {id_: candidates.held[id_] for id_ in candidates.held} | candidates.returned
    page = pb.ListEvaluationsResponse()
    # One more than fits, for the token.
    most = min(size, limits.RESPONSE_BYTES // _row_bytes(session))
    if not (ids := sorted(id_ for id_ in leases if id_ >= first)[: most + 1]):
        return page
    rows = ResultTable(
        ids=np.array(ids),
        numbers=np.zeros(len(ids), dtype=np.int64),
        x=candidates.points(ids),
        placements=np.full(len(ids), Placement.INSIDE.value),
        measurements=np.full((len(ids), state.scoring.width), math.nan),
        asked_at=np.array([leases[id_].asked_at for id_ in ids]),
        told_at=np.full(len(ids), math.nan),
        evaluators=np.array([state.evaluator_number(leases[id_].evaluator) for id_ in ids]),
        notes={},
    )
    if state.progress and with_curves:
        curves = ((id_, state.progress.curve_of(id_, leases[id_].evaluator)) for id_ in ids)
        rows.curves = {id_: curve for id_, curve in curves if len(curve)}
    added, _ = _add_rows(page, session, rows, most, limits.RESPONSE_BYTES, with_curves)
    held = [id_ for id_ in ids[:added] if id_ in candidates.held]
    page.leased_ids.extend(id_ for id_ in held if leases[id_].seconds is not None)
    page.next_page_token = str(ids[added]) if added < len(ids) else ""
    return page


def _row_bytes(session: Session) -> int:
    scoring = session.state.scoring
    return 8 * (9 + session.state.rules.dimension + scoring.constraint_count + scoring.width)


def _add_rows(
    page: pb.ListEvaluationsResponse,
    session: Session,
    rows: ResultTable,
    most: int,
    room: int,
    with_curves: bool,
) -> tuple[int, int]:
    """Add the first rows that fit in `room` bytes. Returns their number, and the room left."""
    sizes = np.full(len(rows), _row_bytes(session))
    places, first_rows, inverse = np.unique(rows.evaluators, return_index=True, return_inverse=True)
    everyone = list(islice(session.state.evaluators, places[-1] + 1))
    names = [everyone[place] for place in places]
    sizes[first_rows] += [len(name.encode()) + 4 for name in names]
    details = _details(rows)
    for row, detail in details.items():
        sizes[row] += detail.ByteSize() + 8
    if with_curves and rows.curves:
        sizes += [
            rows.curves[id_].nbytes + 32 if id_ in rows.curves else 0 for id_ in rows.ids.tolist()
        ]
    count = min(most, int(np.searchsorted(np.cumsum(sizes), room)))
    used, evaluators = np.unique(inverse[:count], return_inverse=True)
    scoring = session.state.scoring
    columns = ("ids", "x", "values", "measurements", "numbers", "asked_at", "told_at")
    arrays = {name: getattr(rows, name)[:count] for name in columns}
    arrays["constraints"] = scoring.constraints(arrays["measurements"])
    arrays["residuals"] = scoring.residuals(arrays["measurements"])
    named = 0 if scoring_spec.is_short_form(scoring) else len(scoring.names)
    arrays["measurements"] = arrays["measurements"][:, :named]
    for name, marked in _marks(rows).items():
        arrays[name] = arrays["ids"][marked[:count]]
    codec.put_arrays(page, **arrays, evaluators=evaluators + len(page.evaluator_names))
    page.evaluator_names.extend(names[index] for index in used)
    page.details.extend(detail for row, detail in details.items() if row < count)
    if with_curves and rows.curves:
        for id_, curve in only(arrays["ids"].tolist(), rows.curves).items():
            message = page.curves.add(id=id_, steps=curve[:, 0].astype(int).tolist())
            codec.put_arrays(message, measurements=curve[:, 1:])
    return count, room - int(sizes[:count].sum())


def _marks(rows: ResultTable) -> dict[str, Bools]:
    return {
        "near_ids": rows.near(),
        "outside_ids": rows.unusable(),
        "stopped_ids": rows.stopped() & ~rows.failed(),
        "incomplete_ids": rows.incomplete(),
        "related_ids": rows.related(),
    }


def _details(rows: ResultTable) -> dict[int, pb.Detail]:
    """By row, for those that have a message or side outputs, or were stopped."""
    details, steps = {}, np.where(rows.failed(), 0, rows.stopped_at()).tolist()
    for row, id_ in enumerate(rows.ids.tolist() if rows.notes or rows.curves else ()):
        if id_ in rows.notes or steps[row]:
            message, info = rows.notes.get(id_, ("", {}))
            details[row] = pb.Detail(id=id_, message=message, info=codec.to_scalars(info))
            if steps[row]:
                details[row].outcome, details[row].step = pb.OUTCOME_STOPPED, steps[row]
    return details


def solvers() -> list[pb.SolverInfo]:
    return [_solver_info(name) for name in solver_names()]


def _solver_info(name: str) -> pb.SolverInfo:
    try:
        solver = solver_class(name)
    except SOLVER_ERRORS as error:
        return pb.SolverInfo(name=name, summary=f"It cannot be loaded: {error!r:.500}")
    options = [
        pb.OptionInfo(
            name=option.name,
            type=option.kind.__name__,
            default_value=codec.to_scalar(option.default),
            meaning=option.meaning,
            choices=option.choices,
        )
        for option in solver.options
    ]
    return pb.SolverInfo(name=name, summary=solver.summary, options=options)
