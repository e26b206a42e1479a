"""The ranges in which values are drawn, whatever their sign, size and outliers."""

from collections.abc import Sequence

import numpy as np

from asktell_proto import codec, pb
from asktell_server.analysis import words
from asktell_server.ledger.result_table import ResultTable
from asktell_server.ledger.state import LedgerState
from asktell_solvers.arrays import Bools, Floats
from asktell_solvers.penalties import blown_up, counts_as_failed, unmeasured

_HUGE = 1e300  # differences of such values are still finite
_WIDE = 1e3  # a ratio that a linear axis cannot show
_STEEP = 20  # on a linear axis, such curves would lie on top of each other
_DESCENT = 4  # so many records in a row are seldom luck
_DIVERGED = 100  # times as far from the lowest value as a curve usually starts


def value_axes(
    sample: ResultTable | None, improvements: ResultTable | None, state: LedgerState
) -> list[pb.ValueAxis]:
    if not (rows := sample and sample.take(~np.isnan(sample.values))):
        return []
    sign = state.scoring.sign
    losses = np.clip(sign * rows.values, -_HUGE, _HUGE)
    feasible = rows.counts() & (rows.measurements[:, 1] == 0)
    # Not even a logarithm has room for a penalty, or for a training that has diverged.
    kept = ~counts_as_failed(losses) & ~(rows.stopped() & unmeasured(losses, feasible))
    ordinary, losses = np.sort(losses[kept & ~_outliers(losses, feasible)]), np.sort(losses[kept])
    records = np.clip(sign * improvements.values, -_HUGE, _HUGE) if improvements else losses[:1]
    best = float(records[-1])
    linear = _linear(ordinary, best, state)
    logarithmic = [
        axis for axis in (_log(sign * losses, _name(state)), _gap(losses, best, state)) if axis
    ]
    # A logarithm is worth it once most of the progress is too fine to see without one.
    steps = records[:-1] - best
    fine = len(steps) > 4 and np.median(steps) * _WIDE < linear.high - linear.low
    for axis in logarithmic:
        wide = axis.high > _WIDE * axis.low
        if wide and (sign > 0 if axis.kind == "log" else fine):
            return [axis, linear, *(other for other in logarithmic if other is not axis)]
    return [linear, *logarithmic]


def objective_axis(
    name: str, front: Floats, others: Floats, threshold: float | None
) -> pb.ValueAxis:
    """The whole front, and what lies near enough not to squeeze it into a corner."""
    rest = np.clip(np.r_[others, [] if threshold is None else threshold], -_HUGE, _HUGE)
    core = np.clip(front, -_HUGE, _HUGE)
    if not len(core) or core.min() == core.max():
        core = np.r_[core, np.quantile(np.r_[core, rest], [0.1, 0.9], method="nearest")]
        core = np.r_[core, [] if threshold is None else rest[-1]]
    low, high = float(core.min()), float(core.max())
    log = 0 < _WIDE * low < high and 20 * np.median(core) < high
    reach = 1.5 * (high - low)
    near = rest[(rest >= (low / 10 if log else low - reach)) & (rest <= high + reach)]
    low, high = float(near.min(initial=low)), float(near.max(initial=high))
    margin = 0.0 if high > low else abs(low) / 10 or 1.0
    kind = "log" if log else "linear"
    return pb.ValueAxis(kind=kind, label=name, low=low - margin, high=high + margin)


def curve_axis(curves: Sequence[pb.LearningCurve], state: LedgerState) -> pb.ValueAxis:
    """It holds most of each curve, though not one that diverges."""
    sign = state.scoring.sign
    courses = [np.clip(sign * codec.floats(curve.values), -_HUGE, _HUGE) for curve in curves]
    losses = np.sort(np.concatenate(courses))
    # However many diverge, they start as the others do. And a sound curve may well rise.
    leader = min(range(len(curves)), key=lambda it: (-curves[it].steps[-1], courses[it][-1]))
    start = np.quantile([course[0] for course in courses], 0.5, method="lower")
    if reach := max(start, courses[leader].max()) - losses[0]:
        losses = losses[losses - losses[0] <= _DIVERGED * reach]
    axis = _linear(losses, float(losses[0]), state)
    if sign > 0 and 0 < _STEEP * losses[0] < axis.high:
        axis.kind, axis.low = "log", losses[0]
    return axis


def _outliers(losses: Floats, feasible: Bools) -> Bools:
    """A descent by large factors leaves wide gaps too, but is the very progress to be shown."""
    far = blown_up(losses, feasible)
    records = np.minimum.accumulate(losses[feasible])
    passed = np.unique(records[np.isin(records, losses[far])])
    return far & (losses > passed[-1]) if len(passed) >= _DESCENT else far


def _name(state: LedgerState) -> str:
    return words.objective(state.scoring.names[0], state.scoring.residual_count)


def _linear(losses: Floats, best: float, state: LedgerState) -> pb.ValueAxis:
    sign, low = state.scoring.sign, min(best, float(losses[0]))
    usual = float(np.quantile(losses, 0.85, method="lower"))
    fence = usual + 4 * (usual - low)
    high = max(best, float(losses[losses <= fence][-1] if usual > low else losses[-1]))
    if state.rules.target is not None and 0 < low - sign * state.rules.target <= high - low:
        low = sign * state.rules.target
    margin = 0.0 if high > low else abs(low) / 10 or 1.0
    low, high = sorted([sign * (low - margin), sign * (high + margin)])
    return pb.ValueAxis(kind="linear", label=_name(state), low=low, high=high)


def _log(values: Floats, name: str) -> pb.ValueAxis | None:
    return _logarithmic(values, "log", name) if values.min() >= 0 else None


def _gap(losses: Floats, best: float, state: LedgerState) -> pb.ValueAxis | None:
    origin, label = best, "distance from the best"
    if state.rules.target is not None and -_HUGE < state.scoring.sign * state.rules.target < best:
        origin, label = state.scoring.sign * state.rules.target, "distance from the target"
    return _logarithmic(losses - origin, "gap", label, state.scoring.sign * origin)


def _logarithmic(sizes: Floats, kind: str, label: str, origin: float = 0.0) -> pb.ValueAxis | None:
    positive = sizes[sizes > 1 / _HUGE]
    if not len(positive):
        return None
    low = float(positive.min()) / (3 if len(positive) < len(sizes) else 1)  # room for the zeros
    # A penalty such as 1e300 would flatten all else.
    usual = float(np.quantile(positive, 0.6, method="lower"))
    high = float(positive[positive / 1e30 <= usual].max())
    if high <= low:
        return None
    return pb.ValueAxis(kind=kind, label=label, origin=origin, low=low, high=high)
