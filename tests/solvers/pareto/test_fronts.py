"""The forms for several objectives find fronts of every shape, in any units."""

import pickle

import moocore
import numpy as np
import pytest

from asktell_solvers.options import SpecError
from asktell_solvers.registry import create_solver
from asktell_solvers.solver import FOREIGN, Problem
from asktell_solvers.space.mapping import Parameter, Space
from asktell_solvers.state import restore, save
from solvers.solver_helpers import SPACES, floats, make, run, tell

BUDGETS = {"auto": 50, "cmaes": 1500, "amalgam": 2500, "iamalgam": 1500}
every_form = pytest.mark.parametrize("name", BUDGETS)
both_kinds = pytest.mark.parametrize("name", ["auto", "cmaes"])


def excess(points):
    """0 on the front, along which only the first parameter changes."""
    return 4 * np.square(points[:, 1:] - 0.3).sum(axis=1, keepdims=True)


def convex(points):
    return np.hstack([points[:, :1], 1 - points[:, :1]]) ** 2 + excess(points)


def concave(points):
    return np.hstack([points[:, :1], 1 - points[:, :1] ** 3]) + excess(points)


def disconnected(points):
    along = points[:, :1]
    return np.hstack([along, 1 - along + 0.15 * np.sin(15 * along)]) + excess(points)


def degenerate(points):
    """Four objectives whose front is a curve: two agree, and one never changes."""
    losses = concave(points)
    return np.column_stack([losses, losses[:, 0] ** 2, np.full(len(points), 0.5)])


def share(objective, points):
    """Of the best hypervolume."""
    best = np.column_stack([np.linspace(0, 1, 500), np.full((500, 2), 0.3)])
    found, best = (moocore.hypervolume(objective(each), ref=1.1) for each in (points, best))
    return found / best


def search(name, objective, limit=None, batch=None, space=SPACES["box"], **problem):
    count = objective(np.zeros((1, space.domain.dimension))).shape[1]
    solver = make(name, space, budget=BUDGETS[name], objectives=count, **problem)
    return run(solver, BUDGETS[name], objective, limit, batch)


@every_form
@pytest.mark.parametrize("objective", [convex, concave, disconnected, degenerate])
def test_a_front_of_any_shape_is_found(name, objective):
    # As many random points as the largest budget reach 0.89 to 0.97, and 50 reach 0.3 to 0.7.
    assert share(objective, search(name, objective)) > (0.93 if name == "auto" else 0.985)


def test_objectives_that_vanish_on_the_bounds_do_not_hold_the_search_there():
    def sphere(points):
        (cos_a, cos_b), (sin_a, sin_b) = (f(points[:, :2].T * np.pi / 2) for f in (np.cos, np.sin))
        radius = 1 + np.square(points[:, 2:] - [0.35, 0.7, 0.35]).sum(axis=1)
        return (radius * np.array([cos_a * cos_b, cos_a * sin_b, sin_a])).T

    points = search("auto", sphere, space=Space(floats(5)))
    # The whole front has 0.81, and 50 random points have 0.35.
    assert moocore.hypervolume(sphere(points), ref=1.1) > 0.55


@pytest.mark.parametrize("seed", range(3))
def test_the_ends_are_found_although_they_add_little_hypervolume(seed):
    def distances(points):
        return np.square(points[:, None] - (0.2 + 0.6 * np.eye(3))).sum(axis=2)

    assert distances(search("auto", distances, seed=seed)).min(axis=0).max() < 0.002


@both_kinds
def test_scales_and_offsets_do_not_matter(name):
    points = search(name, lambda points: concave(points) * [1e-6, 1e6] + [0, -1e9])
    assert share(concave, points) > (0.93 if name == "auto" else 0.985)


@both_kinds
def test_batches_do_not_crowd_on_one_point(name):
    assert share(concave, search(name, concave, batch=10)) > 0.9


@both_kinds
def test_objectives_that_agree_lead_to_their_one_optimum(name):
    assert excess(search(name, lambda points: excess(points) * [1, 3])).min() < 1e-3


@both_kinds
def test_six_objectives_are_all_served(name):
    corners = np.vstack([np.eye(3), -np.eye(3)]) / 5 + 0.4

    def distances(points):
        return np.square(points[:, None] - corners).sum(axis=2)

    points = search(name, distances)
    assert distances(points).min(axis=0).max() < 0.02
    # The front is the octahedron between the corners, a hundredth of the box.
    assert (np.abs(points[len(points) // 2 :] - 0.4).sum(axis=1) < 0.25).mean() > 0.5


@both_kinds
def test_a_front_on_a_constraint_is_approached_from_the_feasible_side(name):
    points = search(
        name, convex, lambda points: 0.95 - points[:, 1:].min(axis=1)[:, None], constraints=1
    )
    feasible = points[(points[:, 1:] >= 0.95).all(axis=1)]
    least_excess = 8 * 0.65**2
    assert moocore.hypervolume(convex(feasible) - least_excess, ref=1) > 0.9 * 5 / 6


@both_kinds
def test_a_threshold_concentrates_the_search(name):
    def limit(points):
        return convex(points)[:, :1] - 0.1

    points = search(name, convex, limit, constraints=1, thresholds=np.array([0.1, np.inf]))
    late = points[len(points) // 2 :]
    assert (late[:, 0] < 0.1**0.5 + 0.01).mean() > 0.85
    assert share(convex, late) > 0.5


@both_kinds
@pytest.mark.parametrize("failure", [np.nan, 1e30])
def test_the_front_is_found_beside_points_that_fail(name, failure):
    def failing(points):
        return np.where(points[:, 1:2] > 0.45, failure, concave(points))

    assert share(concave, search(name, failing)) > 0.9


@both_kinds
@pytest.mark.parametrize("declared", [False, True])
def test_the_true_front_is_found_under_noise(name, declared):
    rng = np.random.default_rng(0)

    def measured(points):
        return convex(points) + rng.normal(0, 0.03, (len(points), 2))

    assert share(convex, search(name, measured, noisy=declared)) > 0.94


def test_declared_noise_does_not_make_it_repeat_one_point():
    rng, space = np.random.default_rng(0), SPACES["grid"]

    def measured(points):
        return convex(points) + rng.normal(0, 0.1, (len(points), 2))

    points = search("auto", measured, space=space, noisy=True)
    assert np.unique(points, axis=0, return_counts=True)[1].max() <= 6


@both_kinds
def test_each_choice_gives_its_own_part_of_the_front(name):
    space = Space([*floats(2), Parameter("depth", 0, 9, "int"), Parameter("kind", 0, 2, "choice")])

    def objective(points):
        x = space.decode(points)
        shifts = np.array([[0, 0.3], [0.3, 0], [0.4, 0.4]])[x[:, 3].astype(int)]
        return convex(x[:, :2]) + shifts + np.abs(x[:, 2:3] - 7) / 10

    points = search(name, objective, space=space)
    assert (objective(points).min(axis=0) < 0.05).all()


def test_earlier_results_just_past_a_bound_inform_the_models_but_are_not_on_the_front():
    solver = make("auto:2", budget=50)
    earlier = np.random.default_rng(0).random((40, 3)) * [1, 1, 0.5] - [0, 0, 0.5]
    tell(solver, np.full(40, FOREIGN), earlier, convex(earlier))
    points = run(solver, 12, convex)
    assert points.min() >= 0
    assert share(convex, points) > 0.85


def test_auto_hands_over_and_resumes_exactly_with_results_pending():
    def session(between):
        solver, waiting, phases = make("auto:2", budget=5000), [], set()
        for _ in range(60):
            solver = between(solver)
            waiting.append(solver.propose(7))
            if len(waiting) > 2:
                ids, points = waiting[-3]
                tell(solver, ids, points, concave(points))
            phases.add(solver.status()["phase"])
        ids, points = map(np.concatenate, zip(*waiting, strict=True))
        assert len(phases) == 3
        assert len(set(ids)) == len(ids)
        return points

    straight = session(lambda solver: solver)
    assert np.array_equal(straight, session(lambda solver: restore(save(solver))))
    assert share(concave, straight) > 0.97


@pytest.mark.parametrize("name", ["auto:2", "ego:2", "cmaes:2"])
def test_the_state_does_not_grow_with_the_front(name):
    rng, solver = np.random.default_rng(0), make(name, budget=None)
    for _ in range(3):
        points = np.column_stack([rng.random(10_000), np.full((10_000, 2), 0.3)])
        tell(solver, np.full(10_000, FOREIGN), points, concave(points))
        run(solver, 1, concave)
    # The 30,000 results alone take 1.2 MB, and a model of 200 takes 0.3 MB.
    assert len(pickle.dumps(solver.inner)) < (1.2e6 if name == "ego:2" else 0.2e6)


def test_a_solver_for_one_objective_names_those_that_take_several():
    able = "auto, amalgam, iamalgam, cmaes, ego, random"
    with pytest.raises(SpecError, match=f"malgam takes one objective, not 2; choose from {able}"):
        make("malgam:2")


def test_an_option_is_used_or_refused():
    problem = Problem(SPACES["box"].domain, objectives=2)
    assert create_solver("ego", problem, {"design_size": 17}, 0).natural_batch() == 17
    assert create_solver("cmaes", problem, {"population": 50}, 0).generation_size() == 50
    with pytest.raises(SpecError, match="preset does not apply to cmaes with several objectives"):
        create_solver("cmaes", problem, {"preset": "paper"}, 0)


def test_a_penalty_on_all_objectives_hardly_costs_hypervolume():
    def walled(points):
        return np.where(points[:, 1:2] + points[:, 2:] > 1.1, 1e4, convex(points))

    assert min(share(walled, search("auto", walled, seed=seed)) for seed in range(3)) > 0.985
