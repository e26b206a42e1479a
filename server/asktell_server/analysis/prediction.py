"""Answers `Predict`. The models are fitted in a worker, once per state of the history."""

import asyncio
import math
import pickle
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from asktell_proto import codec, pb
from asktell_server.analysis.evidence import declared_noise, own_evidence, partial_results, roles_of
from asktell_server.errors import FailedPrecondition, InvalidArgument
from asktell_server.ledger.result_table import ResultTable
from asktell_server.sessions.live_session import Session
from asktell_server.sessions.spec import CompiledSpec
from asktell_solvers.arrays import Floats
from asktell_solvers.questions.terms import Role
from asktell_solvers.space.mapping import Space

if TYPE_CHECKING:
    from asktell_solvers.questions.predictor import Predictor

# A predictor stays pickled, as only workers use it, and loading SciPy here would delay tells.
_latest: WeakKeyDictionary[Session, tuple[tuple[int, int], bytes]] = WeakKeyDictionary()
# One at a time, so that questions leave the other workers to the solvers.
_predicting = asyncio.Lock()


class _Data(NamedTuple):
    """What a worker fits a predictor to."""

    space: Space
    rows: ResultTable
    columns: list[int]
    """Of the measurements that have the `roles`."""
    roles: dict[str, Role]
    noisy: bool | None
    steps: int


async def predict(session: Session, x: Floats) -> pb.PredictResponse:
    scoring = session.state.scoring
    roles, spec, workers = roles_of(scoring), session.spec, session.host.workers
    _check_points(spec, x)
    async with _predicting:
        version, names = session.state.version, list(roles)
        if session in _latest and _latest[session][0] == version:
            return await workers.run(_answer_again, _latest[session][1], x, names)
        rows = await own_evidence(session)
        if not rows or rows.indirect().all():
            raise FailedPrecondition("a prediction needs whole results, and there are none yet")
        columns = [scoring.names.index(name) for name in names]
        data = _Data(spec.space, rows, columns, roles, declared_noise(session), spec.message.steps)
        predictor, response = await workers.run(_fit_and_answer, data, x, names)
        _latest[session] = version, predictor
        return response


def _check_points(spec: CompiledSpec, x: Floats) -> None:
    """For these the model would answer about another point than the one that was meant."""
    space, columns = spec.space, spec.columns
    for row, column in np.argwhere(space.missing(x))[:1]:
        raise InvalidArgument(
            f"x, point {row}: {columns.names[column]} is needed when "
            f"{columns.conditions[column]}, but has no value"
        )
    for row, column in np.argwhere((x <= 0) & [each.log for each in space.parameters])[:1]:
        raise InvalidArgument(
            f"x, point {row}: {columns.names[column]} is on a log scale, so it must be above 0, "
            f"not {x[row, column]:g}"
        )
    if (fidelity := columns.fidelity) is not None:
        name, levels = columns.names[fidelity], columns.choices[fidelity]
        for row in np.flatnonzero(x[:, fidelity] != len(levels) - 1)[:1]:
            raise InvalidArgument(
                f"x, point {row}: {name} is {columns.params(x[row])[name]}, but only the last "
                f"level is predicted; give {levels[-1]}, or leave {name} out"
            )


def _fit_and_answer(data: _Data, x: Floats, names: list[str]) -> tuple[bytes, pb.PredictResponse]:
    from asktell_solvers.questions.predictor import CannotPredict, Predictor

    whole, roles = data.rows.take(~data.rows.indirect()), list(data.roles.values())
    partial = partial_results(data.rows, data.space, data.steps, data.columns)
    measurements = whole.measurements[:, data.columns]
    try:
        predictor = Predictor(data.space, whole.x, measurements, roles, data.noisy, partial)
    except CannotPredict as error:
        raise FailedPrecondition(str(error)) from None
    return pickle.dumps(predictor), _answer(predictor, x, names)


def _answer_again(pickled: bytes, x: Floats, names: list[str]) -> pb.PredictResponse:
    return _answer(pickle.loads(pickled), x, names)


def _answer(predictor: "Predictor", x: Floats, names: list[str]) -> pb.PredictResponse:
    found = predictor.predict(x)
    response = pb.PredictResponse(far=found.far.tolist(), results=predictor.results)
    codec.put_arrays(response, feasible=found.feasible)
    for column, (name, model) in enumerate(zip(names, predictor.models, strict=True)):
        error, r_squared = (model.error, model.r_squared) if model else (math.nan, math.nan)
        message = response.measurements.add(name=name, held_out_error=error, r_squared=r_squared)
        codec.put_arrays(message, mean=found.means[:, column], std=found.deviations[:, column])
    return response
