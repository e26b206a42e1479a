"""What a session holds at one moment, for comparing rows with it."""

from collections.abc import Callable
from functools import cached_property
from itertools import compress

import numpy as np

from asktell.history import History
from asktell.session_calls import SessionCalls
from asktell.tables.parameters import Parameters
from asktell.transport.revisions import Revision
from asktell_proto import pb
from asktell_proto.codec import Floats
from asktell_proto.table import Layout


def numbers_of(history: History, layout: Layout) -> Floats:
    """A row per result, with the columns of `Row.numbers`."""
    named = [history.measurements[name] for name in layout.given if name not in layout.residuals]
    measured = np.column_stack([history.residuals, *named])
    measured[history.failed] = np.nan
    return np.hstack([history.x, measured])


def related_runs(history: History) -> list[str]:
    """For each result, the name of its related run; empty for those of the run itself."""
    names: list[str] = np.where(history.related, history.evaluators, "").tolist()
    return names


class Known:
    """A session's pending points by id, and its results by their place in the history."""

    def __init__(self, session: SessionCalls) -> None:
        self.session = session
        self.layout = Layout.of(session.spec)
        self.parameters = Parameters(session.spec.space)
        pending, history = session.pending(), session.history(curves=False)
        self.pending = dict(zip(pending.ids.tolist(), pending.x.tolist(), strict=True))
        self._asked_at = dict(zip(pending.ids.tolist(), pending.asked_at.tolist(), strict=True))
        self._revisions: dict[int, Revision] = {session.spec.revision: session.known}
        self.ids: list[int] = history.ids.tolist()
        self.places = {id_: place for place, id_ in enumerate(self.ids)}
        self.numbers = numbers_of(history, self.layout)
        self.info = history.info
        self.x, self.measured = np.hsplit(self.numbers, [len(self.parameters)])
        self.sources: list[str] = history.evaluators.tolist()
        self.stopped_at: list[int] = history.stopped_at.tolist()
        self._runs = related_runs(history)

    def not_asked_for(self, id_: int) -> set[str]:
        """The measurements that a change of the run has added since that id was handed out."""
        if (place := self.places.get(id_)) is not None:
            lacks = np.isnan(self.measured[place])
            return set() if lacks[0] else set(compress(self.layout.given, lacks))
        if id_ not in self.pending or not self.session.spec.revision:
            return set()
        return set(self.session.roles.keys).difference(self.revision_at_ask(id_).roles.keys)

    def added_measurements(self) -> set[str]:
        """Those that the run did not have at first."""
        return set(self.session.roles.keys).difference(self._revision(0).roles.keys)

    @cached_property
    def former_parameters(self) -> set[str]:
        """Those that changes have removed. Results keep their values as side outputs."""
        earlier = map(self._revision, range(self.session.spec.revision))
        return {name for each in earlier for name in each.columns.names} - {*self.parameters.names}

    def revision_at_ask(self, id_: int) -> Revision:
        """The run as it was when that pending candidate was handed out."""
        later = sum(time > self._asked_at[id_] for time in self._change_times)
        return self._revision(self.session.spec.revision - later)

    def _revision(self, number: int) -> Revision:
        if number not in self._revisions:
            self._revisions[number] = Revision.of(self._get_session(revision=number))
        return self._revisions[number]

    @cached_property
    def _change_times(self) -> list[float]:
        return [change.time.ToNanoseconds() / 1e9 for change in self._get_session().changes]

    def _get_session(self, revision: int | None = None) -> pb.Session:
        request = pb.GetSessionRequest(session=self.session.id, revision=revision)
        message: pb.Session = self.session.connection.call("GetSession", request).session
        return message

    def places_from(self, is_wanted: Callable[[str], bool], related: str = "") -> list[int]:
        """Selects results by their evaluator, which for imported ones is their source. They are of
        that related run or, without a name, of this run itself."""
        pairs = enumerate(zip(self.sources, self._runs, strict=True))
        return [place for place, (name, run) in pairs if run == related and is_wanted(name)]
