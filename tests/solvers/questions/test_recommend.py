import math

import numpy as np
import pytest

from asktell_solvers.questions.recommend import recommend
from asktell_solvers.space.domain import Domain
from asktell_solvers.space.mapping import Parameter, Space
from solvers.histories import converging, rastrigin, rosenbrock, sphere, uniform
from solvers.solver_helpers import SPACES, bowl, floats, frozen


def pick(points, values, constraints=None, domain=None):
    constraints = np.empty((len(points), 0)) if constraints is None else constraints
    arrays = (frozen(np.asarray(each, dtype=float)) for each in (points, values, constraints))
    return recommend(domain or Domain(points.shape[1]), *arrays)


def history(count, seed=0, domain=None):
    rng = np.random.default_rng(seed)
    points = (domain or Domain(2)).sample(rng, count)
    true = 10 * bowl(points)
    return points, true, true + rng.standard_normal(count)


@pytest.mark.parametrize(
    ("space", "count", "seeds", "share"),
    [
        (Space(floats(2)), 20, 60, 0.75),
        (Space(floats(2)), 60, 40, 0.6),
        (Space(floats(2)), 200, 10, 0.4),
        (Space(floats(2)), 100_000, 4, 0.2),
        (SPACES["grid"], 5000, 4, 0.3),
        (SPACES["mixed"], 500, 8, 0.6),
    ],
)
def test_it_beats_the_lowest_observation_and_knows_its_error(space, count, seeds, share):
    regrets, covered, errors = [], [], []
    for seed in range(seeds):
        points, true, values = history(count, seed, space.domain)
        found = pick(points, values, domain=space.domain)
        regrets.append(true[[found.row, values.argmin()]] - true.min())
        covered.append(abs(found.value - true[found.row]) < 2.5 * found.standard_error)
        errors.append(found.standard_error)
        assert found.standard_error < 1.5
    ours, lowest = np.mean(regrets, axis=0)
    assert ours < share * lowest
    assert np.mean(covered) >= 0.75
    assert np.mean(errors) < 1  # that of a single result


@pytest.mark.parametrize(
    ("function", "dimension", "design", "count"),
    [(rosenbrock, 2, uniform, 20), (rastrigin, 5, uniform, 100), (rastrigin, 5, converging, 100)],
)
def test_a_rugged_function_is_not_mistaken_for_noise(function, dimension, design, count):
    losses, covered = [], []
    for rng in map(np.random.default_rng, range(100, 130)):
        true = function(points := design(rng, count, dimension))
        found = pick(points, values := true + rng.standard_normal(count))
        losses.append(true[found.row] - true[values.argmin()])
        covered.append(abs(found.value - true[found.row]) < 2 * found.standard_error)
    assert np.mean(losses) < 0.5
    assert np.mean(covered) >= 0.9


def test_noise_that_grows_with_the_value_does_not_blur_the_lowest():
    for rng in map(np.random.default_rng, range(20)):
        true = rosenbrock(points := uniform(rng, 50, 2))
        values = true * rng.lognormal(0, 0.5, 50)
        assert true[pick(points, values).row] < 3 * true[values.argmin()]


def test_a_deep_find_that_no_neighbour_contradicts_wins():
    for rng in map(np.random.default_rng, range(25)):
        values = sphere(points := converging(rng, 100, 5)) + rng.standard_normal(100)
        values[3] -= 25
        assert pick(points, values).row == 3


def test_glitches_far_below_everything_are_not_believed():
    for rng in map(np.random.default_rng, range(10)):
        true = sphere(points := converging(rng, 100, 2))
        values = true + 0.1 * rng.standard_normal(100)
        values[rng.choice(100, rng.integers(1, 4))] = -1000
        found = pick(points, values)
        assert true[found.row] < 0.1
        assert abs(found.value) < 0.2


def test_an_outcome_that_passes_or_fails_gets_a_chance_and_not_a_certainty():
    regrets, covered = [], []
    for rng in map(np.random.default_rng, range(20)):
        chances = 0.8 * np.exp(-sphere(points := converging(rng, 100, 2)) * 4)
        values = -1.0 * (rng.random(100) < chances)
        found = pick(points, values)
        assert found.value >= -1 and found.standard_error > 0.05
        regrets.append(0.8 - chances[[found.row, values.argmin()]])
        covered.append(abs(found.value + chances[found.row]) < 1.96 * found.standard_error)
    ours, first_pass = np.mean(regrets, axis=0)
    assert ours < first_pass / 2
    assert np.mean(covered) >= 0.88


@pytest.mark.parametrize("count", [4, 12])
def test_a_few_passes_in_a_row_are_no_certainty(count):
    points = np.linspace(0, 1, count)[:, None]
    found = pick(points, -1.0 * (points[:, 0] < 0.7))
    assert found.value + 1.96 * found.standard_error > -0.7


def test_repeats_that_always_fail_do_not_vouch_for_a_single_pass():
    rng = np.random.default_rng(0)
    points = np.r_[np.zeros((40, 2)), converging(rng, 60, 2)]
    values = -1.0 * (rng.random(100) < 0.6 * np.exp(-4 * sphere(points)))
    assert pick(points, values).standard_error > 0.05


def test_a_few_results_do_not_pretend_to_know_the_noise():
    covered = []
    for seed in range(40):
        points, true, values = history(6, seed, Domain(3))
        found = pick(points, values)
        covered.append(abs(found.value - true[found.row]) < 1.96 * found.standard_error)
    assert np.mean(covered) >= 0.88


def test_skewed_repeats_are_estimated_by_their_mean():
    values = np.random.default_rng(0).exponential(size=2000)
    assert pick(np.zeros((2000, 1)), values).value == pytest.approx(1, abs=0.07)


def test_repeats_tell_apart_choices_that_have_no_order():
    domain, rng = Space([Parameter("kind", 0, 29, "choice")]).domain, np.random.default_rng(0)
    points = domain.sample(rng, 30_000)
    true = rng.permutation(30)[(30 * points[:, 0]).astype(int)] * 0.2
    found = pick(points, true + rng.standard_normal(len(true)), domain=domain)
    assert true[found.row] == 0
    assert found.standard_error == pytest.approx(1000**-0.5, rel=0.3)


def test_dense_ripples_are_not_mistaken_for_noise():
    points, true, values = history(20_000)
    rippled = true + 10 * np.cos(60 * points).sum(axis=1)
    assert rippled[pick(points, rippled + 0.1 * (values - true)).row] < rippled.min() + 0.3


def test_one_wild_low_result_does_not_win():
    points, true, values = history(300)
    values[true.argmax()] = -50
    assert true[pick(points, values).row] < 0.5


@pytest.mark.parametrize("share", [0.05, 0.6])
@pytest.mark.parametrize("bad", [math.nan, 1e300, 1e6, 999])
def test_failures_and_penalties_do_not_blur_the_rest(share, bad):
    points, true, values = history(300)
    values[points[:, 0] > 1 - share] = bad
    found = pick(points, values)
    assert true[found.row] < 0.3
    assert abs(found.value) < 1


def test_the_units_of_the_values_do_not_matter():
    points, _, values = history(100)
    plain = pick(points, values)
    assert plain == pick(points, values)
    for factor, shift in (1e-200, 0), (1e307, 0), (1, 1e9):
        found = pick(points, factor * values + shift)
        assert found.row == plain.row
        assert (found.value - shift) / factor == pytest.approx(plain.value, abs=1e-3)


def test_only_feasible_rows_are_recommended():
    points, _, values = history(300)
    assert 0.6 <= points[pick(points, values, 0.6 - points[:, :1]).row, 0] < 0.75
    assert pick(points, values, np.ones((300, 1))) is None
    assert pick(points, values * np.nan) is None
    assert pick(points[:0], values[:0]) is None


def test_a_point_that_was_feasible_once_by_luck_is_passed_over():
    points = np.repeat([[0.2], [0.8]], 4, axis=0)
    constraints = np.array([[1, 1, -0.1, 1, -1, -1, -1, -1]]).T
    assert pick(points, [0, 0, 0, 0, 5, 6, 5, 6], constraints).row >= 4


def test_thinning_a_huge_history_keeps_its_only_feasible_row():
    points, _, values = history(300_000)
    assert pick(points, values, (np.arange(300_000) != 7)[:, None]).row == 7


def test_degenerate_histories():
    assert pick(np.zeros((1, 2)), [3.0]) is None
    assert pick(history(50)[0], np.full(50, 7.0)) is None
    assert 0.2 < pick(history(2)[0], [3.0, 4.0]).standard_error < 2
    same = pick(np.empty((4, 0)), [1.0, 2.0, 3.0, 4.0])
    assert (same.value, same.standard_error) == pytest.approx((2.5, (5 / 12) ** 0.5))


@pytest.mark.parametrize("count", [3, 5, 13, 60])
def test_odd_values_give_a_finite_answer(count):
    rng = np.random.default_rng(count)
    for choices in [0, 1], [0, 0, 0, 0, 1e-320], [-1.7e308, 0, 1.7e308], [1, 2, 3, 1e300]:
        for points in rng.random((count, 3)), 0.5 + 1e-16 * rng.integers(3, size=(count, 1)):
            values = np.r_[choices[0], choices[-1], rng.choice(choices, count - 2)]
            found = pick(points, values)
            assert values.min() <= found.value <= values.max()
            assert found.standard_error >= 0


@pytest.mark.parametrize("seed", range(3))
def test_slight_noise_is_pooled_once_two_results_at_one_point_differ(seed):
    rng = np.random.default_rng(seed)
    points = np.vstack([rng.random((25, 2)), 0.5 + 0.02 * rng.standard_normal((25, 2))])
    points[-1] = points[-2] + 1e-6
    true = 10 * ((points - 0.5) ** 2).sum(axis=1)
    values = true + 0.02 * rng.standard_normal(50)
    values[-2:] = true[-2:] + np.array([-0.015, 0.015])
    found = pick(points, values)
    assert abs(found.value - true[found.row]) < 0.5 * (true - values)[values.argmin()]


def test_a_point_that_sometimes_blows_up_is_not_judged_by_its_good_results():
    points = np.tile([[0.2, 0.2], [0.5, 0.5], [0.8, 0.8]], (10, 1))
    values = np.tile([0.1, 0.12, 0.14], 10) + np.random.default_rng(0).normal(0, 0.003, 30)
    values[::6] += 0.8
    assert pick(points, values).row % 3 == 1
