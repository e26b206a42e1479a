"""What a table's reader must know of a space: its ranges, and which parameters are active."""

import math
from collections.abc import Iterator, Sequence

from asktell_proto import codec, pb
from asktell_proto.measurements import bounds_in_words
from asktell_proto.params import Columns


class Parameters(Columns):
    """The columns of a space, with their ranges and conditions."""

    def __init__(self, space: pb.Space) -> None:
        super().__init__(space)
        self.ranges = [p.real if p.HasField("real") else p.integer for p in space.parameters]
        self.spans = [self._span(column) for column in range(len(self))]
        self._linear = space.linear
        self._conditions = [self._condition(parameter) for parameter in space.parameters]

    def _condition(self, parameter: pb.Parameter) -> tuple[int, set[int | None]] | None:
        if not parameter.HasField("when"):
            return None
        parent = self.names.index(parameter.when.parameter)
        values = map(codec.from_scalar, parameter.when.values)
        return parent, {self.whole_number(parent, value) for value in values}

    def is_active(self, column: int, x: Sequence[float]) -> bool:
        """`x` needs only the columns before this one."""
        condition = self._conditions[column]
        return condition is None or x[condition[0]] in condition[1]

    def _span(self, column: int) -> float:
        """The width against which a change is judged. Every change to an integer matters."""
        if self.kinds[column] == "integer":
            return 0.0
        span = self.ranges[column]
        scale = span.scale or abs(span.guess) or 1.0 if span.HasField("guess") else math.inf
        return min(span.high - span.low, scale) or math.inf

    def sums_with(self, names: set[str]) -> set[str]:
        """The parameters that share a linear constraint with any of these."""
        sums = [set(linear.coefficients) for linear in self._linear]
        return set().union(*(terms for terms in sums if terms & names))

    def fault(self, x: Sequence[float]) -> str:
        """Why the point is not exactly in the space; empty if it is."""
        return "; ".join(self._faults(dict(zip(self.names, x, strict=True))))

    def _faults(self, point: dict[str, float]) -> Iterator[str]:
        for column, (name, number) in enumerate(point.items()):
            span, kind = self.ranges[column], self.kinds[column]
            step = span.step or float(kind == "integer")
            if kind == "choice" and number >= len(self.choices[column]):
                yield f"{name} is {self.indexed[column][int(number)]}, which is no longer a choice"
            elif kind != "choice" and (number < span.low or number > span.high):
                yield f"{name} is {number:g}, outside {span.low:g} to {span.high:g}"
            elif kind == "integer" and number % 1 > 0:
                yield f"{name} is {number:.12g}, not a whole number"
            elif step and abs(math.remainder(number - span.low, step)) > 1e-9 * step:
                yield f"{name} is {number:g}, not {span.low:g} plus a multiple of {step:g}"
        for linear in self._linear:
            terms = [factor * point[name] for name, factor in linear.coefficients.items()]
            total, slack = sum(terms), 1e-13 * sum(map(abs, terms))
            too_low = linear.HasField("low") and total < linear.low - slack
            if too_low or (linear.HasField("high") and total > linear.high + slack):
                names = ", ".join(sorted(linear.coefficients))
                yield f"the sum over {names} is {total:.12g}, not {bounds_in_words(linear)}"
