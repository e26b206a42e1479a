"""Predictions, their errors and their marks, on functions whose values are known."""

import math
import pickle

import numpy as np
import pytest

from asktell_solvers.questions.predictor import CannotPredict, Predictor
from asktell_solvers.questions.terms import Role
from asktell_solvers.space.mapping import Parameter, Space

SQUARE = Space.box([(0, 1)] * 2)


def wave(x):
    return np.sin(5 * x[:, 0]) + 2 * x[:, 1] ** 2


def points(count, seed=0, dimension=2):
    return np.random.default_rng(seed).random((count, dimension))


def predictor(x, values, space=SQUARE, **role):
    return Predictor(space, x, np.asarray(values, dtype=float)[:, None], [Role(**role)])


def test_intervals_are_of_the_value_without_noise_and_the_held_out_error_has_it():
    covered, errors, asked = [], [], points(200, seed=99)
    for seed in range(8):
        x = points(80, seed)
        model = predictor(x, wave(x) + np.random.default_rng(seed).normal(0, 0.2, 80))
        found = model.predict(asked)
        assert found.deviations.mean() < 0.12
        covered.append(np.abs(found.means[:, 0] - wave(asked)) < 1.96 * found.deviations[:, 0])
        errors.append(model.models[0].error)
    assert 0.88 < np.mean(covered) < 0.995
    assert np.mean(errors) == pytest.approx(0.21, abs=0.03)


def test_noise_alone_explains_nothing():
    model = predictor(points(100), np.random.default_rng(1).normal(size=100))
    assert model.models[0].r_squared < 0.1


def test_a_search_that_has_converged_is_still_predicted_far_from_its_optimum():
    x = 0.6 + (points(5000) - 0.6) * np.geomspace(1, 1e-60, 5000)[:, None]
    asked = 0.2 + 0.6 * points(50, seed=1)
    found = predictor(x, wave(x)).predict(asked)
    np.testing.assert_allclose(found.means[:, 0], wave(asked), atol=0.1)


def test_values_that_span_thirty_decades_leave_the_errors_in_proportion():
    x = 0.3 + (points(90, dimension=4) - 0.3) * np.geomspace(1, 1e-16, 90)[:, None]
    model = predictor(x, ((x - 0.3) ** 2).sum(axis=1), Space.box([(0, 1)] * 4))
    assert model.predict(points(50, seed=1, dimension=4)).deviations.max() < 5


def test_a_result_past_a_bound_informs_a_point_out_there():
    x = points(60) * [1.6, 1]
    found = predictor(x, wave(x)).predict(asked := np.array([[1.4, 0.5]]))
    assert found.means[0, 0] == pytest.approx(wave(asked)[0], abs=0.05)
    assert not found.far[0]


def test_points_are_far_past_the_results_in_a_hole_or_with_an_untried_choice():
    space = Space([*SQUARE.parameters, Parameter("kind", 0, 2, "choice")])
    x = np.c_[points(300), np.arange(300) % 2]
    x = x[(x[:, 0] < 0.8) & ((x[:, 0] < 0.3) | (x[:, 1] < 0.3))]
    asked = np.array([[0.15, 0.5, 1], [1.0, 0.1, 1], [0.7, 0.8, 1], [0.15, 0.5, 2], [50, 0.5, 0]])
    found = predictor(x, wave(x), space).predict(asked)
    assert found.far.tolist() == [False, True, True, True, True]
    assert found.deviations[-1, 0] > np.ptp(wave(x))


@pytest.mark.parametrize("failure", [math.nan, 1e30])
def test_feasible_means_neither_failing_nor_breaking_a_limit(failure):
    x = points(120)
    measurements = np.c_[np.where(x[:, 0] > 0.7, failure, wave(x)), x[:, 1]]
    model = Predictor(SQUARE, x, measurements, [Role(), Role(-1.0, 0.2, 0.6)])
    found = model.predict(asked := np.array([[0.3, 0.4], [0.9, 0.4], [0.3, 0.1], [0.3, 0.7]]))
    np.testing.assert_allclose(found.feasible, [1, 0, 0, 0], atol=0.05)
    np.testing.assert_allclose(found.means[0], [wave(asked)[0], 0.4], atol=0.02)


def test_the_chance_of_meeting_a_noisy_limit_counts_the_noise():
    x = points(300)
    model = predictor(x, x[:, 0] + np.random.default_rng(1).normal(0, 0.1, 300), high=0.5)
    found = model.predict(np.array([[0.4, 0.5], [0.5, 0.5], [0.6, 0.5]]))
    np.testing.assert_allclose(found.feasible, [0.84, 0.5, 0.16], atol=0.1)


@pytest.mark.parametrize("start", [0.5, 1.0])
def test_a_measurement_that_rests_on_its_bound_meets_it(start):
    x = points(40)
    model = predictor(x, np.ceil(10 * (x[:, 0] - start)).clip(0), high=0.0)
    assert model.predict(np.array([[0.15, 0.5]])).feasible[0] > 0.9


def test_a_limit_that_was_hardly_measured_is_not_guessed():
    x = points(20)
    measurements = np.c_[wave(x), np.where(np.arange(20) < 2, 1.0, np.nan)]
    found = Predictor(SQUARE, x, measurements, [Role(), Role(high=2.0)]).predict(x[:1])
    assert np.isnan([found.means[0, 1], found.feasible[0]]).all()
    assert found.means[0, 0] == pytest.approx(wave(x)[0], abs=0.01)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "values", [[2.0] * 5, [0, 0, 0, 0, 1], [1e308, -1e308, 0, 1, 2], [1e-300, 0, 3e-300, 0, 5e-324]]
)
@pytest.mark.parametrize("x", [points(5), np.full((5, 2), 0.5)])
def test_odd_results_give_finite_predictions(x, values):
    model = predictor(x, values, high=1.0)
    assert all(np.isfinite(each).all() for each in model.predict(points(3, seed=1) * 2))
    assert np.isfinite([model.models[0].error, model.models[0].r_squared]).all()


def test_among_a_thousand_parameters_the_one_that_matters_is_found():
    x = points(100, dimension=1000)
    found = predictor(x[:90], x[:90, 700], Space.box([(0, 1)] * 1000)).predict(x[90:])
    np.testing.assert_allclose(found.means[:, 0], x[90:, 700], atol=0.01)


def test_a_pickled_predictor_is_small_and_answers_the_same():
    model = predictor(x := points(400), wave(x))
    pickled = pickle.dumps(model)
    assert len(pickled) < 100_000
    np.testing.assert_equal(pickle.loads(pickled).predict(x[:5]), model.predict(x[:5]))


def test_two_values_are_too_few():
    with pytest.raises(CannotPredict, match="this run has 2"):
        predictor(points(4), [1, 2, math.nan, math.nan])


def test_a_vast_penalty_counts_as_a_failure():
    x, asked = points(60), np.array([[0.3, 0.5], [0.9, 0.5]])
    found = predictor(x, np.where(x[:, 0] > 0.7, 1e6, wave(x))).predict(asked)
    assert found.means[0, 0] == pytest.approx(wave(asked)[0], abs=0.05)
    assert found.feasible[0] > 0.9 > 0.1 > found.feasible[1]


def test_feasible_values_far_above_the_infeasible_ones_are_predicted():
    x = points(40)
    values = np.where(x[:, 0] > 0.6, 5000 + 1000 * x[:, 1], 1 + x[:, 1])
    model = Predictor(SQUARE, x, np.column_stack([values, x[:, 0]]), [Role(), Role(low=0.6)])
    assert model.predict(np.array([[0.85, 0.5]])).means[0, 0] == pytest.approx(5500, rel=0.2)
