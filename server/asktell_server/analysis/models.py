"""The parts of an overview that need a model. They are fitted seldom, and in the background."""

import asyncio
import logging
import time
from weakref import WeakKeyDictionary

from asktell_proto import codec, pb
from asktell_server.analysis.advice import Findings, Run, findings, too_few
from asktell_server.analysis.evidence import declared_noise, own_evidence
from asktell_server.analysis.recommendation import recommendation
from asktell_server.analysis.sampling import sample_of, whole_summary
from asktell_server.analysis.uncertainty import uncertainty
from asktell_server.ledger.result_table import ResultTable
from asktell_server.sessions.live_session import Session, now
from asktell_solvers.questions.terms import ENOUGH_WHOLE, LEAST_RESULTS

log = logging.getLogger(__name__)

_LEAST_PAUSE = 10.0
_PAUSE_PER_SECOND = 100  # so fits take a hundredth of one core


class Models:
    """The latest advice, recommendation and standard errors of a session."""

    def __init__(self, amendments: int) -> None:
        self.amendments = amendments
        self.findings = Findings()
        self.recommendation: pb.Recommendation | None = None
        self.recommended: ResultTable | None = None  # its result
        self._uncertainty: pb.Uncertainty | None = None
        self._version = (0, 0)
        self._due = 0.0
        self._task: asyncio.Task[None] | None = None

    @property
    def fitting(self) -> bool:
        return self._task is not None

    def are_current(self, session: Session) -> bool:
        return not self.fitting and self._version == session.state.version

    def uncertainty_of(self, best: ResultTable | None) -> pb.Uncertainty:
        if best and self._uncertainty and self._uncertainty.id == best.ids[0]:
            return self._uncertainty
        return pb.Uncertainty(notes=["The standard errors are being worked out."])

    def refresh_if_due(self, session: Session) -> None:
        over = session.state.stop(now()) and not session.state.candidates.held
        if over or now() >= self._due:
            self._start(session)

    async def catch_up(self, session: Session) -> None:
        for _ in range(2):  # a fit that is under way may have seen an older history
            self._start(session)
            if self._task:
                await asyncio.shield(self._task)
            if self._version == session.state.version:
                return

    def _start(self, session: Session) -> None:
        state = session.state
        if not self._task and self._version != state.version and state.history.appended:
            self._version = state.version
            self._task = asyncio.create_task(self._refresh(session))

    async def _refresh(self, session: Session) -> None:
        seconds = 0.0
        try:
            start, wanted = time.monotonic(), session.may_recommend and not session.closed
            self.recommendation = advice = await recommendation(session) if wanted else None
            self.recommended = (
                session.state.history.find([advice.evaluation.id]) if advice else None
            )
            self._uncertainty = await uncertainty(session)
            seconds = time.monotonic() - start
            self.findings = await self._find(session)
            seconds += self.findings.seconds
        except Exception:  # the rest of the overview is still worth having
            if not session.closed:
                log.exception("session %r: cannot fit the models of its overview", session.name)
            note = "A model could not be fitted; the server's log says why."
            self.findings = Findings(pb.Overview(importance_note=note))
        finally:
            self._task = None
            self._due = now() + max(_LEAST_PAUSE, _PAUSE_PER_SECOND * seconds)

    async def _find(self, session: Session) -> Findings:
        summary, state, spec = await whole_summary(session), session.state, session.spec
        sample = sample_of(session, summary)
        if not sample or (state.scoring.has_front and not summary.causes):
            return Findings()
        if len(sample) < LEAST_RESULTS:  # which spares a short run the start of a worker
            return too_few(state.scoring, sample)
        is_helped = (sample.coarse() | sample.stopped()).any()
        is_helped &= LEAST_RESULTS <= sample.counts().sum() < ENOUGH_WHOLE
        own = await own_evidence(session) if is_helped else None
        best = leader.x[0] if (leader := state.best_result()) else None
        run = Run(
            spec.space,
            spec.columns,
            state.scoring,
            declared_noise(session),
            sample,
            list(summary.causes),
            is_whole=len(sample) == state.history.appended,
            best=codec.floats(self.recommendation.evaluation.x) if self.recommendation else best,
            own=own,
            steps=state.rules.steps,
        )
        return await session.host.workers.run(findings, run)


_models: WeakKeyDictionary[Session, Models] = WeakKeyDictionary()


def models_of(session: Session) -> Models:
    """A correction or retraction may have made earlier ones wrong, and not just old."""
    amendments = session.state.history.amendments
    if session not in _models or _models[session].amendments != amendments:
        _models[session] = Models(amendments)
    return _models[session]
