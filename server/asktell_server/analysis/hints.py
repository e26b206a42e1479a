"""Advice, given only where the data is plain about it."""

import math

import numpy as np

from asktell_proto import pb
from asktell_server.analysis import words
from asktell_server.ledger.result_table import ResultTable
from asktell_server.sessions import description
from asktell_server.sessions.live_session import Session
from asktell_solvers.space.parameters import Parameter

_LEAST_RESULTS = 10
_LEAST_STREAK = 20
_NAMED = 4
_NEAR = 0.01  # as a share of a range


def hints(
    overview: pb.Overview, summary: pb.Session, session: Session, sample: ResultTable | None
) -> list[str]:
    found = [_unattended(overview), _noisy_front(summary), *_off_the_space(session)]
    if sample and overview.results >= _LEAST_RESULTS:
        found += [_infeasible(summary), *overview.search_hints]
    found += [note for note in summary.notes if note not in session.state.notes]
    return [*filter(None, found)]


def search_hints(
    overview: pb.Overview, summary: pb.Session, sample: ResultTable | None
) -> list[str]:
    """Those that a session's status does not imply."""
    if not sample or overview.results < _LEAST_RESULTS:
        return []
    failing = _failing(overview, summary.counters, sample)
    return [*filter(None, [failing, _too_narrow(overview), _stagnant(overview, summary)])]


def on_bounds(overview: pb.Overview, session: Session) -> list[str]:
    """The plain fact, for a reader who does not wait for a model to judge it."""
    if overview.results < _LEAST_RESULTS or overview.HasField("front"):
        return []
    if any(each.widen for each in overview.parameters):
        return []
    which, space = "recommended" if overview.recommended_json else "best", session.spec.space
    ends = [
        f"the {end} bound of {each.name}"
        for each in overview.parameters
        if each.HasField("recommended" if overview.recommended_json else "best")
        and (end := _end_at(getattr(each, which), each, space.parameters[each.column]))
    ]
    advice = "`asktell report` says whether a wider range would pay."
    return [f"The {which} point lies on {_some(ends)}. {advice}"] if ends else []


def _end_at(x: float, axis: pb.ParameterOverview, parameter: Parameter) -> str | None:
    """Nearness goes by the axis, as the bounds around a guess may be far apart."""
    if parameter.kind == "choice" or axis.high - axis.low <= (1 if axis.whole else 0):
        return None
    if not parameter.low <= x <= parameter.high:
        return None
    scale = math.log if axis.log else float
    near = _NEAR * (scale(axis.high) - scale(axis.low))
    for end, bound in ("lower", parameter.low), ("upper", parameter.high):
        if axis.low <= bound <= axis.high and abs(scale(x) - scale(bound)) <= near:
            return end
    return None


def _some(names: list[str]) -> str:
    more = [f"{len(names) - _NAMED:,} more"] * (len(names) > _NAMED)
    return words.listed(names[:_NAMED] + more)


def _unattended(overview: pb.Overview) -> str | None:
    if overview.headline.state != "idle":
        return None
    return "No evaluator is at work, so the session is waiting. Start one to go on."


def _noisy_front(summary: pb.Session) -> str | None:
    if not (summary.front_size and summary.spec.noisy):
        return None
    return "The values are noisy, so measure a design of the front again before you rely on it."


def _off_the_space(session: Session) -> list[str]:
    view, found = description.full(session), []
    if view.best.remark:
        which = "balanced point" if view.front_size else "best result"
        found.append(f"The {which} counts although {view.best.remark}.")
    if view.HasField("better_outside"):
        better = view.better_outside
        found.append(f"A better result, {better.value:.6g}, does not count: {better.remark}.")
    return found


def _failing(overview: pb.Overview, counters: pb.Counters, sample: ResultTable) -> str | None:
    total = counters.evaluations
    numbers, values = sample.numbers[-_LEAST_STREAK:], sample.values[-_LEAST_STREAK:]
    in_a_row = len(numbers) == _LEAST_STREAK and numbers[0] == overview.results - _LEAST_STREAK + 1
    if 2 * (failed := counters.failed - counters.added_failed) > total:
        hint = f"Most evaluations fail: {failed:,} of {total:,}."
    elif in_a_row and np.isnan(values).all():
        hint = f"The last {_LEAST_STREAK} evaluations all failed."
    else:
        return None
    commonest = overview.failure_groups[0].gist if overview.failure_groups else ""
    return f"{hint} The commonest cause: {commonest}" if commonest else hint


def _infeasible(summary: pb.Session) -> str | None:
    if summary.HasField("best") and not summary.best.feasible:
        return "No result meets the constraints. The point shown is the nearest miss."
    return None


def _too_narrow(overview: pb.Overview) -> str | None:
    ends = [
        f"the {'upper' if parameter.widen == 'high' else 'lower'} end of {parameter.name}"
        for parameter in overview.parameters
        if parameter.widen
    ]
    if not ends:
        return None
    return (
        f"The result still improves at {_some(ends)}. To search further "
        "out, widen the range in the problem file and run it again, or call "
        "session.update(space=...). The name, the results and the budget stay."
    )


def _stagnant(overview: pb.Overview, summary: pb.Session) -> str | None:
    # Under noise, a lucky value stands for long while the search still gains.
    if summary.stop_reason or summary.spec.noisy or not overview.improvements.numbers:
        return None
    if overview.HasField("outlook"):
        return None
    told = summary.counters.evaluations
    since = min(told, overview.results - int(overview.improvements.numbers[-1]))
    if since < max(50, 10 * overview.dimension, told / 2):
        return None
    return (
        f"Nothing has improved in the last {words.count(since, 'evaluation')}, "
        f"{since / told:.0%} of the run. It may be time to stop."
    )
