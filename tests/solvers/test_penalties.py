"""Which results models leave out."""

import numpy as np
import pytest

from asktell_solvers.penalties import blown_up, unmeasured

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
    assert values[blown_up(values)].tolist() == expected


def test_feasible_values_are_not_blown_up_for_lying_above_infeasible_ones():
    values = np.array([1.0, 2, 3, 100, 101, 102, 999])
    assert values[blown_up(values, values > 50)].tolist() == [999]


@pytest.mark.parametrize(
    ("far", "left_out"),
    [([1e6], True), ([1e5, 1e7], True), ([40, 40], False), ([999, 998], False)],
)
def test_answers_keep_far_values_that_may_be_true(far, left_out):
    assert unmeasured(np.array([3.0, 1, 2, 4, *far])).tolist() == [False] * 4 + [left_out] * len(
        far
    )


def test_a_row_with_one_ordinary_objective_is_not_blown_up():
    losses = np.array([[1.0, 3], [2, 2], [3, 1], [999, 0], [999, 999]])
    assert blown_up(losses).tolist() == [False] * 4 + [True]
