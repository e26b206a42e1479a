"""Advice in every kind of space, and the tests behind regions of failure."""

import math

import numpy as np
import pytest

from asktell_solvers.questions.advice import advise
from asktell_solvers.questions.failures import Region, failure_regions
from asktell_solvers.space.mapping import Parameter, Space
from solvers.solver_helpers import SPACES, bowl

pytestmark = pytest.mark.filterwarnings("error")


def advice_on(space, x, losses):
    times, feasible = np.arange(1.0, len(x) + 1), np.ones(len(x), dtype=bool)
    best = x[np.nanargmin(losses)]
    return advise(space, x, losses, feasible, times, best, noisy=None, hemmed_in=False)


@pytest.mark.parametrize("space", SPACES.values(), ids=SPACES)
def test_effects_stay_within_any_space_and_pass_through_the_truth(space):
    points = space.domain.sample(np.random.default_rng(0), 80)
    x, losses = space.decode(points), bowl(points)
    advice = advice_on(space, x, losses)
    assert advice.effects and sum(advice.importances.values() or [1]) == pytest.approx(1)
    for column, effect in advice.effects.items():
        parameter, best = space.parameters[column], x[losses.argmin(), column]
        assert parameter.low <= effect.x[0] < effect.x[-1] <= parameter.high
        assert np.interp(best, effect.x, effect.means) == pytest.approx(losses.min(), abs=0.02)


def test_around_a_guess_only_what_was_searched_is_shown_and_no_missing_bound_is_blamed():
    space = Space([Parameter(name, -math.inf, math.inf, guess=1.0, scale=1.0) for name in "ab"])
    x = np.random.default_rng(0).normal(1, 1, (60, 2))
    advice = advice_on(space, x, (x[:, 0] - 1) ** 2 - x[:, 1])
    assert advice.effects[1].x[[0, -1]] == pytest.approx([x[:, 1].min(), x[:, 1].max()])
    assert not advice.widen


@pytest.mark.parametrize("scale", [1e-200, 1e-30, 1e30, 1e300])
def test_no_size_of_the_values_breaks_it_or_misleads_it(scale):
    x = np.random.default_rng(0).random((40, 2))
    advice = advice_on(Space.box([(0, 1)] * 2), x, scale * x[:, 0])
    said = (advice.widen, advice.leaders) if advice else ({}, [])
    assert said == (({0: "low"}, [0]) if 1e-100 < scale < 1e100 else ({}, []))


def test_failures_that_fall_at_random_are_seldom_given_a_place():
    rng, kinds = np.random.default_rng(0), np.arange(6) == 5

    def regions():
        x = np.c_[rng.random((60, 5)), rng.integers(8, size=60)]
        return failure_regions(x, rng.random(60) < 0.2, kinds)

    assert sum(bool(regions()) for _ in range(200)) <= 4


def test_both_ends_of_a_range_may_fail_and_an_inactive_parameter_lies_in_neither():
    x = np.random.default_rng(0).random((100, 2))
    x[::5, 1] = np.nan
    found = failure_regions(x, np.abs(x[:, 1] - 0.5) > 0.3, np.zeros(2, dtype=bool))
    low, high = x[x[:, 1] < 0.2, 1].max(), x[x[:, 1] > 0.8, 1].min()
    assert set(found) == {Region(1, high=low), Region(1, low=high)}


def test_a_true_plateau_matters_most_and_promises_no_gain():
    x = np.random.default_rng(0).random((40, 2))
    advice = advice_on(
        Space.box([(0, 1)] * 2), x, np.where(x[:, 0] > 0.6, 0.9, 0.05 + x[:, 1] / 20)
    )
    assert advice.importances[0] > 0.9
    assert advice.outlook is None
