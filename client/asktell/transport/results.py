"""Results on their way from an objective to the server."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from asktell.errors import InvalidInput
from asktell.outcome import HandBack, Infeasible, Outcome
from asktell.transport import arguments
from asktell.transport.result_forms import (
    MalformedResult,
    Measured,
    check_step,
    one_per_point,
    progress_row,
    read_result,
    with_constraints,
)
from asktell.transport.roles import Roles
from asktell_proto import codec, pb
from asktell_proto.limits import INFO_BYTES, MESSAGE_LENGTH
from asktell_proto.params import Columns

WithResults = pb.TellRequest | pb.AddEvaluationsRequest | pb.AmendEvaluationsRequest


class Note(NamedTuple):
    """What a result says beyond its measurements."""

    outcome: int = pb.OUTCOME_DONE
    message: str = ""
    info: Mapping[str, codec.Value] = {}
    step: int = 0


@dataclass
class Results:
    """Results that are checked against their session's roles, and ready to be sent."""

    roles: Roles
    ids: list[int] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    """Of the first objective; NaN for a failure."""
    rows: dict[int, Measured] = field(default_factory=dict)
    """By place in `ids`: the results that are more than one number."""
    notes: dict[int, Note] = field(default_factory=dict)
    curves: dict[int, dict[int, list[float]]] = field(default_factory=dict)
    """By id and step. `write_to` writes them only for results that are added."""

    @classmethod
    def of(cls, ids: Sequence[int], values: Any, constraints: Any, roles: Roles) -> "Results":
        """From the arguments of `Session.tell`, `add` or `correct`."""
        results, count = cls(roles), len(ids)
        try:
            values = one_per_point(values, count, roles)
            if constraints is not None:
                values = with_constraints(values, constraints, roles)
            for id_, value in zip(ids, values, strict=True):
                results.add(id_, value)
            results._check_one_form()
        except (TypeError, ValueError) as error:
            raise InvalidInput(f"values: {error}") from None
        return results

    def add(self, id_: int, result: Any) -> None:
        """Take what an objective returns, or an exception that stands for a failure or a hand-back.
        Raises TypeError or ValueError, having changed nothing, for anything else."""
        if isinstance(result, float) and self.roles.is_one_number:
            self.values.append(float(result))
            self.ids.append(id_)
            return None
        if isinstance(result, BaseException):
            if isinstance(result, Infeasible):  # one from a table has its curve
                self._add_curve(id_, getattr(result, "curve", {}))
            handed_back = isinstance(result, HandBack)
            return self.add_failure(id_, str(result), handed_back, getattr(result, "info", {}))
        measured, info = read_result(result, self.roles)
        if isinstance(result, Outcome):
            self._add_curve(id_, result.curve)
        if isinstance(result, Outcome) and result.stopped_at:
            step = check_step(result.stopped_at, self.roles)
            self.notes[id_] = Note(pb.OUTCOME_STOPPED, "", _plain_info(info), step)
        elif info:
            self.notes[id_] = Note(info=_plain_info(info))
        if measured.limited or len(measured.values) > 1 or len(measured.residuals):
            self.rows[len(self.ids)] = measured
        self.values.append(measured.values[0])
        self.ids.append(id_)

    def _add_curve(self, id_: int, curve: Mapping[int, Any]) -> None:
        if curve:
            self.curves[id_] = {
                check_step(step, self.roles): progress_row(value, self.roles)
                for step, value in sorted(curve.items())
            }

    def add_failure(
        self, id_: int, message: str, handed_back: bool = False, info: Mapping[str, Any] = {}
    ) -> None:
        outcome = pb.OUTCOME_HANDED_BACK if handed_back else pb.OUTCOME_FAILED
        message = codec.valid_text(message[-MESSAGE_LENGTH:])
        self.notes[id_] = Note(outcome, message, _plain_info(info))
        self.values.append(math.nan)
        self.ids.append(id_)

    def mark_as_whole(self, ids: Iterable[int] = ()) -> None:
        """Say that these, and any whose curve has the last step, ran to the end. They then count
        even if the server has recorded them as stopped."""
        last = self.roles.steps
        whole = {*ids, *(id_ for id_, curve in self.curves.items() if last in curve)}
        for id_, value in zip(self.ids, self.values, strict=True):
            note = self.notes.get(id_, Note())
            if id_ in whole and math.isfinite(value) and note.outcome == pb.OUTCOME_DONE:
                self.notes[id_] = note._replace(step=last)

    @classmethod
    def joined(cls, parts: Sequence["Results"]) -> "Results":
        if len(parts) == 1:
            return parts[0]
        whole = cls(parts[0].roles)
        for part in parts:
            whole.rows |= {len(whole.ids) + place: row for place, row in part.rows.items()}
            whole.ids += part.ids
            whole.values += part.values
            whole.notes |= part.notes
        return whole

    def renumbered(self, start: int, count: int) -> "Results":
        """A part of results whose ids are their row numbers, with ids from 0 again."""
        values = self.values[start : start + count]
        places = range(len(values))
        rows = {i: self.rows[start + i] for i in places if start + i in self.rows}
        notes = {i: self.notes[start + i] for i in places if start + i in self.notes}
        curves = {i: self.curves[start + i] for i in places if start + i in self.curves}
        return Results(self.roles, list(places), values, rows, notes, curves)

    def write_to(self, request: WithResults) -> None:
        if isinstance(request, pb.AddEvaluationsRequest):
            for id_, curve in self.curves.items():
                request.curves.add(id=id_, steps=curve, measurements=chain(*curve.values()))
        else:
            request.ids.extend(self.ids)
        if self.rows or self.roles.vector:
            self._write_rows(request)
        else:
            request.values.extend(self.values)
        for id_, (outcome, message, info, step) in self.notes.items():
            scalars = codec.to_scalars(info)
            request.details.add(id=id_, outcome=outcome, message=message, info=scalars, step=step)

    def _write_rows(self, request: WithResults) -> None:
        roles, count = self.roles, len(self.ids)
        width = max((len(row.limited) for row in self.rows.values()), default=0)
        values = np.repeat(self.values, len(roles.objectives)).reshape(count, len(roles.objectives))
        limited, residuals = (np.full((count, n), math.nan) for n in (width, roles.residuals))
        by_name = self._check_one_form()
        for place, row in self.rows.items():
            values[place] = row.values
            limited[place, : len(row.limited)] = row.limited
            residuals[place, : len(row.residuals)] = row.residuals
        if by_name:
            codec.put_arrays(request, measurements=np.hstack([values, limited]))
        else:
            codec.put_arrays(request, values=values, constraints=limited)
        codec.put_arrays(request, residuals=residuals)

    def _check_one_form(self) -> bool:
        """Whether the limited numbers are measurements, and not distances from their bounds."""
        forms = {row.by_name and self.roles.named for row in self.rows.values() if row.limited}
        if len(forms) > 1:
            raise MalformedResult("give the constraints of all results by name, or of none")
        return True in forms


def write_points(request: WithResults, ids: list[int], x: Any, columns: Columns) -> None:
    """Say where the results were really measured, if `x` is given."""
    if x is not None:
        rows = arguments.points("x", x, columns).tolist()
        if len(rows) != len(ids):
            raise InvalidInput(f"x has {len(rows)} points for {len(ids)} ids; give one each")
        details = {detail.id: detail for detail in request.details}
        for id_, row in zip(ids, rows, strict=True):
            (details.get(id_) or request.details.add(id=id_)).x.extend(row)


def _plain_info(info: Mapping[str, Any]) -> dict[str, codec.Value]:
    """A side output must never cost the result, so what does not fit is shortened."""
    plain: dict[str, codec.Value] = {}
    for key, value in info.items():
        try:
            scalar = codec.to_scalar(value)
        except (TypeError, OverflowError):
            scalar = codec.to_scalar(str(value))
        plain[codec.valid_text(str(key))[:200]] = codec.from_scalar(scalar)
    while plain and pb.Detail(info=codec.to_scalars(plain)).ByteSize() > INFO_BYTES:
        key = max(plain, key=lambda name: len(str(plain[name])))
        text = str(plain[key])
        if len(text) > 100:
            plain[key] = text[: min(len(text) // 2, INFO_BYTES)] + "..."
        else:
            plain = dict(list(plain.items())[: len(plain) // 2])
    return plain
