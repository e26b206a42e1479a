"""Changing a run in place and pinning its inputs, from Python."""

import threading

import numpy as np
import pytest

import asktell
from asktell import Choice, Float, Int, Linear, Outcome, SessionChanged
from asktell_proto import pb
from harness import cli

SOLVERS = ["auto", "cmaes", "amalgam", "iamalgam", "malgam", "ego", "random"]
SPACE = {"x": Float(0, 1), "kind": Choice(["a", "b", "c"])}
ROLES = {"objectives": {"mass": "min"}, "constraints": {"stress": (None, 5)}}


def measure(p):
    mass = (p["x"] - 2) ** 2 + ord(p["kind"]) - 97 + p.get("wall", 2)
    return {"mass": mass, "stress": p["x"], "cost": -p["x"]}


def evaluate(session, count, **how):
    batch = session.ask(count, **how)
    session.tell(batch.ids, [measure(point) for point in batch.params])
    return batch.params


def assert_true_to_its_points(history):
    for row, point in enumerate(history.params):
        for name, column in history.measurements.items():
            assert column[row] == measure(point)[name]


def test_the_list_of_solvers_is_whole(client):
    assert {solver.name for solver in client.solvers()} == set(SOLVERS)


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_kind_of_change_in_one_run(client, name, solver):
    session = client.session(name, SPACE, solver=solver, seed=1, budget=99, **ROLES)
    evaluate(session, 8)
    wall = {"wall": Int(1, 4)}
    changes = [
        ({"space": SPACE | {"x": (1, 3)}}, lambda p: 1 <= p["x"] <= 3),
        ({"space": SPACE | {"kind": Choice(["d", "b"])}}, lambda p: p["kind"] in "db"),
        ({"space": wall | SPACE, "fill": {"wall": 2}}, lambda p: p["wall"] in range(1, 5)),
        ({"space": SPACE | {"wall": Int(3, 3)}}, lambda p: p["wall"] == 3),
        (
            {"space": SPACE | wall, "linear": [Linear({"x": 1, "wall": 1}, high=2)]},
            lambda p: p["x"] + p["wall"] <= 2,
        ),
        ({"constraints": {"stress": (None, 0.5)}, "linear": []}, bool),
        ({"objectives": {"cost": "min"}}, bool),
        ({"objectives": {"cost": "min", "mass": "min"}, "solver": "auto"}, bool),
        ({"objectives": {"mass": "max"}, "solver": solver, "constraints": {}}, bool),
    ]
    for number, (change, is_right) in enumerate(changes, 1):
        in_flight = session.ask(1)
        status = session.update(**change)
        assert status.changed == status.changes[-1].sentences and len(status.changes) == number
        session.tell(in_flight.ids, [measure(in_flight.params[0])])
        assert all(map(is_right, evaluate(session, 3)))
        history = session.history()
        assert_true_to_its_points(history)
        assert len(history) == session.status(recommend=False).evaluations == 8 + 4 * number
    assert session.best.value == history.values[history.counts].max()


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_pin_holds_for_one_ask(client, name, solver):
    session = client.session(name, SPACE | {"wall": Int(1, 4)}, solver=solver, seed=1, **ROLES)
    for x in (0.1, 0.61, 1, 0.3):
        points = evaluate(session, 3, pin={"x": x, "kind": "b"})
        assert [(point["x"], point["kind"]) for point in points] == [(x, "b")] * 3
        free = evaluate(session, 4)
    assert len({point["x"] for point in free}) > 1
    assert_true_to_its_points(session.history())


@pytest.mark.parametrize(
    ("pin", "message"),
    [({"y": 1}, "'y'"), ({"x": 7}, "'x'"), ({"kind": "z"}, "'z'"), ([0.5], "must be a dict")],
)
def test_a_bad_pin_is_refused(client, name, pin, message):
    session = client.session(name, SPACE)
    with pytest.raises(asktell.InvalidInput, match=f"pin.*{message}"):
        session.ask(1, pin=pin)
    assert not session.status().pending


@pytest.mark.parametrize(
    "change",
    [
        {"space": SPACE | {"x": (0, 3), "kind": Choice(["a", "b"])}},
        {"constraints": {"stress": (None, 0.5)}},
        {"constraints": {}, "maximize": True},
        {"solver": "cmaes"},
    ],
)
def test_a_loop_follows_a_change_that_its_code_suits(client, name, change):
    worker = client.session(name, SPACE, solver="random", **ROLES)
    batch = worker.ask(3)
    client.session(name).update(**change)
    later = worker.exchange(batch.ids, [measure(point) for point in batch.params], 3)
    worker.tell(later.ids, [measure(point) for point in later.params])
    history = worker.history()
    assert len(history) == 6
    assert_true_to_its_points(history)


@pytest.mark.parametrize(
    ("change", "obstacle"),
    [
        ({"space": {"wall": (1, 3)} | SPACE, "fill": {"wall": 2}}, "other parameters"),
        ({"space": dict(reversed(SPACE.items()))}, "another order"),
        ({"space": SPACE | {"kind": Choice(["b", "c"])}}, "kind have another meaning"),
        ({"space": SPACE | {"kind": Choice(["a", "b", "c", "d"])}}, "kind can now be 'd'"),
        ({"objectives": {"cost": "min"}}, "other objectives"),
        ({"constraints": {"cost": (None, 0)}}, "need cost"),
    ],
)
def test_a_loop_stops_at_any_other_change_and_loses_nothing(client, name, change, obstacle):
    worker = client.session(name, SPACE, solver="random", **ROLES)
    batch = worker.ask(4)
    results = [measure(point) for point in batch.params]
    (sentence, *_) = client.session(name).update(**change).changed
    with pytest.raises(SessionChanged, match=obstacle) as refusal:
        worker.exchange(batch.ids[:2], results[:2], 1)
    assert sentence in str(refusal.value)
    worker.tell(batch.ids[2:], results[2:], x=batch.x[2:])
    calls = worker.queue, worker.predict, lambda x: worker.add(x, results)
    for refused in (*calls, lambda _: worker.pending()):
        with pytest.raises(SessionChanged):
            refused(batch.x)
    with pytest.raises(asktell.Conflict):
        client.session(name, SPACE, **ROLES)
    history = worker.history()
    assert len(history) == 4 and not worker.channel.leases.held
    assert_true_to_its_points(history)
    assert sentence in worker.refresh()
    evaluate(worker, 2)
    assert_true_to_its_points(worker.history())


def test_a_freed_parameter_stops_code_that_may_have_it_built_in(client, name):
    worker = client.session(name, SPACE | {"wall": Float(2, 2)})
    client.session(name).update(space=SPACE | {"wall": (1, 3)})
    with pytest.raises(SessionChanged, match="wall is no longer fixed at 2"):
        worker.ask(1)


def test_distances_from_a_bound_that_has_moved_are_never_misread(client, name):
    client.session(name, SPACE, **ROLES)
    worker = client.session(name)
    first, second = worker.ask(2).ids
    client.session(name).update(constraints={"stress": (None, 3)})
    worker.tell(first, Outcome(1.0, [-1.0]))
    assert worker.best.measurements["stress"] == 4
    worker.refresh()
    with pytest.raises(asktell.InvalidInput, match="must be a dict"):
        worker.tell(second, Outcome(1.0, [-1.0]))


def test_nor_are_they_by_a_script_that_is_started_again(client, name):
    owner = client.session(name, SPACE, constraints=1, solver="random")
    owner.update(space=SPACE | {"x": (0, 3)})
    client.session(name).work(lambda p: Outcome(1.0, [0.25]), max_evals=1)
    owner.update(constraints={"g1": (None, 0.5)})
    with pytest.raises(asktell.BrokenEvaluator, match="must be a dict"):
        client.session(name).work(lambda p: Outcome(1.0, [0.25]), max_evals=1)
    assert owner.history().measurements["g1"].tolist() == [0.25]


def test_an_ask_that_waits_is_not_answered_with_other_columns(client, name):
    worker = client.session(name, SPACE, budget=1)
    owner = client.session(name)
    held, outcomes = owner.ask(1), []

    def wait():
        with pytest.raises(SessionChanged) as refusal:
            worker.ask(1)
        outcomes.append(refusal)

    (waiting := threading.Thread(target=wait)).start()
    owner.update(space={"wall": (1, 3)} | SPACE, fill={"wall": 2}, budget=2)
    waiting.join(60)
    assert outcomes and owner.pending().ids.tolist() == held.ids.tolist()


def test_a_spooled_result_of_an_older_revision_arrives_at_its_own_point(client, name):
    worker = client.session(name, SPACE, **ROLES)
    batch = worker.ask(1)
    measured = measure(batch.params[0])
    row = [measured["mass"], measured["stress"]]
    kept = worker.channel.keep(pb.TellRequest(session=worker.id, ids=batch.ids, measurements=row))
    space = {"wall": (1, 3), "kind": Choice(["c", "b", "a"]), "x": (0, 1)}
    worker.update(space=space, fill={"wall": 2})
    assert client.session(name).history().params == [{"wall": 2} | batch.params[0]]
    assert not kept.exists()


def test_a_change_outlives_the_server_and_a_new_session_is_not_taken_for_it(server):
    with asktell.connect(server.address) as client:
        worker = client.session("run", SPACE, **ROLES)
        evaluate(worker, 3)
        changed = client.session("run").update(constraints={"stress": (None, 0.5)}).changed
        server.restart()
        evaluate(worker, 2)
        assert worker.status().changes[0].sentences == changed
        client.delete("run")
        client.session("run", SPACE)
        with pytest.raises(asktell.NotFound, match="was deleted"):
            worker.refresh()


def test_a_result_of_a_change_that_a_restore_has_undone_is_not_dropped_quietly(server, tmp_path):
    with asktell.connect(server.address) as client:
        session = client.session("run", SPACE, lease=None)
        client.backup(tmp_path / "backup.db")
        session.update(space={"wall": (1, 3)} | SPACE)
        batch = session.ask(1)
        server.terminate()
        cli("restore", tmp_path / "backup.db", "--store", server.store)
        server.start()
        with pytest.raises(asktell.Conflict, match=rf"restored.*7\.25.*{batch.x[0, 0]}") as refusal:
            session.exchange(batch.ids, [7.25], 1)
        assert not isinstance(refusal.value, SessionChanged)


def test_an_update_cannot_undo_one_that_it_has_not_seen(client, name):
    session = client.session(name, SPACE)
    client.session(name).update(space=SPACE | {"x": (0, 3)})
    with pytest.raises(SessionChanged, match=r"refresh\(\)"):
        session.update(space=session.space | {"kind": Choice(["a"])})
    assert session.update(budget=5).budget == 5 and session.refresh()
    session.update(space=session.space | {"kind": Choice(["a"])})
    assert session.space == {"x": Float(0, 3), "kind": Choice(["a"])}


def test_an_update_keeps_what_it_does_not_name(client, name):
    linear, options = [Linear([1, 1], high=1)], {"population": 7}
    session = client.session(
        name,
        [(0, 1)] * 2,
        solver="cmaes",
        options=options,
        linear=linear,
        constraints=1,
        maximize=True,
    )
    session.add([[0.1, 0.2]], [3.0], [-1.0])
    status = session.update(space=[*session.space, (0, 1)], fill={"x2": 0.5})
    assert (status.options, status.maximize, status.limits) == (options, True, {"g1": "at most 0"})
    assert np.all(session.ask(20).x[:, :2].sum(axis=1) <= 1)
    assert session.best.x.tolist() == [0.1, 0.2, 0.5]
    assert session.update(space=session.space).changed == []
    assert session.update(solver="amalgam").options == {}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"space": SPACE | {"wall": (1, 3)}}, "fill.*wall"),
        ({"space": SPACE | {"wall": (1, 3)}, "fill": {"wall": "thick"}}, "fill.*wall"),
        ({"fill": {"wall": 2}}, "fill needs a space"),
        ({"space": SPACE | {"x": (3, 1)}}, "swap them"),
        ({"solver": "cmeas"}, "cmaes"),
    ],
)
def test_a_bad_change_changes_nothing(client, name, change, message):
    session = client.session(name, SPACE, budget=9, **ROLES)
    evaluate(session, 2)
    with pytest.raises(asktell.InvalidInput, match=message):
        session.update(budget=20, **change)
    assert client.session(name).spec == session.spec


SQUARE, SWAPPED = {"a": (0, 1), "b": (0, 1)}, {"b": (0, 1), "a": (0, 1)}


def by_id(points):
    return dict(zip(points.ids.tolist(), points.params, strict=True))


@pytest.mark.parametrize("is_own", [True, False])
def test_rows_from_before_a_change_stay_at_their_points(client, name, is_own):
    session = client.session(name, SQUARE, solver="random")
    old, handed_back = session.ask(3), session.ask(1)
    session.hand_back(handed_back.ids)
    (session if is_own else client.session(name)).update(space=SWAPPED)
    session.refresh()
    new = session.ask(2)
    assert handed_back.ids[0] in new.ids
    session.tell(old.ids[0], 1.0, x=old.x[0])
    both = session.tell([*new.ids, *old.ids[1:]], [2, 3, 4, 5], x=[*new.x, *old.x[1:]])
    history = session.history()
    assert both.accepted == 4 and by_id(history) == by_id(old) | by_id(new)
    assert history.values[history.ids == old.ids[2]] == 5


def test_a_row_that_could_be_from_before_or_after_a_change_is_refused(client, name):
    session = client.session(name, SQUARE, solver="random")
    batch = session.ask(2)
    session.update(space=SWAPPED)
    pending = session.pending()
    with pytest.raises(asktell.InvalidInput, match="could mean either"):
        session.tell(pending.ids, [1, 2], x=pending.x)
    session.tell(pending.ids, [1, 2], x=pending.params)
    assert by_id(session.history()) == by_id(batch)


def test_a_bare_number_is_of_the_objective_that_was_asked_for(client, name):
    session = client.session(name, SQUARE, solver="random", objectives={"mass": "min"})
    batch = session.ask(2)
    session.update(objectives={"cost": "min"}, space=SWAPPED)
    assert len(session.exchange(batch.ids[:1], [1.0], 1)) == 1
    session.tell(batch.ids[1], {"cost": 7.0}, x=batch.x[1])
    history = session.history()
    assert history.info[batch.ids[0]] == {"mass": 1.0} and session.best.value == 7
    assert by_id(history) == by_id(batch)


def test_only_later_candidates_need_a_new_limit(client, name):
    session = client.session(name, SQUARE, solver="random", steps=2)
    first, second = session.ask(2).ids
    session.update(constraints={"stress": (None, 5)})
    (later,) = session.ask(1).ids
    with pytest.raises(asktell.InvalidInput, match="no 'stress'"):
        session.tell([first, later], [1.0, 2.0])
    assert not len(session.history())
    assert session.progress(first, 1, 1.5)
    session.tell([first, second], [1.0, {"value": 3.0, "stress": 1.0}])
    assert session.history().values.tolist() == [1, 3] and session.best.id == second


def test_a_correction_that_could_be_in_the_terms_before_a_change_is_refused(client, name):
    session = client.session(name, SQUARE, solver="random", objectives={"mass": "min"})
    batch = session.ask(1)
    session.tell(batch.ids, {"mass": 1.0, "cost": 2.0})
    session.update(space=SWAPPED)
    with pytest.raises(asktell.InvalidInput, match="could mean either"):
        session.correct(batch.ids, 3.0, x=batch.x)
    session.correct(batch.ids, 3.0, x=batch.params)
    session.update(objectives={"cost": "min"})
    with pytest.raises(asktell.InvalidInput, match="other objectives"):
        session.correct(batch.ids, 4.0)
    session.correct(batch.ids, {"cost": 4.0})
    assert (session.best.value, session.best.info) == (4, {"mass": 3})
    assert by_id(session.history()) == by_id(batch)
