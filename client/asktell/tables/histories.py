"""Makes rows of another session's results. Parameters and measurements are matched by name."""

import math
from collections.abc import Iterator, Mapping, Set
from typing import TypeVar

import numpy as np

from asktell.errors import InvalidInput
from asktell.history import History
from asktell.tables.cells import Number
from asktell.tables.known import related_runs
from asktell.tables.parameters import Parameters
from asktell.tables.rows import (
    NO_FIDELITY,
    NO_MEASUREMENT,
    NO_STEPS,
    Failure,
    LeftOut,
    Row,
    outcome,
    with_progress,
)
from asktell_proto import pb
from asktell_proto.codec import Floats, Value
from asktell_proto.measurements import limits_of, measurement_names, objectives_of
from asktell_proto.params import choice_index
from asktell_proto.table import Layout, residual_names

T = TypeVar("T")


def history_rows(
    history: History,
    spec: pb.SessionSpec,
    source: str,
    *,
    same_bounds: bool = False,
    related: str = "",
    fill: Mapping[str, Value] = {},
    optional: Set[str] = frozenset(),
) -> Iterator[Row]:
    """For a session with that spec, as results of that `related` run if one is named. Those that
    it cannot take are `LeftOut`, and whatever has no role in it becomes a side output.

    With `same_bounds`, the history's constraint values are known to be those of the spec's limits.
    `fill` says what those of the spec's parameters were that the history lacks. A row may lack
    the `optional` measurements.
    """
    parameters, layout = Parameters(spec.space), Layout.of(spec)
    names = [name for name in layout.given if name not in layout.residuals]
    residuals = _residuals(history, spec.residuals, source)
    columns = {name: c.tolist() for name, c in _renamed(history, spec, source, same_bounds).items()}
    if layout.residuals:  # their sum of squares is worked out anew
        columns.pop(objectives_of(spec)[0].name, None)
    renamed = _renamed_curves(history, spec)
    theirs = history.columns.fidelity
    lacks_fidelity = theirs is not None and history.columns.names[theirs] not in parameters.names
    lacking = {name: value for name, value in fill.items() if name not in history.columns.names}
    runs = [run or related for run in related_runs(history)]
    for row, (id_, failed) in enumerate(zip(history.ids.tolist(), history.failed, strict=True)):
        place, rest = f"{source}, row {row + 1}", history.info.get(id_, {}) | history.params[row]
        rest = lacking | rest
        stopped_at = int(history.stopped_at[row])
        try:
            if stopped_at and not spec.steps:
                raise LeftOut(NO_STEPS)
            if lacks_fidelity and history.coarse[row]:
                raise LeftOut(NO_FIDELITY)
            x = _take_point(rest, parameters)
            measured = [math.nan] * len(layout.given)
            if not failed:
                rest |= {name: column[row] for name, column in columns.items()}
                rest = dict.fromkeys(optional, math.nan) | rest
                needed = [*(rest.get(it) for it in names if it not in optional), *residuals[row]]
                measured = residuals[row].tolist() + [_take_number(rest, name) for name in names]
                if any(each != each for each in (measured[:1] if stopped_at else needed)):
                    raise LeftOut(NO_MEASUREMENT)
        except LeftOut as reason:
            yield Row(place, 0, [], [], reason)
            continue
        except ValueError as error:
            raise InvalidInput(f"{place}: {error}") from None
        message = history.messages.get(id_, "")
        told = Failure(message, rest) if failed else outcome(layout, measured, rest)
        whole_steps = 0 if runs[row] else history.steps
        result = with_progress(told, layout, renamed.get(id_, []), stopped_at, whole_steps)
        yield Row(place, 0, list(map(Number, x)), list(map(Number, measured)), result, runs[row])


def _renamed_curves(history: History, spec: pb.SessionSpec) -> dict[int, list[list[float]]]:
    """By id, with the spec's measurements in their columns."""
    if not history.curves:
        return {}
    places = _renamed_objectives({name: name for name in history.measurements}, history, spec)
    names = [places.get(name, "") for name in measurement_names(spec)]
    curves = {}
    for id_, curve in history.curves.items():
        unknown = np.full(len(curve.steps), math.nan)
        columns = [curve.measurements.get(name, unknown) for name in names]
        curves[id_] = np.column_stack([curve.steps, *columns]).tolist()
    return curves if names[0] else {}


def _renamed_objectives(
    columns: dict[str, T], history: History, spec: pb.SessionSpec
) -> dict[str, T]:
    """Where the spec's names say nothing, their places do."""
    ours, has_name = measurement_names(spec), set(columns).union(*history.info.values())
    new = [objective.name for objective in objectives_of(spec)]
    old = list(columns)[: history.values.shape[1] if history.values.ndim > 1 else 1]
    numbered = [f"f{number}" for number in range(1, len(new) + 1)]
    if len(old) == len(new) and (len(new) == 1 or numbered in (old, new)):
        for name, theirs in zip(new, old, strict=True):
            if name not in has_name and theirs not in ours:
                columns[name] = columns.pop(theirs)
    return columns


def _renamed(
    history: History, spec: pb.SessionSpec, source: str, same_bounds: bool
) -> dict[str, Floats]:
    """The history's measurements, under the spec's names."""
    columns = _renamed_objectives(dict(history.measurements), history, spec)
    ours = measurement_names(spec)
    if same_bounds or (spec.constraints and not spec.limits):
        if history.constraints.shape[1] != spec.constraints:
            raise InvalidInput(f"{source} has another number of constraints")
        if not same_bounds and all(limit.name in columns for limit in limits_of(spec)):
            return columns  # their bounds may have been moved from 0
        columns = {name: column for name, column in columns.items() if name in ours}
        excesses = iter(history.constraints.T)
        for limit in limits_of(spec):
            if limit.HasField("low"):
                columns[limit.name] = limit.low - next(excesses)
            if limit.HasField("high"):
                columns[limit.name] = limit.high + next(excesses)
    return columns


def _residuals(history: History, ours: pb.Residuals, source: str) -> Floats:
    """Against our observations. Where those have changed, what was simulated is still known."""
    theirs = history.observations
    if not ours.count:
        return history.residuals[:, :0]
    if not (ours.observed and theirs.observed) or ours == theirs:
        if theirs.count != ours.count:
            raise InvalidInput(
                f"{source} has {theirs.count or 'no'} residuals, but this session has {ours.count}"
            )
        return history.residuals
    if ours.observed_name != theirs.observed_name and ours.observed != theirs.observed:
        raise InvalidInput(f"{source} simulated {theirs.observed_name}, not {ours.observed_name}")
    places = {where: place for place, where in enumerate(_where_observed(theirs))}
    try:
        order = [places[where] for where in _where_observed(ours)]
    except KeyError as error:
        raise InvalidInput(f"{source} has no simulated value for {error.args[0]}") from None
    misfit = (history.residuals * np.array(theirs.uncertainties or 1.0))[:, order]
    misfit += np.array(theirs.observed)[order] - np.array(ours.observed)
    residuals: Floats = misfit / np.array(ours.uncertainties or 1.0)
    return residuals


def _where_observed(observations: pb.Residuals) -> list[str]:
    along = [f"{observations.abscissa_name} {number!r}" for number in observations.abscissa]
    keys = zip(*filter(None, [along, observations.series[:]]), strict=True)
    return list(map(", ".join, keys)) or residual_names(observations.count)


def _take_point(named: dict[str, Value], parameters: Parameters) -> list[float]:
    x: list[float] = []
    for column, name in enumerate(parameters.names):
        choices, only = parameters.choices[column], parameters.fixed[column]
        if not parameters.is_active(column, x):
            x.append(math.nan)
        elif name not in named and only is not None:
            x.append(only)
        elif not choices:
            x.append(_take_number(named, name))
        elif name not in named:
            raise ValueError(f"there is no {name}")
        elif (index := choice_index(choices, named.pop(name))) is not None:
            x.append(index)
        else:
            raise LeftOut("left out for a choice that this session lacks")
    return x


def _take_number(named: dict[str, Value], name: str) -> float:
    if name not in named:
        others = f", only {', '.join(list(named)[:30])}" if named else ""
        raise ValueError(f"there is no {name}{others}")
    if not isinstance(number := named.pop(name), int | float):
        raise ValueError(f"{name} is {number!r}, not a number")
    return float(number)
