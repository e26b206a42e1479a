"""Turns users' arguments into message fields, or into an error that names the argument."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from google.protobuf.message import Message

from asktell.errors import InvalidInput
from asktell_proto import codec, pb
from asktell_proto.codec import Floats, Ints
from asktell_proto.params import Columns

M = TypeVar("M", bound=Message)

_WHOLE = ("budget", "patience", "seed", "constraints", "count", "steps")


def fill(message: M, **fields: Any) -> M:
    """Set the fields that are not None."""
    for name, value in fields.items():
        if value is None:
            continue
        try:
            message.MergeFrom(type(message)(**{name: _field_value(name, value)}))
        except (TypeError, ValueError, OverflowError, AttributeError) as error:
            reason = _advice_on_count(value) if name in _WHOLE else error
            raise InvalidInput(f"{name} cannot be {value!r}: {reason}") from None
    return message


def _advice_on_count(value: Any) -> str:
    is_huge = isinstance(value, Integral) and int(value) > 0
    return "it is far over the limit" if is_huge else "give a whole number, 0 or more"


def _field_value(name: str, value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if name in ("time_limit", "lease", "wait"):
        return codec.to_duration(value)
    if name == "options":
        return codec.to_scalars(value)
    if name in _WHOLE and isinstance(value, float) and value.is_integer():  # as in budget=1e6
        return int(value)
    return value


def residuals(count: Any) -> pb.Residuals:
    if isinstance(count, pb.Residuals):
        return count
    try:
        return fill(pb.Residuals(), count=count)
    except InvalidInput:
        raise InvalidInput(
            f"residuals must be their number, not {count!r:.200}: {_advice_on_count(count)}"
        ) from None


def params(name: str, given: Any) -> pb.Params:
    """Values of some parameters, by name."""
    try:
        return pb.Params(values=codec.to_scalars(dict(given)))
    except (TypeError, ValueError, OverflowError, AttributeError) as error:
        raise InvalidInput(
            f"{name} must be a dict of parameters' values, not {given!r:.200} ({error})"
        ) from None


def points(name: str, given: Any, columns: Columns) -> Floats:
    """One point or several, each a dict or a row of numbers, as a matrix."""
    try:
        rows = _by_label(given, columns)
        if isinstance(rows, Mapping):
            rows = [rows]
        if not isinstance(rows, np.ndarray):
            rows = [_by_label(row, columns) for row in rows]
            rows = [columns.row(row) if isinstance(row, Mapping) else row for row in rows]
        matrix = np.array(rows, dtype=np.float64, ndmin=2)
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"{name}: {error}") from None
    if not matrix.size:
        return matrix.reshape(0, len(columns))
    if matrix.ndim != 2 or matrix.shape[1] != len(columns):
        raise InvalidInput(
            f"{name} has shape {matrix.shape}, but a point has {len(columns)} numbers"
        )
    return matrix


def _by_label(given: Any, columns: Columns) -> Any:
    """A pandas series as a dict and a frame as dicts, unless their labels say nothing."""
    if not hasattr(given, "to_dict"):
        return given
    labels = list(given.keys())
    named = columns.named and all(isinstance(label, str) for label in labels)
    if not named and set(labels) != set(columns.names):
        return given.to_numpy()
    return given.to_dict("records") if given.ndim == 2 else given.to_dict()


def ids(given: Any) -> Ints:
    """One id or several."""
    array = np.asarray(given).ravel()
    if array.dtype.kind not in "iu" and not (array.dtype.kind == "f" and (array % 1 == 0).all()):
        raise InvalidInput(
            f"ids must be the whole numbers that an ask returned, not {given!r:.200}"
        )
    return array.astype(np.int64, copy=False)
