"""Asking a server what it expects."""

import numpy as np
import pandas as pd
import pytest

import asktell
from asktell import Choice, Float, Int, Outcome
from browser import DashboardServer, call

LINE = {"a": Float(0, 1)}
SPOTS = [{"a": a} for a in np.linspace(0, 1, 9).tolist()]


def known(client, name, **spec):
    session = client.session(name, LINE, solver="random", **spec)
    session.add(SPOTS, [3 * spot["a"] for spot in SPOTS])
    return session


def test_each_measurement_is_predicted_under_its_name_and_in_its_units(client, name):
    space = {"rate": Float(1e-4, 1, log=True), "kind": Choice(["x", "y"])}
    space["depth"] = Int(1, 9, when={"kind": "y"})

    def measure(p):
        size = np.log10(p["rate"])
        return {"gain": 100 - size**2, "mass": p.get("depth", 0), "heat": 50 * size}

    objectives, limits = {"gain": "max", "mass": "min"}, {"heat": (None, -75), "gain": (90, None)}
    session = client.session(
        name, space, objectives=objectives, constraints=limits, solver="random", seed=1
    )
    batch = session.ask(60)
    session.tell(batch.ids, [measure(p) for p in batch.params])
    asked = pd.DataFrame({"rate": [1e-2, 1e-1, 2e-4], "kind": "y", "depth": [4, 7, 2]})
    found = session.predict(asked)
    expected = pd.DataFrame(map(measure, asked.to_dict("records")))
    assert list(found.measurements) == ["gain", "mass", "heat"]
    np.testing.assert_allclose(found.mean, expected[["gain", "mass"]], atol=0.1)
    np.testing.assert_allclose(found["heat"].mean, expected.heat, atol=0.5)
    np.testing.assert_allclose(found.feasible, [1, 0, 0], atol=0.01)
    assert found["heat"].r_squared > 0.99 and found.results == 60 and not found.far.any()


@pytest.mark.parametrize("solver", ["auto", "cmaes", "amalgam", "ego", "random"])
def test_asking_does_not_change_the_run(client, name, solver):
    histories = []
    for curious in (False, True):
        session = client.session(f"{name}{curious}", [(0, 1)] * 2, solver=solver, seed=1, budget=16)
        while batch := session.ask(4):
            session.tell(batch.ids, batch.x.sum(axis=1))
            found = session.predict([0.5, 0.5]) if curious else None
        histories.append(session.history().x)
    np.testing.assert_equal(*histories)
    assert found.mean == pytest.approx([1], abs=0.1)


def test_a_prediction_follows_a_correction(client, name):
    session = known(client, name)
    assert session.predict({"a": 0.5}).mean == pytest.approx([1.5], abs=0.01)
    history = session.history()
    session.correct(history.ids, history.values + 10)
    assert session.predict({"a": 0.5}).mean == pytest.approx([11.5], abs=0.01)


def test_stopped_and_related_results_are_not_taken_for_true_values(client, name):
    session = known(client, name, steps=10)
    session.add(SPOTS, [Outcome(50.0, stopped_at=2)] * len(SPOTS))
    session.add(SPOTS, [-70.0] * len(SPOTS), related="another product")
    found = session.predict({"a": 0.5})
    assert found.mean == pytest.approx([1.5], abs=0.01) and found.results == len(SPOTS)


def test_where_evaluations_were_stopped_the_survivors_are_no_guide(client, name):
    session = client.session(name, LINE, solver="random", steps=10)
    session.add([[0.0], [0.1], [0.2], [0.8], [0.9], [1.0]], [1.0, 1.2, 1.1, 1.0, 1.3, 1.1])
    assert not session.predict([[0.15], [0.29]]).far.any()
    session.add([[0.3]], [Outcome(50.0, stopped_at=2)])
    assert session.predict([[0.15], [0.29]]).far.tolist() == [False, True]


def test_a_prediction_follows_a_change_of_the_run(client, name):
    session = known(client, name)
    session.predict({"a": 0.5})
    session.update(space={"a": Float(0, 0.6), "b": Float(0, 1)}, fill={"b": 0.5})
    found = session.predict([{"a": 0.8, "b": 0.5}, {"a": 0.5, "b": 0.9}])
    assert found.mean[0] == pytest.approx(2.4, abs=0.02) and found.far.tolist() == [False, True]


def test_a_prediction_is_of_the_last_fidelity(client, name):
    space = LINE | {"mesh": asktell.Fidelity(["coarse", "fine"], cost=[1, 9])}
    session = client.session(name, space, solver="random")
    for mesh, offset in ("coarse", 40), ("fine", 0):
        session.add([spot | {"mesh": mesh} for spot in SPOTS], [p["a"] + offset for p in SPOTS])
    found = session.predict([{"a": 0.3, "mesh": "fine"}, {"a": 0.3}])
    assert found.mean == pytest.approx([0.3] * 2, abs=0.01) and not found.far.any()
    with pytest.raises(asktell.InvalidInput, match="point 1: mesh is coarse, but only the last"):
        session.predict([{"a": 0.3}, {"a": 0.3, "mesh": "coarse"}])


@pytest.mark.parametrize(
    ("point", "message"),
    [
        ({"rate": 0.1, "kind": "y"}, "depth is needed when kind is y, but has no value"),
        ({"rate": 0.1, "kind": "y", "depth": 1}, "skip is needed when depth is 1 or 2"),
        ({"rate": 0, "kind": "x"}, "rate is on a log scale, so it must be above 0, not 0"),
        ({"rate": 0.1, "kind": "y", "depth": -2}, "depth is on a log scale, .* not -2"),
    ],
)
def test_a_point_that_the_model_has_no_place_for_is_refused(client, name, point, message):
    space = {"rate": Float(1e-4, 1, log=True), "kind": Choice(["x", "y"])}
    space["depth"] = Int(1, 9, log=True, when={"kind": "y"})
    space["skip"] = Float(0, 1, when={"depth": [1, 2]})
    session = client.session(name, space, solver="random", seed=1)
    session.tell(session.ask(8).ids, range(8))
    with pytest.raises(asktell.InvalidInput, match=message):
        session.predict(point)
    assert np.isfinite(session.predict({"rate": 1e-5, "kind": "x", "depth": 0}).mean).all()


@pytest.mark.parametrize("kind", ["coarse", "stopped"])
def test_cheap_results_show_the_shape_that_a_few_whole_ones_cannot(client, name, kind):
    def wave(a):
        return float(np.sin(12 * a))

    space = LINE | {"mesh": asktell.Fidelity(["coarse", "fine"], cost=[1, 9])}
    session = client.session(name, space, solver="random", steps=10)
    for a in 0.0, 0.3, 0.55, 0.8, 1.0:
        session.add([[a, 1]], [Outcome(wave(a), curve={3: wave(a) + 0.4})])
    cheap, stopped_at = np.linspace(0.01, 0.99, 25), 3 if kind == "stopped" else None
    told = [Outcome(wave(a) + 0.4, stopped_at=stopped_at) for a in cheap]
    session.add([[a, kind != "coarse"] for a in cheap], told)
    found = session.predict([[a, 1] for a in (0.13, 0.4, 0.66)])
    assert found.mean == pytest.approx([wave(a) for a in (0.13, 0.4, 0.66)], abs=0.15)


def test_more_points_than_one_call_takes_are_sent_in_several(client, name):
    x = np.linspace(0, 1, 10_005)[:, None]
    np.testing.assert_allclose(known(client, name).predict(x).mean, 3 * x[:, 0], atol=0.01)


def test_refusals_name_their_cause(client, name):
    session = client.session(name, LINE, solver="random")
    with pytest.raises(asktell.Conflict, match="none yet"):
        session.predict({"a": 0.5})
    session.add(SPOTS[:2], [1.0, 2.0])
    with pytest.raises(asktell.Conflict, match="needs 3 whole results with a value.* has 2"):
        session.predict({"a": 0.5})
    with pytest.raises(asktell.InvalidInput, match="unknown parameter 'b'"):
        session.predict({"b": 0.5})
    with pytest.raises(asktell.InvalidInput, match="a is inf"):
        session.predict({"a": np.inf})


def test_over_http_the_read_only_token_may_ask_by_name_and_within_the_limit(tmp_path):
    with DashboardServer(tmp_path / "store.db") as site, asktell.connect(site.address) as client:
        known(client, "line")
        reader = {"Authorization": f"Bearer {site.token}"}
        named = {"session": "line", "params": [{"values": {"a": {"number": 0.4}}}]}
        (answer,) = call(site, "Predict", named, **reader).json["measurements"]
        refusal = call(site, "Predict", {"session": "line", "x": [0.5] * 10_001}, **reader)
    assert answer["mean"] == pytest.approx([1.2], abs=0.01)
    assert refusal.status == 400 and "the limit is 10000" in refusal.json["message"]
