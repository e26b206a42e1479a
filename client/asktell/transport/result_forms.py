"""The forms in which users give results: numbers, sequences, dicts, outcomes, and columns of them.

Each function raises TypeError or ValueError for what does not fit the session's roles.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from operator import length_hint
from typing import Any, NamedTuple

import numpy as np

from asktell.outcome import Outcome
from asktell.transport.roles import Roles
from asktell_proto.codec import Floats

_NO_RESIDUALS = np.empty(0)


class MalformedResult(ValueError):
    """A result lacks a measurement that its session declares. That is no fault of its point."""


class Measured(NamedTuple):
    """The numbers of one result. A failure needs no more than a first value that is not finite."""

    values: list[float]
    limited: list[float]
    """The measurements that have limits if `by_name`, or else the constraint values."""
    by_name: bool
    residuals: Floats


# One result


def read_result(result: Any, roles: Roles) -> tuple[Measured, Mapping[str, Any]]:
    """Its numbers and its side outputs, which include the keys that have no role."""
    outcome = result if isinstance(result, Outcome) else Outcome(result)
    value: Any = outcome.value
    constraints: Any = outcome.constraints
    named = dict(constraints) if isinstance(constraints, Mapping) else {}
    if hasattr(value, "keys"):
        named |= dict(value)
        value = _objectives_among(named, roles)
    values, residuals = _objectives(value, roles)
    named |= dict(zip(roles.objectives, values, strict=False))
    with_roles = {*roles.objectives, *roles.keys}
    info = {key: entry for key, entry in named.items() if key not in with_roles}
    has_no_list = isinstance(constraints, Mapping) or constraints is Outcome.constraints
    listed: Any = [] if has_no_list else np.ravel(np.asanyarray(constraints))
    if len(listed):
        limited = _constraint_values(listed, roles)
    elif outcome.stopped_at:  # it may not have come to measuring them
        limited = [number(named.get(name, math.nan)) for name in roles.limits]
    elif roles.limits and all(map(math.isfinite, values)):
        limited = _limited(named, roles)
    else:
        limited = []
    return Measured(values, limited, not len(listed), residuals), info | dict(outcome.info)


def progress_row(value: Any, roles: Roles) -> list[float]:
    """What was measured after a step, in any form of a result: each objective and then each limit,
    with NaN for those that are not given."""
    if isinstance(value, float) and roles.is_one_number:
        return [float(value)]
    if isinstance(value, dict) and all(name in value for name in roles.objectives):
        return [number(value.get(name, math.nan)) for name in (*roles.objectives, *roles.limits)]
    outcome = value if isinstance(value, Outcome) else Outcome(value)
    measured, _ = read_result(replace(outcome, stopped_at=1), roles)
    values = measured.values + [math.nan] * (len(roles.objectives) - len(measured.values))
    are_distances = roles.named and not measured.by_name
    return values + ([math.nan] * len(roles.limits) if are_distances else measured.limited)


def check_step(step: Any, roles: Roles) -> int:
    if not roles.steps:
        raise ValueError("the session has no steps; create it with steps=N")
    if not (isinstance(step, int | Integral) and 1 <= int(step) <= roles.steps):
        raise ValueError(f"a step is a whole number from 1 to {roles.steps}, not {step!r}")
    return int(step)


def _objectives_among(named: dict[str, Any], roles: Roles) -> Any:
    for name in ["residuals"] if roles.residuals else roles.objectives:
        if name not in named:
            hint = '; say which is sought, as in objectives={"NAME": "min"}'
            raise MalformedResult(
                f"the result has no {name!r}, only {list(named)!r:.300}"
                + (hint if name == "value" else "")
            )
    if roles.residuals:
        return named["residuals"]
    values = [named[name] for name in roles.objectives]
    return values if roles.vector else values[0]


def _objectives(value: Any, roles: Roles) -> tuple[list[float], Floats]:
    """The objectives and the residuals. The server adds up their squares, and ignores the 0."""
    if not roles.vector:
        return [number(value)], _NO_RESIDUALS
    if not np.iterable(value) and not math.isfinite(number(value)):
        return [number(value)], _NO_RESIDUALS
    if roles.residuals:
        numbers: Any = np.asarray(unmasked(value)).astype(float, casting="same_kind").ravel()
    else:
        numbers = list(map(number, value)) if np.iterable(value) else [value]
    if len(numbers) != roles.vector or isinstance(value, set):
        what = "residuals" if roles.residuals else "objectives"
        raise MalformedResult(
            f"the session has {roles.vector} {what}, so the result must be a sequence of as many "
            f"numbers, not {len(numbers)}: {value!r:.100}"
        )
    return ([0.0], numbers) if roles.residuals else (numbers, _NO_RESIDUALS)


def _limited(named: dict[str, Any], roles: Roles) -> list[float]:
    for name in roles.limits:
        if name not in named:
            if roles.takes_lists and name == "g1":
                _constraint_values([], roles)
            raise MalformedResult(
                f"the result has no {name!r}; it must be a dict with the keys {roles.keys!r:.500}"
            )
    return [number(named[name]) for name in roles.limits]


def _constraint_values(listed: Any, roles: Roles) -> list[float]:
    if not roles.takes_lists:
        raise MalformedResult(f"the result must be a dict with the keys {roles.keys!r:.500}")
    if len(listed) != roles.constraints:
        raise ValueError(
            f"the result has {len(listed)} constraint values, but the session declares "
            f"constraints={roles.constraints}; give asktell.Outcome(value, constraints=[...])"
        )
    return list(map(number, listed))


def number(value: Any) -> float:
    """A float from a number of any library, or an array that holds just one."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = unmasked(value).item()
    if isinstance(value, str | bytes | complex | np.ndarray) or not hasattr(value, "__float__"):
        hint = (
            "; several numbers need objectives= or residuals="
            if isinstance(value, np.ndarray | list | tuple)
            else ""
        )
        raise TypeError(
            f"a result must be one real number, a dict or an Outcome, not {value!r:.200}{hint}"
        )
    return float(value)


def unmasked(values: Any) -> Any:
    """What a masked array hides is no result."""
    return values.astype(float).filled(math.nan) if hasattr(values, "filled") else values


# The results of several points


def one_per_point(values: Any, count: int, roles: Roles) -> Sequence[Any]:
    """From a list of results, a dict or data frame of columns, or the result of a lone point."""
    if isinstance(values, Mapping) or hasattr(values, "columns"):
        if not all(isinstance(key, str) for key in values):
            raise TypeError("give them as a list, in the order of the points")
        return _by_row(values, count, roles)
    if isinstance(values, set):
        raise TypeError("give them as a list, in the order of the points")
    values = list(unmasked(values)) if np.iterable(values) else [values]
    if count == 1 and len(values) == roles.vector and all(map(np.isscalar, values)):
        return [values]
    if len(values) != count:
        raise ValueError(f"{len(values)} are given for {count} points; give one each")
    listed: list[Any] = values
    return listed


def from_vectorized(returned: Any, count: int, roles: Roles) -> Sequence[Any]:
    """The same from a vectorized objective. As for a single point, a tuple has an entry for each
    objective, and the list in an `Outcome` one for each constraint."""
    if isinstance(returned, tuple) and len(roles.objectives) > 1:
        returned = np.column_stack([*map(unmasked, returned)])
    if not isinstance(returned, Outcome):
        if not (hasattr(returned, "keys") or length_hint(returned) == count):
            raise ValueError(f"a vectorized objective must return {count} values, one a row")
        return one_per_point(returned, count, roles)
    values = from_vectorized(returned.value, count, roles)
    given: Any = returned.constraints
    if isinstance(given, list | tuple):
        given = np.transpose([*map(unmasked, given)])
    rows = constraints_per_point(given, count, roles) if len(given) else [()] * count
    info = _by_row(returned.info, count, replace(roles, objectives=(), limits=(), residuals=0))
    return list(map(Outcome, values, rows, info))


def with_constraints(values: Sequence[Any], constraints: Any, roles: Roles) -> list[Any]:
    """Each point's result, joined with its part of constraints that were given apart."""
    rows = constraints_per_point(constraints, len(values), roles)
    return [
        value if isinstance(value, Exception | Outcome) else Outcome(value, row)
        for value, row in zip(values, rows, strict=True)
    ]


def constraints_per_point(given: Any, count: int, roles: Roles) -> Sequence[Any]:
    """Refuses a transposed matrix rather than reshape it."""
    if isinstance(given, Mapping):
        return _by_row(given, count, roles)
    rows, width = np.asarray(unmasked(given), dtype=float), roles.constraints
    flat = rows.ndim < 2 and rows.size == count * width and min(count, width) <= 1
    if not flat and rows.shape != (count, width):
        raise ValueError(
            f"the constraint values have the shape {rows.shape}, but the session declares "
            f"constraints={width}, so {count} results need ({count}, {width})"
        )
    listed: list[list[float]] = rows.reshape(count, width).tolist()
    return listed


def _by_row(columns: Any, count: int, roles: Roles) -> list[dict[str, Any]]:
    """A side output that is no column holds for all the points."""
    entries = {key: unmasked(columns[key]) for key in columns}
    rows = {key: list(entry) for key, entry in entries.items() if _is_column(entry, count)}
    for name in roles.keys if count > 1 else ():
        if name in entries and name not in rows:
            raise MalformedResult(f"{name!r} must have {count} entries, one for each point")
    return [entries | {key: column[row] for key, column in rows.items()} for row in range(count)]


def _is_column(entry: Any, count: int) -> bool:
    return np.iterable(entry) and not isinstance(entry, str) and length_hint(entry) == count
