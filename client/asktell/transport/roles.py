"""The roles of a session's measurements, as users declare them and as a client needs them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

from asktell.errors import InvalidInput
from asktell.transport import arguments
from asktell_proto import pb
from asktell_proto.measurements import is_named, limits_of, objectives_of

Objectives = int | Mapping[str, str]
"""{"mass": "min", "stiffness": "max"}; or how many there are, which are then called f1, f2, ..."""

Constraints = int | Mapping[str, tuple[float | None, float | None]]
"""{"stress": (None, 250)}, with a low and a high bound for each name; or how many there are."""

_ABSURD = 1_000  # objectives; the server knows the real limit
_MAXIMIZES = {"min": False, "minimize": False, "max": True, "maximize": True}


@dataclass(frozen=True)
class Roles:
    """Which measurements a result must have."""

    objectives: tuple[str, ...]
    limits: tuple[str, ...]
    constraints: int
    """How many bounds the limits have."""
    named: bool
    residuals: int = 0
    takes_lists: bool = True
    """Whether constraint values may come as a list. A user who has just given bounds by name would
    put measurements there, and they would be taken for distances from those bounds."""
    steps: int = 0
    """Of a whole evaluation, if it reports its progress."""

    @classmethod
    def of(cls, spec: pb.SessionSpec, takes_lists: bool = True) -> "Roles":
        objectives = tuple(each.name for each in objectives_of(spec))
        limits = tuple(each.name for each in limits_of(spec))
        named, residuals = is_named(spec), spec.residuals.count
        return cls(objectives, limits, spec.constraints, named, residuals, takes_lists, spec.steps)

    @cached_property
    def vector(self) -> int:
        """How many numbers stand in the value's place, or 0 if that is one number."""
        return self.residuals or (len(self.objectives) if len(self.objectives) > 1 else 0)

    @cached_property
    def keys(self) -> list[str]:
        """Those that a result needs if it is a dict."""
        first = ("residuals",) if self.residuals else self.objectives
        return [*first, *(name for name in self.limits if name not in self.objectives)]

    @cached_property
    def is_one_number(self) -> bool:
        """Whether a bare number is a whole result."""
        return not (self.vector or self.limits)


def declare(
    message: pb.SessionSpec | pb.UpdateSessionRequest,
    objectives: Objectives | None,
    constraints: Constraints | None,
) -> None:
    """Write the arguments of those names into a message."""
    if isinstance(objectives, Integral) and objectives >= _ABSURD:
        raise InvalidInput(f"objectives cannot be {objectives}: it is far over the limit")
    if isinstance(objectives, Integral) and objectives > 0:
        goal = "max" if getattr(message, "maximize", False) else "min"
        objectives = {f"f{i + 1}": goal for i in range(objectives)} if objectives > 1 else None
    if objectives is not None:
        message.objectives.extend(_objectives(objectives))
    if isinstance(constraints, Mapping):
        message.limits.extend(_limit(name, bounds) for name, bounds in constraints.items())
    else:
        arguments.fill(message, constraints=constraints)


def redeclare(
    spec: pb.SessionSpec,
    objectives: Objectives | None,
    constraints: Constraints | None,
    maximize: bool | None,
) -> None:
    """Replace the roles that are given, and keep the others."""
    if maximize is not None or objectives is not None:
        spec.maximize = bool(maximize)
    if objectives is not None:
        del spec.objectives[:]
    elif maximize is not None:
        for objective in spec.objectives:
            objective.maximize = maximize
    if constraints is not None:
        del spec.limits[:]
        spec.constraints = 0
    declare(spec, objectives, constraints)


def _objectives(given: Any) -> list[pb.Objective]:
    try:
        found = [pb.Objective(name=name, maximize=_MAXIMIZES[given[name]]) for name in given]
    except (TypeError, KeyError):
        found = []
    if not found:
        raise InvalidInput(
            'objectives must be their number, or give each name "min" or "max", as in '
            f'{{"mass": "min"}}; not {given!r}'
        )
    return found


def _limit(name: str, bounds: Any) -> pb.Limit:
    try:
        low, high = (None if bound is None else float(bound) for bound in bounds)
        low, high = None if low == -float("inf") else low, None if high == float("inf") else high
        return pb.Limit(name=name, low=low, high=high)
    except (TypeError, ValueError):
        raise InvalidInput(
            f"constraints: give {name!r} a pair (low, high), with None where there is no bound, "
            f"not {bounds!r}"
        ) from None
