"""The model of a measurement over the whole domain."""

from dataclasses import replace

import numpy as np
import pytest

from asktell_solvers.space.domain import Domain
from asktell_solvers.state import restore, save
from asktell_solvers.surrogate.criteria import BoldImprovement
from asktell_solvers.surrogate.global_model import CAPACITY, SEARCHING, GlobalModel
from asktell_solvers.surrogate.gp import GaussianProcess
from asktell_solvers.surrogate.likelihood import derivatives, moved
from solvers.solver_helpers import SPACES


def waves(points):
    return np.sin(5 * points[:, 0]) + np.cos(4 * points[:, 1] * points[:, 0])


def fitted(objective, count=60, domain=None, noise=0.0, **settings):
    rng, domain = np.random.default_rng(0), domain or Domain(2)
    points, model = domain.sample(rng, count), GlobalModel(domain, **settings)
    model.fit(points, objective(points) + noise * rng.standard_normal(count))
    return model, domain.sample(rng, 300)


@pytest.mark.parametrize("space", ["box", "mixed", "conditional", "mixture"])
def test_every_kind_of_space_is_learned(space):
    model, others = fitted(waves, domain=SPACES[space].domain)
    assert np.std(model.estimate(others)[0] - waves(others)) < 0.1 * np.std(waves(others))


def test_the_noise_is_learned_and_the_intervals_hold_the_truth():
    model, others = fitted(waves, 150, noise=0.2)
    means, deviations = model.estimate(others)
    assert model.noise_evidence() > 10
    assert deviations.mean() < 0.1
    assert np.mean(np.abs(means - waves(others)) < 1.96 * deviations) > 0.88


def test_exact_values_give_no_evidence_of_noise():
    assert fitted(waves)[0].noise_evidence() < 1


def test_values_over_many_orders_of_magnitude_are_ranked_among_the_lowest():
    model, others = fitted(lambda points: np.exp(6 * waves(points)))
    low = others[waves(others) < np.median(waves(others))]
    assert np.corrcoef(model.predict(low)[0], waves(low))[0, 1] > 0.7


def test_a_robust_model_discounts_a_glitch():
    def glitching(points):
        return np.where(np.arange(len(points)) % 40 == 7, -1000, waves(points))

    model, others = fitted(glitching, 100, noise=0.05, noisy=True, robust=True)
    assert np.median(np.abs(model.estimate(others)[0] - waves(others))) < 0.05


def test_a_handful_of_results_dismisses_none_of_a_few_parameters():
    def length_ratio(seed):
        points = np.random.default_rng(seed).random((10, 3))
        model = GlobalModel(Domain(3), beliefs=SEARCHING.among(3))
        model.fit(points, np.sin(6 * points + seed).sum(axis=1))
        return model.gp.kernel.scales.max() / model.gp.kernel.scales.min()

    assert max(map(length_ratio, range(20))) < 6


def test_main_effects_carry_over_to_where_there_are_no_results():
    def ripples(points):
        return np.sin(9 * points + np.arange(5)).sum(axis=1)

    def error(effects):
        beliefs = replace(SEARCHING.among(5), effects=effects)
        model, others = fitted(ripples, domain=Domain(5), beliefs=beliefs)
        return np.std(model.estimate(others)[0] - ripples(others))

    assert error(-1.0) < 0.3 * error(None)


def test_the_few_parameters_that_matter_are_found():
    model, _ = fitted(waves, 100, Domain(60))
    assert set(model.gp.kernel.scales.argsort()[-2:]) == {0, 1}


def test_columns_have_their_own_units():
    points, model = np.random.default_rng(0).random((50, 2)), GlobalModel(Domain(2))
    values = np.column_stack([1e9 * waves(points), 5 + 1e-6 * points[:, 0]])
    model.fit(points, values)
    assert (np.abs(model.estimate(points)[0] - values) < 0.01 * values.std(axis=0)).all()


def test_a_long_history_is_thinned_but_keeps_its_best():
    points, model = np.random.default_rng(0).random((20_000, 2)), GlobalModel(Domain(2))
    model.fit(points, waves(points))
    assert len(model.rows) == CAPACITY
    assert waves(points).argmin() in model.rows


@pytest.mark.parametrize(
    "values", [[3.0], [7.0] * 6, [0, 1, 0, 0, 1, 0], [1.7e308, -1.7e308, 0, 1, 2, 1e-310]]
)
def test_no_values_break_it(values):
    points, model = np.random.default_rng(0).random((len(values), 2)), GlobalModel(Domain(2))
    model.fit(points, np.array(values, dtype=float))
    assert np.isfinite([*model.estimate(points + 0.1), *model.predict(points)]).all()


def test_a_saved_model_goes_on_with_the_same_bits():
    model, others = fitted(waves, 20)
    twin = restore(save(model))
    for each in model, twin:
        each.fit(others[:25], waves(others[:25]))
    assert np.array_equal(model.predict(others), twin.predict(others))


def test_the_gradient_with_outliers_matches_finite_differences():
    rng = np.random.default_rng(0)
    points, slack = rng.random((30, 2)), rng.random(30) * (rng.random(30) < 0.2)
    kernel, limits = fitted(waves, noise=0.1)[0].gp.kernel, np.full(6, np.inf)

    def after(step):
        gp = GaussianProcess(moved(kernel, step, -limits, limits), points, slack)
        gp.condition(waves(points)[:, None])
        return gp

    rises = [after(h).log_likelihoods() - after(-h).log_likelihoods() for h in 1e-5 * np.eye(6)]
    assert np.allclose(derivatives(after(np.zeros(6)))[0], np.ravel(rises) / 2e-5, atol=1e-5)


def test_leaving_one_out_matches_a_process_without_it():
    points = np.random.default_rng(0).random((12, 2))
    kernel, values = fitted(waves, noise=0.1)[0].gp.kernel, waves(points)[:, None]
    whole, rest = GaussianProcess(kernel, points), GaussianProcess(kernel, points[1:])
    whole.condition(values)
    rest.condition(values[1:])
    assert np.allclose(whole.leave_one_out()[0][0], values[0] - rest.predict(points[:1])[0][0])


def test_fitted_values_are_the_predictions_at_the_data():
    points = np.random.default_rng(0).random((20, 2))
    gp = GaussianProcess(fitted(waves, noise=0.1)[0].gp.kernel, points, np.arange(20) % 2 * 0.5)
    gp.condition(waves(points)[:, None])
    assert np.allclose(gp.fitted(), gp.predict(points)[0])


def test_the_partials_of_bold_improvement_match_finite_differences():
    score, at, h = BoldImprovement(0.1, 2.5, 0.3), np.array([[0.4], [0.2]]), 1e-6
    by_mean, by_deviation = np.array([[h], [0]]), np.array([[0], [h]])

    def slope(function, step):
        return (np.array(function(*(at + step))) - np.array(function(*(at - step)))) / (2 * h)

    first = [slope(score, by_mean), slope(score, by_deviation)]
    second = [*slope(score.partials, by_mean)[:2], slope(score.partials, by_deviation)[1]]
    assert np.allclose(score.partials(*at), [*first, *second], rtol=1e-5)
