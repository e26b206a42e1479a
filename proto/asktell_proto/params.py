"""Spells out rows of doubles as named, typed parameters, and back."""

import copy
import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np

from asktell_proto import pb
from asktell_proto.codec import Floats, Value, from_scalar


def choice_index(choices: Sequence[Value], value: object) -> int | None:
    """Where `value` stands among `choices`. Unlike `list.index`, it tells True from 1."""
    is_flag = isinstance(value, bool | np.bool_)
    for index, choice in enumerate(choices):
        if choice == value and isinstance(choice, bool) == is_flag:
            return index
    return None


def _choices(parameter: pb.Parameter) -> Sequence[pb.Scalar]:
    return parameter.choice.values or parameter.fidelity.levels


def _only_number(parameter: pb.Parameter) -> float | None:
    """What stands in a row for a fixed parameter."""
    span = parameter.real if parameter.HasField("real") else parameter.integer
    return span.low if len(_choices(parameter)) <= 1 and span.low == span.high else None


def _condition_in_words(parameter: pb.Parameter) -> str:
    """Empty if it is always active."""
    if not parameter.HasField("when"):
        return ""
    values = " or ".join(str(from_scalar(value)) for value in parameter.when.values)
    return f"{parameter.when.parameter} is {values}"


class Columns:
    """The names and types of a space's parameters."""

    def __init__(self, space: pb.Space) -> None:
        parameters = space.parameters
        self.named = any(parameter.name for parameter in parameters)
        self.names = [parameter.name or f"x{i}" for i, parameter in enumerate(parameters)]
        kinds = [parameter.WhichOneof("kind") for parameter in parameters]
        self.fidelity = kinds.index("fidelity") if "fidelity" in kinds else None
        """Its column, if there is one. In all else it is a choice among its levels."""
        self.kinds = ["choice" if kind == "fidelity" else kind for kind in kinds]
        self.choices = [list(map(from_scalar, _choices(parameter))) for parameter in parameters]
        self.indexed = [
            [*choices, *map(from_scalar, parameter.former_values)]
            for choices, parameter in zip(self.choices, parameters, strict=True)
        ]
        """What each index stands for: the choices, and then any that a change has removed."""
        self.conditional = [parameter.HasField("when") for parameter in parameters]
        self.conditions = [_condition_in_words(parameter) for parameter in parameters]
        self.fixed = [_only_number(parameter) for parameter in parameters]

    def __len__(self) -> int:
        return len(self.names)

    def at_last_level(self) -> Self:
        """A copy for which a point that leaves out the fidelity has its last level."""
        columns = copy.copy(self)
        columns.fixed = self.fixed.copy()
        if self.fidelity is not None:
            columns.fixed[self.fidelity] = len(self.choices[self.fidelity]) - 1
        return columns

    def params(self, row: Sequence[float]) -> dict[str, Value]:
        """The active parameters of a row, by name."""
        params: dict[str, Value] = {}
        for name, kind, choices, x in zip(self.names, self.kinds, self.indexed, row, strict=True):
            if math.isnan(x):
                continue
            if kind == "choice":
                params[name] = choices[int(x)]
            else:
                params[name] = int(x) if kind == "integer" and x == int(x) else float(x)
        return params

    def table(self, points: Floats) -> dict[str, Any]:
        """By name. Reals as arrays, with NaN where inactive; the others as lists, with None."""
        table: dict[str, Any] = {}
        for name, kind, choices, x in zip(
            self.names, self.kinds, self.indexed, points.T, strict=True
        ):
            if kind == "real":
                table[name] = x
            elif choices:
                indexes = np.nan_to_num(x, nan=-1).astype(int)
                table[name] = np.array([*choices, None], dtype=object)[indexes].tolist()
            else:
                table[name] = [None if n != n else n if n % 1 else int(n) for n in x.tolist()]
        return table

    def row(self, params: Mapping[str, object]) -> list[float]:
        """The inverse of `params`. Raises ValueError, naming the parameter."""
        self._check_names(params)
        return [self.number(column, params) for column in range(len(self))]

    def partial_row(self, params: Mapping[str, object]) -> list[float]:
        """The same for some of the parameters, with NaN for the others."""
        self._check_names(params)
        for name, value in params.items():
            if value != value:
                raise ValueError(f"parameter {name!r} is NaN; give a value, or leave it out")
        named = enumerate(self.names)
        return [self.number(i, params) if name in params else math.nan for i, name in named]

    def _check_names(self, params: Mapping[str, object]) -> None:
        if unknown := params.keys() - set(self.names):
            raise ValueError(f"unknown parameter {min(unknown)!r}; use {', '.join(self.names)}")

    def whole_number(self, column: int, value: Value) -> int | None:
        """What stands in a row for a value of a choice or an integer; None if it is no such."""
        if self.kinds[column] != "integer":
            return choice_index(self.choices[column], value)
        if isinstance(value, bool) or not isinstance(value, int | float):
            return None
        return int(value) if value % 1 == 0 and abs(value) < 2**63 else None

    def number(self, column: int, params: Mapping[str, object]) -> float:
        """One entry of `row`."""
        name, choices = self.names[column], self.choices[column]
        value = params.get(name, math.nan)
        if self.conditional[column] and isinstance(value, float) and math.isnan(value):
            return math.nan
        if name not in params:
            if (only := self.fixed[column]) is None:
                raise ValueError(f"parameter {name!r} is missing")
            return only
        if choices:
            index = choice_index(self.indexed[column], value)
            if index is None:
                raise ValueError(f"parameter {name!r}: {value!r} is not one of {choices}")
            return index
        if not isinstance(value, Real):
            raise ValueError(f"parameter {name!r}: {value!r} is not a number")
        return float(value)
