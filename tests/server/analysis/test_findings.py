"""What an overview says matters, and what it advises."""

import json

import numpy as np
import pytest

from asktell import Choice, Fidelity, Float, Infeasible, Int, Linear, Outcome


def run(session, f, count=None):
    while batch := session.ask(count):
        session.tell(batch.ids, [f(x) for x in batch.x])
    return session


def answers(overview):
    return {fact.label: fact for fact in overview.answers}


def looked_at(client, name, space, f, budget=60, solver="auto", **spec):
    session = client.session(name, space, solver=solver, budget=budget, seed=1, **spec)
    return run(session, f).overview(wait_for_models=True)


def to_widen(overview):
    return {each.name: each.widen for each in overview.parameters if each.widen}


def test_parameters_that_do_nothing_get_no_credit_from_a_converging_search(client, name):
    weights = np.array([1.0, 0.0, 30.0, 0.0])
    session = client.session(name, [(-5, 5)] * 4, solver="cmaes", budget=700, seed=1)
    overview = run(session, lambda x: weights @ (x - 1) ** 2 - 80).overview(wait_for_models=True)
    shares = np.array([parameter.importance for parameter in overview.parameters])
    assert shares[2] > 0.6 and shares[weights == 0].sum() < 0.15
    assert answers(overview)["Matters most"].value == "x2"
    assert overview.value_axes[0].kind == "gap"


@pytest.mark.parametrize("seed", [0, 1, 6])
def test_of_two_equal_parameters_none_leads(client, name, seed):
    session = client.session(name, [(-5, 5)] * 2, solver="cmaes", budget=100, seed=seed)
    overview = run(session, lambda x: ((x - 1) ** 2).sum()).overview(wait_for_models=True)
    assert answers(overview)["Matters most"].value == "no clear leader"


def test_noise_alone_has_no_importances_but_a_recommendation(client, name):
    values = np.random.default_rng(0).normal(size=100)
    session = client.session(name, [(-1, 1)] * 2, solver="random", seed=1, noisy=True)
    session.tell(session.ask(100).ids, values)
    overview = session.overview(wait_for_models=True)
    assert not any(parameter.HasField("importance") for parameter in overview.parameters)
    assert "no pattern" in overview.importance_note
    advice = client.session(name).recommendation
    assert json.loads(overview.recommended_json) == advice.evaluation.x.tolist()


def test_of_a_thousand_parameters_those_that_matter_are_shown(client, name):
    session = client.session(name, [(0, 1)] * 1000, solver="random", budget=150, seed=1)
    overview = run(session, lambda x: x[700], 50).overview(wait_for_models=True)
    assert max(overview.parameters, key=lambda parameter: parameter.importance).name == "x700"
    assert len(overview.parameters) == 24 and len(json.loads(overview.best_json)) == 1000
    assert to_widen(overview) == {"x700": "low"}


@pytest.mark.parametrize(("solver", "budget"), [("auto", 60), ("cmaes", 250)])
def test_only_an_end_toward_which_the_value_improves_is_worth_widening(
    client, name, solver, budget
):
    space = {"a": Float(-5, 5), "b": Float(0, 2), "unused": Float(0, 1), "n": Int(1, 4)}

    def f(x):
        return (x - [1, 3, 0, 8]) ** 2 @ [10, 1, 0, 1]

    overview = looked_at(client, name, space, f, budget, solver)
    assert to_widen(overview) == {"b": "high", "n": "high"}
    (hint,) = overview.hints
    assert "upper end of b and the upper end of n" in hint and "session.update(space=" in hint


def test_a_hint_minds_scales_and_kinds_and_can_be_taken_in_place(client, name):
    space = {"rate": Float(1e-8, 1, log=True), "depth": Int(3, 12), "flag": Int(0, 1)}
    space |= {"kind": Choice(["a", "b", "c"]), "fixed": Float(2, 2)}

    def f(x):
        return -((np.log10(x[0]) + 5) ** 2 + (x[1] - 1) ** 2 / 4 + 3 * x[2] + 3 * x[3])

    assert to_widen(looked_at(client, name, space, f, maximize=True)) == {"depth": "low"}
    session = client.session(name)
    session.update(space=space | {"depth": Int(-5, 12)}, budget=100)
    assert not to_widen(session.overview())
    assert not to_widen(run(session, f).overview(wait_for_models=True))
    assert session.best.params["depth"] == 1


def test_a_best_point_on_a_bound_is_no_evidence_by_itself(client, name):
    session = client.session(name, [(0, 1)] * 2, solver="random", seed=1)
    session.add(np.r_[session.ask(5).x, [[1, 1]]], [5, 4, 3, 2, 1, 0])
    overview = session.overview(wait_for_models=True)
    assert not overview.hints and "need 12 results" in overview.importance_note


@pytest.mark.parametrize("barrier", ["limit", "failure", "sum"])
def test_a_range_is_not_blamed_for_what_something_else_holds_back(client, name, barrier):
    def f(x):
        if barrier == "failure" and x[0] > 0.85:
            return Infeasible("too hot")
        return Outcome((x[1] - 0.3) ** 2 - x[0], [x[0] - 0.85] * (barrier == "limit"))

    spec = {"limit": {"constraints": 1}, "sum": {"linear": [Linear({"x0": 1}, high=0.85)]}}
    overview = looked_at(client, name, [(0, 1)] * 2, f, **spec.get(barrier, {}))
    assert overview.parameters[0].best > 0.76 and not to_widen(overview)
    assert overview.outlook.value != "likely to pay"


def test_effects_hold_the_truth_in_the_users_units(client, name):
    space = {"heat": Float(20, 200), "flour": Choice(["rye", "oat", "spelt"])}
    space["seeds"] = Float(0, 1, when={"flour": "rye"})
    rng, bonus = np.random.default_rng(0), np.array([0, 9, 4])

    def crust(heat, flour):
        return 80 - ((heat - 150) / 20) ** 2 + bonus[np.asarray(flour, dtype=int)]

    def f(x):
        return crust(*x[:2]) + rng.normal()

    overview = looked_at(client, name, space, f, solver="random", maximize=True, noisy=True)
    heat, flour, seeds = overview.parameters
    truths = crust(np.array(heat.effect.x), 1), crust(heat.recommended, flour.effect.x)
    for effect, truth in zip((heat.effect, flour.effect), truths, strict=True):
        np.testing.assert_allclose(effect.mean, truth, atol=2)
        assert np.mean((effect.low < truth) & (truth < effect.high)) > 0.6
        assert 0.3 < np.median(np.subtract(effect.high, effect.low)) < 4
    assert (heat.effect.x[0], heat.effect.x[-1]) == (20, 200) and flour.effect.x == [0, 1, 2]
    assert heat.leads and not seeds.HasField("effect")


def test_each_cause_of_failure_is_found_in_its_own_place(client, name):
    space = {"x": Float(0, 3), "idle": Float(0, 1), "mesh": Choice(["hex", "tet", "poly", "cut"])}

    def f(x):
        return Infeasible("segfault") if x[0] > 2 else Infeasible("hung") if x[2] == 1 else x[0]

    crash, hang = looked_at(client, name, space, f, 80, "random").failure_regions
    history = client.session(name).history()
    failed, tet = history.failed, history.x[:, 2] == 1
    hung = (tet & (history.x[:, 0] <= 2)).sum()
    assert (crash.cause, crash.parameter, crash.HasField("high")) == ("segfault", "x", False)
    assert 2 < crash.low < 2.2 and crash.text.startswith(f"x at {crash.low:.4g} or more: ")
    assert (hang.cause, hang.choices) == ("hung", ["tet"])
    assert hang.text == (
        f"mesh is tet: {tet.sum()} of {tet.sum()} failed ({hung} in this way), "
        f"against {failed[~tet].sum()} of {(~tet).sum()} elsewhere (0 in this way)"
    )


def test_a_run_of_coarse_results_says_what_it_lacks_and_why_it_ended(client, name):
    space = {"x": (0, 1), "mesh": Fidelity(["coarse", "fine"], cost=[1, 10])}
    session = client.session(name, space, solver="random", budget=3)
    while batch := session.ask(1, pin={"mesh": "coarse"}):
        session.tell(batch.ids, batch.x[:, 0])
    overview = session.overview(wait_for_models=True)
    assert "need 12 whole results" in overview.importance_note
    assert overview.headline.progress == "2.1 of 3"
    assert overview.headline.reason == "no whole evaluation fits in the rest of the budget of 3"


def test_the_timeline_starts_with_the_first_ask_and_not_with_earlier_results(client, name):
    session = client.session(name, [(0, 1)], solver="random", budget=1)
    session.add([[0.5]], [1.0])
    assert run(session, sum).overview().lanes[0].starts == [0]


def test_an_outage_is_not_blamed_on_the_place_that_the_search_had_reached(client, name):
    count = iter(range(200))

    def f(x):
        return Infeasible("no licence") if next(count) > 150 else ((x - 0.9) ** 2).sum()

    assert not looked_at(client, name, [(0, 1)] * 3, f, 200, "cmaes").failure_regions


@pytest.mark.parametrize(("pace", "verdict"), [(0.99, "likely"), (0.85, "unlikely")])
def test_more_budget_pays_until_the_optimum_is_found(client, name, pace, verdict):
    session = client.session(name, [(0, 1)] * 4, solver="random")
    steps = np.random.default_rng(0).uniform(0.4, 0.7, (60, 4)) * pace ** np.arange(60)[:, None]
    session.add(0.3 + steps, (steps**2).sum(axis=1))
    assert (
        answers(session.overview(wait_for_models=True))["More budget"].value == f"{verdict} to pay"
    )


def test_related_and_stopped_results_do_not_shape_the_advice(client, name):
    session = client.session(name, [(0, 1)] * 2, solver="random", seed=1, steps=10)
    x = np.random.default_rng(0).random((30, 2))
    session.add(x, (x[:, 0] - 0.5) ** 2)
    session.add(x, -50 * x[:, 1], related="another product")
    session.add(x, [Outcome(9 * each, stopped_at=2) for each in x[:, 1]])
    overview = session.overview(wait_for_models=True)
    assert [each.leads for each in overview.parameters] == [True, False]
    assert not to_widen(overview) and not overview.recommended_json


@pytest.mark.parametrize("kind", ["coarse", "stopped"])
def test_effects_draw_on_cheap_results_as_predictions_do(client, name, kind):
    def wave(a, b):
        return float(np.sin(12 * a) + 20 * b)

    space = {"a": (0, 1), "b": (0, 1), "mesh": Fidelity(["coarse", "fine"], cost=[1, 9])}
    session, rng = client.session(name, space, solver="random", steps=10), np.random.default_rng(0)
    for a, b in rng.random((14, 2)) * [0.3, 1]:
        session.add([[a, b, 1]], [Outcome(wave(a, b), curve={3: wave(a, b) + 0.4})])
    cheap, stopped_at = rng.random((60, 2)), 3 if kind == "stopped" else None
    told = [Outcome(wave(*x) + 0.4, stopped_at=stopped_at) for x in cheap]
    session.add([[*x, kind != "coarse"] for x in cheap], told)
    overview = session.overview(wait_for_models=True)
    a, b, _ = overview.parameters
    predicted = session.predict([[x, b.best, 1] for x in a.effect.x])
    np.testing.assert_allclose(a.effect.mean, predicted.mean, atol=1e-6)
    np.testing.assert_allclose(a.effect.mean, [wave(x, b.best) for x in a.effect.x], atol=0.3)
    assert "14 whole results and" in overview.importance_note
