"""The numbers and words behind the dashboard, the report, `show --watch` and the plots.

Most come from the history's `HistorySummary`, so their cost does not grow with the history.
"""

import math

import numpy as np

from asktell_proto import codec, pb
from asktell_server.analysis import facts, parameters
from asktell_server.analysis.curves import learning_curves
from asktell_server.analysis.finding import MOST_ROWS, find_results
from asktell_server.analysis.fit import fit_overview
from asktell_server.analysis.front import front_overview
from asktell_server.analysis.headline import headline
from asktell_server.analysis.hints import hints, on_bounds, search_hints
from asktell_server.analysis.kinds import kinds
from asktell_server.analysis.models import models_of
from asktell_server.analysis.sampling import sample_of, whole_summary
from asktell_server.analysis.timeline import Timeline
from asktell_server.analysis.value_axes import value_axes
from asktell_server.ledger.result_table import ResultTable
from asktell_server.sessions import description
from asktell_server.sessions.live_session import Session, now


async def overview(
    session: Session, wait_for_models: bool = False, only_hints: bool = False
) -> pb.Overview:
    models = models_of(session)
    if wait_for_models:
        await models.catch_up(session)
    history_summary = await whole_summary(session)
    sample = sample_of(session, history_summary, models.recommended)
    session.ledger.expire(now())
    if not (wait_for_models or only_hints):
        models.refresh_if_due(session)
    front = None
    if session.state.scoring.has_front:
        fresh = wait_for_models or bool(session.state.stop(now()))
        front = pb.FrontOverview()
        if sample and not only_hints:
            front = await front_overview(session, sample, fresh)
    state, summary = session.state, description.summary(session)
    best, advice = state.best_result(), models.recommendation
    summary.spec.noisy |= advice is not None  # it was found, if not declared
    measured = best.measurements[0, : len(state.scoring.names)] if best else None
    timeline = Timeline(state, history_summary, now())
    # A front has points of its own, but they leave out failures and coarse results.
    drawn = front is None or bool(history_summary.causes or state.rules.fidelity)
    message = pb.Overview(
        headline=headline(summary, state),
        goal=facts.goal(summary.spec, session.spec.message.space),
        front=front,
        parameters=parameters.overviews(session, sample, best, models, drawn),
        fitting=models.fitting,
        best_json=parameters.as_json(best.x[0].tolist(), session) if best else "",
        recommended_json=parameters.as_json(advice.evaluation.x, session) if advice else "",
        recommended_number=models.recommended.numbers.item(0) if models.recommended else 0,
        estimate=advice.estimate if advice else None,
        estimate_error=advice.standard_error if advice else None,
        lanes=timeline.lanes(),
        troubles=timeline.troubles(),
        failure_groups=timeline.failure_groups(),
        learning=learning_curves(state, history_summary) if state.rules.steps else None,
        changes=description.changes(session),
        amendments=state.history.amendments,
        solver=facts.solver(summary, state.notes),
        seconds=timeline.end - timeline.start,
        results=state.history.appended,
        dimension=state.rules.dimension,
        evaluators=len(timeline.states),
        maximize=summary.spec.maximize,
        target=state.rules.target,
        measurements=facts.measurements(
            summary.spec, codec.floats(advice.evaluation.measurements) if advice else measured
        ),
    )
    message.MergeFrom(models.findings.overview)
    message.made.GetCurrentTime()
    message.started.FromMilliseconds(int(1000 * timeline.start))
    if sample:
        message.last_result.FromMilliseconds(int(1000 * sample.told_at.max()))
    if front is None:
        message.value_axes.extend(value_axes(sample, history_summary.improvements, state))
        _put_points(message.improvements, history_summary.improvements, timeline.start)
    if sample and drawn:
        _put_points(message.sample, sample, timeline.start)
        found = kinds(sample, sample.measurements[:, 1], state.front_ids()).astype(float)
        codec.put_arrays(message.sample, kinds=found, causes=sample.measurements[:, 2])
    if best and state.scoring.residual_count:
        residuals, errors = state.scoring.residuals(best.measurements), models.uncertainty_of(best)
        message.fit.CopyFrom(fit_overview(session.spec.message.residuals, residuals[0]))
        message.fit.notes.extend(errors.notes)
        message.fit.correlations.extend(errors.strongest)
    message.answers.extend(facts.answers(message, summary, timeline, advice))
    counted = sample and sample.take(sample.counts())
    message.search_hints.extend(search_hints(message, summary, counted))
    message.hints.extend(hints(message, summary, session, counted))
    if counted and not models.are_current(session):
        message.search_hints.extend(on_bounds(message, session))
    if only_hints:
        return pb.Overview(search_hints=message.search_hints)
    return message


async def overview_to_keep(session: Session) -> pb.Overview:
    """With all that a page would otherwise ask the server for later."""
    message = await overview(session, wait_for_models=True)
    message.table.CopyFrom(await find_results(session, pb.FindResultsRequest(count=MOST_ROWS)))
    return message


def _put_points(points: pb.Points, rows: ResultTable | None, start: float) -> None:
    if rows:
        codec.put_arrays(
            points,
            numbers=rows.numbers.astype(float),
            seconds=np.clip(rows.told_at - start, 0.0, math.inf),
            values=rows.values,
            violations=rows.measurements[:, 1],
        )
