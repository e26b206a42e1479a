"""Checks the results in a request, and turns them into rows of measurements."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from asktell_proto import codec, pb
from asktell_proto.limits import INFO_BYTES, MESSAGE_LENGTH
from asktell_server import limits
from asktell_server.api.requests import check_step, points
from asktell_server.errors import InvalidArgument
from asktell_server.ledger.ledger import TellArgs
from asktell_server.ledger.progress import result_of
from asktell_server.ledger.result_table import Curves
from asktell_server.ledger.scoring import Scoring
from asktell_server.sessions.spec import CompiledSpec
from asktell_solvers.arrays import Floats

_OUTCOMES = frozenset(pb.Outcome.values())
_NOTHING = np.empty(0)

WithResults = pb.TellRequest | pb.AddEvaluationsRequest | pb.AmendEvaluationsRequest


def read(
    ids: Sequence[int],
    request: WithResults,
    spec: CompiledSpec,
    scoring: Scoring,
    stopped_at: Mapping[int, int] | None = None,
) -> TellArgs:
    """With a row of NaN for each that has failed. `stopped_at` holds unless it gives an outcome."""
    count, parsed = len(ids), TellArgs(ids, _NOTHING)
    valueless: set[int] = set()
    if stopped_at:
        parsed.stopped_at.update(stopped_at)
    if details := request.details:
        limits.at_most("details: their number", len(details), count)
        valueless = _read_details(parsed, details, spec)
    if all(map(valueless.__contains__, ids)) and not (
        request.values or request.measurements or request.residuals
    ):
        parsed.measurements = np.full((count, scoring.width), math.nan)
        return parsed
    failed = [row for row, id_ in enumerate(ids) if id_ in valueless] if valueless else []
    stopped = (
        [row for row, id_ in enumerate(ids) if parsed.stopped_at.get(id_)]
        if parsed.stopped_at
        else []
    )
    if request.measurements:
        parsed.measurements = _measurements(request, count, scoring)
    else:
        try:
            parsed.measurements = _short_form(request, count, failed + stopped, scoring)
        except InvalidArgument as error:
            if not spec.message.limits:
                raise
            names = ", ".join(scoring.names[:30])
            raise InvalidArgument(
                f"{error.message}. As its limits have names, give measurements instead: {names}"
            ) from None
    if scoring.residual_count or request.residuals:
        parsed.measurements = _with_residuals(parsed.measurements, request, failed, scoring)
    finite = np.isfinite(parsed.measurements)
    if failed or np.count_nonzero(finite) < finite.size:
        for row in stopped:  # it may lack all but the first objective
            finite[row] = finite[row, 0]
            if finite[row, 0]:
                parsed.measurements[row] = result_of(parsed.measurements[row].tolist())
        finite[failed] = False
        _mark_failures(parsed, np.flatnonzero(~finite.all(axis=1)).tolist(), valueless, scoring)
    return parsed


def _measurements(request: WithResults, count: int, scoring: Scoring) -> Floats:
    if request.values or request.constraints:
        raise InvalidArgument("give either measurements, or values and constraints")
    return _rows("measurements", request.measurements, count, len(scoring.names))


def _short_form(request: WithResults, count: int, failed: list[int], scoring: Scoring) -> Floats:
    given = request.values or (np.zeros(count) if request.residuals else ())
    values = _rows("values", given, count, len(scoring.objectives))
    if not (scoring.limits or request.constraints):
        return values
    constraints = request.constraints or _if_all_failed(values, failed, scoring.constraint_count)
    return scoring.measurements(
        values, _rows("constraints", constraints, count, scoring.constraint_count)
    )


def _with_residuals(
    named: Floats, request: WithResults, failed: list[int], scoring: Scoring
) -> Floats:
    given = request.residuals or _if_all_failed(named[:, :1], failed, scoring.residual_count)
    return scoring.with_residuals(
        named, _rows("residuals", given, len(named), scoring.residual_count)
    )


def _if_all_failed(values: Floats, failed: list[int], width: int) -> Floats:
    """What stands for a field that was left empty, as it may be if no result needs it."""
    needed = np.isfinite(np.delete(values, failed, axis=0)).all(axis=1).any()
    return np.full(0 if needed else len(values) * width, math.nan)


def _rows(field: str, numbers: Any, count: int, width: int) -> Floats:
    if len(numbers) != count * width:
        raise InvalidArgument(
            f"{field} has {len(numbers)} numbers for {count} ids, but the session declares "
            f"{width} for each"
        )
    return codec.floats(numbers).reshape(count, width)


def _read_details(result: TellArgs, details: Sequence[pb.Detail], spec: CompiledSpec) -> set[int]:
    """Returns the ids whose outcome is not DONE."""
    known, valueless, moved = set(result.ids), set(), {}
    for detail in details:
        if detail.id not in known:
            raise InvalidArgument(f"details: {detail.id} is not among the ids of this request")
        if detail.outcome not in _OUTCOMES:
            raise InvalidArgument(f"details: {detail.outcome} is not an outcome")
        if detail.info and pb.Detail(info=detail.info).ByteSize() > INFO_BYTES:
            raise InvalidArgument(
                f"details: the info of {detail.id} is over {INFO_BYTES} bytes; "
                "keep large outputs in files, and tell their paths"
            )
        if detail.outcome in (pb.OUTCOME_FAILED, pb.OUTCOME_HANDED_BACK):
            valueless.add(detail.id)
        if detail.outcome == pb.OUTCOME_HANDED_BACK:
            result.handed_back.add(detail.id)
        _read_step(result, detail, spec.message.steps)
        if detail.message or detail.info:
            message = detail.message[-MESSAGE_LENGTH:]
            result.notes[detail.id] = (message, codec.from_scalars(detail.info))
        if detail.x or detail.HasField("params"):
            named = [detail.params] if detail.HasField("params") else []
            moved[detail.id] = points("details", detail.x, named, spec.columns)
            if len(moved[detail.id]) != (width := len(spec.columns)):
                raise InvalidArgument(f"details.x must be one point of {width} numbers")
    if moved:
        x = spec.points("details.x", np.concatenate(list(moved.values())))
        result.moved = dict(zip(moved, x, strict=True))
    return valueless


def _read_step(result: TellArgs, detail: pb.Detail, steps: int) -> None:
    if detail.outcome == pb.OUTCOME_STOPPED:
        check_step("details", detail.step, steps)
        result.stopped_at[detail.id] = detail.step
    elif detail.outcome and detail.id in result.stopped_at:
        result.stopped_at[detail.id] = 0
    if detail.outcome == pb.OUTCOME_DONE and detail.step == steps > 0:
        result.completed.add(detail.id)


def _mark_failures(
    result: TellArgs, rows: list[int], explained: set[int], scoring: Scoring
) -> None:
    for row in rows:
        id_, measured = result.ids[row], result.measurements[row]
        message, info = result.notes.get(id_, ("", {}))
        if not message and id_ not in explained:
            result.notes[id_] = (_why_failed(measured, scoring), info)
    result.measurements[rows] = math.nan


def _why_failed(measured: Floats, scoring: Scoring) -> str:
    residuals = scoring.residuals(measured[None])[0]
    for place in np.flatnonzero(~np.isfinite(residuals))[:1]:
        return f"residual {place + 1} was {residuals[place]}"
    column = int(np.isfinite(measured).argmin())
    name = scoring.names[column]
    return f"{'the value' if name == 'value' else name} was {measured[column]}"


def curves(messages: Sequence[pb.Curve], count: int, steps: int, scoring: Scoring) -> Curves:
    """Those of `count` added results, by row."""
    found = {}
    for curve in filter(lambda each: each.steps, messages):
        if not 0 <= curve.id < count:
            raise InvalidArgument(f"curves: {curve.id} is not the number of a row, from 0")
        check_step("curves", min(curve.steps), steps)
        check_step("curves", max(curve.steps), steps)
        reported = codec.floats(curve.steps)
        if (np.diff(reported) <= 0).any():
            raise InvalidArgument(f"curves: the steps of row {curve.id} must rise")
        rows = _rows("curves.measurements", curve.measurements, len(reported), len(scoring.names))
        found[curve.id] = np.column_stack([reported, rows])
    return found
