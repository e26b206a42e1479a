"""Keeps a client that knows an older spec from reading or sending rows with the wrong columns."""

import math
from collections.abc import Iterator
from functools import lru_cache, reduce
from operator import or_

import numpy as np

from asktell_proto import pb
from asktell_server.errors import Aborted
from asktell_server.ledger.ledger import TellArgs
from asktell_server.ledger.progress import Report
from asktell_server.ledger.revisions import Altered
from asktell_server.sessions.conversion import Conversion, number_for
from asktell_server.sessions.live_session import Session
from asktell_server.sessions.spec import CompiledSpec

FOR_ROWS = Altered.POINTS | Altered.SCORING
FOR_ASKS = FOR_ROWS | Altered.WORK


def _known(session: Session, reference: str) -> int | None:
    """The revision that a client knows, unless a restore has undone it. A bare name may come from a
    script as old as the session."""
    if reference.count("@") < 2:
        return 0
    return session.ids.index(reference) if reference in session.ids else None


def altered_since(session: Session, revision: int) -> Altered:
    return Altered(reduce(or_, (each.altered for each in session.state.revisions[revision:]), 0))


def fits(session: Session, reference: str, matters: Altered) -> bool:
    """Whether no change that the client does not know has altered what `matters` to its call."""
    if reference == session.id:
        return True
    revision = _known(session, reference)
    return revision is not None and not altered_since(session, revision) & matters


def check(session: Session, reference: str, matters: Altered) -> None:
    if fits(session, reference, matters):
        return
    revision = _known(session, reference)
    unknown = [] if revision is None else session.state.revisions[revision:]
    raise Aborted(
        f"session: the run {session.name!r} has been {'changed' if unknown else 'restored'}. Bring "
        f"this program in line with its spec, and start it again (the id is now {session.id}). "
        + " ".join(
            sentence for each in unknown if each.altered & matters for sentence in each.sentences
        )
    )


def conversions(session: Session, reference: str, with_points: bool = False) -> list[Conversion]:
    """What results that come under this reference have to pass, in turn."""
    if reference == session.id or (reference == session.name and not session.state.revisions):
        return []
    if "@" not in reference:  # which does not say in what columns they are
        if altered_since(session, 0) & (FOR_ROWS if with_points else Altered.SCORING):
            raise Aborted(
                f"session: the run {session.name!r} has been changed, so its name does not say "
                f"what these numbers are. Give its id as of the ask: at first {session.ids[0]}, "
                f"and now {session.id}"
            )
        return []
    check(session, reference, Altered(0))
    return [
        Conversion(_compiled(each.before), _compiled(each.after), each.fill, each.renamed)
        for each in session.state.revisions[_known(session, reference) :]
    ]


@lru_cache(maxsize=64)
def _compiled(spec: bytes) -> CompiledSpec:
    return CompiledSpec(pb.SessionSpec.FromString(spec))


def convert_tell(session: Session, tell: TellArgs, chain: list[Conversion]) -> None:
    for conversion in chain:
        conversion.tell(tell)
    for id_, point in tell.moved.items():
        if chain[-1].new.space.missing(point[None]).any():
            raise Aborted(
                f"details: the point of {id_} has a value that the changed run has no place for; "
                f"tell it in the present columns, under the id {session.id}"
            )
    _move_by_side_outputs(session, tell, set(chain[0].old.columns.names))


def _move_by_side_outputs(session: Session, tell: TellArgs, old_names: set[str]) -> None:
    """A side output that has become a parameter knows better than the change's `fill`."""
    columns, candidates = session.spec.columns, session.state.candidates
    added = [(column, name) for column, name in enumerate(columns.names) if name not in old_names]
    for id_, (_, info) in tell.notes.items():
        for column, name in added if id_ in candidates.batches else ():
            if name in info and not math.isnan(number := number_for(columns, column, info[name])):
                tell.moved.setdefault(id_, candidates.points([id_])[0].copy())[column] = number
                del info[name]


def convert_reports(reports: list[Report], chain: list[Conversion]) -> Iterator[Report]:
    """None is left if they lack what is now the first objective."""
    for report in reports if all(each.keeps_first_objective for each in chain) else ():
        curve = np.array([[report.step, *report.measurements]])
        for conversion in chain:
            curve = conversion.curve(curve)
        yield report._replace(measurements=curve[0, 1:].tolist())
