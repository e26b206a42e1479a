"""A run is changed in place: its history stays, and nobody reads a row with the wrong columns."""

import math

import grpc
import numpy as np
import pytest

import asktell
from asktell_proto import pb
from harness import eventually

SPACE = {"a": (0, 1), "kind": asktell.Choice(["steel", "wood", "glass"])}
RESULTS = [
    ({"a": 0.1, "kind": "steel"}, {"mass": 3.0, "stress": 100.0, "cost": 1.0}),
    ({"a": 0.5, "kind": "wood"}, {"mass": 2.0, "stress": 240.0, "cost": 5.0}),
    ({"a": 0.9, "kind": "glass"}, {"mass": 1.0, "stress": 300.0, "cost": 3.0}),
]
GOAL = {"objectives": {"mass": "min"}, "constraints": {"stress": (None, 250)}}


def started(client, name, **keywords):
    keywords = {"solver": "random", "seed": 1, "budget": 20, "lease": None} | GOAL | keywords
    session = client.session(name, SPACE, **keywords)
    session.add(*map(list, zip(*RESULTS, strict=True)))
    return session


@pytest.fixture(params=[False, True], ids=["stored", "ephemeral"])
def session(client, name, request):
    return started(client, name, ephemeral=request.param)


@pytest.fixture
def stub(shared_server):
    with shared_server.stub() as bare:
        yield bare


def refusal(call, request):
    with pytest.raises(grpc.RpcError) as caught:
        call(request)
    return caught.value.code().name


def test_narrowing_and_widening_again_work_the_best_out_again(session):
    status = session.update(space=SPACE | {"a": (0, 0.3)})
    assert status.best.value == 3.0
    assert status.changed == [
        "a takes numbers from 0 to 0.3; before, it took numbers from 0 to 1.",
        "All 3 results are kept.",
        "2 lie outside what is searched now, and so cannot be the best.",
        "The best result is now another, with mass 3.",
    ]
    assert (session.ask(10).x[:, 0] <= 0.3).all()
    assert session.update(space=SPACE | {"a": (-1, 2)}).best.value == 2.0


def test_what_the_old_solver_had_proposed_does_not_hold_up_the_new_space(session):
    session.ask(1)  # for which a whole generation is made
    session.update(space=SPACE | {"wall": (1, 3)}, fill={"wall": 2.0})
    assert 2.0 not in session.ask(5).x[:, 2] and not session.status().lost


def test_results_at_a_removed_choice_stay_and_count_again_when_it_is_back(session):
    status = session.update(space=SPACE | {"kind": asktell.Choice(["glass", "steel", "brick"])})
    assert status.best.params["kind"] == "steel"
    assert session.history().params == [point for point, _ in RESULTS]
    assert "wood" not in {point["kind"] for point in session.ask(15).params}
    assert session.update(space=SPACE).best.params["kind"] == "wood"


def test_an_added_parameter_needs_to_be_told_what_it_was(session):
    wider = {"wall": (1, 3)} | SPACE
    with pytest.raises(asktell.InvalidInput, match="fill: say what wall was"):
        session.update(space=wider)
    assert not session.status().changes
    session.update(space=wider, fill={"wall": 2.0})
    assert session.history().params == [{"wall": 2.0} | point for point, _ in RESULTS]
    session.update(space=SPACE)
    assert [info["wall"] for info in session.history().info.values()] == [2.0] * 3


def test_a_side_output_becomes_a_parameter(session):
    session.update(space=SPACE | {"cost": (0, 4)})
    assert session.history().x[:, 2].tolist() == [1, 5, 3] and session.best.value == 3.0


def test_a_parameter_is_fixed_and_freed_but_not_removed_while_it_has_varied(session):
    assert session.update(space=SPACE | {"a": asktell.Choice([0.1])}).best.value == 3.0
    assert [point["a"] for point in session.history().params] == [0.1, 0.5, 0.9]
    with pytest.raises(asktell.Conflict, match="cannot be removed"):
        session.update(space={"kind": SPACE["kind"]})
    assert session.update(space=SPACE).best.params == RESULTS[1][0]


def test_removing_a_fidelity_does_not_make_coarse_results_whole(client, name):
    mesh = asktell.Fidelity(["coarse", "fine"], cost=[1, 9])
    session = client.session(name, {"a": (0, 1), "mesh": mesh}, solver="random")
    session.add([{"a": 0.5, "mesh": "coarse"}], [1.0])
    with pytest.raises(asktell.Conflict, match="cannot be removed; fix it"):
        session.update(space={"a": (0, 1)})
    assert session.update(space={"a": (0, 1), "mesh": asktell.Choice(["fine"])}).best is None


def test_a_choice_goes_together_with_the_parameter_that_it_switches_on(client, name):
    space = {"kind": asktell.Choice(["adam", "sgd"]), "rate": (0, 1)}
    momentum = {"momentum": asktell.Float(0, 1, when={"kind": "sgd"})}
    session = client.session(name, space | momentum, solver="random", seed=1)
    session.tell((batch := session.ask(8)).ids, np.arange(8.0))
    status = session.update(space=space | {"kind": asktell.Choice(["adam"])})
    history = session.history()
    sides = [history.info.get(id_, {}) for id_ in history.ids.tolist()]
    assert [point | side for point, side in zip(history.params, sides, strict=True)] == batch.params
    assert status.best.params["kind"] == "adam" and any(sides)


def test_limits_and_goals_change_and_no_measurement_is_lost(session):
    assert session.update(constraints={"stress": (None, 350)}, target=0.5).best.value == 1.0
    status = session.update(objectives={"cost": "max"}, constraints={})
    assert (status.best.value, status.target) == (5.0, None)
    assert status.best.info == {"mass": 2.0, "stress": 240.0}
    session.update(objectives={"mass": "min", "cost": "min"}, solver="auto")
    assert sorted(session.front().values.tolist()) == [[1, 3], [3, 1]]
    assert len(session.ask(2)) == 2
    with pytest.raises(asktell.Conflict, match="side output 'noise'"):
        session.update(objectives={"noise": "min"})


def test_a_limit_that_stopped_results_lack_can_become_the_objective(client, name):
    session = started(client, name, steps=5)
    session.tell(session.ask(1).ids, [asktell.Outcome(0.5, stopped_at=2)])
    goal = {"objectives": {"stress": "min"}, "constraints": {"mass": (None, 2)}}
    with pytest.raises(asktell.Conflict, match="say in fill"):
        session.update(**goal)
    status = session.update(**goal, fill={"stress": 50})
    assert (status.best.value, status.stopped, status.failed) == (240, 1, 0)


def test_a_result_without_a_new_limit_cannot_be_the_best_until_it_is_corrected(session):
    status = session.update(constraints={"heat": (None, 5)})
    assert status.best is None and not status.failed
    assert "3 lack a new measurement, and so cannot be the best." in status.changed
    assert len(session.ask(1)) == 1
    session.correct(session.history().ids[0], {"mass": 3.0, "heat": 1.0})
    assert session.best.value == 3.0


def test_constraint_values_in_curves_cannot_be_given_names(client, name):
    session = client.session(name, SPACE, solver="random", steps=5, constraints=2)
    session.tell(session.ask(1).ids, [asktell.Outcome(1.0, [-1.0, -2.0], stopped_at=2)])
    with pytest.raises(asktell.Conflict, match="with steps"):
        session.name_measurements({"mass": "min"}, {"stress": (0, 3)})
    session.name_measurements({"mass": "min"})
    assert session.ask(1)


def test_results_in_flight_are_read_by_the_spec_under_which_they_were_asked(session, stub):
    old, batch = session.id, session.ask(3)
    space = {"wall": (1, 3), "kind": asktell.Choice(["wood", "steel"]), "a": (2, 3)}
    session.update(space=space, fill={"wall": 2}, constraints={"stress": (None, 50)})
    tell = pb.TellRequest(session=old, ids=batch.ids[:2], values=[7, 8], constraints=[-10, -20])
    tell.details.add(id=batch.ids[1], x=[0.25, 2])
    exchange = pb.ExchangeRequest(tell=tell, ask=pb.AskRequest(session=old))
    assert refusal(lambda request: next(stub.Exchange(iter([request]))), exchange) == "ABORTED"
    assert list(stub.Tell(tell).repeated_ids) == batch.ids[:2].tolist()
    history = session.history()
    moved = {"wall": 2, "a": 0.25, "kind": "glass"}
    assert history.params[3:] == [batch.params[0] | {"wall": 2}, moved]
    assert history.measurements["stress"][3:].tolist() == [240, 230]
    session.hand_back(batch.ids[2])
    assert session.ask(1).params[0]["a"] >= 2, "bounds are hard"


def test_a_result_in_flight_that_lacks_the_new_objective_says_so_and_is_kept(client, name):
    session = started(client, name)
    (id_,) = session.ask(1).ids
    session.update(objectives={"cost": "min"})
    session.tell(id_, {"mass": 0.5, "stress": 10.0})
    history = session.history()
    assert "'cost'" in history.messages[id_] and history.info[id_] == {"mass": 0.5}
    assert history.outside[-1] and history.measurements["stress"][-1] == 10
    status = session.update(**GOAL)
    assert (status.best.id, status.failed) == (id_, 0) and not session.history().messages


def test_a_result_that_lacks_the_new_objective_teaches_the_solver_nothing(client, name):
    def next_points(name, end):
        session = started(client, name, solver="cmaes", budget=99)
        ids = session.ask(12).ids
        session.update(objectives={"cost": "min"})
        end(session, ids)
        return session.ask(12).params

    told = next_points(name, lambda run, ids: run.tell(ids, [{"mass": 1, "stress": 1}] * 12))
    assert told == next_points(f"{name[:180]}+", lambda run, ids: run.cancel(ids))


def test_a_whole_result_that_lacks_a_new_limit_replaces_a_stopped_one(client, name, stub):
    session = client.session(name, SPACE, solver="random", steps=5)
    old, (id_,) = session.id, session.ask(1).ids
    session.tell(id_, asktell.Outcome(0.5, stopped_at=2))
    session.update(constraints={"heat": (None, 5)})
    tell = pb.TellRequest(session=old, ids=[id_], values=[0.25])
    tell.details.add(id=id_, outcome=pb.OUTCOME_DONE, step=5)
    assert [stub.Tell(tell).accepted, len(stub.Tell(tell).repeated_ids)] == [1, 1]
    history, status = session.history(), session.status()
    assert (history.values[0], history.outside[0], history.stopped[0]) == (0.25, True, False)
    assert (status.best, status.spent, len(session.ask(1))) == (None, 1, 1)
    assert session.update(constraints={}).best.value == 0.25


def test_a_parameter_that_varied_only_outside_the_space_cannot_be_removed(session):
    with pytest.raises(asktell.Conflict, match="cannot be removed"):
        session.update(space={"a": (0, 0.3)})


def test_a_choice_comes_back_only_with_the_parameter_that_varied_under_it(client, name):
    space = {"kind": asktell.Choice(["adam", "sgd"]), "rate": (0, 1)}
    momentum = {"momentum": asktell.Float(0, 1, when={"kind": "sgd"})}
    session = client.session(name, space | momentum, solver="random")
    session.add([{"kind": "sgd", "rate": 0.5, "momentum": m} for m in (0.1, 0.9)], [1.0, 2.0])
    session.update(space=space | {"kind": asktell.Choice(["adam"])})
    session.update(space={"kind": asktell.Choice(["adam"]), "rate": (0, 2)})
    with pytest.raises(asktell.Conflict, match=r"momentum: .* add it again"):
        session.update(space=space)
    assert session.update(space=space | momentum).best.params["momentum"] == 0.1


def test_whoever_may_hold_other_columns_is_refused(session, stub):
    old = session.id
    session.update(space=SPACE | {"a": (0, 2)}, solver="cmaes")
    assert stub.Ask(pb.AskRequest(session=old)).ids  # it can follow that
    session.update(space=dict(reversed(SPACE.items())))
    for reference in (old, session.name, session.id.replace("@2-", "@7-")):
        for call, request in (
            (stub.Ask, pb.AskRequest()),
            (stub.ListEvaluations, pb.ListEvaluationsRequest()),
            (stub.AddEvaluations, pb.AddEvaluationsRequest(x=[0, 0])),
            (stub.Predict, pb.PredictRequest(x=[0, 0])),
        ):
            request.session = reference
            assert refusal(call, request) == "ABORTED"
    first = stub.GetSession(pb.GetSessionRequest(session=session.name, revision=0)).session
    assert (first.id, first.spec.space.parameters[0].real.high) == (old, 1)


def test_a_change_is_safe_to_send_twice_and_never_overwrites_another(session, stub):
    request = pb.UpdateSessionRequest(session=session.name, spec=session.spec)
    request.spec.limits[0].high = 350
    assert [len(stub.UpdateSession(request).session.changes) for _ in range(2)] == [1, 1]
    request.spec.limits[0].high = 400
    assert refusal(stub.UpdateSession, request) == "ABORTED"


def test_an_old_script_cannot_attach(client, session):
    session.update(constraints={"stress": (None, 350)})
    for goal in (GOAL, {"constraints": 1}):
        with pytest.raises(asktell.Conflict, match="since it was changed"):
            client.session(session.name, SPACE, **goal)


def test_a_solver_that_does_not_suit_changes_nothing(session):
    with pytest.raises(asktell.InvalidInput):
        session.update(space=SPACE | {"a": (0, 2)}, solver="cmaes", options={"no such": 1})
    assert not session.status().changes


def test_a_changed_run_goes_on_bit_for_bit_after_a_kill(server):
    def run(name, restart):
        session = started(client, name, solver="cmaes")
        held = session.ask(2)
        session.update(space=SPACE | {"wall": (1, 3)}, fill={"wall": 2.0})
        restart()
        session.tell(held.ids, [{"mass": 0.5, "stress": math.pi}] * 2)
        session.ask(3)
        restart()
        return (
            session.ask(3).params,
            session.history().params,
            session.status().changes[0].sentences,
        )

    with asktell.connect(server.address) as client:
        assert run("killed", server.restart) == run("spared", lambda: None)


def test_a_result_that_lacks_the_new_objective_is_no_failure(client, name):
    session = started(client, name)
    id_, failure = session.ask(2).ids
    session.update(objectives={"cost": "min"})
    session.tell([id_, failure], [{"mass": 0.5, "stress": 10.0}, asktell.Infeasible()])
    history = session.history()
    assert session.status().failed == 1 and history.ids[history.failed].tolist() == [failure]
    assert history.to_pandas()[["status", "stress"]].iloc[3].tolist() == ["incomplete", 10]
    assert len(session.retry()) == 1 and id_ in session.history().ids
    copy = client.session(f"{name[:180]}+", SPACE, objectives={"cost": "min"}, solver="random")
    assert len(copy.add_history(session.history())) == 3
    client.session(name).correct(id_, 0.5)
    assert session.best.id == id_ and session.best.measurements["stress"] == 10
    assert not session.history().messages


def test_a_whole_result_that_lacks_the_new_objective_replaces_a_stopped_one(client, name):
    session = client.session(name, SPACE, solver="random", steps=5, objectives={"mass": "min"})
    (id_,) = session.ask(1).ids
    session.tell(id_, asktell.Outcome({"mass": 3.0, "cost": 1.0}, stopped_at=2))
    session.update(objectives={"cost": "min"})
    assert session.tell(id_, asktell.Outcome(2.0, curve={5: 2.0})).accepted == 1
    history, status = session.history(), session.status()
    assert not (history.stopped[0] or history.failed[0] or history.counts[0])
    assert (status.spent, status.failed, len(session.ask(1))) == (1, 0, 1)
    assert session.update(objectives={"mass": "min"}).best.value == 2


OPTIMIZERS = {"kind": asktell.Choice(["adam", "sgd"]), "rate": (0, 1)}
MOMENTUM = {"momentum": asktell.Float(0, 1, when={"kind": "sgd"})}
ONLY_ADAM = OPTIMIZERS | {"kind": asktell.Choice(["adam"])}


def test_a_candidate_in_flight_keeps_the_value_of_a_removed_parameter(server):
    with asktell.connect(server.address) as client:
        session = client.session("s", OPTIMIZERS | MOMENTUM, solver="random", seed=1)
        batch = session.ask(8)
        session.update(space=ONLY_ADAM)
        server.restart()
        assert session.status().pending == 8  # or the tell would be spooled, with its points
        session.tell(batch.ids, [{"value": 1.0, "heat": 5}] * 8)
        history = session.history()
    found = [
        point | history.info[id_] for id_, point in zip(batch.ids, history.params, strict=True)
    ]
    assert found == [point | {"heat": 5} for point in batch.params]
    assert any("momentum" in point for point in found)


def test_a_candidate_in_flight_comes_back_only_with_its_own_value(client, name):
    session = client.session(name, OPTIMIZERS | MOMENTUM, solver="random", seed=1)
    batch = session.ask(8)
    session.update(space=ONLY_ADAM)
    with pytest.raises(asktell.Conflict, match=r"momentum: .* add it again"):
        session.update(space=OPTIMIZERS)
    session.update(space=OPTIMIZERS | MOMENTUM, fill={"momentum": 0.5})
    session.tell(batch.ids, np.arange(8.0))
    assert session.history().params == batch.params and not session.history().info


@pytest.mark.parametrize("fill", [{"momentum": 0.5}, None])
@pytest.mark.parametrize("end", ["cancel", "hand_back", "expiry"])
def test_a_lost_candidate_comes_back_with_its_own_value(client, name, stub, end, fill):
    session = client.session(name, OPTIMIZERS | MOMENTUM, solver="random", seed=1, lease=None)
    batch = session.ask(8)
    id_, asked = next(
        pair for pair in zip(batch.ids.tolist(), batch.params, strict=True) if "momentum" in pair[1]
    )
    session.update(space=ONLY_ADAM)
    if end == "expiry":
        session.update(space=OPTIMIZERS | MOMENTUM)
        session.hand_back([id_])
        ask = pb.AskRequest(session=session.id, lease={"seconds": 1})
        assert stub.Ask(ask).ids == [id_]
        session.update(space=ONLY_ADAM)
    else:
        getattr(session, end)([id_])
    eventually(lambda: session.status(recommend=False).lost == 1)
    session.update(space=OPTIMIZERS | MOMENTUM, fill=fill)
    session.tell(id_, -1.0)
    assert session.history().params == [asked]


def test_new_side_outputs_leave_the_value_of_a_removed_parameter(client, name):
    session = client.session(name, OPTIMIZERS | MOMENTUM, solver="random")
    point = {"kind": "sgd", "rate": 0.5, "momentum": 0.1}
    (id_,) = session.add([point], [{"value": 1.0, "noise": 2}])
    session.update(space=ONLY_ADAM)
    session.correct(id_, {"value": 0.5, "heat": 3})
    assert session.history().info == {id_: {"momentum": 0.1, "heat": 3}}
    session.correct(id_, {"value": 0.5, "momentum": 0.2})
    assert session.history().info == {id_: {"momentum": 0.2}}


def test_a_whole_result_keeps_the_removed_parameter_of_the_stopped_one(client, name):
    session = client.session(name, OPTIMIZERS | MOMENTUM, solver="random", steps=5)
    session.queue([point := {"kind": "sgd", "rate": 0.5, "momentum": 0.1}])
    (id_,) = session.ask(1).ids
    session.tell(id_, asktell.Outcome(3.0, stopped_at=2))
    session.update(space=ONLY_ADAM)
    assert session.tell(id_, asktell.Outcome(2.0, curve={5: 2.0})).accepted == 1
    session.update(space=OPTIMIZERS | MOMENTUM, fill={"momentum": 0.5})
    assert session.best.params == point
