"""Quick seeded versions of benchmarks/gaussian_evaluations.py and gaussian_parallel.py."""

from functools import partial

import numpy as np
import pytest

from gaussian_evaluations import REFERENCE, counts, median_of_successes, ours, ratios_to_reference
from gaussian_parallel import not_waiting, waiting
from gaussian_problems import (
    TEN_CIRCLES,
    UNIMODAL,
    cornered,
    ellipsoid,
    evaluations_to,
    make,
    natural_batches,
    packing,
    pycma_batches,
    rastrigin,
    sphere,
    time_without_waiting,
)


@pytest.mark.parametrize("key", [key for key in REFERENCE if key[2] == 10 or key[0] == "amalgam"])
def test_amalgam_needs_as_many_evaluations_as_the_reference(key):
    ratios = ratios_to_reference(*key, runs=15 if key[2] == 10 else 5)
    assert ratios == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("name", "expected"), [("amalgam", 12_900), ("iamalgam", 6_400), ("malgam", np.inf)]
)
def test_shift_and_scaling_carry_a_population_down_a_long_slope(name, expected):
    """The reference starts in [-115, -100], which has a standard deviation of 4.33."""

    def batches(dimension, seed):
        population = 31 if name == "iamalgam" else 111
        solver = make(name, 10, seed, restarts="none", population=population, step_size=4.33 / 400)
        solver.problem.start = np.full(10, 0.5 - 107.5 / 400)
        return natural_batches(solver)

    def wide_sphere(dimension, seed):
        return lambda units: np.square(400 * (units - 0.5)).sum(axis=1)

    found = counts(batches, wide_sphere, 10, 9, target=1e-10, budget=30_000)
    assert np.median(found) == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize(
    ("function", "dimension", "runs"),
    [*((function, 10, 5) for function in UNIMODAL), (sphere, 40, 3), (cornered, 6, 5)],
)
def test_cmaes_needs_at_most_a_tenth_more_than_pycma(function, dimension, runs):
    peer = pycma_batches if function is cornered else partial(pycma_batches, bounds=None)
    mine = counts(partial(ours, "cmaes"), function, dimension, 3 * runs)
    theirs = counts(peer, function, dimension, runs)
    assert median_of_successes(mine) <= 1.1 * median_of_successes(theirs) < np.inf


@pytest.mark.parametrize("restarts", ["ipop", "bipop"])
def test_growing_populations_solve_rastrigin(restarts):
    assert np.isfinite(counts(partial(ours, "cmaes", restarts=restarts), rastrigin, 5, 5)).all()


def test_diagonal_cmaes_learns_scales_sooner_than_the_full_model():
    separable = partial(ellipsoid, rotated=False)
    full = counts(partial(ours, "cmaes"), separable, 20, 1)
    assert counts(partial(ours, "cmaes", covariance="diagonal"), separable, 20, 1) < full / 2


def test_amalgam_packs_ten_circles():
    batches = natural_batches(make("amalgam", 20, 0, restarts="independent"))
    assert evaluations_to(TEN_CIRCLES, batches, packing, 2_000_000) < np.inf


@pytest.mark.parametrize(("spread", "gain"), [(1.0, 4), (0.01, 0.8)])
def test_cmaes_keeps_32_evaluators_busy_and_gains_on_pycma(spread, gain):
    time, busy = not_waiting("cmaes", spread, runs=1)
    assert busy >= 0.95
    assert waiting("pycma", spread, runs=1, population=32, bounds=None) / time >= gain


@pytest.mark.parametrize("name", ["amalgam", "iamalgam"])
def test_amalgam_gains_twice_by_not_waiting(name):
    time, busy = not_waiting(name, 1.0, runs=3)
    assert busy >= 0.95
    assert waiting(name, 1.0, runs=3) / time >= 2


def test_more_evaluators_than_the_population_still_help():
    few, many = (
        time_without_waiting(make("cmaes", 10, 1), ellipsoid(10, 1), evaluators, 1.0, 1)[0]
        for evaluators in (16, 128)
    )
    assert many < few / 2
