"""The results from which the models of a session's questions learn."""

import math
from collections.abc import Callable

import numpy as np

from asktell_server.ledger.result_table import ResultTable, join
from asktell_server.ledger.scoring import Scoring
from asktell_server.sessions.live_session import Session
from asktell_solvers.arrays import Bools
from asktell_solvers.questions.terms import Partial, Role
from asktell_solvers.space.mapping import Space

_MOST_NUMBERS = 3_000_000
_MOST_OWN = 10_000


async def evidence(
    session: Session, usable: Callable[[ResultTable], Bools], most: int
) -> ResultTable | None:
    """The usable results by id, since the order told must not matter.

    Of more than about `most` it takes the best, the first ones, which explore the most, and a
    random share. A choice by value would keep the lucky ones and bias every estimate.
    """
    state, rng, parts = session.state, np.random.default_rng(0), []
    most = min(most, _MOST_NUMBERS // len(session.spec.columns))
    share, best, first = most / max(state.history.appended, 1), state.best.result, most // 10
    async for chunk in session.chunks():
        wanted = usable(chunk)
        chosen = (rng.random(len(chunk)) < share) | (wanted.cumsum() <= first)
        chosen |= np.isin(chunk.ids, best.ids if best else [])
        parts.append(chunk.take(chosen & wanted))
        first -= int(wanted.sum())
    if not any(parts):
        return None
    rows = join(parts)
    return rows.take(rows.ids.argsort())


async def own_evidence(session: Session) -> ResultTable | None:
    """This run's whole, coarse and stopped results, and its failures."""
    return await evidence(session, _says_something, _MOST_OWN)


def _says_something(rows: ResultTable) -> Bools:
    """A failure does, but a result that only lacks the present objective would pass for one."""
    return ~rows.related() & (rows.failed() | ~rows.valueless())


def roles_of(scoring: Scoring) -> dict[str, Role]:
    """By name. An objective that has a limit is there once."""
    roles = {each.name: Role(-1.0 if each.maximize else 1.0) for each in scoring.objectives}
    for limit in scoring.limits:
        usual = Role(1.0 if limit.high < math.inf else -1.0)
        roles[limit.name] = Role(roles.get(limit.name, usual).sign, limit.low, limit.high)
    return roles


def declared_noise(session: Session) -> bool | None:
    spec = session.spec.message
    return spec.noisy if spec.HasField("noisy") else None


def partial_results(
    rows: ResultTable, space: Space, steps: int, columns: list[int]
) -> Partial | None:
    """The coarse and the stopped results. With them comes what the finished ones had measured at
    the usual step of a stop, which shows how an early value bears on the last."""
    rows = rows.take(~rows.valueless())
    if not rows.indirect().any():
        return None
    stopped, places = rows.stopped(), np.flatnonzero(rows.indirect()).tolist()
    reached = np.where(stopped, rows.stopped_at(), steps or 1)[places].tolist()
    measured = list(rows.measurements[places][:, columns])
    usual = np.median(rows.stopped_at()[stopped]) if stopped.any() else 0
    for place in np.flatnonzero(~stopped).tolist() if usual else ():
        if (curve := rows.curves.get(rows.ids.item(place))) is not None:
            early = curve[np.abs(curve[:, 0] - usual).argmin()]
            if early[0] < steps:
                places.append(place)
                reached.append(early[0])
                measured.append(early[1:][columns])
    x, last = rows.x[places], len(space.level_costs) - 1
    by_level = (last - space.levels(x)) / max(last, 1)
    by_step = np.log((steps or 1) / np.array(reached)) / np.log(max(steps, 2))
    return Partial(x, np.column_stack([by_level, by_step]), np.array(measured))
