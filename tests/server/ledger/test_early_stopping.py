"""The rule for stopping early, on random candidates whose curves are known to the end."""

import math
from copy import deepcopy

import numpy as np
import pytest

from asktell_proto.ids import IDS_PER_SESSION
from asktell_server.ledger.early_stopping import EarlyStopping
from asktell_server.ledger.front import nondominated
from asktell_server.ledger.scoring import Limit, Objective, Scoring
from asktell_server.storage.encoding import pack, unpack
from asktell_solvers.state import restore, save

STEPS, COUNT = 40, 100
SHARES = np.arange(1, STEPS + 1) / STEPS
LOSS = Scoring([Objective("loss")])
SEEDS = range(6)


def last_steps(curves, scoring=LOSS, workers=1, reported=None, first_id=1):
    """How far each candidate runs. The workers take turns, one step at a time."""
    count, steps = curves.shape[:2]
    rows = curves.reshape(count, steps, -1).tolist()
    rule, reached, running = EarlyStopping(scoring, steps), np.zeros(count, int), []
    waiting = list(range(count))
    while running := running + [waiting.pop(0) for _ in waiting[: workers - len(running)]]:
        for each in running[:]:
            id_, row = first_id + each, rows[each][reached[each]]
            reached[each] += 1
            if reached[each] == steps:
                rule.forget(id_) if math.isnan(row[0]) else rule.finish(id_, row)
                running.remove(each)
            elif reported is None or reported[each, reached[each] - 1]:
                rule.report(id_, int(reached[each]), row)
                if rule.should_stop(id_, math.inf):
                    rule.stop(id_)
                    running.remove(each)
    return reached


def orderly(seed, count=COUNT, shares=SHARES):
    """Curves that keep their order."""
    return np.random.default_rng(seed).random((count, 1)) + np.exp(-4 * shares)


def crossing(seed):
    """The better a curve ends, the worse it is until half way."""
    ends = np.random.default_rng(seed).random((COUNT, 1))
    return ends + 2 * (1 - ends) * (1 - SHARES)


def meaningless_at_first(seed):
    curves = orderly(seed)
    curves[:, :12] = 2 + np.random.default_rng([seed, 1]).random((COUNT, 12))
    return curves


def misleading_at_first(seed):
    """Each curve has an offset of its own, larger than the differences at the end, for a while."""
    offsets = 3 * np.random.default_rng([seed, 1]).random((COUNT, 1))
    return orderly(seed) + offsets * np.maximum(1 - 3 * SHARES, 0)


def level_at_first(seed):
    return np.where(SHARES < 0.3, 3.0, orderly(seed))


def rough(seed):
    noise = np.random.default_rng([seed, 1]).standard_normal((COUNT, STEPS))
    return orderly(seed) + 0.05 * noise * (SHARES < 1)


def some_slow(seed):
    """One in five starts slowly, and ends better than the others."""
    slow = np.random.default_rng([seed, 1]).random((COUNT, 1)) < 0.2
    return orderly(seed) + slow * (2 - 2.5 * SHARES**0.5)


def place_of_best_finished(curves, reached):
    return int((curves[:, -1] < curves[reached == curves.shape[1], -1].min()).sum())


@pytest.mark.parametrize("workers", [1, 8, COUNT])
def test_orderly_curves_cost_a_fraction_and_the_best_finishes(workers):
    for seed in range(3):
        reached = last_steps(curves := orderly(seed), workers=workers)
        assert place_of_best_finished(curves, reached) == 0
        assert reached.mean() < (0.25 if workers < COUNT else 0.4) * STEPS


@pytest.mark.parametrize("workers", [1, 8])
@pytest.mark.parametrize(
    ("family", "most_cost"),
    [
        (crossing, 0.9),
        (meaningless_at_first, 0.55),
        (misleading_at_first, 0.55),
        (level_at_first, 0.6),
        (rough, 0.3),
        (some_slow, 0.55),
    ],
)
def test_one_of_the_very_best_survives_a_poor_start(family, most_cost, workers):
    runs = [(curves, last_steps(curves, workers=workers)) for curves in map(family, SEEDS)]
    places = [place_of_best_finished(*run) for run in runs]
    assert np.median(places) <= 1
    assert np.mean(places) <= 3
    assert np.mean([reached for _, reached in runs]) < most_cost * STEPS


def test_some_finish_however_bad_they_look():
    worsening = np.arange(COUNT)[:, None] + 0 * SHARES
    assert (last_steps(worsening) == STEPS).sum() == 4


def test_units_direction_and_the_sessions_tag_change_nothing():
    expected = last_steps(curves := rough(0))
    maximized = Scoring([Objective("accuracy", maximize=True)])
    assert (last_steps(100 - curves, maximized) == expected).all()
    assert (last_steps(2.0**-200 * curves) == expected).all()
    assert (last_steps(2.0**200 * curves) == expected).all()
    assert (last_steps(curves, first_id=1234567 * IDS_PER_SESSION + 1) == expected).all()


@pytest.mark.parametrize(("steps", "most_cost"), [(1, 1), (2, 0.65), (5, 0.4), (1000, 0.3)])
def test_any_number_of_steps(steps, most_cost):
    curves = orderly(0, shares=np.arange(1, steps + 1) / steps)
    reached = last_steps(curves)
    assert place_of_best_finished(curves, reached) == 0
    assert reached.mean() <= most_cost * steps


def test_reports_at_irregular_steps():
    reported = np.random.default_rng(0).random((COUNT, STEPS)) < 0.25
    runs = [(curves, last_steps(curves, reported=reported)) for curves in map(orderly, SEEDS)]
    assert max(place_of_best_finished(*run) for run in runs) <= 2
    assert np.mean([reached for _, reached in runs]) < 0.45 * STEPS


@pytest.mark.parametrize("reports_limit", [True, False])
def test_infeasible_leaders_do_not_stop_the_best_feasible(reports_limit):
    losses = orderly(0)
    sizes = np.tile(1 - losses[:, -1:], STEPS)
    best_feasible = np.where(sizes[:, -1] <= 0.5, losses[:, -1], np.inf).argmin()
    if not reports_limit:
        sizes[:, :-1] = np.nan
    scoring = Scoring([Objective("loss")], [Limit("size", high=0.5)])
    reached = last_steps(np.dstack([losses, sizes]), scoring)
    assert reached[best_feasible] == STEPS
    assert reached.mean() < (0.3 if reports_limit else 0.75) * STEPS


def test_the_whole_front_finishes():
    curves = np.dstack([orderly(0), -orderly(1)])
    reached = last_steps(curves, Scoring([Objective("loss"), Objective("speed", maximize=True)]))
    assert (reached[nondominated(curves[:, -1] * [1, -1])] == STEPS).all()
    assert reached.mean() < 0.4 * STEPS


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf, 1e308])
def test_a_curve_that_diverges_is_stopped(bad):
    curves = orderly(0, 5)
    curves[4] -= 1
    curves[4, 10:] = bad
    assert 10 < last_steps(curves)[4] <= 18


def test_steps_without_a_value_are_harmless_if_finished_curves_had_them():
    curves = orderly(0)
    curves[:, np.arange(1, STEPS + 1) % 5 > 0] = np.nan
    reached = last_steps(curves)
    assert place_of_best_finished(curves, reached) == 0
    assert (reached % 5 == 0).all()
    assert reached.mean() < 0.4 * STEPS


@pytest.mark.parametrize(("value", "is_stopped"), [(2.5, False), (15, False), (25, True)])
def test_an_early_stop_takes_a_place_behind_both_the_best_and_most_others(value, is_stopped):
    rule, slow_but_best = EarlyStopping(LOSS, STEPS), (20, 0)
    for id_, (level, end) in enumerate([*((each, each) for each in range(1, 9)), slow_but_best], 1):
        for step in range(1, STEPS):
            rule.report(id_, step, [level])
        rule.finish(id_, [end])
    rule.report(10, 2, [value])
    assert rule.should_stop(10, math.inf) == is_stopped


def rule_with_a_loser():
    rule = EarlyStopping(LOSS, STEPS)
    for id_ in 1, 2, 3:
        for step in range(1, 13):
            rule.report(id_, step, [float(id_)])
        rule.finish(1, [1.0])
    return rule


def test_nothing_is_stopped_if_no_other_could_use_the_steps():
    rule = rule_with_a_loser()
    assert not rule.should_stop(2, left=0.25)
    assert rule.should_stop(2, left=0.35)
    assert rule.should_stop(2, left=0, others=5)


def test_a_second_try_is_judged_afresh():
    rule = rule_with_a_loser()
    rule.forget(2)
    assert not rule.should_stop(2, math.inf)
    rule.report(2, 12, [0.5])
    assert not rule.should_stop(2, math.inf)


def test_a_restored_rule_goes_on_alike():
    rule = rule_with_a_loser()
    copies = [rule, deepcopy(rule), restore(unpack(pack(save(rule))))]
    for each in copies:
        each.report(3, 20, [0.0])
        each.finish(3, [0.0])
        each.report(2, 30, [2.0])
    assert len({pack(save(each)) for each in copies}) == 1
