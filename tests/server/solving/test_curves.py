"""What a solver learns from evaluations that were stopped early."""

import numpy as np
import pytest

from asktell_server.ledger.result_table import ResultTable
from asktell_server.ledger.scoring import Limit, Objective, Scoring
from asktell_server.ledger.turns import Turn
from asktell_server.solving.driver import Driver
from asktell_solvers.registry import create_solver
from asktell_solvers.solver import Problem
from asktell_solvers.space.mapping import Parameter, Space
from asktell_solvers.state import restore, save

STEPS = 16
PLANE = Space([Parameter("a", 0, 1), Parameter("b", 0, 1)])
LOSS = Scoring([Objective("loss")])


def falling(x, step):
    return [np.square(x - 0.7).sum() + 1 / step]


def run(measure, last_step, count, name="auto", scoring=LOSS, space=PLANE, restoring=False):
    """The points, of which the n-th runs to `last_step(n)`."""
    problem = Problem(space.domain, count, scoring.constraint_count)
    problem.objectives = len(scoring.objectives)
    driver = Driver(create_solver(name, problem, {}, 1), False, name == "auto", STEPS)
    points, told = [], []
    while len(points) < count:
        driver = restore(save(driver)) if restoring else driver
        left = count - len(points)
        batch = driver.take(
            Turn(told, scoring, len(points), left, True, count, left / 4 + 1), space
        )
        if not len(batch):
            break
        told = [result(id_, x, measure, last_step(id_)) for id_, x in enumerate(batch, len(points))]
        points += list(batch)
    return np.array(points), driver


def result(id_, x, measure, last_step):
    last_step = 2 if np.isnan(measure(x, last_step)[0]) else last_step
    curve = np.array([[step, *measure(x, step)] for step in range(1, last_step + 1)])
    ids, zero = np.array([id_]), np.zeros(1, int)
    table = ResultTable(ids, ids, x[None], zero + 0, curve[-1:, 1:], zero, zero, zero, {})
    table.curves[id_] = curve
    table.stop_at(0, last_step % STEPS)
    return table


def mostly_stopped(number):
    return STEPS if number % 8 == 0 else 2 + number % 3


@pytest.mark.parametrize(("name", "count"), [("auto", 25), ("cmaes", 160)])
def test_stopped_results_lead_to_the_optimum(name, count):
    points, _ = run(falling, mostly_stopped, count, name)
    assert np.abs(points[-1] - 0.7).max() < 0.05


def test_the_search_aims_at_the_last_step_although_the_first_ones_point_elsewhere():
    def drifting(x, step):
        return [np.square(x - 0.2 - 0.6 * np.log(step) / np.log(STEPS)).sum()]

    points, _ = run(drifting, lambda number: (STEPS, 2, 6)[number % 3], 30)
    assert np.abs(points[-1] - 0.8).max() < 0.08


def test_the_search_has_no_doubt_left_about_the_end_of_a_stopped_curve():
    def rugged(x, step):
        return [np.sin(9 * x[0] * step**0.3) * np.cos(7 * x[1]) + 1 / step]

    points, driver = run(rugged, mostly_stopped, 15)
    model = driver.guide.search.direct.models[0]
    stopped = np.delete(points[:-1], [0, 8], axis=0)
    elsewhere = np.random.default_rng(0).random((50, 2))
    assert model.predict(stopped)[1].max() < 0.5 * np.median(model.predict(elsewhere)[1])


def test_a_limit_that_is_measured_only_at_the_end_is_kept():
    def limited(x, step):
        return [*falling(x, step), x[0] if step == STEPS else np.nan]

    scoring = Scoring([Objective("loss")], [Limit("size", high=0.4)])
    points, _ = run(limited, lambda number: STEPS if number % 3 == 0 else 3, 30, scoring=scoring)
    assert np.abs(points[-1] - [0.4, 0.7]).max() < 0.08


@pytest.mark.parametrize("name", ["auto", "cmaes", "random"])
@pytest.mark.parametrize("second_known_from", [1, STEPS])
def test_several_objectives_give_the_same_points_after_saving(name, second_known_from):
    def both(x, step):
        return [*falling(x, step), x.sum() if step >= second_known_from else np.nan]

    scoring = Scoring([Objective("loss"), Objective("speed", maximize=True)])
    first, second = (
        run(both, lambda n: mostly_stopped(n + 1), 18, name, scoring, restoring=restoring)[0]
        for restoring in (False, True)
    )
    assert len(np.unique(first, axis=0)) == 18
    assert first.tobytes() == second.tobytes()


def test_a_stopped_point_is_not_proposed_again():
    grid = Space([Parameter("a", 0, 3, "int"), Parameter("b", 0, 3, "int")])
    points, driver = run(falling, mostly_stopped, 30, space=grid)
    assert len(points) == len(np.unique(points, axis=0)) == 16
    assert driver.solver.stop_reason


def test_the_search_leaves_a_region_where_curves_begin_best_and_then_diverge():
    def diverging(x, step):
        return [np.nan if x[0] > 0.8 and step > 1 else (x[1] - 0.5) ** 2 - x[0] / step]

    points, _ = run(diverging, lambda number: STEPS if number % 4 == 0 else 3, 40)
    assert (points[20:, 0] > 0.9).mean() < 0.5


def test_curves_that_blow_up_do_not_hide_the_differences_between_the_others():
    def exploding(x, step):
        return [falling(x, step)[0] * (1 if x[0] > 0.35 else 10 ** (2 + step * x[1] / 4))]

    points, driver = run(exploding, mostly_stopped, 30)
    assert driver.guide.search.direct.losses.max() < 2
    assert np.abs(points[-8:] - 0.7).max(axis=1).min() < 0.05


def test_the_high_first_steps_of_steep_curves_are_no_failures():
    def steep(x, step):
        return [np.square(x - 0.7).sum() + 300 * np.exp(-0.9 * step)]

    space = Space([Parameter(name, 0, 1) for name in "abcdef"])
    points, driver = run(steep, lambda number: 2 if number % 2 else STEPS, 36, space=space)
    assert driver.guide.search.direct.failures is None
    assert np.square(points - 0.7).sum(axis=1).min() < 0.02


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e308, -1e308])
def test_wild_values_along_the_way_do_no_harm(bad):
    def wild(x, step):
        return [bad] if step in (1, 8) and x[0] < 0.3 else falling(x, step)

    points, _ = run(wild, mostly_stopped, 15)
    assert len(np.unique(points, axis=0)) == 15
