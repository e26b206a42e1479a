"""Where evaluations are expected to fail."""

import numpy as np

from asktell_solvers.space.domain import Domain
from asktell_solvers.surrogate.failure_model import FailureModel


def learned(points, failed):
    model = FailureModel(Domain(points.shape[1]))
    for count in len(points) // 2, len(points):
        model.learn(points[:count], failed[:count])
    return model


def test_failures_at_an_edge_tell_of_the_places_behind_them():
    rng = np.random.default_rng(0)
    points, behind = rng.random((2, 40, 3))
    points[:, 0] *= 0.7
    behind[:, 0] = 0.9 + behind[:, 0] / 10
    means, deviations = learned(points, points[:, 0] > 0.5).relative_to(0.0).predict(behind)
    assert (means > 2 * deviations).mean() > 0.9


def test_failures_at_random_leave_most_places_open():
    rng = np.random.default_rng(0)
    points, others = rng.random((2, 80, 3))
    assert (learned(points, rng.random(80) < 0.2).estimate(others)[0] < 0).mean() > 0.8


def test_nothing_but_failures_or_both_outcomes_at_one_point_can_be_learned():
    points = np.full((6, 2), 0.5)
    for failed in np.ones(6, dtype=bool), np.arange(6) % 2 == 0:
        assert np.isfinite(learned(points, failed).relative_to(0.0).predict(points)).all()


def test_a_search_is_in_vain_while_most_of_its_latest_results_fail():
    points = np.random.default_rng(0).random((24, 2))
    assert learned(points, np.arange(24) % 19 < 5).is_in_vain
    assert not learned(points, np.arange(24) < 18).is_in_vain
