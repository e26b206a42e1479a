"""What stands for a history of any length in the views: its summary, and the results to draw."""

import numpy as np

from asktell_server.ledger.history_summary import HistorySummary
from asktell_server.ledger.result_table import ResultTable, join
from asktell_server.sessions.live_session import Session

_NEWEST = 100


async def whole_summary(session: Session) -> HistorySummary:
    """With the results that are not in a chunk yet."""
    session.check_open()  # after a change, the results are no longer in this object's columns
    history = session.state.history
    while history.extend_summary():  # only after an amendment
        await session.give_way()
    tail = history.newest()
    return history.summary.plus(tail) if tail else history.summary


def sample_of(
    session: Session, summary: HistorySummary, recommended: ResultTable | None = None
) -> ResultTable | None:
    """The summary's sample, with the newest results, the best and the recommended."""
    tail = session.state.history.newest()
    newest = tail.take(np.arange(len(tail))[-_NEWEST:]) if tail else None
    wanted = newest, session.state.best_result(), recommended
    extras = [summary.slim(rows) for rows in wanted if rows]
    if not (parts := [part for part in (summary.sample, *extras) if part]):
        return None
    rows = join(parts)
    return rows.take(np.unique(rows.numbers, return_index=True)[1])
