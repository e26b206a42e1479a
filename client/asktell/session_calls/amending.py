"""The calls that add to a session's history, or mend it."""

import dataclasses
import logging
from collections.abc import Mapping
from typing import Any

import numpy as np

from asktell.outcome import Outcome
from asktell.session_calls.base import SessionBase
from asktell.transport import arguments
from asktell.transport.results import Results, write_points
from asktell.transport.revisions import Revision
from asktell.transport.tells import check_correction
from asktell_proto import codec, pb
from asktell_proto.codec import Ints

log = logging.getLogger("asktell")

_NUMBERS_PER_ADD = 400_000
_ROWS_PER_ADD = 50_000


class Amending(SessionBase):
    """The part of `Session` for results that come outside of ask and tell."""

    def add(
        self,
        x: Any,
        values: Any,
        constraints: Any = None,
        *,
        key: str | None = None,
        source: str = "",
        related: str = "",
    ) -> Ints:
        """Add results that were obtained elsewhere, for points given as rows or dicts.

        They count toward the best and inform the solver, but are not charged to the budget. A point
        more than 1% outside the space cannot be the best. A call with the `key` of an earlier one
        adds nothing. The history lists `source` as their evaluator. `related` is the name of a
        run, such as one for another product, whose results guide this one but are never its best.
        """
        if source:
            self.connection.require("sources")
        if related:
            self.connection.require("related")
        key = key or next(self.channel.request_ids)
        origin = arguments.fill(pb.AddEvaluationsRequest(), source=source, related=related)
        return self._following(lambda known: self._add(known, x, values, constraints, key, origin))

    def _add(
        self,
        known: Revision,
        x: Any,
        values: Any,
        constraints: Any,
        key: str,
        origin: pb.AddEvaluationsRequest,
    ) -> Ints:
        rows, roles = arguments.points("x", x, known.columns), known.roles
        results = Results.of(range(len(rows)), values, constraints, roles)
        width = rows.shape[1] + roles.constraints + roles.vector
        width += 2 * width * max(map(len, results.curves.values()), default=0)
        size = min(1000 if results.notes else _ROWS_PER_ADD, 1 + _NUMBERS_PER_ADD // width)
        ids, outside = [], 0
        for start in range(0, len(rows), size):
            request = pb.AddEvaluationsRequest(session=known.id, request_id=f"{key}/{start}")
            request.MergeFrom(origin)
            codec.put_arrays(request, x=rows[start : start + size])
            results.renumbered(start, size).write_to(request)
            answer = self.connection.call("AddEvaluations", request)
            ids.append(codec.ints(answer.ids))
            outside += answer.outside
        if outside and not origin.related:
            log.warning("%d added points lie outside the space, and cannot be the best.", outside)
        return np.concatenate([np.empty(0, dtype=np.int64), *ids])

    def queue(self, x: Any) -> Ints:
        """Have these points, given as rows or dicts, handed out next."""

        def send(known: Revision) -> Ints:
            request_id = next(self.channel.request_ids)
            request = pb.AddEvaluationsRequest(session=known.id, request_id=request_id)
            codec.put_arrays(request, x=arguments.points("x", x, known.columns))
            return codec.ints(self.connection.call("AddEvaluations", request).ids)

        return self._following(send)

    def correct(self, ids: Any, values: Any, constraints: Any = None, *, x: Any = None) -> None:
        """Replace results by ones given as to `tell`. A bare number keeps the told constraints.

        A stopped result stays so, unless its new `Outcome` has a `curve` with the last step.
        """
        ids = arguments.ids(ids).tolist()
        listed = values if isinstance(values, list | tuple) else [values]
        is_bare = constraints is None and not any(map(_has_constraints, listed))

        def send(known: Revision) -> None:
            check_correction(self.handouts, known, arguments.ids(ids), values, x)
            roles = known.roles
            if is_bare:
                roles = dataclasses.replace(roles, limits=(), constraints=0)
            request = self._amendment(pb.AMENDMENT_CORRECT)
            request.session = known.id
            results = Results.of(ids, values, constraints, roles)
            results.mark_as_whole()
            results.write_to(request)
            for detail in request.details:
                if detail.outcome == pb.OUTCOME_DONE and not detail.step:
                    detail.ClearField("outcome")  # or a side output would make a stopped one whole
            write_points(request, ids, x, known.columns)
            if request.details:
                self.connection.require("corrected_details")
            self.connection.call("AmendEvaluations", request)

        self._following(send)

    def retract(self, ids: Any) -> None:
        """Take results out of the history, and get their budget back."""
        self._amend(pb.AMENDMENT_RETRACT, ids)

    def cancel(self, ids: Any) -> None:
        """Stop offering and waiting for these candidates."""
        self._amend(pb.AMENDMENT_CANCEL, ids)

    def retry(self, ids: Any = None) -> Ints:
        """Queue the points of results under new ids, by default those of the run's own failures.
        The old results are retracted, unless they were added."""
        if ids is not None and not np.size(ids):
            return np.empty(0, dtype=np.int64)
        return self._amend(pb.AMENDMENT_RETRY, [] if ids is None else ids)

    def _amend(self, amendment: pb.Amendment, ids: Any) -> Ints:
        request = self._amendment(amendment)
        codec.put_arrays(request, ids=arguments.ids(ids))
        return codec.ints(self._call("AmendEvaluations", request).ids)

    def _amendment(self, amendment: pb.Amendment) -> pb.AmendEvaluationsRequest:
        request_id = next(self.channel.request_ids)
        return pb.AmendEvaluationsRequest(amendment=amendment, request_id=request_id)


def _has_constraints(result: Any) -> bool:
    if isinstance(result, Outcome):
        return isinstance(result.value, Mapping) or len(result.constraints) > 0
    return isinstance(result, Mapping) or hasattr(result, "columns")
