"""The learning curves of a session with steps: the latest results, the best, and those running."""

from itertools import islice

import numpy as np

from asktell_proto import codec, pb
from asktell_server.analysis.kinds import kinds
from asktell_server.analysis.value_axes import curve_axis
from asktell_server.ledger.history_summary import HistorySummary, outline
from asktell_server.ledger.result_table import join
from asktell_server.ledger.state import LedgerState
from asktell_solvers.arrays import Floats

_RUNNING = 30


def learning_curves(state: LedgerState, summary: HistorySummary) -> pb.LearningCurves:
    message = pb.LearningCurves(steps=state.rules.steps)
    best = state.best_result()
    parts = [summary.latest_curves, best and summary.with_outlines(best)]
    if any(parts):
        rows = join([part for part in parts if part])
        found = kinds(rows, rows.measurements[:, 1], state.front_ids())
        ran_through = ~rows.stopped() & ~rows.failed()
        for row in np.unique(rows.numbers, return_index=True)[1].tolist():
            curve = message.curves.add(number=rows.numbers.item(row), kind=found.item(row))
            points = rows.curves[rows.ids.item(row)]
            if ran_through[row]:  # its last step is told as a result, and seldom reported
                end = [message.steps, rows.values[row]]
                points = np.vstack([points[points[:, 0] < message.steps], end])
            _put(curve, points)
    assert state.progress
    for id_ in islice(state.candidates.held, _RUNNING):
        reported = state.progress.curve_of(id_, state.candidates.held[id_].evaluator)
        if len(points := outline(reported)):
            _put(message.curves.add(running=True), points)
    if message.curves:
        message.axis.CopyFrom(curve_axis(message.curves, state))
    return message


def _put(curve: pb.LearningCurve, points: Floats) -> None:
    codec.put_arrays(curve, steps=points[:, 0], values=points[:, 1])
