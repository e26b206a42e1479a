"""What an evaluation costs of the budget. Prices are integers, so that their sums are exact."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from asktell_server.ledger.result_table import ResultTable
from asktell_solvers.arrays import Floats, Ints
from asktell_solvers.state import Stateful

WHOLE = 10**9
"""The price of an evaluation that runs to its end, at the last level of any fidelity."""


@dataclass
class Fidelity(Stateful):
    """The column of a point that holds its level, and the price of each level."""

    column: int
    prices: list[int]

    @classmethod
    def of(cls, column: int, costs: list[float]) -> "Fidelity":
        """Prices are rounded down, so that three thirds fit where a whole does."""
        exact = [Fraction(str(cost)) for cost in costs]
        return cls(column, [max(1, WHOLE * cost // exact[-1]) for cost in exact])


def of_points(x: Floats, fidelity: Fidelity | None) -> Ints:
    """If each runs to its end."""
    if fidelity is None:
        return np.full(len(x), WHOLE)
    return np.array(fidelity.prices)[np.nan_to_num(x[:, fidelity.column]).astype(np.int64)]


def of_results(results: ResultTable, fidelity: Fidelity | None, steps: int) -> Ints:
    prices = of_points(results.x, fidelity)
    for row, step in results.last_steps():
        prices[row] = max(1, prices.item(row) * step // max(steps, 1))
    return prices


def in_evaluations(price: int) -> float:
    """Without the last digits, which only show the rounding."""
    return round(price / WHOLE, 6)
