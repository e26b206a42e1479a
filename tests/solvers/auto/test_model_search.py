"""How `auto` spends a small budget, on kinds of problem where evaluations are easily wasted."""

import numpy as np
import pytest

from asktell_solvers.auto.first_points import paired
from asktell_solvers.solver import FOREIGN
from asktell_solvers.space.mapping import Parameter, Space
from asktell_solvers.state import restore, save
from solvers.solver_helpers import bowl, floats, make, run, tell


def box(dimension):
    return Space(floats(dimension))


def tilted_bowl(points):
    return bowl(points) + (points[:, 0] - points[:, 1]) ** 2


def started(space, guess, objective, budget, seed=1):
    start = space.encode(np.array(guess, dtype=float))[None]
    solver = make("auto", space, seed, budget, start=start[0])
    tell(solver, solver.expect(start), start, objective(start))
    return solver


def finds_noise(solver):
    return solver.inner.schedule.problem.noisy


def basins(points):
    centres = np.array([[0.25, 0.3], [0.7, 0.25], [0.3, 0.8], [0.8, 0.75]])
    squares = ((points[:, None] - centres) ** 2).sum(axis=2)
    return -np.exp(-squares / [0.06, 0.05, 0.05, 0.04]) @ [0.7, 0.6, 0.65, 1.0]


def test_the_deepest_of_several_basins_is_mostly_found():
    runs = [run(make("auto", box(2), seed, 40), 40, basins) for seed in range(10)]
    assert sum(basins(points).min() < -0.99 for points in runs) >= 8


def test_scatter_that_nobody_declared_is_averaged_out():
    def regret(seed):
        rng, solver = np.random.default_rng(seed), make("auto", box(3), seed, 60)
        points = run(solver, 60, lambda x: tilted_bowl(x) + 0.05 * rng.standard_normal(len(x)))
        assert finds_noise(solver)
        return np.median(tilted_bowl(points[-10:]))

    assert np.median([regret(seed) for seed in range(3)]) < 0.025


def test_ripples_are_not_taken_for_noise():
    def rippled(points):
        return tilted_bowl(points) + 0.05 * np.sin(400 * points.sum(axis=1))

    solver = make("auto", box(3), budget=80)
    run(solver, 80, rippled)
    assert not finds_noise(solver)


def test_values_that_are_declared_exact_are_not_checked_for_noise():
    rng, solver = np.random.default_rng(0), make("auto", box(3), budget=60, exact=True)
    run(solver, 60, lambda x: tilted_bowl(x) + 0.05 * rng.standard_normal(len(x)))
    assert not finds_noise(solver)


@pytest.mark.parametrize("noisy", [False, True])
def test_a_pass_or_fail_outcome_leads_to_where_it_passes(noisy):
    def chance(points):
        return 0.8 * np.exp(-18 * ((points - 0.4) ** 2).sum(axis=1))

    def late_chance(seed):
        rng, solver = np.random.default_rng(seed), make("auto", box(2), seed, 80, noisy=noisy)
        points = run(solver, 80, lambda x: -1.0 * (rng.random(len(x)) < chance(x)))
        return chance(points[-20:]).mean()

    assert np.mean([late_chance(seed) for seed in range(3)]) > 0.5


@pytest.mark.parametrize("seed", range(2))
def test_the_lightest_material_is_found_though_it_needs_other_sizes(seed):
    space = Space([*floats(3, 20, 90), *floats(3, 10, 60, "b"), Parameter("metal", 0, 2, "choice")])
    moduli, densities = np.array([210e3, 70e3, 110e3]), np.array([7.85e-3, 2.7e-3, 4.5e-3])
    arms = np.array([5, 3, 1]) * 1000 / 6

    def beam(points):
        x = space.decode(points)
        height, width, metal = x[:, :3], x[:, 3:6], x[:, 6].astype(int)
        inertia = (width * height**3 - (width - 4) * (height - 4) ** 3) / 12
        mass = densities[metal] * (4 * (width + height) - 16).mean(axis=1)
        stress = (2000 * (arms + 150) * height / 2 / inertia).max(axis=1)
        sag = 2e6 * (arms**2 / inertia).mean(axis=1) / moduli[metal]
        return np.column_stack([mass, stress - 200, sag - 12])

    solver = make("auto", space, seed, 120, constraints=2)
    points = run(solver, 120, lambda x: beam(x)[:, 0], lambda x: beam(x)[:, 1:])
    feasible = points[(beam(points)[:, 1:] <= 0).all(axis=1)]
    assert space.decode(feasible)[beam(feasible)[:, 0].argmin(), 6] == 2


@pytest.mark.parametrize("counts", [[12], [1] * 12, [5, 7]])
def test_the_first_points_cover_every_choice_that_they_have_room_for(counts):
    space = Space([Parameter("a", 0, 11, "choice"), Parameter("b", 0, 3, "choice"), *floats(1)])
    solver = make("auto", space)
    x = space.decode(np.vstack([solver.propose(count)[1] for count in counts]))
    assert sorted(x[:, 0]) == list(range(12))
    assert np.bincount(x[:, 1].astype(int)).tolist() == [3] * 4


@pytest.mark.parametrize("dimension", [2, 3, 6])
def test_the_first_points_are_spread_out_and_show_any_interaction(dimension):
    for seed in range(20):
        points = paired(np.random.default_rng(seed), dimension)
        assert (np.sort((3 * points).astype(int), axis=0).T == [0, 0, 1, 1, 2, 2]).all()
        differences = points[:3].T @ points[:3] - points[3:].T @ points[3:]
        assert ((np.abs(differences) > 1e-9) != np.eye(dimension, dtype=bool)).all()


def test_the_first_proposals_after_an_import_use_it():
    earlier, solver = np.random.default_rng(0).random((100, 4)), make("auto", box(4), budget=None)
    tell(solver, np.full(100, FOREIGN), earlier, tilted_bowl(earlier))
    assert tilted_bowl(solver.propose(4)[1]).min() < 1e-3 * tilted_bowl(earlier).min()


def test_results_beyond_a_bound_inform_the_search_but_are_never_proposed():
    earlier = np.random.default_rng(0).random((30, 2)) + np.array([1.0, 0.0])
    solver = make("auto", box(2), budget=40)

    def objective(points):
        return (points[:, 1] - 0.7) ** 2 - 0.3 * points[:, 0]

    tell(solver, np.full(30, FOREIGN), earlier, objective(earlier))
    points = run(solver, 10, objective)
    assert objective(points[:4]).min() < -0.299
    assert ((points >= 0) & (points <= 1)).all()


def test_many_flags_are_set_sooner_than_by_flipping_each_in_turn():
    weights = np.arange(1, 61) ** 2 / (np.arange(1, 61) ** 2).sum()
    wanted = np.random.default_rng(0).random(60) < 0.5

    def cost(points):
        return ((points > 0.5) != wanted) @ weights

    # Flipping every flag once, in any order, would have left a quarter of the cost by now.
    solvers = [make("auto", Space(floats(60, kind="choice")), seed, 30) for seed in range(7)]
    assert np.median([cost(run(solver, 30, cost)).min() for solver in solvers]) < 0.2
    solvers[0].problem.budget = 120
    assert cost(run(solvers[0], 90, cost)).min() < 1e-3


@pytest.mark.parametrize(
    "shape",
    [np.sqrt, np.square, lambda s: 1 - np.exp(-s / 9), lambda s: np.where(s < 1e4, s, np.nan)],
    ids=["cone", "quartic", "plateau", "failing"],
)
def test_a_good_start_in_huge_bounds_is_improved(shape):
    space = Space(floats(3, -1e10, 1e10))

    def objective(points):
        return shape((space.decode(points) ** 2).sum(axis=1))

    points = run(started(space, [1, 1, 1], objective, 100), 99, objective)
    assert np.nanmin(objective(points)) < 0.01 * shape(np.array(3.0))


@pytest.mark.filterwarnings("error")
def test_a_start_in_a_sliver_where_nothing_fails_is_improved_without_warnings():
    def objective(points):
        descending = (np.diff(points) < 0).all(axis=1)
        return np.where(descending, np.linalg.norm(points, axis=1), np.nan)

    points = run(started(box(5), [0.9, 0.7, 0.5, 0.3, 0.1], objective, 150), 149, objective)
    assert np.nanmin(objective(points)) < 1.0


def test_a_corner_is_not_proposed_again_and_again():
    solver = make("auto", box(3), budget=100)
    run(solver, 100, lambda points: (1 + 4 * points).prod(axis=1))
    assert solver.repeats == 0


def test_a_few_parameters_among_many_are_found():
    def objective(points):
        return tilted_bowl(points[:, [7, 50, 130]])

    assert objective(run(make("auto", box(140), budget=80), 80, objective)).min() < 5e-3


def test_a_run_that_finds_noise_gives_the_same_bits_after_saving():
    def points(between):
        rng, solver, seen = np.random.default_rng(0), make("auto", box(2), budget=40), []
        for _ in range(45):
            solver = between(solver)
            seen.append(run(solver, 1, lambda x: tilted_bowl(x) + 0.1 * rng.standard_normal(1)))
        assert finds_noise(solver)
        return np.array(seen)

    assert np.array_equal(points(lambda solver: solver), points(lambda s: restore(save(s))))


def test_a_descent_that_only_polishes_pauses_for_other_basins():
    def wavy(points):
        return np.sin(9 * points + 4 * points[:, ::-1] + [0, 2]).sum(axis=1) + points[:, 0] / 2

    def polishing(seed):
        values = wavy(run(make("auto", box(2), seed, 50), 45, wavy))
        return (values < values.min() + 1e-3).sum()

    assert np.mean([polishing(seed) for seed in range(10)]) < 11.5  # 13 without pauses


@pytest.mark.parametrize("penalty", [50.0, 1e6])
def test_a_penalty_is_searched_around_like_a_failure(penalty):
    earlier = np.random.default_rng(0).random((20, 2))

    def proposals(invalid):
        values = np.where(earlier.sum(axis=1) < 0.7, invalid, basins(earlier))
        solver = make("auto", box(2), budget=60)
        tell(solver, np.full(20, FOREIGN), earlier, values)
        return solver.propose(3)[1]

    assert np.array_equal(proposals(penalty), proposals(np.nan))
