"""The standard errors of a session's fit, computed once per state of its history."""

import asyncio
import logging
from weakref import WeakKeyDictionary

import numpy as np

from asktell_proto import codec, pb
from asktell_server.ledger.result_table import ResultTable, join
from asktell_server.sessions.live_session import Session
from asktell_solvers.arrays import Floats, Ints

log = logging.getLogger(__name__)

_STRONGEST = 6
_NOTABLE = 0.5

_latest: WeakKeyDictionary[Session, tuple[tuple[int, int], pb.Uncertainty]] = WeakKeyDictionary()


class _ResultsGone(Exception):
    """The history has lost or changed results since their points were read."""


async def uncertainty(session: Session) -> pb.Uncertainty | None:
    """None without residuals, or before the first value."""
    state = session.state
    while state.scoring.residual_count and (best := state.best_result()):
        version = state.version
        if session in _latest and _latest[session][0] == version:
            return _latest[session][1]
        try:
            found = await _compute(session, best)
        except _ResultsGone:
            continue
        _latest[session] = (version, found)
        return found
    return None


async def _compute(session: Session, best: ResultTable) -> pb.Uncertainty:
    from asktell_solvers.calibration import uncertainty  # loads SciPy

    history, loop = session.state.history, asyncio.get_running_loop()
    message, amendments = pb.Uncertainty(id=int(best.ids[0])), history.amendments
    if not session.state.best.feasible:
        message.notes.append("There are no standard errors, because no result is feasible.")
        return message
    ids, x = await _points(session, best)

    async def read(rows: Ints) -> Floats:
        parts = [best.take(np.isin(best.ids, ids[rows]))]
        async for chunk in session.chunks():
            parts.append(chunk.take(np.isin(chunk.ids, ids[rows]) & (chunk.ids != message.id)))
        found = join(parts)
        if len(found) < len(rows) or history.amendments != amendments:
            raise _ResultsGone
        return session.state.scoring.residuals(found.measurements[found.ids.argsort()])

    def estimate() -> None:
        found = uncertainty.uncertainty(
            session.spec.space,
            x,
            int(np.searchsorted(ids, message.id)),
            lambda rows: asyncio.run_coroutine_threadsafe(read(rows), loop).result(),
            weighted=bool(session.spec.message.residuals.uncertainties),
            constrained=session.state.scoring.constraint_count > 0,
        )
        known = np.flatnonzero(~np.isnan(found.standard_errors))
        correlations = found.correlations[np.ix_(known, known)]
        codec.put_arrays(message, standard_errors=found.standard_errors, correlations=correlations)
        message.undetermined.extend(found.undetermined)
        message.notes.extend(found.notes)
        names = [session.spec.columns.names[column] for column in known]
        message.strongest.extend(_strongest(correlations, names))

    # A thread and not a worker, as it picks the few rows of residuals that it needs as it goes.
    try:
        await asyncio.to_thread(estimate)
    except (ArithmeticError, LookupError, ValueError):  # the fit itself is still worth having
        log.exception("session %r: cannot estimate its standard errors", session.name)
        message.notes.append("There are no standard errors; the server's log says why.")
    return message


async def _points(session: Session, best: ResultTable) -> tuple[Ints, Floats]:
    """Of the results that did not fail, by id, since the order told must not matter."""
    parts = [(best.ids, best.x)]
    async for chunk in session.chunks():
        usable = ~chunk.failed() & ~chunk.indirect()
        parts.append((chunk.ids[usable], chunk.x[usable]))
    ids, x = map(np.concatenate, zip(*parts, strict=True))
    ids, rows = np.unique(ids, return_index=True)
    return ids, x[rows]


def _strongest(correlations: Floats, names: list[str]) -> list[pb.Correlation]:
    first, second = np.triu_indices(len(names), 1)
    values = correlations[first, second]
    return [
        pb.Correlation(first=names[first[pair]], second=names[second[pair]], value=values[pair])
        for pair in (-np.abs(values)).argsort(stable=True)[:_STRONGEST]
        if abs(values[pair]) >= _NOTABLE
    ]
