"""Parameters, with their ranges, best values and importances."""

import json
import math
from collections.abc import Mapping, Sequence

import numpy as np

from asktell_proto import codec, pb
from asktell_proto.measurements import bounds_in_words
from asktell_proto.shortening import shortened, told_apart
from asktell_server.analysis.models import Models
from asktell_server.ledger.result_table import ResultTable
from asktell_server.sessions.live_session import Session
from asktell_solvers.arrays import Floats
from asktell_solvers.space.parameters import Parameter

_SHOWN = 24
_NAMED_CHOICES = 200
_LABEL_LENGTH = 60


def overviews(
    session: Session,
    sample: ResultTable | None,
    best: ResultTable | None,
    models: Models,
    drawn: bool,
) -> list[pb.ParameterOverview]:
    space, found = session.spec.space.parameters, models.findings.parameters
    errors = models.uncertainty_of(best)
    shown = []
    fidelity = session.spec.space.fidelity
    for column in columns_shown(session, found):
        parameter = space[column]
        choices = session.spec.columns.choices[column]
        named = choices if len(choices) <= _NAMED_CHOICES else []
        seen = [table.x[:, column] for table in (sample, best) if table]
        low, high = _axis(parameter, np.concatenate([[], *seen]))
        message = pb.ParameterOverview(
            name=parameter.name,
            column=column,
            low=low,
            high=high,
            log=parameter.log,
            whole=parameter.kind != "float",
            choices=told_apart([*map(str, named)], _LABEL_LENGTH),
            unnamed_choices=len(choices) > _NAMED_CHOICES,
            costs=session.spec.space.level_costs if column == fidelity else (),
            undetermined=parameter.name in errors.undetermined,
        )
        if column in found:
            message.MergeFrom(found[column])
        declared = session.spec.message.space.parameters[column].real
        if declared.HasField("guess") and (low, high) != (declared.low, declared.high):
            message.bounds = _bounds(declared.low, declared.high)
        if sample and drawn:
            codec.put_arrays(message, x=sample.x[:, column])
        if errors.standard_errors and not math.isnan(error := errors.standard_errors[column]):
            message.standard_error = error
        if best:
            message.best_text = _text(x := best.x[0, column], message, choices)
            if not math.isnan(x):
                message.best = x
        if advice := models.recommendation:
            message.recommended_text = _text(x := advice.evaluation.x[column], message, choices)
            if not math.isnan(x):
                message.recommended = x
        shown.append(message)
    return shown


def columns_shown(session: Session, found: Mapping[int, pb.ParameterOverview]) -> list[int]:
    """The most important or else the first, and any fidelity."""
    space = session.spec.space
    telling = sorted(found, key=lambda column: (-found[column].importance, column))
    ranking = list(dict.fromkeys([*telling, *range(len(space.parameters))]))
    fidelity = [] if space.fidelity is None else [space.fidelity]
    return sorted({*ranking[:_SHOWN], *fidelity})


def _text(x: float, parameter: pb.ParameterOverview, choices: Sequence[codec.Value]) -> str:
    """Six digits, or as many as a narrow range or a small standard error calls for."""
    if math.isnan(x):
        return "inactive"
    if parameter.choices:
        return parameter.choices[int(x)]
    if parameter.whole:
        return shortened(str(choices[int(x)]), _LABEL_LENGTH) if choices else f"{x:.0f}"
    step = min(parameter.standard_error / 10 or math.inf, (parameter.high - parameter.low) / 1000)
    digits = math.ceil(math.log10(abs(x) / step)) + 1 if abs(x) > step > 0 else 0
    return f"{x:.{min(max(digits, 6), 16)}g}"


def _axis(parameter: Parameter, seen: Floats) -> tuple[float, float]:
    """The bounds. With a guess they may be far away, so then just the part that was searched."""
    guess, scale = parameter.guess, parameter.scale
    if guess is None or not scale:
        return parameter.low, parameter.high
    below = guess / (1 + scale / guess) if parameter.log else guess - scale
    shown = np.clip(np.r_[below, guess + scale, seen], parameter.low, parameter.high)
    return float(np.nanmin(shown)), float(np.nanmax(shown))


def _bounds(low: float, high: float) -> str:
    if math.isinf(low) and math.isinf(high):
        return "no bounds"
    return bounds_in_words(
        pb.Limit(low=None if math.isinf(low) else low, high=None if math.isinf(high) else high)
    )


def as_json(x: Sequence[float], session: Session) -> str:
    columns = session.spec.columns
    params = columns.params(x)
    return json.dumps(params if columns.named else list(params.values()), ensure_ascii=False)
