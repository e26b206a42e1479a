"""The guide in front of every kind of solver, in every kind of space."""

import numpy as np
import pytest

from asktell_solvers.guide.memory import Memory
from asktell_solvers.guide.origins import THIS_RUN, Origins
from asktell_solvers.guide.solver import Guide
from asktell_solvers.solver import FOREIGN, Results
from asktell_solvers.state import restore, save
from solvers.solver_helpers import SPACES, bowl, count_distinct, make, residuals_for, rivals

TWO_LEVELS = (0.1, 1.0)


def guided(name="auto", space="box", costs=(1.0,), **problem):
    inner = make(name, SPACES[space], **problem)
    return Guide(inner, np.array(costs), Memory(inner.problem.domain.dimension))


def measured(guide, ids, points, values):
    problem = guide.problem
    results = Results(ids, points, values, np.repeat(0.35 - points[:, :1], problem.constraints, 1))
    if problem.objectives > 1:
        results.objectives = rivals(points, values, problem.objectives)
    if problem.residuals:
        results.residuals = residuals_for(points, values)
    return results


def relate(guide, function, run=0, count=40):
    points = guide.problem.domain.sample(np.random.default_rng(run), count)
    origins = Origins(np.full(count, run), np.zeros(count, int), np.empty((count, 0)))
    results = measured(guide, np.full(count, FOREIGN), points, function(points))
    guide.observe_indirect(results, origins)


def tilted(points):
    return 2 * bowl(points) + 0.05 * points[:, 0] + 3


def spend(guide, budget, coarse=tilted, batch=1, pinned=None, restoring=False, last=bowl):
    """Returns the points and their levels. There may be a list of `coarse` functions."""
    costs, left, history = guide.search.costs, float(budget), []
    while (count := min(batch, int(left + 1e-9))) and not guide.stop_reason:
        guide = restore(save(guide)) if restoring else guide
        guide.plan(left, budget)
        ids, points, levels = guide.propose_at(count, pinned)
        assert len(ids) == count
        left -= costs[levels].sum()
        fine = levels == len(costs) - 1
        functions = [*(coarse if isinstance(coarse, list) else [coarse] * (len(costs) - 1)), last]
        results = measured(guide, ids, points, np.choose(levels, [f(points) for f in functions]))
        if fine.any():
            guide.observe(results.select(fine))
        origins = Origins(np.full(count, THIS_RUN)[~fine], levels[~fine], points[~fine, :0])
        guide.observe_indirect(results.select(~fine), origins)
        history.append((points, levels))
    return tuple(map(np.concatenate, zip(*history, strict=True)))


@pytest.mark.parametrize(
    ("name", "space", "problem"),
    [
        ("auto", "line", {}),
        ("auto", "mixed", {"noisy": True}),
        ("auto", "mixture", {"constraints": 1}),
        ("auto", "grid", {}),
        ("auto:2", "conditional", {"constraints": 1}),
        ("auto:fit", "box", {}),
        ("cmaes", "mixed", {}),
        ("amalgam:2", "box", {}),
        ("ego", "box", {}),
    ],
)
def test_levels_and_a_related_run_give_valid_new_points_that_survive_saving(name, space, problem):
    runs = []
    for restoring in False, True:
        guide = guided(name, space, (0.15, 0.3, 1.0), **problem)
        relate(guide, tilted, count=12)
        runs.append(spend(guide, 7, batch=3, restoring=restoring))
    (points, levels), (again, _) = runs
    assert points.tobytes() == again.tobytes()
    assert np.allclose(SPACES[space].domain.snap(points), points)
    assert levels[0] == 0
    assert levels[-1] == 2
    assert problem.get("noisy") or count_distinct(np.column_stack([points, levels])) == len(points)


def test_a_coarse_level_that_agrees_leads_to_the_optimum_in_a_few_fine_results():
    points, levels = spend(guided(costs=TWO_LEVELS), 10)
    assert bowl(points[levels == 1]).min() < 1e-3


def test_a_coarse_level_that_is_noise_gets_little_of_the_budget():
    rng = np.random.default_rng(0)
    points, levels = spend(guided(costs=TWO_LEVELS), 40, lambda x: rng.random(len(x)))
    assert 0.1 * (levels == 0).sum() < 0.2 * 40
    assert bowl(points[levels == 1]).min() < 1e-3


def test_a_middle_level_stands_in_for_a_cheapest_one_that_is_noise():
    rng = np.random.default_rng(0)
    functions = [lambda x: rng.random(len(x)), tilted]
    points, levels = spend(guided(costs=(0.02, 0.1, 1.0)), 10, functions)
    assert (levels == 1).sum() >= 10
    assert bowl(points[levels == 2]).min() < 1e-3


def test_the_last_level_shuns_a_region_that_fails_at_both_levels():
    def sloping(points):  # so the best values seem to lie beyond the edge
        return np.where(points[:, 0] > 0.6, np.nan, bowl(points) - 3 * points[:, 0])

    guide = guided(costs=TWO_LEVELS)
    points, levels = spend(guide, 20, sloping, last=sloping)
    assert guide.search.direct.fails_where(guide.search.levels[0])
    assert (points[levels == 1, 0] > 0.75).sum() <= 2


def test_coarse_failures_do_not_keep_the_last_level_from_its_results():
    points, levels = spend(guided(costs=TWO_LEVELS), 20, lambda x: np.full(len(x), np.nan))
    assert (levels == 1).sum() >= 17
    assert bowl(points[levels == 1]).min() < 0.02


def test_a_penalty_at_the_coarse_level_does_not_spoil_what_it_teaches():
    def penalized(points):
        return np.where(points[:, 0] > 0.7, 1e4, tilted(points))

    points, levels = spend(guided(costs=TWO_LEVELS), 10, penalized)
    assert (points[levels == 0, 0] > 0.7).any()
    assert bowl(points[levels == 1]).min() < 1e-3


def test_random_search_stays_random_and_at_the_last_level():
    points, levels = spend(guided("random", costs=TWO_LEVELS), 60, batch=20)
    assert levels.all()
    assert np.median(bowl(points)) > 0.2


def test_many_constraints_are_kept_although_they_share_models():
    guide = guided(constraints=9)
    relate(guide, tilted, count=20)
    assert spend(guide, 4)[0][-1, 0] > 0.34


@pytest.mark.parametrize("related", [tilted, lambda x: -bowl(x)])
def test_a_similar_or_reversed_run_is_found_out_among_others(related):
    guide, rng = guided(), np.random.default_rng(0)
    relate(guide, lambda x: rng.random(len(x)), run=0)
    relate(guide, related, run=1)
    assert bowl(spend(guide, 8)[0]).min() < 1e-3


@pytest.mark.parametrize("name", ["auto", "cmaes", "auto:fit", "ego:2"])
def test_pinned_points_are_the_best_that_the_pin_allows(name):
    guide = guided(name)
    spend(guide, 20, batch=5)
    points, _ = spend(guide, 8, pinned=SPACES["box"].pinned(np.array([np.nan, np.nan, 0.9])))
    assert (points[:, 2] == 0.9).all()
    assert bowl(points[:, :2]).min() < 0.01


def test_a_pin_whose_points_are_used_up_gives_fewer():
    guide, pinned = guided(space="grid"), SPACES["grid"].pinned(np.array([1, 2, 3, np.nan]))
    assert len(guide.propose_at(10, pinned)[0]) == 6
    assert not guide.stop_reason


@pytest.mark.parametrize("failures", [0, 1000])
def test_the_memory_stays_small_and_keeps_the_best(failures):
    memory, points = Memory(3), np.random.default_rng(0).random((5000, 3))
    values = bowl(points)
    values[: 5 * failures : 5] = np.nan
    for rows in np.split(np.arange(5000), 1000):
        memory.add(Results(rows, points[rows], values[rows], np.empty((5, 0))))
    kept = Results.join(memory.parts)
    assert len(kept.ids) <= 800
    assert np.nanmin(kept.values) == np.nanmin(values)
