from dataclasses import replace
from itertools import product, starmap

import numpy as np
import pytest
from scipy import integrate, optimize
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as oracle

from asktell_solvers.space.domain import Domain
from asktell_solvers.surrogate.acquisition import Acquisition
from asktell_solvers.surrogate.criteria import IMPROVEMENTS, BoldImprovement, ExpectedImprovement
from asktell_solvers.surrogate.features import Features
from asktell_solvers.surrogate.fitting import Prior, fit
from asktell_solvers.surrogate.gp import GaussianProcess
from asktell_solvers.surrogate.inward import Inward
from asktell_solvers.surrogate.kernels import Kernel
from asktell_solvers.surrogate.likelihood import derivatives, log_parameters, moved

SMOOTHNESS = {"matern32": 1.5, "matern52": 2.5, "gaussian": np.inf}
POINTS, PROBES = np.split(np.random.default_rng(1).random((30, 3)), [25])
VALUES = np.column_stack([np.sin(POINTS @ [5, 2, 1]), (POINTS**3).sum(axis=1) - 0.7])
AXES = np.linalg.qr(np.random.default_rng(2).standard_normal((3, 3)))[0]


def kernel(shape, full=False):
    plain = Kernel(shape, np.full(3, 0.4), np.array([3.0, 2.0, 1.2]), 1e-4)
    return replace(plain, axes=AXES, trend=np.array([0.5, 0.2, 0.3])) if full else plain


WITH_EFFECTS = replace(kernel("matern52", full=True), axes=None, effects=0.7)


def process(kernel, values=VALUES[:, :1]):
    gp = GaussianProcess(kernel, POINTS)
    gp.condition(values)
    return gp


def central_differences(function, at, step=1e-6):
    moves = step * np.eye(len(at))
    return np.array([(function(at + h) - function(at - h)) / (2 * step) for h in moves])


@pytest.mark.parametrize("shape", SMOOTHNESS)
def test_posterior_and_likelihood_agree_with_scikit_learn(shape):
    gp = process(kernel(shape))
    (variance,), (mean,) = gp.variance, gp.mean
    matern = variance * oracle.Matern(1 / gp.kernel.scales, nu=SMOOTHNESS[shape])
    settings = {"alpha": variance * gp.kernel.nugget, "optimizer": None}

    known_mean = GaussianProcessRegressor(matern, **settings).fit(POINTS, VALUES[:, 0] - mean)
    assert gp.log_likelihoods()[0] == pytest.approx(known_mean.log_marginal_likelihood(), rel=1e-7)

    # Ordinary Kriging is the limit of a vague prior on the mean.
    vague = GaussianProcessRegressor(matern + oracle.ConstantKernel(1e5), **settings)
    expected = vague.fit(POINTS, VALUES[:, 0]).predict(PROBES, return_std=True)
    np.testing.assert_allclose(np.squeeze(gp.predict(PROBES)), expected, rtol=1e-4)


def test_extending_equals_factorizing_afresh():
    grown = GaussianProcess(kernel("matern52", full=True), POINTS[:10])
    grown.extend(POINTS[10:11])
    grown.extend(POINTS[11:])
    np.testing.assert_allclose(grown.whitener, process(grown.kernel).whitener, atol=1e-8)


@pytest.mark.parametrize(
    "start", [*starmap(kernel, product(SMOOTHNESS, [False, True])), WITH_EFFECTS]
)
def test_likelihood_gradient_agrees_with_finite_differences(start):
    wide = np.full(len(log_parameters(start)), 50.0)
    gradient, _ = derivatives(process(start, VALUES))

    def likelihood(step):
        return process(moved(start, step, -wide, wide), VALUES).log_likelihoods().mean()

    expected = central_differences(likelihood, np.zeros_like(gradient))
    np.testing.assert_allclose(gradient, expected, rtol=1e-4, atol=1e-6)


def test_main_effects_are_correlated_as_their_one_coordinate_is():
    full = WITH_EFFECTS
    embedded = full.embed(POINTS)
    expected = (1 / (1 + (4.5 * (POINTS[:, None] - POINTS)) ** 2)).sum(axis=-1)
    np.testing.assert_allclose(full.between_effects(embedded, embedded) / 0.7, expected, atol=0.3)
    np.testing.assert_allclose(
        full.between(embedded, embedded).diagonal(), full.variances(embedded)
    )


def test_fit_reaches_the_maximum_that_a_general_optimizer_finds():
    start = kernel("matern32")
    low, high = np.log([0.1, 0.1, 0.1, 1e-8]), np.log([1e3, 1e3, 1e3, 1.0])
    fitted = fit(process(start), POINTS, Prior(low, high, 0 * low, np.zeros((4, 4)), 0.1), steps=30)

    def loss(step):
        return -process(moved(start, step, low, high)).log_likelihoods()[0]

    best = -optimize.minimize(loss, np.zeros(4)).fun
    assert best > process(start).log_likelihoods()[0] + 3
    assert fitted.log_likelihoods()[0] > best - 0.1


@pytest.mark.parametrize("criterion", IMPROVEMENTS)
@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("shape", SMOOTHNESS)
def test_acquisition_derivatives_agree_with_finite_differences(shape, full, criterion):
    objective, limits = process(kernel(shape, full)), process(kernel(shape, not full), VALUES)
    improvement = IMPROVEMENTS[criterion](-0.5)
    assert_derivatives_agree(Acquisition(Features(Domain(3)), objective, improvement, limits))


def test_so_do_those_of_the_inward_acquisition_on_main_effects():
    domain, improvement = Domain(3), BoldImprovement(-0.5, 2.0, 0.1)
    score = Inward(domain, Features(domain), process(WITH_EFFECTS), improvement, None, None)
    assert_derivatives_agree(score)


def test_the_inward_acquisition_marks_down_corners_most_but_only_while_it_holds():
    domain, improvement = Domain(3), BoldImprovement(-0.5, 2.0, 0.1)
    parts = Features(domain), process(kernel("matern52")), improvement, None, None
    inward, free = Inward(domain, *parts), Acquisition(*parts)
    places = np.array([[0.5, 0.5, 0.5], [0.5, 0.5, 0], [1, 0.5, 0.5], [1, 1, 0]])
    middle, smooth_face, rugged_face, corner = free(places) - inward(places)
    assert 0 == middle < smooth_face < rugged_face < corner
    inward.holds = False
    np.testing.assert_array_equal(inward(places), free(places))


def assert_derivatives_agree(score):
    for point in PROBES:
        gradient, hessian = score.derivatives(point)
        slopes = central_differences(lambda x: score(x[None])[0], point)
        bends = central_differences(lambda x: score.derivatives(x)[0], point)
        np.testing.assert_allclose(gradient, slopes, atol=1e-4 * np.abs(slopes).max())
        np.testing.assert_allclose(hessian, bends, atol=1e-4 * np.abs(bends).max())


@pytest.mark.parametrize("mean", [-30.0, -1.0, 0.0, 2.0, 20.0, 200.0, 5e4])
def test_log_expected_improvement_agrees_with_its_integral_far_into_the_tail(mean):
    # The density's factor exp(-mean²/2) is taken out of the integral where it would underflow.
    shift, reach = max(mean, 0) ** 2 / 2, 80 / max(mean, 1)
    integral, _ = integrate.quad(
        lambda gain: gain * np.exp(shift - (gain + mean) ** 2 / 2), 0, reach, epsrel=1e-6, epsabs=0
    )
    value = ExpectedImprovement(0.0)(np.array([3 * mean]), np.array([3.0]))[0]
    assert value + shift == pytest.approx(np.log(3 * integral / np.sqrt(2 * np.pi)), abs=1e-4)
