"""Maps between the user's parameters and the solver's unit cube."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from asktell_solvers.arrays import Bools, Floats, Ints
from asktell_solvers.options import SpecError
from asktell_solvers.space.domain import Domain
from asktell_solvers.space.guesses import with_bounds
from asktell_solvers.space.mixed_domain import Box, MixedDomain
from asktell_solvers.space.parameters import Linear, Parameter, check_parameters, show
from asktell_solvers.space.pins import PinnedDomain, with_parents

if TYPE_CHECKING:
    from asktell_solvers.space.linear.region import Region

__all__ = ["Linear", "Parameter", "Space"]

_NEAR = 0.01  # as a share of a range or a sum


class Space:
    """The parameters that a user searches, and the domain in which a solver sees them.

    The user's points have a column for each parameter. The domain has none for a fixed one, so
    its dimension is 0 if all are fixed. An empty or ill-formed space raises `SpecError`.
    In `parameters`, a bound that was left out is a far one.

    The domain has no coordinate for a fidelity either: its points stand for the last level.
    """

    def __init__(self, parameters: Sequence[Parameter], linear: Sequence[Linear] = ()) -> None:
        check_parameters(parameters)
        self._declared = tuple(parameters)
        self.parameters = parameters = tuple(map(with_bounds, parameters))
        self.linear = tuple(linear)
        self.fidelity = next((i for i, each in enumerate(parameters) if each.costs), None)
        """The column of the fidelity, if there is one."""
        costs = (1.0,) if self.fidelity is None else parameters[self.fidelity].costs
        self.level_costs: Floats = np.array(costs) / costs[-1]
        """What a result at each level is charged. The last is 1."""
        searched = [each.fixed_at(each.high) if each.costs else each for each in parameters]
        self._mixed = mixed = MixedDomain(searched, _regions(parameters, linear))
        self._axes = mixed.axes
        self.free = mixed.free
        """The column behind each coordinate of the domain."""
        self._is_choice = np.array([each.kind == "choice" for each in parameters])
        self._is_int = np.array([each.kind == "int" for each in parameters])
        self._is_plain = mixed.axes.is_plain and not linear
        is_box = mixed.dimension > 0 and not (mixed.levels.any() or mixed.regions)
        self.domain: Domain = Box(mixed) if is_box else mixed

    @classmethod
    def box(cls, bounds: Sequence[tuple[float, float]]) -> "Space":
        """Floats named x0, x1 and so on."""
        return cls([Parameter(f"x{column}", *pair) for column, pair in enumerate(bounds)])

    def decode(self, units: Floats) -> Floats:
        """The user's values for valid points of the domain, exactly inside the bounds."""
        if self._is_plain:
            return self._axes.decode(units)
        x = self._blank_inactive(self._axes.decode(self._mixed.widen(units)))
        return x.reshape(*units.shape[:-1], len(self.parameters))

    def encode(self, x: Floats) -> Floats:
        """The points of the domain nearest to the user's values. NaN stands for the middle."""
        rows = np.atleast_2d(x)
        units = np.where(np.isnan(rows), 0.5, self._axes.encode(rows))
        points = self.domain.snap(self._mixed.narrow(units))
        return points.reshape(*x.shape[:-1], self.domain.dimension)

    def levels(self, x: Floats) -> Ints:
        """The index of each row's fidelity level, which is 0 in a space without one."""
        if self.fidelity is None:
            return np.zeros(len(x), np.int64)
        return x[:, self.fidelity].astype(np.int64)

    def costs(self, x: Floats) -> Floats:
        """Each row's share of the cost of an evaluation at the last level."""
        return self.level_costs[self.levels(x)]

    def is_coarse(self, x: Floats) -> Bools:
        """Which rows are at a level before the last."""
        return self.levels(x) < len(self.level_costs) - 1

    def at_levels(self, x: Floats, levels: Ints | int) -> Floats:
        """The same rows at other levels."""
        if self.fidelity is None:
            return x
        moved = x.copy()
        moved[:, self.fidelity] = levels
        return moved

    def fixed_offsets(self, x: Floats) -> Floats:
        """For each fixed parameter, how far rows are from its value on its own scale, or 0 if they
        are as good as there. Any other choice is 1 away."""
        columns = [i for i, each in enumerate(self.parameters) if each.low == each.high]
        values, fixed = x[:, columns], self._axes.low[columns]
        is_log = np.array([self.parameters[column].log for column in columns], dtype=bool)
        with np.errstate(all="ignore"):
            offsets = np.where(is_log, np.log(values / fixed), values / 2 - fixed / 2)
        offsets = np.where(self._is_choice[columns], 1.0, offsets)
        apart = np.abs(values / 2 - fixed / 2) > _NEAR * np.abs(fixed / 2)
        return np.where(apart & np.isfinite(offsets), offsets, 0.0)

    def as_searched(self, x: Floats) -> Floats:
        """The rows at the last level, and with the values that parameters are fixed at."""
        return np.where(self._axes.low == self._axes.declared_high, self._axes.low, x)

    def pinned(self, pin: Floats) -> PinnedDomain:
        """The part of the domain with a row's values, where NaN leaves a parameter free.
        Raises `SpecError` if it has no point."""
        values = with_parents(pin, self.parameters)
        given = ~np.isnan(values)
        for column in np.flatnonzero(given & ~self._allows(values[None])[0]).tolist():
            raise SpecError(f"pin: {self._describe(column, values)}")
        regions = self._mixed.regions
        if any(given[region.columns].any() for region in regions):
            parameters = enumerate(self.parameters)
            fixed = [each.fixed_at(values.item(i)) if given[i] else each for i, each in parameters]
            try:
                regions = _regions(fixed, self.linear)
            except SpecError as error:
                raise SpecError(f"pin: with these values, {error}") from None
        is_free = self.fidelity is None or not given[self.fidelity]
        level = None if is_free else int(self.levels(values[None])[0])
        return PinnedDomain(self._mixed, values, regions, level)

    def guess(self) -> Floats | None:
        """A valid point at the guesses and the middle of other ranges, or None without a guess."""
        guesses = np.array([[each.guess for each in self.parameters]], dtype=float)
        if np.isnan(guesses).all():
            return None
        nearest = self.decode(self.encode(guesses))
        exact = self.canonical(np.where(self._axes.allows(guesses), guesses, nearest))
        return exact if self.contains(exact)[0] else nearest

    def limit_note(self, row: Floats) -> str | None:
        """Words for the user if a point has run into a bound that was left out."""
        if not self._axes.has_bend:
            return None
        for column in np.flatnonzero(self._axes.bent & (self.margins(row[None, :])[0] < _NEAR)):
            own, declared, value = self.parameters[column], self._declared[column], row[column]
            is_upper = self.positions(row[None, :])[0, column] > 0.5
            if (own.high != declared.high) if is_upper else (own.low != declared.low):
                return (
                    f"The search has reached its limit, with {own.name} at {value:.3g}. If the "
                    "optimum lies further out, give a nearer guess or a larger scale."
                )
        return None

    def canonical(self, x: Floats) -> Floats:
        """A copy of the rows, with NaN for each inactive parameter."""
        return self._blank_inactive(np.array(x, dtype=float))

    def missing(self, x: Floats) -> Bools:
        """Which numbers are NaN although their parameters are active."""
        return np.isnan(x) & ~np.isnan(self.canonical(np.nan_to_num(x)))

    def contains(self, x: Floats) -> Bools:
        """Which rows are valid: in bounds, on their grids, and within the linear constraints.
        The values of inactive parameters are ignored."""
        valid = np.asarray(self._allowed(x).all(axis=1))
        for region in self._mixed.regions:
            valid[valid] = ~region.system.broken(x[valid][:, region.columns]).any(axis=1)
        return valid

    def positions(self, x: Floats) -> Floats:
        """From 0 to 1 in each range, on its own scale. NaN if a parameter is inactive or fixed."""
        with np.errstate(all="ignore"):
            return np.where(self._axes.bent, self._axes.unrelax(x), self._shares(x))

    def margins(self, x: Floats) -> Floats:
        """How far values lie inside their nearer bounds, as a share of the range. With a guess, it
        is a share of the way from there to the bound, or of the scale if that is more."""
        axes, shares = self._axes, self._shares(x)
        if not axes.has_bend:
            return np.minimum(shares, 1 - shares)
        with np.errstate(all="ignore"):
            low, high, here = map(axes.straighten, (axes.low, axes.high, x))
            above = (here - low) / np.maximum(axes.centre - low, axes.scale)
            below = (high - here) / np.maximum(high - axes.centre, axes.scale)
        return np.where(axes.bent, np.minimum(above, below), np.minimum(shares, 1 - shares))

    def _shares(self, x: Floats) -> Floats:
        axes = self._axes
        table = np.vstack([axes.low, axes.declared_high, x])
        with np.errstate(all="ignore"):
            table[:, axes.log] = np.log(table[:, axes.log])
            table /= 2  # the width of a range may not fit in a double
            widths = table[1] - table[0]
            return np.asarray((table[2:] - table[0]) / np.where(widths > 0, widths, np.nan))

    def is_near(self, x: Floats) -> Bools:
        """Which rows miss no bound and no linear constraint by more than real settings do. Steps
        do not matter here, but an integer must be whole: nobody can build one and a half fans."""
        near = self._within(self.at_levels(x, len(self.level_costs) - 1), _NEAR)
        is_fraction = np.abs(x - np.rint(x)) > 1e-6  # less is the rounding error of a formula
        near &= ~(is_fraction & self._is_int & ~self._mixed.inactive(x)).any(axis=1)
        for region in self._mixed.regions:
            system, terms = region.system, x[:, region.columns]
            with np.errstate(all="ignore"):
                sums, sizes = terms @ system.matrix.T, np.abs(terms) @ np.abs(system.matrix.T)
                nearest = np.clip(sums, system.low, system.high)
                slack = _NEAR * np.maximum(np.abs(nearest), sizes) * (1 + 1e-9)
                near &= (np.abs(sums - nearest) <= slack).all(axis=1)
        return near

    def locate(self, x: Floats) -> Floats:
        """Where rows really lie in the domain's coordinates, be it outside the cube or off a level.

        A row that is as good as a valid point becomes that point. One that is more than a range's
        width out, or that has another value for a fixed parameter, or that is coarse, becomes NaN.
        """
        points = self.encode(x)
        off = np.flatnonzero(~self.contains(x) | self.is_coarse(x))
        with np.errstate(all="ignore"):
            true = np.where(self._is_choice, np.nan, self._axes.unrelax(x[off]))
        true = self._mixed.narrow(true)
        true = np.where(np.isnan(true), points[off], true)
        close = (np.abs(true - points[off]) <= _NEAR * (1 + 1e-9)).all(axis=1)
        if self._axes.has_bend:
            close &= ~(self.margins(x[off])[:, self._axes.bent] < -_NEAR).any(axis=1)
        points[off[~close]] = true[~close]
        points[off[~self._within(x[off], 1.0)]] = np.nan
        return points

    def _within(self, x: Floats, share: float) -> Bools:
        """Which rows are at most that share of each range past its bounds."""
        low, high = self._axes.low, self._axes.declared_high
        in_range = self.margins(x) >= -share - 1e-12
        as_fixed = np.abs(x / 2 - low / 2) <= _NEAR * np.abs(low / 2)
        fine = np.where(low < high, in_range, as_fixed)
        fine = np.where(self._is_choice, (low <= x) & (x <= high), fine) | self._mixed.inactive(x)
        return np.asarray(fine.all(axis=1))

    def problem_with(self, row: Floats) -> str | None:
        """Why one point is not valid, in words for the user, or None if it is."""
        if len(row) != len(self.parameters):
            return f"a point needs {len(self.parameters)} values, one per parameter, not {len(row)}"
        x = np.array([row], dtype=float)
        for column in np.flatnonzero(~self._allowed(x)[0]):
            return self._describe(int(column), x[0])
        for region in self._mixed.regions:
            if problem := region.system.problem_with(x[0, region.columns]):
                return problem
        return None

    def _allowed(self, x: Floats) -> Bools:
        return self._allows(x) | self._mixed.inactive(x)

    def _allows(self, x: Floats) -> Bools:
        allowed = self._axes.allows(x)
        if self.fidelity is not None:
            allowed[:, self.fidelity] = np.isin(x[:, self.fidelity], range(len(self.level_costs)))
        return allowed

    def _blank_inactive(self, x: Floats) -> Floats:
        return np.where(self._mixed.inactive(x), np.nan, x) if self._mixed.conditions else x

    def _describe(self, column: int, row: Floats) -> str:
        parameter, value = self.parameters[column], row[column]
        low, high = show(parameter.low), show(parameter.high)
        if np.isnan(value):
            return f"parameter {parameter.name!r} has no value"
        if parameter.kind == "choice":
            rule = f"must be the index of a choice, from 0 to {high}"
        elif parameter.low == parameter.high:
            rule = f"is fixed at {low}"
        elif not parameter.low <= value <= parameter.high:
            rule = f"must lie between {low} and {high}"
        elif parameter.kind == "int" and parameter.spacing == 1:
            rule = "must be a whole number"
        else:
            rule = f"must be {low} plus a multiple of {show(parameter.step)}"
        return f"parameter {parameter.name!r} {rule}, not {show(value)}"


def _regions(parameters: Sequence[Parameter], linear: Sequence[Linear]) -> list["Region"]:
    if not linear:
        return []
    from asktell_solvers.space.linear.build import build_regions  # imports SciPy, which is slow

    return build_regions(parameters, linear)
