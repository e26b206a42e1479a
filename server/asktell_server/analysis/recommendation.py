"""A session's best point allowing for noise, computed once per state of its history."""

from weakref import WeakKeyDictionary

from asktell_proto import pb
from asktell_server.analysis.evidence import evidence
from asktell_server.analysis.sampling import whole_summary
from asktell_server.ledger.result_table import ResultTable
from asktell_server.sessions import description
from asktell_server.sessions.live_session import Session
from asktell_solvers.noise import noise_is_evident

_SECONDS = 0.2  # about what one takes
_MOST_ROWS = 100_000

_latest: WeakKeyDictionary[Session, tuple[tuple[int, int], pb.Recommendation | None]]
_latest = WeakKeyDictionary()


async def recommendation(session: Session) -> pb.Recommendation | None:
    """None unless noise was declared or is evident."""
    version = session.state.version
    if session not in _latest or _latest[session][0] != version:
        noisy = session.spec.message.noisy or await _shows_noise(session)
        _latest[session] = (version, await _compute(session) if noisy else None)
    return _latest[session][1]


async def _shows_noise(session: Session) -> bool:
    """Looks only at the summary's sample, so that a long history need not be read."""
    space, sample = session.spec.space, (await whole_summary(session)).sample
    if not (rows := sample and sample.take(sample.counts())):
        return False
    rows = rows.take(rows.ids.argsort())  # the order told must not matter
    return noise_is_evident(space.domain, space.encode(rows.x), session.state.scoring.losses(rows))


async def _compute(session: Session) -> pb.Recommendation | None:
    from asktell_solvers.questions.recommend import recommend  # loads SciPy

    scoring, space = session.state.scoring, session.spec.space
    if not (rows := await evidence(session, ResultTable.counts, _MOST_ROWS)):
        return None
    constraints = scoring.constraints(rows.measurements)
    data = (space.domain, space.encode(rows.x), scoring.losses(rows), constraints)
    workers = session.host.workers
    found = await workers.run(recommend, *data) if workers.is_slow(_SECONDS) else recommend(*data)
    session.check_open()
    if found is None:
        return None
    return pb.Recommendation(
        evaluation=description.evaluation(rows.take([found.row]), session),
        estimate=scoring.sign * found.value,
        standard_error=found.standard_error,
    )
