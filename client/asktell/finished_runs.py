"""How a `Result` gets at its run again, for a report or a plot.

So `minimize` pays nothing for either unless somebody asks.
"""

import secrets
import threading
import weakref
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from asktell.client import PathLike, connect, in_memory
from asktell.errors import AskTellError, NotFound
from asktell.history import History
from asktell.outcome import Infeasible, Outcome
from asktell.records import Change
from asktell.session import Session
from asktell.tables.rows import Failure
from asktell_proto import codec, ids, pb
from asktell_proto.params import Columns

_RUNS_IN_MEMORY = 20

_lock = threading.Lock()
_in_memory: "dict[str, weakref.ref[Whereabouts]]" = {}
"""By id, oldest first: the finished sessions that the private server still holds."""


@dataclass(frozen=True, eq=False)
class Whereabouts:
    """Where a run's session is. With neither server nor store, it is in the private server."""

    session_id: str
    server: PathLike | None
    store: Path | None

    def report(self, path: str | Path) -> None:
        is_kept = self.server is not None or self.store is not None
        with connect(self.server, store=self.store) if is_kept else in_memory() as client:
            try:
                session = client.session(ids.without_revision(self.session_id), lease=None)
            except NotFound:
                if is_kept:
                    raise
                raise NotFound(
                    f"this run was only in memory, where a process keeps at most its last "
                    f"{_RUNS_IN_MEMORY}; give minimize a name to keep a run, or use plot()"
                ) from None
            session.report(path)


def keep_in_memory(session: Session, whereabouts: Whereabouts) -> None:
    """Leave an ephemeral session to its result, and delete those whose results are gone."""
    with _lock:
        _in_memory[session.id] = weakref.ref(whereabouts)
        wanted = [id_ for id_, result in _in_memory.items() if result()][-_RUNS_IN_MEMORY:]
        unwanted = [id_ for id_ in _in_memory if id_ not in wanted]
        for id_ in unwanted:
            del _in_memory[id_]
    for id_ in unwanted:
        with suppress(AskTellError):
            session.connection.call("DeleteSession", pb.DeleteSessionRequest(session=id_))


def overview_of(
    spec: pb.SessionSpec, history: History, name: str, changes: Iterable[Change]
) -> pb.Overview:
    """From a brief copy of the run, so it also works for a result that was pickled.

    Only what follows from points and values is as it was: no times, and no evaluators.
    """
    copy = pb.SessionSpec(
        space=spec.space,
        maximize=spec.maximize,
        constraints=spec.constraints,
        objectives=spec.objectives,
        limits=spec.limits,
        residuals=spec.residuals if spec.HasField("residuals") else None,
        target=spec.target if spec.HasField("target") else None,
        steps=spec.steps,
        solver="random",
        ephemeral=True,
    )
    if spec.HasField("noisy"):
        copy.noisy = spec.noisy
    results = int(history.numbers.max(initial=0))
    history = history.take(_fits_a_new_session(history, Columns(spec.space)))
    with in_memory() as client:
        request = pb.CreateSessionRequest(name=f"plot-{secrets.token_hex(4)}", spec=copy)
        created = client.connection.call("CreateSession", request).session
        session = Session(client.connection, created, lease=None)
        try:
            _copy_results(history, session)
            overview = session.overview(wait_for_models=True)
        finally:
            session.delete()
    overview.headline.name = name
    overview.changes.extend(pb.Change(sentences=it.sentences, after=it.after) for it in changes)
    # The history may have gaps, where the copy has none.
    for points in (overview.sample, overview.improvements, overview.front.growth):
        if places := points.numbers:
            places[:] = history.numbers[codec.floats(places).astype(int) - 1].tolist()
    overview.results = results
    return overview


def _fits_a_new_session(history: History, columns: Columns) -> Any:
    """After a change, a result may have a choice that is gone, or lack a measurement."""
    counts = np.array([len(choices) or np.inf for choices in columns.choices])
    return ~((history.x >= counts).any(axis=1) | history.incomplete)


def _copy_results(history: History, session: Session) -> None:
    results: list[Outcome | Infeasible] = []
    for row, id_ in enumerate(history.ids.tolist()):
        curve = history.curves[id_].by_step() if id_ in history.curves else {}
        if history.failed[row]:
            results.append(failure := Failure(history.messages.get(id_, ""), {}))
            failure.curve = curve
            continue
        named: dict[str, Any] = {name: column[row] for name, column in history.measurements.items()}
        named |= {"residuals": history.residuals[row]} if session.roles.residuals else {}
        results.append(Outcome(named, stopped_at=int(history.stopped_at[row]), curve=curve))
    start = 0
    for run, same in groupby(np.where(history.related, history.evaluators, "")):
        rows = slice(start, start := start + len(list(same)))
        session.add(history.x[rows], results[rows], related=run)
