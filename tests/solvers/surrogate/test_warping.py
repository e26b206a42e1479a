"""Which results a model takes for blown up."""

import numpy as np
import pytest

from asktell_solvers.surrogate.warping import blown_up

NAN = np.nan
CLUSTER = [1e-3 * each for each in range(12)]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([3, 999, 1, 2, 999, 4], [999, 999]),
        ([-5, -7, 0, -6, 1e3, 1e9, NAN], [1e3, 1e9]),
        ([1e308, -1e308, -0.99e308, -0.98e308], [1e308]),
        ([1, 10, 50, 200, 900, 5000], []),
        ([0, 1, 1, 0, 1, 1], []),
        ([3, 5, 4, 6, 2, 7, *CLUSTER], []),
        ([3, 5, 4, 999, 2, 7, *CLUSTER], [999]),
        ([NAN, NAN], []),
    ],
    ids=["penalty", "diverged", "huge", "steep", "two values", "cluster", "both", "no values"],
)
def test_only_values_beyond_a_wide_gap_are_blown_up(values, expected):
    values = np.array(values, dtype=float)
    violations = np.where(np.isnan(values), np.inf, 0.0)
    assert values[blown_up(values, violations)].tolist() == expected


def test_the_best_feasible_value_is_never_blown_up():
    values, violations = np.array([1.0, 2, 3, 100, 101]), np.array([1.0, 1, 1, 0, 0])
    assert blown_up(values, violations).tolist() == [False] * 4 + [True]


def test_a_row_with_one_ordinary_objective_is_not_blown_up():
    losses = np.array([[1.0, 3], [2, 2], [3, 1], [999, 0], [999, 999]])
    assert blown_up(losses, np.zeros(5)).tolist() == [False] * 4 + [True]
